"""What a million ordinary runs cost, in US dollars at the list prices of us-east-1, with no free tier."""

import time
from datetime import timedelta
from statistics import mean, median

from benchmarks.run_cost import cost_of_a_run, cost_of_an_idle_tick
from benchmarks.support import functions
from benchmarks.support.latencies import REQUEST_SECONDS
from benchmarks.support.measuring import Figures, require, show
from benchmarks.support.standin_server import served
from benchmarks.support.world import MIDNIGHT, MINUTE, World, world_at
from chalicelib import project
from chalicelib.model.warm_ups import Warmth
from chalicelib.sandbox.functions import tick_event
from chalicelib.storage.ticks import HEARTBEATS, Heartbeat
from tests.standin import Exchange

# Each for a million.
WRITE_UNITS, READ_UNITS = 0.625, 0.125
SQS_REQUESTS = 0.40
LAMBDA_REQUESTS, LAMBDA_GB_SECONDS = 0.20, 13.3334  # on arm64
LOG_BYTES = 0.50 / 2**30 * 1e6
TABLE_BYTE_MONTHS = (0.25 + 0.20) / 2**30 * 1e6  # storage, and point-in-time recovery
SCHEDULER_INVOCATIONS = 1.00
STATE_TRANSITIONS = 25.00
# Each for a month.
METRIC, ALARM, DASHBOARD = 0.30, 0.10, 3.00

_JOBS = 50
_SQS_REQUESTS_A_RUN = 3  # the dispatcher's send, and Lambda's receive and delete
_TRANSITIONS_OF_ONE_TASK = 3  # its start and its end count too
# A tick comes anywhere in its second.
_TICK = MIDNIGHT - MINUTE - timedelta(seconds=0.5)
# Lambda keeps five long polls of 20 seconds open on a queue: the default pool's, and that of events.
_IDLE_POLLS_A_MINUTE = 2 * 5 * 3
_MILLIONS_OF_TICKS_A_MONTH = 30 * 24 * 60 / 1e6


def measure() -> Figures:
    run, idle = cost_of_a_run(), cost_of_an_idle_tick()
    with world_at(MIDNIGHT - 4 * MINUTE) as world:
        world.save("billing/first", when="59 23 * * *")  # it meets the cold starts, and is not counted
        for number in range(_JOBS):
            world.save(f"billing/job-{number}", when="0 0 * * *")
        # A million runs a month keep the pool warm.
        warm = {"default": Warmth(workers=_JOBS, until=MIDNIGHT + MINUTE)}
        HEARTBEATS.put("tick", Heartbeat(at=world.now, warm=warm))
    idle_tick, busy_tick, waiting, executions = _invocations(world)
    working = median(done.seconds_on_lambda for done in executions)
    dispatching = (busy_tick.seconds_on_lambda - idle_tick.seconds_on_lambda) / _JOBS
    parts = {
        "usd_dynamodb": run.write_units * WRITE_UNITS + run.read_units * READ_UNITS,
        "usd_sqs": _SQS_REQUESTS_A_RUN * SQS_REQUESTS,
        "usd_lambda": LAMBDA_REQUESTS
        + _for_time("executor", working + waiting)
        + _for_time("dispatcher", dispatching),
        "usd_keeping": mean(len(done.log) for done in executions) * LOG_BYTES
        + run.item_bytes * TABLE_BYTE_MONTHS,
    }
    ticks = idle.write_units * WRITE_UNITS + idle.read_units * READ_UNITS + LAMBDA_REQUESTS
    ticks += _for_time("dispatcher", idle_tick.seconds_on_lambda) + len(idle_tick.log) * LOG_BYTES
    infra = "".join(file.read_text() for file in (project.ROOT / "infra").glob("*.yaml"))
    idle_parts = {
        "usd_idle_ticks_a_month": ticks * _MILLIONS_OF_TICKS_A_MONTH,
        "usd_idle_polling_a_month": _IDLE_POLLS_A_MINUTE * _MILLIONS_OF_TICKS_A_MONTH * SQS_REQUESTS,
        "usd_idle_metrics_a_month": idle_tick.log.count('"Name"') * METRIC,
        "usd_idle_alarms_a_month": infra.count("AWS::CloudWatch::Alarm") * ALARM,
        "usd_idle_dashboard_a_month": infra.count("AWS::CloudWatch::Dashboard") * DASHBOARD,
    }
    return (
        parts
        | idle_parts
        | {
            "usd_idle_a_month": sum(idle_parts.values()),
            "usd_duebell": sum(parts.values()),
            "usd_of_that_waiting": _for_time("executor", waiting),
            "usd_scheduler": SCHEDULER_INVOCATIONS,
            "usd_scheduler_and_step_functions": SCHEDULER_INVOCATIONS
            + _TRANSITIONS_OF_ONE_TASK * STATE_TRANSITIONS,
        }
    )


def _invocations(
    world: World,
) -> tuple[functions.Invocation, functions.Invocation, float, list[functions.Invocation]]:
    """Of warm functions: a tick with nothing due, one that sends every job, the seconds by which its messages come
    early on average, and the executor for each.
    """
    early = []

    def observe(exchange: Exchange) -> None:
        sent = _TICK + timedelta(seconds=time.perf_counter() - began)
        for entry in exchange.request.get("Entries", ()):
            early.append(max((MIDNIGHT - sent).total_seconds() - entry["DelaySeconds"], 0))

    with served(world.account, REQUEST_SECONDS) as aws:
        with functions.started("dispatcher", aws) as dispatcher:
            idle = [dispatcher(tick_event(), MIDNIGHT - 3 * MINUTE) for _ in range(2)][-1]
            began = time.perf_counter()
            with world.observed_by(observe):
                busy = dispatcher(tick_event(), _TICK)
        world.now = MIDNIGHT + MINUTE
        with functions.started("executor", aws) as executor:
            executions = [
                executor(functions.batch_of(it), world.now) for it in world.account.take(most=_JOBS + 1)
            ]
    require(sum("RunsSucceeded" in done.log for done in executions[1:]) == _JOBS, "Not every run succeeded.")
    return idle, busy, mean(early), executions[1:]


def _for_time(function: str, seconds: float) -> float:
    return seconds * functions.memory_mb(function) / 1024 * LAMBDA_GB_SECONDS


if __name__ == "__main__":
    show(measure())
