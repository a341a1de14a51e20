"""Simulated users, and the requests that they make during the faults."""

import json

from chalicelib.model.webhooks import HookCall
from chalicelib.operations import (
    approvals,
    bulk_cancel,
    controls,
    events,
    history,
    resources,
    running,
    saving,
    timers,
    variables,
    webhooks,
)
from chalicelib.operations.signing_in import CONSOLE
from tests.simulation.api import Api
from tests.simulation.evidence import AFTER_LAST_FOR
from tests.simulation.job_generator import (
    APPROVAL,
    CALENDAR,
    GROUP,
    HOOK_SECRET,
    SOURCE,
    FlappingJobGenerator,
    JobGenerator,
)
from tests.simulation.machine import MINUTE, SECOND, text_of

# Each is small enough to stay in its run's item. The last has no name, which `by` needs.
_CUSTOMERS = (None, {"c": {"name": "b"}}, {"c": {"name": "b"}}, {"c": {}})
_TIMERS = ("timer-1", "timer-2")
_HOOK_TOKEN = "open-sesame"


class Users:
    def __init__(self, world):
        self._world, self._machine, self._evidence = world, world.machine, world.evidence
        self._api = Api(world)
        self._rng = rng = world.rng_for("users")
        generator = FlappingJobGenerator if world.is_flapping else JobGenerator
        self._author = generator(rng, world.faults.faults_end + MINUTE, self._evidence.documents)
        self._jobs = dict.fromkeys(rng.choices(("a", "ab", "abc"), (75, 21, 4))[0])
        self._statuses = {}  # of the runs, as a glance at the pages would show them
        on_jobs = [self._edit] * 4 + [self._pause, self._pause_until, self._resume, self._resume]
        on_jobs += [self._delete, self._backfill, self._run, self._run, self._cancel_by_key, self._list]
        on_jobs += [self._edit_calendar, self._set_shared, *[self._change_a_run] * 4]
        on_jobs += [self._run_many, self._run_many, self._hold, self._cancel_all, *[self._set_timer] * 3]
        # Each seed has its own habits, so that some stay on one kind of change long enough to go deep.
        self._habits = rng.sample(on_jobs, rng.choice((3, 6, len(on_jobs))))
        self._pace = rng.choice((20, 40, 90)) * SECOND

    def begin(self):
        def write_jobs(_):
            for name in self._jobs:
                # A follower may come while its upstream is at work.
                self._later(0 if name == "a" else self._rng.choice((0, 2 * MINUTE)), self._edit, name)
            self._come_back()
            for _ in range(self._rng.randint(2, 6)):
                self._later(self._world.faults.faults_end - self._machine.time, self._send_event)
                self._later(self._world.faults.faults_end - self._machine.time, self._call_hook)

        self._world.account.others.parameters[f"/duebell/dev/{GROUP}/{HOOK_SECRET}"] = _HOOK_TOKEN
        self._edit_calendar(None, then=write_jobs)
        self._machine.at(self._world.faults.faults_end + AFTER_LAST_FOR, self._end_after_last)

    def see(self, run_id, item):
        self._statuses[run_id] = item["status"]

    def expect_approval(self, run_id, document):
        if APPROVAL in str(document):
            self._later(self._rng.choice((0, 50, 40 * SECOND)), self._approve, run_id)

    def see_question(self, approval):
        """Two may answer at once, and some just as the time runs out."""
        for _ in range(self._rng.randint(1, 2)):
            verdict = self._rng.choice(("approved", "approved", "rejected"))
            self._later(self._rng.choice((0, 50, 50 * SECOND)), self._decide, approval, verdict)

    def interfere(self, name, run_id=None):
        if run_id:
            self._rng.choice((self._cancel, self._approve, self._approve))(run_id)
        elif name in self._jobs:
            self._rng.choice(self._habits)(name)

    def review(self):
        for name in self._jobs:
            self._list(name)

    def leave(self):
        """A job that has ended goes by itself. One that is paused, or has triggers, would stay for ever."""
        for name in self._jobs:
            self._api.ask("tidy", f"{GROUP}/{name}", lambda name=name: self._clean_up(name))

    def _clean_up(self, name):
        state, definition = controls.find(GROUP, name)
        if state.is_stopped or definition.job.triggers or self._rng.random() < 0.3:
            controls.delete_job(CONSOLE, GROUP, name)

    def _come_back(self):
        rng, faults = self._rng, self._world.faults
        time = self._machine.time + int(rng.expovariate(1 / self._pace)) * (6 if faults.is_in_outage else 1)
        if rng.random() < 0.4:  # on the very edge of an occurrence
            time += -time % (30 * SECOND) + rng.choice((-2000, -100, -30, -10, 0, 20))
        if time < faults.faults_end:
            self._machine.at(time, lambda: self.interfere(rng.choice(list(self._jobs))))
            self._machine.at(time, self._come_back)

    def _later(self, longest, act, *arguments):
        self._machine.at(self._machine.time + self._rng.randint(0, longest), lambda: act(*arguments))

    def _follow_up(self, act, name):
        """Most who stop a job start it again, some of them at once."""
        if self._rng.random() < 0.8:
            longest = self._rng.choice((100, 20 * SECOND, 3 * MINUTE))
            self._later(longest, lambda: self._world.faults.have_stopped or act(name))

    # Jobs

    def _edit(self, name):
        now, old = self._machine.time, self._jobs[name]
        self._jobs[name] = job = self._author.edited(old, now) if old else self._author.job(name, now)

        def again_if_unsure(request):
            if not (old or request.is_acknowledged):
                self._follow_up(self._edit, name)

        self._api.on_job("save", name, saving.save_job, job, then=again_if_unsure, document=job)

    def _end_after_last(self):
        """It would go on for ever."""
        if "after_last" in str(old := self._jobs["a"]):
            self._jobs["a"] = job = self._author.without_after_last(old)
            self._api.on_job("save", "a", saving.save_job, job, document=job)

    def _pause(self, name):
        self._api.on_job("pause", name, controls.pause_job, controls.PauseRequest(), until=None)
        self._follow_up(self._resume, name)

    def _pause_until(self, name):
        until = self._soon()
        self._api.on_job(
            "pause", name, controls.pause_job, controls.PauseRequest(until=text_of(until)), until=until
        )

    def _hold(self, name):
        until = self._rng.choice((None, None, self._soon()))
        request = controls.PauseRequest(until=until and text_of(until), hold=True)
        self._api.on_job("pause", name, controls.pause_job, request, until=until, hold=True)
        self._follow_up(self._resume, name)
        # No run would end otherwise.
        self._machine.at(self._world.faults.faults_end + 20 * MINUTE, lambda: self._resume(name))

    def _resume(self, name):
        self._api.on_job("resume", name, controls.resume_job, controls.PauseRequest())

    def _delete(self, name):
        self._api.on_job("delete", name, controls.delete_job)
        self._follow_up(self._edit, name)

    def _backfill(self, name):
        first = (self._machine.time // MINUTE - self._rng.choice((3, 60))) * MINUTE
        request = controls.BackfillRequest.model_validate(
            {"from": text_of(first), "to": text_of(first + 2 * MINUTE)}
        )
        self._api.on_job("backfill", name, controls.backfill, request)

    def _edit_calendar(self, _, then=None):
        def again_if_unsure(request):
            then(request) if request.is_acknowledged else self._edit_calendar(None, then)

        calendar = self._author.calendar()
        self._api.ask(
            "calendar",
            CALENDAR,
            lambda: resources.put(CONSOLE, "calendar", CALENDAR, calendar),
            then and again_if_unsure,
        )

    def _set_shared(self, _):
        value = self._rng.random() < 0.5
        self._api.ask("share", "open", lambda: variables.set_variable(CONSOLE, GROUP, "open", value))

    def _list(self, name):
        where = self._rng.choice(({"job": f"{GROUP}/{name}"}, {"group": GROUP}))

        def all_runs():
            found, cursor = [], None
            while True:
                page = history.list_runs(CONSOLE, history.RunQuery(**where, cursor=cursor))
                found += [(run.id, run.status.value) for run in page.items]
                if not (cursor := page.next):
                    return found

        self._api.ask("list", f"{GROUP}/{name}", all_runs)

    # Events

    def _send_event(self, event=None):
        """Through the API or from the bus, and often again."""
        rng = self._rng
        if SOURCE not in str(self._jobs):
            return
        detail = {"order": rng.randint(1, 3), "wanted": rng.random() < 0.7}
        event = event or {"id": f"e{next(self._evidence.order)}", "source": SOURCE, "detail": detail}
        if rng.random() < 0.5:
            self._world.event_queue.put(event | {"detail-type": "Paid"})
        else:
            request = events.EventRequest(**event, type="Paid")
            self._api.ask("send", SOURCE, lambda: events.send(CONSOLE, request), event=event)
        if rng.random() < 0.4:
            self._later(rng.choice((0, 20, 3 * MINUTE)), self._send_event, event)

    def _call_hook(self):
        """Some calls come twice."""
        rng, id = self._rng, f"h{next(self._evidence.order)}"
        if hooked := [name for name, job in self._jobs.items() if HOOK_SECRET in str(job)]:
            self._deliver_to_hook(name := rng.choice(hooked), id)
            if rng.random() < 0.4:
                self._later(rng.choice((0, 20, MINUTE)), self._deliver_to_hook, name, id)

    def _deliver_to_hook(self, name, id):
        def again_if_unsure(request):
            if request.outcome == "unknown":
                self._follow_up(lambda name: self._deliver_to_hook(name, id), name)

        headers = {"authorization": f"Bearer {_HOOK_TOKEN}", "idempotency-key": id}
        call = HookCall(headers, json.dumps({"id": id}).encode())
        self._api.ask(
            "hook", f"{GROUP}/{name}", lambda: webhooks.receive(GROUP, name, call), again_if_unsure, id=id
        )

    # Runs

    def _run(self, name, key=None):
        choice = self._rng.choice
        at, key = choice((None, self._soon())), key or choice((None, "one", "two"))
        params = choice((None, {"note": "a value that some seeds find too large for the item"}))
        request = running.RunRequest(at=at and text_of(at), key=key, params=params)

        def again_if_unsure(asked):
            if key and asked.outcome == "unknown":
                self._follow_up(lambda name: self._run(name, key), name)

        self._api.on_job("run", name, running.run_job, request, then=again_if_unsure, at=at, key=key)

    def _run_many(self, name):
        """Enough for a queue, some of whose runs get no message."""
        at = self._rng.choice((None, None, self._soon()))
        for _ in range(self._rng.randint(3, 6)):
            request = running.RunRequest(at=at and text_of(at), params=self._rng.choice(_CUSTOMERS))
            self._later(self._rng.choice((0, 3 * SECOND)), self._ask_for_run, name, request, at)

    def _ask_for_run(self, name, request, at):
        self._api.on_job("run", name, running.run_job, request, at=at, key=None)

    def _set_timer(self, name, key=None):
        """Many come back to move it, some just as it is due."""
        rng, at = self._rng, self._soon()
        key = key or rng.choice(_TIMERS)
        request = timers.TimerRequest(at=text_of(at), params=rng.choice(_CUSTOMERS))
        self._api.on_job("timer", name, timers.put_timer, key, request, at=at, key=key)
        again = rng.choice((self._machine.time + rng.randint(0, 50), at + rng.randint(-60, 60), None))
        if again and again < self._world.faults.faults_end:
            self._machine.at(again, lambda: self._set_timer(name, key))

    def _cancel_all(self, name):
        now = self._machine.time // SECOND * SECOND
        first, last = self._rng.choice(((None, None), (None, None), (now - MINUTE, None), (None, now)))
        request = bulk_cancel.CancelAllRequest.model_validate(
            {"from": first and text_of(first), "to": last and text_of(last)}
        )
        self._api.on_job("cancel all", name, bulk_cancel.cancel_all, request, first=first, last=last)

    def _cancel_by_key(self, name):
        self._api.on_job("cancel", name, running.cancel_by_key, self._rng.choice(("one", "two", *_TIMERS)))

    def _change_a_run(self, _):
        rng = self._rng
        act, wanted = rng.choice(
            (
                (self._cancel, ("processing", "waiting")),
                (self._cancel, ("scheduled", "processing", "waiting")),
                (self._retry, ("error", "cancelled")),
                (self._approve, ("scheduled", "waiting")),
            )
        )
        if candidates := [run_id for run_id, status in self._statuses.items() if status in wanted]:
            act(rng.choice(candidates))

    def _cancel(self, run_id):
        self._api.ask("cancel", run_id, lambda: running.cancel_run(CONSOLE, run_id))

    def _retry(self, run_id):
        request = running.RetryRequest(from_start=self._rng.random() < 0.3)
        self._api.ask("retry", run_id, lambda: running.retry_run(CONSOLE, run_id, request))

    def _approve(self, run_id):
        """One who has been told that the approval is given never gives it again."""

        def again_if_unsure(request):
            if not request.is_acknowledged and self._statuses.get(run_id) in ("processing", "waiting"):
                self._later(MINUTE, self._approve, run_id)

        given = (it for it in self._evidence.requests if it.verb == "approve" and it.is_acknowledged)
        name = "noted" if any(it.subject == run_id for it in given) else APPROVAL.removeprefix("vars.")
        value = self._rng.choice((True, "yes, in words that some seeds find too large for the item"))
        self._api.ask(
            "approve", run_id, lambda: running.set_run_variable(CONSOLE, run_id, name, value), again_if_unsure
        )

    def _decide(self, approval, verdict):
        def again_if_unsure(request):
            if request.outcome == "unknown":
                self._later(MINUTE, self._decide, approval, verdict)

        run_id, request = approval["run"], approvals.DecisionRequest(approval=approval["id"])
        self._api.ask(
            "decide",
            run_id,
            lambda: approvals.decide(CONSOLE, run_id, verdict, request),
            again_if_unsure,
            id=approval["id"],
            verdict=verdict,
        )

    def _soon(self):
        return (self._machine.time // (30 * SECOND) + self._rng.randint(1, 8)) * 30 * SECOND
