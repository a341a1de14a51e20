"""Promises 2 and 4, and keys."""

from collections import defaultdict

from tests.simulation.checker.facts import FINAL
from tests.simulation.machine import HOUR, text_of, time_of

# Far longer than any run here takes, and far shorter than a wait that was not woken.
_SETTLED_AFTER = 12 * HOUR
_OUTCOME = ("status", "cause", "reason", "started_at", "finished_at", "missed")
# What only a run's worker may write. Others ask for a cancel, set variables, and move the wake time.
_WORKERS_OWN = ("progress", "progress_key", "lease_until", "started_at", "finished_at", "kept_until")


def once_each(facts):
    for run in facts.runs.values():
        facts.evidence.counts["runs"] += not run.was_withdrawn
        for name in ("started_at", "finished_at"):
            if sum(name in (it.after or {}) and name not in (it.before or {}) for it in run.writes) > 1:
                yield "1", f"{run.id} got its {name} twice."
        if not run.successor and text_of(run.time)[:19].replace("-", "").replace(":", "") not in run.id:
            yield "1", f"{run.id} is for {text_of(run.time)}, so a search by time would miss it."
    for request in facts.acknowledged("run", "retry"):
        if request.answer[0].id not in facts.runs:
            yield "1", f"{request.answer[0].id} was acknowledged, but never recorded."


def none_early(facts):
    asked_for = {
        it.answer[0].id: it.details["at"] for it in facts.acknowledged("run") if not it.details["key"]
    }
    for run in facts.runs.values():
        if run.start:
            by_its_clock = run.start.time + run.start.thread.invocation.skew
            started = min(by_its_clock, time_of(run.start.after["started_at"]))
            if started < max(run.time, asked_for.get(run.id) or 0):
                yield "2", f"{run.id} started at {text_of(started)}."


def all_end(facts):
    for run in facts.runs.values():
        if run.was_withdrawn:
            continue
        if run.end is None or run.end.time > facts.evidence.faults_end + _SETTLED_AFTER:
            yield "4", f"{run.id} did not end in time; it was last {run.item['status']}."
            continue
        for write in run.writes:
            if (
                write.order > run.end.order
                and write.after
                and _outcome(write.after) != _outcome(run.end.after)
            ):
                yield "4", f"{write.thread.name} changed the outcome of {run.id} to {write.after['status']}."
                break


def _outcome(item):
    return [item.get(name) for name in _OUTCOME]


def one_worker_at_a_time(facts):
    for run in facts.runs.values():
        holder = None
        for write in (write for write in run.writes if write.before and write.after):
            before, after, thread = write.before, write.after, write.thread
            if before.get("token") != after.get("token"):
                holder = thread
                if before.get("lease_until", "") > text_of(write.time + thread.invocation.skew):
                    yield "4", f"{thread.name} took {run.id} from a worker whose lease had not ended."
            elif thread is not holder and any(before.get(it) != after.get(it) for it in _WORKERS_OWN):
                yield "4", f"{thread.name} wrote to {run.id} without holding it."


def skipped_with_reason(facts):
    for run in facts.runs.values():
        if run.item.get("cause") == "overlap":
            others = (
                it for it in facts.runs_of(run.job) if it is not run and it.writes[0].order < run.end.order
            )
            if all(it.end and it.end.time < run.end.thread.began for it in others):
                yield "1", f"{run.id} was skipped for overlap, but no other run was unfinished."


def one_run_a_key(facts):
    by_key = defaultdict(set)
    for run in (run for run in facts.runs.values() if not (run.is_timer or run.successor)):
        by_key[run.job, run.item.get("key")].add(run.id)
    for request in facts.acknowledged("run"):
        by_key[request.subject, request.details["key"]].add(request.answer[0].id)
    for (job, key), run_ids in by_key.items():
        if key and len(run_ids) > 1:
            yield "key", f"The key {key} of {job} made {sorted(run_ids)}."


def cancels_hold(facts):
    for request in facts.acknowledged("cancel"):
        run = facts.runs[request.answer.id]
        if run.start and run.start.order > request.order:
            yield "6", f"{run.id} started after its cancel was acknowledged."
        if request.answer.status not in FINAL and not run.first(lambda item: "cancel" in item):
            yield "6", f"The cancel of {run.id} was acknowledged, but never recorded."


CHECKS = (
    once_each,
    none_early,
    all_end,
    one_worker_at_a_time,
    skipped_with_reason,
    one_run_a_key,
    cancels_hold,
)
