"""Going through the jobs that use a calendar, a process or a role, once it has changed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import islice

from chalicelib import host
from chalicelib.batching import batched
from chalicelib.deadlines import Deadline
from chalicelib.errors import Invalid
from chalicelib.model import changes
from chalicelib.model.definitions import Definition
from chalicelib.model.processes import with_callers
from chalicelib.scheduling import directory, monitoring, usage
from chalicelib.scheduling.job_updates import retry_on_conflict
from chalicelib.storage import definitions, jobs, settings_store
from chalicelib.storage.settings_store import PROCESSES
from chalicelib.storage.ticks import RESCHEDULINGS, Rescheduling
from chalicelib.telemetry import best_effort, log

_BATCH, _THREADS = 50, 10
# What a further invocation gets through well within a tick.
JOBS_A_SHARE, _SHARES_A_TICK = 300, 100
# A request that read the old one may still be saving its job. After this long, none is.
_REQUEST_LIFETIME = timedelta(minutes=1)


def begin(kind: str, name: str) -> None:
    """Before the change is written, so that no crash can leave its jobs as they were."""
    for each in with_callers(name, dict(PROCESSES.entries())) if kind == "process" else [name]:
        RESCHEDULINGS.put(
            each if kind == "calendar" else f"{kind}/{each}", Rescheduling(changed_at=host.now())
        )


def resume(deadline: Deadline, hand_off: Callable[[list[str]], bool] = lambda _: False) -> None:
    """The newest change comes first, and each has a share of the time, so that none waits for a large one."""
    tasks = sorted(RESCHEDULINGS.entries(), key=lambda entry: entry[1].changed_at, reverse=True)
    for done, (key, task) in enumerate(tasks):
        if "/" not in key:
            _share_out(key, task, hand_off)
        _resume(key, task, Deadline(deadline.seconds_left() / (len(tasks) - done)))


def reschedule_all(addresses: Sequence[str], deadline: Deadline) -> None:
    for batch in batched(addresses, _BATCH):
        if not deadline.has_passed:
            _reschedule_outdated(usage.current_definitions(batch))


def _share_out(calendar: str, task: Rescheduling, hand_off: Callable[[list[str]], bool]) -> None:
    """This tick begins with the first jobs itself, and later goes over what the others were given."""
    linked = (address for address, _ in settings_store.links("calendar", calendar).entries(task.after))
    for share in islice(batched(linked, JOBS_A_SHARE), 1, 1 + _SHARES_A_TICK):
        if not hand_off(share):
            return


def _resume(key: str, task: Rescheduling, deadline: Deadline) -> None:
    began_at, after = task.began_at or host.now(), task.after
    kind, _, name = key.rpartition("/")
    for batch in batched(usage.jobs_using(kind or "calendar", name, task.after), _BATCH):
        if deadline.has_passed:
            RESCHEDULINGS.replace(key, task, replace(task, after=after, began_at=began_at))
            return
        if kind:
            host.each(_review, [definition.address for definition in batch], _THREADS)
        else:
            _reschedule_outdated(batch)
        after = batch[-1].address
    if began_at >= task.changed_at + _REQUEST_LIFETIME:
        RESCHEDULINGS.delete(key, only=task)
    elif task.began_at:
        RESCHEDULINGS.replace(key, task, Rescheduling(changed_at=task.changed_at))


def _reschedule_outdated(found: Sequence[Definition]) -> None:
    one_of_each = {frozenset(it.calendars): it for it in found}
    current = {names: directory.calendars_for(it.job.when) for names, it in one_of_each.items()}
    outdated = [it.address for it in found if it.calendars != current[frozenset(it.calendars)]]
    host.each(_reschedule, outdated, _THREADS)


def _review(address: str) -> None:
    with best_effort("review the job", job=address):  # its next run does so too, if it cannot start
        monitoring.review(address)


def _reschedule(address: str) -> None:
    for _ in retry_on_conflict(address):
        job = jobs.get(address)
        if job is None or job.deleted_at:
            return
        old = definitions.get(address, job.definition)
        new = replace(old, key=host.new_id(), calendars=directory.calendars_for(old.job.when))
        if new.calendars == old.calendars:
            return
        now = host.now()
        try:
            after = changes.edited(job, old, new, job.pause, now)
        except Invalid as error:
            log().error(f"The job keeps its old calendars, since with the new ones: {error}", job=address)
            return
        usage.store(new, now)
        if monitoring.commit(job, after):
            return
