"""Runs whose `wake_at` has come: send a message for each that no worker holds.

That one rule starts a deferred run, ends a sleep, replaces a lost message and rescues a dead worker's run.
"""

from collections import defaultdict
from collections.abc import Sequence

from chalicelib import host
from chalicelib.batching import batched
from chalicelib.deadlines import Deadline
from chalicelib.dispatcher import send_timing
from chalicelib.model import transitions
from chalicelib.model.runs import Run
from chalicelib.scheduling import job_queue
from chalicelib.scheduling.heartbeat import TickReport
from chalicelib.storage import definitions, queues, runs
from chalicelib.storage.pages import WakeEntry
from chalicelib.storage.tables import Unreadable
from chalicelib.telemetry import best_effort, log


def rescue(due: Sequence[WakeEntry], report: TickReport, deadline: Deadline, threads: int) -> None:
    found = runs.get_many(entry.name for entry in due)
    now = host.now()
    for entry in due:
        if isinstance(error := found.get(entry.name), Unreadable):
            log().error(str(error), run_id=entry.name)
            report.add_unhandled(entry.since, unreadable=entry.name)
    # The index may be stale.
    awake = [run for run in found.values() if isinstance(run, Run) and run.wake_at and run.wake_at <= now]
    parked = _park_bursts(awake)
    awake = [run for run in awake if run.id not in parked]
    idle = [run for run in awake if not run.is_leased(now)]
    report.add_resent(idle, now)
    send_timing.wait_for_moment(idle, deadline)
    resend(idle)
    report.sent += idle
    host.each(lambda run: runs.move_wake_time(run, transitions.recheck_later(run, now)), awake, threads)


def resend(idle: Sequence[Run]) -> None:
    host.each(queues.send, batched(idle, queues.BATCH))


def _park_bursts(awake: Sequence[Run]) -> set[str]:
    """Of many deferred runs that come due in one queue, only the first need a message. Gives the others' ids."""
    by_queue: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in awake:
        if run.queued and not (run.token or run.signals or run.parked):
            by_queue[run.job, run.queue_key].append(run)
    parked: set[str] = set()
    for burst in (group for group in by_queue.values() if len(group) > 1):
        with best_effort("park a burst of runs", job=burst[0].job):
            unparked = job_queue.join(burst, definitions.get(burst[0].job, burst[0].definition))
            parked |= {run.id for run in burst if run.is_near(host.now())} - {run.id for run in unparked}
    return parked
