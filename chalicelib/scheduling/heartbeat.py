"""The dispatcher's heartbeat, and what it carries from tick to tick: overdue work, and which pools are warm."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from chalicelib import host
from chalicelib.model.intervals import OVERDUE_AFTER, SILENT_AFTER
from chalicelib.model.runs import Run
from chalicelib.model.warm_ups import Warmth
from chalicelib.storage import runs
from chalicelib.storage.ticks import HEARTBEATS, Heartbeat
from chalicelib.timing import utc_text

_MAIN = "tick"
_EXAMPLES = 10


@dataclass
class TickReport:
    """What one tick sent, and what it could not finish. Its threads only append."""

    sent: list[Run] = field(default_factory=list)
    unhandled_since: list[datetime] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    waiting: list[Run] = field(default_factory=list)

    def add_unhandled(self, since: datetime, unreadable: str | None = None) -> None:
        self.unhandled_since.append(since)
        self.unreadable += [unreadable] if unreadable else []

    def add_resent(self, idle: Sequence[Run], now: datetime) -> None:
        self.waiting += _waiting(idle, now)[:_EXAMPLES]


def last_of(shard: int | None) -> Heartbeat | None:
    return HEARTBEATS.get(_name(shard))


def beat(report: TickReport, shard: int | None, last: Heartbeat | None, warm: dict[str, Warmth]) -> Heartbeat:
    """Resends back off, so a sample of the waiting runs is tracked from tick to tick."""
    now = host.now()
    waiting = _waiting([*_existing(last.watched if last else []), *report.waiting], now)
    heartbeat = Heartbeat(
        at=now,
        warm=warm,
        behind_since=min(report.unhandled_since, default=None),
        unreadable=sorted(report.unreadable)[:_EXAMPLES],
        watched=list(dict.fromkeys(run.id for run in waiting))[:_EXAMPLES],
    )
    HEARTBEATS.put(_name(shard), heartbeat, expires=None if shard is None else now + SILENT_AFTER)
    return heartbeat


def overdue(heartbeat: Heartbeat, now: datetime) -> list[str]:
    """In sentences that name no job, since anyone may ask for them."""
    problems = []
    if heartbeat.behind_since and heartbeat.at - heartbeat.behind_since >= OVERDUE_AFTER:
        cause = " Some of it is unreadable: see the dispatcher's log." if heartbeat.unreadable else ""
        problems.append(
            f"The dispatcher has left work that was due at {utc_text(heartbeat.behind_since)}.{cause}"
        )
    if late := _waiting(_existing(heartbeat.watched), now, OVERDUE_AFTER):
        problems.append(
            f"Runs are overdue: one has waited for a worker since {utc_text(late[0].due_at or now)}."
        )
    return problems


def examine(now: datetime) -> tuple[Heartbeat | None, list[str]]:
    """The last tick's heartbeat, and all that is wrong."""
    heartbeats = dict(HEARTBEATS.entries())
    main = heartbeats.get(_MAIN)
    if main is None:
        return None, ["The dispatcher has not ticked yet."]
    if now - main.at > SILENT_AFTER:
        return main, [f"The dispatcher has been silent since {utc_text(main.at)}."]
    return main, next(filter(None, (overdue(heartbeat, now) for heartbeat in heartbeats.values())), [])


def _name(shard: int | None) -> str:
    return _MAIN if shard is None else f"shard {shard}"


def _existing(run_ids: Sequence[str]) -> list[Run]:
    return [run for run in runs.get_many(run_ids).values() if isinstance(run, Run)]


def _waiting(candidates: Iterable[Run], now: datetime, longer_than: timedelta = timedelta()) -> list[Run]:
    waiting = (run for run in candidates if run.waits_for_worker(now, longer_than))
    return sorted(waiting, key=lambda run: run.due_at or now)
