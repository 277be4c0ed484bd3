"""This module copies dataclass records quickly, and converts them to JSON values."""

import json
from collections.abc import Callable
from dataclasses import asdict, fields
from functools import cache
from operator import attrgetter
from pathlib import PurePath
from typing import Any, TypeVar

T = TypeVar("T")


def copied(record: T) -> T:
    """Return a shallow copy of a dataclass.

    `dataclasses.replace` is too slow to use on every model call.
    """
    kind: Any = type(record)
    copy: T = kind(*_values(kind)(record))
    return copy


def field_values(record: object) -> tuple[Any, ...]:
    """Return the values of a dataclass's fields as a tuple, in the order of declaration."""
    kind: Any = type(record)
    return _values(kind)(record)


def as_json(value: dict[str, Any]) -> dict[str, Any]:
    """Return a dict after a round trip through JSON.

    Dataclasses become dicts, tuples become lists, and paths become strings.
    """

    def plain(each: Any) -> Any:
        """Convert a path to a string, or a dataclass to a dict, for the JSON encoder."""
        return str(each) if isinstance(each, PurePath) else asdict(each)

    return dict(json.loads(json.dumps(value, default=plain)))


@cache
def _values(kind: Any) -> Callable[[Any], tuple[Any, ...]]:
    """Return a cached function that reads all field values from an instance of this dataclass."""
    return attrgetter(*(each.name for each in fields(kind)))
