"""Creating and editing a job."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from chalicelib import host
from chalicelib.errors import FieldError, Invalid, Stale
from chalicelib.model import changes, pagers
from chalicelib.model.definitions import Definition
from chalicelib.model.documents import Job
from chalicelib.model.edits import changed_keys, describe_edit
from chalicelib.model.jobs import JobState, Pause
from chalicelib.model.people import ADMIN, user_name
from chalicelib.model.revisions import Revision
from chalicelib.model.rights import Principal
from chalicelib.operations import audit, job_links
from chalicelib.operations.inputs import check_revision, with_route
from chalicelib.operations.jobs import JobAnswer, job_details
from chalicelib.operations.references import Resolver
from chalicelib.scheduling import directory, followers, pruning, sweeper, usage
from chalicelib.scheduling.job_updates import retry_on_conflict
from chalicelib.scheduling.monitoring import commit
from chalicelib.storage import definitions, jobs, revisions
from chalicelib.storage.tables import Unreadable
from chalicelib.telemetry import best_effort
from chalicelib.timing import parse_time

Result = Literal["created", "changed", "unchanged"]


class SavedJob(JobAnswer):
    result: Result


@dataclass(frozen=True)
class Restored:
    """The revision that a save rolls back to, with the owner and role that it had."""

    number: int
    owner: str
    role: str


@dataclass(frozen=True)
class Draft:
    """A validated job, with the stored version that it would replace."""

    stored: JobState | None  # perhaps a tombstone
    old: Definition | None
    new: Definition
    pause: Pause | None
    result: Result

    @property
    def current(self) -> JobState | None:
        return self.stored if self.stored and not self.stored.deleted_at else None

    @property
    def next_revision(self) -> int:
        return self.stored.revision + 1 if self.stored else 1

    @property
    def compared(self) -> tuple[dict[str, object], dict[str, object]] | None:
        """All that an edit can change, before and after."""
        if self.old is None or self.current is None:
            return None
        old, new = (
            it.job.model_dump() | {"owner": it.owner, "role": it.role, "paused": pause}
            for it, pause in ((self.old, self.current.pause), (self.new, self.pause))
        )
        return old, new


def save_job(
    who: Principal,
    group: str,
    name: str,
    raw: object,
    *,
    if_match: str | None = None,
    only_new: bool = False,
    applied: bool = False,
    restored: Restored | None = None,
) -> SavedJob:
    who.require("edit", group)
    resolver = Resolver()
    job = resolver.check(with_route(raw, kind="job", group=group, name=name), host.now())
    assert isinstance(job, Job)
    attempted: Draft | None = None
    with audit.recording(who, audit.UNCHANGED, "job", job.address) as entry:
        for _ in retry_on_conflict(job.address):
            draft = _with_revision(draft_job(who, job, resolver, restored=restored), who, restored)
            if attempted and draft.old and draft.old.key == attempted.new.key and draft.current:
                saved, draft = draft.current, attempted  # the write succeeded, and only its reply was lost
                break
            check_revision(if_match, draft.current.revision if draft.current else None, job.address)
            if only_new and draft.current:
                raise Stale(f"There is already a job {job.address}.")
            entry.update(
                action=draft.result, detail=f"revision {draft.next_revision}", text=_audit_text(draft)
            )
            if written := _write(attempted := draft, applied):
                saved = written
                break
    if draft.result != "unchanged":
        with best_effort("remove its old revisions", job=job.address):
            pruning.prune(saved)
    return SavedJob(**dict(job_details(who, saved, draft.new)), result=draft.result)


def draft_job(
    who: Principal,
    job: Job,
    resolver: Resolver,
    unsaved: Mapping[str, Job] = {},
    *,
    restored: Restored | None = None,
    only_compare: bool = False,
) -> Draft:
    """`unsaved` are the jobs of the same dry run. With `only_compare`, none of `who`'s roles need grant the job."""
    stored = jobs.get(job.address)
    current = stored if stored and not stored.deleted_at else None
    old = _readable_definition(current) if current else None
    job = Job.from_stored(pagers.unmasked(job.as_written(), old.job.as_written() if old else {}))
    resolver.validate_job(job, who, user_name(old.owner) if old else None)
    now, before = host.now(), restored or old
    role = before.role if before else None
    new = Definition(
        key=host.new_id(),
        address=job.address,
        job=job,
        owner=_owner(job, old, who, restored),
        role=(job.role or role or ADMIN) if only_compare else resolver.granting_role(job, who, role),
        anchor=old.anchor if old else now.replace(microsecond=0),
        calendars=resolver.calendars(job.when),
        process_names=sorted(resolver.processes(job.steps)),
    )
    if circles := list(job_links.circle_faults(job, unsaved)):
        raise Invalid(*circles)
    pause = _pause_after(new, current, who, now)
    if current is None:
        _require_an_occurrence(new, now)
        return Draft(stored, None, new, pause, "created")
    if old and _is_same(old, new) and pause == current.pause:
        return Draft(stored, old, old, pause, "unchanged")
    return Draft(stored, old, new, pause, "changed")


def _with_revision(draft: Draft, who: Principal, restored: Restored | None) -> Draft:
    if draft.result == "unchanged":
        return draft
    revision = Revision(
        number=draft.next_revision,
        user=who.name,
        time=host.now(),
        created=draft.result == "created",
        changed=changed_keys(*compared) if (compared := draft.compared) else [],
        restores=restored.number if restored else None,
    )
    return replace(draft, new=replace(draft.new, revision=revision))


def _write(draft: Draft, applied: bool) -> JobState | None:
    current, now = draft.current, host.now()
    if current and draft.result == "unchanged":
        return (
            current if current.applied or not applied else jobs.save(current, replace(current, applied=True))
        )
    if draft.stored:
        revisions.record(draft.stored)
    usage.store(draft.new, now)
    for upstream in sorted(draft.new.job.upstreams):
        followers.mark_followed(upstream)
    now = host.now()
    if current is None:
        created = changes.created(draft.stored, draft.new, draft.pause, now)
        after = replace(created, applied=applied, followed=True)
    else:
        edited = changes.edited(current, draft.old, draft.new, draft.pause, now)
        after = replace(edited, revision=draft.next_revision, applied=current.applied or applied)
    saved = commit(draft.stored, after)
    if saved and current is None:
        saved = followers.clear_needless_mark(saved)
    return saved and sweeper.begin(saved)


def _audit_text(draft: Draft) -> str:
    if (revision := draft.new.revision) and revision.restores and draft.result != "unchanged":
        return f"Rolled the job {draft.new.address} back to revision {revision.restores}"
    return describe_edit("job", draft.new.address, *compared) if (compared := draft.compared) else ""


def _owner(job: Job, old: Definition | None, who: Principal, restored: Restored | None) -> str:
    if job.owner:
        return directory.id_of(job.owner)
    if restored and directory.principal_with_id(restored.owner):
        return restored.owner
    return old.owner if old else who.id


def _readable_definition(job: JobState) -> Definition | None:
    try:
        return definitions.get(job.job, job.definition)
    except Unreadable:
        return None  # saving the job again repairs it


def _is_same(old: Definition, new: Definition) -> bool:
    return (old.job.as_written(), old.owner, old.role) == (new.job.as_written(), new.owner, new.role)


def _pause_after(definition: Definition, job: JobState | None, who: Principal, now: datetime) -> Pause | None:
    """Left out, or a time that has passed, `paused` leaves the job as it is."""
    paused, pause = definition.job.paused, job.pause if job else None
    is_paused = job is not None and job.is_paused(now)
    if paused is None or (paused is False and not is_paused):
        return pause
    if paused is False:
        return None
    until = None if paused is True else parse_time(paused, definition.zone)
    if (until and until <= now) or (is_paused and pause and pause.until == until):
        return pause
    return Pause(since=now, by=who.name, until=until, hold=job is not None and job.is_held(now))


def _require_an_occurrence(definition: Definition, now: datetime) -> None:
    schedule = definition.schedule
    if schedule and schedule.next_after(now - definition.grace if schedule.is_one_off else now) is None:
        why = " ".join(schedule.warnings(now))
        raise Invalid(
            FieldError(f"A new job needs a schedule with an occurrence left. {why}".strip(), ("when",))
        )
