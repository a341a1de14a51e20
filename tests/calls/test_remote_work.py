"""What holds for every action that starts work on AWS: waiting, stopping, and starting nothing twice."""

import json
import re
from datetime import timedelta
from unittest.mock import patch

import pytest

from chalicelib.calls import attempt
from chalicelib.operations import running
from chalicelib.operations.signing_in import CONSOLE
from chalicelib.storage import runs
from tests.calls.remote_scene import (
    POLLS,
    STARTS,
    STOPS,
    each_action,
    no_reply,
    raising,
    step,
)
from tests.shorthand import crash, log
from tests.standin.remote_work import REASON


@pytest.mark.parametrize(
    ("action", "link", "output"),
    [
        ("ecs.run", "ecs/v2/clusters/main/tasks/id-0?region=us-east-1", '"lastStatus": "STOPPED"'),
        ("batch.run", "batch/home?region=us-east-1#jobs/detail/id-0", '"status": "SUCCEEDED"'),
        ("glue.run", "gluestudio/home?region=us-east-1#/job/load/run/id-0", '"JobRunState": "SUCCEEDED"'),
        ("athena.query", "athena/home?region=us-east-1#/query-editor/history/id-0", '[{"n": 1}]'),
        ("stepfunctions.run", "states/home?region=us-east-1#/v2/executions/details/arn:", '{"loaded": 7}'),
    ],
)
def test_it_waits_without_a_worker_and_gives_the_result(scene, action, link, output):
    scene.start(step(action))
    run = scene.run_for(3)
    assert (run.status, runs.get(run.id).lease_until) == ("waiting", None)
    assert run.steps[0].waiting_for.endswith("(RUNNING)")
    [done] = scene.end("succeeded").steps
    assert (done.status, done.attempts, done.waiting_for) == ("successful", 1, None)
    assert done.link.startswith(f"https://console.aws.amazon.com/{link}")
    assert output in json.dumps(done.output)


@each_action
def test_a_failure_gives_the_services_reason_and_the_end_of_a_containers_log(scene, action):
    scene.start(step(action))
    run = scene.end("failed")
    tail = {"ecs.run": "/ecs/load ecs/app/id-0", "batch.run": "/aws/batch/job load/default/1"}.get(action)
    assert (run.cause, REASON in run.reason) == ("failed", True)
    assert run.reason.endswith(f"\nIts log ends:\nThe last line of {tail}" if tail else REASON)
    assert not re.search(STOPS, " ".join(scene.calls))


@each_action
@pytest.mark.parametrize(("on_cancel", "phase"), [("stop", "stopped"), ("leave", "running")])
def test_a_cancel_stops_the_work_before_on_failure(scene, action, on_cancel, phase):
    scene.start(step(action, {"on_cancel": on_cancel}, on_failure=[log("cleaning up")]))
    assert (scene.cancel().status, scene.phases) == ("cancelled", [phase])
    assert re.search(r"(Told AWS to stop|which goes on).*cleaning up", scene.log, re.DOTALL)


@each_action
def test_a_timeout_stops_the_work_and_a_retry_starts_anew(scene, action):
    scene.start(step(action, timeout="3s", retry={"attempts": 2, "delay": "1s"}))
    assert (scene.run_for(5).status, scene.phases) == ("waiting", ["stopped", "running"])
    assert (scene.run_for(2).cause, scene.phases) == ("timed_out", ["stopped", "stopped"])


def test_the_default_timeout_is_a_day(scene):
    scene.start(step("glue.run"))
    scene.clock.shift(timedelta(hours=24, seconds=-1))
    assert scene.run_for(0).status == "waiting"
    assert (scene.run_for(1).reason, scene.phases) == ("glue.run: Timed out after 1d.", ["stopped"])


@each_action
def test_a_retry_of_the_step_its_set_or_the_run_starts_anew(scene, action):
    twice = {"attempts": 2, "delay": "1s"}
    scene.start({"steps": [step(action, retry=twice)], "retry": twice})
    for _ in range(4):
        run = scene.end("failed")
    assert (run.status, scene.phases) == ("error", ["failed"] * 4)
    scene.id = running.retry_run(CONSOLE, run.id, running.RetryRequest())[0].id
    scene.run_for(0)
    assert (scene.end("succeeded").status, len(scene.work)) == ("successful", 5)


@each_action
@pytest.mark.parametrize("fault", [crash, no_reply])
@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
def test_a_start_whose_result_is_lost_starts_nothing_twice(scene, action, fault, after):
    scene.inject(STARTS, fault, after=after)
    scene.start(step(action))
    if after:
        scene.end("succeeded")  # before anyone has its id
    scene.run_for(60 if fault is crash else 2)  # until the lease ends, or the next try
    scene.end("succeeded")
    [done] = scene.run_for(10).steps
    assert scene.faults == []
    assert (done.status, done.attempts, len(scene.work)) == ("successful", 1, 1)


@each_action
@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
def test_a_cancel_finds_the_work_of_a_worker_that_died_at_the_start(scene, action, after):
    scene.inject(STARTS, crash, after=after)
    scene.start(step(action))
    # Athena gives a query's id only to a request that would start it.
    expected = ["stopped"] if after or action == "athena.query" else []
    assert (scene.cancel(61).status, scene.phases) == ("cancelled", expected)


@pytest.mark.parametrize(
    ("action", "ending"),
    [("ecs.run", "successful"), ("stepfunctions.run", "successful"), ("athena.query", "error")],
)
def test_a_token_starts_nothing_twice_though_a_template_has_changed(scene, action, ending):
    key = {"ecs.run": "command", "stepfunctions.run": "input", "athena.query": "parameters"}[action]
    scene.inject(STARTS, crash, after=True)
    scene.start(step(action, {key: ["{{ vars.x or 0 }}"]}))
    running.set_run_variable(CONSOLE, scene.id, "x", 1)
    scene.end("succeeded")
    run = scene.run_for(65)
    assert (run.status, run.cause, len(scene.work)) == (ending, "lost" if ending == "error" else None, 1)


@pytest.mark.parametrize("fault", [crash, no_reply, raising("ServerException", 500)])
@pytest.mark.parametrize("calls", [POLLS, STOPS], ids=["poll", "stop"])
def test_a_poll_or_a_stop_that_gets_no_answer_is_made_again(scene, calls, fault):
    scene.inject(calls, fault, times=2)
    scene.start(step("batch.run", timeout="3s" if calls == STOPS else "1h"))
    scene.work[0].phase = "running" if calls == STOPS else "succeeded"
    run = scene.run_for(130)
    assert (run.cause, scene.phases) == (
        ("timed_out", ["stopped"]) if calls == STOPS else (None, ["succeeded"])
    )
    assert run.steps[0].attempts == 1


def test_work_that_may_not_be_polled_is_stopped(scene):
    scene.inject(POLLS, raising("AccessDeniedException"))
    scene.start(step("ecs.run"))
    assert ("AccessDeniedException" in scene.run_for(1).reason, scene.phases) == (True, ["stopped"])


@pytest.mark.parametrize(
    ("fault", "force", "tries"),
    [(raising("AccessDeniedException"), False, 1), (no_reply, False, 10), (no_reply, True, 1)],
)
def test_a_stop_that_keeps_failing_is_given_up_and_logged(scene, fault, force, tries):
    scene.inject(STOPS, fault, times=99)
    scene.start(step("ecs.run"))
    assert (scene.cancel(600, force=force).status, scene.calls.count("StopTask")) == ("cancelled", tries)
    assert "could not be stopped, and may still be running" in scene.log


@pytest.mark.parametrize(("fault", "calls"), [(raising("ClientException"), 1), (no_reply, 5)])
def test_a_start_that_keeps_failing_fails_the_attempt(scene, fault, calls):
    scene.inject(STARTS, fault, times=99)
    scene.start(step("batch.run"))
    assert (scene.run_for(60).cause, scene.calls.count("SubmitJob")) == ("failed", calls)


@pytest.mark.parametrize("action", ["ecs.run", "batch.run", "stepfunctions.run"])
def test_work_that_aws_does_not_know_is_awaited_for_a_while_and_then_lost(scene, action):
    scene.start(step(action))
    scene.work.clear()
    assert scene.run_for(2).status == "waiting"
    scene.clock.shift(300)
    assert scene.run_for(0).cause == "lost"


def test_fail_fast_and_the_runs_timeout_stop_every_branch(scene):
    items = {"for_each": [1, 2], "concurrency": 2, "steps": [step("batch.run")]}
    scene.start({"parallel": [items, step("glue.run")], "fail_fast": True})
    next(it for it in scene.work if it.service == "glue").phase = "failed"
    assert (scene.run_for(1).status, sorted(scene.phases)) == ("error", ["failed", "stopped", "stopped"])
    scene.start(step("ecs.run"), timeout="2s")
    assert (scene.run_for(2).cause, scene.phases[-1]) == ("timed_out", "stopped")


def test_a_wait_checks_with_a_new_query_each_time_and_stops_the_last(scene):
    scene.start(
        {"wait_until": "check[0].n > 1", "check": step("athena.query"), "every": "1s", "timeout": "5s"}
    )
    assert scene.end("succeeded").steps[0].waiting_for == "the Athena query id-1"
    assert (scene.run_for(3).cause, scene.phases) == ("timed_out", ["succeeded", "stopped"])


@pytest.mark.parametrize("fault", [None, crash, no_reply])
def test_a_querys_rows_stream_into_a_for_each_over_several_calls(scene, fault):
    scene.services.rows, scene.services.page_rows = [["n"], *([str(n)] for n in range(5))], 2
    scene.start({"for_each": step("athena.query"), "steps": [log("row {{ item.n }}")]})
    if fault:
        scene.inject("GetQueryResults", lambda: None)
        scene.inject("GetQueryResults", fault)
    with patch.object(attempt, "_LISTING_SECONDS", 0):
        scene.end("succeeded")
        assert (scene.run_for(65).status, len(scene.work)) == ("successful", 1)
    assert re.findall(r"row (\d)", scene.log) == list("01234")
