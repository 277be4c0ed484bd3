"""This module defines a worksheet's values, and exact arithmetic that tracks scales and units."""

import operator
from collections.abc import Callable
from datetime import date, timedelta
from decimal import Context, DecimalException
from fractions import Fraction
from math import floor
from typing import Any, NamedTuple

from factor.checking.reading.units import measure_of, ratio
from factor.lookup.documents.numbers import SCALES
from factor.tasks.numbers import Number, absolute, show_number, simplest

PERCENT = Fraction(1, 100)
_SCALE_NAMES: dict[Number, str] = {size: f" {name}" for name, size in SCALES.items()}
_CURRENCIES = ("dollar", "euro", "£", "yen", "rupee")
_MOST_BITS = 4_000  # of a numerator or a denominator
_PLACES_SHOWN = 4
_ROOTS = Context(prec=40)


class BadLine(Exception):
    """A worksheet's line failed a check. The message is written to be sent back to the model."""


class Amount(NamedTuple):
    """An exact number, with its display scale, its unit and where it came from."""

    value: Number  # in full: 1,200,000,000 for $1.2 billion, and 1/25 for 4%
    scale: Number = 1  # for display, such as 10**6 for millions, or PERCENT
    unit: str = ""
    written: str = ""  # as the model wrote it, if it did
    is_constant: bool = False  # it is from no source, and so may only be there to convert a scale
    is_asked: bool = False  # it is from the question, which may mean it in a table's scale
    has_percent: bool = False  # a percentage is among its factors
    is_in_points: bool = False  # it is a percentage without its sign: 8 for 8%
    is_rescaled: bool = False  # it was divided by a constant such as 1000, perhaps to get thousands


Value = Amount | bool | date | str


def shown(value: Value, *, is_rounded: bool = False) -> str:
    """Format a value as text, with its scale word or percent sign.

    A number is exact unless `is_rounded` is set. It then has four decimal places, or about four
    significant digits if it is below 1.
    """
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, Amount):
        return str(value)
    suffix = "%" if value.scale == PERCENT else _SCALE_NAMES.get(value.scale, "")
    if value.scale > 1 and 0 < 10 * absolute(value.value) < value.scale:
        suffix = ""  # 625, and not 0.000625 million
    number = Fraction(value.value, value.scale if suffix else 1)
    if is_rounded and number:
        zeros = len(str(number.denominator // abs(number.numerator))) - 1
        number = Fraction(round_half_up(number, _PLACES_SHOWN + zeros))
    return show_number(simplest(number)) + suffix


def round_half_up(number: Number, places: int) -> Number:
    """Round exactly to `places` decimal places, with halves rounded away from zero."""
    unit = Fraction(10) ** -places
    return simplest(
        floor(absolute(number) / unit + Fraction(1, 2)) * unit * (-1 if number < 0 else 1)
    )


def add(left: Value, right: Value) -> Value:
    """Add two amounts, or add a whole number of days to a date."""
    if isinstance(left, date):
        return left + timedelta(days=_whole(right))
    return _alike(operator.add, left, right)


def subtract(left: Value, right: Value) -> Value:
    """Subtract two amounts, or days from a date. Two dates give the number of days between them."""
    if isinstance(left, date):
        is_a_span = isinstance(right, date)
        return days(right, left) if is_a_span else left - timedelta(days=_whole(right))
    return _alike(operator.sub, left, right)


def multiply(left: Value, right: Value) -> Amount:
    """Return the product of two numbers, which may have scales such as "million".

    Values are stored in full, so a constant such as 1000 that only converts billions to millions is
    ignored. Raise `BadLine` if both have a scale, as in millions times millions.
    """
    first, second = amount_of(left), amount_of(right)
    for scaled, factor in ((first, second), (second, first)):
        if _converts_a_scale(scaled, factor):
            return scaled
    if min(first.scale, second.scale) > 1:
        raise BadLine(f"It multiplies {shown(first)} by {shown(second)}.")
    product = checked(first.value * second.value, max(first.scale, second.scale))
    return product._replace(
        has_percent=_has_percent(first) or _has_percent(second),
        is_in_points=_is_a_hundred(first) or _is_a_hundred(second),
    )


def divide(left: Value, right: Value) -> Amount:
    """Return `left` divided by `right`, two numbers that may have scales such as "million".

    Values are stored in full, so a constant divisor that only converts a scale (such as 1000) or a
    percentage (100) is ignored.
    """
    top, bottom = amount_of(left), amount_of(right)
    if _converts_a_scale(top, bottom):
        return top
    if _has_percent(top) and _is_a_hundred(bottom):
        return Amount(top.value, max(top.scale, 1))  # its percent sign has divided it already
    quotient = checked(Fraction(top.value, bottom.value), top.scale if bottom.scale == 1 else 1)
    return quotient._replace(
        is_in_points=top.is_in_points and not _counts_hundredths(bottom),
        is_rescaled=bottom.is_constant and bottom.value in SCALES.values(),
    )


def power(left: Value, right: Value) -> Amount:
    """Return `left` to the power `right`: exactly if possible, or else to 40 significant digits."""
    base, exponent = Fraction(amount_of(left).value), Fraction(amount_of(right).value)
    if _bits(base) * abs(exponent) > 100 * _MOST_BITS:
        raise OverflowError
    if exponent.denominator == 1 and _bits(base) * abs(exponent) <= _MOST_BITS:
        return checked(base**exponent.numerator)
    try:  # a root, or a fraction that is too long to keep exactly
        parts = (_ROOTS.divide(each.numerator, each.denominator) for each in (base, exponent))
        return checked(Fraction(_ROOTS.power(*parts)))
    except (DecimalException, ValueError):
        raise BadLine("That power has no value.") from None


def compare(test: Callable[[Any, Any], bool], left: Value, right: Value) -> bool:
    """Apply a comparison such as `operator.lt` to two values. Raise `BadLine` if their types
    differ.
    """
    if isinstance(left, Amount) or isinstance(right, Amount):
        return test(_alike(operator.sub, left, right).value, 0)
    if type(left) is not type(right):
        raise BadLine("Compare only values of one kind.")
    return test(left, right)


def days(start: Value, end: Value) -> Amount:
    """Return the number of days from `start` to `end`, or raise `BadLine` unless both are dates."""
    if not (isinstance(start, date) and isinstance(end, date)):
        raise BadLine("Count days only between two dates.")
    return Amount((end - start).days)


def negated(value: Value) -> Amount:
    """Return the amount with its sign flipped, keeping its scale and unit."""
    return amount_of(value)._replace(value=-amount_of(value).value)


def rounded(value: Value, places: Value | None = None) -> Amount:
    """Round a number to `places` decimal places (default 0), counted in its scale word.

    For example, 1.26 million rounded to 1 place is 1.3 million.
    """
    amount, count = amount_of(value), 0 if places is None else _whole(places)
    if abs(count) > 100:
        raise OverflowError
    unit = amount.scale  # the model sees millions and percentages as they are printed
    return amount._replace(value=round_half_up(Fraction(amount.value, unit), count) * unit)


def amount_of(value: Value) -> Amount:
    """Return the value unchanged if it is a number, and otherwise raise `BadLine`."""
    if not isinstance(value, Amount):
        raise BadLine(f"{shown(value)} is no number, so it cannot be computed with.")
    return value


def truth_of(value: Value) -> bool:
    """Return the value unchanged if it is a Boolean, and otherwise raise `BadLine`."""
    if not isinstance(value, bool):
        raise BadLine("A condition must be a comparison.")
    return value


def _alike(combine: Callable[[Number, Number], Number], left: Value, right: Value) -> Amount:
    """Add or subtract two amounts with `combine`, after checking that they are compatible.

    Raise `BadLine` if they are in different currencies or different units of one measure, or if one
    has a scale and the other is a constant, or a number from the question, without one.
    """
    first, second = amount_of(left), amount_of(right)
    if first.scale == PERCENT or second.scale == PERCENT:  # as in `100 - discount`
        first, second = (
            Amount(simplest(each.value * PERCENT), PERCENT) if _counts_hundredths(each) else each
            for each in (first, second)
        )
    for scaled, bare in ((first, second), (second, first)):
        if scaled.scale > 1 and bare.scale == 1 and bare.is_rescaled:
            raise BadLine(f"Do not convert scales: {shown(scaled)} is taken in full.")
        is_loose = bare.is_constant or (bare.is_asked and not bare.unit)
        if scaled.scale > 1 and bare.scale == 1 and bare.value and is_loose:
            raise BadLine(f"Write {shown(bare)} with its scale, as in {shown(scaled)}.")
    units = {first.unit, second.unit} - {""}
    if len(units) == 2 and ratio(first.unit, second.unit) != 1:
        if units <= set(_CURRENCIES) or measure_of(first.unit) == measure_of(second.unit):
            raise BadLine(f"One is in {first.unit} and one in {second.unit}. Convert one first.")
        units = set()
    scale = min(each.scale for each in (first, second) if each.value or not first.value)
    result = checked(combine(first.value, second.value), scale)
    is_in_points = _counts_hundredths(first) and _counts_hundredths(second)
    return result._replace(unit=min(units, default=""), is_in_points=is_in_points)


def _converts_a_scale(amount: Amount, factor: Amount) -> bool:
    """Return whether `factor` is a constant such as 1000 that only converts the amount's scale.

    Amounts are stored in full, so a model's conversion from billions to millions must be ignored.
    """
    return amount.scale > 1 and factor.is_constant and factor.value in SCALES.values()


def _has_percent(amount: Amount) -> bool:
    """Return whether an amount is a percentage, or a product with a percentage as a factor."""
    return amount.has_percent or amount.scale == PERCENT


def _is_a_hundred(amount: Amount) -> bool:
    """Return whether an amount is the constant 100, and not a 100 taken from the documents."""
    return amount.is_constant and amount.value == 100


def _counts_hundredths(amount: Amount) -> bool:
    """Return whether an amount stands for a percentage, though it has no percent sign.

    That is so of the 100 in `100 - discount`, of `profit / sales * 100`, and of a 6 copied from 6%.
    """
    return amount.is_in_points or _is_a_hundred(amount)


def _whole(value: Value) -> int:
    """Return an amount as an `int`, or raise `BadLine` if it is not a whole number."""
    if (number := amount_of(value).value) != int(number):
        raise BadLine(f"{shown(value)} must be a whole number.")
    return int(number)


def _bits(number: Number) -> int:
    """Return the bit length of a fraction's numerator or denominator, whichever is longer."""
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def checked(number: Number, scale: Number = 1) -> Amount:
    """Return the number as an `Amount`, or raise `OverflowError` if it has too many digits."""
    if _bits(number) > _MOST_BITS:
        raise OverflowError
    return Amount(simplest(number), scale)
