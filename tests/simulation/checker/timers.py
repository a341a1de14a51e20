"""A timer that is moved gives one run: never two, and never none."""

from collections import defaultdict


def _is_out_of_the_way(item):
    return "cancel" in item or "finished_at" in item


def one_live_run_a_key(facts):
    by_key = defaultdict(list)
    for run in facts.runs.values():
        if run.is_timer:
            by_key[run.job, run.item["key"]].append(run)
    for runs in by_key.values():
        for run in (it for it in runs if not _is_out_of_the_way(it.writes[0].after)):
            made = run.writes[0].order
            for older in (it for it in runs if it.writes[0].order < made):
                if not (left := older.first(_is_out_of_the_way)) or left.order > made:
                    yield "timer", f"{run.id} was made while {older.id} had its key."


def moved_or_started(facts):
    for run in facts.runs.values():
        if successor := run.successor:
            facts.evidence.counts["timers moved"] += 1
            if run.start:
                yield "timer", f"{run.id} was moved to {successor}, and started too."
            if successor not in facts.runs:
                yield "timer", f"{run.id} was moved to {successor}, which was never recorded."
            allowed = ("late", "recovered") if run.was_late_when_moved else ()
            if any(it.run == run.id and it.event not in allowed for it in facts.evidence.notified):
                yield "timer", f"Somebody was told of {run.id}, which was only moved."


def runs_as_asked(facts):
    for request in facts.acknowledged("timer"):
        run = facts.runs.get(request.answer.id)
        if run is None:
            yield "timer", f"{request.answer.id} was acknowledged, but never recorded."
        elif (run.time, run.item.get("key")) != (request.details["at"], request.details["key"]):
            yield "timer", f"{run.id} is not the run that was asked for."


CHECKS = (one_live_run_a_key, moved_or_started, runs_as_asked)
