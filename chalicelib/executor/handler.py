"""A message names a run. Claim it, and do whatever it has left to do."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from chalicelib import host
from chalicelib.deadlines import Deadline
from chalicelib.executor import follow_ups
from chalicelib.executor.admission import admit
from chalicelib.executor.warm_up import warm_up
from chalicelib.executor.worker import Worker
from chalicelib.model import transitions
from chalicelib.model.definitions import Definition
from chalicelib.model.findings import is_stuck
from chalicelib.model.intervals import MAX_STALLED_CLAIMS
from chalicelib.model.jobs import JobState
from chalicelib.model.news import needs_notification
from chalicelib.model.progress import Status
from chalicelib.model.runs import Ending, Phase, Run, split_run_id
from chalicelib.notifications import notifier
from chalicelib.scheduling import job_queue, monitoring, moves
from chalicelib.storage import definitions, jobs, queues, runs
from chalicelib.storage.leases import Lease, LeaseLost, Signalled
from chalicelib.telemetry import best_effort, log, measure

# Kept back from the invocation's time, to stop calls and to save.
_RESERVE_SECONDS = 20
_METRIC_OF_STATUS = {
    Status.SUCCESSFUL: "RunsSucceeded",
    Status.ERROR: "RunsFailed",
    Status.SKIPPED: "RunsSkipped",
}


def serve_batch(records: Sequence[Mapping[str, Any]], seconds_left: float) -> list[str]:
    """Gives the ids of the messages that failed. One bad message holds up no other."""
    deadline = Deadline(seconds_left - _RESERVE_SECONDS)

    def failed(record: Mapping[str, Any]) -> bool:
        about = {"message_id": record["messageId"]}
        try:
            hint = queues.Hint.from_stored(json.loads(record["body"]))
            about |= {"run_id": hint.run, "job": (split_run_id(hint.run) or [None])[0]}
            if hint.warm_up:
                with best_effort("warm up", run_id=hint.run):
                    warm_up(hint.run)
            elif _wait_until_due(hint):
                serve(hint.run, deadline)
        except Exception:
            log().exception("Could not serve the message.", extra=about)
            return True
        return False

    failures = host.each(failed, records, len(records))
    return [record["messageId"] for record, has_failed in zip(records, failures, strict=True) if has_failed]


def serve(run_id: str, deadline: Deadline) -> None:
    lease = Lease.claim(run_id, host.now())
    if lease is None:
        return
    with suppress(LeaseLost):
        if lease.run.phase is Phase.CLOSED:
            if lease.run.queue_key:
                job_queue.leave(lease.run)  # again, since no later run may ever come to its queue
            runs.purge(lease.run)
            return
        job = None
        if lease.run.claims > MAX_STALLED_CLAIMS:
            _fail_as_lost(lease)
        elif lease.run.phase is not Phase.FINISHED:
            job = _execute(lease, deadline)
        if lease.run.phase is Phase.FINISHED:
            follow_ups.start(lease.run, job)
            notifier.notify(lease, deadline)


def _wait_until_due(hint: queues.Hint) -> bool:
    """Delays are whole seconds, so wait out the fraction. A message that comes earlier is sent again."""
    early = (hint.due - host.now()).total_seconds()
    if 0 < early <= 1:
        host.sleep(early)
    if hint.due <= host.now():
        return True
    if run := runs.get(hint.run, whole=False):
        queues.send_hints(run.pool, [hint], at_least_seconds=1)
    return False


def _execute(lease: Lease, deadline: Deadline) -> JobState | None:
    """Gives the job's state if the run has finished."""
    job: JobState | None = None
    while lease.run.phase is Phase.CLAIMED:
        with suppress(Signalled):
            admitted = admit(lease)
            if admitted is None:
                return None
            job = admitted.job
            if admitted.run.phase is Phase.FINISHED:
                _finish_with(lease, admitted.run, admitted.definition, job)
                return job
            _report_start(admitted.run)
            lease.run = admitted.run  # saved with its first attempt, in one write
            monitoring.observe(lease.run, job)
    definition = definitions.get(lease.run.job, lease.run.definition)
    worker, was_stuck = Worker(lease, definition, deadline), is_stuck(lease.run, host.now())
    signals = lease.run.signals
    while ended := worker.work():
        if not ended.one_off_process and (job is None or ended.signals != signals):
            job = jobs.get(ended.job)  # a signal may say that the job has got a follower
        with suppress(Signalled):
            _finish_with(lease, ended, definition, job)
            return job
    if was_stuck or is_stuck(lease.run, host.now()):
        monitoring.observe(lease.run, jobs.get(lease.run.job))
    return None


def _finish_with(lease: Lease, run: Run, definition: Definition, job: JobState | None) -> None:
    held_lock = job is not None and definition.job.overlap != "allow"
    notify = needs_notification(run, definition, job) or follow_ups.are_needed(job)
    _finish(lease, run, notify=notify, held_lock=held_lock)


def _fail_as_lost(lease: Lease) -> None:
    """This reads nothing but the run, since whatever else it read may be what keeps killing its workers."""
    reason = f"{MAX_STALLED_CLAIMS} workers in a row took the run and got nowhere. See the executor's log."
    while not lease.run.status.is_final:
        with suppress(Signalled):
            lost = transitions.finish(lease.run, Ending(cause="lost", reason=reason), host.now())
            _finish(lease, lost, notify=True, held_lock=True)


def _finish(lease: Lease, run: Run, *, notify: bool, held_lock: bool) -> None:
    """Keep `wake_at` until follow-ups are started and notifications sent, so that a crash retries them."""
    if run.successor:
        moves.complete(run)
        notify = False
    lease.save(transitions.renew(run, host.now()) if notify else transitions.close(run, host.now()))
    log().info(
        f"The run ended: {run.status}.", job=run.job, run_id=run.id, status=run.status, cause=run.cause
    )
    if metric := _METRIC_OF_STATUS.get(run.status):
        measure(**{metric: 1})
    if held_lock or run.queued:
        with best_effort("wake the next run", job=run.job):
            job_queue.leave(run)


def _report_start(run: Run) -> None:
    lateness = (host.now() - (run.due_at or run.scheduled_time)).total_seconds()
    log().info("The run started.", job=run.job, run_id=run.id, trigger=run.trigger, lateness=lateness)
    if not run.queued:  # time in the job's queue is not lateness
        measure(Lateness=lateness)
