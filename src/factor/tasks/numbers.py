"""Numbers as people write them: `6,192` and `2.5`. They are exact, never floating point."""

from decimal import Context
from fractions import Fraction

from factor.tasks.limits import MAX_DIGITS
from factor.tasks.notation import ParseError

Number = int | Fraction

UNGROUPED = r"[0-9]+(?:\.[0-9]+)?"
NUMBER = rf"[1-9][0-9]{{0,2}}(?:(?:,_*|_+)[0-9]{{3}})+(?![0-9])(?:\.[0-9]+)?|{UNGROUPED}"

_EXACT = Context(prec=3 * MAX_DIGITS)


def read_number(token: str) -> Number:
    """`token` matches NUMBER."""
    if len(token) > MAX_DIGITS:
        raise ParseError(f"A number has {len(token):,} digits; the limit is {MAX_DIGITS:,}.")
    if token.isdigit():
        return int(token)
    return simplest(Fraction(token.replace(",", "").replace("_", "")))


def simplest(number: Number) -> Number:
    return number.numerator if number.denominator == 1 else number


def is_decimal(number: Number) -> bool:
    """Whether it can be written out in full, unlike a third."""
    return pow(10, number.denominator.bit_length(), number.denominator) == 0


def show_number(number: Number) -> str:
    if isinstance(number, int) or not is_decimal(number):
        return str(number)
    return f"{_EXACT.divide(number.numerator, number.denominator):f}"
