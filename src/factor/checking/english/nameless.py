"""Decides which quantity an unnamed calculation is about, from its operands and not its result."""

from collections import defaultdict
from collections.abc import Hashable
from fractions import Fraction
from functools import cached_property

from factor.checking.english.claims import ClaimReader
from factor.checking.english.values import value_of_sum
from factor.tasks.graph import leaves, with_values
from factor.tasks.tree import Expr, Value

_INVERSES: dict[Value, str] = {"+": "-", "-": "+", "*": "/", "/": "*"}
_ASIDES_ALLOWED = 2  # and one more for each sum that found its quantity


class Owners:
    """Matches calculations that name no quantity to the story's formulas."""

    def __init__(self, reader: ClaimReader) -> None:
        self._reader = reader
        self._story = reader.story
        self._heard: dict[str, Value] = {}
        self._by_sum: dict[Hashable, list[str]] = defaultdict(list)
        self._checks: set[Hashable] = set()
        self._allowance = _ASIDES_ALLOWED

    @cached_property
    def _users(self) -> dict[str, list[str]]:
        """Return a map from each quantity to the quantities that are computed directly from it.

        This also indexes their formulas, to identify calculations that name no quantity. Most
        replies name all that they work out, so nothing is indexed until it is needed.
        """
        users = defaultdict(list)
        for name in self._story.order:
            self._index(name)
            for operand in self._story.operands(name):
                users[operand].append(name)
        return users

    def note(self, name: str, value: Value) -> None:
        """Remember the value that the reply gave a quantity, to be indexed at the next lookup."""
        self._heard[name] = value

    def owner(self, sum_: Expr, likely: str | None) -> str | None:
        """Return the quantity whose formula matches this calculation, preferring `likely`; or None.

        After many calculations that matched nothing, a match is probably chance, so only `likely`
        is accepted.
        """
        self._catch_up()
        shape = _shape(self._as_numbers(sum_))
        if likely is not None and shape is not None and self._shape_of(likely) == shape:
            return likely
        names = [name for name in self._by_sum.get(shape, ()) if self._shape_of(name) == shape]
        if not names or self._allowance < 0:
            return None
        name = next((name for name in names if name not in self._reader.said), names[-1])
        self._allowance += name not in self._reader.said
        return name

    def note_aside(self) -> None:
        """Count one more calculation that matched no quantity."""
        self._allowance -= 1

    def is_check(self, sum_: Expr) -> bool:
        """Return whether the calculation double-checks a value by reversing its formula.

        An example is `18 - 4`, after the reply has found that `14 + 4` is 18.
        """
        self._catch_up()
        return _shape(self._as_numbers(sum_)) in self._checks

    def resembles(self, sum_: Expr, name: str) -> bool:
        """Return whether the calculation shares a number with the formula for quantity `name`.

        It is false unless all operands of that formula have known values.
        """
        shared = self._numbers(sum_) & self._numbers(self._story.formulas[name])
        return bool(shared) and self._shape_of(name) is not None

    def _catch_up(self) -> None:
        """Update the tables that identify calculations, with the values that the reply has added.

        One table maps a calculation to the quantity that it computes. The other holds the reversed
        calculations that would double-check a value.
        """
        users = self._users
        for name, value in self._heard.items():
            reverses = _reverses(self._as_numbers(self._story.formulas[name]), Expr(value))
            self._checks.update(filter(None, map(_shape, reverses)))
            for user in users.get(name, ()):
                self._index(user)
        self._heard.clear()

    def _index(self, name: str) -> None:
        """Add a quantity to the table that maps a calculation such as `14 + 4` to its quantity.

        Nothing is added unless all operands of the quantity's formula have known values.
        """
        if (shape := self._shape_of(name)) is not None:
            self._by_sum[shape] = [*self._by_sum[shape][-50:], name]

    def _shape_of(self, name: str) -> Hashable:
        """Return the lookup key of a quantity's formula with known values put in, or None."""
        return _shape(self._as_numbers(self._story.formulas[name]))

    def _as_numbers(self, sum_: Expr) -> Expr:
        """Return the expression with each name replaced by its known value, where it has one."""
        names = (leaf for leaf in leaves(sum_) if isinstance(leaf, str))
        values = {name: self._reader.known_value(name) for name in names}
        return with_values(sum_, {name: v for name, v in values.items() if v is not None})

    def _numbers(self, sum_: Expr) -> set[Value]:
        """Return the expression's leaves, after replacing names by their known values."""
        return set(leaves(self._as_numbers(sum_)))


def _shape(sum_: Expr) -> Hashable:
    """Return a key that is equal for equivalent calculations, such as `6 / 3` and `(1/3) * 6`.

    `2 * 7` and `7 + 7` match too. Return None if the expression has a name, no operation, or more
    than three.
    """
    if not sum_.args or sum_.size > 3 or any(isinstance(leaf, str) for leaf in leaves(sum_)):
        return None
    is_plain = all(not arg.args or _is_share(arg) for arg in sum_.args)
    if not is_plain or len(sum_.args) != 2:
        return sum_
    left, right = (Fraction(value_of_sum(arg) or 0) for arg in sum_.args)
    if sum_.head == "/" and right:
        return "*", frozenset((left, 1 / right))
    if sum_.head == "+" and left == right:
        return "*", frozenset((left, Fraction(2)))
    return sum_.head, (left, right) if sum_.head == "-" else frozenset((left, right))


def _reverses(formula: Expr, result: Expr) -> list[Expr]:
    """Return the calculations that lead from a formula's result back to its two operands."""
    if len(formula.args) != 2 or formula.head not in _INVERSES:
        return []
    left, right = formula.args
    inverse = _INVERSES[formula.head]
    other = (
        (inverse, (result, left)) if formula.head in ("+", "*") else (formula.head, (left, result))
    )
    return [Expr(inverse, (result, right)), Expr(*other)]


def _is_share(expr: Expr) -> bool:
    """Return whether the expression is a unit fraction, such as `1/3`."""
    return expr.head == "/" and expr.size == 1 and expr.args[0].head == 1
