"""Solves equations exactly: by substitution, or with SymPy where they are simultaneous."""

from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from typing import Any

from factor.agents.equations.formulas import Equation, key_of
from factor.errors import FactorError
from factor.tasks.families.arithmetic import calculate
from factor.tasks.graph import value_of
from factor.tasks.numbers import show_number, simplest
from factor.tasks.tree import Value, fold

_MOST_SIMULTANEOUS = 50


class Unsolved(Exception):
    """The message says why the equations give the goal no one value."""


def solve(equations: Mapping[str, Equation]) -> dict[str, str]:
    """Both are by the key of a name."""
    needs = {key: [key_of(name) for name in each.names] for key, each in equations.items()}
    for equation in equations.values():
        for name in equation.names:
            if key_of(name) not in equations:
                raise Unsolved(f"the equations leave the goal open: nothing gives {name}")
    values: dict[str, Value] = {}
    sorter = TopologicalSorter(needs)
    with suppress(CycleError):  # all that does not rest on a circle is still handed out
        sorter.prepare()
    while ready := sorter.get_ready():
        values |= {key: _value(equations[key], values) for key in ready}
        sorter.done(*ready)
    rest = {key: equation for key, equation in equations.items() if key not in values}
    values |= _simultaneous(rest, values) if rest else {}
    return {key: v if isinstance(v, str) else show_number(v) for key, v in values.items()}


def _value(equation: Equation, values: Mapping[str, Value]) -> Value:
    known: dict[Value, Value] = {name: values[key_of(name)] for name in equation.names}
    try:
        return value_of(equation.formula, known, _apply)
    except ZeroDivisionError:
        raise Unsolved(f"{equation.text} divides by zero") from None
    except FactorError as error:
        raise Unsolved(f"{equation.text} cannot be worked out: {error}".rstrip(".")) from None


def _apply(operator: str, values: list[Value]) -> Value:
    if operator in ("and", "or", "not"):
        holds = [value == "yes" for value in values]
        result = (
            not holds[0] if operator == "not" else all(holds) if operator == "and" else any(holds)
        )
        return "yes" if result else "no"
    if operator in ("/", "//", "%") and values[1] == 0:
        raise ZeroDivisionError
    return calculate(operator, values)


def _simultaneous(
    equations: Mapping[str, Equation], values: Mapping[str, Value]
) -> dict[str, Value]:
    """SymPy is handed objects, and never text, which it would run as code."""
    import sympy
    from sympy.solvers.solveset import NonlinearError

    names = ", ".join(equation.name for equation in list(equations.values())[:4])
    circle = Unsolved(f"the equations run in a circle, through {names}")
    unknowns = {key: sympy.Dummy() for key in equations}

    def leaf(head: Value) -> Any:
        if isinstance(head, str) and key_of(head) in unknowns:
            return unknowns[key_of(head)]
        value = values.get(key_of(head), head) if isinstance(head, str) else head
        if isinstance(value, str):
            raise circle
        return sympy.Rational(value.numerator, value.denominator)

    def branch(operator: str, args: list[Any]) -> Any:
        first, last = args[0], args[-1]
        if operator == "/" and last == 0:
            raise Unsolved(f"an equation for {names} divides by zero")
        results = {"+": first + last, "-": first - last, "*": first * last, "neg": -first}
        if operator not in (*results, "/"):
            raise circle
        return results[operator] if operator in results else first / last

    if len(equations) > _MOST_SIMULTANEOUS:
        raise circle
    system = [unknowns[key] - fold(each.formula, leaf, branch) for key, each in equations.items()]
    try:
        solutions = list(sympy.linsolve(system, list(unknowns.values())))
    except NonlinearError:
        raise circle from None
    if not solutions:
        raise Unsolved(f"the equations for {names} contradict each other")
    if not all(value.is_Rational for value in solutions[0]):
        raise circle
    exact = (simplest(Fraction(int(value.p), int(value.q))) for value in solutions[0])
    return dict(zip(unknowns, exact, strict=True))
