"""This module defines the ListOps task (Nangia and Bowman, 2018): `[MAX 2 9 [MIN 4 7 ] 0 ]`."""

from collections.abc import Callable, Sequence
from random import Random

from factor.tasks.families.shapes import Grammar
from factor.tasks.notation import Operator
from factor.tasks.prefix import Lists
from factor.tasks.task import Item, Task
from factor.tasks.tree import Expr, Value


def _median_rounded_down(numbers: list[int]) -> int:
    """Return the median of the numbers, rounded down to a whole number."""
    ordered = sorted(numbers)
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) // 2


_FUNCTIONS: dict[str, Callable[[list[int]], int]] = {
    "MIN": min,
    "MAX": max,
    "MED": _median_rounded_down,
    "SM": lambda numbers: sum(numbers) % 10,
}
_GRAMMAR = Grammar(
    leaves=[Expr(digit) for digit in range(10)],
    unary=[],
    branching=[(name, arity) for name in _FUNCTIONS for arity in (2, 3, 4)],
)


class ListTask(Task):
    """The ListOps task: nested minimum, maximum, median and sum modulo 10, on digits."""

    values = tuple(range(10))
    notation = Lists(
        [Operator(name, name, arity=None) for name in _FUNCTIONS],
        {digit: [str(digit)] for digit in range(10)},
    )
    default_intro = "intro/lists.j2"

    def apply(self, operator: str, values: Sequence[Value]) -> Value:
        """Return the result of one list operator (MIN, MAX, MED or SM) on these digits."""
        return _FUNCTIONS[operator]([int(value) for value in values])

    def draw(self, rng: Random, depth: int) -> Item:
        """Return a random ListOps problem of exactly this depth."""
        return Item(_GRAMMAR.draw(rng, depth))

    def population(self, depth: int) -> list[Item] | None:
        """Return every problem of this depth, or None if there are too many to list."""
        trees = _GRAMMAR.population(depth)
        return None if trees is None else [Item(tree) for tree in trees]

    def expected_operations(self, depth: int) -> float:
        """Return the mean number of operations in a problem of this depth."""
        return _GRAMMAR.expected_operations(depth)
