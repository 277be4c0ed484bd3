"""Evaluates arithmetic, and decides whether a written number is an acceptable rounding."""

from fractions import Fraction

from factor.errors import FactorError
from factor.tasks.families.arithmetic import calculate
from factor.tasks.numbers import Number, absolute, is_decimal, show_number, simplest
from factor.tasks.tree import Expr, fold, postorder

_NOISE = Fraction(1, 10**12)  # a calculator's digits past the twelfth mean nothing


def value_of_sum(tree: Expr) -> Number | None:
    """Return the value of an arithmetic expression, or None if it has no numeric value."""
    try:
        value = fold(tree, lambda leaf: leaf, calculate)
    except FactorError:
        return None
    return None if isinstance(value, str) else value


def rounds_to(exact: Number, written: Number) -> bool:
    """Return whether `written` is `exact`, rounded up or down at the last place that it shows."""
    if exact == written or not is_decimal(written):
        return exact == written
    places = len(show_number(written).partition(".")[2])
    return absolute(exact - written) < max(Fraction(1, 10**places), absolute(exact) * _NOISE)


def is_to_its_places(exact: Number, written: Number) -> bool:
    """Return whether `written` is `exact`, rounded to nearest or truncated at its last decimal.

    This is stricter than `rounds_to`: a whole number may differ only by floating-point noise.
    """
    places = len(show_number(written).partition(".")[2])
    error = absolute(exact - written)
    is_nearest = 2 * error * 10**places <= 1 or absolute(written) < absolute(exact)
    is_noise = error <= absolute(exact) * _NOISE
    return is_noise or (places > 0 and is_nearest and rounds_to(exact, written))


def carries_on(value: Number, following: Expr) -> bool:
    """Return whether the calculation `following` starts from `value`, the previous result.

    So `3 + 4 = 7 * 2 = 14` is loosely written, but holds no false arithmetic.
    """
    first = next(postorder(following)).head
    return bool(following.args) and not isinstance(first, str) and rounds_to(value, first)


def shown(value: Number) -> str:
    """Return the number as text, or as "about" four decimal places if its decimals never end."""
    rounded = simplest(round(Fraction(value), 4))
    return show_number(value) if is_decimal(value) else f"about {show_number(rounded)}"
