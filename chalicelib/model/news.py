"""What to tell of a job, and when: each trouble, one recovery after it, and no more than a throttle allows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from chalicelib.model.definitions import Definition, digest
from chalicelib.model.documents import Event, Notify
from chalicelib.model.fields import length_of
from chalicelib.model.findings import counts, ending_matters
from chalicelib.model.jobs import JobState
from chalicelib.model.monitor import EVENT_OF_PROBLEM, TROUBLE_EVENTS, Monitor, News, Throttle
from chalicelib.model.planning import MOMENT
from chalicelib.model.progress import Notice, Status
from chalicelib.model.runs import Run
from chalicelib.model.subscriptions import entries_of, event_of, is_named, notices_for, was_requested_by_hand

# By default, a job that keeps relapsing must stay well for ever longer before its owner hears that it is.
_RECOVERY_HOLDS = (timedelta(), timedelta(minutes=10), timedelta(hours=1), timedelta(hours=4))
_RELAPSE_WITHIN = timedelta(hours=6)
# When a throttle ends, the next event has this long to bring the count with it.
_SUMMARY_DELAY = timedelta(minutes=1)
_HEALTH_EVENTS = (*TROUBLE_EVENTS, "recovered")


def needs_notification(run: Run, definition: Definition, job: JobState | None) -> bool:
    event = event_of(run)
    if was_requested_by_hand(run) or is_named(event, definition.job) or run.backfill:
        return True
    return ending_matters(run, definition, job) if job else event in TROUBLE_EVENTS


class Announcement:
    """What a finished run, or a review, is to deliver. `monitor` is then what has been told."""

    def __init__(self, monitor: Monitor, definition: Definition, now: datetime) -> None:
        self.monitor, self._definition, self._now = monitor, definition, now
        self._is_default = definition.job.notify is None
        self.notices: list[Notice] = []

    def of_run(self, run: Run, *, is_well: bool) -> None:
        event = event_of(run)
        if event in TROUBLE_EVENTS and event:
            # The summary of a backfill leaves out the other jobs' runs that it led to.
            if counts(run, self._definition) or run.follows_backfill or is_named(event, self._definition.job):
                self._raise(event, run.id)
        elif run.status is Status.SUCCESSFUL:
            self._recover(run.id, is_well=is_well)
        if event and event not in TROUBLE_EVENTS:
            self._tell(News(event=event, time=run.finished_at or self._now, run=run.id))
        self._note_health(is_well=is_well)

    def of_job(self, last_success: str | None, *, is_well: bool) -> None:
        untold, last = self.monitor.untold, self.monitor.last
        self.monitor = replace(self.monitor, untold={})
        for event, finding in untold.items():
            self._raise(event, finding.run, finding.reason)
        if not untold:  # a recovery is left to the next review, so that it arrives second
            self._recover(last_success or (last.run if last else None), is_well=is_well)
        self._note_health(is_well=is_well)
        self._end_throttles()

    def _raise(self, event: Event, run: str | None, reason: str | None = None) -> None:
        monitor = replace(self.monitor, well_since=None)
        if not monitor.raised:
            is_relapse = monitor.last is not None and self._now - monitor.last.time < _RELAPSE_WITHIN
            monitor = replace(monitor, relapses=monitor.relapses + 1 if is_relapse else 0)
        self.monitor = replace(monitor, raised=sorted({*monitor.raised, event}))
        if not (self._is_default and event in monitor.raised):
            self._tell_health(event, run, reason)

    def _recover(self, run: str | None, *, is_well: bool) -> None:
        self._note_health(is_well=is_well)
        if (due := _recovery_time(self.monitor, self._definition)) and due <= self._now:
            self._tell_health("recovered", run)
            self.monitor = replace(self.monitor, raised=[], well_since=None)

    def _note_health(self, *, is_well: bool) -> None:
        since = (self.monitor.well_since or self._now) if is_well and self.monitor.raised else None
        self.monitor = replace(self.monitor, well_since=since)

    def _tell_health(self, event: Event, run: str | None, reason: str | None = None) -> None:
        last = self.monitor.last
        # Strictly rising whatever the clocks say, so that the newest alert is the true one.
        time = max(self._now, last.time + MOMENT) if last else self._now
        news = News(event=event, time=time, run=run, reason=reason)
        self.monitor = replace(self.monitor, last=news)
        self._tell(news)

    def _tell(self, news: News) -> None:
        for entry in entries_of(self._definition.job):
            if not notices_for(entry, news, self.monitor.raised):
                continue
            throttle = self.monitor.throttles.get(_key_of(entry))
            # A success must not hide from the reader that the job has failed or recovered.
            keeps_held = throttle and throttle.latest and throttle.latest.event in _HEALTH_EVENTS
            latest = throttle.latest if throttle and keeps_held and news.event not in _HEALTH_EVENTS else news
            # A run tells only of itself, so what is still held is left to a review.
            if throttle and (self._now < throttle.until or latest is not news):
                self._set_throttle(entry, replace(throttle, held=throttle.held + 1, latest=latest))
            else:
                self._let_through(entry, news, throttle.held if throttle else 0)

    def _end_throttles(self) -> None:
        """What a throttle held back last is told when it ends, so that the last word is true."""
        entries = {_key_of(entry): entry for entry in entries_of(self._definition.job)}
        for key, throttle in self.monitor.throttles.items():
            if key not in entries:
                throttles = {other: it for other, it in self.monitor.throttles.items() if other != key}
                self.monitor = replace(self.monitor, throttles=throttles)
            elif throttle.latest and throttle.until + _SUMMARY_DELAY <= self._now:
                self._let_through(entries[key], throttle.latest, throttle.held)

    def _let_through(self, entry: Notify, news: News, held: int) -> None:
        self.notices += [replace(notice, held=held) for notice in notices_for(entry, news)]
        if entry.throttle:
            self._set_throttle(entry, Throttle(until=self._now + length_of(entry.throttle)))

    def _set_throttle(self, entry: Notify, throttle: Throttle) -> None:
        self.monitor = replace(self.monitor, throttles=self.monitor.throttles | {_key_of(entry): throttle})


def due_times(monitor: Monitor, definition: Definition, now: datetime, *, is_well: bool) -> list[datetime]:
    """When a review will have something to tell."""
    times = [it.until + _SUMMARY_DELAY for it in monitor.throttles.values() if it.latest]
    if monitor.untold:
        times.append(now)
    if is_well and monitor.raised:
        times.append(_recovery_time(monitor, definition) or now)
    return times


def is_superseded(notice: Notice, last: News) -> bool:
    """Whether the notice says the opposite of what has been told since."""
    is_opposite = (notice.event == "recovered") != (last.event == "recovered")
    return notice.event in _HEALTH_EVENTS and is_opposite and (notice.time or last.time) < last.time


def delivered(monitor: Monitor, carrier: str, sent: Iterable[Notice]) -> Monitor:
    """Trouble that arrives late, during another kind, must get the coming recovery too."""
    troubles = {event for event in TROUBLE_EVENTS for notice in sent if notice.event == event}
    raised = sorted({*monitor.raised, *troubles}) if monitor.raised else []
    return replace(monitor, raised=raised, outbox={k: it for k, it in monitor.outbox.items() if k != carrier})


def corrections(job: JobState, last: News, definition: Definition) -> Iterator[Notice]:
    """The last news and each trouble that stands, since a stale recovery said that all had ended."""
    failures = job.failure_streak.runs if job.failure_streak else {}
    standing = [News(event=event, time=last.time, run=run) for event, run in failures.items()]
    for problem, it in job.findings.items():
        standing.append(News(event=EVENT_OF_PROBLEM[problem], time=last.time, run=it.run, reason=it.reason))
    for news in [last] if last.event == "recovered" else [last, *standing]:
        for entry in entries_of(definition.job):
            yield from notices_for(entry, news)


def _recovery_time(monitor: Monitor, definition: Definition) -> datetime | None:
    relapses = min(monitor.relapses, len(_RECOVERY_HOLDS) - 1) if definition.job.notify is None else 0
    return monitor.well_since and monitor.well_since + _RECOVERY_HOLDS[relapses]


def _key_of(entry: Notify) -> str:
    return digest([entry.events, entry.throttle, str(entry.to)])[:12]
