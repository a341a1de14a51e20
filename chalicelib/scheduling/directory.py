"""Looking up the roles, users, processes, calendars and identities that jobs refer to."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from chalicelib import timing
from chalicelib.model.documents import Process, Role
from chalicelib.model.people import ADMIN, User, user_id, user_name
from chalicelib.model.processes import called_processes
from chalicelib.model.rights import ADMIN_ROLE, Principal
from chalicelib.model.runs import Run
from chalicelib.model.steps import Step
from chalicelib.storage.settings_store import CALENDARS, ISSUER_USERS, PROCESSES, ROLES, USED_NAMES, USERS

T = TypeVar("T")
_BUILT_IN_USER = User.model_construct(roles=[ADMIN])


def roles_named(names: Sequence[str]) -> tuple[Role, ...]:
    found = ROLES.get_many(name for name in names if name != ADMIN) | {ADMIN: ADMIN_ROLE}
    return tuple(found[name] for name in names if name in found)


def user_named(name: str) -> User | None:
    return USERS.get(name) or (_BUILT_IN_USER if name == ADMIN else ISSUER_USERS.get(name))


def all_users() -> dict[str, User]:
    users = {**dict(ISSUER_USERS.entries()), ADMIN: _BUILT_IN_USER, **dict(USERS.entries())}
    return dict(sorted(users.items()))


def principal_named(name: str) -> Principal | None:
    user = user_named(name)
    return Principal(name, user.email, roles_named(user.roles), _generation(name)) if user else None


def members_of(roles: Sequence[str]) -> list[Principal]:
    names = [name for name, user in all_users().items() if set(roles) & set(user.roles)]
    return list(filter(None, map(principal_named, names)))


def principal_with_id(id: str) -> Principal | None:
    """None if that user has been deleted, even if someone else has the name now."""
    principal = principal_named(user_name(id))
    return principal if principal and principal.id == id else None


def id_of(name: str) -> str:
    """The id of the user who has this name, or who had it last."""
    return user_id(name, _generation(name))


def _generation(name: str) -> int:
    used = None if name == ADMIN else USED_NAMES.get(name)
    return used.generation if used else 1


def principal_of(run: Run, *, in_process: bool) -> Principal:
    """Whose rights a step of the run has."""
    role = ADMIN if in_process else run.role  # only administrators write processes
    return Principal(f"the role {role!r}", None, roles_named([role]))


def processes_for(steps: Sequence[Step], unsaved: Mapping[str, Process] = {}) -> dict[str, Process]:
    """Those that the steps call, directly or not. One that does not exist is left out."""
    return dict(
        _reachable(
            called_processes(steps), PROCESSES.get_many, lambda it: called_processes(it.steps), unsaved
        )
    )


def calendars_for(when: object, unsaved: Mapping[str, object] = {}) -> dict[str, object]:
    """The windows of those that a schedule or a window names, directly or not."""

    def windows(names: Iterable[str]) -> dict[str, object]:
        return {name: calendar.window for name, calendar in CALENDARS.get_many(names).items()}

    return dict(sorted(_reachable(timing.calendar_names(when), windows, timing.calendar_names, unsaved)))


def _reachable(
    names: set[str],
    fetch: Callable[[Iterable[str]], dict[str, T]],
    refers_to: Callable[[T], set[str]],
    unsaved: Mapping[str, T],
) -> Iterator[tuple[str, T]]:
    seen: set[str] = set()
    while names := names - seen:
        seen |= names
        found = fetch(names - set(unsaved)) | {name: unsaved[name] for name in names & set(unsaved)}
        yield from found.items()
        names = set().union(*map(refers_to, found.values()))
