"""One seed's world: EventBridge, SQS's pollers and Lambda around the real code, with faults and then without."""

import json
import sys
import traceback
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import count
from math import inf
from random import Random
from unittest.mock import patch

from greenlet import getcurrent

from chalicelib import host, telemetry
from chalicelib.actions import identity
from chalicelib.calls import secrets
from chalicelib.dispatcher import scheduler, tick
from chalicelib.errors import Conflict
from chalicelib.executor import handler
from chalicelib.scheduling import job_updates, rescheduling, sweeper
from chalicelib.storage import definitions, journals, leases, queues, run_data
from tests.simulation.event_queue import EventQueue
from tests.simulation.evidence import Evidence
from tests.simulation.external import ExternalServices
from tests.simulation.faults import FaultInjector
from tests.simulation.machine import DAY, MINUTE, SECOND, Invocation, Machine, time_of
from tests.simulation.network import Injected, Network, NoReply
from tests.simulation.recorder import Recorder
from tests.simulation.step_functions import StepFunctions
from tests.simulation.users import Users
from tests.standin.account import Account, intercepted

START = time_of("2027-01-04T08:00:00Z")
POOLS = ("default", "slow")
TICK_TIMEOUT, WORKER_TIMEOUT, VISIBILITY, RECEIVES = 120 * SECOND, 900 * SECOND, 960 * SECOND, 5
_MAX_INVOCATIONS = 5000

# Sizes that some seeds shrink, so that a few small runs take the paths made for many large ones.
_SMALL = (
    (tick, "PAGE", 2),
    (scheduler, "_RUNS_PER_JOB", 2),
    (job_updates, "_FLUSH_LIMIT", 2),
    (sweeper, "PAGE", 2),
    (rescheduling, "JOBS_A_SHARE", 1),
    (queues, "BATCH", 2),
    (journals, "_LONGEST_TAIL", 40),
    (leases, "_INLINE_PROGRESS_BYTES", 300),
    (run_data, "_INLINE_BYTES", 30),
    (run_data, "_PART_ITEMS", 2),
)


class Runaway(BaseException):
    """Nothing in the code under test catches this."""


@contextmanager
def simulator():
    """Gives `simulate(seed)`, which gives the evidence. Clients are slow to make, so seeds share them."""
    current = []

    def simulate(seed, traced=False, observe=None):
        current[:] = [World(seed, traced)]
        current[0].account.observers += [observe] if observe else []
        return current[0].run()

    with (
        intercepted(lambda *call: current[0].network.serve(*call), POOLS=",".join(POOLS)),
        patch.object(identity, "_new_client", cache(identity._new_client)),
        patch.object(telemetry, "Logger", lambda **_: _Log(current)),
        patch.object(telemetry, "EphemeralMetrics", lambda **_: _Silent()),
    ):
        telemetry.log.cache_clear()
        try:
            yield simulate
        finally:
            telemetry.log.cache_clear()


class World:
    def __init__(self, seed, traced):
        self._seed, self._rng = seed, Random(f"world {seed}")
        self.evidence = Evidence(trace=[] if traced else None)
        start = START + self._rng.randrange(MINUTE)
        self.machine = Machine(start, self.rng_for("ids"), _use_container_cache)
        # Its jobs keep failing and recovering. In other seeds, little mail is sent while there are faults.
        self.is_flapping = self.rng_for("theme").random() < 0.12
        self.faults = FaultInjector(
            self.rng_for("weather"), self.machine, self.evidence, flapping=self.is_flapping
        )
        self.account = Account(pools=POOLS, clock=lambda: self.machine.time / SECOND, index_lag=self._lag)
        self.external = ExternalServices(self.machine, self.faults, self.evidence)
        self.step_functions = StepFunctions(self.rng_for("work"), self.machine, self.faults, self.evidence)
        self.event_queue = EventQueue(self)
        self.network, self._users = Network(self), Users(self)
        self._recorder = Recorder(self.machine, self.evidence, self._users)
        self.account.observers += [self._recorder.observe, self._forward]
        self._numbers, self._memories = count(1), {}
        self._batch, self._batch_size = [], self._rng.choice((1, 1, 1, 5))
        self._tick_offset, self._next_tick = self._rng.randrange(MINUTE), inf

    def rng_for(self, purpose):
        return Random(f"{purpose} {self._seed}")

    def run(self):
        machine, evidence = self.machine, self.evidence
        with ExitStack() as stack:
            stack.enter_context(patch.multiple(host, **{it: getattr(machine, it) for it in Machine.HOST}))
            stack.enter_context(patch.object(definitions, "_recent", None))
            for module, name, size in _SMALL:
                if self._rng.random() < 0.2:
                    stack.enter_context(patch.object(module, name, size))
            identity._sessions.clear()
            secrets._parameter.cache_clear()
            self._users.begin()
            self._tick_by(machine.time)
            with suppress(Runaway):
                machine.run_until(evidence.faults_end + 3 * DAY)
                self._users.review()
                machine.run_until(machine.time + MINUTE)
                evidence.checked_at = machine.time
                self._users.leave()
                machine.run_until(machine.time + MINUTE)
                for days, self.faults.have_resumed in ((5, True), (24, True), (10, False)):
                    machine.run_until(machine.time + days * DAY)
                    self._recorder.note_changes(None, self.account.dynamodb.expire())
                evidence.is_complete = True
        return evidence

    # Lambda

    def invoke(self, function, timeout, handler, then=lambda _: None, request=None):
        if (number := next(self._numbers)) > _MAX_INVOCATIONS:
            raise Runaway
        if function not in self._memories or (not self.faults.have_stopped and self._rng.random() < 0.1):
            self._memories[function] = definitions._Recent()  # a cold start
        skew = self._rng.randint(-self.faults.skew, self.faults.skew)
        invocation = Invocation(
            f"{function}-{number}", self.machine.time, timeout, skew, self._memories[function], request
        )

        def guarded():
            try:
                return handler()
            except Exception:
                self.report("The invocation failed.")

        self.machine.invoke(invocation, guarded, then)
        return invocation

    def report(self, message):
        """Something was logged as an error. It is a finding unless a fault, or contention, explains it."""
        error = cause = sys.exception()
        self.evidence.note(self.machine.time, getcurrent().name, f"logs {message} {error!r:.80}")
        while cause and not isinstance(cause, Injected | NoReply | queues.NotSent | Conflict):
            cause = cause.__cause__ or cause.__context__
        if not cause and "undeliverable" not in message:
            where = "".join(traceback.format_exception(error, limit=-4)) if error else ""
            self.evidence.errors.append(f"{getcurrent().name}: {message}\n{where}")

    def send_rival(self, key):
        job, part = (key.get(name, {}).get("S", "") for name in ("job", "part"))
        run_id = f"{job.replace('/', '~')}~{part}" if part[:1].isdigit() else None
        rival = self._rng.choice(("user", "tick", "worker"))
        if (rival == "user" or not job) and not self.faults.have_stopped:
            self._users.interfere(job.partition("/")[2], run_id)
        elif rival == "worker" and (message := self._recorder.messages.get(run_id or job)):
            self._arrive(message)
        else:
            self._tick()

    # EventBridge

    def _tick_by(self, time):
        """Ticks that could find nothing are left out once faults stop, so that a quiet month passes at once."""
        time = max(time, self.machine.time + 1)
        time += (self._tick_offset - time) % MINUTE
        if time < self._next_tick:
            self._next_tick = time
            self.machine.at(time, lambda: self._next_tick == time and self._on_the_minute())

    def _on_the_minute(self):
        faults, now = self.faults, self.machine.time
        self._next_tick = inf
        wake = self._recorder.earliest_wake() if faults.have_stopped else now
        if wake <= now and not faults.inject("dropped tick", "eventbridge"):
            self.machine.at(now + (faults.delay() if faults.inject("late tick") else 0), self._tick)
            if faults.inject("repeated tick"):
                self.machine.at(now + self._rng.choice((0, 5, 20, faults.delay())), self._tick)
        if wake < inf:
            self._tick_by(wake)

    def _tick(self, detail=None):
        if not self.faults.is_down("ticks"):
            self.invoke("tick", TICK_TIMEOUT, lambda: tick.Tick(TICK_TIMEOUT / SECOND).serve(detail or {}))

    def _lag(self):
        return self.faults.delay() / SECOND / 4 if self.faults.inject("stale index") else 0

    # SQS

    def _forward(self, exchange):
        if exchange.operation == "Invoke":
            self._tick(json.loads(exchange.request["Payload"])["detail"])
        elif exchange.service == "sqs":
            for queue in self.account.sqs.queues:
                for message in self.account.sqs.take(queue, inf, by=inf):
                    self._recorder.sent(message)
                    self._carry(message)
        elif exchange.changes and self.faults.have_stopped and (wake := self._recorder.earliest_wake()) < inf:
            self._tick_by(wake)

    def _carry(self, message):
        faults, due = self.faults, round(message.visible_at * SECOND)
        delays = [faults.delay() if faults.inject("late message", "sqs") else self._rng.randint(0, 30)]
        if faults.inject("repeated message", "sqs"):
            delays.append(self._rng.choice((delays[0], delays[0] + 15, faults.delay())))
        for delay in [] if faults.inject("dropped message", "sqs") else delays:
            self.machine.at(due + delay, lambda: self._arrive(message))

    def _arrive(self, message, receives=1):
        if self.faults.is_down("workers"):
            back = self.faults.outage_until + self._rng.randrange(2 * SECOND)
            self.machine.at(back, lambda: self._arrive(message, receives))
            return
        self._batch.append((message, receives))
        if len(self._batch) == self._batch_size:
            self._deliver()
        else:
            self.machine.at(self.machine.time + 20, self._deliver)

    def _deliver(self):
        batch, self._batch, began = self._batch, [], self.machine.time
        records = [message.as_record() for message, _ in batch]

        def return_failed(failed):
            for message, receives in batch:
                if (failed is None or str(message.number) in failed) and receives < RECEIVES:
                    self.machine.at(
                        began + VISIBILITY, lambda it=message, n=receives: self._arrive(it, n + 1)
                    )

        if batch:
            seconds = WORKER_TIMEOUT / SECOND
            self.invoke(
                "worker", WORKER_TIMEOUT, lambda: handler.serve_batch(records, seconds), return_failed
            )


def _use_container_cache(invocation):
    definitions._recent = invocation.memory


class _Silent:
    def __getattr__(self, _):
        return lambda *_, **__: None


class _Log(_Silent):
    def __init__(self, current):
        self.warning = self.error = self.exception = lambda message, **_: current[0].report(message)
