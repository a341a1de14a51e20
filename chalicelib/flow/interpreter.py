"""What all forms of step share: starting, attempts, timeouts, retries, compensation and calls."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, TypeAlias

from chalicelib.errors import Invalid
from chalicelib.flow.decisions import (
    Call,
    Data,
    Decision,
    Inputs,
    Purpose,
    RemoteCall,
    RemotePolicy,
    Result,
    Use,
)
from chalicelib.flow.frames import Frame, Lazy, Lookup
from chalicelib.model import limits
from chalicelib.model.definitions import Definition, digest
from chalicelib.model.fields import Json, length_of
from chalicelib.model.progress import (
    MESSAGE_CHARACTERS,
    Failure,
    FailureKind,
    Progress,
    RequestFailure,
    Status,
    StepState,
)
from chalicelib.model.steps import Form, Retry, Step
from chalicelib.templates import Scope, TemplateError, evaluate
from chalicelib.timing import utc_text

MAX_CONCURRENT_CALLS = 200
# Bounded, so that a loop without calls still saves and renews its lease.
MAX_ITEMS_PER_DECISION = 200
_WAIT_FOR_MEMORY = timedelta(seconds=2)
_REMOTE_REQUEST_SECONDS = 60
_POSTPONEMENT = timedelta(seconds=30)


class Done:
    pass


DONE = Done()
# How an attempt ended; None while it is in progress.
Outcome: TypeAlias = Done | Failure | None
Body: TypeAlias = Callable[["Interpreter", Step, StepState, Frame], Outcome]


class RunContext(NamedTuple):
    """The inputs that are constant for the whole run."""

    definition: Definition
    origin: str
    names: Mapping[str, Lookup]
    params: Lookup
    data: Data
    run_id: str
    # Given an action and its `with`. None if it ends within one call.
    remote_policy: Callable[[str, Mapping[str, Json]], RemotePolicy | None]


class Interpreter:
    """Makes one decision: walks the steps, and updates its own copy of the progress."""

    def __init__(
        self, context: RunContext, progress: Progress, inputs: Inputs, bodies: Mapping[Form, Body]
    ) -> None:
        self.context, self.data, self.inputs, self.now = context, context.data, inputs, inputs.now
        self.progress = progress
        self.decision = Decision(progress)
        self.items_left = MAX_ITEMS_PER_DECISION
        self.active_items = sum(len(it.loop.active) for it in progress.root.unfinished() if it.loop)
        self._bodies = bodies
        self._results = dict(inputs.results)
        self._running = set(inputs.running)
        self._busy_calls = 0

    def step(self, step: Step, state: StepState, frame: Frame, body: Body | None = None) -> None:
        """Advance the step as far as possible."""
        if state.status.is_final or not (state.started_at or self._start(step, state, frame)):
            return
        busy_before = self._busy_calls
        if state.error is None:
            outcome = self._attempt(step, state, frame, body or self._bodies[step.form])
            if isinstance(outcome, Done):
                state.finish(Status.SUCCESSFUL, self.now)
                return
            if outcome:
                state.error, state.interrupted = outcome, outcome is frame.halt
        if state.error and self._compensated(step, state, frame, state.error):
            cancelled = state.interrupted and state.error.kind == "cancelled"
            state.finish(Status.CANCELLED if cancelled else Status.ERROR, self.now)
            return
        state.status = Status.PROCESSING if self._busy_calls > busy_before else Status.WAITING

    def serial(self, steps: Sequence[Step], states: list[StepState], frame: Frame) -> Outcome:
        failure: Failure | None = None
        for index, step in enumerate(steps):
            if index == len(states):
                states.append(StepState())
            state = states[index]
            if failure and not step.run_always and not state.status.is_final:
                state.status = Status.SKIPPED
            self.step(step, state, frame.inside(step.name or str(index)))
            if not state.status.is_final:
                return None
            failure = failure or failure_of(step, state, frame)
        return failure or DONE

    def call(
        self, purpose: Purpose, step: Step, state: StepState, frame: Frame, uses: Callable[[], Sequence[Use]]
    ) -> Result | None:
        """Start the step's call, or check on it. Returns its result once, when it has finished."""
        if self.is_calling(frame):
            if frame.halt:
                self.decision.stop.add(frame.path)
            return None
        if result := self.take_result(state, frame):
            if result.postponed and state.attempt_started_at and not frame.halt:
                self._postpone(state)
                return None
            if not result.again:
                return result._replace(failure=frame.halt) if result.failure and frame.halt else result
            state.carry, state.resume_at = self.data.keep(result.output), None
        elif state.calling:
            state.calling = False
            if purpose != "share":  # rewriting the same variables is idempotent, so that is repeated
                return Result(failure=self.failure(step, frame, "The worker died during the call.", "lost"))
        if frame.halt:
            return Result(failure=frame.halt)
        if self.is_due_or_wake(state.resume_at):
            self.start_call(purpose, step, state, frame, uses)
        return None

    def is_calling(self, frame: Frame) -> bool:
        """Whether this worker is making the step's call. If so, the step and its sets count as processing."""
        is_running = frame.path in self._running
        self._busy_calls += is_running
        return is_running

    def take_result(self, state: StepState, frame: Frame) -> Result | None:
        if result := self._results.pop(frame.path, None):
            state.calling = False
        return result

    def start_call(
        self,
        purpose: Purpose,
        step: Step,
        state: StepState,
        frame: Frame,
        uses: Callable[[], Sequence[Use]],
        remote: RemoteCall | None = None,
    ) -> bool:
        """False if there is no room for it now."""
        seconds = _remote_seconds(remote) if remote else _seconds(step)
        if not self._can_start_call(step, frame, seconds):
            return False
        call = Call(
            path=frame.path,
            label=frame.label(step),
            purpose=purpose,
            uses=uses(),
            key=self._key(step, frame),
            attempt=state.attempts,
            seconds=seconds,
            run_as=frame.run_as,
            carry=self.data.read(state.carry) if state.carry else None,
            in_process=frame.scope_root is not self.progress.root,
            remote=remote,
        )
        self.decision.start.append(call)
        self._running.add(frame.path)
        self._busy_calls += 1
        state.calling = True
        return True

    def scope(self, step: Step, state: StepState, frame: Frame) -> Scope:
        names: dict[str, Lookup] = {
            **self.context.names,
            "now": lambda: self.now,
            **frame.names,
            "vars": lambda: frame.variables(self.data),
            "steps": lambda: frame.steps(self.data),
            "step": lambda: {"attempt": max(state.attempts, 1), "key": self._key(step, frame)},
        }
        return Scope(Lazy(names), self.context.definition.zone)

    def is_due_or_wake(self, time: datetime | None) -> bool:
        """Whether the time has been reached. If not, schedule a wake-up for it."""
        if time is None or time <= self.now:
            return True
        self.wake(time)
        return False

    def wake(self, time: datetime) -> None:
        self.decision.wake_at = min(time, self.decision.wake_at or time)

    def failure(self, step: Step, frame: Frame, message: str, kind: FailureKind = "failed") -> Failure:
        return Failure(kind=kind, message=message[:MESSAGE_CHARACTERS], step=frame.label(step))

    def set_output(self, state: StepState, output: Json) -> None:
        state.output = None if output is None else self.data.keep(output)

    def _start(self, step: Step, state: StepState, frame: Frame) -> bool:
        if frame.halt:
            state.status, state.interrupted = Status.SKIPPED, True
            return False
        try:
            if step.condition is not None and not evaluate(step.condition, self.scope(step, state, frame)):
                state.status = Status.SKIPPED
                return False
        except TemplateError as error:
            state.error = self.failure(step, frame, f"if: {error}")
            self.progress.write_log(self.now, frame.label(step), state.error.message)
        state.started_at = self.now
        return True

    def _attempt(self, step: Step, state: StepState, frame: Frame, body: Body) -> Outcome:
        if state.attempt_started_at is None:
            if frame.halt:
                return frame.halt
            if not self.is_due_or_wake(state.resume_at) or (
                step.form == "action" and not self._can_start_call(step, frame, _seconds(step))
            ):
                return None
            state.begin_attempt(self.now)
        inner = frame.in_attempt(state.attempts).halted(self._timed_out(step, state, frame))
        try:
            outcome = body(self, step, state, inner)
        except (TemplateError, Invalid) as error:
            outcome = self.failure(step, frame, str(error))
        if not isinstance(outcome, Failure):
            return outcome
        state.attempt_started_at = None
        # A job's `retry` is for calls that fail. It must not ask people again until one says yes.
        inherits = step.form == "action" and step.action != "approval"
        retry = step.retry or (self.context.definition.job.retry if inherits else None) or Retry()
        # A loop that failed for its items is judged by the first of them.
        cause = (outcome.kind == "failed" and state.loop and state.loop.first_failure) or outcome
        status, retry_after = (
            (cause.status, cause.retry_after) if isinstance(cause, RequestFailure) else (None, None)
        )
        again, note = frame.halt is None and state.attempts < retry.attempts, ""
        if again and not retry.covers(cause.kind, status):
            again, note = False, " (Not retried: `only` does not list this.)"
        if again:
            state.last_error, state.resume_at = (
                outcome,
                self.now + retry.delay_after(state.attempts, retry_after),
            )
            self.wake(state.resume_at)
            note = f" (Attempt {state.attempts} of {retry.attempts}; the next is at {utc_text(state.resume_at)}.)"
        if again or outcome.step == frame.label(step):
            self.progress.write_log(self.now, frame.label(step), outcome.message + note)
        return None if again else outcome

    def _timed_out(self, step: Step, state: StepState, frame: Frame) -> Failure | None:
        # A wait's timeout bounds only the waiting, and waits.py enforces it.
        if step.timeout is None or step.form == "wait_until" or state.attempt_started_at is None:
            return None
        if not self.is_due_or_wake(state.attempt_started_at + length_of(step.timeout)):
            return None
        if state is self.progress.root:
            return Failure(kind="timed_out", message=f"The run timed out after {step.timeout}.")
        return self.failure(step, frame, f"Timed out after {step.timeout}.", "timed_out")

    def _compensated(self, step: Step, state: StepState, frame: Frame, error: Failure) -> bool:
        if not step.on_failure or not state.attempts:
            return True
        # Compensation is the one thing that still starts after a timeout, or a cancel that is not forced.
        halt = frame.halt if self.inputs.forced else None
        shown = {"kind": error.kind, "message": error.message, "step": error.step}
        inner = frame.inside("on_failure").with_names(error=lambda: shown)._replace(halt=halt)
        return self.serial(step.on_failure, state.compensation, inner) is not None

    def _can_start_call(self, step: Step, frame: Frame, seconds: float) -> bool:
        if seconds > self.inputs.seconds_left:
            self.decision.needs_fresh_worker = True
            return False
        if len(self._running) >= MAX_CONCURRENT_CALLS:
            return False
        if step.action != "python" or self.inputs.reserve_process(frame.path):
            return True
        if not self._running:  # other runs hold the memory, and another invocation may have some
            self.wake(self.now + _WAIT_FOR_MEMORY)
        return False

    def _postpone(self, state: StepState) -> None:
        if state.carry is None:  # the attempt has done nothing yet, so it and its timeout start afresh
            state.attempts, state.attempt_started_at = state.attempts - 1, None
        state.resume_at = self.now + _POSTPONEMENT
        self.wake(state.resume_at)

    def _key(self, step: Step, frame: Frame) -> str:
        # Includes the call's text, so that a retry after an edit gets a new idempotency key.
        return digest([self.context.origin, frame.path, step.action, step.arguments])


def failure_of(step: Step, state: StepState, frame: Frame) -> Failure | None:
    """The failure that a finished step propagates to its set, if any."""
    if state.interrupted:
        return frame.halt or state.error or Failure(kind="timed_out", message="The time was up.")
    return None if step.continue_on_error else state.error


def _seconds(step: Step) -> float:
    if step.timeout is None:
        return limits.ACTION_TIMEOUT_DEFAULT_SECONDS
    return min(length_of(step.timeout).total_seconds(), limits.ACTION_TIMEOUT_SECONDS)


def _remote_seconds(remote: RemoteCall) -> float:
    """The step's timeout bounds the whole wait. A poll may read results; the others hold up a cancel."""
    return limits.ACTION_TIMEOUT_DEFAULT_SECONDS if remote.phase == "poll" else _REMOTE_REQUEST_SECONDS
