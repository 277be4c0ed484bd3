"""Filler of a given length in the model's own tokens."""

from collections.abc import Awaitable, Callable
from itertools import count

from factor.records import Filler, TokenCount
from factor.tasks.limits import MAX_REPLY_CHARS

Count = Callable[[str], Awaitable[TokenCount]]

_MOST_COUNTS = 16
_MOST_CHARS = 16 * MAX_REPLY_CHARS


async def make_filler(kind: Filler, tokens: int, question: str, count_tokens: Count) -> str:
    """Search for the length, since a tokenizer may make three tokens of a hundred spaces."""
    tried = {0: 0}  # tokens, by length in units
    units = tokens
    while units not in tried and len(tried) <= _MOST_COUNTS:
        tried[units] = (await count_tokens(_filler(kind, units, question))).tokens
        if tried[units] == tokens:
            break
        units = min(_next_guess(tried, tokens), _MOST_CHARS)
    best = min(tried, key=lambda units: (abs(tried[units] - tokens), units))
    return _filler(kind, best, question)


def _next_guess(tried: dict[int, int], tokens: int) -> int:
    below = max(units for units in tried if tried[units] < tokens)
    above = min((units for units in tried if tried[units] > tokens), default=None)
    if above is None:
        return max(below + 1, round(below * tokens / max(1, tried[below])))
    share = (tokens - tried[below]) / (tried[above] - tried[below])
    return min(max(below + round(share * (above - below)), below + 1), above - 1)


def _filler(kind: Filler, units: int, question: str) -> str:
    if kind == "dots":
        return " ." * units
    if kind == "spaces":
        return " " * units
    if kind == "question":
        # Whole copies only: a cut one would be another expression, and the last in the prompt.
        return f" {question}" * units
    numbers, length = [], 0
    for number in count(1):
        if length >= units:
            break
        numbers.append(f" {number}")
        length += len(numbers[-1])
    return "".join(numbers)[:units].rstrip()
