"""Reading and listing jobs."""

from collections.abc import Collection, Iterator
from dataclasses import asdict
from datetime import datetime
from itertools import islice
from typing import Literal

from pydantic import Field

from chalicelib import host
from chalicelib.documents.warnings import document_warnings
from chalicelib.errors import NotFound, did_you_mean
from chalicelib.model import expectations, pagers
from chalicelib.model.definitions import Definition
from chalicelib.model.fields import CallerName, JsonObject, Name
from chalicelib.model.health import HealthStatus, Verdict, explained, verdict
from chalicelib.model.jobs import JobState
from chalicelib.model.people import user_name
from chalicelib.model.planning import coming_times
from chalicelib.model.rights import Principal
from chalicelib.model.runs import Run
from chalicelib.model.summaries import ResponseModel, Second
from chalicelib.model.trigger_words import describe_triggers
from chalicelib.operations import job_links
from chalicelib.operations.events import trigger_warnings
from chalicelib.operations.inputs import address_of
from chalicelib.operations.paging import Listing, Paging
from chalicelib.scheduling import directory
from chalicelib.settings import settings
from chalicelib.storage import definitions, jobs, runs
from chalicelib.telemetry import log

_MAX_BATCHES = 10


class PauseAnswer(ResponseModel):
    since: Second
    until: Second | None
    reason: str | None
    by: str
    hold: bool = Field(description="Requested runs wait for the resume too.")


class HealthAnswer(ResponseModel):
    status: HealthStatus = Field(description="The first of these that holds.")
    reason: str | None
    run: str | None = Field(description="The run that shows it.")


class JobAnswer(ResponseModel):
    job: JsonObject = Field(description="The document, in its normal form.")
    state: Literal["active", "paused", "ended"]
    next_time: Second | None
    owner: str
    role: str
    revision: int = Field(description="Rises with each edit. Send it as If-Match.")
    schedule: str | None = Field(description="In words.")
    triggers: list[str] = Field(description="What else starts it, in words.")
    webhook_url: str | None = Field(description="Where to call it, if it has a `webhook` trigger.")
    expectations: list[str] = Field(description="Its `expect`, in words.")
    waits_for: list[str] = Field(description="The jobs that its `job.wait` steps name.")
    starts: list[str] = Field(
        description="The jobs that it runs or triggers, but for followers that you may not view."
    )
    paused: PauseAnswer | None
    health: HealthAnswer
    failing: bool = Field(
        description="A run has failed, been missed or overrun, and none for that time or later has succeeded."
    )
    applied: bool = Field(description="Made by `duebell apply`, which may therefore prune it.")
    coming: list[Second] = Field([], description="The next few times. Not in lists.")
    warnings: list[str] = Field([], description="Not in lists.")


class JobQuery(Paging):
    group: Name | None = None
    owner: CallerName | None = None
    search: str = Field("", max_length=201, description="Part of group/name, in any letter case.")
    failing: bool = Field(False, description="Only the jobs that are failing.")
    unhealthy: bool = Field(False, description="Only the jobs whose health is not ok.")

    def admits(self, job: JobState) -> bool:
        """The index holds all that are unhealthy, and may be stale."""
        return (
            job.failure_streak is not None
            if self.failing
            else not self.unhealthy or verdict(job).status != "ok"
        )


def find(group: str, name: str) -> tuple[JobState, Definition]:
    address = address_of(group, name)
    job = jobs.get(address)
    if job is None or job.deleted_at:
        names = [other.partition("/")[2] for other in next(jobs.addresses(f"{group}/", None))]
        raise NotFound(f"There is no job {address}.{did_you_mean(name, names)}")
    return job, definitions.get(address, job.definition)


def first_addresses(who: Principal, most: int) -> list[str]:
    return list(islice(_visible_addresses(who), most))


def named(who: Principal, name: str) -> list[str]:
    """The addresses of the jobs of this name, in any letter case and any group that `who` may view."""
    return [it for it in _visible_addresses(who) if it.partition("/")[2].lower() == name.lower()]


def _visible_addresses(who: Principal) -> Iterator[str]:
    for batch in jobs.addresses("", None):
        if not isinstance(batch, str):
            yield from (it for it in batch if who.may("view", it.partition("/")[0]))


def get_job(who: Principal, group: str, name: str) -> JobAnswer:
    who.require("view", group)
    return job_details(who, *find(group, name))


def list_jobs(who: Principal, query: JobQuery) -> Listing[JobAnswer]:
    if query.group:
        who.require("view", query.group)

    def responses(after: str | None) -> Iterator[tuple[str, JobAnswer | None]]:
        now = host.now()
        return (
            (address, found and job_summary(who, *found, now))
            for address, found in matching(who, query, after)
        )

    listing = query.page("jobs", responses)
    return listing.model_copy(update={"items": _explained(who, listing.items)})


def matching(
    who: Principal, query: JobQuery, after: str | None
) -> Iterator[tuple[str, tuple[JobState, Definition] | None]]:
    """Jobs in address order, within a request budget. An address without a job marks where it ran out."""
    batches, owner = 0, directory.id_of(query.owner) if query.owner else None
    for addresses in jobs.addresses(
        f"{query.group}/" if query.group else "", after, in_trouble=query.failing or query.unhealthy
    ):
        if isinstance(addresses, str):
            yield addresses, None
            return
        wanted = [
            it
            for it in addresses
            if query.search.lower() in it.lower() and who.may("view", it.partition("/")[0])
        ]
        size = 100 if owner or query.failing else min(query.limit + 1, 100)
        for start in range(0, len(wanted), size):
            found = _read(wanted[start : start + size])
            yield from (
                (address, job)
                for address, job in found
                if owner in (None, job[1].owner) and query.admits(job[0])
            )
            if (batches := batches + 1) == _MAX_BATCHES:
                yield wanted[start : start + size][-1], None
                return


def _read(addresses: list[str]) -> Iterator[tuple[str, tuple[JobState, Definition]]]:
    states = jobs.get_many(addresses)
    alive = {
        it: job for it in addresses if isinstance(job := states.get(it), JobState) and not job.deleted_at
    }
    found = {
        it.address: it
        for it in definitions.get_many([(address, job.definition) for address, job in alive.items()])
    }
    for address in addresses:
        if address in found:
            yield address, (alive[address], found[address])
        elif address in alive or isinstance(states.get(address), Exception):
            log().error("The job is unreadable, and left out of a listing.", job=address)


def job_summary(who: Principal, job: JobState, definition: Definition, now: datetime) -> JobAnswer:
    schedule, is_paused = definition.schedule, job.is_paused(now)
    next_time = next(iter(coming_times(job, definition, now, 1)), None)
    has_ended = schedule and next_time is None and not definition.job.triggers
    has_webhook = any(trigger.webhook for trigger in definition.job.triggers)
    return JobAnswer(
        job=document_of(who, job, definition, now),
        state="paused" if is_paused else "ended" if has_ended else "active",
        next_time=next_time,
        owner=user_name(definition.owner),
        role=definition.role,
        revision=job.revision,
        schedule=schedule.describe() if schedule else None,
        triggers=describe_triggers(definition.job),
        webhook_url=f"{settings().url}/v1/hooks/{job.job}" if has_webhook else None,
        expectations=expectations.describe(definition),
        waits_for=job_links.waits_for(definition.job),
        starts=job_links.starts(who, job, definition.job),
        paused=PauseAnswer(**asdict(job.pause)) if job.pause and is_paused else None,
        health=HealthAnswer(**verdict(job)._asdict()),
        failing=job.failure_streak is not None,
        applied=job.applied,
    )


def job_details(who: Principal, job: JobState, definition: Definition) -> JobAnswer:
    now = host.now()
    warnings = warnings_of(definition, now, sees_params=may_see_params(who, definition))
    more = {"coming": coming_times(job, definition, now, 5), "warnings": warnings}
    return _explained(who, [job_summary(who, job, definition, now)])[0].model_copy(update=more)


def _explained(who: Principal, answers: list[JobAnswer]) -> list[JobAnswer]:
    """With each verdict in the words of its run, in one request for all."""
    found = runs.get_many(answer.health.run for answer in answers if answer.health.run)

    def with_reason(answer: JobAnswer) -> JobAnswer:
        if not isinstance(run := found.get(answer.health.run or ""), Run):
            return answer
        health = explained(Verdict(**dict(answer.health)), run, may_read=who.may_read(run))
        return answer.model_copy(update={"health": HealthAnswer(**health._asdict())})

    return [with_reason(answer) for answer in answers]


def warnings_of(
    definition: Definition, now: datetime, unsaved: Collection[str] = (), *, sees_params: bool
) -> list[str]:
    of_schedule = definition.schedule.warnings(now) if definition.schedule else []
    return [
        *of_schedule,
        *expectations.warnings(definition, now),
        *map(str, document_warnings(definition.job, settings().code_dir, sees_params=sees_params)),
        *map(str, trigger_warnings(definition.job)),
        *job_links.missing_job_warnings(definition.job, unsaved),
    ]


def document_of(who: Principal, job: JobState, definition: Definition, now: datetime) -> JsonObject:
    document = pagers.masked(definition.job.as_written())
    # Drop a stale `paused`, so that saving the document again does not undo an operator's pause or resume.
    if isinstance(paused := document.get("paused"), bool) and paused != job.is_paused(now):
        del document["paused"]
    if not may_see_params(who, definition):
        document.pop("params", None)
    return document


def may_see_params(who: Principal, definition: Definition) -> bool:
    return who.holds(definition.role) or who.may("edit", definition.job.group)
