"""What the simulation found, each as a plain timeline."""

import json
from datetime import timedelta

import pytest
import time_machine
from botocore.exceptions import ReadTimeoutError
from pynamodb.exceptions import UpdateError

from chalicelib.model.triggers import Delivery
from chalicelib.scheduling import deliveries
from chalicelib.storage import connections, jobs, leases
from tests.shorthand import (
    Crash,
    before,
    call,
    crash,
    fail,
    history,
    job,
    log,
    objects,
    post,
    recorded_calls,
    stored,
)

LARGE = "x" * 3000
JOB = "/v1/jobs/default/a"


def test_a_cancel_just_before_the_first_save_ends_the_run_as_cancelled(timeline, web_server):
    timeline.apply(job(post(web_server)))
    run = call(timeline, f"POST {JOB}/runs")
    with before("UpdateItem", lambda: call(timeline, f"POST /v1/runs/{run['id']}/cancel"), "started_at"):
        timeline.drain()
    run = timeline.run(run["id"])
    assert (run["status"], run["started_at"], web_server.requests) == ("cancelled", None, [])


def test_a_write_that_times_out_says_so(timeline):
    def time_out():
        raise ReadTimeoutError(endpoint_url="dynamodb")

    timeline.apply(job())
    state = jobs.get("default/a")
    with before("UpdateItem", time_out), pytest.raises(UpdateError, match="Read timeout"):
        jobs.set_lock(state, "a-run")


def test_trouble_is_told_though_the_job_recovers_before_a_dead_workers_run_is_taken_up(timeline):
    def start(fails):
        timeline.advance("1s")
        return timeline.start("a", params={"fails": fails})["id"]

    timeline.apply(job(fail(**{"if": "params.fails"}), when="1 8 * * *", params={"fails": True}))
    timeline.advance("1m")
    with before("PutItem", crash, "alert#"), pytest.raises(Crash):
        timeline.deliver(timeline.receive())
    recovery, relapse = start(fails=False), start(fails=True)
    timeline.run_for("10m")
    notified = {alert["run"] for alert in call(timeline, "GET /v1/alerts")["items"]}
    assert notified == {"default~a~20270104T080100Z", recovery, relapse}


def test_what_a_dead_worker_left_in_the_bucket_is_purged(timeline):
    timeline.apply(job(log(), {"set": {"large": LARGE}}, {"sleep": "1s"}, keep="7d"))
    run = call(timeline, f"POST {JOB}/runs")
    with before("UpdateItem", crash, "values/"), pytest.raises(Crash):
        timeline.deliver(timeline.receive())
    call(timeline, f"POST /v1/runs/{run['id']}/cancel")
    timeline.run_for("10m")
    assert objects(timeline)
    timeline.run_for("8d")
    assert objects(timeline) == {}


def test_a_large_variable_that_comes_as_its_run_ends_is_purged(timeline):
    def end_it():
        timeline.advance("1m")
        timeline.drain()

    timeline.apply(job({"sleep": "1m"}, keep="7d"))
    run = timeline.start("a")
    with before("PutObject", end_it):
        call(timeline, f"PUT /v1/runs/{run['id']}/variables/large", LARGE, expect=409)
    timeline.run_for("8d")
    assert objects(timeline) == {}


def test_a_withdrawn_run_takes_its_objects_with_it(timeline):
    timeline.apply(job(when="1 8 * * *"))
    call(timeline, "PUT /v1/runs/default~a~20270104T080100Z/variables/large", LARGE)
    call(timeline, f"POST {JOB}/pause")
    timeline.run_for("1h")
    assert (objects(timeline), stored(timeline, "runs")) == ({}, [])


def test_a_save_that_died_after_a_delete_leaves_no_definition(timeline):
    timeline.apply(job(keep="7d"))
    timeline.start("a")
    call(timeline, f"DELETE {JOB}")
    timeline.advance("1s")
    with before("UpdateItem", crash), pytest.raises(Crash):
        timeline.apply(job())
    timeline.run_for("8d")
    assert stored(timeline, "jobs") == []


def test_a_key_that_is_used_again_just_as_its_old_run_is_purged_makes_one_run(timeline):
    timeline.apply(job(keep="7d"))
    old = timeline.start("a", key="order-1")
    timeline.advance("8d")
    timeline.tick()
    with before("GetItem", timeline.drain, old["id"].rpartition("~")[2]):
        new = call(timeline, f"POST {JOB}/runs", {"key": "order-1"})
    assert call(timeline, f"POST {JOB}/runs", {"key": "order-1"}, expect=200)["id"] == new["id"] != old["id"]


def test_a_purge_that_died_after_removing_the_progress_is_finished(timeline, monkeypatch):
    monkeypatch.setattr(leases, "_INLINE_PROGRESS_BYTES", 10)
    timeline.apply(job(keep="7d"))
    timeline.start("a")
    timeline.advance("8d")
    timeline.tick()
    with before("DeleteItem", crash), pytest.raises(Crash):
        timeline.deliver(timeline.receive())
    timeline.run_for("1h")
    assert (objects(timeline), stored(timeline, "runs")) == ({}, [])


def test_a_cancel_that_came_too_late_is_not_acknowledged_for_someone_elses_variable(timeline):
    def approve():
        call(timeline, f"PUT /v1/runs/{run['id']}/variables/approved", True)
        timeline.drain()

    timeline.apply(job({"wait_until": "vars.approved"}))
    run = timeline.start("a")
    with before("UpdateItem", approve):
        call(timeline, f"POST /v1/runs/{run['id']}/cancel", expect=409)
    assert timeline.run(run["id"])["status"] == "successful"


def test_an_error_that_arrives_late_during_other_trouble_is_followed_by_the_recovery(timeline, web_server):
    web_server.reply(503)
    notify = {"events": ["error", "recovered"], "to": web_server.url}
    timeline.apply(job(fail(**{"if": "params.fails"}), notify=notify, expect={"every": "10s"}))
    for fails in (True, False):
        timeline.advance("1s")
        timeline.start("a", params={"fails": fails})
    timeline.advance("3m")
    error, *reviews = sorted(timeline.receive(), key=lambda message: "review" in message.run)
    timeline.deliver(reviews)  # it is late now, which this destination does not ask about
    timeline.deliver([error])
    timeline.start("a", params={"fails": False})
    assert [request.json["event"] for request in web_server.requests] == ["error", "recovered"] * 2


def test_a_worker_that_lost_its_run_takes_no_news_with_it(timeline, web_server):
    timeline.apply(job(fail(), notify={"events": "error", "to": web_server.url, "throttle": "10m"}))
    timeline.start("a")
    call(timeline, f"POST {JOB}/runs")
    # It thaws once the throttle has ended, and before the review that would tell what was held back.
    with before("UpdateItem", lambda: timeline.run_for("10m30s"), "reviewed_by"):
        timeline.deliver(timeline.receive())
    timeline.run_for("10m")
    assert [request.json["held"] for request in web_server.requests] == [0, 1]


def test_a_backfill_includes_the_second_in_which_its_job_was_created(timeline):
    timeline.apply(job(when="* * * * *"))
    answer = call(timeline, f"POST {JOB}/backfill", {"from": "2027-01-04 07:59", "to": "2027-01-04 08:00"})
    timeline.drain()
    assert (answer["runs"], history(timeline)) == (2, ["07:59:00 successful", "08:00:00 successful"])


def test_a_cancel_of_all_passes_over_a_timer_that_moves_out_of_its_span(timeline):
    def set_timer(at):
        return call(timeline, f"PUT {JOB}/runs/order-1", {"at": at})

    timeline.apply(job())
    timer = set_timer("1d")
    with before("UpdateItem", lambda: set_timer("9d"), timer["id"].rpartition("~")[2]):
        answer = call(timeline, f"POST {JOB}/cancel", {"to": "2027-01-06"}, expect=202)
    assert answer["done"]
    timeline.advance("9d")
    timeline.run_for("1m")
    assert [run["status"] for run in timeline.runs("a")] == ["successful"]


def test_a_worker_that_thaws_and_sends_old_news_follows_it_with_the_truth(timeline, web_server):
    def recover():
        timeline.run_for("10m")
        timeline.start("a", params={"fails": False})

    topic = timeline.aws.client("sns").create_topic(Name="news")["TopicArn"]
    notify = {"events": ["error", "recovered"], "to": [topic, web_server.url]}
    timeline.apply(job(fail(**{"if": "params.fails"}), notify=notify, params={"fails": True}))
    call(timeline, f"POST {JOB}/runs")
    with recorded_calls() as calls, before("Publish", recover):
        timeline.deliver(timeline.receive())
        timeline.drain()
    told = [json.loads(request["Message"])["event"] for name, request in calls if name == "Publish"]
    assert told == ["error", "recovered"] * 2


def test_a_recovery_that_arrives_late_is_followed_by_each_trouble_that_stands(timeline, web_server):
    def start(fails):
        timeline.advance("1s")
        timeline.start("a", params={"fails": fails})

    notify = {"events": ["error", "late", "recovered"], "to": web_server.url}
    timeline.apply(job(fail(**{"if": "params.fails"}), notify=notify, expect={"every": "10s"}))
    start(fails=True)
    web_server.reply(503)
    start(fails=False)
    timeline.advance("3m")
    recovery, *reviews = sorted(timeline.receive(), key=lambda message: "review" in message.run)
    timeline.deliver(reviews)
    start(fails=True)
    timeline.deliver([recovery])
    timeline.drain()
    told = [request.json["event"] for request in web_server.requests]
    assert told == ["error", "recovered", "late", "error", "recovered", "error", "late"]


def test_a_follower_that_comes_as_a_run_is_being_started_follows_it(timeline):
    timeline.apply(job())
    call(timeline, f"POST {JOB}/runs")
    follower = job(name="b", triggers=[{"job": "a"}])
    with before("UpdateItem", lambda: timeline.apply(follower), "started_at"):
        timeline.drain()
    assert [run["status"] for run in timeline.runs("b")] == ["successful"]


@pytest.mark.parametrize("dies", [False, True])
def test_a_follower_that_is_saved_while_its_upstream_is_being_created_follows_it(timeline, dies):
    follower = job(name="b", triggers=[{"job": "a"}])
    with before("UpdateItem", lambda: timeline.apply(follower)):
        if dies:
            with before("Query", crash, "job#default/a"), pytest.raises(Crash):
                timeline.apply(job())
        else:
            timeline.apply(job())
    timeline.start("a")
    assert [run["status"] for run in timeline.runs("b")] == ["successful"]


def test_a_follower_that_is_saved_as_its_new_upstream_is_unmarked_follows_it(timeline):
    follower = job(name="b", triggers=[{"job": "a"}])
    with before("UpdateItem", lambda: timeline.apply(follower), nth=2):
        timeline.apply(job())
    timeline.start("a")
    assert [run["status"] for run in timeline.runs("b")] == ["successful"]


def test_a_follower_whose_first_save_died_follows_a_run_that_was_under_way(timeline):
    def save_twice():
        with before("UpdateItem", crash, "signals"), pytest.raises(Crash):
            timeline.apply(follower)
        timeline.apply(follower)

    follower = job(name="b", triggers=[{"job": "a"}])
    timeline.apply(job())
    call(timeline, f"POST {JOB}/runs")
    with before("UpdateItem", save_twice, "started_at"):
        timeline.drain()
    assert [run["status"] for run in timeline.runs("b")] == ["successful"]


def test_a_timer_that_was_moved_is_not_called_late_before_a_worker_has_closed_it(timeline):
    timeline.apply(job(expect={"within": "1m"}))
    timeline.run_for("30m")
    call(timeline, f"PUT {JOB}/runs/order-1", {"at": "2027-01-04 08:10"})
    call(timeline, f"PUT {JOB}/runs/order-1", {"at": "1d"})
    timeline.advance("61s")
    timeline.deliver([message for message in timeline.receive() if "review" in message.run])
    assert call(timeline, "GET /v1/alerts")["items"] == []


def test_an_event_passes_by_a_deleted_job_that_was_purged_after_it_was_read(timeline):
    timeline.apply(job(triggers=[{"event": {"source": "shop"}}]))
    call(timeline, f"DELETE {JOB}")
    tombstone = jobs.get("default/a")
    timeline.run_for("1h")
    assert jobs.get("default/a") is None
    connections.reset()  # as in a worker that has not seen the definition
    assert deliveries.deliver(tombstone, Delivery(channel="event", id=1, event={"source": "shop"})) is None


def test_a_new_jobs_first_failure_counts_though_the_workers_clock_is_behind(timeline):
    timeline.apply(job(fail()))
    with time_machine.travel(timeline.now - timedelta(seconds=1), tick=False):
        call(timeline, f"POST {JOB}/runs", {"key": "from-a-program"})
        timeline.drain()
    assert [alert["event"] for alert in call(timeline, "GET /v1/alerts")["items"]] == ["error"]
    assert call(timeline, f"GET {JOB}")["health"]["status"] == "failing"
