"""Whose is a sum with no name? That of the quantity whose operands it has, whatever its result."""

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
    def __init__(self, reader: ClaimReader) -> None:
        self._reader = reader
        self._story = reader.story
        self._heard: dict[str, Value] = {}
        self._by_sum: dict[Hashable, list[str]] = defaultdict(list)
        self._checks: set[Hashable] = set()
        self._allowance = _ASIDES_ALLOWED

    @cached_property
    def _users(self) -> dict[str, list[str]]:
        """Most replies name all that they work out, so nothing is indexed until it is needed."""
        users = defaultdict(list)
        for name in self._story.order:
            self._index(name)
            for operand in self._story.operands(name):
                users[operand].append(name)
        return users

    def note(self, name: str, value: Value) -> None:
        self._heard[name] = value

    def owner(self, sum_: Expr, likely: str | None) -> str | None:
        """After many sums that fit nothing, one that does has done so by luck."""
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
        self._allowance -= 1

    def is_check(self, sum_: Expr) -> bool:
        """Whether it works a rule in reverse, from a value that the reply has found."""
        self._catch_up()
        return _shape(self._as_numbers(sum_)) in self._checks

    def resembles(self, sum_: Expr, name: str) -> bool:
        """Whether that quantity is ready to be worked out, and the sum has one of its operands."""
        shared = self._numbers(sum_) & self._numbers(self._story.formulas[name])
        return bool(shared) and self._shape_of(name) is not None

    def _catch_up(self) -> None:
        users = self._users
        for name, value in self._heard.items():
            reverses = _reverses(self._as_numbers(self._story.formulas[name]), Expr(value))
            self._checks.update(filter(None, map(_shape, reverses)))
            for user in users.get(name, ()):
                self._index(user)
        self._heard.clear()

    def _index(self, name: str) -> None:
        if (shape := self._shape_of(name)) is not None:
            self._by_sum[shape] = [*self._by_sum[shape][-50:], name]

    def _shape_of(self, name: str) -> Hashable:
        return _shape(self._as_numbers(self._story.formulas[name]))

    def _as_numbers(self, sum_: Expr) -> Expr:
        """With the value of each name that has one at hand."""
        names = (leaf for leaf in leaves(sum_) if isinstance(leaf, str))
        values = {name: self._reader.at_hand(name) for name in names}
        return with_values(sum_, {name: v for name, v in values.items() if v is not None})

    def _numbers(self, sum_: Expr) -> set[Value]:
        return set(leaves(self._as_numbers(sum_)))


def _shape(sum_: Expr) -> Hashable:
    """Equal for `6 / 3` and `(1/3) * 6`, and for `2 * 7` and `7 + 7`. None if it holds a name."""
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
    """The sums that lead from its result back to one of its operands."""
    if len(formula.args) != 2 or formula.head not in _INVERSES:
        return []
    left, right = formula.args
    inverse = _INVERSES[formula.head]
    other = (
        (inverse, (result, left)) if formula.head in ("+", "*") else (formula.head, (left, result))
    )
    return [Expr(inverse, (result, right)), Expr(*other)]


def _is_share(expr: Expr) -> bool:
    return expr.head == "/" and expr.size == 1 and expr.args[0].head == 1
