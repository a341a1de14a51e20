"""Carrying out a job's sweeps, a page of runs at a time. Whoever asks for one begins it, and ticks do the rest."""

from collections.abc import Callable, Sequence
from datetime import datetime

from chalicelib import host
from chalicelib.batching import batched
from chalicelib.deadlines import Deadline
from chalicelib.errors import Conflict, NotFound
from chalicelib.model import changes, transitions
from chalicelib.model.intervals import LOOKAHEAD
from chalicelib.model.jobs import JobState
from chalicelib.model.runs import Ending, Run
from chalicelib.model.sweeps import Sweep
from chalicelib.scheduling import job_queue, run_requests
from chalicelib.scheduling.job_updates import retry_on_conflict
from chalicelib.storage import definitions, jobs, queues, runs
from chalicelib.telemetry import best_effort

PAGE = 200
# As much as is quick enough for a request.
_FIRST_PAGES = 3
_FIRST_SECONDS = 5


def begin(job: JobState) -> JobState:
    deadline = Deadline(_FIRST_SECONDS)
    with best_effort("sweep the job's runs", job=job.job):
        for _ in range(_FIRST_PAGES):
            if deadline.has_passed or (after := _sweep_page(job)) is None:
                break
            job = after
    return job


def resume(addresses: Sequence[str], deadline: Deadline) -> None:
    """The jobs take turns, so that a sweep of millions holds up no other."""
    turns = list(addresses)
    while turns and not deadline.has_passed:
        address = turns.pop(0)
        with best_effort("sweep the job's runs", job=address):
            if (job := jobs.get(address)) and _sweep_page(job):
                turns.append(address)


def _sweep_page(job: JobState) -> JobState | None:
    """The job afterwards; None if there was nothing to do."""
    now = host.now()
    # A sweep that ends runs waits for those in the outbox, which it would miss.
    sweep = next((it for it in job.due_sweeps(now) if not (it.ending and job.outbox)), None)
    if sweep is None:
        return None
    last = sweep.last if sweep.ending else now + 2 * LOOKAHEAD
    page, cursor = runs.page_of(job.job, sweep.first, last, sweep.cursor, PAGE)
    if sweep.ending:
        count = _end([run for run in page if not job.withdrew(run)], sweep, sweep.ending)
    else:
        count = _wake([run for run in page if not (run.started_at or run.status.is_final)], job)
    current: JobState | None = job
    for _ in retry_on_conflict(job.job):
        if current is None or sweep not in current.sweeps:
            break  # another has done this page, or a newer sweep has taken its place
        definition = definitions.get(job.job, current.definition)
        if saved := jobs.save(current, changes.swept(current, definition, sweep, cursor, count, host.now())):
            return saved
        current = jobs.get(job.job)
    return current


def _end(page: Sequence[Run], sweep: Sweep, ending: Ending) -> int:
    """Gives how many runs it ends, with those that a worker has already ended for it."""

    def cancel(run: Run, now: datetime) -> Run:
        return transitions.signal_cancel(run, ending, now) if sweep.ends(run) else run

    ended = [run for run in page if sweep.ends(run)]
    _signal([run for run in ended if not run.status.is_final], cancel)
    return sum(not run.status.is_final or run.reason == ending.reason for run in ended)


def _wake(unstarted: Sequence[Run], job: JobState) -> int:
    def restart(run: Run) -> None:
        job_queue.watch(run)  # nobody watches the queues of a held job
        job_queue.restart(run.job, run.queue_key)

    host.each(restart, {run.queue_key: run for run in unstarted}.values())
    if definitions.get(job.job, job.definition).job.overlap == "allow":
        _signal([run for run in unstarted if run.parked], transitions.signal_unpark)
    return len(unstarted)


def _signal(targets: Sequence[Run], transition: Callable[[Run, datetime], Run]) -> None:
    def signalled(run: Run) -> Run | None:
        if (after := transition(run, host.now())) is run:
            return None
        if runs.signal(run, after):
            return after
        try:
            run_requests.signal(run.id, transition)  # it has changed since the page was read
        except NotFound:
            pass  # it is gone, or is a timer that has been moved
        except Conflict:
            if (stored := runs.get(run.id, whole=False)) and not stored.status.is_final:
                raise
        return None

    host.each(queues.send, batched(filter(None, host.each(signalled, targets)), queues.BATCH))
