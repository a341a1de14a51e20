"""Making one call, on a thread of its own, and turning whatever comes of it into a result."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from threading import Event
from typing import Any, cast

from botocore.exceptions import BotoCoreError, ClientError

from chalicelib import host
from chalicelib.actions import backoff, catalog
from chalicelib.actions.action import action_scope, scoped
from chalicelib.actions.base import ActionError, Bookmark, Context, Listing, Lost, Stopped, TimedOut
from chalicelib.actions.outputs import collect_items
from chalicelib.calls import remote, shared_variables
from chalicelib.calls.approvals import Approvals
from chalicelib.calls.awaited_runs import AwaitedRuns
from chalicelib.calls.child_runs import ChildRuns
from chalicelib.calls.run_files import RunFiles
from chalicelib.calls.secrets import names_in, secrets_of
from chalicelib.deadlines import Deadline
from chalicelib.errors import RequestError
from chalicelib.flow.decisions import Call, Pending, RemoteCall, Result, Use
from chalicelib.model.definitions import Definition
from chalicelib.model.fields import Json, JsonObject
from chalicelib.model.progress import MESSAGE_CHARACTERS, Failure, FailureKind, RequestFailure, Selection
from chalicelib.model.runs import Run
from chalicelib.model.text import well_formed
from chalicelib.settings import settings
from chalicelib.storage.run_data import RunData
from chalicelib.storage.settings_store import IDENTITIES
from chalicelib.telemetry import log
from chalicelib.templates import TemplateError, UndefinedName

LogLine = tuple[datetime, str, str]
# A listing that can be taken up again stops after this long, so that no selection needs one invocation.
_LISTING_SECONDS = 60
# How long a call may spend on reading secrets that it needs only to mask, and at most half of its timeout.
_MASKS_SECONDS = 20
_FAILURE_KINDS: dict[type, FailureKind] = {TimedOut: "timed_out", Stopped: "cancelled", Lost: "lost"}


class _MasksUnavailable(Exception):
    """Parameter Store is throttled, so what the call would bring back could not be masked."""


@dataclass
class CallContext:
    """What the calls of one run share, in one invocation."""

    definition: Definition
    data: RunData
    write_log: Callable[[LogLine], None]

    def __post_init__(self) -> None:
        self.secrets = secrets_of(self.definition)
        self._role_arns: dict[str | None, str] = {None: settings().job_role_arn}

    @cached_property
    def secret_names(self) -> set[str]:
        return names_in(self.definition)

    def role_arn(self, run_as: str | None) -> str:
        if run_as not in self._role_arns:
            if (identity := IDENTITIES.get(str(run_as))) is None:
                raise ActionError(f"The identity {run_as!r} no longer exists.")
            self._role_arns[run_as] = identity.role_arn
        return self._role_arns[run_as]


class Attempt:
    def __init__(self, shared: CallContext, run: Run, call: Call) -> None:
        self._shared, self._run, self._call, self._secrets = shared, run, call, shared.secrets
        self._files = RunFiles(run.id, run.progress.files, shared.data, shared.secrets)
        self.deadline = Deadline(call.seconds)
        self.stop = Event()

    def make(self) -> Result:
        try:
            result = self._perform()
        except Exception as error:
            result = self._result_of(error)
        return result._replace(files=self._files.written)

    def out_of_time(self) -> Result:
        return self._result_of(TimedOut())

    def _result_of(self, error: Exception) -> Result:
        if isinstance(error, _MasksUnavailable):
            result = self._failed(f"Could not read the job's secrets. {error}")._replace(postponed=True)
        elif isinstance(error, TimedOut | Stopped) and self.deadline.has_passed:
            result = self._failed(f"Timed out after {self._call.seconds:g}s.", "timed_out")
        elif isinstance(error, ActionError | TemplateError | RequestError):
            result = self._failed(str(error), _FAILURE_KINDS.get(type(error), "failed"))
            if isinstance(error, ActionError) and result.failure:
                result = Result(failure=_with_status(result.failure, error))
            result = result._replace(names_undefined=isinstance(error, UndefinedName))
        else:
            result = self._failed(f"{type(error).__name__}: {error}")
            log().warning(
                f"A call failed unexpectedly. {result.failure}", job=self._run.job, run_id=self._run.id
            )
        if call := self._call.remote:
            return result._replace(
                again=remote.is_transient(error), may_be_running=remote.may_be_running(error, call)
            )
        return result

    def _sanitize(self, value: Any) -> Any:
        """Make an action's output, error or log line safe to store."""
        return self._secrets.mask(well_formed(value))

    def _failed(self, message: str, kind: FailureKind = "failed") -> Result:
        message = self._sanitize(message)[:MESSAGE_CHARACTERS]
        return Result(failure=Failure(kind=kind, message=message, step=self._call.label))

    def _perform(self) -> Result:
        call = self._call
        if call.purpose == "share":
            shared_variables.set_all(self._run, call, cast(JsonObject, call.carry))
            return Result()
        if call.purpose == "commit":
            from chalicelib.actions.transaction import commit  # each family is imported only when it is used

            if writes := [(use.action, self._prepared(use)[1]) for use in call.uses]:
                self._learn_masks()
                commit(writes, self._context())
            return Result()
        if call.remote:
            return self._perform_remote(call.uses[0], call.remote)
        action, arguments = self._prepared(call.uses[0])
        self._learn_masks(required=not action.is_local)
        if call.purpose == "select":
            return self._select(action.items(arguments, self._context()))
        return Result(output=self._sanitize(action.call(arguments, self._context())))

    def _perform_remote(self, use: Use, call: RemoteCall) -> Result:
        action, context = _action(use), self._context()
        # The `with` is rendered only until there is a handle, so nothing that changes later can lose the work.
        given = None if call.handle else self._prepared(use)[1]
        self._learn_masks(required=call.phase != "stop")
        output = remote.perform(action, call, given, context)
        if isinstance(output, Pending):
            shown = {name: self._sanitize(getattr(output, name)) for name in ("waiting_for", "link")}
            return Result(pending=output._replace(**shown))
        selects = self._call.purpose == "select" and call.phase != "stop"
        if isinstance(output, Iterator):
            items = scoped(output, context)
            return (
                self._select(items)
                if selects
                else Result(output=self._sanitize(collect_items(items, context)))
            )
        return self._select(action.items_of(output)) if selects else Result(output=self._sanitize(output))

    def _prepared(self, use: Use) -> tuple[Any, Any]:
        action = _action(use)
        return action, action.prepare(use.arguments, use.scope._replace(secret=self._secret))

    def _secret(self, name: str) -> str:
        with action_scope(self._context()):
            return backoff.retried(partial(self._secrets.value, name))

    def _learn_masks(self, *, required: bool = True) -> None:
        """Read all the job's secrets: one step's secret can come back in another step's reply."""
        learn = partial(self._secrets.learn, sorted(self._shared.secret_names))
        if not required:
            with suppress(BotoCoreError, ClientError):
                learn()
            return
        patience = Deadline(min(_MASKS_SECONDS, self.deadline.seconds_left() / 2))
        try:
            backoff.Backoff(patience.seconds_left, self._context().raise_if_cancelled).call(learn)
        except ClientError as error:
            if backoff.is_refusal(error):
                raise _MasksUnavailable(error) from error
            raise

    def _select(self, listing: Listing) -> Result:
        carry = cast(JsonObject, self._call.carry or {})
        earlier = Selection.from_stored(carry["selection"]) if carry else Selection()
        long_enough, bookmarks = Deadline(_LISTING_SECONDS), []

        def items() -> Iterator[Json]:
            for item in listing:
                if not isinstance(item, Bookmark):
                    yield self._sanitize(item)
                elif long_enough.has_passed:
                    bookmarks.append(item.position)
                    return

        selection = self._shared.data.keep_selection(enumerate(items(), earlier.total), earlier).as_stored()
        if bookmarks:
            return Result(output={"selection": selection, "bookmark": bookmarks[0]}, again=True)
        return Result(output=selection)

    def _context(self) -> Context:
        call = self._call
        return Context(
            key=call.key,
            group=self._run.group,
            run_id=self._run.id,
            role_arn=self._shared.role_arn(call.run_as),
            seconds_left=self.deadline.seconds_left,
            stop=self.stop,
            log=self._log,
            mask=self._secrets.mask_text,
            conceal=self._secrets.conceal,
            files=self._files,
            child_runs=ChildRuns(self._run, call, self._secrets),
            awaited_runs=AwaitedRuns(self._run, call, self._shared.definition.zone),
            approvals=Approvals(self._run, self._shared.definition, call),
            token=call.remote.token if call.remote else "",
            bookmark=cast(JsonObject, call.carry or {}).get("bookmark"),
        )

    def _log(self, message: str) -> None:
        # A wait may check for months, and must not grow its run.
        if self._call.purpose != "check":
            self._shared.write_log((host.now(), self._call.label, self._sanitize(message)))


def _with_status(failure: Failure, error: ActionError) -> Failure:
    status = error.status
    if isinstance(error.__cause__, ClientError):
        status = error.__cause__.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    if status is None:
        return failure
    return RequestFailure(**vars(failure), status=status, retry_after=error.retry_after)


def _action(use: Use) -> Any:
    if (action := catalog.find(use.action)) is None:
        raise ActionError(f"There is no action {use.action!r}.")
    return action
