"""Turning a delivery into a keyed run. Every kind of trigger comes through here."""

from dataclasses import replace

from chalicelib import host
from chalicelib.flow import trigger_rules
from chalicelib.model import limits, transitions
from chalicelib.model.definitions import Definition
from chalicelib.model.fields import JsonObject, json_text
from chalicelib.model.jobs import JobState
from chalicelib.model.progress import Value
from chalicelib.model.rights import missing_rights
from chalicelib.model.runs import Ending, Run
from chalicelib.model.triggers import MAX_HOPS, Delivery, TriggerSpec
from chalicelib.scheduling import directory, run_requests
from chalicelib.storage import definitions
from chalicelib.timing import midnight

_PAUSED = Ending(cause="paused", reason="The job was paused when the event came.")


def deliver(job: JobState, delivery: Delivery) -> tuple[Run, bool] | None:
    """Give the job's run for the delivery, and whether it is new; None if no trigger wants it.

    Once this returns, the run is stored. If it raises, call it again: a repeat starts nothing twice.
    """
    if job.deleted_at:  # its definition may have been purged since the job was read
        return None
    definition = definitions.get(job.job, job.definition)
    if not (heard := trigger_rules.hearing(definition, delivery)):
        return None
    run, now = _new_run(definition, delivery, next(iter(heard.values()))), host.now()
    refusals = _refusals(definition)
    if not (allowed := {index: it for index, it in heard.items() if index not in refusals}):
        # Without the event, which the job's readers may not see.
        refused = transitions.refuse(replace(run, event=Value()), refusals[min(heard)], now)
        return run_requests.submit(refused, key=trigger_rules.own_key(delivery))
    if (firing := trigger_rules.fire(run, definition, delivery, allowed)) is None:
        return None
    run = replace(run, trigger=firing.trigger.kind)
    is_paused = job.is_paused(now) and not job.is_held(now)
    if ending := _PAUSED if is_paused else firing.failure or _limit_error(delivery, firing.params):
        return run_requests.submit(transitions.refuse(run, ending, now), None, firing.key, delivery.event)
    return run_requests.submit(run, firing.params, firing.key, delivery.event)


def _new_run(definition: Definition, delivery: Delivery, trigger: TriggerSpec) -> Run:
    as_of = midnight(delivery.day, definition.zone) if delivery.day else None
    run = run_requests.new_run(definition, trigger.kind, definition.owner)
    return replace(run, as_of=as_of, hops=delivery.hops, follows_backfill=delivery.follows_backfill)


def _refusals(definition: Definition) -> dict[object, Ending]:
    """By the index of the trigger: a role can lose the right to hear it after the job is saved."""
    role = next(iter(directory.roles_named([definition.role])), None)
    if role is None:
        gone = Ending(cause="forbidden", reason=f"The job's role, {definition.role!r}, no longer exists.")
        return dict.fromkeys(range(len(definition.job.triggers)), gone)
    faults = (it for it in missing_rights(role, definition.job, {}) if it.path[0] == "triggers")
    return {fault.path[1]: Ending(cause="forbidden", reason=fault.message) for fault in faults}


def _limit_error(delivery: Delivery, params: JsonObject) -> Ending | None:
    if delivery.hops > MAX_HOPS:
        reason = f"Jobs have started each other {MAX_HOPS} times in a row, which is the limit."
        return Ending(cause="failed", reason=reason)
    if len(json_text(params).encode()) > limits.OUTPUT_BYTES:
        return Ending(
            cause="failed", reason=f"The trigger's params are over {limits.OUTPUT_BYTES // limits.MB} MB."
        )
    return None
