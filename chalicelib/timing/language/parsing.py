"""What the schedule parsers share: their context, the size limits, and fault collection."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from chalicelib.errors import FieldError, Invalid, did_you_mean
from chalicelib.timing.sets.clock import DstRule
from chalicelib.timing.sets.public_holidays import Region
from chalicelib.timing.sets.search import Search, SecondSet
from chalicelib.timing.sets.wall_clock import WallClockSet
from chalicelib.timing.words import listed, shown, typo_hint
from chalicelib.timing.zone_names import clock_of

T = TypeVar("T")

MAX_DEPTH = 20
# What one schedule may hold, with the calendars that it uses.
LIMITS = {"parts": 200, "values": 2_000, "characters": 50_000, "holiday codes": 30}


class ParsedSet(NamedTuple):
    """A parsed schedule or window: its set of seconds and its description."""

    seconds: SecondSet
    words: str


class LimitExceeded(Exception):
    """A size limit was exceeded. Unlike a fault, this stops the parsing."""


@dataclass
class ParseContext:
    """The inputs and the state of parsing one schedule."""

    zone: ZoneInfo
    anchor: datetime
    has_start: bool = False
    into_the_past: bool = False
    is_stored: bool = False
    needs_start: bool = False  # a part could not be
    dst: DstRule = field(default_factory=DstRule)
    calendars: Mapping[str, object] = field(default_factory=dict)
    calendar_stack: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    wall_triggers: list[WallClockSet] = field(default_factory=list)
    _used: dict[str, int] = field(default_factory=dict)
    _depth: int = 0

    @cached_property
    def anchor_wall(self) -> datetime:
        return self.anchor.astimezone(self.zone)

    @cached_property
    def search(self) -> Search:
        """One step budget for all the searches made while parsing."""
        return Search(self.zone)

    def extends_back(self, *, is_in_phase: bool) -> bool:
        """Whether a part that counts from the anchor is to fire before it too.

        It is in phase if it repeats with the day or the calendar, so that no date is needed to place it.
        """
        wanted = self.into_the_past and not self.has_start
        self.needs_start |= wanted and not is_in_phase
        return wanted and is_in_phase

    def require_clock_of(self, named: ZoneInfo, where: str) -> None:
        """A zone in the text must agree with the job's."""
        if named != self.zone and not self.is_stored and clock_of(named) != clock_of(self.zone):
            raise Invalid(
                f"{where} is in {named.key} but the job's zone is {self.zone.key}, so it could follow either "
                f"clock. Set `timezone: {named.key}`, or leave the zone out of the text."
            )

    def use(self, what: str, amount: int = 1) -> None:
        self._used[what] = self._used.get(what, 0) + amount
        if self._used[what] > LIMITS[what]:
            raise LimitExceeded(
                f"Too large: a schedule and its calendars have at most {LIMITS[what]:,} {what}."
            )

    def count_size(self, document: object) -> None:
        """Count a document's size against the limits, before parsing it."""
        pending = [document]
        while pending:
            value = pending.pop()
            if isinstance(value, str):
                self.use("characters", len(value))
            elif isinstance(value, Mapping | list | tuple):
                self.use("values", len(value))
                pending += [*value, *value.values()] if isinstance(value, Mapping) else value

    @contextmanager
    def part(self) -> Iterator[None]:
        self.use("parts")
        if self._depth == MAX_DEPTH:
            raise LimitExceeded(f"Too deep: a schedule and its calendars nest at most {MAX_DEPTH} levels.")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1


class FaultCollector:
    """Gathers faults, so that all are reported together."""

    def __init__(self) -> None:
        self._found: list[FieldError] = []

    def add(self, message: str, *path: str | int) -> None:
        self._found.append(FieldError(message, path))

    @contextmanager
    def under(self, *path: str | int) -> Iterator[None]:
        try:
            yield
        except Invalid as error:
            self._found += error.under(*path).faults

    def check(self) -> None:
        if self._found:
            raise Invalid(*self._found)


class KeyReader(FaultCollector):
    """Parses the keys of a mapping, and collects their faults."""

    def __init__(
        self,
        mapping: Mapping[str, object],
        allowed: Collection[str],
        nearest: Callable[[object, Iterable[str]], str] = did_you_mean,
    ) -> None:
        super().__init__()
        self._mapping = mapping
        for key in mapping:
            if key not in allowed:
                hint = nearest(key, allowed) or f" Expected {listed(allowed, 'or')}."
                self.add(f"Unknown key {shown(key)}.{hint}", str(key)[:100])

    def __contains__(self, key: str) -> bool:
        return key in self._mapping

    def among(self, keys: Collection[str]) -> list[str]:
        return [key for key in keys if key in self._mapping]

    def read(self, key: str, parse: Callable[[object], T]) -> T | None:
        """None if the key is absent or has a fault."""
        if key in self._mapping:
            with self.under(key):
                return parse(self._mapping[key])
        return None

    def read_all(self, key: str, parse: Callable[[object], Sequence[T]]) -> list[T]:
        """Parse a key whose values may be ranges into one list without duplicates."""
        return list(dict.fromkeys(item for items in self.read(key, each(parse)) or () for item in items))


def each(parse: Callable[[object], T]) -> Callable[[object], list[T]]:
    """Make a parser of a list from a parser of its items. A single value counts as a list of one."""

    def parse_each(value: object) -> list[T]:
        if not isinstance(value, list | tuple):
            return [parse(value)]
        if not value:
            raise Invalid("Expected at least one value, got an empty list.")
        faults, parsed = FaultCollector(), []
        for index, item in enumerate(value):
            with faults.under(index):
                parsed.append(parse(item))
        faults.check()
        return parsed

    return parse_each


def one_of(choices: Mapping[str, T]) -> Callable[[object], T]:
    def parse_choice(value: object) -> T:
        if not isinstance(value, str):
            raise Invalid(f"Expected {listed(choices, 'or')}, got {shown(value)}.")
        if (spelling := value.strip().lower()) not in choices:
            raise Invalid(f"Expected {listed(choices, 'or')}, got {shown(value)}.{typo_hint(value, choices)}")
        return choices[spelling]

    return parse_choice


def as_integer(value: object) -> int | None:
    """An integer from an int, a whole float or digits; otherwise None."""
    if isinstance(value, str):
        return int(value) if re.fullmatch(r" *[+-]?[0-9]{1,18} *", value) else None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, int) and not isinstance(value, bool) and abs(value) < 10**18 else None


def positive_integer(value: object) -> int:
    if (number := as_integer(value)) is None or number < 1:
        raise Invalid(f"Expected a whole number of 1 or more, got {shown(value)}.")
    return number


def named(word: str, names: Sequence[str]) -> int | None:
    """The index of the one name that starts with this word: `tu`, `TUES`, `Tuesday`."""
    word = {"weds": "wed"}.get(word.lower(), word.lower())
    matches = [index for index, name in enumerate(names) if name.lower().startswith(word)]
    return matches[0] if len(matches) == 1 and len(word) > 1 else None


def nearest_name(word: str, names: Sequence[str]) -> str:
    return did_you_mean(word, [*(name.lower() for name in names), *(name[:3].lower() for name in names)])
