"""Exact arithmetic, as in Gao et al.: `(2 + (5 - 1) * 8) * 9`."""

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
_TOO_FINE = 2**MAX_DIGITS  # a denominator: each factor of 2 is one more decimal place
_DIGITS = [Expr(digit) for digit in range(1, 10)]  # no 0: a product with it hides all below
_ZERO, _ONE = Expr(0), Expr(1)

# One level of a problem: the operator, a digit, and whether the digit stands on the left.
_Level = tuple[str, Expr, bool]
_FIRST: list[_Level] = [(name, digit, False) for name in "+-" for digit in _DIGITS]
_SUMS: list[_Level] = [(name, digit, left) for name, digit, _ in _FIRST for left in (False, True)]
_PRODUCTS: list[_Level] = [("*", digit, False) for digit in _DIGITS]


class ArithmeticNotation(Infix):
    """Infix, with decimals and thousands separators."""

    number_pattern = NUMBER

    def leaf(self, token: str) -> Expr | None:
        return _number(token) if "0" <= token[0] <= "9" else self._leaves.get(token)

    def show_value(self, value: Value) -> str:
        return super().show_value(value) if isinstance(value, str) else show_number(value)


@lru_cache(maxsize=1024)
def _number(token: str) -> Expr:
    return Expr(read_number(token))


def calculate(operator: str, values: Sequence[Value]) -> Number:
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
    notation: Infix = ArithmeticNotation(OPERATORS, integers=True)
    default_intro = "intro/arithmetic.j2"

    def apply(self, operator: str, values: Sequence[Value]) -> Value:
        result = calculate(operator, values)
        if not (isinstance(result, int) or is_decimal(result)):  # no step could write it as a value
            quotient = excerpt(str(result), 30)
            raise EvaluationError(
                f"The expression has no exact value: {quotient} is an endless decimal."
            )
        return result

    def draw(self, rng: Random, depth: int) -> Item:
        expr = rng.choice(_DIGITS)
        for level in range(depth):
            expr = _extended(expr, rng.choice(_choices(level)))
        return Item(expr)

    def population(self, depth: int) -> list[Item] | None:
        if depth > 3:  # depth 4 has 472,392
            return None
        trees = _DIGITS
        for level in range(depth):
            trees = [_extended(tree, choice) for tree in trees for choice in _choices(level)]
        return [Item(tree) for tree in trees]

    def laws(self, expr: Expr) -> Iterator[Expr]:
        if expr.head == "neg" and expr.args[0].head == "neg":
            yield expr.args[0].args[0]
        elif expr.head in ("+", "-", "*"):
            yield from _identities(expr)
        if expr.head == "*":
            yield from _multiplied_out(expr)


def _choices(level: int) -> list[_Level]:
    if level == 0:
        return _FIRST
    return _PRODUCTS if level % 2 else _SUMS


def _extended(expr: Expr, level: _Level) -> Expr:
    name, digit, on_left = level
    return Expr(name, (digit, expr) if on_left else (expr, digit))


def _identities(expr: Expr) -> Iterator[Expr]:
    left, right = expr.args
    identity = _ONE if expr.head == "*" else _ZERO
    if right == identity:
        yield left
    if left == identity:
        yield Expr("neg", (right,)) if expr.head == "-" else right


def _multiplied_out(product: Expr) -> Iterator[Expr]:
    for place, factor in enumerate(product.args):
        if factor.head in ("+", "-"):
            yield Expr(factor.head, tuple(product.with_arg(place, term) for term in factor.args))
