"""Authorization. docs/rights.md states the rules."""

import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple, get_args

from chalicelib.errors import FieldError, Forbidden, Path
from chalicelib.model.documents import Channel, Job, Level, Process, Role, channel_of
from chalicelib.model.people import ADMIN, user_id, user_name
from chalicelib.model.runs import Run
from chalicelib.model.steps import walk
from chalicelib.model.triggers import job_address

ADMIN_ROLE = Role.model_construct(
    name=ADMIN,
    description="May do everything.",
    groups={"*": "edit"},
    actions=["*"],
    events=["*"],
    sends=["*"],
)
ACTION_OF_CHANNEL: dict[Channel, str] = {"mail": "mail", "topic": "sns.publish", "webhook": "http"}
_LEVELS: tuple[Level, ...] = get_args(Level)


def grants(role: Role, level: Level, group: str) -> bool:
    enough = _LEVELS[_LEVELS.index(level) :]
    return any(fnmatchcase(group, pattern) and held in enough for pattern, held in role.groups.items())


def can_match_a_group(pattern: str) -> bool:
    """False for one such as `finance, hr`, which holds what no name does."""
    return re.fullmatch(r"[A-Za-z0-9*?\[][A-Za-z0-9._*?\[\]!-]*", pattern) is not None


def may_call(role: Role, action: str) -> bool:
    return _is_listed(action, role.actions)


def _is_listed(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def may_schedule(role: Role, process: Process) -> bool:
    return role.name == ADMIN or role.name in process.roles


class Principal(NamedTuple):
    """The authenticated user of a request."""

    name: str
    email: str | None
    roles: tuple[Role, ...]
    generation: int = 1

    @property
    def id(self) -> str:
        return user_id(self.name, self.generation)

    @property
    def is_admin(self) -> bool:
        return any(role.name == ADMIN for role in self.roles)

    def holds(self, role: str) -> bool:
        return any(held.name in (role, ADMIN) for held in self.roles)

    def may(self, level: Level, group: str) -> bool:
        return any(grants(role, level, group) for role in self.roles)

    def may_read(self, run: Run) -> bool:
        """Whether they see the run's parameters, log, outputs, errors and files."""
        if self.is_admin:
            return True
        if not self.may("view", run.group):
            return False
        if run.visibility == "private":
            # Merely starting a private job by hand must not open it to someone outside its role.
            return self.id == run.user and (self.holds(run.role) or self.id == run.owner)
        return self.holds(run.role)

    def require(self, level: Level, group: str) -> None:
        if not self.may(level, group):
            raise Forbidden(
                f"This needs the right {level!r} on the group {group!r}, which {self.name} lacks."
            )

    def require_role(self, role: str, why: str) -> None:
        if not self.holds(role):
            raise Forbidden(f"{why} needs the role {role!r}, which {self.name} lacks.")

    def require_admin(self) -> None:
        self.require_role(ADMIN, "This")

    def require_override(self, group: str, role: str, why: str) -> None:
        """Parameters and variables can redirect a job, so setting them is as good as editing it."""
        self.require("edit", group)
        self.require_role(role, why)

    def require_send(self, source: str) -> None:
        if source.lower().startswith("aws."):
            raise Forbidden("Only AWS sends events whose source starts with `aws.`.")
        if not any(_is_listed(source, role.sends) for role in self.roles):
            raise Forbidden(f"This needs a role with {source!r} in its `sends`, which {self.name} lacks.")

    def require_read(self, run: Run) -> None:
        self.require("view", run.group)
        if not self.may_read(run):
            who = (
                f"its user, {user_name(run.user)}"
                if run.visibility == "private"
                else f"members of the role {run.role!r}"
            )
            raise Forbidden(f"The details of this run are for {who}.")


def missing_rights(
    role: Role, job: Job, processes: Mapping[str, Process], level: Level = "edit"
) -> list[FieldError]:
    """The rights that the job needs and the role lacks. Steps inside a process use its author's rights."""
    missing = _ungranted(role, job, processes, level)
    return [FieldError(f"The role {role.name!r} lacks {right}.", path) for path, right in missing]


def _ungranted(
    role: Role, job: Job, processes: Mapping[str, Process], level: Level
) -> Iterator[tuple[Path, str]]:
    if role.name == ADMIN:
        return
    if not grants(role, level, job.group):
        yield ("group",), f"the right {level!r} on the group {job.group!r}"
    if job.run_as and job.run_as not in role.identities:
        yield ("run_as",), f"the identity {job.run_as!r}"
    for index, trigger in enumerate(job.triggers):
        if trigger.job:
            yield from _ungranted_on(trigger.job, job, role, "view", ("triggers", index, "job"))
        elif trigger.event and not _is_listed(source := trigger.event.source, role.events):
            yield ("triggers", index, "event", "source"), f"{source!r} in its `events`"
        elif trigger.s3 and not _is_listed(bucket := f"s3:{trigger.s3.bucket}", role.events):
            yield ("triggers", index, "s3", "bucket"), f"{bucket!r} in its `events`"
    for path, step in walk(job.steps):
        if step.process and step.process in processes and not may_schedule(role, processes[step.process]):
            yield (*path, "process"), f"the process {step.process!r}"
        for place, use in step.action_uses():
            if not may_call(role, str(use.action)):
                yield (*path, *place, "action"), f"the action {use.action!r}"
            elif use.action == "http" and _signs_for_aws(use.arguments) and not may_call(role, "aws"):
                yield (*path, *place, "with", "auth"), "the action 'aws', which signing for AWS counts as"
            elif needed := _level_on_other_job(str(use.action), use.arguments):
                other = str(use.arguments.get("job"))
                yield from _ungranted_on(other, job, role, needed, (*path, *place, "with", "job"))
    for index, notify in enumerate(job.notify or []):
        for to in map(str, notify.to):
            # A pager is a webhook. So is a secret, whose value is unknown here: it is checked again on delivery.
            action = ACTION_OF_CHANNEL.get(channel_of(to) or "webhook")
            if action and not may_call(role, action):
                yield ("notify", index, "to"), f"the action {action!r}, which notifying {to!r} counts as"


def _ungranted_on(other: str, job: Job, role: Role, level: Level, path: Path) -> Iterator[tuple[Path, str]]:
    group = job_address(other, job.group).partition("/")[0]
    if not grants(role, level, group):
        yield path, f"the right {level!r} on the group {group!r}"


def _level_on_other_job(action: str, arguments: Mapping[str, object]) -> Level | None:
    if action == "job.run":
        return "edit" if arguments.get("params") else "operate"
    return "view" if action == "job.wait" else None


def _signs_for_aws(arguments: Mapping[str, object]) -> bool:
    return isinstance(auth := arguments.get("auth"), dict) and "aws" in auth
