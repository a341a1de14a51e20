"""The jobs that a job's runs trigger, and the runs that wait for it.

Both are listed in the settings table. A worker looks there only if the job's state says `followed`. A job is
created with that mark, whoever adds an entry sets it afterwards, and it is cleared under the version that was
read before the lists were.
"""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial

from chalicelib import host
from chalicelib.errors import Conflict
from chalicelib.model.fields import JsonObject
from chalicelib.model.intervals import STALE_WRITER_LIMIT
from chalicelib.model.jobs import JobState
from chalicelib.model.progress import Status
from chalicelib.model.runs import Run
from chalicelib.model.summaries import RunSummary
from chalicelib.model.triggers import MAX_HOPS, Delivery
from chalicelib.scheduling import deliveries, run_requests
from chalicelib.scheduling.job_updates import commit, retry_on_conflict
from chalicelib.settings import settings
from chalicelib.storage import definitions, jobs, recent_runs, settings_store
from chalicelib.storage.settings_store import Link
from chalicelib.storage.tables import Unreadable
from chalicelib.telemetry import best_effort, log

# A run that waits renews its entry at each poll.
_WAITER_LIFETIME = timedelta(minutes=30)
_RUNS_SIGNALLED = 100


def mark_followed(address: str, *, signal_again: bool = True) -> None:
    """It writes even if the mark is there, which fails a clearing that is under way.

    It signals even then too, since whoever set the mark may have died before signalling.
    """
    for _ in retry_on_conflict(address):
        if (job := jobs.get(address)) is None:
            return  # it will be created with the mark
        if saved := commit(job, replace(job, followed=True)):
            if signal_again or not job.followed:
                _signal_workers(saved)
            return


def clear_needless_mark(job: JobState) -> JobState:
    """For a job that has just been created. If this fails, its first run's ending clears the mark."""
    with best_effort("look for its followers", job=job.job):
        lists = (settings_store.links("job", job.job), settings_store.links("awaited", job.job))
        if not any(any(it.entries(page_size=1)) for it in lists):
            return jobs.save(job, replace(job, followed=False)) or job
    return job


def _signal_workers(job: JobState) -> None:
    """A worker reads the job when its run starts, and at the end only if it has had a signal."""
    recent = recent_runs.latest(job.job, host.now(), _RUNS_SIGNALLED)
    host.each(run_requests.wake, sorted({*job.locked_by, *(run.id for run in recent if run.lease_until)}))


def add_waiter(address: str, run_id: str) -> None:
    now = host.now()
    settings_store.links("awaited", address).put(run_id, Link(saved_at=now), expires=now + _WAITER_LIFETIME)
    with suppress(Conflict):  # many have begun to wait at once, and each of them sets the mark
        mark_followed(address, signal_again=False)  # the next poll makes up for a lost signal


def tell(job: JobState, ended: Run) -> None:
    """It is repeated until it has returned once, and the runs' keys make that harmless."""
    links = dict(settings_store.links("job", job.job).entries())
    waiters = [run_id for run_id, _ in settings_store.links("awaited", job.job).entries()]
    if not (links or waiters):
        commit(job, replace(job, followed=False))
    if ended.status is Status.SUCCESSFUL:
        host.each(run_requests.wake, waiters)
    if links and ended.hops <= MAX_HOPS:
        host.each(partial(_offer, job.job, _delivery_of(ended)), links.items())


def as_viewed(run: Run) -> JsonObject:
    return RunSummary.of(run, settings().run_url(run.id), may_read=False).model_dump(mode="json")


def _delivery_of(run: Run) -> Delivery:
    zone = definitions.get(run.job, run.definition).zone
    return Delivery(
        channel="job",
        id=run.id,
        event=as_viewed(run),
        day=run.day_in(zone),
        hops=run.hops + 1,
        follows_backfill=run.backfills_past_day(zone, host.now()),
    )


def _offer(upstream: str, delivery: Delivery, entry: tuple[str, Link]) -> None:
    address, link = entry
    try:
        job = jobs.get(address)
        if job and not job.deleted_at and upstream in definitions.get(address, job.definition).job.upstreams:
            deliveries.deliver(job, delivery)
        elif link.saved_at + STALE_WRITER_LIMIT <= host.now():  # else its job may be being saved
            settings_store.links("job", upstream).delete(address, only=link)
    except Unreadable:  # it must hold up neither the others nor the run's notifications
        log().exception(f"Could not offer the run {delivery.id} to a job that follows it.", job=address)
