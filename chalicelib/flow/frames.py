"""A step's position in its run, and the names that its templates can see."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple, Self

from chalicelib.flow.decisions import Data
from chalicelib.model.definitions import Definition
from chalicelib.model.people import user_name
from chalicelib.model.progress import Failure, Status, StepState, Value
from chalicelib.model.runs import Run
from chalicelib.model.steps import Step
from chalicelib.timing import midnight

Lookup = Callable[[], object]
Siblings = tuple[Sequence[Step], Sequence[StepState]]


class Lazy(Mapping[str, object]):
    """Computes a value only when a template reads it: outputs may be large, and stored in S3."""

    def __init__(self, lookups: Mapping[str, Lookup]) -> None:
        self._lookups = lookups

    def __getitem__(self, name: str) -> object:
        return self._lookups[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._lookups

    def __iter__(self) -> Iterator[str]:
        return iter(self._lookups)

    def __len__(self) -> int:
        return len(self._lookups)


class Frame(NamedTuple):
    # Identifies the step and item within the run; the idempotency key derives from it.
    path: str
    names: Mapping[str, Lookup]
    # The run's root, or the state of the process that the step is in: it holds the variables.
    scope_root: StepState
    visible: tuple[Siblings, ...] = ()
    run_as: str | None = None
    item: str = ""  # for messages: "[3]"
    attempts: tuple[int, ...] = ()  # which attempt the step is in, and each set around it
    # Why no more work may start here.
    halt: Failure | None = None

    def inside(self, segment: str) -> Self:
        return self._replace(path=f"{self.path}/{segment}")

    def with_names(self, **names: Lookup) -> Self:
        return self._replace(names={**self.names, **names})

    def in_attempt(self, attempt: int) -> Self:
        return self._replace(attempts=(*self.attempts, attempt))

    def halted(self, halt: Failure | None) -> Self:
        return self if self.halt or halt is None else self._replace(halt=halt)

    def with_siblings(self, steps: Sequence[Step], states: Sequence[StepState]) -> Self:
        return self._replace(visible=(*self.visible, (steps, states)))

    def label(self, step: Step) -> str:
        return step.label + self.item

    def variables(self, data: Data) -> Lazy:
        return Lazy({name: partial(data.read, value) for name, value in self.scope_root.variables.items()})

    def steps(self, data: Data) -> Lazy:
        def step_view(state: StepState) -> Lazy:
            return Lazy(
                {"status": lambda: state.status.value, "output": lambda: data.read(state.output or Value())}
            )

        named = (found for siblings in self.visible for found in _named(*siblings))
        return Lazy({name: partial(step_view, state) for name, state in named})


def _named(
    steps: Sequence[Step], states: Sequence[StepState], parent: StepState | None = None
) -> Iterator[tuple[str, StepState]]:
    for index, step in enumerate(steps):
        # Steps that were never reached have no state: they are skipped if their set is over.
        unreached = StepState(status=Status.SKIPPED) if parent and parent.status.is_final else StepState()
        state = states[index] if index < len(states) else unreached
        if step.name:
            yield step.name, state
        if step.form != "for_each":
            yield from _named(step.members, state.steps, state)
        yield from _named(step.on_failure, state.compensation, state)


def run_names(run: Run, definition: Definition, url: str) -> dict[str, Lookup]:
    """The names that are the same for every step of a run, inside a process too."""
    zone = definition.zone

    def day_start(days: int) -> datetime:
        return midnight(run.day_in(zone) + timedelta(days=days), zone)

    return {
        "job": lambda: {"group": definition.job.group, "name": definition.job.name},
        "run": lambda: {"id": run.id, "user": user_name(run.user), "url": url},
        "scheduled_time": lambda: run.scheduled_time,
        "previous_time": lambda: (
            definition.schedule.previous(run.scheduled_time) if definition.schedule else None
        ),
        "today": partial(day_start, 0),
        "yesterday": partial(day_start, -1),
        "tomorrow": partial(day_start, 1),
    }
