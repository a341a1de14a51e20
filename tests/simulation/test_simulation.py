"""A few seeds of the simulation. `make soak` runs thousands."""

import os
import subprocess
import sys
from collections import Counter

import pytest

from chalicelib import project
from tests.simulation.faults import RATES
from tests.simulation.guards import GUARDS
from tests.simulation.soak import first_failure, main, trial

# Any change to the order of AWS calls changes every seed's trace. So each search starts at a seed that is known to
# fail, and goes on from there if it no longer does. `make soak ARGS=--mutants` finds those seeds again.
MUTANTS = {
    "lease_in_the_claim": 1,
    "due_time": 1,
    "token_on_the_final_write": 9,
    "signals_on_a_workers_write": 14,
    "outbox": 2,
    "version_on_the_cursor": 19,
    "condition_on_the_lock": 23,
    "resend": 1,
    "withdrawn_list": 1,
    "condition_on_recording_a_run": 4,
    "tickets": 3,
    "reserving_of_a_key": 1,
    "wake_time_until_notified": 11,
    "status_on_a_move": 1,
    "condition_on_passing_a_key": 2,
    "token_of_remote_work": 75,
    "stop_of_remote_work": 3,
    "withdrawal_of_the_next_time": 70,
    "calendar_at_admission": 33,
    "key_of_an_event": 1,
    "queue_behind_a_sent_event": 39,
    "wake_time_until_followed": 11,
    "review_at_a_deadline": 7,
    "correction_of_stale_news": 9,
    "end_of_a_throttle": 48,
    "condition_on_an_answer": 79,
    "waking_by_an_answer": 3,
}


def test_the_promises_hold_under_every_fault():
    counts = Counter()
    for seed, evidence, violations in trial(range(1, 31)):
        assert not violations, f"Replay it with: make soak ARGS='--seed {seed}'"
        counts += evidence.counts
        counts.update(request.verb for request in evidence.requests if request.is_acknowledged)
    faults = [f"fault: {fault}" for fault in (*RATES, "outage", "clock skew")]
    verbs = (
        "save",
        "pause",
        "resume",
        "delete",
        "backfill",
        "run",
        "cancel",
        "cancel all",
        "retry",
        "approve",
        "share",
        "list",
        "timer",
        "send",
        "hook",
        "decide",
    )
    results = ("occurrences", "notifications", "timers moved", "remote work", "remote work stopped")
    results += ("events", "followed endings", "after_last", "broken expectations", "last words")
    results += ("throttled notifications", "approvals", "calls after an approval", "calls after a job.wait")
    assert [name for name in (*faults, *verbs, *results) if not counts[name]] == []


@pytest.mark.parametrize("guard", GUARDS)
def test_it_fails_without_a_guard(guard):
    first = MUTANTS[guard]
    assert first_failure(range(first, first + 300), guard)


def test_a_seed_gives_the_same_trace_after_other_seeds_and_in_another_process():
    *_, (_, evidence, _) = trial([5, 6, 7], traced=True)
    replay = subprocess.run(
        [sys.executable, "-m", "tests.simulation.soak", "--seed", "7"],
        cwd=project.ROOT,
        env=os.environ | {"PYTHONHASHSEED": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert len(evidence.trace) > 200
    assert replay.stdout == "\n".join([*evidence.trace, "", "Every promise held.", ""])


def test_a_failure_names_the_seed_that_replays_it(capsys):
    seed, violation = first_failure(range(1, 50), "withdrawn_list")
    assert not main(["--seed", str(seed), "--without", "withdrawn_list"])
    assert str(violation) in capsys.readouterr().out


def test_the_docs_name_every_guard():
    page = (project.ROOT / "docs" / "promises.md").read_text()
    assert [guard for guard in GUARDS if f"`{guard}`" not in page] == []
