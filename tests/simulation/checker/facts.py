"""The evidence, sorted by run and by job."""

import json
from collections import defaultdict
from functools import cached_property

from tests.simulation.machine import SECOND, time_of
from tests.simulation.recorder import definition_in, run_id_of

FINAL = ("successful", "error", "cancelled", "skipped")
_UNITS = {"s": 1000, "m": 60_000, "d": 86_400_000}


def length(duration):
    return int(duration[:-1]) * _UNITS[duration[-1]]


class RunHistory:
    """Every write to one run, in order."""

    def __init__(self, run_id, facts):
        self.id, self.writes, self._facts = run_id, [], facts

    def first(self, test):
        return next((write for write in self.writes if write.after and test(write.after)), None)

    @cached_property
    def item(self):
        """As it last stood."""
        return next(write.after for write in reversed(self.writes) if write.after)

    @cached_property
    def time(self):
        return time_of(self.item["scheduled_time"])

    @cached_property
    def start(self):
        return self.first(lambda item: "started_at" in item)

    @cached_property
    def end(self):
        return self.first(lambda item: item["status"] in FINAL)

    @cached_property
    def closing(self):
        return self.first(lambda item: "kept_until" in item)

    @property
    def job(self):
        return self.item["job"]

    @property
    def document(self):
        return self._facts.document_of(self.item["definition"])

    @property
    def is_occurrence(self):
        return self.item["trigger"] in ("schedule", "catch_up")

    @property
    def is_timer(self):
        return self.item.get("key", "").startswith("timer")

    @property
    def successor(self):
        """The id of the run that it was moved to. Users see nothing of a moved run."""
        successor = json.loads(self.item.get("cancel", "{}")).get("successor")
        return successor and successor["id"]

    @property
    def was_late_when_moved(self):
        """By some clock, its deadline had passed before anybody moved it."""
        within = self.document.get("expect", {}).get("within")
        if not (within and self.successor):
            return False
        move = self.first(lambda item: "cancel" in item)
        return move.time > self.time + length(within) - 2 * self._facts.skew - SECOND

    @cached_property
    def event(self):
        """What its trigger heard."""
        value = json.loads(self.item.get("event", "{}"))
        return json.loads(self._facts.objects[value["key"]]) if "key" in value else value.get("data")

    @property
    def was_withdrawn(self):
        """Recorded ahead of its time, and removed again with nothing done."""
        last = self.writes[-1]
        return self.is_occurrence and not (self.start or self.end or last.after)


class Facts:
    def __init__(self, evidence):
        self.evidence, self.skew = evidence, evidence.skew
        self.definitions, self.runs, self.job_writes = {}, {}, defaultdict(list)
        self.objects = {
            it.key: it.after["body"] for it in evidence.writes if it.store == "bucket" and it.after
        }
        for write in evidence.writes:
            self.definitions |= definition_in(write)
            if (run_id := run_id_of(write)) and (write.before or write.after):
                self.runs.setdefault(run_id, RunHistory(run_id, self)).writes.append(write)
            elif write.store == "jobs" and write.key[1] == "state":
                self.job_writes[write.key[0]].append(write)

    def document_of(self, definition_key):
        """As the user wrote it."""
        return self.evidence.documents[self.definitions[definition_key]["job"]["description"]]

    def runs_of(self, job):
        return [run for run in self.runs.values() if run.job == job]

    def acknowledged(self, *verbs):
        return [it for it in self.evidence.requests if it.verb in verbs and it.is_acknowledged]
