"""Starting, cancelling and retrying runs, and setting their variables."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, Field

from chalicelib import host
from chalicelib.errors import Conflict, Invalid, NotFound
from chalicelib.model import limits, transitions
from chalicelib.model.accepts import checked_params
from chalicelib.model.definitions import Definition
from chalicelib.model.documents import NotifyList, Visibility
from chalicelib.model.fields import InputModel, Json, JsonObject, Name, ZoneName
from chalicelib.model.parameters import bind
from chalicelib.model.progress import Status
from chalicelib.model.rights import Principal
from chalicelib.model.runs import OWN_KEY_PREFIX, Ending, Run
from chalicelib.model.timers import has_same_time
from chalicelib.operations import audit, history, jobs
from chalicelib.operations.inputs import address_of, delay_in, time_or_delay, variable
from chalicelib.operations.param_warnings import unread_param_warnings
from chalicelib.operations.resources import offered_process
from chalicelib.operations.retries import may_be_retried, params_for, retry_key
from chalicelib.operations.run_answers import RunAnswer, run_response
from chalicelib.operations.unsaved_jobs import unsaved_definition
from chalicelib.scheduling import run_requests, timers
from chalicelib.scheduling.job_updates import retry_on_conflict
from chalicelib.storage import definitions, runs
from chalicelib.storage.run_data import RunData, event_of, goes_to_bucket
from chalicelib.timing import utc_text


def _not_reserved(key: str) -> str:
    if key.startswith(OWN_KEY_PREFIX):
        raise ValueError(f"Keys that start with {OWN_KEY_PREFIX!r} are the scheduler's own.")
    return key


Key = Annotated[str, Field(min_length=1, max_length=limits.KEY_LENGTH), AfterValidator(_not_reserved)]


class RunRequest(InputModel):
    params: dict[str, Json] | None = None
    at: str | None = Field(None, description="A time, in the job's zone if it has no offset, or a duration.")
    key: Key | None = Field(None, description="A run with this key is made once, and can be cancelled by it.")


class ProcessRunRequest(RunRequest):
    group: Name = "default"
    timezone: ZoneName = "UTC"
    notify: NotifyList | None = None
    visibility: Visibility = "role"
    role: Name | None = Field(None, description="By default, the first of your roles that allows it.")


class CancelRequest(InputModel):
    force: bool = Field(False, description="Stop its on_failure steps too.")


class RetryRequest(InputModel):
    from_start: bool = False
    key: Key | None = None


class RequestedRun(RunAnswer):
    warnings: list[str] = Field(
        description="What was ignored: a param that the job never reads, or all, since the key had a run already."
    )


def run_job(who: Principal, group: str, name: str, request: RunRequest) -> tuple[RequestedRun, bool]:
    """Return the run, and whether it was created."""
    who.require("operate", group)
    _, definition = jobs.find(group, name)
    params = checked_params(who, definition, request.params)
    run, is_new = _submit(who, _new_run(who, definition, request), params, request.key)
    warnings = run.warnings or unread_param_warnings(definition, params if is_new else {})
    return run.model_copy(update={"warnings": warnings}), is_new


def run_process(who: Principal, name: str, request: ProcessRunRequest) -> tuple[RequestedRun, bool]:
    """Run a process once, as a job that is never saved."""
    process = offered_process(who, name)
    # The values go as the run's params, so that none is ever read as a template.
    step = {"process": name, "with": {key: f"{{{{ params[{key!r}] }}}}" for key in process.params}}
    own = {key: value for key, value in request.as_written().items() if key not in RunRequest.model_fields}
    definition = unsaved_definition(who, {"name": name, "steps": [step], **own}, "operate")
    try:
        params = bind(process.params, request.params or {})
    except Invalid as error:
        raise error.under("params") from None
    definitions.put(definition, host.now())
    return _submit(who, _new_run(who, definition, request), params, request.key)


def cancel_run(who: Principal, run_id: str, *, force: bool = False) -> RunAnswer:
    run = history.find(who, run_id)
    who.require("operate", run.group)
    reason = f"Cancelled by {who.name}{', by force' if force else ''}."
    with audit.recording(who, "cancelled", "run", run.id, "by force" if force else "") as entry:
        updated = run_requests.cancel(run.id, Ending(cause="cancelled", reason=reason, forced=force))
        if updated.cancel == run.cancel:
            entry.update(action=audit.UNCHANGED)
    return run_response(who, updated)


def cancel_by_key(who: Principal, group: str, name: str, key: str) -> RunAnswer:
    who.require("operate", group)
    for _ in retry_on_conflict(f"The run with the key {key!r}"):
        run = find_by_key(group, name, key)
        with suppress(NotFound):  # it has just been moved
            return cancel_run(who, run.id)
    raise AssertionError("retry_on_conflict ends by raising")


def find_by_key(group: str, name: str, key: str) -> Run:
    address = address_of(group, name)
    if len(key) > limits.KEY_LENGTH or (run := timers.find(address, key)) is None:
        raise NotFound(f"{address} has no run with the key {key[: limits.KEY_LENGTH]!r}.")
    return run


def retry_run(who: Principal, run_id: str, request: RetryRequest) -> tuple[RequestedRun, bool]:
    """A run is resumed only once: asking again gives that retry or, if it has failed too, resumes that."""
    failed = history.find(who, run_id)
    who.require("operate", failed.group)
    if not may_be_retried(failed):
        raise Conflict(
            f"Only a run that failed or was cancelled can be retried; this one's status is {failed.status}."
        )
    definition = _definition_for_retry(who, failed)
    # Retrying a private run must not give access to its data.
    user = failed.user if failed.visibility == "private" and not who.may_read(failed) else who.id
    run = transitions.create(
        definition, "retry", failed.scheduled_time, host.now(), request=host.new_id(), user=user
    )
    run = replace(
        run,
        retry_of=failed.id,
        callers=failed.callers,
        as_of=failed.as_of,
        hops=failed.hops,
        follows_backfill=failed.follows_backfill,
    )
    event = event_of(failed, RunData(failed.id))
    params = params_for(failed, definition, event)
    if request.from_start:
        return _submit(who, run, params, request.key, event)
    last, with_progress = _last_retry(failed)
    run = replace(run, retry_of=with_progress.id, origin=failed.origin or failed.id)
    return _submit(who, run, params, retry_key(last), event)


def set_run_variable(who: Principal, run_id: str, name: str, raw: object) -> RunAnswer:
    run = history.find(who, run_id)
    who.require_override(run.group, run.role, "Setting this run's variables")
    if run.one_off_process:
        raise Conflict(
            "This run is a process, which sees only its parameters. A job can wait for a variable, then run it."
        )
    checked = variable(name, raw)
    if run.status.is_final:
        raise Conflict(f"The run {run.id} has already ended: its status is {run.status}.")
    if goes_to_bucket(checked):
        run_requests.signal(run.id, lambda current, _: transitions.signal_overflow(current))
    value = RunData(run.id).keep(checked)
    with audit.recording(who, "set", "run", run.id, f"vars.{name}"):
        updated = run_requests.signal(
            run.id, lambda current, now: transitions.signal_variable(current, name, value, now)
        )
    return run_response(who, updated)


def _new_run(who: Principal, definition: Definition, request: RunRequest) -> Run:
    if request.at is None:
        return run_requests.new_run(definition, "manual", who.id)
    time = time_or_delay(request.at, "at", definition.zone, host.now())
    run = run_requests.new_run(definition, "deferred", who.id, time)
    return replace(run, delay=delay_in(request.at) if request.key else None)


def _submit(
    who: Principal, run: Run, params: JsonObject | None, key: str | None, event: Json = None
) -> tuple[RequestedRun, bool]:
    action = "retried" if run.retry_of else "requested"
    with audit.recording(who, action, "run", run.id, run.retry_of or "") as entry:
        wanted, (run, is_new) = run, run_requests.submit(run, params, key, event)
        entry.update(action=action if is_new else audit.UNCHANGED, name=run.id)
    warnings = [] if is_new or wanted.retry_of else list(_warnings(run, wanted, params or {}))
    return RequestedRun(**dict(run_response(who, run)), warnings=warnings), is_new


def _warnings(known: Run, wanted: Run, params: JsonObject) -> Iterator[str]:
    advice = "Use another key" + (
        "." if known.one_off_process else ", or PUT to this one (`duebell schedule`)."
    )
    if known.cancel and known.status is not Status.SUCCESSFUL:
        yield f"The run with this key was cancelled, and no new one was made. {advice}"
    if not has_same_time(known, wanted):
        yield f"The time was ignored: this key has a run for {utc_text(known.scheduled_time)}. {advice}"
    if not timers.has_params(known, params):
        yield f"The params were ignored: this key has a run with others. {advice}"


def _last_retry(failed: Run) -> tuple[Run, Run]:
    """The last failed run in its chain of retries, and the last of them that started."""
    earlier = (
        runs.get(failed.retry_of) if failed.origin and failed.retry_of and not failed.started_at else None
    )
    last, with_progress = failed, earlier or failed
    while (later_id := runs.run_with_key(last.job, retry_key(last))) and (
        later := runs.get(later_id, whole=False)
    ):
        if later.status is not Status.SKIPPED and not may_be_retried(later):
            break
        last, with_progress = later, later if later.started_at else with_progress
    return last, with_progress


def _definition_for_retry(who: Principal, failed: Run) -> Definition:
    if failed.one_off_process:
        who.require_read(failed)
        return definitions.get(failed.job, failed.definition.partition("+")[0])
    _, definition = jobs.find(*failed.job.split("/"))
    if (definition.role, definition.job.visibility) != (failed.role, failed.visibility):
        who.require_read(failed)  # the retry would carry this run's data to other readers
    return definition
