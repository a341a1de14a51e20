"""A job's verdict, and what its owner hears of it."""

import pytest

from chalicelib.storage import jobs
from chalicelib.storage.items import JOB_STATES, JobStateItem
from tests.shorthand import Crash, before, call, crash, fail, job, log, post, stored, user

JOB = "/v1/jobs/default/a"
FAILS_IF_ASKED = fail("The bank is shut.", **{"if": "params.bad"})
PROCESS = {"kind": "process", "name": "p", "roles": ["ops"], "params": {"n": {}}, "steps": [log()]}
ROLE = {"kind": "role", "name": "ops", "groups": {"default": "edit"}, "actions": ["log"]}


def health(timeline, **who):
    return call(timeline, f"GET {JOB}", **who)["health"]


def alerts(timeline, **who):
    return call(timeline, "GET /v1/alerts", **who)["items"][::-1]


def events(timeline, **who):
    return [alert["event"] for alert in alerts(timeline, **who)]


def listed(timeline, query):
    return [it["job"]["name"] for it in call(timeline, f"GET /v1/jobs?{query}=true")["items"]]


def defer(timeline, *outcomes, apart=1):
    """Runs that a program asks for, so that nobody hears of each."""
    for number, outcome in enumerate(outcomes, start=1):
        request = {
            "at": f"{number * apart}s",
            "key": f"{timeline.now}-{number}",
            "params": {"bad": outcome == "x"},
        }
        call(timeline, f"POST {JOB}/runs", request)
    timeline.run_for(len(outcomes) * apart)


def test_a_failure_is_made_good_only_by_a_run_for_its_time_or_later(timeline):
    timeline.apply(job(FAILS_IF_ASKED, when="1,2 8 * * *", params={"bad": True}))
    assert health(timeline) == {"status": "ok", "reason": None, "run": None}
    timeline.run_for("2m")
    first, second = timeline.runs("a")
    timeline.apply(job(when="1,2 8 * * *"))
    call(timeline, f"POST /v1/runs/{first['id']}/retry", {"from_start": True})
    timeline.drain()
    assert health(timeline) == {"status": "failing", "reason": "fail: The bank is shut.", "run": second["id"]}
    assert (listed(timeline, "failing"), "recovered" in events(timeline)) == (["a"], False)
    timeline.advance("1s")
    call(timeline, f"POST /v1/runs/{second['id']}/retry", {"from_start": True})
    timeline.drain()
    assert (health(timeline)["status"], events(timeline)[-1], listed(timeline, "unhealthy")) == (
        "ok",
        "recovered",
        [],
    )


def test_the_reason_is_the_error_and_not_the_skips_that_followed_and_only_for_those_who_may_read_it(timeline):
    timeline.apply({"kind": "role", "name": "watchers", "groups": {"default": "view"}})
    timeline.apply(job({"sleep": "150s"}, fail("The bank is shut."), when="1-3 8 * * *"))
    timeline.run_for("4m")
    assert [run["status"] for run in timeline.runs("a")] == ["error", "skipped", "skipped"]
    assert health(timeline)["reason"] == "fail: The bank is shut."
    assert health(timeline, **user(timeline, "watcher", "watchers"))["reason"] == "A step failed."


def test_a_failure_that_a_later_run_had_already_made_good_is_told_and_so_is_the_recovery(timeline):
    slow = {"sleep": "90s", "if": "params.bad"}
    timeline.apply(job(slow, FAILS_IF_ASKED, overlap="allow", params={"bad": False}))
    defer(timeline, "x", ".")
    timeline.run_for("2m")
    assert (health(timeline)["status"], events(timeline)) == ("ok", ["error", "recovered"])


def cancel_new_runs(timeline, count):
    for _ in range(count):
        run = call(timeline, f"POST {JOB}/runs")
        call(timeline, f"POST /v1/runs/{run['id']}/cancel")


def test_a_slow_failure_is_made_good_by_a_success_that_many_other_runs_have_followed(timeline):
    slow = {"sleep": "90s", "if": "params.bad"}
    timeline.apply(job(slow, FAILS_IF_ASKED, overlap="allow", params={"bad": False}))
    for is_bad in (True, False):
        timeline.start("a", params={"bad": is_bad})
        timeline.advance("1s")
    cancel_new_runs(timeline, 25)
    timeline.run_for("2m")
    assert [run["status"] for run in timeline.runs("a")] == ["error", "successful", *["cancelled"] * 25]
    assert (health(timeline)["status"], events(timeline)[-1]) == ("ok", "recovered")


def test_a_review_finds_a_success_whose_worker_did_not_know_that_the_job_was_failing(timeline):
    timeline.apply(job(FAILS_IF_ASKED, overlap="allow", params={"bad": False}))
    call(timeline, f"POST {JOB}/runs", {"params": {"bad": True}})
    failing = timeline.receive()
    timeline.advance("1s")
    call(timeline, f"POST {JOB}/runs", {"at": "1s", "key": "from-a-program"})
    timeline.advance("1s")
    succeeding = timeline.receive()
    with before("UpdateItem", lambda: timeline.deliver(failing), "started_at"):
        timeline.deliver(succeeding)
    timeline.advance("1s")
    cancel_new_runs(timeline, 25)
    assert health(timeline)["status"] == "failing"
    timeline.run_for("3m")
    assert health(timeline)["status"] == "ok"


def backfill(timeline, **who):
    call(timeline, f"POST {JOB}/backfill", {"from": "2027-01-01T00:00Z", "to": "2027-01-01T05:00Z"}, **who)
    timeline.run_for("5m")


@pytest.mark.parametrize("overlap", ["skip", "allow"])
def test_a_backfill_counts_neither_way_and_whoever_asked_hears_how_it_went(timeline, overlap):
    timeline.apply(ROLE)
    asker = user(timeline, "asker", "ops")
    steps = [
        {"sleep": "1m", "if": "scheduled_time.hour == 0"},
        fail(**{"if": "scheduled_time.hour % 3 == 0"}),
    ]
    timeline.apply(job(*steps, when="@hourly", overlap=overlap))
    backfill(timeline, **asker)
    assert (health(timeline)["status"], events(timeline)) == ("ok", [])
    [alert] = alerts(timeline, **asker)
    assert alert["text"].endswith("2027-01-01T05:00:00Z: 4 succeeded, 2 failed.")
    assert timeline.run(alert["run"])["status"] == "error"


def test_a_backfill_ends_no_failure(timeline):
    timeline.apply(job(FAILS_IF_ASKED, when="@hourly", params={"bad": False}))
    defer(timeline, "x")
    backfill(timeline)
    assert (health(timeline)["status"], sorted(events(timeline))) == ("failing", ["backfill", "error"])


def test_whoever_is_told_of_a_backfills_failure_is_told_of_one_recovery(timeline, web_server):
    notify = {"events": ["error", "recovered"], "to": web_server.url}
    timeline.apply(
        job(fail(**{"if": "scheduled_time.hour == 2"}), when="@hourly", overlap="allow", notify=notify)
    )
    backfill(timeline)
    assert [request.json["event"] for request in web_server.requests] == ["error", "recovered"]


def test_a_job_that_keeps_relapsing_tells_its_owner_a_few_times_and_the_last_is_true(timeline):
    timeline.apply(job(FAILS_IF_ASKED, overlap="allow", params={"bad": False}))
    defer(timeline, *"x." * 6)
    assert (health(timeline)["status"], events(timeline)) == ("ok", ["error", "recovered", "error"])
    timeline.run_for("11m")
    assert events(timeline) == ["error", "recovered"] * 2


def test_an_error_that_is_delivered_after_its_recovery_is_corrected(timeline, web_server):
    web_server.reply(503)
    notify = {"events": ["error", "recovered"], "to": web_server.url}
    timeline.apply(job(FAILS_IF_ASKED, params={"bad": False}, notify=notify))
    defer(timeline, "x", ".")
    timeline.run_for("2m")
    assert [it.json["event"] for it in web_server.requests[1:]] == ["recovered", "error", "recovered"]


def test_a_streak_that_the_last_release_stored_ends_in_a_recovery(timeline):
    timeline.apply(job(FAILS_IF_ASKED, params={"bad": False}))
    defer(timeline, "x")
    timeline.run_for("2m")
    JOB_STATES.update(
        ("default/a", "state"), [JobStateItem.monitor.remove(), JobStateItem.reviewed_by.remove()]
    )
    defer(timeline, "x", ".")
    assert events(timeline) == ["error", "recovered"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (PROCESS | {"enabled": False}, "The process 'p' is disabled."),
        (PROCESS | {"roles": []}, "The role 'ops' lacks the process 'p'."),
        (ROLE | {"actions": []}, "The role 'ops' lacks the action 'log'."),
        (PROCESS | {"params": {}}, "The parameter 'n', as a passes it, no longer fits."),
        (PROCESS | {"params": {"n": {}, "m": {"required": True}}}, "The parameter 'm', as a passes it"),
    ],
)
def test_a_job_that_cannot_run_is_blocked_at_once_and_until_that_is_mended(timeline, change, reason):
    timeline.apply(ROLE, PROCESS, job(log(), {"process": "p", "with": {"n": "x"}}, when="@daily", role="ops"))
    timeline.apply(change)
    assert health(timeline)["status"] == "blocked"
    assert health(timeline)["reason"].startswith(reason)
    assert (listed(timeline, "unhealthy"), listed(timeline, "failing")) == (["a"], [])
    timeline.drain()
    timeline.apply(ROLE, PROCESS)
    timeline.drain()
    blocked, recovered = alerts(timeline)
    assert blocked["text"].startswith(f"default/a is blocked. {reason}")
    assert (recovered["text"], health(timeline)["status"]) == ("default/a has recovered.", "ok")


def test_a_process_blocks_the_jobs_that_reach_it_through_another_even_if_the_request_dies(timeline):
    outer = {"kind": "process", "name": "outer", "steps": [{"process": "p"}]}
    timeline.apply(ROLE, PROCESS, outer, job({"process": "outer"}))
    with before("UpdateItem", crash, "monitor"), pytest.raises(Crash):
        timeline.apply(PROCESS | {"enabled": False})
    timeline.run_for("2m")
    assert (health(timeline)["status"], events(timeline)) == ("blocked", ["blocked"])


def test_a_review_is_never_shown_as_a_run_and_does_not_stay(timeline):
    timeline.apply(ROLE, PROCESS | {"enabled": False}, job({"process": "p"}))
    timeline.run_for("2m")
    reviews = [item["part"]["S"] for item in stored(timeline, "runs")]
    assert reviews
    assert (timeline.runs(), timeline.runs("a")) == ([], [])
    call(timeline, f"GET /v1/runs/default~a~{reviews[0]}", expect=404)
    assert all("expires_at" in item and item["format"]["N"] == "2" for item in stored(timeline, "runs"))


def test_a_deleted_jobs_trouble_does_not_pass_to_its_namesake(timeline):
    timeline.apply(job(fail()))
    timeline.start("a")
    timeline.advance("1s")
    call(timeline, f"DELETE {JOB}")
    timeline.apply(job())
    timeline.run_for("2m")
    assert (health(timeline)["status"], jobs.get("default/a").monitor) == ("ok", None)


def waiting_for(server):
    check = {key: value for key, value in post(server).items() if key in ("action", "with")}
    return {"name": "await", "wait_until": "check.status == 201", "check": check, "every": "20m"}


def test_a_check_that_has_failed_for_an_hour_blocks_the_job_until_it_works(timeline, web_server):
    web_server.reply(404, "no such export", times=4)
    timeline.apply(job(waiting_for(web_server)))
    run = timeline.start("a")
    timeline.run_for("59m")
    assert health(timeline)["status"] == "ok"
    assert "no such export" in timeline.run(run["id"])["steps"][0]["error"]["message"]
    timeline.run_for("1m")
    assert (health(timeline)["status"], health(timeline)["run"]) == ("blocked", run["id"])
    assert "no such export" in health(timeline)["reason"]
    assert "no such export" in alerts(timeline)[0]["text"]
    timeline.run_for("20m")
    assert (health(timeline)["status"], events(timeline)) == ("ok", ["blocked", "recovered"])


def test_an_undefined_name_in_a_check_fails_the_wait(timeline):
    start = log({"JobRunId": "jr-1"}, name="start")
    check = log("{{ steps.start.output.JobRunID }}")
    timeline.apply(job(start, {"wait_until": "check == 'done'", "check": check}))
    assert "JobRunID is undefined. Did you mean 'JobRunId'?" in timeline.start("a")["reason"]
    assert health(timeline)["status"] == "failing"


def test_a_run_that_was_waiting_does_not_call_a_process_that_has_been_disabled(timeline):
    timeline.apply(ROLE, PROCESS, job({"sleep": "5m"}, {"process": "p"}))
    run = timeline.start("a")
    timeline.apply(PROCESS | {"enabled": False})
    timeline.run_for("6m")
    assert (timeline.run(run["id"])["reason"], health(timeline)["status"]) == (
        "p: The process 'p' is disabled.",
        "blocked",
    )


def test_a_job_is_behind_while_a_run_has_stood_an_hour_in_its_queue_although_none_moves(timeline):
    stuck = {"wait_until": "vars.go", "every": "1d", "if": "scheduled_time.minute == 1"}
    timeline.apply(job(stuck, when="1-4 8 * * *", overlap="queue"))
    timeline.run_for("61m")
    assert health(timeline)["status"] == "ok"
    timeline.run_for("2m")
    assert (health(timeline)["status"], events(timeline)) == ("behind", ["behind"])
    timeline.run_for("30m")
    call(timeline, f"PUT /v1/runs/{timeline.runs('a')[0]['id']}/variables/go", True)
    timeline.run_for("2m")
    assert (health(timeline)["status"], events(timeline)) == ("ok", ["behind", "recovered"])


def test_a_queue_that_moves_too_slowly_is_behind_too_and_is_told_once(timeline):
    timeline.apply(job({"sleep": "25m"}, when="1-6 8 * * *", overlap="queue"))
    timeline.run_for("100m")
    assert (health(timeline)["status"], events(timeline)) == ("behind", ["behind"])
    timeline.run_for("60m")
    assert (health(timeline)["status"], events(timeline)) == ("ok", ["behind", "recovered"])
