"""This module samples, sizes and enumerates expression trees of a given depth and shape."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from random import Random
from typing import Literal

from factor.tasks.limits import MAX_OPERATIONS, require_size
from factor.tasks.task import MOST_TO_ENUMERATE
from factor.tasks.tree import Expr

Shape = Literal["random", "left", "right", "balanced", "chain"]


@dataclass(frozen=True)
class Grammar:
    """The leaves, operators and shape from which random expression trees are built.

    One argument of a node of depth d has depth d-1. The shape says which argument that is, and how
    deep the others are. `left`, `right` and `balanced` apply only to the root, while `chain`
    applies at every level.
    """

    leaves: Sequence[Expr]
    unary: Sequence[str]  # each node gets one of these or none, with equal chances
    branching: Sequence[tuple[str, int]]  # name and arity, 2 or more
    shape: Shape = "random"

    def draw(self, rng: Random, depth: int) -> Expr:
        """Return a random expression tree of exactly this depth."""
        # Choose top-down and build bottom-up, so that no depth needs recursion.
        wrappers = [None, *self.unary]
        chosen: list[tuple[str | None, Expr | tuple[str, int]]] = []
        pending = [depth]
        shape = self.shape
        while pending:
            level = pending.pop()
            wrapper = rng.choice(wrappers)
            if level == 0:
                chosen.append((wrapper, rng.choice(self.leaves)))
                continue
            operator = rng.choice(self.branching)
            chosen.append((wrapper, operator))
            pending += _draw_depths(rng, shape, level, operator[1])
            shape = self._shape_below
            if len(chosen) > 4 * MAX_OPERATIONS:
                require_size(depth, len(chosen))
        built: list[Expr] = []
        for wrapper, choice in reversed(chosen):
            if not isinstance(choice, Expr):
                name, arity = choice
                choice = Expr(name, tuple(built[-arity:]))
                del built[-arity:]
            built.append(Expr(wrapper, (choice,)) if wrapper else choice)
        return built[0]

    def expected_operations(self, depth: int) -> float:
        """Return an estimate of the mean number of operators in a random tree of this depth.

        Counting stops as soon as the estimate exceeds `MAX_OPERATIONS`.
        """
        unary_share = len(self.unary) / (len(self.unary) + 1)
        siblings = sum(arity - 1 for _, arity in self.branching) / len(self.branching)
        size = total = unary_share
        for level in range(1, depth + 1):
            sibling = unary_share if self.shape == "chain" else total / level
            if self.shape == "balanced" and level == depth:
                sibling = size
            size += 1 + unary_share + siblings * sibling
            total += size
            if size > MAX_OPERATIONS:
                break
        return size

    def population(self, depth: int) -> list[Expr] | None:
        """Return every tree of this depth, or None if there are too many to list."""
        levels = {0: self._wrapped(self.leaves)}
        for level in range(1, depth + 1):
            trees = self._trees(levels, self.shape if level == depth else self._shape_below)
            if trees is None:
                return None
            levels[level] = trees
        return levels[depth]

    @property
    def _shape_below(self) -> Shape:
        """Return the tree shape for generating subtrees: "chain" in a chain, or else "random"."""
        return "chain" if self.shape == "chain" else "random"

    def _trees(self, lower: Mapping[int, list[Expr]], shape: Shape) -> list[Expr] | None:
        """Return every tree one level deeper than those in `lower`, or None if there are too many.

        `lower` maps each smaller depth to all the trees of that depth.
        """
        forms = [
            (name, [lower[each] for each in depths])
            for name, arity in self.branching
            for depths in _all_depths(shape, len(lower), arity)
        ]
        count = sum(prod(map(len, pools)) for _, pools in forms) * (len(self.unary) + 1)
        if count > MOST_TO_ENUMERATE:
            return None
        return self._wrapped(
            [Expr(name, args) for name, pools in forms for args in product(*pools)]
        )

    def _wrapped(self, trees: Sequence[Expr]) -> list[Expr]:
        """Return the trees, and then each tree wrapped in each unary operator, such as `not`."""
        return [*trees, *(Expr(name, (tree,)) for name in self.unary for tree in trees)]


def _sibling_depths(shape: Shape, depth: int) -> range:
    """Return the depths allowed for the other arguments of a tree node, beside its deepest one.

    `depth` is the node's depth, and `shape` is the kind of tree to generate. For example, a "chain"
    allows only 0, and a "balanced" tree only `depth - 1`.
    """
    if shape == "chain":
        return range(1)
    if shape == "balanced":
        return range(depth - 1, depth)
    return range(depth) if shape == "random" else range(max(1, depth - 1))


def _deep_positions(shape: Shape, arity: int) -> range:
    """Return the indices at which a tree node's deepest argument may be placed.

    The tree shape "left" allows only the first index, "right" only the last, and others any.
    """
    if shape == "left":
        return range(1)
    return range(arity - 1, arity) if shape == "right" else range(arity)


def _draw_depths(rng: Random, shape: Shape, depth: int, arity: int) -> list[int]:
    """Return a random depth for each argument of a node that has this shape, depth and arity."""
    if depth == 1:
        return [0] * arity
    choices = _sibling_depths(shape, depth)
    depths = [rng.choice(choices) for _ in range(arity - 1)]
    depths.insert(rng.choice(_deep_positions(shape, arity)), depth - 1)
    return depths


def _all_depths(shape: Shape, depth: int, arity: int) -> Iterator[tuple[int, ...]]:
    """Yield each distinct tuple of argument depths for a node of this shape, depth and arity."""
    yield from dict.fromkeys(
        (*others[:position], depth - 1, *others[position:])
        for position in _deep_positions(shape, arity)
        for others in product(_sibling_depths(shape, depth), repeat=arity - 1)
    )
