"""Requested runs, and finding runs."""

from urllib.parse import quote

import pytest

from tests.shorthand import (
    Crash,
    before,
    call,
    clock,
    crash,
    fail,
    history,
    job,
    log,
    messages,
    post,
    recorded_calls,
    stored,
    user,
)  # fmt: skip

RUNS = "POST /v1/jobs/default/a/runs"


def test_params_override_the_jobs_and_stay_data(timeline):
    timeline.apply(job(log("{{ params.a }} {{ params.b }}"), params={"a": 1, "b": 2}))
    run = timeline.start("a", params={"b": "{{ 1e3 }}"})
    assert (run["params"], run["steps"][0]["output"]) == ({"a": 1, "b": "{{ 1e3 }}"}, "1 {{ 1e3 }}")
    assert quote(run["id"]) == run["id"]


def test_a_deferred_run_takes_the_definition_of_its_day_and_no_variable_starts_it_early(timeline):
    timeline.apply(job(log("old"), timezone="Asia/Tokyo"))
    run = timeline.start("a", at="2027-02-03 09:00")
    call(timeline, f"PUT /v1/runs/{run['id']}/variables/v", "set early")
    timeline.apply(job(log("new, {{ vars.v }}")))
    assert history(timeline) == ["00:00:00 scheduled"]
    timeline.run_for("31d")
    run = timeline.run(run["id"])
    assert (run["started_at"], run["steps"][0]["output"]) == ("2027-02-03T00:00:00.000Z", "new, set early")


def test_a_run_that_has_not_started_takes_only_so_many_variables(timeline, monkeypatch):
    monkeypatch.setattr("chalicelib.model.limits.UNREAD_VARIABLES", 2)
    timeline.apply(job())
    run = timeline.start("a", at="1d")["id"]
    answers = [timeline.request("PUT", f"/v1/runs/{run}/variables/{name}", 1).status for name in "abbc"]
    assert answers == [200, 200, 200, 409]


def test_a_keyed_run_is_made_once_and_cancelled_by_its_key(timeline):
    timeline.apply(job())
    key = "order/17 é"
    run = call(timeline, RUNS, {"at": "30d", "key": key}, expect=201)
    timeline.advance("1h")
    assert call(timeline, RUNS, {"at": "30d", "key": key}, expect=200)["id"] == run["id"]
    call(timeline, f"DELETE /v1/jobs/default/a/runs/{quote(key, safe='')}")
    timeline.drain()
    [run] = timeline.runs("a")
    assert (run["status"], run["started_at"], run["key"]) == ("cancelled", None, key)
    call(timeline, "DELETE /v1/jobs/default/a/runs/other", expect=404)


def test_a_keyed_request_that_died_half_way_is_finished_by_the_next(timeline):
    timeline.apply(job())
    with before("PutItem", crash, "manual"), pytest.raises(Crash):
        call(timeline, RUNS, {"key": "k"})
    timeline.start("a", key="k")
    timeline.start("a", key="k")
    assert history(timeline) == ["08:00:00 successful"]


def test_a_key_whose_request_died_gets_a_run_of_the_next_requests_time(timeline):
    timeline.apply(job())
    with before("PutItem", crash, "manual"), pytest.raises(Crash):
        call(timeline, RUNS, {"key": "k"})
    later = call(timeline, RUNS, {"key": "k", "at": "1h"}, expect=201)["id"]
    assert "T090000Z" in later
    assert call(timeline, RUNS, {"key": "k"}, expect=200)["id"] == later
    call(timeline, "POST /v1/jobs/default/a/cancel", {"from": "2027-01-04 08:30"})
    timeline.run_for("2h")
    assert history(timeline) == ["09:00:00 cancelled"]


def test_a_slow_request_gets_the_run_of_one_that_overtook_it(timeline):
    def overtake():
        overtaking.append(call(timeline, RUNS, {"key": "k", "at": "1h"}, expect=201)["id"])

    overtaking = []
    timeline.apply(job())
    with before("PutItem", overtake, "manual"):
        assert [call(timeline, RUNS, {"key": "k"}, expect=200)["id"]] == overtaking
    timeline.run_for("2h")
    assert history(timeline) == ["09:00:00 successful"]


def test_a_request_does_not_outlive_its_job(timeline):
    timeline.apply(job())
    run = timeline.start("a", at="1h")
    call(timeline, "DELETE /v1/jobs/default/a")
    timeline.run_for("1h")
    assert timeline.run(run["id"])["cause"] == "deleted"


def test_a_run_is_resumed_once_however_often_that_is_asked(timeline, web_server):
    web_server.reply(200)
    web_server.reply(500, times=2)
    timeline.apply(job(post(web_server, "/a"), post(web_server, "/b")))
    retry = f"POST /v1/runs/{timeline.start('a')['id']}/retry"
    second = call(timeline, retry, expect=201)
    assert call(timeline, retry, expect=200)["id"] == second["id"]
    timeline.run_for("1m")
    third = call(timeline, retry, expect=201)
    assert (third["retry_of"], clock(third["scheduled_time"])) == (second["id"], "08:00:00")
    timeline.drain()
    call(timeline, retry, {"from_start": True}, expect=201)
    timeline.drain()
    assert [request.path for request in web_server.requests] == ["/a", "/b", "/b", "/b", "/a", "/b"]
    keys = [request.headers["Idempotency-Key"] for request in web_server.requests]
    assert keys[1] == keys[2] == keys[3] != keys[5]


def test_a_retry_has_the_files_of_the_steps_that_it_does_not_repeat(timeline):
    report = {"action": "report", "with": {"filename": "r.csv", "rows": [{"a": 1}]}}
    timeline.apply(job(report, fail()))
    failed = timeline.start("a")
    timeline.apply(
        job(
            report,
            {
                "action": "mail",
                "with": {"to": "a@example.com", "subject": "s", "text": "t", "attach": "r.csv"},
            },
        )
    )
    call(timeline, f"POST /v1/runs/{failed['id']}/retry")
    timeline.drain()
    assert [part.get_filename() for part in timeline.mail()[0].iter_attachments()] == ["r.csv"]


def test_what_is_refused_names_the_cause_and_changes_nothing(timeline):
    timeline.apply(job(when="* * * * *", paused=True))
    run = timeline.start("a")["id"]
    tables = [stored(timeline, name) for name in ("jobs", "runs", "settings")]
    refused = [
        (f"POST /v1/runs/{run}/cancel", None, 409, "already ended"),
        (f"POST /v1/runs/{run}/retry", None, 409, "Only a run that failed"),
        (f"PUT /v1/runs/{run}/variables/x", 1, 409, "already ended"),
        (f"PUT /v1/runs/{run}/variables/no-good", 1, 422, "A variable's name"),
        ("PUT /v1/variables/default/x", "x" * 70_000, 413, "64 KB"),
        (
            "POST /v1/jobs/default/a/backfill",
            {"from": "2026-12-28 09:19", "to": "2027-01-04 08:00"},
            422,
            "10,000",
        ),
        ("POST /v1/jobs/default/a/backfill", {"from": "2027-02-01", "to": "2027-02-02"}, 422, "future"),
        ("POST /v1/jobs/default/a/backfill", {"from": "03/04/2026", "to": "2027-01-01"}, 422, "ambiguous"),
        ("POST /v1/jobs/default/a/pause", {"until": "2020-01-01"}, 422, "has passed"),
        ("PUT /v1/jobs/default/a", job(pool="other"), 422, "no pool 'other'"),
        ("PUT /v1/jobs/default/b", job(), 422, "The route says 'b'"),
        (RUNS, {"at": "soon"}, 422, "As a duration"),
        (RUNS, {"parms": {}}, 422, "Did you mean 'params'?"),
        (RUNS, {"key": "duebell:retry"}, 422, "scheduler's own"),
        ("POST /v1/jobs/default/aa/runs", None, 404, "Did you mean 'a'?"),
        ("GET /v1/runs?cursor=eyJhIjoxfQ", None, 400, "not a cursor"),
        ("GET /v1/runs?status=failed", None, 422, "status"),
        ("GET /v1/runs?stauts=error", None, 422, "Did you mean 'status'?"),
    ]
    for line, body, status, words in refused:
        assert words in messages(call(timeline, line, body, expect=status)), line
    assert "revision is now 1" in messages(
        call(timeline, "PUT /v1/jobs/default/a", job(), headers={"If-Match": '"7"'}, expect=412)
    )
    assert [stored(timeline, name) for name in ("jobs", "runs", "settings")] == tables


def test_a_backfill_at_the_limit_is_taken(timeline, monkeypatch):
    monkeypatch.setattr("chalicelib.scheduling.job_updates._FLUSH_LIMIT", 0)
    timeline.apply(job(when="* * * * *"))
    span = {"from": "2026-12-28 09:21", "to": "2027-01-04 08:00"}
    assert call(timeline, "POST /v1/jobs/default/a/backfill", span, expect=202)["runs"] == 10_000


def test_runs_are_found_by_every_filter_newest_first_in_pages_and_without_a_scan(timeline):
    processes = [{"kind": "process", "name": name, "steps": [log()]} for name in "pq"]
    timeline.apply(
        *processes,
        job({"process": "p"}, name="one", group="x", when="1-3 8 * * *"),
        job({"process": "p"}, {"process": "q"}, fail(), name="two", group="x", when="2 8 * * *"),
        job(name="three", group="y", when="2,5 8 * * *"),
    )
    timeline.run_for("4m")
    call(timeline, "POST /v1/jobs/y/three/runs", {"at": "1d"}, **user(timeline, "ops", "admin"))

    def found(**filters):
        runs = timeline.runs(**filters, limit="2")[::-1]
        return " ".join(run["job"][2:] + run["scheduled_time"][15] for run in runs)

    with recorded_calls() as calls:
        assert found() == "three4 one3 three2 two2 one2 one1"
        assert found(job="x/one") == "one3 one2 one1"
        assert found(group="y") == "three4 three2"
        assert found(user="ops") == "three4"
        assert found(process="p") == "one3 two2 one2 one1"
        assert found(process="q") == found(status="error") == found(group="x", status="error") == "two2"
        assert found(status="successful", group="x") == "one3 one2 one1"
        assert found(status="scheduled") == "three4 three5"
        assert (
            found(**{"from": "2027-01-04T08:02:00Z", "to": "2027-01-04T09:02:00+01:00"}) == "three2 two2 one2"
        )
        assert found(job="x/one", to="2027-01-03") == ""
    assert "Scan" not in {name for name, _ in calls}
    cursor = call(timeline, "GET /v1/jobs?limit=1")["next"]
    call(timeline, f"GET /v1/runs?cursor={cursor}", expect=400)
    call(timeline, f"GET /v1/jobs?group=y&cursor={cursor}", expect=400)


def test_a_search_that_finds_little_says_where_it_stopped_and_loses_nothing(timeline, monkeypatch):
    monkeypatch.setattr("chalicelib.storage.run_search.ROUNDS", 1)
    timeline.apply(job(overlap="allow"))
    done = timeline.start("a")
    for _ in range(8):
        call(timeline, RUNS, {"at": "1d"})
    page = call(timeline, "GET /v1/runs?status=successful&limit=1")
    assert (page["items"], bool(page["next"])) == ([], True)
    assert [run["id"] for run in timeline.runs(status="successful", limit="1")] == [done["id"]]


def test_outputs_past_what_an_answer_holds_are_linked_and_one_past_the_limit_fails(timeline, web_server):
    web_server.respond = lambda request: (200, "x" * int(request.path[1:]))
    timeline.apply(job(*(post(web_server, f"/{size}") for size in (5_000_000, 1_000_000, 5 * 2**20 + 1))))
    run = timeline.start("a")
    shown, linked, refused = run["steps"]
    assert (len(shown["output"]["body"]), linked["output"]) == (5_000_000, None)
    assert timeline.request("GET", linked["output_url"].removeprefix("http://duebell.test")).status == 302
    assert "5 MB" in refused["error"]["message"]


@pytest.mark.parametrize("when", [{"every": "1d"}, "rate(1 day)", {"rrule": "FREQ=DAILY"}, "0 8 * * *"])
def test_a_new_daily_job_is_backfilled_on_the_same_days_however_it_is_written(timeline, when):
    timeline.apply(job(when=when))
    made = call(timeline, "POST /v1/jobs/default/a/backfill", {"from": "2027-01-01", "to": "2027-01-03"})
    assert made == {"runs": 3, "from": "2027-01-01T08:00:00Z", "to": "2027-01-03T08:00:00Z"}


def test_a_backfill_asks_for_a_start_where_the_phase_is_unknown(timeline):
    timeline.apply(job(when={"every": "2d"}))
    span = {"from": "2026-12-01", "to": "2027-01-03"}
    assert "`start`" in messages(call(timeline, "POST /v1/jobs/default/a/backfill", span, expect=422))
