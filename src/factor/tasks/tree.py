"""This module defines expression trees, and the functions that traverse them.

Nothing recurses on a large tree, so a tree may be as deep as memory allows.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import TypeVar

Value = int | Fraction | str  # a Fraction is never whole
T = TypeVar("T")

_SMALL = 64  # operations in a tree that is surely shallow enough to recurse on, which is quicker


class Expr:
    """An immutable expression tree: an operator's name with its arguments, or a value with none."""

    __slots__ = ("_hash", "args", "depth", "head", "size")

    def __init__(self, head: Value, args: tuple["Expr", ...] = ()) -> None:
        self.head = head
        self.args = args
        if len(args) == 2:  # by far the commonest case, so it is unrolled for speed
            left, right = args
            self.size: int = left.size + right.size + 1  # operators in the tree
            self.depth: int = (left.depth if left.depth > right.depth else right.depth) + 1
            self._hash: int = hash((head, left._hash, right._hash))
        elif len(args) == 1:
            (arg,) = args
            self.size, self.depth = arg.size + 1, arg.depth  # a unary operator adds no depth
            self._hash = hash((head, arg._hash))
        elif args:
            self.size = sum([arg.size for arg in args]) + 1
            self.depth = max([arg.depth for arg in args]) + 1
            self._hash = hash((head, *[arg._hash for arg in args]))
        else:
            self.size = self.depth = 0
            self._hash = hash(head)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        """Return whether two trees have the same structure, without recursing on large ones."""
        if not isinstance(other, Expr):
            return NotImplemented
        if self.size <= _SMALL:
            return self.head == other.head and self.args == other.args
        pending = [(self, other)]
        while pending:
            a, b = pending.pop()
            if a is b:
                continue
            if a._hash != b._hash or a.head != b.head or len(a.args) != len(b.args):
                return False
            pending.extend(zip(a.args, b.args, strict=True))
        return True

    def __repr__(self) -> str:
        return f"<Expr {serialise(self)}>"

    def with_arg(self, index: int, arg: "Expr") -> "Expr":
        """Return a copy of this node with the argument at `index` replaced by `arg`."""
        args = [*self.args]
        args[index] = arg
        return Expr(self.head, tuple(args))


def postorder(expr: Expr) -> Iterator[Expr]:
    """Return an iterator over all nodes from left to right, each after its arguments."""
    order = []
    pending = [expr]
    while pending:
        node = pending.pop()
        order.append(node)
        pending.extend(node.args)
    return reversed(order)


def fold(expr: Expr, leaf: Callable[[Value], T], branch: Callable[[str, list[T]], T]) -> T:
    """Reduce a tree bottom-up to one result.

    `leaf(value)` is called at each leaf, and `branch(operator, results)` at each other node.
    """
    if expr.size <= _SMALL:
        return _fold_small(expr, leaf, branch) if expr.args else leaf(expr.head)
    results: list[T] = []
    for node in postorder(expr):
        if node.args:
            start = -len(node.args)
            results[start:] = [branch(str(node.head), results[start:])]
        else:
            results.append(leaf(node.head))
    return results[0]


def _fold_small(expr: Expr, leaf: Callable[[Value], T], branch: Callable[[str, list[T]], T]) -> T:
    """Reduce a small tree bottom-up by recursion, which is quicker. Its root must not be a leaf."""
    results = []
    for arg in expr.args:
        results.append(_fold_small(arg, leaf, branch) if arg.args else leaf(arg.head))
    return branch(str(expr.head), results)


def serialise(expr: Expr) -> str:
    """Return the tree as canonical postfix text, which depends on no notation.

    Problem ids hash this text, so it must never change.
    """
    return " ".join(
        f"{node.head}/{len(node.args)}" if node.args else str(node.head) for node in postorder(expr)
    )


def is_reducible(expr: Expr) -> bool:
    """Return whether the expression is a single operator whose arguments are all values."""
    return expr.size == 1


def deepest_path(expr: Expr) -> list[tuple[Expr, int]]:
    """Return the path to the leftmost deepest leaf, as (node, argument index) pairs."""
    path = []
    while expr.args:
        depths = [arg.depth for arg in expr.args]
        index = depths.index(max(depths))
        path.append((expr, index))
        expr = expr.args[index]
    return path
