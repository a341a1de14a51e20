import pytest

from chalicelib.model.audit import AuditEntry
from chalicelib.model.edits import describe_edit
from chalicelib.operations import audit
from tests.shorthand import Crash, before, call, crash, job, log, throttle, user

A = "/v1/jobs/default/a"
PROCESS = {"kind": "process", "name": "payroll", "steps": [log()]}


def trail(timeline, search=""):
    entries = call(timeline, f"GET /v1/audit?search={search}")["items"][::-1]
    return [it["text"] + " (unconfirmed)" * (not it["confirmed"]) for it in entries]


@pytest.mark.parametrize(
    ("new", "text"),
    [
        ({}, ""),
        ({"enabled": False}, "Disabled the process p"),
        ({"run_as": "x", "steps": [2]}, "Changed the steps and identity of the process p"),
        ({"enabled": False, "steps": [2]}, "Disabled the process p, and changed its steps"),
    ],
)
def test_an_edit_is_put_into_words(new, text):
    old = {"enabled": True, "steps": [1]}
    assert describe_edit("process", "p", old, old | new) == text


@pytest.mark.parametrize(
    ("action", "kind", "sentence"),
    [("changed", "user", "Changed the user x"), ("set", "run", "Set a variable of the run x")],
)
def test_an_entry_of_release_1_0_reads_as_a_sentence(action, kind, sentence):
    stored = {
        "time": "2027-01-04T08:00:00.000Z",
        "user": "admin",
        "action": action,
        "kind": kind,
        "name": "x",
    }
    entry = AuditEntry.from_stored(stored)
    assert (entry.sentence, entry.confirmed, entry.matches(sentence)) == (sentence, True, True)


def test_it_says_what_changed_and_is_searched_by_those_words(timeline, monkeypatch):
    timeline.apply(PROCESS, job(when="@daily"))
    user(timeline, "ops", "admin")
    call(timeline, "PUT /v1/processes/payroll", PROCESS | {"enabled": False})
    call(timeline, "PUT /v1/users/ops", {"roles": ["admin"], "email": "ops@example.com"})
    call(timeline, f"PUT {A}", job(when="@hourly", owner="ops", overlap="skip"))
    assert trail(timeline)[-3:] == [
        "Disabled the process payroll",
        "Changed the email of the user ops",
        "Changed the schedule and owner of the job default/a",
    ]
    assert trail(timeline, "changed+the+EMAIL") == ["Changed the email of the user ops"]
    assert trail(timeline, "ops@example.com") == []

    monkeypatch.setattr(audit, "_MAX_SEARCHED", 2)
    first = call(timeline, "GET /v1/audit?search=disabled")
    assert (first["items"], trail(timeline, f"disabled&cursor={first['next']}")) == (
        [],
        ["Disabled the process payroll"],
    )


def test_a_refusal_and_a_repeat_leave_no_entry(timeline):
    timeline.apply(job())
    run = timeline.start("a", key="k")
    known = trail(timeline)
    call(timeline, f"POST {A}/runs", {"key": "k"})
    call(timeline, f"POST {A}/resume")
    call(timeline, f"POST /v1/runs/{run['id']}/cancel", expect=409)
    call(timeline, f"DELETE {A}", headers={"If-Match": '"7"'}, expect=412)
    assert trail(timeline) == known


@pytest.mark.parametrize(
    ("line", "body", "text"),
    [
        (f"PUT {A}", job(when="@daily"), "Changed the schedule of the job default/a"),
        (f"POST {A}/pause", None, "Paused the job default/a"),
        (f"DELETE {A}", None, "Deleted the job default/a"),
        ("PUT /v1/users/ops", {}, "Created the user ops"),
        ("PUT /v1/roles/r", {}, "Created the role r"),
        ("PUT /v1/variables/default/v", 1, "Set the variable default/v"),
    ],
)
def test_a_crash_just_after_a_change_loses_no_entry(timeline, line, body, text):
    timeline.apply(job())
    with before("PutItem", crash, "'audit'", nth=2), pytest.raises(Crash):
        call(timeline, line, body)
    assert trail(timeline, "unconfirmed") == [f"{text} (unconfirmed)"]


def test_a_change_that_cannot_be_recorded_is_not_made(timeline):
    timeline.apply(job())
    with before("PutItem", throttle, "'audit'"):
        assert timeline.request("POST", f"{A}/pause").status >= 500
    assert call(timeline, f"GET {A}")["state"] == "active"
