"""The span of time for which `job.wait` wants a run."""

from datetime import date, datetime, timedelta
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

from chalicelib.errors import Invalid
from chalicelib.model.runs import Run
from chalicelib.timing import midnight, parse_time
from chalicelib.timing.instants import parse_typed_time, wall_text

_DAY = timedelta(days=1)
_INSTANT = timedelta(microseconds=1)
# More than any two zones differ by, so a run for a day in its own zone is made no earlier.
_ZONES_APART = timedelta(days=2)


class Span(NamedTuple):
    since: datetime
    until: datetime  # the first instant after it
    zone: ZoneInfo

    @classmethod
    def of(cls, since: str | None, until: str | None, day: date, zone: ZoneInfo) -> Self:
        """An end that is left out is that of `day`. A bare date stands for all of that day."""
        last = parse_typed_time(until) if until else day
        span = cls(
            parse_time(since, zone) if since else midnight(day, zone),
            parse_time(until, zone) if isinstance(last, datetime) else midnight(last + _DAY, zone),
            zone,
        )
        if span.until <= span.since:
            raise Invalid(
                f"Expected since before until, got {wall_text(span.since, zone)} and {wall_text(span.until, zone)}."
            )
        return span

    @property
    def days(self) -> tuple[date, date]:
        """The first and the last that it touches."""
        return self.since.astimezone(self.zone).date(), (self.until - _INSTANT).astimezone(self.zone).date()

    def holds(self, run: Run, its_zone: ZoneInfo) -> bool:
        """A run that was given a day counts by that date, whenever it was made."""
        if run.as_of:
            first, last = self.days
            return first <= run.day_in(its_zone) <= last
        return self.since <= run.scheduled_time < self.until

    def search_bounds(self) -> list[tuple[datetime, datetime | None]]:
        """Where its runs may be stored, the likeliest first."""
        return [(self.since, self.until), (self.until, None), (self.since - _ZONES_APART, self.since)]

    def describe(self) -> str:
        first, last = self.days
        if (self.since, self.until) != (midnight(first, self.zone), midnight(last + _DAY, self.zone)):
            return f"between {wall_text(self.since, self.zone)} and {wall_text(self.until, self.zone)}"
        return f"for {first}" if first == last else f"for {first} to {last}"
