"""Reviewing a job: what is wrong with it now, and when that can next change with no run ending."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Protocol

from chalicelib.model import expectations
from chalicelib.model.definitions import Definition
from chalicelib.model.documents import Event
from chalicelib.model.fields import length_of
from chalicelib.model.intervals import BEHIND_AFTER, STUCK_AFTER
from chalicelib.model.jobs import FailureStreak, JobState
from chalicelib.model.monitor import EVENT_OF_PROBLEM, FAILURE_EVENTS, Finding, Monitor, Problem
from chalicelib.model.progress import Status
from chalicelib.model.runs import Run, run_id
from chalicelib.model.subscriptions import event_of
from chalicelib.timing import utc_text

RUNS_JUDGED_AT_ONCE = 500
_PAUSES_KEPT = 10
_SECOND, _MINUTE, _HOUR = timedelta(seconds=1), timedelta(minutes=1), timedelta(hours=1)


class Facts(Protocol):
    """Each costs requests, so it is asked for only when it matters."""

    def obstacle(self) -> str | None:
        """Why no run of the job could start."""

    def run(self, run_id: str) -> Run | None: ...

    def recent(self) -> Sequence[Run]:
        """The last few runs whose time has come."""

    def after(self, run_id: str) -> Sequence[Run]:
        """Up to `RUNS_JUDGED_AT_ONCE`, oldest first. They end with the first whose time is yet to come."""

    def out_of_order(self) -> Run | None:
        """The run that this review is for, if it was stored behind those that may already have been judged."""

    def queued(self, first: datetime, last: datetime) -> Iterable[Run]:
        """The runs of those times that have not started, newest first."""


def counts(run: Run, definition: Definition) -> bool:
    """Whether its outcome says how the job is. A backfill's does not, nor that of a deleted namesake."""
    if run.trigger == "backfill" or run.follows_backfill:
        return False
    if run.trigger == "retry":
        return run.scheduled_time >= definition.anchor
    # A worker whose clock is behind can finish a new job's run before the anchor.
    is_same_definition = run.definition == definition.key
    return run.finished_at is not None and (is_same_definition or run.finished_at >= definition.anchor)


def is_stuck(run: Run, now: datetime) -> bool:
    failing = None if run.status.is_final else run.progress.failing_check()
    return failing is not None and now - failing.since >= STUCK_AFTER


def is_behind(run: Run, job: JobState, now: datetime) -> bool:
    waits = run.queued and run.status is Status.SCHEDULED and not job.withdrew(run)
    return waits and run.due_at is not None and now - run.due_at >= BEHIND_AFTER


def is_news(run: Run, job: JobState, now: datetime) -> bool:
    """Whether an unfinished run shows the job's findings to be out of date."""
    shown: dict[Problem, bool] = {"stuck": is_stuck(run, now), "queued": is_behind(run, job, now)}
    for problem, holds in shown.items():
        finding = job.findings.get(problem)
        if holds if finding is None else finding.run == run.id and not holds:
            return True
    return bool(job.monitor and job.monitor.untold)


def ending_matters(run: Run, definition: Definition, job: JobState) -> bool:
    """Whether the job needs a review now that the run has ended. An ordinary run pays for none."""
    if event_of(run) in FAILURE_EVENTS or run.cause == "disabled":
        return True
    if any(finding.run == run.id for finding in job.findings.values()):
        return True
    if run.status is not Status.SUCCESSFUL or run.finished_at is None or not counts(run, definition):
        return False
    if job.failure_streak or job.findings.keys() - {"queued"}:
        return True
    # `job` was read before the run started, and may have become late since.
    due, expect = expectations.deadline(definition, run.scheduled_time), definition.job.expect
    if due and due <= run.finished_at:
        return True
    if expect is None or expect.every is None:
        return False
    # Once a minute is enough for a heartbeat: its review looks at the last runs too.
    known = job.monitor and job.monitor.succeeded_at
    return not known or run.finished_at - known >= min(_MINUTE, length_of(expect.every))


class Review:
    """`job` is the job as it should be stored, and `times` are when to review it again.

    `seen` is a run as its worker knows it, which may be ahead of what is stored.
    """

    def __init__(
        self, job: JobState, definition: Definition, facts: Facts, seen: Run | None, now: datetime
    ) -> None:
        self._before, self._definition, self._facts, self._seen, self._now = job, definition, facts, seen, now
        self._monitor = job.monitor or _inherited(job, seen)
        recent = facts.recent()
        self._recent = [*(run for run in recent if not seen or run.id != seen.id), *filter(None, [seen])]
        self.successes = self._successes_among(self._recent) or self._successes_before(recent)
        self.times: list[datetime] = []

        self._note_pauses()
        self._set("unfit", Finding(reason=reason) if (reason := facts.obstacle()) else None)
        self._review_waits()
        self._review_queue()
        self._review_heartbeat()
        self._review_deadlines()
        self.job = replace(job, monitor=self._monitor, failure_streak=self._failure_streak())
        self._allow_for_runs_under_way()

    def _successes_before(self, recent: Sequence[Run]) -> list[Run]:
        """A failure that is older than the recent runs may have been made good by one in between."""
        if seen := self._seen:  # the end of a run pays for its own failure only
            failures = [seen.id] if event_of(seen) in FAILURE_EVENTS else []
        else:
            streak = self._before.failure_streak
            failures = list(streak.runs.values()) if streak else []
        if failures and recent and min(failures) < min(run.id for run in recent):
            return self._successes_among(self._facts.after(min(failures)))
        return []

    def _failure_streak(self) -> FailureStreak | None:
        """Ids sort by time, and a retry after the run that it repeats."""
        streak = self._before.failure_streak
        latest: dict[Event, str] = dict(streak.runs) if streak else {}
        times = [streak.at] if streak else []
        for run in self._recent:
            event = event_of(run)
            if event and event in FAILURE_EVENTS and run.finished_at and counts(run, self._definition):
                latest[event] = max(run.id, latest.get(event, ""))
                times.append(run.finished_at)
        made_good = max((run.id for run in self.successes), default="")
        standing = {event: run for event, run in latest.items() if run > made_good}
        return FailureStreak(at=max(times), runs=standing) if standing else None

    def _review_waits(self) -> None:
        finding = self._monitor.findings.get("stuck")
        for run in (self._run(finding.run) if finding else None, self._seen):
            if run and is_stuck(run, self._now) and (failing := run.progress.failing_check()):
                reason = f"A wait's check has failed since {utc_text(failing.since)}."
                self._set("stuck", Finding(reason=reason, run=run.id))
                return
        self._set("stuck", None)

    def _review_queue(self) -> None:
        """The finding names the newest run that has waited an hour, so it stands until that one starts."""
        job, seen, now = self._before, self._seen, self._now
        finding = self._monitor.findings.get("queued")
        oldest = finding.oldest if finding else None
        if seen and is_behind(seen, job, now):
            oldest = min(seen.scheduled_time, oldest or seen.scheduled_time)
        for stored in self._facts.queued(oldest, now - BEHIND_AFTER) if oldest else ():
            if is_behind(run := seen if seen and seen.id == stored.id else stored, job, now):
                reason = "Runs have stood in the job's queue for more than an hour."
                self._set("queued", Finding(reason=reason, run=run.id, oldest=oldest))
                return
        self._set("queued", None)

    def _review_heartbeat(self) -> None:
        expect, monitor = self._definition.job.expect, self._monitor
        if expect is None or expect.every is None:
            self._monitor = replace(monitor, succeeded_at=None)
            self._set("silent", None)
            return
        since = monitor.succeeded_at or self._before.changed_at
        later = sorted(
            run.finished_at for run in self.successes if run.finished_at and run.finished_at > since
        )
        for success in [*later, None]:
            due = expectations.heartbeat_due(expect.every, since, monitor.pauses)
            is_broken = due is not None and (due < success if success else due <= self._now)
            reason = (
                f"No run has succeeded since {utc_text(since)}, and one is expected every {expect.every}."
            )
            self._set("silent", Finding(reason=reason) if is_broken else None)
            since = success or since
        self._monitor = replace(self._monitor, succeeded_at=since)
        self.times += [due] if due and not is_broken else []

    def _review_deadlines(self) -> None:
        expect = self._definition.job.expect
        if expect is None or not (expect.within or expect.by):
            self._monitor = replace(self._monitor, judged=None)
            self._set("overdue", None)
            return
        if self._seen is None:  # the end of a run need not pay for this: a review is already on its way
            self._judge_runs()
        if (
            (run := self._facts.out_of_order())
            and (due := self._deadline(run.scheduled_time))
            and due <= self._now
        ):
            self._judge(run, due)
        finding = self._monitor.findings.get("overdue")
        if finding and finding.run and self._is_over(finding.run):
            self._set("overdue", None)

    def _judge_runs(self) -> None:
        job, judged = self._before, self._monitor.judged or self._first_to_judge()
        pending = [entry.first for entry in job.outbox if entry.kind != "backfill"]
        unrecorded = min(filter(None, [*pending, job.next_time]), default=None)
        runs = self._facts.after(judged)
        self.successes += self._successes_among(runs)
        due = None
        for run in runs:
            if unrecorded and run.scheduled_time >= unrecorded:
                break
            due = self._deadline(run.scheduled_time)
            if due is None or (due > self._now and not self._has_met(run, due)):
                break
            if due <= self._now:
                judged = run.id
                self._judge(run, due)
        self._monitor = replace(self._monitor, judged=judged)
        if due and (due > self._now or len(runs) == RUNS_JUDGED_AT_ONCE):
            self.times.append(due)
        self.times += filter(None, [unrecorded and self._deadline(unrecorded)])

    def _judge(self, run: Run, due: datetime) -> None:
        if not self._has_met(run, due):
            reason = f"The run of {utc_text(run.scheduled_time)} had not succeeded by {utc_text(due)}."
            self._set("overdue", Finding(reason=reason, run=run.id))

    def _first_to_judge(self) -> str:
        """A new expectation holds for the runs to come, and for those under way."""
        unfinished = (run for run in self._recent if not (run.status.is_final or self._is_excused(run)))
        first = min([self._before.changed_at, *(run.scheduled_time for run in unfinished)])
        return run_id(self._before.job, first - _SECOND)

    def _has_met(self, run: Run, due: datetime) -> bool:
        in_time = (it for it in self.successes if it.finished_at and it.finished_at <= due)
        if run.status is Status.SUCCESSFUL:
            return self._is_excused(run) or (run.finished_at or due) <= due
        return self._is_excused(run) or (run.status.is_final and any(it.id > run.id for it in in_time))

    def _is_excused(self, run: Run) -> bool:
        """Its time was past when it was requested, or it is no longer wanted."""
        unwanted = not run.is_occurrence and (run.status is Status.CANCELLED or run.cause == "deleted")
        is_taken_back = bool(run.successor) or run.cause in ("closed", "paused") or self._before.withdrew(run)
        return run.trigger in ("backfill", "retry") or run.follows_backfill or unwanted or is_taken_back

    def _is_over(self, overdue: str) -> bool:
        run = self._run(overdue)
        if run is None:
            return any(success.id > overdue for success in self.successes)
        due = self._deadline(run.scheduled_time)
        is_relaxed = due is not None and due > self._now
        return is_relaxed or run.status is Status.SUCCESSFUL or self._has_met(run, self._now + _MINUTE)

    def _note_pauses(self) -> None:
        """A job knows only its current pause. Each change to it is reviewed, so the earlier ones gather here."""
        job = self._before
        current = [(job.pause.since, job.pause.until)] if job.pause else []
        ended = [
            (since, min(until or job.changed_at, job.changed_at))
            for since, until in self._monitor.pauses
            if not job.pause or since != job.pause.since
        ]
        pauses = [*ended, *current][-_PAUSES_KEPT:] if self._definition.job.expect else []
        self._monitor = replace(self._monitor, pauses=pauses)

    def _allow_for_runs_under_way(self) -> None:
        """A worker that read the job while it was well does not review it when its run succeeds."""
        before, after, now = self._before, self.job, self._now
        has_changed = before.findings.keys() != after.findings.keys() or (
            after.failure_streak and not before.failure_streak
        )
        is_working = any(run.is_leased(now) and not run.status.is_final for run in self._recent)
        if has_changed or (is_working and (after.failure_streak or "overdue" in after.findings)):
            self.times.append(now + _MINUTE)
        if after.findings.keys() & {"stuck", "queued"}:  # in case their run goes without a worker's review
            self.times.append(now.replace(minute=0, second=0, microsecond=0) + _HOUR)

    def _set(self, problem: Problem, finding: Finding | None) -> None:
        findings, untold = dict(self._monitor.findings), self._monitor.untold
        if finding and problem not in findings:
            untold = untold | {EVENT_OF_PROBLEM[problem]: finding}
        if finding:
            findings[problem] = finding
        else:
            findings.pop(problem, None)
        self._monitor = replace(self._monitor, findings=findings, untold=untold)

    def _deadline(self, time: datetime) -> datetime | None:
        return expectations.deadline(self._definition, time, self._monitor.pauses)

    def _run(self, run_id: str | None) -> Run | None:
        return self._seen if self._seen and self._seen.id == run_id else self._facts.run(str(run_id))

    def _successes_among(self, runs: Sequence[Run]) -> list[Run]:
        return [run for run in runs if run.status is Status.SUCCESSFUL and counts(run, self._definition)]


def _inherited(job: JobState, seen: Run | None) -> Monitor:
    """Release 1.0 kept only the streak, and told of each run in it."""
    runs = job.failure_streak.runs if job.failure_streak else {}
    return Monitor(raised=[event for event, run in runs.items() if not seen or run != seen.id])
