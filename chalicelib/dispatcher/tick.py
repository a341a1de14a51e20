"""The tick: find every job and every run whose `wake_at` has come. Ticks may overlap, repeat or stop short."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import compress, islice

from chalicelib import host
from chalicelib.batching import batched
from chalicelib.deadlines import Deadline
from chalicelib.dispatcher.hand_offs import hand_off
from chalicelib.dispatcher.rescuer import rescue
from chalicelib.dispatcher.scheduler import Scheduler
from chalicelib.dispatcher.warm_ups import send_warm_ups
from chalicelib.model.fields import JsonObject
from chalicelib.scheduling import heartbeat, rescheduling, sweeper
from chalicelib.settings import settings
from chalicelib.storage import jobs, runs
from chalicelib.storage.pages import WakeEntry
from chalicelib.telemetry import best_effort, measure

PAGE = 100
# Enough to keep one core busy. More threads would only contend for it.
THREADS = 10
# What a tick sends itself, in about half its time. Shards beyond that go to further invocations.
MAX_PER_INVOCATION = 1000
# A tick stops before the next one comes, and before Lambda stops it.
_LONGEST_SECONDS = 55
_SHARE_OF_TIME_LEFT = 0.8


@dataclass
class _Backlog:
    """The due entries in one shard of a wake index."""

    shard: int
    handle: Callable[[Sequence[WakeEntry]], None]
    rest: Iterator[WakeEntry]
    page: list[WakeEntry] = field(default_factory=list)

    def read_page(self) -> None:
        self.page = []
        with best_effort("read a shard", shard=self.shard):
            self.page = list(islice(self.rest, PAGE))


class Tick:
    def __init__(self, seconds_left: float) -> None:
        self._deadline = Deadline(min(seconds_left * _SHARE_OF_TIME_LEFT, _LONGEST_SECONDS))
        self._report = heartbeat.TickReport()
        self._scheduler = Scheduler(self._deadline, self._report, THREADS)
        self._schedule_jobs = self._scheduler.schedule
        self._rescue_runs = partial(rescue, report=self._report, deadline=self._deadline, threads=THREADS)

    def serve(self, detail: JsonObject) -> None:
        """`detail` is empty, but for work that another tick has handed off."""
        if "reschedule" in detail:
            rescheduling.reschedule_all(detail["reschedule"], self._deadline)
        else:
            self.run(detail.get("shard"))

    def run(self, only_shard: int | None = None) -> None:
        """With `only_shard`, this is one of the further invocations over which a burst is spread."""
        now = host.now()
        backlogs = [
            _Backlog(shard, handle, awake(shard, now, PAGE))
            for handle, awake in (
                (self._schedule_jobs, jobs.wake_entries),
                (self._rescue_runs, runs.wake_entries),
            )
            for shard in (range(settings().shards) if only_shard is None else [only_shard])
        ]
        host.each(_Backlog.read_page, backlogs, THREADS)
        if only_shard is None:
            self._drain(self._hand_off(backlogs))
            with best_effort("reschedule for a calendar"):
                rescheduling.resume(self._deadline, lambda jobs: hand_off({"reschedule": jobs}))
        else:
            self._drain(backlogs)
        sweeper.resume(self._scheduler.sweeping, self._deadline)
        last = heartbeat.last_of(only_shard)
        warm = send_warm_ups(self._report.sent, last.warm if last else {})
        latest = heartbeat.beat(self._report, only_shard, last, warm)
        measure(
            Ticks=int(only_shard is None),
            Overdue=len(heartbeat.overdue(latest, host.now())),
            Unreadable=len(self._report.unreadable),
        )

    def _hand_off(self, backlogs: list[_Backlog]) -> list[_Backlog]:
        """Give each overloaded shard an invocation of its own. What is left stays here."""
        shards = _overloaded_shards(backlogs)
        were_taken = host.each(lambda shard: hand_off({"shard": shard}), shards, THREADS)
        handed = set(compress(shards, were_taken))
        return [backlog for backlog in backlogs if backlog.shard not in handed]

    def _drain(self, backlogs: list[_Backlog]) -> None:
        while backlogs := [backlog for backlog in backlogs if backlog.page]:
            for handle in (self._schedule_jobs, self._rescue_runs):
                due = sorted(
                    (one for each in backlogs if each.handle == handle for one in each.page),
                    key=_oldest_first,
                )
                for page in batched(due, PAGE):
                    self._try(handle, page)
            if self._deadline.has_passed:
                return
            host.each(_Backlog.read_page, backlogs, THREADS)

    def _try(self, handle: Callable[[Sequence[WakeEntry]], None], due: Sequence[WakeEntry]) -> None:
        if not self._deadline.has_passed:
            with best_effort("handle a page"):
                handle(due)
                return
        self._report.add_unhandled(due[0].since)


def _overloaded_shards(backlogs: list[_Backlog]) -> list[int]:
    """The shards with a full page, and then the fullest of the rest until one tick can do what is left."""
    full = {backlog.shard for backlog in backlogs if len(backlog.page) == PAGE}
    sizes = Counter(backlog.shard for backlog in backlogs if backlog.shard not in full for _ in backlog.page)
    while sizes.total() > MAX_PER_INVOCATION:
        [(fullest, _)] = sizes.most_common(1)
        full.add(fullest)
        del sizes[fullest]
    return sorted(full)


def _oldest_first(one: WakeEntry) -> tuple[datetime, str]:
    return one.since, one.name
