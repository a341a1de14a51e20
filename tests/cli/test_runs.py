from pathlib import Path

ECHO = """\
name: echo
when: "0 9 * * *"
steps:
  - {name: speak, action: log, with: {message: "got {{ params | tojson }}"}}
  - sleep: 2s
  - {action: report, with: {filename: a b.json, rows: [{n: 1}]}}
"""
PICKY = """\
name: picky
steps:
  - {action: log, with: {message: Begun}}
  - name: each
    for_each: [1, 2]
    steps: [{if: "item == 2 and not shared.mended", action: fail, with: {message: "[red]No\\e[0m"}}]
"""


def test_a_watched_run_ends_with_a_verdict_and_leaves_a_log_and_files(server, duebell):
    server.apply(ECHO)
    watched = duebell("run echo --param n=42 -p zip=007 --watch")
    [run] = duebell("runs echo --json").json["items"]
    assert run["params"] == {"n": 42, "zip": "007"}
    assert watched.lines[-1].startswith(f"Run {run['id']} succeeded in 2.")
    assert ["speak", "successful"] in [line.split()[:2] for line in watched.lines]
    assert f"Run {run['id']} is waiting." in watched.err
    assert duebell(f"logs {run['id']}").out == server.log(run["id"])

    assert duebell(f"download {run['id']} --out files").out == "Saved files/a b.json.\n"
    assert duebell(f"download {run['id']} 'a b.json' --out -").json == [{"n": 1}]
    assert Path("files/a b.json").read_text() == duebell(f"download {run['id']} --out -").out
    assert "--force" in duebell(f"download {run['id']} --out files", status=1).err


def test_a_failed_run_exits_1_and_is_retried(server, duebell):
    server.apply(PICKY)
    watched = duebell("run picky --watch", status=1).out
    assert "1 of 2 succeeded, 1 failed" in watched
    assert "Item 1 of each: [red]No\\u001b[0m" in watched
    [failed] = duebell("runs --status error").lines[1:]
    failed = failed.split()[0]

    duebell("set default mended true")
    assert duebell("variables default").lines[1].split() == ["mended", "true"]
    resumed = duebell(f"retry {failed} --watch --json").json
    assert (resumed["status"], resumed["retry_of"]) == ("successful", failed)
    afresh = duebell(f"retry {failed} --from-start --json").json
    assert duebell(f"logs {afresh['id']} --follow").out.count("Begun") == 1
    assert "Begun" not in duebell(f"logs {resumed['id']}").out

    duebell("unset default mended")
    assert duebell("variables default --json").json["items"] == []


def test_setting_a_variable_lets_a_run_go_on(server, duebell):
    server.apply({"name": "approve", "steps": [{"wait_until": "vars.by == 'ana'", "every": "2d"}]})
    run = server.start("approve")["id"]
    assert "waiting" in duebell(f"watch {run} --once").out
    assert duebell(f"set {run} by=ana").out == f'Set by to "ana" in run {run}.\n'
    assert "succeeded" in duebell(f"watch {run}").lines[-1]
    assert duebell(f"variables {run} --json").json["items"] == [{"name": "by", "value": "ana"}]


def test_deferred_runs_are_cancelled_by_key_or_id(server, duebell):
    server.apply(ECHO)
    first = duebell("run echo --at 30d --key order:7 --json").json
    again = duebell("run echo --at 30d --key order:7")
    assert again.out == f"Run {first['id']} is scheduled, due 2027-02-03T08:00:00Z.\n"
    assert "has a run already" in again.err
    assert duebell("cancel echo --key order:7").out == f"Run {first['id']} is canceling.\n"

    other = duebell("run echo --at 2027-03-01 --json").json["id"]
    assert duebell(f"cancel {other} --json").json["status"] == "canceling"
    assert "was cancelled" in duebell(f"watch {other}", status=1).lines[-1]
    assert "cancelled" in duebell(f"cancel {other}", status=1).err


def test_backfilled_runs_are_listed_across_pages(server, duebell, monkeypatch):
    monkeypatch.setattr("duebell.answers.PAGE_ITEMS", 2)
    server.apply({"name": "daily", "when": "0 9 * * *", "steps": [{"set": {"a": 1}}]})
    assert duebell("backfill daily --from 2026-12-01 --to 2026-12-04").out.startswith("Backfilling 4 runs")
    server.run_for("2m")
    listed = duebell("runs --job daily --limit 3")
    assert [line.split()[4][:10] for line in listed.lines[1:]] == ["2026-12-04", "2026-12-03", "2026-12-02"]
    assert "raise --limit" in listed.err
    assert duebell("runs a/b/c", status=1).err == "job: Expected a job's group/name, got 'a/b/c'.\n"
    assert len(duebell("runs --from 2026-12-02 --to 2026-12-03 --json").json["items"]) == 2


def test_a_process_gets_its_parameters_as_it_declares_them(server, duebell):
    server.apply({"kind": "role", "name": "clerks", "groups": {"ops": "operate"}})
    params = {"code": {"required": True}, "n": {"type": "integer"}}
    server.apply(
        {"kind": "process", "name": "p", "params": params, "steps": [{"set": {"a": 1}}], "roles": ["clerks"]}
    )
    assert duebell("processes").lines[1] == "p        enabled  code*, n"
    run = duebell("run --process p --group ops -p code=42 -p n=42 --watch --json").json
    assert run["params"] == {"code": "42", "n": 42}
    assert run["id"] in duebell("runs --process p").out
    assert duebell("run --process p --group ops --role clerks -p code=1 --json").json["role"] == "clerks"
    assert "params.code: This parameter is required." in duebell("run --process p", status=1).err


def test_all_runs_in_a_span_are_cancelled_with_progress(server, duebell, monkeypatch):
    monkeypatch.setattr("chalicelib.scheduling.sweeper.PAGE", 2)
    monkeypatch.setattr("chalicelib.scheduling.sweeper._FIRST_PAGES", 1)
    monkeypatch.setattr("duebell.bulk_cancels.sleep", server.run_for)
    server.apply(ECHO)
    for day in range(1, 8):
        duebell(f"run echo --at 2027-02-0{day}")
    cancelled = duebell("cancel echo --all --from 2027-02-02 --to 2027-02-06")
    assert cancelled.out == "Cancelled 5 runs of default/echo.\n"
    assert "2 so far" in cancelled.err
    server.run_for("1m")
    left = duebell("runs echo --status scheduled --from 2027-02-01 --json").json["items"]
    assert [run["scheduled_time"][:10] for run in left] == ["2027-02-07", "2027-02-01"]
    assert "go with --all" in duebell("cancel echo --from 2027-02-02", status=2).err
    assert "either --all or --key" in duebell("cancel echo --all --key a", status=2).err


def test_a_hold_keeps_a_requested_run_until_the_resume(server, duebell):
    server.apply(ECHO)
    assert "is paused with its runs held" in duebell("pause echo --hold").out
    assert "paused, held" in duebell("jobs").out
    assert duebell("pause echo --reason mending --json").json["paused"]["hold"] is True
    run = duebell("run echo --json").json["id"]
    server.run_for("10m")
    assert duebell("runs echo --json").json["items"][0]["started_at"] is None
    assert duebell("pause echo --no-hold --json").json["paused"]["hold"] is False
    duebell(f"watch {run}")
