"""A job's one verdict. The API, and through it the CLI and the pages, and the notifier all ask here."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from chalicelib.model.documents import Event
from chalicelib.model.jobs import JobState
from chalicelib.model.monitor import EVENT_OF_PROBLEM, FAILURE_EVENTS
from chalicelib.model.runs import Run
from chalicelib.model.summaries import reason_of

# Worst first.
HealthStatus = Literal["blocked", "failing", "late", "behind", "ok"]

_FAILURES: dict[Event, str] = {
    "error": "A run failed.",
    "missed": "A run was missed.",
    "overrun": "A run was skipped, since an earlier one was unfinished.",
}


class Verdict(NamedTuple):
    status: HealthStatus
    reason: str | None
    run: str | None


def verdict(job: JobState) -> Verdict:
    return next(_troubles(job), Verdict("ok", None, None))


def explained(health: Verdict, run: Run | None, *, may_read: bool) -> Verdict:
    """With the words of the verdict's run, as far as the reader may see them."""
    if run and health.status == "failing":
        return health._replace(reason=reason_of(run, may_read=may_read) or health.reason)
    if run and health.status == "blocked" and may_read and (failing := run.progress.failing_check()):
        return health._replace(reason=f"{health.reason} {failing.error.step}: {failing.error.message}")
    return health


def _troubles(job: JobState) -> Iterator[Verdict]:
    yield from _found(job, "blocked")
    # An error comes before a skip, which may only have followed from it.
    for event in FAILURE_EVENTS:
        if job.failure_streak and (run := job.failure_streak.runs.get(event)):
            yield Verdict("failing", _FAILURES[event], run)
    yield from _found(job, "late")
    yield from _found(job, "behind")


def _found(job: JobState, status: HealthStatus) -> Iterator[Verdict]:
    for problem, event in EVENT_OF_PROBLEM.items():
        if event == status and (finding := job.findings.get(problem)):
            yield Verdict(status, finding.reason, finding.run)
