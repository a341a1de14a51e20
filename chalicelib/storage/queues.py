"""Messages to the executor. Each is only a hint: "look at this run at that second"."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

from chalicelib import host
from chalicelib.batching import batched
from chalicelib.model.fields import Instant, Record, json_text
from chalicelib.model.runs import Run
from chalicelib.settings import DEFAULT_POOL, settings
from chalicelib.storage.connections import cleared_on_reset, client

BATCH = 10  # the most that one request takes
_MAX_DELAY_SECONDS = 900


@dataclass(frozen=True, kw_only=True)
class Hint(Record):
    run: str
    due: Instant
    warm_up: bool = False  # only get ready for it


class NotSent(Exception):
    pass


def send(runs: Iterable[Run], *, warm_up_by: timedelta = timedelta()) -> None:
    """With `warm_up_by`, the messages arrive that much sooner, and only start workers."""
    by_pool: dict[str, list[Hint]] = defaultdict(list)
    for run in runs:
        due = (run.due_at or host.now()) - warm_up_by
        by_pool[run.pool].append(Hint(run=run.id, due=due, warm_up=bool(warm_up_by)))
    for pool, hints in by_pool.items():
        for batch in batched(hints, BATCH):
            send_hints(pool, batch)


def send_hints(pool: str, hints: Sequence[Hint], at_least_seconds: int = 0) -> None:
    now = host.now()
    entries = [
        {
            "Id": str(index),
            "MessageBody": json_text(hint.as_stored()),
            "DelaySeconds": _delay(hint.due, now, at_least_seconds),
        }
        for index, hint in enumerate(hints)
    ]
    # A run can outlive its pool.
    url = _url(pool if pool in settings().pools else DEFAULT_POOL)
    if failed := client("sqs").send_message_batch(QueueUrl=url, Entries=entries).get("Failed"):
        raise NotSent(f"SQS refused {len(failed)} of {len(entries)} messages: {failed[0].get('Code')}")


def _delay(due: datetime, now: datetime, at_least: int) -> int:
    # Rounded down: the worker waits out the fraction, and so starts on the second.
    return min(max(math.floor((due - now).total_seconds()), at_least), _MAX_DELAY_SECONDS)


@cache
def _url(pool: str) -> str:
    return f"{client('sqs').meta.endpoint_url}/{settings().account}/{settings().queue(pool)}"


cleared_on_reset(_url)
