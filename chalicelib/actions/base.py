"""The interface between the engine and actions: their context, results and errors."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from threading import Event
from typing import IO, NamedTuple, Protocol

from chalicelib.model.approvals import Approval
from chalicelib.model.fields import Json, JsonObject
from chalicelib.model.spans import Span


class ActionError(Exception):
    """The action failed. The message is shown to the user."""

    def __init__(
        self, message: str = "", *, status: int | None = None, retry_after: float | None = None
    ) -> None:
        """For `retry`: the HTTP status of the reply, and the seconds that it asked to wait."""
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


class TimedOut(ActionError):
    pass


class Stopped(ActionError):
    """The action was cancelled."""


class Lost(ActionError):
    """There is no telling what came of the action."""


@dataclass(frozen=True)
class Bookmark:
    """A pagination cursor, yielded between items. A listing resumes from it through `Context.bookmark`."""

    position: Json


class Files(Protocol):
    """The output files of the run."""

    def names(self) -> list[str]: ...

    def size(self, name: str) -> int: ...

    def open(self, name: str) -> IO[bytes]: ...

    def link(self, name: str) -> str:
        """The file's download URL, which checks the reader's rights."""

    def write(self, name: str, content: IO[bytes]) -> int:
        """Add or replace a file, and return its size. A bad name or one file too many is an ActionError."""


class ChildRuns(Protocol):
    """The runs of other jobs that this step asks for, each as `{id, job, status, reason, url}`."""

    def request(self, job: str, params: JsonObject | None, as_of: str | None, *, wait: bool) -> JsonObject:
        """Idempotent within an attempt. `wait` says that the caller will wait for the run."""

    def find(self, job: str) -> JsonObject | None:
        """The run that `request` would give, if there already is one."""

    def get(self, run_id: str) -> JsonObject: ...

    def cancel(self, run_id: str) -> None: ...


class AwaitedRuns(Protocol):
    """The runs of another job that this step waits for."""

    def span(self, since: str | None, until: str | None) -> Span:
        """In the zone of this run's job. An end that is left out is that of this run's `today`."""

    def find(self, job: str, span: Span) -> JsonObject | None:
        """A successful one, as a viewer may see it."""

    def subscribe(self, job: str) -> None:
        """Have this run woken when one of that job's succeeds. Each poll must renew it."""


class Approvals(Protocol):
    """The approval that this attempt asks for."""

    def ask(self, roles: list[str], message: str, *, allows_self: bool) -> Approval:
        """Idempotent within an attempt."""

    def find(self) -> Approval | None:
        """The one that `ask` would give, if there already is one."""

    def get(self, id: str) -> Approval: ...

    def close(self, id: str) -> Approval:
        """Take no more answers. One that has come stays."""


class Context(NamedTuple):
    """One attempt at one step."""

    key: str  # the idempotency key: 32 hex digits
    group: str
    run_id: str
    role_arn: str  # the identity under which the action reaches AWS
    seconds_left: Callable[[], float]
    stop: Event  # set on a cancel, and when the time is up
    log: Callable[[str], None]
    files: Files
    child_runs: ChildRuns
    awaited_runs: AwaitedRuns
    approvals: Approvals
    token: str = ""  # for remote work: 32 hex digits that, unlike the key, differ in every attempt and run
    bookmark: Json = None
    # Masks the run's secrets. Call it before truncating or encoding text, or a secret would not match.
    mask: Callable[[str], str] = str
    # Masks this too from now on: a token that the action got or made.
    conceal: Callable[[str], object] = str

    def raise_if_cancelled(self) -> None:
        if self.seconds_left() <= 0:
            raise TimedOut("The action ran out of time.")
        if self.stop.is_set():
            raise Stopped("The action was stopped.")

    def excerpt(self, text: str, length: int = 500) -> str:
        """Mask and truncate external text for an error message."""
        masked = self.mask(text).strip()
        return masked if len(masked) <= length else masked[:length] + "..."


Listing = Iterable[Json | Bookmark]
