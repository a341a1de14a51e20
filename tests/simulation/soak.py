"""Run many seeds over the machine's cores, or replay one: python -m tests.simulation.soak --help"""

import argparse
import gc
import os
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial

from tests.simulation.checker import Violation, check_promises
from tests.simulation.guards import GUARDS
from tests.simulation.world import simulator

_SEEDS_A_TASK = 25


def trial(seeds, without=None, traced=False):
    """Yield (seed, evidence, violations) for each seed."""
    with simulator() as simulate, GUARDS[without]() if without else nullcontext():
        for seed in seeds:
            evidence = simulate(seed, traced)
            try:
                violations = check_promises(evidence)
            except Exception as error:  # it must not end a long soak
                violations = [Violation("errors", f"The checker failed: {error!r}")]
            yield seed, evidence, violations


def first_failure(seeds, without):
    """The first seed that breaks a promise without that guard, and how. Errors and leftovers do not count."""
    for seed, _, violations in trial(seeds, without):
        if broken := [violation for violation in violations if violation.promise not in ("errors", "purge")]:
            return seed, broken[0]
    return None


def soak(seeds, without, processes):
    began, totals, failures = time.monotonic(), Counter(), 0
    tasks = [seeds[start : start + _SEEDS_A_TASK] for start in range(0, len(seeds), _SEEDS_A_TASK)]
    with ProcessPoolExecutor(processes) as pool:
        for results in pool.map(partial(_summaries, without=without), tasks):
            for seed, counts, violations in results:
                totals += counts + Counter(seeds=1)
                failures += bool(violations)
                for violation in violations[:3]:
                    print(f"seed {seed}: {violation}", flush=True)
            if sys.stderr.isatty():
                print(f"{totals['seeds']:,} of {len(seeds):,}", end="\r", file=sys.stderr)
    totals["faults in all"] = sum(count for name, count in totals.items() if name.startswith("fault: "))
    for name, count in sorted(totals.items()):
        print(f"{count:>12,}  {name}")
    print(f"{failures:,} of {len(seeds):,} seeds failed, in {time.monotonic() - began:.0f} s.")
    if failures:
        print(f"To replay one: make soak ARGS='--seed N{f' --without {without}' if without else ''}'")
    return not failures


def replay(seed, without):
    [(_, evidence, violations)] = trial([seed], without, traced=True)
    print(*evidence.trace, "", *(violations or ["Every promise held."]), sep="\n")
    return not violations


def find_failing_seeds(seeds, processes):
    unnoticed = 0
    with ProcessPoolExecutor(processes) as pool:
        for guard, failure in zip(GUARDS, pool.map(partial(first_failure, seeds), GUARDS), strict=True):
            print(f"{guard:<30}", "seed {}: {}".format(*failure) if failure else "NOT NOTICED", flush=True)
            unnoticed += not failure
    return not unnoticed


def _summaries(seeds, without):
    gc.set_threshold(100_000)  # a seed makes many objects, and keeps them to its end
    return [(seed, evidence.counts, violations) for seed, evidence, violations in trial(seeds, without)]


def main(arguments=None):
    parser = argparse.ArgumentParser(description="Run the scheduler under faults, and check its promises.")
    parser.add_argument("--count", type=int, default=2000, help="how many seeds (2000)")
    parser.add_argument("--first", type=int, default=1, help="the first of them (1)")
    parser.add_argument("--processes", type=int, default=os.cpu_count(), help="one a core by default")
    parser.add_argument("--seed", type=int, help="replay this one, and print all that happens")
    parser.add_argument(
        "--without", choices=GUARDS, metavar="GUARD", help=f"take out one of: {', '.join(GUARDS)}"
    )
    parser.add_argument(
        "--mutants", action="store_true", help="find the first seed that fails without each guard"
    )
    options = parser.parse_args(arguments)
    seeds = range(options.first, options.first + options.count)
    if not seeds or options.processes < 1:
        parser.error("--count and --processes must be at least 1.")
    if options.seed is not None:
        return replay(options.seed, options.without)
    if options.mutants:
        return find_failing_seeds(seeds, options.processes)
    return soak(seeds, options.without, options.processes)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
