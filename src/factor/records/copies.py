"""A quick copy of a record. `dataclasses.replace` is too slow to use on every call."""

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

T = TypeVar("T")


def copied(record: T) -> T:
    kind: Any = type(record)
    twin: T = kind(*_values(kind)(record))
    return twin


@cache
def _values(kind: Any) -> Callable[[Any], tuple[Any, ...]]:
    return attrgetter(*(each.name for each in fields(kind)))
