"""Promise 7."""

import json
from math import inf

from tests.simulation.external import BROKEN_MAILBOX
from tests.simulation.machine import DAY, time_of

FAILURE_EVENTS = ("error", "missed", "overrun")
TROUBLE_EVENTS = (*FAILURE_EVENTS, "late", "blocked", "behind")
DEFAULT_NOTIFY = [{"events": [*TROUBLE_EVENTS, "recovered"], "to": ["owner"]}]
_EVENTS = {
    "successful": "success",
    "error": "error",
    "cancelled": "cancelled",
    "missed": "missed",
    "overlap": "overrun",
}


def event_of(run):
    return _EVENTS.get(run.item["status"]) or _EVENTS.get(run.item.get("cause"))


def _recipients(run, event, *, throttled=False):
    return [
        to
        for wish in run.document.get("notify", DEFAULT_NOTIFY)
        if event in wish["events"] and ("throttle" in wish) == throttled
        for to in wish["to"]
    ]


def _received(facts, to, run, event):
    """A person hears of a run once, whatever its events. A program gets each one."""
    return any(
        it.run == run.id and it.to == to and (to == "owner" or it.event == event)
        for it in facts.evidence.notified
    )


def _was_given_up(run, to, event):
    if (
        run.closing is None
        or run.closing.time + run.closing.thread.invocation.skew < time_of(run.item["finished_at"]) + DAY
    ):
        return False
    if "progress" not in run.item:
        return "progress_key" in run.item
    notices = json.loads(run.item["progress"]).get("notices", [])
    return any((it["to"], it["event"], it.get("state")) == (to, event, "undeliverable") for it in notices)


def _closed(run):
    return run.closing.time if run.closing else inf


def all_notified(facts):
    for run in (run for run in facts.runs.values() if run.end and not run.successor):
        event = event_of(run)
        for to in _recipients(run, event):
            facts.evidence.counts["notifications"] += 1
            if not (
                _received(facts, to, run, event) or _was_given_up(run, to, event) or _is_repeat(facts, run)
            ):
                yield "7", f"{to} was never notified of {run.id}: {event}."
    for request in facts.acknowledged("run", "retry"):
        run = facts.runs.get(request.answer[0].id)
        if run and run.end and not request.details.get("key") and not _received(facts, "owner", run, None):
            yield "7", f"Whoever asked for {run.id} was never notified how it ended."


def _is_repeat(facts, run):
    """By default the owner hears of each kind of failure once until the job recovers, and not of a backfill's."""
    if "notify" in run.document:
        return False
    if not counts(facts, run):
        return True
    alerts = [it for it in facts.evidence.notified if it.job == run.job and it.to == "owner"]
    recoveries = [it.decided for it in alerts if it.event == "recovered"]
    # Deleting a job drops what was decided and not yet sent, which is then decided again.
    was_deleted = _was_deleted_since(facts, run)
    return any(
        first.event == event_of(run)
        and (was_deleted or first.decided <= _closed(run) + 2 * facts.skew)
        and not any(first.decided < time < run.end.time - facts.skew for time in recoveries)
        for first in alerts
    )


def _was_deleted_since(facts, run):
    later = (
        it
        for it in facts.job_writes[run.job]
        if run.end.order < it.order and it.time <= facts.evidence.checked_at
    )
    return any(it.after is None or "deleted_at" in it.after for it in later)


def throttles_end_with_news(facts):
    """What a throttle holds back is told, or counted in something later."""
    for run in (run for run in facts.runs.values() if run.end and not run.successor):
        for to in set(_recipients(run, event_of(run), throttled=True)) - {BROKEN_MAILBOX}:
            facts.evidence.counts["throttled notifications"] += 1
            is_told = any(
                (it.job, it.to) == (run.job, to) and it.time >= run.end.time for it in facts.evidence.notified
            )
            if not (is_told or _was_deleted_since(facts, run)):
                yield "7", f"{to} heard nothing after {run.id}: {event_of(run)}."


def counts(facts, run):
    """Whether the outcome of a finished run says how its job is."""
    anchor = time_of(facts.definitions[run.item["definition"]]["anchor"])
    return run.item["trigger"] != "backfill" and (run.item["trigger"] != "retry" or run.time >= anchor)


def failures_escalated(facts):
    """The same news gives one alert an hour, so it may be for an earlier run of the job."""
    alerted = {it.job for it in facts.evidence.notified if it.event == "undeliverable"}
    for run in facts.runs.values():
        for notice in json.loads(run.item.get("progress", "{}")).get("notices", []):
            if notice["channel"] == "destination" and notice.get("error"):
                facts.evidence.counts["escalations"] += 1
                if run.job not in alerted:
                    yield "7", f"Nobody was alerted that {notice['to']} did not hear of {run.id}."


CHECKS = (all_notified, throttles_end_with_news, failures_escalated)
