"""Builds a retry's initial progress, in which all that succeeded in the previous run is already done.

The job may have been edited in between. A step is the same step if it has the same name or, lacking one,
the same text; an unnamed set is identified by its form and its position among sets of that form.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from chalicelib.flow.decisions import Data
from chalicelib.model.definitions import Definition, digest
from chalicelib.model.progress import Entry, Loop, Progress, Status, StepState, Value
from chalicelib.model.steps import Step


class PreviousRun(NamedTuple):
    definition: Definition
    progress: Progress
    failed_items: Mapping[tuple[int, int], Value | None]  # the state of their steps, by loop and index


def resumed(previous: PreviousRun, definition: Definition, data: Data) -> Progress:
    """Large values are copied, since the previous run may be purged before this one."""
    old, copier = previous.progress, _StateCopier(previous, definition, data)
    steps = copier.serial(previous.definition.job.steps, old.root.steps, definition.job.steps)
    return Progress(root=StepState(steps=steps, variables=copier.variables(old.root)), loops=old.loops)


@dataclass(frozen=True)
class _StateCopier:
    previous: PreviousRun
    definition: Definition
    data: Data

    def serial(
        self, old_steps: Sequence[Step], old_states: Sequence[StepState], steps: Sequence[Step]
    ) -> list[StepState]:
        before = dict(zip(_identities(old_steps), zip(old_steps, old_states, strict=False), strict=False))
        states: list[StepState] = []
        for identity, step in zip(_identities(steps), steps, strict=True):
            state = self.step(*before[identity], step) if identity in before else StepState()
            follows_unfinished = not all(done.status.is_final for done in states)
            # A clean-up step must run again after the retried work, and a skipped step's `if` is re-evaluated.
            states.append(
                StepState() if follows_unfinished and (step.run_always or _was_skipped(state)) else state
            )
        return states

    def step(self, old_step: Step, old: StepState, step: Step) -> StepState:
        if old_step.form != step.form or old_step.process != step.process:
            return StepState()
        # A step that an earlier retry never reached may still hold what was carried into that one.
        if old.started_at is None and not old.has_work_done:
            stays_skipped = _was_skipped(old) and not old.interrupted and old_step == step
            return old if stays_skipped else StepState()
        approvals = [it == "approval" for it in self.actions_in(step)] if self.is_edited else []
        if approvals and all(approvals):
            return StepState()  # what was approved is not what would now run
        if old.status is Status.SUCCESSFUL and (old_step == step or not step.members) and not any(approvals):
            return self.copy(old)
        state = StepState(variables=self.variables(old))
        if step.form == "for_each":
            state.loop = self.remaining_loop(old.loop, old_step, step) if old.loop else None
        elif step.process:
            old_steps = self.previous.definition.processes[step.process].steps
            state.steps = self.serial(old_steps, old.steps, self.definition.processes[step.process].steps)
        elif step.form != "wait_until":
            state.steps = self.serial(old_step.members, old.steps, step.members)
        elif old.wait and old.wait.met:
            state.wait = replace(old.wait, checked=self.value(old.wait.checked))
            state.steps = self.serial(old_step.steps, old.steps, step.steps)
        return state

    @cached_property
    def is_edited(self) -> bool:
        old, new = self.previous.definition, self.definition
        return (old.job, old.processes) != (new.job, new.processes)

    def actions_in(self, step: Step) -> Iterator[str]:
        """Those that it and its members call, in processes too."""
        if step.action:
            yield step.action
        for member in self.definition.processes[step.process].steps if step.process else step.members:
            yield from self.actions_in(member)

    def copy(self, old: StepState) -> StepState:
        steps, compensation = [*map(self.copy, old.steps)], [*map(self.copy, old.compensation)]
        return replace(
            old, output=self.value(old.output), steps=steps, compensation=compensation, params=None
        )

    def remaining_loop(self, loop: Loop, old_step: Step, step: Step) -> Loop:
        active = {item.index: item.steps for item in loop.active}

        def item_state(entry: Entry, *, was_taken: bool) -> list[StepState] | None:
            """The state of the item's steps; None if it succeeded."""
            index, _, *carried = entry
            stored: Any = carried[0] if carried else []
            if index in active:
                return active[index]
            if was_taken:
                if (loop.id, index) not in self.previous.failed_items:
                    return None
                stored = self.data.read(self.previous.failed_items[loop.id, index] or Value(data=[]))
            return [StepState.from_stored(state) for state in stored]

        def unfinished() -> Iterator[Entry]:
            for part in range(loop.selection.parts):
                for line, entry in enumerate(self.data.read_part(loop.selection, part)):
                    if (
                        old := item_state(entry, was_taken=(part, line) < (loop.part, loop.line))
                    ) is not None:
                        states = self.serial(old_step.steps, old, step.steps) if old else []
                        yield [*entry[:2], [state.as_stored() for state in states]] if states else entry[:2]

        selection = self.data.keep_selection(unfinished() if loop.succeeded < loop.total else ())
        return Loop(id=loop.id, selection=selection, total=loop.total, succeeded=loop.succeeded)

    def variables(self, old: StepState) -> dict[str, Value]:
        return {name: self.data.keep(self.data.read(value)) for name, value in old.variables.items()}

    def value(self, value: Value | None) -> Value | None:
        return self.data.keep(self.data.read(value)) if value else None


def _was_skipped(state: StepState) -> bool:
    return state.status is Status.SKIPPED


def _identities(steps: Sequence[Step]) -> Iterator[tuple[str, int]]:
    seen: Counter[str] = Counter()
    for step in steps:
        is_set = step.members or step.process
        identity = step.name or (f"{step.form} {step.process}" if is_set else digest(step.as_written()))
        seen[identity] += 1
        yield identity, seen[identity]
