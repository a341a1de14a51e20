"""Jobs whose `wake_at` has come: plan a page of them, save each plan, and flush their outboxes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from chalicelib import host
from chalicelib.batching import batched
from chalicelib.deadlines import Deadline
from chalicelib.dispatcher import cleaner, queue_watcher, send_timing
from chalicelib.model.jobs import JobState
from chalicelib.model.planning import may_store_first, planned
from chalicelib.scheduling import outbox
from chalicelib.scheduling.heartbeat import TickReport
from chalicelib.storage import definitions, jobs, queues
from chalicelib.storage.pages import WakeEntry
from chalicelib.storage.tables import Unreadable
from chalicelib.telemetry import log

# One job's backfill or catch-up must not hold up the others on its page.
_RUNS_PER_JOB = 500


class _Plan(NamedTuple):
    entry: WakeEntry
    before: JobState
    after: JobState | None  # not yet known if the job may need cleaning first


_Flush = tuple[WakeEntry, outbox.PartialFlush]


@dataclass
class Scheduler:
    deadline: Deadline
    report: TickReport
    threads: int
    # The jobs with a sweep under way. It has what time the tick has left.
    sweeping: list[str] = field(default_factory=list)

    def schedule(self, due: Sequence[WakeEntry]) -> None:
        plans = self._plans([entry for entry in due if entry.queue_key is None])
        flushes = list(filter(None, host.each(self._save, plans, self.threads)))
        unsent = [run for _, flush in flushes for run in flush.unsent]
        send_timing.wait_for_moment(unsent, self.deadline)
        self.report.sent += unsent
        host.each(self._send, _batches_by_pool(flushes), self.threads)
        host.each(self._watch, [entry for entry in due if entry.queue_key is not None], self.threads)

    def _watch(self, entry: WakeEntry) -> None:
        if self._has_time_for(entry):
            with self._isolated(entry):
                queue_watcher.look(entry.name, entry.queue_key or "")

    def _plans(self, due: Sequence[WakeEntry]) -> list[_Plan]:
        """Planning is CPU-bound, so threads would only contend for the GIL."""
        found = jobs.get_many(entry.name for entry in due)
        now = host.now()
        # The index may be stale.
        awake = {
            address: job
            for address, job in found.items()
            if isinstance(job, JobState) and job.wake_at and job.wake_at <= now
        }
        definitions.get_many([(job.job, job.definition) for job in awake.values()])
        plans = []
        for entry in due:
            with self._isolated(entry):
                if isinstance(error := found.get(entry.name), Unreadable):
                    raise error
                if (job := awake.get(entry.name)) and self._has_time_for(entry):
                    plans.append(
                        _Plan(entry, job, None if job.withdrawn or job.deleted_at else _planned(job))
                    )
        return plans

    def _save(self, plan: _Plan) -> _Flush | None:
        entry, job, after = plan
        if not self._has_time_for(entry):
            return None
        with self._isolated(entry):
            now = host.now()
            if cleaner.is_purgeable(job, now):
                cleaner.purge_job(job, now)
                return None
            after = after or _planned(cleaner.remove_withdrawn_runs(job, now))
            definition = definitions.get(job.job, job.definition)
            if not job.deleted_at:
                after = cleaner.delete_if_expired(after, definition, now)
            self.sweeping += [job.job] if after.due_sweeps(now) else []
            if may_store_first(job, after, definition):
                return entry, outbox.store_runs(after, _RUNS_PER_JOB, self.deadline)._replace(stored=job)
            # Two ticks that disagree about what was missed cannot both win this write.
            if (saved := jobs.save(job, after)) and saved.outbox:
                return entry, outbox.store_runs(saved, _RUNS_PER_JOB, self.deadline)
        return None

    def _send(self, flushes: Sequence[_Flush]) -> None:
        with self._isolated(*(entry for entry, _ in flushes)):
            queues.send(run for _, flush in flushes for run in flush.unsent)
            for entry, flush in flushes:
                with self._isolated(entry):
                    outbox.remove_entries(flush)

    def _has_time_for(self, entry: WakeEntry) -> bool:
        if too_late := self.deadline.has_passed:
            self.report.add_unhandled(entry.since)
        return not too_late

    @contextmanager
    def _isolated(self, *entries: WakeEntry) -> Iterator[None]:
        """An error leaves these jobs to the next tick, and does not stop the others."""
        try:
            yield
        except Exception as error:
            for entry in entries:
                log().exception("Could not plan the job.", job=entry.name)
                self.report.add_unhandled(entry.since, entry.name if isinstance(error, Unreadable) else None)


def _planned(job: JobState) -> JobState:
    return planned(job, definitions.get(job.job, job.definition), host.now())


def _batches_by_pool(flushes: Sequence[_Flush]) -> Iterator[Sequence[_Flush]]:
    """Each batch shares one request. A queue that is down then holds up no other pool's jobs."""
    by_pool: dict[str | None, list[_Flush]] = defaultdict(list)
    for entry, flush in flushes:
        by_pool[flush.unsent[0].pool if flush.unsent else None].append((entry, flush))
    for same_pool in by_pool.values():
        yield from batched(same_pool, queues.BATCH)
