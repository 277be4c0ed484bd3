"""Builds filler text with a given length, measured in the model's own tokens."""

from collections.abc import Awaitable, Callable
from itertools import count

from factor.records import Filler, TokenCount
from factor.tasks.limits import MAX_REPLY_CHARS

Count = Callable[[str], Awaitable[TokenCount]]

_MOST_COUNTS = 16
_MOST_CHARS = 16 * MAX_REPLY_CHARS


async def make_filler(kind: Filler, tokens: int, question: str, count_tokens: Count) -> str:
    """Return filler text of the given kind whose token count is as close as found to `tokens`.

    `question` is the text to repeat if `kind` is "question". The length is found by search, since a
    tokenizer may turn a hundred spaces into three tokens.
    """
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
    """Return the next filler length to try, by linear interpolation towards `tokens`.

    `tried` maps each length tried so far to its token count.
    """
    below = max(units for units in tried if tried[units] < tokens)
    above = min((units for units in tried if tried[units] > tokens), default=None)
    if above is None:
        return max(below + 1, round(below * tokens / max(1, tried[below])))
    share = (tokens - tried[below]) / (tried[above] - tried[below])
    return min(max(below + round(share * (above - below)), below + 1), above - 1)


def _filler(kind: Filler, units: int, question: str) -> str:
    """Return `units` dots, spaces or copies of the question, or else "1 2 3 ..." as filler.

    The counting sequence is cut to at most `units` characters.
    """
    if kind == "dots":
        return " ." * units
    if kind == "spaces":
        return " " * units
    if kind == "question":
        # Only whole copies are used: a partial one would end the prompt with another expression.
        return f" {question}" * units
    numbers, length = [], 0
    for number in count(1):
        if length >= units:
            break
        numbers.append(f" {number}")
        length += len(numbers[-1])
    return "".join(numbers)[:units].rstrip()
