"""This module defines branching arithmetic on small counts: `(7 * 2 + (9 - 4)) / 2`.

The numbers are small and whole so that a problem can also be told as a story.
"""

from collections.abc import Mapping
from random import Random
from typing import Any

from factor.tasks.families.arithmetic import ArithmeticTask
from factor.tasks.task import Item
from factor.tasks.tree import Expr, Value, postorder

_LEAST, _MOST = 2, 150  # every intermediate value is a whole number in this range
_BRANCH_CHANCE = 0.45
_DEEPEST_BRANCH = 2


class CountTask(ArithmeticTask):
    """An arithmetic task with branching expressions, whose values are small whole numbers."""

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        super().__init__(name, settings)
        self.meaning = "arithmetic"

    def draw(self, rng: Random, depth: int) -> Item:
        """Return a random problem of this depth: a chain of operations with side branches."""
        return Item(_draw(rng, depth)[0])

    def population(self, depth: int) -> list[Item] | None:
        """Return None, since this task does not enumerate its problems."""
        return None

    def expected_operations(self, depth: int) -> float:
        """Return an estimate of the mean number of operations in a problem of this depth."""
        return 1.8 * depth

    def guesses(self, expr: Expr) -> dict[str, Value]:
        """Return the answer of a naive baseline, which adds up all the numbers in the problem."""
        numbers = [node.head for node in postorder(expr) if not node.args]
        return {"sum of the numbers": sum(n for n in numbers if not isinstance(n, str))}


def _draw(rng: Random, depth: int) -> tuple[Expr, int]:
    """Return a random chain of `depth` operations with shallow side branches, and its value."""
    value = rng.randint(_LEAST, 12)
    expr = Expr(value)
    surely_branches = rng.randrange(1, depth) if depth > 2 else None
    for level in range(depth):
        if level == surely_branches or (level and rng.random() < _BRANCH_CHANCE):
            expr, value = _branched(rng, expr, value, min(level, _DEEPEST_BRANCH))
        else:
            name, number, value = _step(rng, value)
            expr = Expr(name, (expr, Expr(number)))
    return expr, value


def _step(rng: Random, value: int) -> tuple[str, int, int]:
    """Choose a random operation to apply to `value`, and return (operator, operand, result).

    The result is always a small whole number, as in ("+", 3, 10) for a `value` of 7.
    """
    steps = {
        "+": [(n, value + n) for n in range(2, 10)],
        "-": [(n, value - n) for n in range(2, 10)],
        "*": [(n, value * n) for n in range(2, 5)],
        "/": [(n, value // n) for n in range(2, 5) if value % n == 0],
    }
    fitting = {name: [s for s in each if _LEAST <= s[1] <= _MOST] for name, each in steps.items()}
    name = rng.choice([name for name, each in fitting.items() if each])
    return name, *rng.choice(fitting[name])


def _branched(rng: Random, expr: Expr, value: int, deepest: int) -> tuple[Expr, int]:
    """Return `expr` joined by + or - to a random subexpression, and the value of the result.

    `value` is the value of `expr`, and `deepest` is the greatest depth of the new subexpression.
    """
    while True:
        side, other = _draw(rng, rng.randint(1, deepest))
        if rng.random() < 0.65:
            name, result, is_left = "+", value + other, rng.random() < 0.5
        else:
            name, result, is_left = "-", abs(value - other), value > other
        if _LEAST <= result <= _MOST:
            return Expr(name, (expr, side) if is_left else (side, expr)), result
