"""A graph as one expression, `b = a + 4; a = 3; c = b * a; c`, whose size is that of its text."""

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
    return expr.head == _SEQUENCE


def program_of(graph: Graph) -> Expr:
    definitions = (Expr(_DEFINES, (Expr(name), rule)) for name, rule in graph.formulas.items())
    return Expr(_SEQUENCE, (*definitions, Expr(graph.goal)))


def graph_of(program: Expr) -> Graph:
    *definitions, goal = program.args
    return Graph({line.args[0].head: line.args[1] for line in definitions}, str(goal.head))


def renamed(graph: Graph, names: Mapping[Value, str]) -> Graph:
    """Only the quantities that have a new name, in the order of `names`."""
    leaves = {old: Expr(new) for old, new in names.items()}
    formulas: dict[Value, Expr] = {
        new: substituted(graph.formulas[old], leaves) for old, new in names.items()
    }
    return Graph(formulas, names[graph.goal])


def show_program(notation: Notation, graph: Graph) -> str:
    definitions = (f"{name} = {notation.show(rule)}" for name, rule in graph.formulas.items())
    return "; ".join([*definitions, graph.goal])


def read_program(notation: Notation, text: str, values: Container[Value]) -> Graph:
    """Definitions stand in any order, on lines of their own or between semicolons."""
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
