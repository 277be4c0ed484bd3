"""Copies of records."""

import json
from collections.abc import Callable
from dataclasses import asdict, fields
from functools import cache
from operator import attrgetter
from pathlib import PurePath
from typing import Any, TypeVar

T = TypeVar("T")


def copied(record: T) -> T:
    """`dataclasses.replace` is too slow to use on every call."""
    kind: Any = type(record)
    copy: T = kind(*_values(kind)(record))
    return copy


def field_values(record: object) -> tuple[Any, ...]:
    kind: Any = type(record)
    return _values(kind)(record)


def as_json(value: dict[str, Any]) -> dict[str, Any]:
    """As JSON would give it back: records become dicts, tuples lists, and paths text."""

    def plain(each: Any) -> Any:
        return str(each) if isinstance(each, PurePath) else asdict(each)

    return dict(json.loads(json.dumps(value, default=plain)))


@cache
def _values(kind: Any) -> Callable[[Any], tuple[Any, ...]]:
    return attrgetter(*(each.name for each in fields(kind)))
