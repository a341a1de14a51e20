"""Canned results in place of a step's calls, for `Timeline.stub`."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from unittest.mock import patch

from chalicelib.actions import catalog
from chalicelib.actions.base import ActionError
from chalicelib.calls.attempt import Attempt
from chalicelib.executor import worker
from chalicelib.flow.decisions import Result, Use
from chalicelib.model.fields import Json, JsonObject
from chalicelib.model.steps import Step, walk


@dataclass
class Stub:
    output: Json
    error: str | None
    calls: list[JsonObject] = field(default_factory=list)  # the `with` of each, rendered


@contextmanager
def installed(stubs: Mapping[str, Stub]) -> Iterator[None]:
    """`stubs` are by the steps' names, and may change meanwhile."""

    class StubbedAttempt(Attempt):
        def _perform(self) -> Result:
            call = self._call
            name = re.sub(r"(\[\d+\])+$", "", call.label)  # in a for_each, the label ends with the item
            if (stub := stubs.get(name)) is None:
                return super()._perform()
            stub.calls += map(_rendered, call.uses)
            if stub.error is not None:
                raise ActionError(stub.error)
            if call.purpose != "select":
                return Result(output=stub.output)
            if not isinstance(stub.output, list):
                raise ActionError("The stub of a for_each needs a list as its output.")
            return self._select(iter(stub.output))

    with patch.object(worker, "Attempt", StubbedAttempt):
        yield


def calling_steps(document: JsonObject) -> Iterator[str]:
    """The names of those that can be stubbed."""
    for _, step in walk([Step.model_validate(it) for it in document.get("steps", ())]):
        if any(step.action_uses()) or step.mode == "one_transaction":
            yield step.label


def _rendered(use: Use) -> JsonObject:
    """A mistake in a template still fails the step. A secret need not exist: it reads as its name."""
    action = catalog.find(use.action)
    assert action is not None  # the job was checked when it was saved
    try:
        prepared = action.prepare(use.arguments, use.scope._replace(secret=str))
    except ActionError:
        if "secret(" not in str(use.arguments):
            raise
        return dict(use.arguments)  # a name will not do for every secret: one may be a URL
    return prepared.model_dump(by_alias=True, exclude_unset=True)
