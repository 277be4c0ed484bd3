"""This module defines Gao et al.'s branched task, where each function calls another twice."""

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

from factor.errors import FactorError, excerpt
from factor.tasks.families.arithmetic import OPERATORS, ArithmeticNotation, ArithmeticTask
from factor.tasks.infix import Infix
from factor.tasks.limits import MAX_FUNCTIONS
from factor.tasks.notation import Operator, ParseError
from factor.tasks.task import Item, Task
from factor.tasks.tree import Expr, Value, fold, postorder

_NAMES = "fghijkmnpqrstuvw"  # more would pass the limit on operations
_SHIFTS = (-3, -2, -1, 1, 2, 3)
_DEFINITION = re.compile(r"([a-z][a-z0-9]*)\s*\(\s*([a-z][a-z0-9]*)\s*\)\s*=(.+)", re.IGNORECASE)


class _Function(NamedTuple):
    """A function that a problem defines, with its call depth and its size."""

    body: Expr  # in terms of the leaf "x"
    level: int  # 1, plus the level of the highest function that it calls
    operations: int  # in the body, with every call expanded


class FunctionTask(ArithmeticTask):
    """An arithmetic task whose problems define functions, and ask for the value of a call."""

    default_intro = "intro/functions.j2"

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        super().__init__(name, settings)
        self._functions: dict[str, _Function] = {}
        self._results: dict[tuple[str, Value], Value] = {}
        self._scopes = lru_cache(maxsize=1024)(self._make_scope)

    def draw(self, rng: Random, depth: int) -> Item:
        """Return a random problem of `depth` functions, each calling the previous one twice."""
        definitions = []
        for level, name in enumerate(_NAMES[:depth]):
            callee = _NAMES[level - 1] if level else ""
            terms = [f"{rng.randint(2, 5)} * {callee}(x + {s})" for s in rng.sample(_SHIFTS, 2)]
            definitions.append(f"{name}(x) = {' + '.join(terms)}")
        return Item(Expr(_NAMES[depth - 1], (Expr(rng.randint(1, 9)),)), tuple(definitions))

    def population(self, depth: int) -> list[Item] | None:
        """Return every problem of depth 1, or None at a greater depth, where there are too many."""
        if depth > 1:
            return None
        terms = [(f"{k} * (x + {shift})", shift) for k in range(2, 6) for shift in _SHIFTS]
        return [
            Item(Expr("f", (Expr(argument),)), (f"f(x) = {first} + {second}",))
            for first, first_shift in terms
            for second, second_shift in terms
            for argument in range(1, 10)
            if first_shift != second_shift
        ]

    def expected_operations(self, depth: int) -> float:
        """Return the number of operations at this depth, or infinity if function names run out."""
        return float("inf") if depth > len(_NAMES) else 6.0 * (2**depth - 1)

    def scoped(self, definitions: tuple[str, ...]) -> Task:
        """Return a cached copy of the task that can parse and evaluate these defined functions."""
        return self._scopes(definitions)

    def split_definitions(self, text: str) -> tuple[tuple[str, ...], str]:
        """Split a typed problem into its function definitions and its final expression.

        The definitions are returned in canonical form, with `x` as the parameter.
        """
        *written, expression = [p.strip() for p in re.split(r"[;,\n]", text) if p.strip()] or [""]
        scope = self._scopes(tuple(written))
        printer = _notation(tuple(scope._functions), "x")
        definitions = (
            f"{name}(x) = {printer.show(f.body)}" for name, f in scope._functions.items()
        )
        return tuple(definitions), expression

    def apply(self, operator: str, values: Sequence[Value]) -> Value:
        """Return the result of an arithmetic operator, or the cached result of a function call."""
        if operator not in self._functions:
            return super().apply(operator, values)
        call = (operator, values[0])
        if call not in self._results:
            body = self._functions[operator].body
            self._results[call] = fold(body, lambda v: values[0] if v == "x" else v, self.apply)
        return self._results[call]

    def expansion(self, expr: Expr) -> Expr | None:
        """Return a called function's body with the argument substituted, or None for a non-call."""
        function = self._functions.get(str(expr.head))
        if function is None:
            return None
        return fold(
            function.body,
            lambda value: expr.args[0] if value == "x" else Expr(value),
            lambda name, args: Expr(name, tuple(args)),
        )

    def laws(self, expr: Expr) -> Iterator[Expr]:
        """Yield the expansion of a function call, and then any rewritings by arithmetic laws."""
        if (body := self.expansion(expr)) is not None:
            yield body
        yield from super().laws(expr)

    def operations(self, expr: Expr) -> int:
        """Return the number of operations in the expression, including those inside its calls."""
        return expr.size + sum(function.operations for function in self._called_in(expr))

    def depth(self, expr: Expr) -> int:
        """Return the length of the longest chain of functions that call one another."""
        return max((function.level for function in self._called_in(expr)), default=0)

    def _called_in(self, expr: Expr) -> Iterator[_Function]:
        """Yield the function of each call that is written in the expression."""
        heads = (str(node.head) for node in postorder(expr) if node.args)
        return (self._functions[head] for head in heads if head in self._functions)

    def _make_scope(self, definitions: tuple[str, ...]) -> "FunctionTask":
        """Return a copy of the task that knows exactly these function definitions."""
        if len(definitions) > MAX_FUNCTIONS:
            raise FactorError(f"A problem may define at most {MAX_FUNCTIONS} functions.")
        scope = copy.copy(self)
        scope._functions, scope._results = {}, {}
        for definition in definitions:
            scope._define(definition)
        scope.notation = _notation(tuple(scope._functions), None)
        return scope

    def _define(self, definition: str) -> None:
        """Parse a definition such as `f(x) = 2 * x + 1`, and add the function to this task."""
        match = _DEFINITION.fullmatch(definition)
        if match is None:
            raise ParseError(
                f"Cannot read the definition {excerpt(definition)!r}. Write a problem as "
                "'f(x) = 2 * x + 1; g(x) = f(x) + f(x + 1); g(3)'."
            )
        name, parameter = match[1].lower(), match[2].lower()
        if name in (*self._functions, "x", "neg"):
            raise ParseError(f"The name {name} is already taken. Give the function another.")
        try:
            body = _notation(tuple(self._functions), parameter).parse(match[3].strip())
        except ParseError as error:
            raise ParseError(f"{error} A function may call only those defined before it.") from None
        self._functions[name] = _Function(body, self.depth(body) + 1, self.operations(body))


@lru_cache(maxsize=256)
def _notation(functions: tuple[str, ...], parameter: str | None) -> Infix:
    """Return an arithmetic notation that also parses calls of the named functions.

    `parameter` is the variable name to parse as the leaf `x`, or None outside a function's body.
    """
    calls = [Operator(name, name, arity=1, call=True) for name in functions]
    spellings: dict[Value, Sequence[str]] = {"x": [parameter]} if parameter else {}
    return ArithmeticNotation([*OPERATORS, *calls], spellings, integers=True)
