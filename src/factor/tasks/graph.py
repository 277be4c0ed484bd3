"""Named quantities, each defined by a formula on the others. A shared one is worked out once."""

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
    """It holds no value that is worked out."""

    formulas: Mapping[Value, Expr]  # by name, in the order told. A leaf is a value or a name
    goal: str

    @cached_property
    def order(self) -> list[str]:
        """The quantities that must be worked out, each after those that it needs."""
        return [name for name in self.below(self.goal) if not self.is_given(name)]

    @cached_property
    def shared(self) -> set[str]:
        """Those of them that are used more than once."""
        uses = Counter(part for name in self.order for part in self.parts(name))
        return {name for name, count in uses.items() if count > 1}

    @cached_property
    def trees(self) -> dict[Value, Expr]:
        """Of the needed quantities. Equal parts are one object, so `size` and `depth` cost nothing,
        but to walk or print a tree with shared parts may take exponential time."""
        return self.fold(Expr, lambda operator, args: Expr(operator, tuple(args)), [self.goal])

    @property
    def depth(self) -> int:
        return self.trees[self.goal].depth

    @property
    def operations(self) -> int:
        return sum(self.formulas[name].size for name in self.order)

    def is_given(self, name: str) -> bool:
        formula = self.formulas[name]
        return not formula.args and formula.head not in self.formulas

    def operands(self, name: str) -> list[str]:
        return [str(leaf) for leaf in leaves(self.formulas[name]) if leaf in self.formulas]

    def parts(self, name: str) -> list[str]:
        """Those of its operands that must be worked out."""
        return [operand for operand in self.operands(name) if not self.is_given(operand)]

    def below(self, *names: str, known: Container[Value] = ()) -> Iterator[str]:
        """These quantities and all that they rest on, each after its operands.

        It does not look beneath one that is `known`.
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
        """As for a tree, but with a result for each of `names` and for all that they rest on."""
        known = {} if known is None else known
        results: dict[Value, T] = {}

        def result_of(head: Value) -> T:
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
        """Of every quantity, going on from those that are `known`."""
        return self.fold(lambda value: value, apply, self.formulas, known)

    def value(self, name: str, apply: Apply, known: Values | None = None) -> Value:
        return self.fold(lambda value: value, apply, [name], known)[name]

    def unworked(self, name: str, known: Values) -> "Graph":
        """What is left to do for this quantity, whether or not it is itself among those `known`."""
        formulas: dict[Value, Expr] = {
            other: Expr(known[other]) if other in known else self.formulas[other]
            for other in self.below(*self.operands(name), known=known)
        }
        return Graph({**formulas, name: self.formulas[name]}, name)


def make_graph(
    definitions: Iterable[tuple[str, Expr]], goal: str, values: Container[Value]
) -> Graph:
    """Refuse one that is not sound. A leaf of text is a name, unless it is among `values`."""
    formulas: dict[Value, Expr] = {}
    for name, formula in definitions:
        if name in formulas:
            raise ParseError(f"The problem defines {excerpt(name)} twice.")
        formulas[name] = formula
    used = (leaf for formula in formulas.values() for leaf in leaves(formula))
    for name in (goal, *(leaf for leaf in used if isinstance(leaf, str) and leaf not in values)):
        if name not in formulas:
            raise ParseError(
                f"The problem needs {excerpt(name)}, but says nothing that settles it."
            )
    graph = Graph(formulas, goal)
    list(graph.below(*map(str, formulas)))  # to find a circle
    return graph


def leaves(formula: Expr) -> list[Value]:
    if formula.size < 2:  # as nearly all are
        return [leaf.head for leaf in formula.args or (formula,)]
    return [node.head for node in postorder(formula) if not node.args]


def substituted(formula: Expr, trees: Mapping[Value, Expr]) -> Expr:
    return fold(
        formula,
        lambda leaf: trees.get(leaf) or Expr(leaf),
        lambda operator, args: Expr(operator, tuple(args)),
    )


def with_values(formula: Expr, values: Mapping[Any, Value]) -> Expr:
    """Each name is replaced by its value."""
    return substituted(formula, {leaf: Expr(values.get(leaf, leaf)) for leaf in leaves(formula)})


def value_of(formula: Expr, values: Values, apply: Apply) -> Value:
    return fold(formula, lambda leaf: values.get(leaf, leaf), apply)
