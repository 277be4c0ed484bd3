"""Parses option values that can be written in several ways, such as a number, range or list."""

import operator
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, TypeVar

from factor.errors import FactorError, excerpt
from factor.options.declared import AgentOptions, Fresh, Numbers

T = TypeVar("T")

_MOST_NUMBERS = 10_000


def as_list(given: T | Sequence[T] | None) -> list[T]:
    """Return a value as a list. None gives [], and a string or other scalar gives one item."""
    if given is None:
        return []
    return list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given]


def read_numbers(given: Numbers, flag: str) -> list[int]:
    """Parse 3, "2-6", "2,4,8" or an iterable into a sorted list of distinct integers.

    `flag` names the option in error messages.
    """
    numbers: set[int] = set()
    if not isinstance(given, str):
        for each in islice(given, _MOST_NUMBERS + 1) if isinstance(given, Iterable) else [given]:
            numbers.update(
                read_numbers(each, flag) if isinstance(each, str) else _whole(each, flag)
            )
    if isinstance(given, str):
        for piece in given.split(","):
            match = re.fullmatch(r"\s*(-?\d{1,30})\s*(?:[-–]\s*(\d{1,30})\s*)?", piece)
            span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
            if not span:
                raise FactorError(f"Cannot read {flag} {excerpt(piece)!r}. Write 3, 2-6 or 2,4,8.")
            numbers.update(span[: _MOST_NUMBERS + 1])
    if not 0 < len(numbers) <= _MOST_NUMBERS:
        raise FactorError(f"{flag} takes from 1 to {_MOST_NUMBERS:,} numbers.")
    if any(not -(2**63) <= each < 2**63 for each in numbers):
        raise FactorError(f"{flag} is too large: it must be below {2**63:,}.")
    return sorted(numbers)


def _whole(number: Any, flag: str) -> list[int]:
    """Return a whole number as a list of one int, or raise FactorError naming `flag`."""
    try:
        return [
            operator.index(int(number) if type(number) is float and number.is_integer() else number)
        ]
    except TypeError:
        raise FactorError(f"{flag} takes whole numbers, not {excerpt(repr(number))}.") from None


def read_fresh(options: AgentOptions) -> Fresh:
    """Return the validated `fresh` option, which says which models must bypass the cache.

    True means all, False means none, and "unpinned" means those whose weights may change.
    """
    fresh = options.get("fresh") or False
    if fresh not in (True, False, "unpinned"):
        raise FactorError(f'fresh takes True, False or "unpinned", not {excerpt(repr(fresh))}.')
    return fresh
