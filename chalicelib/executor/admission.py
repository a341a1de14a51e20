"""Admitting a claimed run: read the job, let `model/admission.py` decide, and carry the decision out."""

from dataclasses import replace
from typing import NamedTuple

from chalicelib import host
from chalicelib.executor.other_runs import OtherRuns
from chalicelib.flow.resume import PreviousRun, resumed
from chalicelib.model import admission, transitions
from chalicelib.model.admission import Detour
from chalicelib.model.definitions import Definition
from chalicelib.model.jobs import JobState
from chalicelib.model.overlap import Action
from chalicelib.model.processes import called_processes
from chalicelib.model.progress import Progress
from chalicelib.model.runs import Ending, Run
from chalicelib.scheduling import directory, job_queue, sweeper
from chalicelib.scheduling.job_updates import retry_on_conflict
from chalicelib.settings import settings
from chalicelib.storage import bucket, definitions, jobs, journals, queues, runs, tickets
from chalicelib.storage.leases import Lease
from chalicelib.telemetry import best_effort

# A run that loses the lock this often queues instead, and is handed a place.
_LOCK_ATTEMPTS = 4


class Admitted(NamedTuple):
    """The run has started, or has finished without starting. Neither is saved yet."""

    run: Run
    definition: Definition
    job: JobState | None


def admit(lease: Lease) -> Admitted | None:
    """None if the lease was given up, for the run to wait or to move to another pool."""
    for attempt in retry_on_conflict(lease.run.job):
        job = None if lease.run.one_off_process else jobs.get(lease.run.job)
        definition = definitions.get(lease.run.job, job.definition if job else lease.run.definition)
        now = host.now()
        others = OtherRuns(lease.run, job, definition, now)
        run, action = admission.decide(lease.run, job, definition, others, settings().pools, now)
        match action:
            case Ending():
                return Admitted(transitions.finish(run, action, now), definition, job)
            case Action.START:
                return _start(lease, run, definition, job)
            case Action.LOCK_AND_START if others.queue.lock_for([run]):
                return _start(lease, run, definition, job)
            case Action.LOCK_AND_START if attempt < _LOCK_ATTEMPTS:
                continue  # another run took the lock first
            case Action.LOCK_AND_START | Action.QUEUE:
                _park(lease, run)
            case Action.REPLACE_AND_QUEUE:
                if (sweeping := others.replace_ahead()) is None:
                    continue
                _park(lease, run)
                sweeper.begin(sweeping)
            case Detour.OTHER_QUEUE:
                _change_queue(lease, run)
                continue
            case Detour.WITHDRAWN:
                lease.save(transitions.set_aside(run, now))
            case Detour.OTHER_POOL:
                lease.save(transitions.reroute(run))
                queues.send([lease.run])
        break
    return None


def _park(lease: Lease, run: Run) -> None:
    """The ticket comes first: a run that ends later finds it, and one that ended earlier is seen by the recheck."""
    tickets.put(run)
    job_queue.watch(run)
    lease.save(transitions.park(run))
    with best_effort("look at the queue again", run_id=run.id):
        job_queue.recheck(lease.run)


def _change_queue(lease: Lease, run: Run) -> None:
    before = lease.run
    old_ticket = tickets.of(before)
    lease.save(run)
    if old_ticket:
        tickets.put(run)  # before the next run follows it, which keeps their order
        tickets.discard_if_unchanged(old_ticket)
        job_queue.move_on(before.job, before.queue_key)


def _start(lease: Lease, run: Run, definition: Definition, job: JobState | None) -> Admitted:
    if called_processes(definition.job.steps):
        definition = definition.with_processes(directory.processes_for(definition.job.steps))
    role = next(iter(directory.roles_named([definition.role])), None)
    if error := admission.start_error(run, definition, role):
        return Admitted(transitions.finish(run, error, host.now()), definition, job)
    definitions.put(definition, host.now())
    run, progress = transitions.admit(run, definition), None
    if run.origin and run.retry_of:
        earlier = runs.get(run.retry_of)
        if earlier is None or earlier.is_expired(host.now()):
            gone = Ending(
                cause="failed", reason=f"The run {run.retry_of}, which this was to resume, is gone."
            )
            return Admitted(transitions.finish(run, gone, host.now()), definition, job)
        progress = _resumed_progress(lease, earlier, definition)
    return Admitted(transitions.start(run, host.now(), progress), definition, job)


def _resumed_progress(lease: Lease, earlier: Run, definition: Definition) -> Progress:
    failed_items = {(it.loop, it.index): it.steps for _, it in journals.failed_items(earlier)}
    before = PreviousRun(definitions.get(earlier.job, earlier.definition), earlier.progress, failed_items)
    progress = resumed(before, definition, lease.data)
    for name, file in earlier.progress.files.items():
        progress.files[name] = replace(file, key=lease.data.new_key("files"))
        bucket.copy(file.key, progress.files[name].key)
    return progress
