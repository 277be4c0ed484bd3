"""This module defines the exact arithmetic task of Gao et al.: `(2 + (5 - 1) * 8) * 9`."""

import operator
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from random import Random

from factor.errors import excerpt
from factor.tasks.infix import Infix
from factor.tasks.limits import MAX_DIGITS
from factor.tasks.notation import Operator
from factor.tasks.numbers import NUMBER, Number, is_decimal, read_number, show_number, simplest
from factor.tasks.task import EvaluationError, Item, Task
from factor.tasks.tree import Expr, Value

_MINUS_SIGNS = ("−", "–", "‐", "‑")
OPERATORS = (
    Operator("+", "+"),
    Operator("-", "-", reads=_MINUS_SIGNS),
    Operator("*", "*", precedence=2, reads=("×", "·", "⋅", "∗", r"\times", r"\cdot")),
    Operator("/", "/", precedence=2, reads=("÷", r"\div")),
    Operator("//", "//", precedence=2),
    Operator("%", "%", precedence=2),
    Operator("neg", "-", arity=1, reads=_MINUS_SIGNS),
)
_FUNCTIONS: dict[str, Callable[..., Number]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": Fraction,
    "//": operator.floordiv,
    "%": operator.mod,
    "neg": operator.neg,
}
_TOO_LARGE = 10**MAX_DIGITS
_TOO_FINE = 2**MAX_DIGITS  # the limit on a denominator: each factor of 2 is one more decimal place
# 0 is left out, since multiplying by it would hide any earlier error.
_DIGITS = [Expr(digit) for digit in range(1, 10)]
_ZERO, _ONE = Expr(0), Expr(1)

# One level of a problem: the operator, a digit, and whether the digit stands on the left.
_Level = tuple[str, Expr, bool]
_FIRST: list[_Level] = [(name, digit, False) for name in "+-" for digit in _DIGITS]
_SUMS: list[_Level] = [(name, digit, left) for name, digit, _ in _FIRST for left in (False, True)]
_PRODUCTS: list[_Level] = [("*", digit, False) for digit in _DIGITS]


class ArithmeticNotation(Infix):
    """An infix notation whose numbers may have decimals and thousands separators."""

    number_pattern = NUMBER

    def leaf(self, token: str) -> Expr | None:
        """Return the leaf for a token that is a number or a known name, or else None."""
        return _number(token) if "0" <= token[0] <= "9" else self._leaves.get(token)

    def show_value(self, value: Value) -> str:
        """Return a value as text, writing a fraction as a decimal where that is exact."""
        return super().show_value(value) if isinstance(value, str) else show_number(value)


@lru_cache(maxsize=1024)
def _number(token: str) -> Expr:
    """Parse a numeric token into a leaf expression."""
    return Expr(read_number(token))


def calculate(operator: str, values: Sequence[Value]) -> Number:
    """Apply an arithmetic operator to the values, and return the exact result.

    Raise `EvaluationError` on division by zero, or if the result has too many digits.
    """
    try:
        result = _FUNCTIONS[operator](*values)
    except ZeroDivisionError:
        raise EvaluationError(
            f"The expression has no value: it divides by zero ({operator} 0)."
        ) from None
    if abs(result.numerator) >= _TOO_LARGE or result.denominator >= _TOO_FINE:
        raise EvaluationError(f"A value grows past the limit of {MAX_DIGITS:,} digits.")
    return result if isinstance(result, int) else simplest(result)


class ArithmeticTask(Task):
    """A task of nested arithmetic, whose levels alternate between sums and products."""

    notation: Infix = ArithmeticNotation(OPERATORS, integers=True)
    default_intro = "intro/arithmetic.j2"

    def apply(self, operator: str, values: Sequence[Value]) -> Value:
        """Return the result of one operation, or raise if it is a non-terminating decimal."""
        result = calculate(operator, values)
        if not (isinstance(result, int) or is_decimal(result)):  # no step could write it as a value
            quotient = excerpt(str(result), 30)
            raise EvaluationError(
                f"The expression has no exact value: {quotient} is an endless decimal."
            )
        return result

    def draw(self, rng: Random, depth: int) -> Item:
        """Return a random arithmetic problem of `depth` nested operations on single digits."""
        expr = rng.choice(_DIGITS)
        for level in range(depth):
            expr = _extended(expr, rng.choice(_choices(level)))
        return Item(expr)

    def population(self, depth: int) -> list[Item] | None:
        """Return every problem of this depth, or None above depth 3, where there are too many."""
        if depth > 3:  # depth 4 has 472,392
            return None
        trees = _DIGITS
        for level in range(depth):
            trees = [_extended(tree, choice) for tree in trees for choice in _choices(level)]
        return [Item(tree) for tree in trees]

    def laws(self, expr: Expr) -> Iterator[Expr]:
        """Yield each rewriting of the expression by one algebraic law, applied at its root.

        The laws are double negation, the identities of 0 and 1, and distribution.
        """
        if expr.head == "neg" and expr.args[0].head == "neg":
            yield expr.args[0].args[0]
        elif expr.head in ("+", "-", "*"):
            yield from _identities(expr)
        if expr.head == "*":
            yield from _multiplied_out(expr)


def _choices(level: int) -> list[_Level]:
    """Return the possible ways to wrap an expression in one more operation with a digit.

    `level` is the nesting level, counted from 0. Even levels add or subtract a digit, and odd
    levels multiply by a digit.
    """
    if level == 0:
        return _FIRST
    return _PRODUCTS if level % 2 else _SUMS


def _extended(expr: Expr, level: _Level) -> Expr:
    """Return `expr` wrapped in one more operation, whose operator and digit `level` gives."""
    name, digit, on_left = level
    return Expr(name, (digit, expr) if on_left else (expr, digit))


def _identities(expr: Expr) -> Iterator[Expr]:
    """Yield the simplifications of a binary operation that has a neutral operand, as in `x * 1`."""
    left, right = expr.args
    identity = _ONE if expr.head == "*" else _ZERO
    if right == identity:
        yield left
    if left == identity:
        yield Expr("neg", (right,)) if expr.head == "-" else right


def _multiplied_out(product: Expr) -> Iterator[Expr]:
    """Yield a product expanded by the distributive law: `a * (b + c)` gives `a * b + a * c`.

    There is one result for each factor that is a sum or a difference.
    """
    for place, factor in enumerate(product.args):
        if factor.head in ("+", "-"):
            yield Expr(factor.head, tuple(product.with_arg(place, term) for term in factor.args))
