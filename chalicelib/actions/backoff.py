"""Tries a call again when AWS refused it for now. Such a call had no effect; any other is never repeated."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import partial, wraps
from random import Random
from typing import Any, NamedTuple, TypeVar

from botocore.exceptions import ClientError

from chalicelib import host
from chalicelib.actions.base import ActionError

T = TypeVar("T")

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 10
_POLL_SECONDS = 0.1
# Besides these, any code with "throttl" in it.
_REFUSALS = {
    "BandwidthLimitExceeded",
    "ConditionalRequestConflict",
    "LimitExceededException",
    "PriorRequestNotComplete",
    "ProvisionedThroughputExceeded",
    "ProvisionedThroughputExceededException",
    "ReplicatedWriteConflictException",
    "RequestLimitExceeded",
    "SlowDown",
    "TooManyRequestsException",
    "TooManyUpdates",
    "TransactionConflict",
    "TransactionConflictException",
    "TransactionInProgressException",  # the request's token makes the repeat safe
}
# DynamoDB refuses part of a batch in a successful reply, under this key.
_UNPROCESSED = {"batch_get_item": "UnprocessedKeys", "batch_write_item": "UnprocessedItems"}


class Backoff(NamedTuple):
    seconds_left: Callable[[], float]
    raise_if_cancelled: Callable[[], None] = lambda: None

    def call(self, request: Callable[[], T]) -> T:
        """Raises the last refusal when there is no time for another try."""
        pauses = self.pauses()
        while True:
            try:
                return request()
            except ClientError as error:
                if not (is_refusal(error) and next(pauses, None)):
                    raise

    def pauses(self) -> Iterator[float]:
        """Each item comes after sleeping that long. They end when the next would pass the deadline."""
        jitter = Random(host.new_id())  # seeded from the host, so that a simulation replays
        longest = _FIRST_PAUSE_SECONDS
        while (pause := longest * jitter.uniform(0.5, 1)) < self.seconds_left() - _FIRST_PAUSE_SECONDS:
            polls = int(pause / _POLL_SECONDS) + 1
            for _ in range(polls):
                host.sleep(pause / polls)
                self.raise_if_cancelled()
            yield pause
            longest = min(2 * longest, _LONGEST_PAUSE_SECONDS, self.seconds_left() / 2 + _FIRST_PAUSE_SECONDS)


# That of the attempt under way. Outside one, nothing is tried again.
current: ContextVar[Backoff] = ContextVar("backoff", default=Backoff(lambda: 0))  # noqa: B039


def retried(request: Callable[[], T]) -> T:
    """For a request, inside `action_scope`, that is not made with an action's client."""
    return current.get().call(request)


def is_refusal(error: ClientError) -> bool:
    reply: Any = error.response
    # A transaction is cancelled with a reason for each write, and one that would recur outweighs the others.
    codes = {reason.get("Code", "None") for reason in reply.get("CancellationReasons", [])} - {"None"}
    codes = codes or {str(reply.get("Error", {}).get("Code"))}
    status = reply.get("ResponseMetadata", {}).get("HTTPStatusCode")
    is_bare_slow_down = status == 503 and error.operation_name.startswith("Head")  # no body, so no code
    return (
        status == 429 or is_bare_slow_down or all(it in _REFUSALS or "throttl" in it.lower() for it in codes)
    )


def wrap_operations(class_attributes: dict[str, Any], **_: object) -> None:
    """Handles boto3's `creating-client-class`. Paginators and waiters call these same methods."""
    for name, method in class_attributes.items():
        if callable(method):
            retrying = _retrying(method)
            class_attributes[name] = (
                _completing(retrying, _UNPROCESSED[name]) if name in _UNPROCESSED else retrying
            )


def _retrying(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def operation(client: Any, **params: Any) -> Any:
        send = partial(method, client, **params)
        # A stream is used up by the first try.
        return send() if any(hasattr(it, "read") for it in params.values()) else retried(send)

    return operation


def _completing(method: Callable[..., Any], unprocessed: str) -> Callable[..., Any]:
    @wraps(method)
    def operation(client: Any, **params: Any) -> Any:
        reply, pauses = method(client, **params), current.get().pauses()
        while rest := reply.get(unprocessed):
            if not next(pauses, None):
                raise ActionError(f"DynamoDB did only part of the batch in time: it still has {unprocessed}.")
            earlier, reply = reply, method(client, **params | {"RequestItems": rest})
            for table, items in earlier.get("Responses", {}).items():
                reply.setdefault("Responses", {}).setdefault(table, [])[:0] = items
        return reply

    return operation
