"""Fault injection: which faults a seed gets, and how often. Each seed leaves some out, so that the others go deeper."""

from tests.simulation.machine import MINUTE, SECOND

# The highest probability of each, per AWS call, message or tick.
RATES = {
    "crash": 0.02,
    "freeze": 0.02,
    "rival": 0.12,
    "slow call": 0.04,
    "throttle, retried": 0.04,
    "throttle, surfacing": 0.03,
    "lost reply, sent again": 0.12,
    "lost reply, given up": 0.03,
    "partial batch": 0.2,
    "stale index": 0.5,
    "dropped message": 0.25,
    "late message": 0.25,
    "repeated message": 0.4,
    "dropped tick": 0.3,
    "late tick": 0.3,
    "repeated tick": 0.4,
    "failing action": 0.4,
    "slow action": 0.15,
    "failing notification": 0.4,
}
_MAX_RIVALS = 60  # each can cause further races
OUTAGES = (("ticks",), ("workers",), ("ticks", "workers"), ("ticks", "workers", "dynamodb"), ("sqs",))


class FaultInjector:
    def __init__(self, rng, machine, evidence, *, flapping):
        self._rng, self._machine, self._evidence = rng, machine, evidence
        self._rates = {fault: rate * rng.choice((0, 0.2, 0.5, 1)) for fault, rate in RATES.items()}
        if flapping:
            self._rates |= {fault: RATES[fault] for fault in ("failing action", "failing notification")}
        length = rng.randint(3 * MINUTE, 7 * MINUTE)
        self._down = rng.choice(OUTAGES) if rng.random() < 0.4 else ()
        self._outage_from = machine.time + rng.randrange(length)
        outage = rng.randint(2 * MINUTE, rng.choice((8, 8, 30)) * MINUTE) if self._down else 0
        self.outage_until = self._outage_from + outage
        self.faults_end = evidence.faults_end = machine.time + length + outage
        # Once users have left, the faults come back for the purges.
        self.have_resumed = False
        self.skew = evidence.skew = rng.choice((0, 0, 50, 500, 2 * SECOND))
        evidence.counts.update({"fault: outage": bool(self._down), "fault: clock skew": bool(self.skew)})

    @property
    def have_stopped(self):
        return self._machine.time >= self.faults_end

    def is_down(self, what):
        return what in self._down and self.is_in_outage

    @property
    def is_in_outage(self):
        return self._outage_from <= self._machine.time < self.outage_until

    def inject(self, fault, to=None):
        if self._rng.random() >= self._rates[fault] or (self.have_stopped and not self.have_resumed):
            return False
        if fault == "rival" and self._evidence.counts["fault: rival"] >= _MAX_RIVALS:
            return False
        self._evidence.counts[f"fault: {fault}"] += 1
        if to:
            self._evidence.note(self._machine.time, to, f"!! {fault}")
        return True

    def delay(self):
        """A moment, longer than a lease, or longer than it takes for a run to be sent again."""
        shortest, longest = self._rng.choice(((0.05, 3), (3, 28), (55, 125), (150, 880)))
        return int(self._rng.uniform(shortest, longest) * SECOND)
