"""Who saved a job's definition and what that changed, and which old definitions may be removed."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from chalicelib.model.edits import nouns_of
from chalicelib.model.fields import Instant, Record
from chalicelib.model.intervals import STALE_WRITER_LIMIT
from chalicelib.timing.words import listed

KEPT = 50


@dataclass(frozen=True, kw_only=True)
class Revision(Record):
    """Part of a definition, so that the one write that makes that current also records its author."""

    number: int
    user: str
    time: Instant
    created: bool = False
    changed: list[str] = field(default_factory=list)  # keys of the document
    restores: int | None = None

    @property
    def summary(self) -> str:
        if self.restores:
            return f"Rolled back to revision {self.restores}"
        if self.created:
            return "Created the job"
        return f"Changed the {listed(nouns_of(self.changed))}" if self.changed else "Saved the job"


class DefinitionStamp(NamedTuple):
    """A revision has a definition for each state of its calendars, and of the processes that it ran with."""

    key: str
    revision: int
    saved_at: datetime


@dataclass(frozen=True, kw_only=True)
class Pruning(Record):
    """How far the search of a job's runs has got, for those that refer to old definitions."""

    began_at: Instant
    unused: list[str]  # keys of definitions that no run so far refers to
    cursor: str | None = None


def unread_below(stamps: Iterable[DefinitionStamp], now: datetime) -> int:
    """No function that is alive now has read a revision below this as its job's current one.

    Whoever stored revision N, even in vain, had seen N - 1 as current.
    """
    return max((it.revision - 1 for it in stamps if it.saved_at + STALE_WRITER_LIMIT <= now), default=0)
