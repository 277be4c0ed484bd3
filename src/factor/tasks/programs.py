"""This module converts between graphs and programs, such as `b = a + 4; a = 3; c = b * a; c`.

A program is one expression that lists a graph's definitions, and then its goal. Unlike an expanded
tree, it is only as large as its text.
"""

import re
from collections.abc import Container, Mapping

from factor.errors import excerpt
from factor.tasks.graph import Graph, make_graph, substituted
from factor.tasks.notation import NAME, Notation, ParseError
from factor.tasks.tree import Expr, Value

_SEQUENCE, _DEFINES = ";", "="
_BETWEEN = re.compile(rf"[;\n]|[,.](?=\s*+{NAME}\s*+=)|[,.]\s(?=\D*+\Z)")
_DEFINITION = re.compile(rf"({NAME})\s*+=(.*)")
_GOAL = re.compile(rf"(?:(?:what is|find)\s++)?({NAME})[\s=?.]*+", re.IGNORECASE)


def is_program(expr: Expr) -> bool:
    """Return whether the expression is a list of definitions and a goal, not a plain formula."""
    return expr.head == _SEQUENCE


def program_of(graph: Graph) -> Expr:
    """Encode a graph as one expression that lists its definitions, and then its goal."""
    definitions = (Expr(_DEFINES, (Expr(name), rule)) for name, rule in graph.formulas.items())
    return Expr(_SEQUENCE, (*definitions, Expr(graph.goal)))


def graph_of(program: Expr) -> Graph:
    """Decode an expression that lists definitions and a goal into a graph of named quantities."""
    *definitions, goal = program.args
    return Graph({line.args[0].head: line.args[1] for line in definitions}, str(goal.head))


def renamed(graph: Graph, names: Mapping[Value, str]) -> Graph:
    """Return the graph with its quantities renamed by `names`, a mapping from old to new.

    Only the quantities in `names` are kept, in the order of `names`.
    """
    leaves = {old: Expr(new) for old, new in names.items()}
    formulas: dict[Value, Expr] = {
        new: substituted(graph.formulas[old], leaves) for old, new in names.items()
    }
    return Graph(formulas, names[graph.goal])


def show_program(notation: Notation, graph: Graph) -> str:
    """Return a graph as text: its definitions and then its goal, as in `a = 3; b = a + 4; b`."""
    definitions = (f"{name} = {notation.show(rule)}" for name, rule in graph.formulas.items())
    return "; ".join([*definitions, graph.goal])


def read_program(notation: Notation, text: str, values: Container[Value]) -> Graph:
    """Parse text such as `b = a + 4; a = 3; b` into a validated graph.

    Definitions may stand in any order, on lines of their own or between semicolons. `values` holds
    the strings that are constants of the task, rather than names.
    """
    *lines, last = [line.strip() for line in _BETWEEN.split(text) if line.strip()] or [""]
    if (goal := _GOAL.fullmatch(last)) is None:
        raise ParseError(
            f"The problem ends in {excerpt(last)!r}. It must end in the name that it asks for, as "
            "in `b = a + 4; a = 3; b`."
        )
    definitions = []
    for line in lines:
        if (found := _DEFINITION.fullmatch(line)) is None:
            raise ParseError(f"Cannot read {excerpt(line)!r}: a definition is `name = formula`.")
        definitions.append((found[1], notation.with_names.parse(found[2].strip())))
    return make_graph(definitions, goal[1], values)
