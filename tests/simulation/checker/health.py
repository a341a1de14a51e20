"""Promises 8 and 9: a broken expectation is told, and the last word on a job is true."""

import json
from itertools import pairwise
from math import inf

from tests.simulation.checker.facts import length
from tests.simulation.checker.notifications import (
    DEFAULT_NOTIFY,
    FAILURE_EVENTS,
    TROUBLE_EVENTS,
    counts,
    event_of,
)
from tests.simulation.external import BROKEN_MAILBOX
from tests.simulation.machine import SECOND, time_of


class Job:
    """One that was never deleted, as it stood when all had settled."""

    def __init__(self, facts, address, states):
        self._facts, self.address, self.states = facts, address, states
        self.document = facts.document_of(states[-1]["definition"])
        self.runs = [run for run in facts.runs_of(address) if not (run.was_withdrawn or run.successor)]
        self.counted = [run for run in self.runs if run.end and counts(facts, run)]
        self.successes = [run for run in self.counted if event_of(run) == "success"]
        self.was_paused = any("pause" in state for state in states)

    def failures(self):
        """Those that no success for the same or a later time has made good."""
        made_good = max((run.id for run in self.successes), default="")
        return {event_of(run) for run in self.counted if run.id > made_good} & set(FAILURE_EVENTS)

    def subscribers(self, *events):
        for entry in self.document.get("notify", DEFAULT_NOTIFY):
            if set(events) <= set(entry["events"]):
                yield from ((to, entry) for to in entry["to"] if to != BROKEN_MAILBOX)

    def told(self, to):
        """The news of its health, in the order in which that reader sees it."""
        facts = self._facts
        news = [
            it
            for it in facts.evidence.notified
            if (it.job, it.to) == (self.address, to)
            and it.event in (*TROUBLE_EVENTS, "recovered")
            and it.time <= facts.evidence.checked_at
            and not (to == "owner" and self._only_answers_a_request(it))
        ]
        return sorted(news, key=lambda it: it.decided or it.time)

    def _only_answers_a_request(self, alert):
        """The owner is also who requests runs, and hears of those whatever the job's health."""
        lasts = (json.loads(state.get("monitor", "{}")).get("last", {}) for state in self.states)
        return not any(
            last and (time_of(last["time"]), last["event"]) == (alert.decided, alert.event) for last in lasts
        )

    def overdue_runs(self, margin):
        """Each with its deadline. A negative margin gives those that may be, a positive those that surely are."""
        within = self.document.get("expect", {}).get("within")
        for run in self.runs if within else ():
            due = run.time + length(within) + margin
            is_unwanted = not run.is_occurrence and event_of(run) == "cancelled"
            is_unwanted |= run.item.get("cause") == "closed"
            if run.item["trigger"] in ("backfill", "retry") or (is_unwanted and margin > 0):
                continue
            # A frozen worker may write an ending long after its time.
            ended = _finished if margin > 0 else lambda it: max(_finished(it), it.end.time)
            in_time = [it.id for it in self.successes if ended(it) <= due]
            is_made_good = event_of(run) != "success" and any(it > run.id for it in in_time)
            if run.id not in in_time and not (is_made_good and margin > 0):
                yield run, due

    def silences(self, margin):
        """When `every` was broken."""
        every = self.document.get("expect", {}).get("every")
        # It counts from the job's last change before its first review.
        start = time_of(next((it for it in self.states if "monitor" in it), self.states[0])["changed_at"])
        times = [start, *sorted(time for time in map(_finished, self.successes) if time > start), inf]
        for since, until in pairwise(times) if every else ():
            if (due := since + length(every) + margin) < until:
                yield due


def _finished(run):
    return time_of(run.item["finished_at"])


def _jobs(facts):
    for address, writes in facts.job_writes.items():
        states = [it.after for it in writes if it.time <= facts.evidence.checked_at]
        if states and all(state and "deleted_at" not in state for state in states):
            yield Job(facts, address, states)


def broken_expectations_told(facts):
    margin = 2 * facts.skew + SECOND
    for job in (job for job in _jobs(facts) if not job.was_paused):
        for due in [*(due for _, due in job.overdue_runs(margin)), *job.silences(margin)]:
            facts.evidence.counts["broken expectations"] += 1
            for to in (to for to, entry in job.subscribers("late") if "throttle" not in entry):
                told = [it for it in job.told(to) if it.event in ("late", "recovered")]
                # It is told once, so one that has been told and has not ended will do.
                earlier = [it for it in told if (it.decided or it.time) < due - 2 * margin]
                if not any(it.event == "late" for it in told[max(len(earlier) - 1, 0) :]):
                    yield "8", f"{to} was never told that {job.address} was late."


def no_false_alarms(facts):
    for job in _jobs(facts):
        overdue = {run.id for run, _ in job.overdue_runs(-2 * facts.skew - SECOND)}
        overdue |= {run.id for run in facts.runs_of(job.address) if run.was_late_when_moved}
        for it in facts.evidence.notified:
            if (it.job, it.event) == (job.address, "late") and it.run and it.run not in overdue:
                yield "8", f"{it.to} was told that {it.run} was late, and it was not."


def last_word_is_true(facts):
    for job in _jobs(facts):
        state, failures = job.states[-1], job.failures()
        if set(json.loads(state.get("trouble", "{}")).get("first_runs", ())) != failures:
            yield "9", f"{job.address} should be failing with {failures or 'nothing'}: {state.get('trouble')}"
        is_late = bool(json.loads(state.get("monitor", "{}")).get("findings"))
        if is_late and "expect" not in job.document:
            yield "9", f"{job.address} is unhealthy without cause: {state['monitor']}"
        troubles = failures | ({"late"} if is_late else set())
        for to, entry in job.subscribers("recovered"):
            last = next((it.event for it in reversed(job.told(to))), "recovered")
            facts.evidence.counts["last words"] += 1
            if troubles & set(entry["events"]) if last == "recovered" else not troubles:
                yield "9", f"{to} last heard {last!r} of {job.address}, which has {troubles or 'no trouble'}."


CHECKS = (broken_expectations_told, no_false_alarms, last_word_is_true)
