from tests.notifications.test_health import FAILS_IF_ASKED, defer
from tests.shorthand import call, job


def throttled(timeline, server, *events):
    notify = [{"events": list(events), "to": server.url, "throttle": "10m"}]
    timeline.apply(job(FAILS_IF_ASKED, params={"bad": False}, notify=notify))
    return lambda: [(request.json["event"], request.json["held"]) for request in server.requests]


def test_the_next_notification_counts_what_was_held_back(timeline, web_server):
    told = throttled(timeline, web_server, "error")
    defer(timeline, *"xxxxxx", apart=120)
    assert told() == [("error", 0), ("error", 4)]
    assert "The throttle held back 4 notifications." in web_server.requests[1].json["text"]
    timeline.run_for("1h")
    assert len(told()) == 2


def test_what_was_held_back_last_is_told_when_the_time_is_up(timeline, web_server):
    told = throttled(timeline, web_server, "error", "recovered", "success")
    defer(timeline, *"xx..")
    timeline.run_for("9m")
    assert told() == [("error", 0)]
    timeline.run_for("1h")
    assert told() == [("error", 0), ("recovered", 4)]


def test_a_held_failure_is_told_of_its_own_run_though_another_ends_first(timeline, web_server):
    told = throttled(timeline, web_server, "error", "cancelled")
    defer(timeline, *"xx")
    timeline.run_for("10m")
    call(timeline, f"POST /v1/runs/{timeline.start('a', at='1h')['id']}/cancel")
    timeline.run_for("10m")
    assert told() == [("error", 0), ("error", 2)]
    assert web_server.requests[1].json["run"]["status"] == "error"
