"""Steps that hold a call back: an approval, and a wait for another job's run."""

import json
from collections import defaultdict

from tests.simulation.machine import MINUTE

# Enough for a lost message to be sent again several times, and less than the hour between an approval's polls.
_WOKEN_WITHIN = 40 * MINUTE


def _gates(steps):
    """The action before each gated call, by the call's name."""
    found = {}
    for step in steps:
        inner = step.get("steps") or step.get("parallel", [])
        if inner and inner[0].get("action") in ("approval", "job.wait"):
            found[inner[1]["name"]] = inner[0]["action"]
        found |= _gates(inner)
    return found


def _approvals(facts):
    """Each one's writes, with what they stored."""
    found = defaultdict(list)
    for write in facts.evidence.writes:
        if write.store == "settings" and write.key[0].startswith("approval#") and write.after:
            found[write.key[1]].append((write, json.loads(write.after["body"])))
    return found


def _line_of(facts, run_id):
    """A resumed retry builds on what the runs before it did."""
    return facts.runs[run_id].item.get("origin", run_id)


def first_answer_stands(facts):
    approvals = _approvals(facts)
    for id, history in approvals.items():
        facts.evidence.counts["approvals"] += 1
        states = [it["state"] for _, it in history if "state" in it]
        if len(set(states)) > 1 or (states and "state" not in history[-1][1]):
            yield "approval", f"The approval {id} was {' and then '.join(states)}, and then changed."
    for request in facts.acknowledged("decide"):
        id, verdict = request.details["id"], request.details["verdict"]
        if approvals[id][-1][1].get("state") != verdict:
            yield "approval", f"The approval {id} was acknowledged as {verdict}, and is not."


def answers_wake_their_runs(facts):
    approvals = _approvals(facts)
    for request in facts.acknowledged("decide"):
        run = facts.runs[request.subject]
        answer = next(write for write, it in approvals[request.details["id"]] if "state" in it)
        by = max(request.ended, facts.evidence.faults_end) + _WOKEN_WITHIN
        by_workers = (
            it for it in run.writes if it.thread is not None and it.thread.name.startswith("worker")
        )
        if not any(it.time <= by and (it.order > answer.order or it is run.end) for it in by_workers):
            yield "approval", f"{run.id} slept on after its approval was answered."


def deciders_are_asked(facts):
    """Unless the step ended before its first call got through."""
    asked = {it.run for it in facts.evidence.notified if it.event == "approval"}
    for id, [(_, approval), *_] in _approvals(facts).items():
        run = facts.runs[approval["run"]]
        if run.first(lambda item, id=id: id in item.get("progress", "")) and run.id not in asked:
            yield "7", f"Nobody was asked for the approval that {run.id} waited for."


def no_call_passes_a_closed_gate(facts):
    approved = [
        (write.time, _line_of(facts, it["run"]), it["message"])
        for history in _approvals(facts).values()
        for write, it in history
        if it.get("state") == "approved"
    ]
    successes = [run for run in facts.runs_of("g/a") if run.item["status"] == "successful"]
    for call in facts.evidence.calls:
        run = facts.runs[call.run]
        match _gates(run.document["steps"]).get(call.step):
            case "approval":
                facts.evidence.counts["calls after an approval"] += 1
                wanted = _line_of(facts, run.id), call.step
                if not any(time <= call.time and tuple(of) == wanted for time, *of in approved):
                    yield "approval", f"{call.step} of {run.id} was called without its approval."
            case "job.wait":
                facts.evidence.counts["calls after a job.wait"] += 1
                if not any(it.time >= run.time and it.end.time <= call.time for it in successes):
                    yield "job.wait", f"{call.step} of {run.id} was called before the run that it waits for."


CHECKS = (first_answer_stands, answers_wake_their_runs, deciders_are_asked, no_call_passes_a_closed_gate)
