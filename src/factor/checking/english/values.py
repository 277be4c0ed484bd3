"""The value of a sum of numbers, and whether a written number may stand for it."""

from fractions import Fraction

from factor.errors import FactorError
from factor.tasks.families.arithmetic import calculate
from factor.tasks.numbers import Number, is_decimal, show_number, simplest
from factor.tasks.tree import Expr, fold, postorder


def value_of_sum(tree: Expr) -> Number | None:
    try:
        value = fold(tree, lambda leaf: leaf, calculate)
    except FactorError:
        return None
    return None if isinstance(value, str) else value


def rounds_to(exact: Number, written: Number) -> bool:
    """Whether `written` is the value, rounded or cut off at the last place that it shows."""
    if exact == written or not is_decimal(written):
        return exact == written
    places = len(show_number(written).partition(".")[2])
    # A calculator's digits past the twelfth are noise.
    size, error = abs(Fraction(exact)), abs(Fraction(exact - written))
    return error < max(Fraction(1, 10**places), size / 10**12)


def is_to_its_places(exact: Number, written: Number) -> bool:
    """As `rounds_to`, but to a whole number only from a float's noise, and never away."""
    places = len(show_number(written).partition(".")[2])
    error = abs(Fraction(exact - written))
    is_nearest = 2 * error * 10**places <= 1 or abs(Fraction(written)) < abs(Fraction(exact))
    is_noise = error <= abs(Fraction(exact)) / 10**12
    return is_noise or (places > 0 and is_nearest and rounds_to(exact, written))


def carries_on(value: Number, following: Expr) -> bool:
    """`3 + 4 = 7 * 2 = 14` is loosely written, but holds no false sum."""
    first = next(postorder(following)).head
    return bool(following.args) and not isinstance(first, str) and rounds_to(value, first)


def shown(value: Number) -> str:
    rounded = simplest(round(Fraction(value), 4))
    return show_number(value) if is_decimal(value) else f"about {show_number(rounded)}"
