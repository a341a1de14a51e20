"""Remote work: an action starts it, polls it and stops it in separate calls, and no worker is held between them.

All those calls are one attempt. Whenever the attempt ends before the work does, the work is stopped first.
"""

from datetime import timedelta
from typing import cast

from chalicelib.flow.decisions import Purpose, RemoteCall, RemotePhase, RemotePolicy, Result, Use
from chalicelib.flow.frames import Frame
from chalicelib.flow.interpreter import Interpreter
from chalicelib.model import limits
from chalicelib.model.definitions import digest
from chalicelib.model.fields import JsonObject, length_of
from chalicelib.model.progress import Failure, RemoteWork, StepState
from chalicelib.model.steps import Step

_SHORTEST_PAUSE = timedelta(seconds=1)
_LONGEST_PAUSE = timedelta(minutes=1)
# Before the timeout, so that work which has ended since the last poll does not count as timed out.
_LAST_LOOK_BEFORE = timedelta(seconds=5)


def call_action(
    interpreter: Interpreter, purpose: Purpose, step: Step, state: StepState, frame: Frame
) -> Result | None:
    """Make the step's call, or the several that remote work takes. Returns the result once, at the end."""
    if policy := interpreter.context.remote_policy(str(step.action), step.arguments):
        return _RemoteAttempt(interpreter, purpose, step, state, frame, policy).advance()
    return interpreter.call(purpose, step, state, frame, lambda: _uses(interpreter, step, state, frame))


def _uses(interpreter: Interpreter, step: Step, state: StepState, frame: Frame) -> list[Use]:
    return [Use(str(step.action), step.arguments, interpreter.scope(step, state, frame))]


class _RemoteAttempt:
    def __init__(
        self,
        interpreter: Interpreter,
        purpose: Purpose,
        step: Step,
        state: StepState,
        frame: Frame,
        policy: RemotePolicy,
    ) -> None:
        self._interpreter, self._purpose, self._step, self._state = interpreter, purpose, step, state
        self._frame, self._stops = frame, policy.stops
        self._timeout = step.timeout or policy.default_timeout
        if state.remote is None:
            since = state.attempt_started_at or interpreter.now
            until = since + length_of(self._timeout) if self._timeout else None
            # Release 1.0 left only `calling` or `carry` to show that a `job.run` had begun.
            state.remote = RemoteWork(since=since, until=until, requested=state.calling or bool(state.carry))
            state.carry = None
        self._work = state.remote

    def advance(self) -> Result | None:
        interpreter, state, work = self._interpreter, self._state, self._work
        halt = self._frame.halt or self._timed_out()
        if interpreter.is_calling(self._frame):
            # A start or a stop that was cut short would leave it unknown whether the work is running.
            if halt and work.handle and not work.stopping:
                interpreter.decision.stop.add(self._frame.path)
            return None
        if result := interpreter.take_result(state, self._frame):
            if self._is_over_after(result):
                has_failed = result.failure or work.stopping
                return self._end((halt or work.failure or result.failure) if has_failed else None, result)
        elif state.calling:  # its worker died
            state.calling, state.carry = False, None
        if ending := halt or work.failure:
            return self._stop(ending)
        # A signal may be what the action waits for.
        is_signalled = work.handle and work.signals != interpreter.inputs.signals
        if is_signalled or interpreter.is_due_or_wake(state.resume_at):
            self._call("poll" if work.handle else "find" if work.requested else "start")
        return None

    def _timed_out(self) -> Failure | None:
        if self._work.until is None or not self._interpreter.is_due_or_wake(self._work.until):
            return None
        message = f"Timed out after {self._timeout}."
        return self._interpreter.failure(self._step, self._frame, message, "timed_out")

    def _is_over_after(self, result: Result) -> bool:
        """Record the result of a call. True if it leaves nothing to wait for or to stop."""
        interpreter, state, work = self._interpreter, self._state, self._work
        if pending := result.pending:
            work.handle, work.waiting_for = interpreter.data.keep(pending.handle), pending.waiting_for
            state.link = pending.link or state.link
        if result.failure:
            return self._is_over_after_failure(result.failure, result)
        if work.faults:
            work.faults, state.last_error = 0, None
        if pending:
            pause = pending.poll_after or _bounded((interpreter.now - work.since) / 10)
            state.resume_at = interpreter.now + pause
            if work.until and interpreter.now < (last_look := work.until - _LAST_LOOK_BEFORE):
                state.resume_at = min(state.resume_at, last_look)
        elif result.again:  # the work has ended, and there are more of its items to list
            state.carry, state.resume_at = interpreter.data.keep(result.output), None
        return not (pending or result.again)

    def _is_over_after_failure(self, failure: Failure, result: Result) -> bool:
        state, work = self._state, self._work
        work.faults, state.carry = work.faults + 1, None
        if work.stopping:
            has_tries_left = work.faults < limits.REMOTE_STOP_TRIES and not self._interpreter.inputs.forced
        else:  # polls go on until the timeout
            has_tries_left = work.faults < limits.REMOTE_START_TRIES or work.handle is not None
        if result.again and has_tries_left:
            state.last_error = failure
            state.resume_at = self._interpreter.now + _bounded(_SHORTEST_PAUSE * 2 ** min(work.faults, 10))
            return False
        if work.stopping:
            self._log(f"The work could not be stopped, and may still be running. {failure.message}")
        elif result.may_be_running:
            work.failure = failure
            return False
        return True

    def _stop(self, ending: Failure) -> Result | None:
        state, work = self._state, self._work
        if not (work.requested and self._stops):
            if work.waiting_for:
                self._log(f"No longer waiting for {work.waiting_for}, which goes on.")
            return self._end(ending)
        if not work.stopping:
            work.stopping, work.faults = True, 0
            if work.handle:  # else a start has just failed, and its work needs time to be listed
                state.resume_at = None
        if self._interpreter.inputs.forced or self._interpreter.is_due_or_wake(state.resume_at):
            self._call("stop")
        return None

    def _call(self, phase: RemotePhase) -> None:
        interpreter, step, state, work = self._interpreter, self._step, self._state, self._work
        remote = RemoteCall(
            phase=phase,
            token=digest([interpreter.context.run_id, self._frame.path, self._frame.attempts]),
            handle=cast(JsonObject, interpreter.data.read(work.handle)) if work.handle else None,
            until=work.until,
        )
        # A service takes a repeated token only with the same parameters, so `now` stands still.
        frame = self._frame.with_names(now=lambda: work.since)
        if interpreter.start_call(
            self._purpose, step, state, frame, lambda: _uses(interpreter, step, state, frame), remote
        ):
            work.requested, work.signals = True, interpreter.inputs.signals

    def _end(self, failure: Failure | None, result: Result | None = None) -> Result:
        self._state.remote = self._state.carry = self._state.resume_at = None
        return (result or Result())._replace(failure=failure)

    def _log(self, message: str) -> None:
        self._interpreter.progress.write_log(self._interpreter.now, self._frame.label(self._step), message)


def _bounded(pause: timedelta) -> timedelta:
    return min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE)
