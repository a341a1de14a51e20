"""Promise 10: an accepted event, or the ending of a followed run, starts each job that it matches once."""

from collections import Counter, defaultdict

from tests.simulation.checker.configs import configs_of, in_force
from tests.simulation.checker.facts import length
from tests.simulation.evidence import AFTER_LAST_FOR
from tests.simulation.machine import MINUTE, SECOND, text_of, time_of


def _trigger(document, kind):
    return next((it for it in (document or {}).get("triggers", ()) if kind in it), None)


def _throughout(facts, job, kind, first, last):
    """The job's trigger of that kind, if it surely had it for all of that span."""
    triggers = [_trigger(it.document, kind) for it in in_force(configs_of(facts, job), first, last)]
    return triggers[0] if all(triggers) else None


def _identity(trigger, event):
    return event["detail"]["order"] if "key" in trigger else event["id"]


def _triggered(facts, *kinds):
    """Without those that only pass a key on."""
    return [run for run in facts.runs.values() if run.item["trigger"] in kinds and not run.successor]


def _started(facts, job, kind):
    """How many runs each event has made."""
    runs = (run for run in _triggered(facts, kind) if run.job == job)
    return Counter(_identity(_trigger(run.document, kind), run.event) for run in runs)


def _accepted(facts):
    """Each event, with the span in which it was offered to the jobs."""
    queued = facts.evidence.events
    for it in queued:
        yield it.event, it.accepted_at, it.served_at or facts.evidence.checked_at
    for request in facts.acknowledged("send"):
        event = request.details["event"]
        ends = [it.served_at or facts.evidence.checked_at for it in queued if it.event["id"] == event["id"]]
        yield event, request.began, max([request.ended, *ends])


def none_twice(facts):
    for job in facts.job_writes:
        for kind in ("event", "job"):
            for identity, runs in _started(facts, job, kind).items():
                if runs > 1:
                    yield "10", f"{identity} started {job} {runs} times."


def no_event_lost(facts):
    for job in facts.job_writes:
        started = _started(facts, job, "event")
        for event, first, last in _accepted(facts):
            trigger = _throughout(facts, job, "event", first, last)
            if trigger and ("if" not in trigger or event["detail"]["wanted"]):
                facts.evidence.counts["events"] += 1
                if not started[_identity(trigger, event)]:
                    yield "10", f"{event['id']} was accepted at {text_of(first)}, and never started {job}."


def one_run_a_hook_call(facts):
    made = defaultdict(set)
    for run in _triggered(facts, "webhook"):
        made[run.job, run.event["body"]["id"]].add(run.id)
    for (job, id), run_ids in made.items():
        if len(run_ids) > 1:
            yield "10", f"The call {id} started {job} {len(run_ids)} times."
    for request in facts.acknowledged("hook"):
        facts.evidence.counts["webhook calls"] += 1
        if request.answer.run not in made[request.subject, request.details["id"]]:
            yield "10", f"The call {request.details['id']} was accepted, and never started {request.subject}."


def no_ending_lost(facts):
    for job in facts.job_writes:
        started = _started(facts, job, "job")
        saves = [it.ended for it in facts.acknowledged("save") if it.subject == job]
        for run in (run for run in facts.runs.values() if run.closing and not run.successor):
            # A follower counts from when its save was acknowledged.
            saved = max((time for time in saves if time < run.end.time), default=None)
            trigger = saved and _throughout(facts, job, "job", saved + facts.skew + 2, run.closing.time)
            if trigger and run.job.endswith(f"/{trigger['job']}") and run.item["status"] in trigger["status"]:
                facts.evidence.counts["followed endings"] += 1
                if not started[run.id]:
                    yield "10", f"{run.id} ended, and never started {job}."


def none_unwanted(facts):
    for run in _triggered(facts, "event", "job"):
        trigger = _trigger(run.document, run.item["trigger"]) or {}
        if "if" in trigger and not run.event["detail"]["wanted"]:
            yield "10", f"{run.id} was started by an event that its `if` turns down."
        if "status" in trigger and facts.runs[run.event["id"]].item["status"] not in trigger["status"]:
            yield "10", f"{run.id} follows an ending that its trigger does not name."


def after_last_goes_on(facts):
    """Once the faults are over and made good, the job never rests for longer than it says."""
    first, last = facts.evidence.faults_end + 30 * MINUTE, facts.evidence.faults_end + AFTER_LAST_FOR - MINUTE
    for job in facts.job_writes:
        trigger = _throughout(facts, job, "after_last", first, last)
        if trigger and all(it.paused_until < first for it in in_force(configs_of(facts, job), first, last)):
            facts.evidence.counts["after_last"] += 1
            busy_until = first
            spans = [(it.writes[0].time, it.end.time) for it in facts.runs_of(job) if it.end]
            for made, ended in [*sorted(span for span in spans if span[0] < last), (last, last)]:
                if made - busy_until > length(trigger["after_last"]) + MINUTE:
                    yield "10", f"{job} had no run from {text_of(busy_until)} to {text_of(made)}."
                busy_until = max(busy_until, ended)


def after_last_not_early(facts):
    for run in _triggered(facts, "after_last"):
        ended, trigger = run.event["last_ended"], _trigger(run.document, "after_last")
        if ended and trigger and run.time + SECOND < time_of(ended) + length(trigger["after_last"]):
            yield "2", f"{run.id} came too soon after the ending of {ended}."


CHECKS = (
    none_twice,
    no_event_lost,
    one_run_a_hook_call,
    no_ending_lost,
    none_unwanted,
    after_last_goes_on,
    after_last_not_early,
)
