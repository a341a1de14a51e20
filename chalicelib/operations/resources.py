"""Processes, calendars, roles, identities and issuers: the documents that administrators manage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from chalicelib import host
from chalicelib.deadlines import Deadline
from chalicelib.errors import Conflict, Forbidden, NotFound, Stale
from chalicelib.model.definitions import digest
from chalicelib.model.documents import Calendar, Issuer, Job, Process, Resource
from chalicelib.model.edits import describe_edit
from chalicelib.model.fields import JsonObject
from chalicelib.model.people import ADMIN
from chalicelib.model.processes import called_processes, with_callers
from chalicelib.model.rights import ADMIN_ROLE, Principal, may_schedule
from chalicelib.operations import audit, breakage, issuer_users
from chalicelib.operations.inputs import check_revision, is_name, with_route
from chalicelib.operations.issuer_checks import validate_issuer
from chalicelib.operations.paging import Listing, Paging
from chalicelib.operations.references import Resolver, unknown
from chalicelib.operations.saving import Result
from chalicelib.scheduling import directory, rescheduling, usage
from chalicelib.scheduling.job_updates import retry_on_conflict
from chalicelib.storage.settings_store import CALENDARS, IDENTITIES, PROCESSES, ROLES, Repository
from chalicelib.storage.sign_ins import ISSUERS
from chalicelib.telemetry import best_effort
from chalicelib.timing import calendar_names

REPOSITORIES: dict[str, Repository[Any]] = {
    repository.kind: repository for repository in (PROCESSES, CALENDARS, ROLES, IDENTITIES, ISSUERS)
}
_PLANNED_WITH = ("process", "calendar", "role")  # a change to one of these can change what a job does next
_RESCHEDULING_SECONDS = 10
_MAX_DEPENDENTS_SHOWN = 10


@dataclass(frozen=True)
class Stored:
    document: JsonObject
    revision: str
    result: Result = "unchanged"


def revision_of(document: Resource | None) -> str | None:
    return digest(document.as_written())[:16] if document else None


def get(who: Principal, kind: str, name: str) -> Stored:
    _require_read(who, kind)
    document = offered_process(who, name) if kind == "process" else _find(kind, name)
    return Stored(_redacted(who, document), str(revision_of(document)))


def list_all(who: Principal, kind: str, query: Paging) -> Listing[JsonObject]:
    _require_read(who, kind)

    def documents(after: str | None) -> Iterator[tuple[str, JsonObject]]:
        for name, document in REPOSITORIES[kind].entries(after):
            if not isinstance(document, Process) or _is_offered(who, document):
                yield name, _redacted(who, document)

    return query.page(kind, documents)


def offered_process(who: Principal, name: str) -> Process:
    process: Process = _find("process", name, hint=who.is_admin)
    if not _is_offered(who, process):
        raise Forbidden(f"The process {name!r} is for the roles {', '.join([*process.roles, ADMIN])}.")
    return process


def validate(who: Principal, raw: object, resolver: Resolver) -> Resource:
    who.require_admin()
    document = resolver.check(raw, host.now())
    assert not isinstance(document, Job)
    if isinstance(document, Process):
        resolver.validate_process(document, who)
    if isinstance(document, Calendar):
        resolver.validate_calendar(document)
    if isinstance(document, Issuer):
        validate_issuer(document, resolver)
    return document


def edit_warnings(who: Principal, kind: str, name: str, raw: object) -> list[str]:
    """What saving it would break."""
    document = validate(who, with_route(raw, kind=kind, name=name), Resolver())
    return breakage.warnings(document, Resolver())


def put(
    who: Principal, kind: str, name: str, raw: object, if_match: str | None = None, *, only_new: bool = False
) -> Stored:
    who.require_admin()
    document = validate(who, with_route(raw, kind=kind, name=name), Resolver())
    with audit.recording(who, audit.UNCHANGED, kind, name) as entry:
        for _ in retry_on_conflict(f"The {kind} {name}"):
            old = REPOSITORIES[kind].get(name)
            check_revision(if_match, revision_of(old), f"the {kind} {name}")
            if revision_of(old) == revision_of(document):
                return Stored(document.as_written(), str(revision_of(document)))
            if old and only_new:
                raise Stale(f"There is already a {kind} {name}.")
            result: Result = "changed" if old else "created"
            text = describe_edit(kind, name, old.model_dump(), document.model_dump()) if old else ""
            entry.update(action=result, text=text)
            if old and kind in _PLANNED_WITH:
                rescheduling.begin(kind, name)
            if old and isinstance(document, Issuer):
                issuer_users.withdraw(name, document)
            if REPOSITORIES[kind].replace(name, old, document):
                break
    if old and kind in _PLANNED_WITH:
        with best_effort("bring its jobs up to date"):
            rescheduling.resume(Deadline(_RESCHEDULING_SECONDS))
    return Stored(document.as_written(), str(revision_of(document)), result)


def set_enabled(who: Principal, name: str, *, enabled: bool) -> Stored:
    who.require_admin()
    stored = get(who, "process", name)
    return put(who, "process", name, stored.document | {"enabled": enabled}, stored.revision)


def jobs_calling(who: Principal, names: Sequence[str], most: int) -> dict[str, list[str]]:
    """For each of these processes, some of the jobs that disabling it would block."""
    who.require_admin()
    processes = dict(PROCESSES.entries())

    def addresses(name: str) -> list[str]:
        users = (usage.jobs_using("process", each) for each in with_callers(name, processes))
        return sorted({job.address for of_one in users for job in islice(of_one, most)})[:most]

    return dict(zip(names, host.each(addresses, names), strict=True))


def delete(who: Principal, kind: str, name: str, if_match: str | None = None) -> None:
    who.require_admin()
    if (kind, name) == ("role", ADMIN):
        raise Conflict(f"The role {ADMIN!r} is built in.")
    check_revision(if_match, revision_of(_find(kind, name)), f"the {kind} {name}")
    if dependents := list(islice(_dependents(kind, name), _MAX_DEPENDENTS_SHOWN + 1)):
        more = ", and more" if len(dependents) > _MAX_DEPENDENTS_SHOWN else ""
        raise Conflict(
            f"The {kind} {name!r} is in use by {', '.join(dependents[:_MAX_DEPENDENTS_SHOWN])}{more}."
        )
    with audit.recording(who, "deleted", kind, name):
        if kind == "issuer":
            issuer_users.withdraw(name, None)
        REPOSITORIES[kind].delete(name)


def _find(kind: str, name: str, *, hint: bool = True) -> Any:
    document = (
        ADMIN_ROLE
        if (kind, name) == ("role", ADMIN)
        else REPOSITORIES[kind].get(name)
        if is_name(name)
        else None
    )
    if document is None:
        raise NotFound(unknown(kind, name[:120], dict(REPOSITORIES[kind].entries()) if hint else ()))
    return document


def _require_read(who: Principal, kind: str) -> None:
    if kind in ("role", "identity", "issuer"):
        who.require_admin()


def _is_offered(who: Principal, process: Process) -> bool:
    return any(may_schedule(role, process) for role in who.roles)


def _redacted(who: Principal, document: Resource) -> JsonObject:
    hidden = () if who.is_admin else ("steps", "run_as")
    return {key: value for key, value in document.as_written().items() if key not in hidden}


def _dependents(kind: str, name: str) -> Iterator[str]:
    yield from (f"the job {definition.address}" for definition in usage.jobs_using(kind, name))
    if kind in ("process", "role"):
        yield from (f"the run {run.id}" for run in breakage.deferred_runs(kind, name))
    if kind == "calendar":
        yield from (
            f"the calendar {other}" for other, it in CALENDARS.entries() if name in calendar_names(it.window)
        )
        return
    for other, process in PROCESSES.entries():
        named = {("identity", process.run_as), *(("role", role) for role in process.roles)}
        if (kind, name) in named or (kind == "process" and name in called_processes(process.steps)):
            yield f"the process {other}"
    if kind == "identity":
        yield from (f"the role {other}" for other, role in ROLES.entries() if name in role.identities)
    if kind == "role":
        yield from (
            f"the user {other}" for other, user in directory.all_users().items() if name in user.roles
        )
        yield from (
            f"the issuer {other}"
            for other, issuer in ISSUERS.entries()
            if any(rule.role == name for rule in issuer.roles)
        )
