"""Describes what may be done to a task's expressions without changing their value."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product

from factor.tasks.families.arithmetic import (
    OPERATORS,
    ArithmeticNotation,
    ArithmeticTask,
    calculate,
)
from factor.tasks.families.lists import ListTask
from factor.tasks.families.table_laws import MOST_VALUES_FOR_LAWS
from factor.tasks.notation import Operator
from factor.tasks.task import EvaluationError, Task
from factor.tasks.tree import Expr, Value, fold, postorder

_ARITHMETIC = frozenset(operator.name for operator in OPERATORS)


class Algebra:
    """Evaluates a task's expressions, and knows the algebraic properties of its operators.

    A *run* is a sequence of one associative operator, or of `+` and `-`, which may be regrouped.
    """

    def __init__(self, task: Task) -> None:
        self.task = task
        # With few possible values, two expressions are often equal by chance, which proves little.
        self.is_bounded = task.values is not None
        # How many levels of the tree one step may evaluate without counting as a leap.
        self.levels = 1 if self.is_bounded else 2
        self.is_signed = isinstance(task, ArithmeticTask)
        operators = task.notation.operators.values()
        self.negations = {each.name for each in operators if each.arity == 1 and not each.call}
        self.run_of: dict[Value, str] = {}
        self.commutative: set[Value] = set()
        self.identity: dict[Value, Value] = {}
        self.absorbing: set[tuple[Value, Value | None]] = set()  # operator and operand, as in 0*x
        # ListOps is explained with sums: "8 + 6 = 14, and 14 mod 10 = 4".
        self.borrowed = _ARITHMETIC if isinstance(task, ListTask) else frozenset()
        self._calculated = _ARITHMETIC if self.is_signed else self.borrowed
        if self.is_signed:
            self.run_of = {"+": "+", "-": "+", "*": "*"}
            self.commutative = {"+", "*"}
            self.identity = {"+": 0, "*": 1}
            self.absorbing = {("*", 0)}
        elif task.values is not None and len(task.values) <= MOST_VALUES_FOR_LAWS:
            for each in operators:
                if each.arity in (2, None):
                    self._learn(each.name, task.values, takes_any_number=each.arity is None)

    def apply(self, operator: Value, values: Sequence[Value | None]) -> Value | None:
        """Return the operator's result on the values, or None if undefined, as for `1 / 0`."""
        if None in values:
            return None
        known: Sequence[Value] = values  # type: ignore[assignment]
        try:
            if operator in self._calculated:
                return calculate(str(operator), known)
            if self.is_signed or all(map(self.is_value, known)):
                return self.task.apply(str(operator), known)
        except EvaluationError:
            pass
        return None

    def evaluate(self, tree: Expr) -> Value | None:
        """Return the value of the expression, or None if it is undefined."""
        if tree.size == 1:  # what most steps work out
            return self.apply(tree.head, [each.head for each in tree.args])
        return fold(tree, _itself, self.apply)

    def uses_outside_arithmetic(self, tree: Expr) -> bool:
        """Return whether the expression uses arithmetic operators that the task itself lacks.

        Replies to list tasks use them in side calculations: "8 + 6 = 14, and 14 mod 10 = 4".
        """
        return bool(self.borrowed) and any(each.head in self.borrowed for each in postorder(tree))

    def show(self, tree: Expr) -> str:
        """Return the expression as text, even if it uses arithmetic that the task itself lacks."""
        if not self.uses_outside_arithmetic(tree):
            return self.task.show(tree)
        own = self.task.notation.operators.values()
        calls = [Operator(each.name, each.symbol, None, call=True) for each in own]
        return ArithmeticNotation([*calls, *OPERATORS], integers=True).show(tree)

    def is_value(self, value: Value) -> bool:
        """Return whether the value is one that the task's expressions can have."""
        if self.task.values is not None:
            return value in self.task.values
        return self.is_signed or isinstance(value, int | str)

    def _learn(self, name: str, values: Sequence[Value], *, takes_any_number: bool) -> None:
        """Record an operator's algebraic properties, by trying it on all of the task's values.

        These are commutativity, associativity, and any identity or absorbing element.
        """
        table = {pair: self.apply(name, pair) for pair in product(values, repeat=2)}
        if all(table[a, b] == table[b, a] for a, b in table):
            self.commutative.add(name)
        is_associative = all(
            (left := self.apply(name, [table[a, b], c])) == self.apply(name, [a, table[b, c]])
            and (not takes_any_number or left == self.apply(name, [a, b, c]))
            for a, b, c in product(values, repeat=3)
        )
        if is_associative and name in self.commutative:
            self.run_of[name] = name
        if is_associative or not takes_any_number:
            for a in values:
                if all(table[a, b] == table[b, a] == b for b in values):
                    self.identity[name] = a
                if len({table[pair] for b in values for pair in ((a, b), (b, a))}) == 1:
                    self.absorbing.add((name, a))


def _itself(value: Value) -> Value | None:
    """Return the value unchanged, as the leaf case of evaluating a tree."""
    return value


def negative(value: Value | None) -> Value | None:
    """Return the negated number, or None if the value is not a number."""
    return None if value is None or isinstance(value, str) else -value


def signed(value: Value | None, sign: int) -> Value | None:
    """Return the value if `sign` is positive, or else its negative (None for a non-number)."""
    return value if sign > 0 else negative(value)


algebra_of = lru_cache(maxsize=64)(Algebra)
