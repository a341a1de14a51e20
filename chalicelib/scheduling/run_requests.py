"""Creating a run on request, and signalling one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from chalicelib import host
from chalicelib.errors import Conflict, NotFound
from chalicelib.model import transitions
from chalicelib.model.definitions import Definition
from chalicelib.model.fields import Json, JsonObject
from chalicelib.model.runs import Ending, Run, Trigger, run_id
from chalicelib.scheduling import moves, new_runs
from chalicelib.scheduling.job_updates import retry_on_conflict
from chalicelib.storage import queues, runs
from chalicelib.telemetry import best_effort


def new_run(definition: Definition, trigger: Trigger, user: str, at: datetime | None = None) -> Run:
    """A run for now, or for the first whole second that is not before `at`."""
    now = host.now()
    time = (at + timedelta(microseconds=999_999) if at else now).replace(microsecond=0)
    return transitions.create(definition, trigger, time, now, request=host.new_id(), user=user)


def submit(
    run: Run, params: JsonObject | None = None, key: str | None = None, event: Json = None
) -> tuple[Run, bool]:
    """Store and enqueue the run. Gives it, or the run that already has the key, and whether it is new."""
    if key is None:
        run = new_runs.prepared(run, params, event)
        new_runs.store(run)
        return run, True
    run = replace(run, key=key, overflowed=True)
    for _ in retry_on_conflict(f"The run with the key {key!r}"):
        holder = runs.reserve_key(run.job, key, run.id)
        known = None if holder == run.id else runs.get(holder)
        if known is None:
            if holder != run.id and runs.run_with_key(run.job, key) != holder:
                continue  # its run and the key were purged between the two reads
            if not holder.startswith(run_id(run.job, run.scheduled_time)):
                moves.take_over(holder, run, params, event)
                continue
            # The key is ours, or that of a request for the same time that has not stored its run. Either may.
            made = new_runs.prepared(replace(run, id=holder), params, event)
            if new_runs.store(made):
                return made, True
            known = runs.get(holder) or made
        if known.successor:
            moves.complete(known)
        elif known.is_expired(host.now()):
            runs.purge(known)
        else:
            return known, known.id == run.id
    raise AssertionError("retry_on_conflict ends by raising")


def cancel(run_id: str, ending: Ending) -> Run:
    return signal(run_id, lambda run, now: transitions.signal_cancel(run, ending, now))


def wake(run_id: str) -> None:
    """Call it after storing what an action of the run may be waiting for. A run that has ended is left alone."""
    with suppress(NotFound, Conflict):  # Conflict is also many signals at once, each of which wakes it
        signal(run_id, transitions.signal_wake)


def signal(run_id: str, transition: Callable[[Run, datetime], Run]) -> Run:
    signalled: Run | None = None
    for _ in retry_on_conflict(f"The run {run_id}"):
        run = runs.get(run_id)
        if run is None or run.successor:
            raise NotFound(f"There is no run {run_id}.")
        if run.status.is_final:
            if signalled and run.has_received(signalled):
                return run  # the request got through, and only its reply was lost
            raise Conflict(f"The run {run_id} has already ended: its status is {run.status}.")
        signalled = transition(run, host.now())
        if signalled is run or runs.signal(run, signalled):
            break
    assert signalled is not None
    with best_effort("wake the run", run_id=run_id):
        if signalled.started_at or signalled.cancel:
            queues.send([signalled])
    return signalled
