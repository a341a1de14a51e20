"""Which jobs use a calendar, a process, a role, an identity, a pool, a shared variable, a topic or a job."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from chalicelib.batching import batched
from chalicelib.documents import template_references
from chalicelib.model.definitions import Definition
from chalicelib.model.events import topic_of
from chalicelib.model.intervals import STALE_WRITER_LIMIT
from chalicelib.model.jobs import JobState
from chalicelib.model.people import ADMIN
from chalicelib.model.processes import called_processes
from chalicelib.settings import DEFAULT_POOL
from chalicelib.storage import definitions, jobs, revisions, settings_store
from chalicelib.storage.settings_store import Link


def used_by(definition: Definition) -> set[tuple[str, str]]:
    job = definition.job
    used = {
        ("role", definition.role),
        ("pool", job.pool),
        *[("identity", name) for name in [job.run_as] if name],
    }
    used |= {("calendar", name) for name in definition.calendars}
    used |= {("job", address) for address in job.upstreams}
    used |= {("topic", topic) for topic in map(topic_of, job.triggers) if topic}
    used |= {("process", name) for name in called_processes(job.steps)}
    used |= {("variable", f"{job.group}/{name}") for name in template_references(job.steps).shared}
    return used - {("role", ADMIN), ("pool", DEFAULT_POOL)}  # these can never be taken away


def store(definition: Definition, now: datetime) -> None:
    """The links go first, so that there is never a job that uses something without one."""
    for kind, name in sorted(used_by(definition)):
        settings_store.links(kind, name).put(definition.address, Link(saved_at=now))
    definitions.put(definition, now)


def remove(address: str, saved_by: datetime) -> None:
    revisions.remove_all(address, saved_by)
    for definition in definitions.remove(address, saved_by):
        _unlink(address, used_by(definition), saved_by)


def remove_superseded(key: str, current: Definition, now: datetime) -> None:
    """An old definition of a job that lives on. A recent link may be that of a save which is under way."""
    for definition in definitions.remove_one(current.address, key):
        _unlink(current.address, used_by(definition) - used_by(current), now - STALE_WRITER_LIMIT)


def _unlink(address: str, used: set[tuple[str, str]], saved_by: datetime) -> None:
    for kind, name in sorted(used):
        links = settings_store.links(kind, name)
        if (link := links.get(address)) and link.saved_at <= saved_by:
            links.delete(address, only=link)


def jobs_using(kind: str, name: str, after: str | None = None) -> Iterator[Definition]:
    """The current definitions of those that use it now, by address."""
    linked = (address for address, _ in settings_store.links(kind, name).entries(after))
    for addresses in batched(linked, 100):
        yield from (it for it in current_definitions(addresses) if (kind, name) in used_by(it))


def current_definitions(addresses: Sequence[str]) -> list[Definition]:
    """In that order. Jobs that are deleted or unreadable are left out."""
    states = map(jobs.get_many(addresses).get, addresses)
    alive = [(job.job, job.definition) for job in states if isinstance(job, JobState) and not job.deleted_at]
    return definitions.get_many(alive)


def reader_roles(group: str, variable: str) -> dict[str, str]:
    """The roles of the jobs that read this shared variable, each with one such job."""
    readers = (job for name in (variable, "*") for job in jobs_using("variable", f"{group}/{name}"))
    return {definition.role: definition.address for definition in readers}
