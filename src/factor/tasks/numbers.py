"""This module parses and prints numbers such as `6,192` and `2.5`, exactly and never as floats."""

from decimal import Context
from fractions import Fraction

from factor.tasks.limits import MAX_DIGITS
from factor.tasks.notation import ParseError

Number = int | Fraction

UNGROUPED = r"[0-9]+(?:\.[0-9]+)?"
NUMBER = rf"[1-9][0-9]{{0,2}}(?:(?:,_*|_+)[0-9]{{3}})+(?![0-9])(?:\.[0-9]+)?|{UNGROUPED}"

_EXACT = Context(prec=3 * MAX_DIGITS)


def read_number(token: str) -> Number:
    """Parse a token that matches `NUMBER` into an exact int or fraction."""
    if len(token) > MAX_DIGITS:
        raise ParseError(f"A number has {len(token):,} digits; the limit is {MAX_DIGITS:,}.")
    if token.isdigit():
        return int(token)
    return simplest(Fraction(token.replace(",", "").replace("_", "")))


def simplest(number: Number) -> Number:
    """Return a whole number as an int, and any other fraction unchanged."""
    return number.numerator if number.denominator == 1 else number


def absolute(number: Number) -> Number:
    """Return the absolute value of a number. Unlike `abs`, it keeps the type for mypy."""
    return -number if number < 0 else number


def is_decimal(number: Number) -> bool:
    """Return whether the number has a terminating decimal form, as 1/4 does and 1/3 does not."""
    return pow(10, number.denominator.bit_length(), number.denominator) == 0


def show_number(number: Number) -> str:
    """Return a number as an exact decimal, or as a fraction such as `1/3` if it has none."""
    if isinstance(number, int) or not is_decimal(number):
        return str(number)
    return f"{_EXACT.divide(number.numerator, number.denominator):f}"
