"""The inputs and outputs of `advance`."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, Protocol

from chalicelib.model.fields import Json, JsonObject
from chalicelib.model.progress import Entry, Failure, File, Progress, Selection, Value
from chalicelib.templates import Scope


class Data(Protocol):
    """Storage for a run's large values. They are immutable, so a decision can safely be repeated."""

    def keep(self, data: Json) -> Value: ...

    def read(self, value: Value) -> Json: ...

    def keep_selection(self, entries: Iterable[Entry]) -> Selection: ...

    def read_part(self, selection: Selection, part: int) -> Sequence[Entry]: ...


class Use(NamedTuple):
    """An action with its `with`, not yet rendered: secrets are read only when the call is made."""

    action: str
    arguments: Mapping[str, Json]
    scope: Scope


Purpose = Literal["act", "check", "select", "commit", "share"]
# `find` is a start after one whose result is not known: it looks for that one's work first.
RemotePhase = Literal["start", "find", "poll", "stop"]


class RemotePolicy(NamedTuple):
    """How a step treats the work of an action that starts, polls and stops it."""

    default_timeout: str | None
    stops: bool  # on a cancel or a timeout


class RemoteCall(NamedTuple):
    phase: RemotePhase
    token: str
    handle: JsonObject | None
    until: datetime | None  # when the step times out


class Pending(NamedTuple):
    """What an action gives while its work goes on."""

    # Saved, and given to the next poll or stop. Secrets are not masked in it, so it holds only identifiers.
    handle: JsonObject
    waiting_for: str  # completes "Waiting for ..."
    link: str | None = None
    # By default a tenth of the time waited so far, from a second to a minute. A signal cuts it short.
    poll_after: timedelta | None = None


class Call(NamedTuple):
    """A side effect. It is executed only after the progress that records it has been saved."""

    path: str
    label: str
    purpose: Purpose
    uses: Sequence[Use]
    key: str
    attempt: int
    seconds: float
    run_as: str | None
    carry: Json = None
    in_process: bool = False
    remote: RemoteCall | None = None


class Result(NamedTuple):
    output: Json = None
    failure: Failure | None = None
    # The attempt continues: call again, with `output` as the carry, or because `failure` may pass.
    again: bool = False
    pending: Pending | None = None
    may_be_running: bool = False  # the remote work, in spite of `failure`
    # The call was not made, for a reason that will pass, which `failure` gives. It uses up no attempt.
    postponed: bool = False
    names_undefined: bool = False  # its `with` has a mistake, which no waiting will mend
    files: Mapping[str, File] = {}


class Inputs(NamedTuple):
    """The inputs of one decision, besides the saved progress."""

    now: datetime
    seconds_left: float  # a call starts only if its timeout fits
    results: Mapping[str, Result] = {}
    running: Collection[str] = ()
    log: Sequence[tuple[datetime, str, str]] = ()
    cancel: str | None = None
    forced: bool = False
    signals: int = 0  # how many the run has had
    variables: Mapping[str, Value] = {}
    shared: Mapping[str, Json] = {}
    # Whether there is memory for the `python` call at this path. If so, it is held for it.
    reserve_process: Callable[[str], bool] = lambda _: True
    # Whether the process of that name has been disabled since the run started.
    is_disabled: Callable[[str], bool] = lambda _: False


@dataclass
class Decision:
    progress: Progress
    start: list[Call] = field(default_factory=list)
    stop: set[str] = field(default_factory=set)
    wake_at: datetime | None = None
    # A call is ready, but its timeout exceeds the time left in this invocation.
    needs_fresh_worker: bool = False
    is_pacing: bool = False  # a loop's next item waits for its `rate`
