"""The executor's cold import from the bundle that `duebell deploy` builds, beside its main libraries alone."""

import platform
import subprocess
import sys
import zipfile
from datetime import timedelta
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.support import functions, servers
from benchmarks.support.latencies import LAMBDA_START_SECONDS, REQUEST_SECONDS
from benchmarks.support.measuring import Figures, interleaved, median_ratio, require, show
from benchmarks.support.standin_server import served
from benchmarks.support.world import MIDNIGHT, MINUTE, world_at
from chalicelib.deploy.bundle import build
from chalicelib.deploy.options import Options
from chalicelib.sandbox.functions import tick_event

IMPORTS = {
    # The handler imports when it is first called, so it is called, with no message.
    "executor": "import app; app.executor({'Records': []}, Context)",
    # These names alone load next to nothing of pynamodb and pydantic, which makes this the harder test.
    "bare": "import chalice, boto3, pynamodb, pydantic, jinja2",
    "usable": "import chalice, boto3, jinja2; from pynamodb.models import Model; from pydantic import BaseModel",
}
_WITH_A_TEMPLATE = {"action": "log", "with": {"message": "{{ job.name }} ran"}}
_TIMED = """
import time
class Context: get_remaining_time_in_millis = lambda: 900_000
began = time.perf_counter()
{}
print(time.perf_counter() - began)
"""


def measure() -> Figures:
    with TemporaryDirectory() as work:
        bundle = _unzipped_bundle(Path(work))
        seconds = interleaved({name: partial(_seconds, bundle, it) for name, it in IMPORTS.items()}, 41)
        first_runs = [_first_run(bundle) for _ in range(5)]
        lateness = median(_lateness_after_a_warm_up(bundle) for _ in range(3))
    return {
        "cold_lateness_s": lateness,
        "cold_lateness_without_warm_up_s": LAMBDA_START_SECONDS
        + median(it.seconds_on_lambda for it in first_runs),
        "cold_import_vs_bare": median_ratio(seconds["executor"], seconds["bare"]),
        "cold_import_vs_usable": median_ratio(seconds["executor"], seconds["usable"]),
        "cold_import_ms": median(seconds["executor"]) * 1000,
        "cold_first_run_ms": median(it.seconds for it in first_runs) * 1000,
    }


def _unzipped_bundle(work: Path) -> Path:
    options = Options(architecture="x86_64" if platform.machine() == "x86_64" else "arm64")
    with servers.standin() as aws, servers.deployed_on(aws):
        built = build(work, stage="dev", region="us-east-1", options=options, code=None, say=print)
    with zipfile.ZipFile(built.file) as archive:
        archive.extractall(work / "task")
    return work / "task"


def _seconds(bundle: Path, statement: str) -> float:
    command = [sys.executable, "-E", "-S", "-B", "-c", _TIMED.format(statement)]
    return float(subprocess.run(command, cwd=bundle, check=True, stdout=subprocess.PIPE).stdout)


def _first_run(bundle: Path) -> functions.Invocation:
    """Importing, making clients and a whole run: so what is merely imported later shows too."""
    with world_at(MIDNIGHT - MINUTE) as world:
        world.save("billing/first", when="0 0 * * *", steps=[_WITH_A_TEMPLATE])
    world.now = MIDNIGHT
    with served(world.account) as aws, functions.started("executor", aws, bundle) as invoke:
        done = invoke(functions.batch_of(world.account.take()[0]), MIDNIGHT)
    require("RunsSucceeded" in done.log, "The run did not succeed.")
    return done


def _lateness_after_a_warm_up(bundle: Path) -> float:
    """Until the run's end, with the messages that a real tick sends to an idle pool."""
    with world_at(MIDNIGHT - 10 * MINUTE) as world:
        world.save("billing/daily", when="0 0 * * *", steps=[_WITH_A_TEMPLATE])
    world.now = MIDNIGHT - MINUTE
    with served(world.account, REQUEST_SECONDS) as aws:
        with functions.started("dispatcher", aws, bundle) as invoke:
            invoke(tick_event(), world.now)
        world.now = MIDNIGHT
        first, second = world.account.take(most=2)
        lead = second.visible_at - first.visible_at
        with functions.started("executor", aws, bundle) as invoke:
            warming = invoke(functions.batch_of(first), MIDNIGHT - timedelta(seconds=lead))
            done = invoke(functions.batch_of(second), MIDNIGHT)
    require("RunsSucceeded" in done.log, "The run did not succeed.")
    return max(LAMBDA_START_SECONDS + warming.seconds_on_lambda - lead, 0) + done.seconds_on_lambda


if __name__ == "__main__":
    show(measure())
