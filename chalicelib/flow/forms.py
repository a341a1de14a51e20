"""The bodies of the simple step forms. `for_each` is in loops.py, and `wait_until` in waits.py."""

from functools import partial

from chalicelib.errors import Invalid
from chalicelib.flow.decisions import Purpose
from chalicelib.flow.frames import Frame
from chalicelib.flow.interpreter import DONE, Done, Interpreter, Outcome, failure_of
from chalicelib.flow.remote import call_action
from chalicelib.model import limits
from chalicelib.model.fields import JsonObject, json_text
from chalicelib.model.parameters import bind
from chalicelib.model.progress import Failure, StepState
from chalicelib.model.steps import Step
from chalicelib.templates import render
from chalicelib.timing import parse_duration


def action(
    interpreter: Interpreter, step: Step, state: StepState, frame: Frame, purpose: Purpose = "act"
) -> Outcome:
    result = call_action(interpreter, purpose, step, state, frame)
    if result is None:
        return None
    interpreter.set_output(state, result.output)
    return result.failure or DONE


def serial(interpreter: Interpreter, step: Step, state: StepState, frame: Frame) -> Outcome:
    return interpreter.serial(step.steps, state.steps, frame)


def parallel(interpreter: Interpreter, step: Step, state: StepState, frame: Frame) -> Outcome:
    state.steps += [StepState() for _ in step.parallel[len(state.steps) :]]
    members = list(zip(step.parallel, state.steps, strict=True))

    def own_failure() -> Failure | None:
        failures = (
            failure_of(member, member_state, frame)
            for member, member_state in members
            if not member_state.interrupted
        )
        return next(filter(None, failures), None)

    def advance_all(halt: Failure | None) -> None:
        for index, (member, member_state) in enumerate(members):
            interpreter.step(member, member_state, frame.halted(halt).inside(member.name or str(index)))

    if not (step.fail_fast and own_failure()):
        advance_all(None)
    if step.fail_fast and (failure := own_failure()):
        advance_all(Failure(kind="cancelled", message=f"Stopped because {failure.step} failed."))
    if not all(member_state.status.is_final for member_state in state.steps):
        return None
    return own_failure() or next(filter(None, (failure_of(*member, frame) for member in members)), DONE)


def process(interpreter: Interpreter, step: Step, state: StepState, frame: Frame) -> Outcome:
    called = interpreter.context.definition.processes[str(step.process)]
    if state.params is None:
        if interpreter.inputs.is_disabled(called.name):
            raise Invalid(f"The process {called.name!r} is disabled.")
        try:
            given = _rendered(interpreter, step, state, frame, step.arguments)
            state.params = interpreter.data.keep(bind(called.params, given))
        except Invalid as error:
            raise error.under("with") from None
    # Pass only the typed parameters: the process may have more rights than its caller.
    inner = frame._replace(
        names={"params": partial(interpreter.data.read, state.params)},
        scope_root=state,
        visible=((called.steps, state.steps),),
        run_as=called.run_as or frame.run_as,
    )
    outcome = interpreter.serial(called.steps, state.steps, inner)
    if isinstance(outcome, Done):
        state.output = state.steps[-1].output
    return outcome


def sleep(interpreter: Interpreter, step: Step, state: StepState, frame: Frame) -> Outcome:
    if state.resume_at is None:
        length = parse_duration(render(step.sleep, interpreter.scope(step, state, frame)))
        state.resume_at = length.add_to(interpreter.now, interpreter.context.definition.zone)
    return frame.halt or (DONE if interpreter.is_due_or_wake(state.resume_at) else None)


def assign(interpreter: Interpreter, step: Step, state: StepState, frame: Frame) -> Outcome:
    if step.scope == "shared":
        return _share(interpreter, step, state, frame)
    values = _rendered(interpreter, step, state, frame, step.assign or {})
    frame.scope_root.variables |= {name: interpreter.data.keep(value) for name, value in values.items()}
    interpreter.progress.changes += 1
    return DONE


def _share(interpreter: Interpreter, step: Step, state: StepState, frame: Frame) -> Outcome:
    if state.carry is None:
        if interpreter.progress.sharing is not None:
            return frame.halt  # one branch at a time, or an update could be lost
        # Render once and save, so that `shared.n + 1` adds one even if the write is retried.
        values = _rendered(interpreter, step, state, frame, step.assign or {})
        for name, value in values.items():
            if len(json_text(value).encode()) > limits.VARIABLE_BYTES:
                raise Invalid(f"shared.{name} is over the limit of {limits.VARIABLE_BYTES // limits.KB} KB.")
        state.carry, interpreter.progress.sharing = interpreter.data.keep(values), frame.path
    result = interpreter.call("share", step, state, frame, list)
    if result is None:
        return None
    interpreter.progress.sharing = None
    interpreter.progress.changes += 1
    return result.failure or DONE


def _rendered(
    interpreter: Interpreter, step: Step, state: StepState, frame: Frame, values: JsonObject
) -> JsonObject:
    scope = interpreter.scope(step, state, frame)
    return {name: render(value, scope) for name, value in values.items()}
