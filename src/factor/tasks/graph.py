"""This module defines graphs of named quantities, each given by a formula on the others.

A quantity that several others use is computed only once.
"""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from factor.errors import excerpt
from factor.tasks.notation import ParseError
from factor.tasks.task import EvaluationError
from factor.tasks.tree import Expr, Value, fold, postorder

T = TypeVar("T")
Values = Mapping[Value, Value]  # by name
Apply = Callable[[str, list[Value]], Value]


@dataclass(frozen=True, eq=False)
class Graph:
    """A dependency graph of named quantities, with the name of the one that is asked for.

    It holds only formulas, and no computed value.
    """

    # By name, in the order in which the problem states them. A leaf is a value or a name.
    formulas: Mapping[Value, Expr]
    goal: str

    @cached_property
    def order(self) -> list[str]:
        """Return the quantities that must be computed to reach the goal, in dependency order."""
        return [name for name in self.below(self.goal) if not self.is_given(name)]

    @cached_property
    def shared(self) -> set[str]:
        """Return the computed quantities that are used more than once on the way to the goal."""
        uses = Counter(part for name in self.order for part in self.parts(name))
        return {name for name, count in uses.items() if count > 1}

    @cached_property
    def trees(self) -> dict[Value, Expr]:
        """Return the fully expanded expression tree of each quantity that the goal needs.

        A shared subtree is one object, so `size` and `depth` cost nothing. But walking or printing
        a tree with shared subtrees may take exponential time.
        """
        return self.fold(Expr, lambda operator, args: Expr(operator, tuple(args)), [self.goal])

    @property
    def depth(self) -> int:
        """Return the nesting depth of the goal's fully expanded expression."""
        return self.trees[self.goal].depth

    @property
    def operations(self) -> int:
        """Return the number of operations needed for the goal, computing each quantity once."""
        return sum(self.formulas[name].size for name in self.order)

    def is_given(self, name: str) -> bool:
        """Return whether the quantity is stated as a constant, and so needs no computing."""
        formula = self.formulas[name]
        return not formula.args and formula.head not in self.formulas

    def operands(self, name: str) -> list[str]:
        """Return the names of the quantities that this quantity's formula uses directly."""
        return [str(leaf) for leaf in leaves(self.formulas[name]) if leaf in self.formulas]

    def parts(self, name: str) -> list[str]:
        """Return the names that the formula for `name` uses, except those of plain constants."""
        return [operand for operand in self.operands(name) if not self.is_given(operand)]

    def below(self, *names: str, known: Container[Value] = ()) -> Iterator[str]:
        """Yield the named quantities and all their dependencies, each after its operands.

        The dependencies of a quantity in `known` are not followed. Raise `ParseError` on a circular
        definition.
        """
        is_done: dict[str, bool] = {}
        pending = [(name, False) for name in reversed(names)]
        while pending:
            name, is_ready = pending.pop()
            if is_ready:
                is_done[name] = True
                yield name
            elif name not in is_done:
                is_done[name] = False
                pending.append((name, True))
                if name not in known:
                    pending += [(operand, False) for operand in reversed(self.operands(name))]
            elif not is_done[name]:
                raise ParseError(f"The problem defines {excerpt(name)} by itself, in a circle.")

    def fold(
        self,
        leaf: Callable[[Value], T],
        branch: Callable[[str, list[T]], T],
        names: Iterable[Value],
        known: Mapping[Value, T] | None = None,
    ) -> dict[Value, T]:
        """Compute a result bottom-up for each of `names` and its dependencies, keyed by name.

        `leaf(value)` gives the result of a constant, and `branch(operator, results)` that of an
        operation. A quantity in `known` takes the result that is given there.
        """
        known = {} if known is None else known
        results: dict[Value, T] = {}

        def result_of(head: Value) -> T:
            """Return the result of a leaf, which is either a quantity's name or a constant."""
            return results[head] if head in self.formulas else leaf(head)

        for name in self.below(*map(str, names), known=known):
            try:
                results[name] = (
                    known[name] if name in known else fold(self.formulas[name], result_of, branch)
                )
            except EvaluationError as error:
                raise EvaluationError(f"Cannot work out {excerpt(name)}. {error}") from None
        return results

    def values(self, apply: Apply, known: Values | None = None) -> dict[Value, Value]:
        """Return the value of every quantity, using the values in `known` instead of formulas."""
        return self.fold(lambda value: value, apply, self.formulas, known)

    def value(self, name: str, apply: Apply, known: Values | None = None) -> Value:
        """Return the value of one quantity, using the values in `known` instead of formulas."""
        return self.fold(lambda value: value, apply, [name], known)[name]

    def unworked(self, name: str, known: Values) -> "Graph":
        """Return the subgraph needed to compute the quantity `name`, given the `known` values.

        Each quantity in `known` becomes a constant, except `name` itself, which keeps its formula.
        """
        formulas: dict[Value, Expr] = {
            other: Expr(known[other]) if other in known else self.formulas[other]
            for other in self.below(*self.operands(name), known=known)
        }
        return Graph({**formulas, name: self.formulas[name]}, name)


def make_graph(
    definitions: Iterable[tuple[str, Expr]], goal: str, values: Container[Value]
) -> Graph:
    """Build a graph from (name, formula) pairs, refusing duplicate, missing or circular names.

    A string leaf is the name of a quantity, unless it is among the task's constant `values`.
    """
    formulas: dict[Value, Expr] = {}
    for name, formula in definitions:
        if name in formulas:
            raise ParseError(f"The problem defines {excerpt(name)} twice.")
        formulas[name] = formula
    used = (leaf for formula in formulas.values() for leaf in leaves(formula))
    for name in (goal, *(leaf for leaf in used if isinstance(leaf, str) and leaf not in values)):
        if name not in formulas:
            raise ParseError(f"The problem needs {excerpt(name)}, but never defines it.")
    graph = Graph(formulas, goal)
    list(graph.below(*map(str, formulas)))  # raises on a circular definition
    return graph


def leaves(formula: Expr) -> list[Value]:
    """Return the constants and names at the leaves of a formula, from left to right."""
    if formula.size < 2:  # as nearly all are
        return [leaf.head for leaf in formula.args or (formula,)]
    return [node.head for node in postorder(formula) if not node.args]


def substituted(formula: Expr, trees: Mapping[Value, Expr]) -> Expr:
    """Return the formula with each leaf that is a key of `trees` replaced by that expression."""
    return fold(
        formula,
        lambda leaf: trees.get(leaf) or Expr(leaf),
        lambda operator, args: Expr(operator, tuple(args)),
    )


def with_values(formula: Expr, values: Mapping[Any, Value]) -> Expr:
    """Return the formula with each name that is in `values` replaced by its value."""
    return substituted(formula, {leaf: Expr(values.get(leaf, leaf)) for leaf in leaves(formula)})


def value_of(formula: Expr, values: Values, apply: Apply) -> Value:
    """Evaluate a formula, looking up names in `values` and doing each operation with `apply`."""
    return fold(formula, lambda leaf: values.get(leaf, leaf), apply)
