"""Users and their alerts."""

from dataclasses import dataclass, field

from chalicelib.model.fields import Email, InputModel, Instant, Name, Record
from chalicelib.model.progress import NoticeEvent

ADMIN = "admin"  # both the built-in role and the built-in user


class User(InputModel):
    email: Email | None = None
    roles: list[Name] = []


class IssuerUser(User):
    """A person whom an issuer vouches for. `roles` are those of their last sign-in."""

    issuer: str  # the document's name
    url: str
    subject: str

    def stored_format(self) -> int:
        return 2


@dataclass(frozen=True, kw_only=True)
class UsedName(Record):
    """A user of this name has been deleted. `generation` counts those who have had it."""

    generation: int = 1


def user_id(name: str, generation: int) -> str:
    """What runs, jobs and alerts belong to. It is the name, unless someone else has had that before."""
    return name if generation == 1 else f"{name}#{generation}"


def is_program(id: str) -> bool:
    """The bearer of a JWT is named ISSUER:SUBJECT. It is no user, and has no alerts."""
    return ":" in id


def user_name(id: str) -> str:
    return id.partition("#")[0]


@dataclass(frozen=True, kw_only=True)
class Alert(Record):
    id: str
    time: Instant
    event: NoticeEvent
    job: str | None = None  # if it is about the job, more than about one run
    run: str  # empty if there is none to show: programs for 1.0 expect text
    scheduled_time: Instant
    headline: str
    reason: str = ""
    text: str  # all of that in one line, with the time on the job's clock
    files: list[str] = field(default_factory=list)
    read: bool = False  # for answers: in the table, where it is kept says so

    def stored_format(self) -> int:
        return 2 if self.job or self.event == "approval" else 1
