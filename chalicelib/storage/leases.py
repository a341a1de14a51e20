"""A worker's lease on a run. Every write through it is conditional on its fencing token."""

from dataclasses import replace
from datetime import datetime
from typing import Self

from pynamodb.expressions.condition import And, Condition, Or
from pynamodb.expressions.update import Action

from chalicelib import host
from chalicelib.model import limits, transitions
from chalicelib.model.fields import instant_text
from chalicelib.model.runs import Run
from chalicelib.storage import bucket, journals, runs
from chalicelib.storage.items import RUNS, RunItem
from chalicelib.storage.run_data import RunData
from chalicelib.storage.tables import is_still

_INLINE_PROGRESS_BYTES = 48 * limits.KB


class LeaseLost(Exception):
    """Another worker has the run now, or it is gone."""


class Signalled(Exception):
    """A cancel or a variable arrived before the write. `Lease.run` now includes it: decide again."""


def is_claimable(now: datetime) -> Condition:
    is_free = Or(RunItem.lease_until.does_not_exist(), RunItem.lease_until <= instant_text(now))
    return And(RunItem.due_at <= instant_text(now), is_free)


def is_held(run: Run) -> Condition:
    """The fencing token stays after the lease ends, so that a write whose reply was lost accepts its own result."""
    return And(RunItem.token == run.token, is_still(RunItem.signals, run.signals))


def confirm(run: Run) -> None:
    """Raise LeaseLost unless the worker that claimed this run has it still."""
    if (item := RUNS.get(runs.key_of(run.id))) is None or item.token != run.token:
        raise LeaseLost


class Lease:
    def __init__(self, item: RunItem) -> None:
        self.run = runs.read(item, whole=True)
        self.data = RunData(self.run.id)
        self._stored = item.values()

    @classmethod
    def claim(cls, run_id: str, now: datetime) -> Self | None:
        """None if the run is not due, is held, is done or is gone. Losing is normal."""
        claim = transitions.claim(host.new_id(), now)
        token = claim.token
        # `wake_at` stays: it is soon enough to find a dead worker, and moving it would cost two writes.
        actions: list[Action] = [
            RunItem.token.set(token),
            RunItem.lease_until.set(instant_text(claim.lease_until)),
            RunItem.claims.add(1),
        ]
        item = RUNS.update(runs.key_of(run_id), actions, is_claimable(now) | (RunItem.token == token))
        try:
            return cls(item) if item else None
        except bucket.Missing:
            # This worker froze, and the next one has saved a newer progress and removed this one.
            if (run := runs.get(run_id, whole=False)) and run.token == token:
                raise
            return None

    def save(self, run: Run) -> None:
        saved, progress = self.run.progress, run.progress
        log = journals.shortened(run.id, "log", saved.log, progress.log)
        failures = journals.shortened(run.id, "failures", saved.failures, progress.failures)
        run = replace(run, progress=replace(progress, log=log, failures=failures), sends=0)
        attributes = runs.attributes(self.with_overflow(run))
        if len(text := attributes.get("progress", "").encode()) > _INLINE_PROGRESS_BYTES:
            key = self.data.new_key("progress")
            bucket.put(key, text)
            attributes = runs.attributes(self.with_overflow(run)) | {"progress_key": key}
            del attributes["progress"]
        actions = runs.changes(self._stored, attributes) or [RunItem.token.set(str(run.token))]
        if not RUNS.update(runs.key_of(run.id), actions, is_held(run)):
            self._reload_signals()
            raise Signalled
        replaced = self._stored.get("progress_key")
        self.run, self._stored = self.with_overflow(run), attributes
        if replaced:
            bucket.delete(replaced)

    def look_for_signals(self) -> bool:
        signals = self.run.signals
        self._reload_signals()
        return self.run.signals != signals

    def with_overflow(self, run: Run) -> Run:
        """Note whether anything of the run's may be outside its item, including what a dead worker left."""
        in_parts = run.progress.log.offset or run.progress.failures.offset
        if not (self.data.has_written or in_parts or self.run.was_abandoned) or run.overflowed:
            return run
        return transitions.overflow(run)

    def _reload_signals(self) -> None:
        item = RUNS.get(runs.key_of(self.run.id))
        if item is None or item.token != self.run.token:
            raise LeaseLost
        self.run = transitions.receive_signals(self.run, runs.read(item, whole=False))
        self._stored = item.values()
