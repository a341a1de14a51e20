"""A job's revisions: who changed what and when, and going back to one."""

from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

from pydantic import Field

from chalicelib import host
from chalicelib.batching import batched
from chalicelib.errors import NotFound, Path, path_text
from chalicelib.model import pagers
from chalicelib.model.definitions import Definition
from chalicelib.model.fields import InputModel, JsonObject, json_text
from chalicelib.model.jobs import JobState
from chalicelib.model.people import user_name
from chalicelib.model.rights import Principal
from chalicelib.model.summaries import ResponseModel, Second
from chalicelib.operations.inputs import address_of
from chalicelib.operations.jobs import find, may_see_params
from chalicelib.operations.paging import Listing, Paging
from chalicelib.operations.saving import Restored, SavedJob, save_job
from chalicelib.storage import definitions, jobs, revisions

_MAX_CHANGES = 100
_MAX_PATH = 300
_BATCH = 20


class ValueChange(ResponseModel):
    path: str
    before: Any = Field(description="Null if the key was added.")
    after: Any = Field(description="Null if the key was removed.")


class RevisionAnswer(ResponseModel):
    revision: int
    time: Second
    user: str | None = Field(description="Null if release 1.0 saved it.")
    summary: str
    restores: int | None = Field(description="The revision that it rolled back to.")
    owner: str
    role: str
    job: JsonObject = Field(description="The document, as it was saved.")
    changes: list[ValueChange] | None = Field(
        description="To the document of the revision before. Null if that is not kept, or this created the job."
    )


class RollbackRequest(InputModel):
    to: int = Field(ge=1, description="The revision to save again.")


class _Kept(NamedTuple):
    number: int
    definition: Definition


def list_revisions(who: Principal, group: str, name: str, query: Paging) -> Listing[RevisionAnswer]:
    who.require("view", group)
    job = _job(group, name)

    def answers(after: str | None) -> Iterator[tuple[str, RevisionAnswer]]:
        through = int(after) - 1 if after and after.isdecimal() else job.revision
        return ((str(it.revision), it) for it in _answers(who, job, through, min(query.limit + 2, _BATCH)))

    return query.page(f"revisions {job.job}", answers)


def get_revision(who: Principal, group: str, name: str, number: str) -> RevisionAnswer:
    who.require("view", group)
    job = _job(group, name)
    return next(_answers(who, job, _find(job, number).number, 2))


def roll_back(
    who: Principal, group: str, name: str, request: RollbackRequest, if_match: str | None = None
) -> SavedJob:
    who.require("edit", group)
    job = _job(group, name)
    old = _find(job, str(request.to))
    return save_job(
        who,
        group,
        name,
        without_other_pause(old.definition.job.as_written(), is_paused=job.is_paused(host.now())),
        if_match=if_match or "*",
        restored=Restored(old.number, old.definition.owner, old.definition.role),
    )


def without_other_pause(document: JsonObject, *, is_paused: bool) -> JsonObject:
    """A rollback neither pauses nor resumes: people pause a job in order to roll it back."""
    return {key: value for key, value in document.items() if key != "paused" or value is is_paused}


def _job(group: str, name: str) -> JobState:
    """Without reading its definition, so that a rollback can repair a job whose current one is damaged."""
    job = jobs.get(address_of(group, name))
    return job if job and not job.deleted_at else find(group, name)[0]


def _find(job: JobState, number: str) -> _Kept:
    wanted = int(number) if number.isdecimal() and len(number) < 10 else 0
    if (found := next(_kept(job, wanted, 1), None)) and found.number == wanted:
        return found
    if 0 < wanted <= job.revision:
        raise NotFound(f"Revision {wanted} of {job.job} is not kept. Its history lists those that are.")
    raise NotFound(f"{job.job} has no revision {number[:20]!r}. Its latest is {job.revision}.")


def _kept(job: JobState, through: int, batch_size: int) -> Iterator[_Kept]:
    for batch in batched(revisions.newest_first(job, through), batch_size):
        found = {it.key: it for it in definitions.get_many([(job.job, key) for _, key in batch])}
        yield from (_Kept(number, found[key]) for number, key in batch if key in found)


def _answers(who: Principal, job: JobState, through: int, batch_size: int) -> Iterator[RevisionAnswer]:
    for kept, earlier in pairwise(chain(_kept(job, through, batch_size), [None])):
        assert kept is not None
        before = earlier.definition if earlier and earlier.number == kept.number - 1 else None
        yield _answer(who, kept, before)


def _answer(who: Principal, kept: _Kept, before: Definition | None) -> RevisionAnswer:
    number, definition = kept
    saved = definition.revision
    if saved and saved.created:
        before = None  # that was a deleted job of the same name
    return RevisionAnswer(
        revision=number,
        time=saved.time if saved else definitions.saved_at(definition),
        user=saved.user if saved else None,
        summary=saved.summary if saved else "Saved by release 1.0",
        restores=saved.restores if saved else None,
        owner=user_name(definition.owner),
        role=definition.role,
        job=_visible(who, definition),
        changes=before and _changes(*(_visible(who, it, before, definition) for it in (before, definition))),
    )


def _visible(who: Principal, definition: Definition, *compared: Definition) -> JsonObject:
    document = pagers.masked(definition.job.as_written())
    if not all(may_see_params(who, it) for it in (definition, *compared)):
        document.pop("params", None)
    return document


def _changes(before: JsonObject, after: JsonObject) -> list[ValueChange]:
    """Value by value or, if those are many, by the document's own keys."""
    found = list(islice(_differences(before, after, ()), _MAX_CHANGES + 1))
    if len(found) > _MAX_CHANGES:
        pairs = [((key,), before.get(key), after.get(key)) for key in before | after]
        found = [(path, old, new) for path, old, new in pairs if json_text(old) != json_text(new)]
    return [ValueChange(path=path_text(path)[:_MAX_PATH], before=old, after=new) for path, old, new in found]


def _differences(before: Any, after: Any, path: Path) -> Iterator[tuple[Path, Any, Any]]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            if key in before and key in after:
                yield from _differences(before[key], after[key], (*path, key))
            else:
                yield (*path, key), before.get(key), after.get(key)
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            yield from _differences(old, new, (*path, index))
    elif json_text(before) != json_text(after):  # to Python, 1 equals true
        yield path, before, after
