"""Keeping a job's health up to date: read the facts, let `model/findings.py` and `model/news.py` decide, and save."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from chalicelib import host
from chalicelib.model import findings, news, transitions
from chalicelib.model.admission import start_error
from chalicelib.model.definitions import Definition
from chalicelib.model.documents import Job, Process
from chalicelib.model.health import verdict
from chalicelib.model.jobs import JobState
from chalicelib.model.monitor import Monitor
from chalicelib.model.processes import called_processes
from chalicelib.model.progress import Notice
from chalicelib.model.runs import Run
from chalicelib.scheduling import after_last, directory, job_updates, reviews
from chalicelib.scheduling.job_updates import retry_on_conflict
from chalicelib.storage import definitions, jobs, leases, recent_runs, runs
from chalicelib.telemetry import best_effort

_RECENT_RUNS = 25
_SOON, _MINUTE = timedelta(seconds=5), timedelta(minutes=1)


def commit(before: JobState | None, after: JobState) -> JobState | None:
    """Save a user's change, review the job if that can have changed its health, and start `after_last`."""
    definition = definitions.get(after.job, after.definition)
    is_watched = definition.job.expect or verdict(after).status != "ok"
    if is_watched:
        reviews.request(definition, host.now() + _MINUTE)  # first, in case this request dies
    if definition.job.after_last:
        after_last.set_timer(definition, after.cycle, host.now() + _MINUTE)  # likewise
    saved = job_updates.commit(before, after)
    if saved and definition.job.after_last:
        with best_effort("start after_last", job=saved.job):
            after_last.proceed(saved.job)
    if saved and (is_watched or after.monitor or definition.process_names):
        with best_effort("review the job", job=saved.job):
            return review(saved.job) or saved
    return saved


def observe(run: Run, job: JobState | None) -> None:
    """Review the job if this unfinished run has become stuck or behind, or has ceased to be."""
    if job and findings.is_news(run, job, host.now()):
        with best_effort("review the job", job=job.job):
            review(job.job, run)


def review(address: str, seen: Run | None = None) -> JobState | None:
    """Bring the verdict up to date. What there is to tell is left to a review, which holds a lease."""
    return _review(address, seen, carrier=None)[0]


def notices_of(carrier: Run, definition: Definition) -> list[Notice]:
    """Review the job, and give what this finished run or review is to deliver. Asked again, it gives the same."""
    job, notices = None, list[Notice]()
    if not carrier.one_off_process:
        job, notices = _review(carrier.job, None if carrier.is_review else carrier, (carrier, definition))
    if job or carrier.is_review:
        return notices
    announcement = news.Announcement(Monitor(), definition, host.now())
    announcement.of_run(carrier, is_well=False)
    return announcement.notices


def note_delivery(carrier: Run, sent: Sequence[Notice]) -> JobState | None:
    """Once the carrier has stored its notices, and has sent these of them."""
    for _ in retry_on_conflict(carrier.job):
        job = None if carrier.one_off_process else jobs.get(carrier.job)
        if job is None or job.monitor is None:
            break
        monitor = news.delivered(job.monitor, carrier.id, sent)
        if monitor == job.monitor or jobs.save_health(replace(job, monitor=monitor)):
            break
    return job


def _review(
    address: str, seen: Run | None, carrier: tuple[Run, Definition] | None
) -> tuple[JobState | None, list[Notice]]:
    """The job is None if it is deleted."""
    for _ in retry_on_conflict(address):
        job, now = jobs.get(address), host.now()
        if job is None or job.deleted_at:
            is_clear = job is None or not (job.monitor or job.failure_streak)
            if is_clear or (job and jobs.save_health(replace(job, monitor=None, failure_streak=None))):
                return None, []
            continue
        definition = definitions.get(address, job.definition)
        found = findings.Review(
            job, definition, _Facts(definition, now, carrier[0] if carrier else None), seen, now
        )
        after, notices = _announced(found, definition, *carrier, now) if carrier else (found.job, [])
        if after.monitor == Monitor() and not after.failure_streak:
            after = replace(after, monitor=None)
        if carrier and after != job:
            leases.confirm(carrier[0])  # nobody would follow up what a former holder of the run decides
        # A new holder writes in any case. That fails the write of a former one that has just confirmed.
        has_taken_over = carrier is not None and carrier[0].was_abandoned
        if saved := jobs.save_health(after) if after != job or has_taken_over else job:
            break
    assert saved is not None
    is_well = verdict(after).status == "ok"
    times = [*found.times, *news.due_times(after.monitor or Monitor(), definition, now, is_well=is_well)]
    if has_taken_over:  # its last worker may have saved a change, and died before this
        times.append(now + _MINUTE)
    if times:  # only the first: that review asks for the next
        # One that has learnt nothing, as while the dispatcher is down, must not ask for another at once.
        is_fruitless = carrier and carrier[0].is_review and after == job
        reviews.request(definition, max(min(times), host.now() + _SOON) if is_fruitless else min(times))
    return saved, notices


def _announced(
    found: findings.Review, current: Definition, carrier: Run, its_definition: Definition, now: datetime
) -> tuple[JobState, list[Notice]]:
    job, monitor = found.job, found.job.monitor or Monitor()
    if carrier.id in monitor.outbox:
        return job, monitor.outbox[carrier.id]
    is_well = verdict(job).status == "ok"
    announcement = news.Announcement(monitor, current if carrier.is_review else its_definition, now)
    if carrier.is_review:
        announcement.of_job(max((run.id for run in found.successes), default=None), is_well=is_well)
    else:
        announcement.of_run(carrier, is_well=is_well)
    told, notices = announcement.monitor, announcement.notices
    if notices and told != monitor:  # nothing else would then show that they are due
        told = replace(told, outbox=told.outbox | {carrier.id: notices})
    return replace(job, monitor=told), notices


@dataclass(frozen=True)
class _Facts:
    definition: Definition
    now: datetime
    carrier: Run | None

    def obstacle(self) -> str | None:
        definition, steps = self.definition, self.definition.job.steps
        if called_processes(steps):
            definition = definition.with_processes(directory.processes_for(steps))
        role = next(iter(directory.roles_named([definition.role])), None)
        if error := start_error(transitions.create_review(definition, self.now, self.now), definition, role):
            return error.reason
        return _misfit(definition) if definition.processes else None

    def run(self, run_id: str) -> Run | None:
        return runs.get(run_id)

    def recent(self) -> Sequence[Run]:
        return recent_runs.latest(self.definition.address, self.now + timedelta(seconds=5), _RECENT_RUNS)

    def after(self, run_id: str) -> Sequence[Run]:
        found = []
        for run in recent_runs.after(run_id):
            found.append(run)
            if run.scheduled_time > self.now or len(found) == findings.RUNS_JUDGED_AT_ONCE:
                break
        return found

    def out_of_order(self) -> Run | None:
        run_id = self.carrier.origin if self.carrier and self.carrier.is_review else None
        return runs.get(run_id) if run_id else None

    def queued(self, first: datetime, last: datetime) -> Iterable[Run]:
        return recent_runs.between(self.definition.address, first, last)


def _misfit(definition: Definition) -> str | None:
    from chalicelib.documents import check_process_calls  # slow to import, and most runs never need it

    callers: list[Job | Process] = [definition.job, *definition.processes.values()]
    for caller in callers:
        for fault in check_process_calls(caller.steps, definition.processes):
            return f"The parameter {fault.path[-1]!r}, as {caller.name} passes it, no longer fits. {fault.message}"
    return None
