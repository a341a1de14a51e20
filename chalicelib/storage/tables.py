"""Reads and conditional writes of one kind of item, through PynamoDB models."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import cache
from itertools import islice
from threading import Lock, RLock
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, cast
from zlib import crc32

from botocore.exceptions import ClientError
from pynamodb.attributes import Attribute
from pynamodb.exceptions import DoesNotExist, PynamoDBException
from pynamodb.expressions.condition import Condition
from pynamodb.expressions.update import Action
from pynamodb.models import Model

from chalicelib.settings import settings
from chalicelib.storage.connections import cleared_on_reset

Key = tuple[str, str]


class Unreadable(Exception):
    """A stored item is damaged, or was written by a newer release."""


class TableModel(Model):
    """A subclass that sets `table` declares that table's keys and indexes. Its subclasses are kinds of item."""

    table: ClassVar[str]


ItemT = TypeVar("ItemT", bound=TableModel)


class Page(NamedTuple, Generic[ItemT]):
    """One response to a query."""

    model: type[ItemT]
    raw_items: list[dict[str, Any]]
    has_more: bool

    def items(self) -> list[ItemT]:
        return [self.model.from_raw_data(raw) for raw in self.raw_items]

    def values(self, attribute: Attribute[str]) -> list[str]:
        return [attribute.get_value(raw[attribute.attr_name]) for raw in self.raw_items]


class Table(Generic[ItemT]):
    """The items of one kind. Reads are strongly consistent, except from an index."""

    def __init__(self, item: type[ItemT]) -> None:
        self._item = item
        self._table = next(base for base in item.__mro__ if "table" in vars(base))

    def get(self, key: Key) -> ItemT | None:
        with self._model() as model:
            try:
                return model.get(*key, consistent_read=True)
            except DoesNotExist:
                return None

    def get_many(self, keys: Iterable[Key]) -> list[ItemT]:
        if not (wanted := list(keys)):
            return []
        with self._model() as model:
            return list(model.batch_get(wanted, consistent_read=True))

    def query(
        self, partition: str | int, bounds: Condition | None = None, *, index: Any = None, **options: Any
    ) -> Iterator[ItemT]:
        """Lazily, a page at a time. The options are those of PynamoDB's `Model.query`."""
        with self._model() as model:
            results = model.query(partition, bounds, **_reading(index), **options)
            first = list(islice(results, 1))
        yield from first
        if first:
            yield from results

    def first_page(
        self, partition: str, bounds: Condition, *, index: Any = None, **options: Any
    ) -> Page[ItemT]:
        """Like `query`, in exactly one request."""
        with self._model() as model:
            response = next(model.query(partition, bounds, **_reading(index), **options).page_iter)
        return Page(model, response["Items"], has_more="LastEvaluatedKey" in response)

    def put(self, key: Key, values: Mapping[str, Any], condition: Condition | None = None) -> bool:
        """Replace the whole item. False if the condition failed."""
        with self._model() as model:
            return _written(lambda: model(*key, **values).save(condition))

    def update(self, key: Key, actions: list[Action], condition: Condition | None = None) -> ItemT | None:
        """The item after the update; None if the condition failed."""
        with self._model() as model:
            item = model(*key)
            return item if _written(lambda: item.update(actions, condition)) else None

    def delete(self, key: Key, condition: Condition | None = None) -> bool:
        """False if the condition failed."""
        with self._model() as model:
            return _written(lambda: model(*key).delete(condition))

    @contextmanager
    def _model(self) -> Iterator[type[ItemT]]:
        """The item's class, bound to this deployment, for one request."""
        with _binding_lock:
            binding = _binding(self._table)
            model = binding.model_for(self._item)
        # The first request creates the client. Threads that raced to it would each create their own.
        with nullcontext() if binding.has_client else binding.first_request:
            try:
                yield model
            finally:
                binding.has_client = True


class _Binding:
    """A table of the current deployment.

    A PynamoDB model keeps the first endpoint that it sees, so each deployment gets subclasses of its own.
    """

    def __init__(self, table: type[TableModel]) -> None:
        class Meta:
            table_name = settings().table(table.table)
            region = settings().region
            connect_timeout_seconds = 2
            read_timeout_seconds = 5  # short, so that a lost reply is retried well within a lease
            max_retry_attempts = 5
            max_pool_connections = 64

        self._base = cast(type[TableModel], type(table.__name__, (table,), {"Meta": Meta}))
        # This sends nothing. It creates the base's connection, which all kinds of item then inherit.
        self._base.get_operation_kwargs_from_class("", "")
        self._models: dict[type, Any] = {}
        self.first_request = RLock()
        self.has_client = False

    def model_for(self, item: type[ItemT]) -> type[ItemT]:
        if item not in self._models:
            self._models[item] = type(item.__name__, (item, self._base), {})
        return cast(type[ItemT], self._models[item])


_binding_lock = Lock()
_binding = cache(_Binding)
cleared_on_reset(_binding)


def _reading(index: Any) -> dict[str, Any]:
    return {"index_name": index.Meta.index_name} if index else {"consistent_read": True}


def _written(write: Callable[[], object]) -> bool:
    """False if the write's condition failed. Any other error is raised."""
    try:
        write()
    except PynamoDBException as error:
        # PynamoDB's `cause_response_code` itself fails on a timeout, which has no response.
        has_response = isinstance(error.cause, ClientError)
        if has_response and error.cause_response_code == "ConditionalCheckFailedException":
            return False
        raise
    return True


def is_still(attribute: Attribute[Any], value: object) -> Condition:
    """Defaults are not stored, so an empty value is an absent attribute."""
    return attribute == value if value else attribute.does_not_exist()


def shard_of(name: str, shards: int) -> int:
    return crc32(name.encode()) % shards
