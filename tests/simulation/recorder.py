"""Records every write that the AWS stand-in applies."""

import json
from math import inf

from greenlet import getcurrent

from tests.simulation.evidence import Notification, Write
from tests.simulation.machine import time_of
from tests.standin import plain

_TABLES = ("jobs", "runs", "settings")
_NOT_TRACED = ("in_", "place", "shard", "format", "written_by", "body", "progress")


def run_id_of(write):
    """None unless it is a write to a run."""
    is_run = write.store == "runs" and write.key[1][0].isdigit()
    return f"{write.key[0].replace('/', '~')}~{write.key[1]}" if is_run else None


def definition_in(write):
    """The key and the content of the definition that this write stored, if it stored one."""
    if write.store == "jobs" and write.key[1].startswith("definition#") and write.after:
        return {write.key[1].removeprefix("definition#"): json.loads(write.after["body"])}
    return {}


class Recorder:
    def __init__(self, machine, evidence, users):
        self._machine, self._evidence, self._users = machine, evidence, users
        self._items, self._wakes, self._definitions = {}, {}, {}
        self.messages = {}  # the latest for each run, and for each job

    def observe(self, exchange):
        evidence, thread = self._evidence, getcurrent()
        evidence.counts["AWS calls"] += 1
        self.note_changes(thread, exchange.changes)
        if evidence.trace is not None and not exchange.changes:
            request = exchange.request
            about = plain(request.get("Key") or request.get("Item")) if exchange.service == "dynamodb" else {}
            about = list((about or {}).values())[:2] or request.get("IndexName") or request.get("Entries", "")
            error_code = f" => {exchange.error.code}" if exchange.error else ""
            evidence.note(self._machine.time, thread.name, f"{exchange.operation} {about}{error_code}")

    def sent(self, message):
        if "warm_up" in message.body:
            return
        run_id = json.loads(message.body)["run"]
        self.messages[run_id] = self.messages["/".join(run_id.split("~")[:2])] = message

    def earliest_wake(self):
        return time_of(min(self._wakes.values())) if self._wakes else inf

    def note_changes(self, thread, changes):
        evidence = self._evidence
        for change in changes:
            store = name if (name := change.store.rpartition("-")[2]) in _TABLES else "bucket"
            where = store, change.key
            if store == "bucket":
                after = None if change.after is None else {"body": change.after}
            else:
                after = plain(change.after)
            write = Write(
                next(evidence.order), self._machine.time, thread, *where, self._items.get(where), after
            )
            self._items[where] = after
            evidence.writes.append(write)
            self._follow(write)
            if evidence.trace is not None:
                evidence.note(write.time, thread.name if thread else "ttl", _described(write))

    def _follow(self, write):
        item, kind = write.after or {}, write.key[0]
        self._definitions |= definition_in(write)
        # A calendar's change is carried on by every tick until it is through.
        if wake_at := item.get("wake_at") or (item and kind == "rescheduling" and "2000-01-01T00:00:00Z"):
            self._wakes[write.store, write.key] = wake_at
        else:
            self._wakes.pop((write.store, write.key), None)
        if item and kind.startswith("alert#"):
            alert = json.loads(item["body"])
            job = alert.get("job") or "/".join(alert["run"].split("~")[:2])
            to = "role" if alert["event"] == "undeliverable" else "owner"
            self._evidence.notified.append(
                Notification(write.time, to, job, alert["run"], alert["event"], time_of(alert["time"]))
            )
        if item and kind.startswith("approval#") and not write.before:
            self._users.see_question(json.loads(item["body"]))
        if item and (run_id := run_id_of(write)):
            write.thread.last_write = write
            self._users.see(run_id, item)
            if "started_at" in item and "started_at" not in (write.before or {}):
                self._users.expect_approval(run_id, self._definitions[item["definition"]])


def _described(write):
    name = f"{write.store} {write.key if write.store == 'bucket' else ' '.join(write.key)}"
    if write.after is None:
        return f"deletes {name}"
    before = write.before or {}
    changed = [key for key in sorted({*before, *write.after}) if before.get(key) != write.after.get(key)]
    notified = [f"{key}={write.after.get(key)}" for key in changed if not key.startswith(_NOT_TRACED)]
    return f"writes {name}: {' '.join(notified)}".replace("2027-01-04T", "")
