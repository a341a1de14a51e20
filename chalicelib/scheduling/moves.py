"""Moving a key to another run.

A run's id holds its time, so a new time means a new run. One write decides it: a cancel of the old run that carries
the new one. Whoever then meets the old run, its worker at the latest, stores the new one and passes the key on.
"""

from dataclasses import replace

from chalicelib import host
from chalicelib.model import transitions
from chalicelib.model.fields import Json, JsonObject
from chalicelib.model.runs import Run
from chalicelib.scheduling import new_runs
from chalicelib.storage import definitions, runs
from chalicelib.storage.run_data import RunData


def moved(run: Run, successor: Run, params: JsonObject | None, event: Json = None) -> Run:
    # Large values wait among the old run's data, so that a move that fails leaves nothing that is never purged.
    return transitions.signal_move(
        run, new_runs.prepared(successor, params, event, RunData(run.id)), host.now()
    )


def take_over(holder: str, successor: Run, params: JsonObject | None, event: Json = None) -> None:
    """For a key without a run. Its request died, or is still under way and must not store that run later."""
    definition = definitions.get(successor.job, successor.definition)
    empty = transitions.create(definition, successor.trigger, successor.scheduled_time, host.now())
    runs.record(
        moved(replace(empty, id=holder, key=successor.key, overflowed=True), successor, params, event)
    )


def complete(old: Run) -> None:
    """Store the successor, and pass it the key. Safe to repeat."""
    assert old.key is not None
    if runs.run_with_key(old.job, old.key) != old.id:
        return  # it is done, and the successor may itself be gone by now
    successor = Run.from_stored(old.successor)
    source, target = RunData(old.id), RunData(successor.id)
    inbox = {name: target.keep(source.read(value)) for name, value in successor.inbox.items()}
    params, event = (it and target.keep(source.read(it)) for it in (successor.params, successor.event))
    new_runs.store(replace(successor, params=params, event=event, inbox=inbox))
    runs.pass_key(old.job, old.key, old.id, successor.id)


def look_up(address: str, key: str) -> tuple[str | None, Run | None]:
    """The id that the key names once its moves are complete, and that run if it is stored."""
    while holder := runs.run_with_key(address, key):
        run = runs.get(holder)
        if run is None or run.successor is None:
            return holder, run
        complete(run)
    return None, None
