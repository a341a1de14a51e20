"""Checks the promises from the evidence alone. It imports nothing of Duebell's, and reads schedules for itself."""

from typing import NamedTuple

from tests.simulation.checker import (
    actions,
    gates,
    health,
    notifications,
    occurrences,
    queues,
    remote_work,
    retention,
    runs,
    timers,
    triggers,
)
from tests.simulation.checker.facts import Facts


class Violation(NamedTuple):
    promise: str
    what: str

    def __str__(self):
        return f"[{self.promise}] {self.what}"


def check_promises(evidence):
    """Each check gives (promise, what happened). A promise is its number in docs/promises.md, or a word."""
    if not evidence.is_complete:
        return [
            Violation("4", "The world did not settle."),
            *(Violation("errors", it) for it in evidence.errors[:1]),
        ]
    facts = Facts(evidence)
    checks = (
        *occurrences.CHECKS,
        *runs.CHECKS,
        *queues.CHECKS,
        *actions.CHECKS,
        *remote_work.CHECKS,
        *gates.CHECKS,
        *timers.CHECKS,
        *triggers.CHECKS,
        *notifications.CHECKS,
        *health.CHECKS,
        *retention.CHECKS,
    )
    violations = [Violation(*violation) for check in checks for violation in check(facts)]
    return violations + [Violation("errors", error) for error in evidence.errors]
