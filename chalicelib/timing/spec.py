"""Parses a job's `when`, `timezone`, `start`, `end`, `max_runs` and `dst` into a Schedule."""

from collections.abc import Mapping
from datetime import datetime
from functools import partial
from types import MappingProxyType
from typing import Literal
from zoneinfo import ZoneInfo

from chalicelib.errors import Invalid
from chalicelib.timing.instants import parse_time, wall_text
from chalicelib.timing.language.parsing import (
    KeyReader,
    LimitExceeded,
    ParseContext,
    ParsedSet,
    one_of,
    positive_integer,
)
from chalicelib.timing.language.when import read_when
from chalicelib.timing.schedule import EARLIEST, LATEST, Schedule
from chalicelib.timing.sets.clock import DstRule, to_instant, to_seconds, to_seconds_up
from chalicelib.timing.sets.elapsed import Interval
from chalicelib.timing.when_text import has_own_start, only_form, own_zone
from chalicelib.timing.words import counted, shown
from chalicelib.timing.zones import parse_zone

SCHEDULE_KEYS = ("when", "timezone", "start", "end", "max_runs", "dst")
NO_CALENDARS: Mapping[str, object] = MappingProxyType({})
_MAX_KEYS = 100

_GAPS: dict[str, Literal["shift", "skip"]] = {"shift": "shift", "skip": "skip"}
_REPEATS: dict[str, Literal["first", "second", "both"]] = {
    "first": "first",
    "second": "second",
    "both": "both",
}


def parse_schedule(
    spec: Mapping[str, object],
    *,
    anchor: datetime,
    calendars: Mapping[str, object] = NO_CALENDARS,
    into_the_past: bool = False,
    is_stored: bool = False,
) -> Schedule:
    """Parse a schedule, or raise `Invalid` with all its faults. `anchor` is the job's creation time.

    With `into_the_past`, as for a backfill, what counts from that anchor fires before it too, where it can.
    With `is_stored`, two zones that had the same clock when it was saved are not compared again.
    """
    keys = _keys(spec, SCHEDULE_KEYS)
    form, text = only_form(spec.get("when"))
    zone = keys.read("timezone", parse_zone) or own_zone(text) or ZoneInfo("UTC")
    start = keys.read("start", lambda value: to_instant(to_seconds_up(parse_time(value, zone))))
    end = keys.read("end", lambda value: parse_time(value, zone, end_of_day=True))
    if start and end and end < start:
        keys.add(f"The end ({wall_text(end, zone)}) is before the start ({wall_text(start, zone)}).", "end")
    max_runs = keys.read("max_runs", positive_integer)
    dst = keys.read("dst", parse_dst) or DstRule()
    anchor = start or to_instant(to_seconds(min(max(anchor, EARLIEST), LATEST)))
    context = ParseContext(
        zone,
        anchor,
        has_start=bool(start),
        into_the_past=into_the_past,
        is_stored=is_stored,
        dst=dst,
        calendars=calendars,
    )
    if "when" not in keys:
        keys.add("A schedule needs `when`.", "when")
    when = keys.read("when", partial(_read_within_limits, context))
    keys.check()
    assert when, "a `when` that could not be read has left a fault"

    # An explicit time is an occurrence even if the job was created in that same second.
    anchor_counts = (
        start or (into_the_past and not context.needs_start) or form == "at" or has_own_start(text)
    )
    return Schedule(
        zone=zone,
        max_runs=max_runs,
        is_one_off=form in ("at", "in"),
        needs_start=context.needs_start,
        _seconds=when.seconds,
        _first=max(start or EARLIEST, EARLIEST),
        _last=min(end or LATEST, LATEST),
        _excluded=None if anchor_counts else anchor,
        _description=_describe(when, context, start, end, max_runs),
        _warnings=tuple(context.warnings),
        _regions=tuple(context.regions),
        _wall_triggers=tuple(context.wall_triggers),
    )


def _keys(value: object, allowed: tuple[str, ...]) -> KeyReader:
    if not isinstance(value, Mapping):
        raise Invalid(f"Expected a mapping with the keys {', '.join(allowed)}, got {shown(value)}.")
    if len(value) > _MAX_KEYS:
        raise Invalid(f"Expected only the keys {', '.join(allowed)}, got {len(value):,} keys.")
    return KeyReader(
        {key: item for key, item in value.items() if item is not None or key not in allowed}, allowed
    )


def _read_within_limits(context: ParseContext, when: object) -> ParsedSet:
    try:
        context.count_size(when)
        return read_when(context, when)
    except LimitExceeded as limit:
        raise Invalid(str(limit)) from None


def parse_dst(value: object) -> DstRule:
    keys = _keys(value, ("gap", "repeat"))
    rule = DstRule(
        keys.read("gap", one_of(_GAPS)) or "shift", keys.read("repeat", one_of(_REPEATS)) or "first"
    )
    keys.check()
    return rule


def _describe(
    when: ParsedSet, context: ParseContext, start: datetime | None, end: datetime | None, max_runs: int | None
) -> str:
    zone, dst = context.zone, context.dst
    clauses = [
        when.words[0].upper() + when.words[1:],
        start and f"starting {wall_text(start, zone)}",
        end and f"ending {wall_text(end, zone)}",
        max_runs and f"at most {counted(max_runs, 'time')}",
    ]
    notes = [zone.key] if start or end or not isinstance(when.seconds, Interval) else []
    if any(trigger.dst is dst for trigger in context.wall_triggers):
        notes += ["not at times that a clock change skips"] if dst.gap == "skip" else []
        notes += {
            "second": ["on the second pass of a repeated time"],
            "both": ["twice at a repeated time"],
        }.get(dst.repeat, [])
    words = ", ".join(clause for clause in clauses if clause)
    return f"{words} ({'; '.join(notes)})" if notes else words
