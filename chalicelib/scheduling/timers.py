"""Making and moving the run that has a key. A move fails if the run has started."""

import json
from dataclasses import replace
from typing import Literal

from chalicelib import host
from chalicelib.errors import Conflict
from chalicelib.model import timers
from chalicelib.model.fields import JsonObject
from chalicelib.model.jobs import JobState
from chalicelib.model.runs import Run, run_id
from chalicelib.model.timers import Action
from chalicelib.scheduling import moves, new_runs
from chalicelib.scheduling.job_updates import retry_on_conflict
from chalicelib.storage import queues, runs
from chalicelib.storage.run_data import RunData
from chalicelib.telemetry import best_effort

Result = Literal["created", "moved", "unchanged"]


def put(
    job: JobState, wanted: Run, params: JsonObject, key: str, *, only_move: bool = False
) -> tuple[Run, Result]:
    """Make `wanted` the run that has the key. Return that run, and what was done."""
    wanted = replace(wanted, key=key, overflowed=True)
    tried: dict[str, Result] = {}
    for _ in retry_on_conflict(f"The run with the key {key!r}"):
        holder, current = moves.look_up(wanted.job, key)
        if current and current.id in tried:  # only the reply was lost
            return current, tried[current.id]
        if tried:  # that id may have been used, and moved by another request
            wanted = replace(wanted, id=run_id(wanted.job, wanted.scheduled_time, host.new_id()))
        action = Action.CREATE
        if current and not current.is_expired(host.now()):
            action = timers.decide(job, current, wanted, same_params=has_params(current, params))
        if only_move and action is Action.CREATE:
            raise Conflict("The run has ended or was cancelled, so there is nothing to move.")
        tried[wanted.id] = "moved" if action is Action.MOVE else "created"
        match action, current:
            case Action.KEEP, Run():
                return current, "unchanged"
            case Action.REFUSE, Run():
                raise Conflict(
                    f"The run {current.id} has this key and has started. Cancel it, or let it end."
                )
            case Action.MOVE, Run():
                if runs.signal(current, moved := moves.moved(current, wanted, params)):
                    with best_effort("wake the moved run", run_id=moved.id):
                        queues.send([moved])
            case _, None if holder:
                moves.take_over(holder, wanted, params)
            case _:
                if runs.pass_key(wanted.job, key, holder, wanted.id):
                    run = new_runs.prepared(wanted, params)
                    if new_runs.store(run):
                        return run, "created"
    raise AssertionError("retry_on_conflict ends by raising")


def find(address: str, key: str) -> Run | None:
    run = moves.look_up(address, key)[1]
    return None if run is None or run.is_expired(host.now()) else run


def given_params(run: Run) -> JsonObject:
    return dict(RunData(run.id).read(run.params)) if run.params else {}


def has_params(run: Run, params: JsonObject) -> bool:
    """Compared as text, since in Python 1 == True."""
    return json.dumps(given_params(run), sort_keys=True) == json.dumps(params, sort_keys=True)
