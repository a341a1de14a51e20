"""Patches that skip work which moto repeats on every call. Runs wait for it, since it serves one call at a time."""

import pickle
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from inspect import signature
from operator import attrgetter
from typing import Any
from unittest.mock import patch

from moto import backends
from moto.core import responses, utils
from moto.core.serialize import BaseJSONSerializer
from moto.dynamodb.models.table import Table
from moto.dynamodb.parsing import validators
from moto.dynamodb.parsing.expressions import UpdateExpressionParser  # type: ignore[attr-defined]
from moto.sqs import models as sqs

_plain = attrgetter("cast_value")
_MODULES = list(backends.list_of_moto_modules())
_method_names = cache(utils.method_names_from_class)
_serialize_structure = BaseJSONSerializer._serialize_type_structure
_query_table = Table.query
_QUERY = signature(Table.query)
# Moto copies the tree before it changes it.
_parse_update = lru_cache(1000)(UpdateExpressionParser.make)


def _serialize(serializer: BaseJSONSerializer, into: Any, value: Any, shape: Any, key: str) -> None:
    """Moto would try a dozen spellings of each of DynamoDB's ten types on every attribute."""
    is_plain = isinstance(value, dict) and len(value) == 1 and isinstance(value.get("S", value.get("N")), str)
    if is_plain and shape.name == "AttributeValue":
        into[key] = value
    else:
        _serialize_structure(serializer, into, value, shape, key)


def _all_items(table: Table) -> list[Any]:
    """Each query sorts the whole table, and moto would convert both keys anew for every comparison."""
    partitions: list[Any] = [table.items[key] for key in sorted(table.items, key=_plain)]
    if not table.range_key_attr:
        return partitions
    return [partition[key] for partition in partitions for key in sorted(partition, key=_plain)]


def _query(table: Table, hash_key: Any, *arguments: Any, **options: Any) -> Any:
    """Moto would go through every partition to find one."""
    if _QUERY.bind(table, hash_key, *arguments, **options).arguments.get("index_name"):
        return _query_table(table, hash_key, *arguments, **options)
    everything = table.items
    table.items = defaultdict(dict, {hash_key: everything[hash_key]} if hash_key in everything else {})
    try:
        return _query_table(table, hash_key, *arguments, **options)
    finally:
        table.items = everything


def _copy(value: Any) -> Any:
    return pickle.loads(pickle.dumps(value))  # several times faster than `deepcopy`


@contextmanager
def applied() -> Iterator[None]:
    with (
        patch.object(backends, "list_of_moto_modules", lambda: _MODULES),
        patch.object(responses, "method_names_from_class", _method_names),
        patch.object(BaseJSONSerializer, "_serialize_type_structure", _serialize),
        patch.object(Table, "all_items", _all_items),
        patch.object(Table, "query", _query),
        patch.object(UpdateExpressionParser, "make", _parse_update),
        patch.object(validators, "deepcopy", _copy),
        # Each message that is sent asks the time for every message in the queue.
        patch.object(sqs, "unix_time_millis", lambda: time.time() * 1000),
    ):
        yield
