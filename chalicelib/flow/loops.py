"""`for_each`: select the items once, then iterate over them."""

from functools import partial
from typing import Any

from chalicelib.errors import Invalid
from chalicelib.flow import forms
from chalicelib.flow.decisions import Use
from chalicelib.flow.frames import Frame
from chalicelib.flow.interpreter import DONE, Done, Interpreter, Outcome, failure_of
from chalicelib.model import limits
from chalicelib.model.fields import Json, json_text
from chalicelib.model.progress import FailedItem, Failure, Item, Loop, Selection, StepState, Value
from chalicelib.model.steps import ActionUse, Step, interval_of
from chalicelib.templates import evaluate, render

MAX_ACTIVE_ITEMS = 200


def for_each(interpreter: Interpreter, step: Step, state: StepState, frame: Frame) -> Outcome:
    if state.loop is None:
        selection = _select(interpreter, step, state, frame)
        if not isinstance(selection, Selection):
            return selection
        interpreter.progress.loops += 1
        state.loop, state.helper = (
            Loop(id=interpreter.progress.loops, selection=selection, total=selection.total),
            None,
        )
    loop = state.loop
    outcome = (_transact if step.mode == "one_transaction" else _iterate)(
        interpreter, step, state, frame, loop
    )
    if outcome is not None:
        interpreter.set_output(
            state, {"total": loop.total, "succeeded": loop.succeeded, "failed": loop.failed}
        )
    return outcome


def _select(
    interpreter: Interpreter, step: Step, state: StepState, frame: Frame
) -> Selection | Failure | None:
    source = step.for_each
    if isinstance(source, ActionUse):
        source_step = Step.model_construct(name=step.name, action=source.action, arguments=source.arguments)
        helper = state.helper = state.helper or StepState()
        interpreter.step(source_step, helper, frame.inside("source"), partial(forms.action, purpose="select"))
        if not helper.status.is_final:
            return None
        return failure_of(source_step, helper, frame) or Selection.from_stored(
            interpreter.data.read(helper.output or Value())
        )
    scope = interpreter.scope(step, state, frame)
    items = evaluate(source, scope) if isinstance(source, str) else render(source, scope)
    if not isinstance(items, list):
        raise Invalid(f"for_each needs a list, but got {json_text(items)[:80]}.")
    return interpreter.data.keep_selection(enumerate(items))


def _iterate(interpreter: Interpreter, step: Step, state: StepState, frame: Frame, loop: Loop) -> Outcome:
    def has_more() -> bool:
        stopped = frame.halt or (step.mode == "until_first_failure" and loop.failed)
        return not stopped and loop.taken < loop.selection.total

    for item in list(loop.active):
        _advance_item(interpreter, step, frame, loop, item)
    if loop.handed_over:
        _space_out(interpreter, step, loop)
    while has_more() and _has_room(interpreter, step, frame, loop) and _is_next_due(interpreter, loop):
        if interpreter.items_left <= 0:
            interpreter.wake(interpreter.now)
            break
        interpreter.items_left -= 1
        _advance_item(interpreter, step, frame, loop, _next_item(interpreter, step, loop))
        _space_out(interpreter, step, loop)
    if loop.active or has_more():
        return None
    if frame.halt and loop.succeeded < loop.total:
        return frame.halt
    first = loop.first_failure
    if first is None or step.tolerates(loop.failed, loop.total):
        return DONE
    summary = f"{loop.failed:,} of {loop.total:,} items failed. The first, at {first.step}: {first.message}"
    return interpreter.failure(step, frame, summary)


def _has_room(interpreter: Interpreter, step: Step, frame: Frame, loop: Loop) -> bool:
    """Nested loops multiply, and each decision copies and saves every active item. Any loop may have one."""
    is_crowded = frame.item and loop.active and interpreter.active_items >= MAX_ACTIVE_ITEMS
    return len(loop.active) < step.concurrency and not is_crowded


def _is_next_due(interpreter: Interpreter, loop: Loop) -> bool:
    if loop.handed_over:
        return False
    if interpreter.is_due_or_wake(loop.next_at):
        return True
    interpreter.decision.is_pacing = True
    return False


def _space_out(interpreter: Interpreter, step: Step, loop: Loop) -> None:
    """Count from the latest start, so that a delay is never made up for by a burst."""
    if step.rate:
        loop.next_at = interpreter.now + interval_of(step.rate)
        loop.handed_over = interpreter.decision.needs_fresh_worker


def _next_item(interpreter: Interpreter, step: Step, loop: Loop) -> Item:
    while loop.line >= len(interpreter.data.read_part(loop.selection, loop.part)):
        loop.part, loop.line = loop.part + 1, 0
    index, _, *done = interpreter.data.read_part(loop.selection, loop.part)[loop.line]
    states = [StepState.from_stored(state) for state in done[0]] if done else []
    item = Item(index=index, part=loop.part, line=loop.line, steps=states)
    if loop.aborted:
        # As if each write had been tried and had failed, so that only its on_failure is left to run.
        item.steps = [
            StepState(started_at=interpreter.now, attempts=1, error=loop.aborted) for _ in step.steps
        ]
    loop.line, loop.taken = loop.line + 1, loop.taken + 1
    loop.active.append(item)
    interpreter.active_items += 1
    return item


def _advance_item(interpreter: Interpreter, step: Step, frame: Frame, loop: Loop, item: Item) -> None:
    def content() -> Any:
        return interpreter.data.read_part(loop.selection, item.part)[item.line][1]

    steps = (
        [inner.model_copy(update={"run_always": True}) for inner in step.steps]
        if loop.aborted
        else step.steps
    )
    inner = _item_frame(frame, item.index).with_names(item=content).with_siblings(steps, item.steps)
    outcome = interpreter.serial(steps, item.steps, inner)
    if outcome is None:
        return
    loop.active = [other for other in loop.active if other is not item]
    interpreter.active_items -= 1
    if isinstance(outcome, Done):
        loop.succeeded += 1
        return
    loop.failed += 1
    loop.first_failure = loop.first_failure or outcome
    states: Json = [state.as_stored() for state in item.steps]
    failed = FailedItem(
        loop=loop.id,
        step=frame.label(step),
        index=item.index,
        item=interpreter.data.keep(content()),
        error=outcome,
        steps=interpreter.data.keep(states) if any(state.has_work_done for state in item.steps) else None,
    )
    interpreter.progress.failures.tail += json_text(failed.as_stored()) + "\n"


def _item_frame(frame: Frame, index: int) -> Frame:
    return frame._replace(path=f"{frame.path}[{index}]", item=f"{frame.item}[{index}]")


def _transact(interpreter: Interpreter, step: Step, state: StepState, frame: Frame, loop: Loop) -> Outcome:
    helper = state.helper = state.helper or StepState()
    if loop.aborted is None:
        commit_step = Step.model_construct(name=step.name, action="transaction")
        interpreter.step(commit_step, helper, frame.inside("commit"), partial(_commit, step, frame, loop))
        if not helper.status.is_final:
            return None
        loop.aborted = failure_of(commit_step, helper, frame)
        if loop.aborted is None:
            loop.succeeded = loop.taken = loop.total
            return DONE
    # Once the transaction has been tried, it must be compensated even after a cancel.
    was_tried = helper.attempts and loop.total <= limits.TRANSACTION_WRITES and not interpreter.inputs.forced
    if _iterate(interpreter, step, state, frame._replace(halt=None) if was_tried else frame, loop) is None:
        return None
    return frame.halt if helper.interrupted and frame.halt else loop.aborted


def _commit(
    step: Step,
    outer: Frame,
    loop: Loop,
    interpreter: Interpreter,
    commit_step: Step,
    helper: StepState,
    frame: Frame,
) -> Outcome:
    def writes() -> list[Use]:
        uses = []
        for part in range(loop.selection.parts):
            for index, content, *_ in interpreter.data.read_part(loop.selection, part):
                at_item = _item_frame(outer, index).with_names(item=partial(_identity, content))
                for place, write in enumerate(step.steps):
                    scope = interpreter.scope(write, helper, at_item.inside(write.name or str(place)))
                    if write.condition is None or evaluate(write.condition, scope):
                        uses.append(Use(str(write.action), write.arguments, scope))
                if len(uses) > limits.TRANSACTION_WRITES:
                    raise Invalid(
                        f"One transaction makes at most {limits.TRANSACTION_WRITES} writes, "
                        f"and these {loop.total:,} items need more. Nothing was written."
                    )
        return uses

    result = interpreter.call("commit", commit_step, helper, frame, writes)
    return None if result is None else result.failure or DONE


def _identity(content: Json) -> Json:
    return content
