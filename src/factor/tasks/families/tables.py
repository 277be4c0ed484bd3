"""This module defines tasks whose operators are lookup tables: Boolean logic, and users' own."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from math import prod
from random import Random
from typing import Any

from factor.errors import FactorError
from factor.tasks.families.shapes import Grammar
from factor.tasks.families.table_laws import TableLaws, find_laws, rewritings
from factor.tasks.families.table_settings import TableSettings
from factor.tasks.infix import Infix
from factor.tasks.notation import Notation, Operator
from factor.tasks.prefix import Polish
from factor.tasks.task import Item, Task
from factor.tasks.tree import Expr, Value, deepest_path, fold

_UNSEEN = Expr("?")


class TableTask(Task):
    """A task with a finite set of values, whose operators are defined by lookup tables."""

    Settings = TableSettings
    settings: TableSettings
    values: tuple[str, ...]
    default_intro = "intro/tables.j2"

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        super().__init__(name, settings)
        self.values = self.settings.values
        self.tables: dict[str, dict[Any, str]] = self.settings.tables()
        self._arity = {name: len(next(iter(table))) for name, table in self.tables.items()}
        self.meaning = repr(sorted((name, sorted(t.items())) for name, t in self.tables.items()))
        self.notation = self._make_notation()
        used = self.settings.use or tuple(self.tables)
        self._grammar = Grammar(
            leaves=[Expr(value) for value in self.values],
            unary=[name for name in used if self._arity[name] == 1],
            branching=[(name, self._arity[name]) for name in used if self._arity[name] > 1],
            shape=self.settings.shape,
        )
        self._likeliest = lru_cache(maxsize=4096)(self._likeliest_value)
        self._passes_on = lru_cache(maxsize=4096)(self._results_in_order)

    def _make_notation(self) -> Notation:
        """Build the parser and printer for the configured style: infix, Polish or words."""
        style, words = self.settings.notation, self.settings.words
        operators = []
        for name, written in self.settings.operators.items():
            sign = written.symbol or name
            symbol = name if style == "words" else sign
            reads = (name, sign, *written.reads)
            if style == "polish":
                # Without brackets, `&&` could equally be two operators.
                reads = tuple(text for text in reads if text != text[0] * 2)
            operators.append(Operator(name, symbol, self._arity[name], written.precedence, reads))
        order = -1 if style == "words" else 1
        spellings: dict[Value, Sequence[str]] = {
            value: (value, words.get(value, value))[::order] for value in self.values
        }
        taken = {text.lower() for each in operators for text in each.reads}
        taken |= {text.lower() for texts in spellings.values() for text in texts}
        for value, word in words.items():
            if word.lower() in ("true", "false") and word[0].lower() not in taken:
                spellings[value] = (*spellings[value], word[0])  # T and F
        if style == "polish":
            return Polish(operators, spellings)
        return Infix(operators, spellings, bracketed=True, spaced=style == "words")

    def apply(self, operator: str, values: Sequence[Value]) -> Value:
        """Return the result of one operation, by looking it up in the operator's table."""
        return self.tables[operator][tuple(values)]

    def draw(self, rng: Random, depth: int) -> Item:
        """Return a random problem of exactly this depth."""
        return self._finish(self._grammar.draw(rng, depth))

    def population(self, depth: int) -> list[Item] | None:
        """Return every distinct problem of this depth, or None if there are too many to list."""
        trees = self._grammar.population(depth)
        return None if trees is None else list(dict.fromkeys(map(self._finish, trees)))

    def expected_operations(self, depth: int) -> float:
        """Return an estimate of the mean number of operations in a problem of this depth."""
        return self._grammar.expected_operations(depth)

    def laws(self, expr: Expr) -> Iterator[Expr]:
        """Yield each rewriting of the expression by one algebraic law, applied at its root.

        The laws are identity, double negation, De Morgan and distribution, where they hold for the
        task's tables.
        """
        name = str(expr.head)
        if len(expr.args) == 2:
            for kept in (0, 1):
                other = expr.args[1 - kept]
                if not other.args and self._passes_on(name, kept, (other.head,)) == self.values:
                    yield expr.args[kept]
        elif len(expr.args) == 1 and expr.args[0].args and expr.args[0].head == name:
            table = self.tables[name]
            if all(table[table[value,],] == value for value in self.values):
                yield expr.args[0].args[0]
        yield from rewritings(expr, self._laws)

    @cached_property
    def _laws(self) -> TableLaws:
        """Return the De Morgan and distributive laws that hold for this task's tables."""
        return find_laws(self.tables, self.values)

    def guesses(self, expr: Expr) -> dict[str, Value]:
        """Return the answers that simple heuristics guess for `expr`, keyed by heuristic name.

        These are baselines that see only part of the expression, such as its outermost operator.
        """
        guesses: dict[str, Value] = {
            "outermost operator": self._likeliest(_top(expr, 1)),
            "top two levels": self._likeliest(_top(expr, 2)),
        }
        if self.settings.strict:
            guesses["counting negations above the deepest leaf"] = self._guess_from_deepest_leaf(
                expr
            )
        return guesses

    def _finish(self, expr: Expr) -> Item:
        """Return a generated tree as an `Item`, first applying the `strict` setting if it is on.

        In a strict problem, the answer always depends on the deepest leaf.
        """
        return Item(self._made_strict(expr) if self.settings.strict else expr)

    def _results_in_order(
        self, name: str, position: int, siblings: tuple[Value, ...]
    ) -> tuple[str, ...]:
        """Return an operator's results as one argument runs through all of the task's values.

        `name` is the operator, and `position` is the index of the argument that varies. The other
        arguments are held fixed at `siblings`.
        """
        before, after = siblings[:position], siblings[position:]
        return tuple(self.tables[name][*before, value, *after] for value in self.values)

    def _made_strict(self, expr: Expr) -> Expr:
        """Return `expr` with operators changed so that its value depends on its deepest leaf.

        An operator above the leftmost deepest leaf is replaced if it would mask that leaf's value,
        as in `0 and x`. Raise `FactorError` if no operator will do.
        """
        path = deepest_path(expr)
        below = path[-1][0].args[path[-1][1]]
        for node, index in reversed(path):
            siblings = tuple(self.evaluate(arg) for i, arg in enumerate(node.args) if i != index)
            rivals = [name for name, arity in self._grammar.branching if arity == len(node.args)]
            for name in (str(node.head), *rivals):
                if len(set(self._passes_on(name, index, siblings))) == len(self.values):
                    below = Expr(name, node.with_arg(index, below).args)
                    break
            else:
                beside = ", ".join(map(str, siblings)) or "nothing"
                raise FactorError(
                    f"The task {self.name} cannot be strict: beside {beside}, no operator's result "
                    "tells every value of its other argument apart. Remove `strict`."
                )
        return below

    def _guess_from_deepest_leaf(self, expr: Expr) -> Value:
        """Guess the value of `expr` from its deepest leaf and the negations above that leaf.

        All other operators are ignored. The guess is used as a baseline.
        """
        path = deepest_path(expr)
        value = path[-1][0].args[path[-1][1]].head
        for node, _ in reversed(path):
            if len(node.args) == 1:
                value = self.apply(str(node.head), [value])
        return value

    def _likeliest_value(self, top: Expr) -> str:
        """Return the most probable value of an expression whose lower levels are hidden.

        Each hidden subexpression is taken to be uniformly distributed over the task's values.
        """

        def leaf(value: Value) -> dict[str, float]:
            """Return a leaf's distribution over values: uniform if hidden, or else certain."""
            even = 1 / len(self.values)
            return {each: even if value == _UNSEEN.head else value == each for each in self.values}

        def branch(name: str, args: list[dict[str, float]]) -> dict[str, float]:
            """Return the distribution of an operator's result, from those of its arguments."""
            chances = dict.fromkeys(self.values, 0.0)
            for key, result in self.tables[name].items():
                chances[result] += prod(arg[each] for arg, each in zip(args, key, strict=True))
            return chances

        chances = fold(top, leaf, branch)
        return max(self.values, key=lambda value: round(chances[value], 9))


def _top(expr: Expr, levels: int) -> Expr:
    """Return the expression with everything below its top `levels` replaced by placeholders.

    A negation does not count as a level: it is kept or hidden with what it negates.
    """
    if levels == 0:
        return _UNSEEN
    wrappers = []
    while len(expr.args) == 1:
        wrappers.append(expr.head)
        expr = expr.args[0]
    top = Expr(expr.head, tuple([_top(arg, levels - 1) for arg in expr.args]))
    for head in reversed(wrappers):
        top = Expr(head, (top,))
    return top
