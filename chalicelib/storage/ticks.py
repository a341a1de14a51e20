"""The settings table's kinds for what one tick leaves to the next."""

from dataclasses import dataclass, field

from chalicelib.model.fields import Instant, Record
from chalicelib.model.warm_ups import Warmth
from chalicelib.storage.settings_store import Repository


@dataclass(frozen=True, kw_only=True)
class Rescheduling(Record):
    """The jobs that use a changed calendar are being planned again; or a changed `KIND/NAME`, reviewed."""

    changed_at: Instant
    # How far this pass has come, and when it began.
    after: str | None = None
    began_at: Instant | None = None


@dataclass(frozen=True, kw_only=True)
class Heartbeat(Record):
    at: Instant
    # The oldest wake time of a job that a tick could not deal with.
    behind_since: Instant | None = None
    unreadable: list[str] = field(default_factory=list)
    # Some runs that had to be sent again, and had still not reached a worker when last seen.
    watched: list[str] = field(default_factory=list)
    warm: dict[str, Warmth] = field(default_factory=dict)  # by pool


RESCHEDULINGS = Repository("rescheduling", Rescheduling)
HEARTBEATS = Repository("heartbeat", Heartbeat)
