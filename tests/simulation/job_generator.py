"""Generates random job documents."""

from functools import partial
from itertools import count

from tests.simulation.external import ACTIONS_TOPIC, BROKEN_MAILBOX, MAILBOX, NOTIFICATIONS_TOPIC
from tests.simulation.machine import SECOND, text_of
from tests.simulation.step_functions import STATE_MACHINE

GROUP = "g"
CALENDAR = "closed"
APPROVAL = "vars.approved"
BY = "params.c.name"
SOURCE = "shop"
HOOK_SECRET = "hook-shop"
_EVENTS = ("success", "error", "cancelled", "recovered", "missed", "overrun", "late")


class JobGenerator:
    def __init__(self, rng, end, documents):
        self._rng, self._end, self._documents = rng, end, documents

    def job(self, name, now):
        rng = self._rng
        job = {
            "group": GROUP,
            "name": name,
            "keep": rng.choice(("7d", "30d")),
            "params": {"c": {"name": "a"}},
        }
        if notify := self._notify():
            job["notify"] = notify
        job["expect"] = rng.choice((None, None, None, {"within": "1m"}, {"within": "5m"}, {"every": "2m"}))
        job["triggers"] = self._triggers(name) or None
        for aspect in (self._timing, self._overlap, self._lateness, partial(self._work, name)):
            job |= aspect(now)
        return self._numbered(job)

    def edited(self, job, now):
        rng = self._rng
        if rng.random() < 0.1:
            return job
        work = partial(self._work, job["name"])
        aspect = rng.choice((self._timing, self._timing, self._overlap, self._lateness, work))
        paused = rng.choice((True, False, False, *[None] * 12))
        return self._numbered(job | aspect(now) | {"paused": paused})

    def without_after_last(self, job):
        triggers = [trigger for trigger in job["triggers"] if "after_last" not in trigger]
        return self._numbered(job | {"triggers": triggers or None, "paused": None})

    def calendar(self):
        return {"window": {"minutes": sorted(self._rng.sample(range(60), 24))}}

    def _numbered(self, job):
        description = f"document {len(self._documents)}"
        job = {key: value for key, value in job.items() if value is not None} | {"description": description}
        self._documents[description] = job
        return job

    def _triggers(self, name):
        """Each job may follow the one before it in the alphabet."""
        rng, triggers = self._rng, []
        if rng.random() < 0.3:
            rules = rng.choice(({}, {}, {"if": "event.detail.wanted"}, {"key": "event.detail.order"}))
            triggers.append({"event": {"source": SOURCE}, **rules})
        if rng.random() < 0.15:
            triggers.append({"webhook": {"token": f"{{{{ secret('{HOOK_SECRET}') }}}}"}})
        if name != "a" and rng.random() < 0.6:
            status = rng.choice((["successful"], ["successful", "error", "cancelled", "skipped"]))
            triggers.append({"job": chr(ord(name) - 1), "status": status})
        if name == "a" and rng.random() < 0.08:
            triggers.append({"after_last": "4m"})
        return triggers

    def _timing(self, now):
        rng = self._rng
        if rng.random() < 0.1:
            at = now // SECOND * SECOND + rng.randint(-40, 150) * SECOND
            return {"when": {"at": text_of(at)[:19]}, "end": None, "max_runs": None}
        when = rng.choice(
            (
                "* * * * *",
                "* * * * *",
                "*/2 * * * *",
                "*/3 * * * *",
                "0/30 * * * * ?",
                {"every": "50s"},
                {"every": "90s"},
                {"cron": "* * * * *", "except": {"calendar": CALENDAR}},
            )
        )
        most = rng.randint(1, 8) if rng.random() < 0.25 else None
        return {"when": when, "end": text_of(self._end)[:19], "max_runs": most}

    def _overlap(self, _):
        choice = self._rng.choice
        overlap = choice(("skip", "queue", "replace", "allow"))
        concurrency = choice((None, None, None, 2, {"by": BY}, {"by": BY}, {"limit": 2, "by": BY}))
        return {"overlap": overlap, "concurrency": None if overlap == "allow" else concurrency}

    def _lateness(self, _):
        choice = self._rng.choice
        return {
            "missed": choice(("latest", "all", "none")),
            "grace": choice(("1m", "2m", "5m")),
            "jitter": choice((None, None, None, "20s", "3m")),
            "pool": choice(("default", "default", "default", "slow")),
        }

    def _notify(self):
        rng = self._rng
        if rng.random() < 0.5:
            return None
        places = ["owner", NOTIFICATIONS_TOPIC, BROKEN_MAILBOX if rng.random() < 0.1 else MAILBOX]
        return [
            self._subscription(rng.sample(_EVENTS, rng.randint(1, 4)), to)
            for to in rng.sample(places, rng.randint(1, 2))
        ]

    def _subscription(self, events, to):
        return {"events": events, "to": [to]} | ({"throttle": "2m"} if self._rng.random() < 0.25 else {})

    def _work(self, name, _):
        rng, steps = self._rng, _Steps(self._rng)
        first = [steps.after_a_run_of("a")] if name != "a" and rng.random() < 0.35 else []
        return {
            "steps": first + steps.several(depth=rng.choice((0, 1, 1, 2))),
            "retry": _retry(rng) if rng.random() < 0.3 else None,
            "timeout": rng.choice(("20s", "3m")) if rng.random() < 0.15 else None,
        }


class FlappingJobGenerator(JobGenerator):
    """Jobs of one call, whose every failure and recovery is told to the outside world."""

    def _notify(self):
        return [
            self._subscription(["error", "late", "recovered"], to) for to in (NOTIFICATIONS_TOPIC, MAILBOX)
        ]

    def _work(self, name, _):
        return {"steps": _Steps(self._rng).one_call()}


class _Steps:
    def __init__(self, rng):
        self._rng, self._numbers = rng, count()

    def several(self, depth, in_loop=False):
        return [self._step(depth, in_loop) for _ in range(self._rng.randint(1, 2))]

    def one_call(self):
        return [self._call(in_loop=False)]

    def after_a_run_of(self, job):
        awaited, timeout = {"job": job, "since": "{{ scheduled_time }}"}, self._rng.choice(("40s", "3m"))
        return {"steps": [{"action": "job.wait", "with": awaited, "timeout": timeout}, self._call(False)]}

    def _step(self, depth, in_loop):
        rng = self._rng
        forms = ["call"] * 6 + ["sleep", "sleep", "other"] + ["wait", "approval"] * (not in_loop)
        forms += ["steps", "parallel", "parallel", *["for_each"] * 3 * (not in_loop)] * 2 * (depth > 0)
        form = rng.choice(forms)
        if form == "call":
            step = self._remote_work(in_loop) if rng.random() < 0.2 else self._call(in_loop)
        else:
            step = self._other(form, depth - 1, in_loop)
        if form in ("call", "steps", "parallel", "for_each"):
            extras = {
                "retry": (0.3 if form == "call" else 0.15, lambda: _retry(rng)),
                "timeout": (0.15, lambda: rng.choice(("2s", "40s", "14m"))),
                "on_failure": (0.25, lambda: [self._call(in_loop)]),
                "continue_on_error": (0.1, lambda: True),
                "run_always": (0.1, lambda: True),
            }
            step |= {key: make() for key, (odds, make) in extras.items() if rng.random() < odds}
        return step

    def _call(self, in_loop):
        name = f"s{next(self._numbers)}"
        message = f"{{{{ run.id }}}} {name} {{{{ step.key }}}} {{{{ step.attempt }}}} "
        arguments = {"topic": ACTIONS_TOPIC, "message": message + ("{{ item }}" if in_loop else "-")}
        return {"name": name, "action": "sns.publish", "with": arguments}

    def _remote_work(self, in_loop):
        call = self._call(in_loop)
        arguments = {"state_machine": STATE_MACHINE, "input": call["with"]["message"]}
        return call | {"action": "stepfunctions.run", "with": arguments}

    def _other(self, form, depth, in_loop):
        choice = self._rng.choice
        if form == "sleep":
            return {"sleep": choice(("1s", "20s", "70s", "150s"))}
        if form == "steps":
            return {"steps": self.several(depth, in_loop)}
        if form == "parallel":
            members = [self._step(depth, in_loop) for _ in range(2)]
            return {"parallel": members, "fail_fast": choice((False, True))}
        if form == "for_each":
            in_turn = {"mode": "until_first_failure"}
            at_once = {"concurrency": choice((1, 2, 3)), "tolerate": choice((0, 0, 1, "all"))}
            items = [f"item-{number}" for number in range(choice((2, 3)))]
            source = choice((items, {"action": "log", "with": {"message": items}}))  # it gives its message
            return {"for_each": source, "steps": self.several(0, True), **choice((in_turn, at_once, at_once))}
        if form == "approval":
            return self._after_an_approval()
        if form == "wait":
            return self._wait() | {"steps": [self._call(in_loop)]}
        return choice(
            (
                {"set": {"note": "a value that some seeds find too large for the item"}},
                {"set": {"open": True}, "scope": "shared"},
                {"action": "log", "with": {"message": "a line that some seeds move out of the item"}},
                {"action": "report", "with": {"filename": "rows.json", "rows": [{"a": 1}]}},
            )
        )

    def _after_an_approval(self):
        call, timeout = self._call(False), self._rng.choice(("40s", "3h"))
        question = {"from": "role:admin", "message": call["name"], "self": True}
        return {"steps": [{"action": "approval", "with": question, "timeout": timeout}, call]}

    def _wait(self):
        choice = self._rng.choice
        timed = {"every": "30s", "timeout": "70s", "on_timeout": choice(("fail", "continue"))}
        check = {key: value for key, value in self._call(False).items() if key != "name"}
        return choice(
            (
                # Only the waking that comes with the variable can end this one in time.
                {"wait_until": APPROVAL, "every": "2d"},
                {"wait_until": APPROVAL, "every": "2d"},
                {"wait_until": "shared.open", **timed},
                {"wait_until": "check.id", "check": check, **timed},
            )
        )


def _retry(rng):
    return {"attempts": rng.randint(2, 3), "delay": rng.choice(("1s", "20s", "130s"))}
