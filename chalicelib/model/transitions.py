"""The state machine of a run. docs/architecture.md draws it.

Each transition is a pure function that gives the next state; its caller saves that under a condition.
Nothing else sets a run's status, lease, claim count or wake time.
"""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from chalicelib.errors import Conflict
from chalicelib.model import limits, missed, overlap
from chalicelib.model.definitions import Definition
from chalicelib.model.fields import length_of
from chalicelib.model.intervals import (
    LEASE,
    LOOKAHEAD,
    RESEND_AFTER,
    STALE_WRITER_LIMIT,
    queue_recheck_delay,
    resend_delay,
)
from chalicelib.model.progress import Notice, Progress, Status, Value
from chalicelib.model.runs import REVIEW_PREFIX, STATUS_OF_CAUSE, Ending, Phase, Run, Trigger, run_id
from chalicelib.settings import DEFAULT_POOL


class IllegalTransition(Exception):
    """A bug in the caller. Nothing has been written."""


class Claim(NamedTuple):
    token: str
    lease_until: datetime


def create(
    definition: Definition,
    trigger: Trigger,
    time: datetime,
    now: datetime,
    *,
    request: str | None = None,
    user: str | None = None,
) -> Run:
    """A pending run for that time. `request` tells it apart from the occurrence of the same time."""
    job = definition.job
    run = Run(
        id=run_id(definition.address, time, request),
        job=definition.address,
        trigger=trigger,
        status=Status.SCHEDULED,
        scheduled_time=time,
        user=user or definition.owner,
        queued=overlap.takes_ticket(job.overlap, trigger),
        definition=definition.key,
        owner=definition.owner,
        role=definition.role,
        pool=job.pool,
        keep=job.keep,
    )
    due_at = time + definition.jitter if trigger == "schedule" else max(time, now)
    return _due(_bound_to(run, definition), due_at, now)


def create_missed(definition: Definition, first: datetime, last: datetime, count: int, now: datetime) -> Run:
    """One finished run that stands for those occurrences. It is due, so that a worker notifies of it."""
    run = replace(create(definition, "schedule", last, now), queued=False)
    return _due(_ended(run, missed.ending(definition, first, last, count), now, count), now, now)


def refuse(run: Run, ending: Ending, now: datetime) -> Run:
    """For a new run that is not to start. It is due, so that a worker notifies of it."""
    _require(run, Phase.PENDING)
    return _due(_ended(replace(run, queued=False), ending, now), now, now)


def create_review(definition: Definition, at: datetime, now: datetime, key: str | None = None) -> Run:
    """Finished from the start, and due then. It keeps out of the job's pool, which may be what is stuck."""
    run = create(definition, "job", at, now, request=key)
    job, _, time = run.id.rpartition("~")
    review = replace(run, id=f"{job}~{REVIEW_PREFIX}{time}", queued=False, pool=DEFAULT_POOL, keep="1d")
    return _ended(review, None, at)


def claim(token: str, now: datetime) -> Claim:
    """Only the change, since a worker claims a run without reading it. Storage counts it in `claims`."""
    return Claim(token, now + LEASE)


def admit(run: Run, definition: Definition, *, is_late: bool = False) -> Run:
    """Bind the run to the job's current definition."""
    _require(run, Phase.CLAIMED)
    return replace(_bound_to(run, definition), trigger="catch_up" if is_late else run.trigger)


def reroute(run: Run) -> Run:
    """Give up the lease, so that a worker of the run's new pool can claim it."""
    _require(run, Phase.CLAIMED)
    return _progressed(replace(run, lease_until=None))


def assign_queue(run: Run, key: str | None, now: datetime) -> Run:
    """None for no queue. The ticket and the lock of a value of `by` are data outside the run's item."""
    _require(run, Phase.PENDING, Phase.CLAIMED)
    if key is None:
        return replace(run, queued=False)
    wake_at = run.wake_at or now + RESEND_AFTER  # it has no ticket in the new queue yet
    return replace(run, queue_key=key, wake_at=wake_at, overflowed=run.overflowed or bool(key))


def park(run: Run) -> Run:
    """Wait for a turn. It gives up `wake_at`, so it must have its ticket, and its queue must be watched."""
    _require(run, Phase.PENDING, Phase.CLAIMED)
    return _progressed(replace(run, parked=True, queued=True, lease_until=None, wake_at=None))


def set_aside(run: Run, now: datetime) -> Run:
    """For a withdrawn occurrence, which a resume may want back."""
    _require(run, Phase.CLAIMED)
    wake_at = now + queue_recheck_delay(now - (run.due_at or now))
    return _progressed(replace(run, parked=True, lease_until=None, wake_at=wake_at))


def start(run: Run, now: datetime, resumed: Progress | None = None) -> Run:
    _require(run, Phase.CLAIMED)
    return replace(
        run, status=Status.PROCESSING, started_at=now, parked=False, progress=resumed or run.progress
    )


def checkpoint(run: Run, progress: Progress, now: datetime) -> Run:
    """Record attempts before they are made, and the results of earlier ones."""
    _require(run, Phase.RUNNING)
    advanced = _advanced(run, progress, Status.PROCESSING)
    return renew(advanced if progress == run.progress else _progressed(advanced), now)


def renew(run: Run, now: datetime) -> Run:
    """Extend the lease. This claim stays counted, so that the next worker can tell if this one dies."""
    _require(run, Phase.RUNNING, Phase.FINISHED)
    wake_at = min(run.wake_at or now, now + RESEND_AFTER)
    return replace(run, lease_until=now + LEASE, wake_at=wake_at, claims=max(run.claims, 1))


def release(run: Run, progress: Progress, until: datetime | None, now: datetime) -> Run:
    """Give up the lease until then. With no time, hand the run straight to a fresh worker."""
    _require(run, Phase.RUNNING)
    released = _due(_advanced(run, progress, Status.WAITING), until or now, now)
    # Handing a run on unchanged is no progress, so that no chain of hand-overs is endless.
    return released if until is None and progress == run.progress else _progressed(released)


def finish(run: Run, ending: Ending | None, now: datetime, progress: Progress | None = None) -> Run:
    """Give the run its outcome; no ending means success. It keeps `wake_at` until it is closed."""
    _require(run, Phase.CLAIMED, Phase.RUNNING)
    if progress:
        # A cancel may arrive between admission and the first checkpoint: then the run never started.
        started_at = None if run.cancel and progress.root.started_at is None else run.started_at
        run = replace(run, progress=progress, inbox={}, started_at=started_at)
    return _progressed(_ended(run, ending, now))


def record_notices(run: Run, notices: list[Notice]) -> Run:
    _require(run, Phase.FINISHED)
    return _progressed(replace(run, progress=replace(run.progress, notices=notices)))


def postpone_notices(run: Run, until: datetime, now: datetime) -> Run:
    _require(run, Phase.FINISHED)
    return _due(run, until, now)


def close(run: Run, now: datetime) -> Run:
    """Set the expiry."""
    _require(run, Phase.FINISHED)
    # A moved run stays only so that no late writer can record it anew.
    kept_for = STALE_WRITER_LIMIT if run.successor else length_of(run.keep)
    return _with_purge_time(replace(run, kept_until=now + kept_for, lease_until=None))


def overflow(run: Run) -> Run:
    """Note that the run has data outside its item."""
    run = replace(run, overflowed=True)
    return _with_purge_time(run) if run.phase is Phase.CLOSED else run


def recheck_later(run: Run, now: datetime) -> Run:
    """The dispatcher's only change: look again when the lease ends, or after sending another message."""
    if run.is_leased(now):
        return replace(run, wake_at=run.lease_until)
    since = max(run.due_at or now, now)
    return replace(run, wake_at=since + resend_delay(run.sends + (since == now)), sends=run.sends + 1)


# Signals come from outside, need no lease, and leave the phase as it is.


def signal_cancel(run: Run, ending: Ending, now: datetime) -> Run:
    if run.cancel and ending.forced <= run.cancel.forced:
        return run
    return replace(_woken(run, now), signals=run.signals + 1, status=Status.CANCELING, cancel=ending)


def signal_move(run: Run, successor: Run, now: datetime) -> Run:
    """For a run that has not started. It is a cancel that no later one replaces."""
    stored = replace(successor, inbox=run.inbox).as_stored()
    ending = Ending(cause="cancelled", reason=f"Moved to {successor.id}.", forced=True, successor=stored)
    return signal_cancel(replace(run, inbox={}), ending, now)


def signal_variable(run: Run, name: str, value: Value, now: datetime) -> Run:
    if name not in run.inbox and len(run.inbox) >= limits.UNREAD_VARIABLES:
        raise Conflict(f"The run has yet to read {limits.UNREAD_VARIABLES} variables, which is the limit.")
    run = _woken(run, now) if run.started_at else run  # a variable never makes a run start early
    overflowed = run.overflowed or value.key is not None
    return replace(run, signals=run.signals + 1, inbox=run.inbox | {name: value}, overflowed=overflowed)


def signal_wake(run: Run, now: datetime) -> Run:
    """Its actions that wait are polled at once, as after any signal. A worker that is starting it hears too."""
    if run.started_at:
        return replace(_woken(run, now), signals=run.signals + 1)
    return replace(run, signals=run.signals + 1) if run.lease_until else run


def signal_unpark(run: Run, now: datetime) -> Run:
    """It need not wait for its turn any more. With a `wake_at` again, a lost message is replaced."""
    return replace(run, signals=run.signals + 1, wake_at=now + RESEND_AFTER) if run.parked else run


def signal_overflow(run: Run) -> Run:
    """Before a value goes to the bucket for the run, so that its purge looks there whatever happens next."""
    return run if run.overflowed else replace(run, signals=run.signals + 1, overflowed=True)


def receive_signals(run: Run, stored: Run) -> Run:
    """The rest stays as the worker knows it: a write of its own may have landed that it must now undo."""
    return replace(
        run,
        signals=stored.signals,
        cancel=stored.cancel,
        inbox=run.inbox | stored.inbox,
        overflowed=run.overflowed or stored.overflowed,
        due_at=stored.due_at,
        wake_at=stored.wake_at,
    )


def _require(run: Run, *phases: Phase) -> None:
    if run.phase not in phases:
        raise IllegalTransition(f"The run {run.id} is {run.phase}, not {' or '.join(phases)}.")


def _bound_to(run: Run, definition: Definition) -> Run:
    return replace(
        run,
        definition=definition.key,
        definition_format=definition.stored_format(),
        user=definition.owner if run.is_occurrence else run.user,
        owner=definition.owner,
        role=definition.role,
        visibility=definition.job.visibility,
        processes=definition.process_names,
        pool=definition.job.pool,
        keep=definition.job.keep,
    )


def _due(run: Run, at: datetime, now: datetime) -> Run:
    """If that time is near, the caller sends the message, and the dispatcher looks only in case it is lost."""
    wake_at = max(at, now) + RESEND_AFTER if at <= now + LOOKAHEAD else at - LOOKAHEAD
    return replace(run, due_at=at, wake_at=wake_at, lease_until=None, parked=False)


def _woken(run: Run, now: datetime) -> Run:
    return replace(run, due_at=now, wake_at=now + RESEND_AFTER)


def _advanced(run: Run, progress: Progress, status: Status) -> Run:
    return replace(run, progress=progress, status=Status.CANCELING if run.cancel else status, inbox={})


def _progressed(run: Run) -> Run:
    """`claims` counts the claims since a worker last achieved anything."""
    return replace(run, claims=0)


def _ended(run: Run, ending: Ending | None, now: datetime, occurrences: int = 1) -> Run:
    run = replace(run, status=Status.SUCCESSFUL, finished_at=now, parked=False)
    if ending is None:
        return run
    return replace(
        run,
        status=STATUS_OF_CAUSE[ending.cause],
        cause=ending.cause,
        reason=ending.reason,
        missed=occurrences if ending.cause == "missed" else None,
    )


def _with_purge_time(run: Run) -> Run:
    """TTL deletes the item; only a run with data outside it needs a worker to purge it."""
    purge_at = run.kept_until if run.overflowed else None
    return replace(run, due_at=purge_at, wake_at=purge_at)
