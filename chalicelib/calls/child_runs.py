"""The runs that a `job.run` step requests. A request is checked against the caller's role, as for a person."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from chalicelib import host
from chalicelib.actions.base import ActionError
from chalicelib.calls.secrets import Secrets
from chalicelib.errors import Conflict, NotFound
from chalicelib.flow.decisions import Call
from chalicelib.model import limits
from chalicelib.model.accepts import checked_params
from chalicelib.model.definitions import Definition, digest
from chalicelib.model.fields import JsonObject
from chalicelib.model.progress import Status
from chalicelib.model.rights import Principal
from chalicelib.model.runs import OWN_KEY_PREFIX, Ending, Run
from chalicelib.model.summaries import RunSummary
from chalicelib.model.triggers import job_address
from chalicelib.scheduling import directory, moves, run_requests
from chalicelib.settings import settings
from chalicelib.storage import definitions, jobs, runs
from chalicelib.timing import parse_time


@dataclass
class ChildRuns:
    caller: Run
    call: Call
    secrets: Secrets

    def request(self, job: str, params: JsonObject | None, as_of: str | None, *, wait: bool) -> JsonObject:
        if self.secrets.mask(params) != params:
            raise ActionError(
                "A run's params are stored, so they cannot hold a secret. Let that job read it itself."
            )
        caller, address = self.caller, job_address(job, self.caller.group)
        state = jobs.get(address)
        if state is None or state.deleted_at:
            raise ActionError(f"There is no job {address}.")
        definition = definitions.get(address, state.definition)
        _check(caller, self._authority, definition, wait=wait)
        params = checked_params(self._authority, definition, params)
        request = replace(
            run_requests.new_run(definition, "job", caller.user),
            callers=[*caller.callers, caller.job],
            hops=caller.hops,
            follows_backfill=caller.backfills_past_day(definition.zone, host.now()),
            as_of=parse_time(as_of, definition.zone) if as_of else _inherited_as_of(caller),
        )
        # An attempt takes up the run of an earlier one unless that failed: the earlier may only have timed out.
        for attempt in range(1, self.call.attempt + 1):
            run, _ = run_requests.submit(request, params, key=self._key(attempt))
            if _may_succeed(run):
                break
        return self._summary(run)

    def find(self, job: str) -> JsonObject | None:
        address = job_address(job, self.caller.group)
        for attempt in range(self.call.attempt, 0, -1):
            if run := moves.look_up(address, self._key(attempt))[1]:
                return self._summary(run) if attempt == self.call.attempt or _may_succeed(run) else None
        return None

    def get(self, run_id: str) -> JsonObject:
        if (run := runs.get(run_id, whole=False)) is None:
            raise ActionError(f"The run {run_id} no longer exists.")
        return self._summary(run)

    def cancel(self, run_id: str) -> None:
        ending = Ending(cause="cancelled", reason=f"Cancelled by the run {self.caller.id}, which started it.")
        with suppress(Conflict, NotFound):  # it has ended already
            run_requests.cancel(run_id, ending)

    @cached_property
    def _authority(self) -> Principal:
        return directory.principal_of(self.caller, in_process=self.call.in_process)

    def _key(self, attempt: int) -> str:
        return f"{OWN_KEY_PREFIX}job:{digest([self.caller.id, self.call.key, attempt])}"

    def _summary(self, run: Run) -> JsonObject:
        may_read = run.visibility == "role" and self._authority.holds(run.role)
        return RunSummary.of(run, settings().run_url(run.id), may_read=may_read).model_dump(mode="json")


def _may_succeed(run: Run) -> bool:
    return run.status is Status.SUCCESSFUL or not (run.status.is_final or run.cancel)


def _inherited_as_of(caller: Run) -> datetime | None:
    """A run that works on an earlier day than the present passes that on."""
    is_for_the_past = caller.trigger in ("backfill", "catch_up", "retry")
    return caller.as_of or (caller.scheduled_time if is_for_the_past else None)


def _check(caller: Run, authority: Principal, target: Definition, *, wait: bool) -> None:
    authority.require("operate", target.job.group)
    if len(caller.callers) >= limits.JOB_RUN_DEPTH:
        raise ActionError(f"Jobs have run each other {limits.JOB_RUN_DEPTH} deep, which is the limit.")
    if wait and target.job.overlap != "allow" and target.address in (*caller.callers, caller.job):
        raise ActionError(f"A run of {target.address} would wait for itself, since its overlap is not allow.")
