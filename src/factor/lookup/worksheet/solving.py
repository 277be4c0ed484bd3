"""This module solves equations exactly: by substitution, or with SymPy if they are simultaneous."""

import ast
import operator
from collections.abc import Callable, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from math import ceil, floor
from typing import Any

from factor.lookup.words import key_of
from factor.lookup.worksheet import values as v
from factor.lookup.worksheet.formulas import Equation, Name
from factor.lookup.worksheet.values import Amount, BadLine, Value
from factor.tasks.numbers import absolute, simplest

_MOST_SIMULTANEOUS = 50
_TESTS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_TESTS |= {ast.Eq: operator.eq, ast.NotEq: operator.ne}
_LINEAR = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
_LINEAR |= {ast.Div: operator.truediv}


def _floor(value: Value) -> Amount:
    """Round a number down to an integer, and return it without its unit or scale word.

    The full value is rounded, so 1.5 million gives 1500000.
    """
    return Amount(floor(v.amount_of(value).value))


def _extreme(test: Callable[[Any, Any], bool]) -> Callable[..., Value]:
    """Return a `min` function if `test` is the operator `<=`, or a `max` function if it is `>=`."""
    return lambda *values: reduce(lambda a, b: a if v.compare(test, a, b) else b, values)


_OPERATIONS: dict[object, Callable[..., Value]] = {
    ast.Add: v.add,
    ast.Sub: v.subtract,
    ast.Mult: v.multiply,
    ast.Div: v.divide,
    ast.Pow: v.power,
    ast.FloorDiv: lambda a, b: _floor(v.divide(a, b)),
    ast.Mod: lambda a, b: v.subtract(a, v.multiply(b, _floor(v.divide(a, b)))),
    ast.USub: v.negated,
    ast.UAdd: v.amount_of,
    ast.Not: lambda a: not v.truth_of(a),
    ast.And: lambda *values: all(list(map(v.truth_of, values))),
    ast.Or: lambda *values: any(list(map(v.truth_of, values))),
    "min_": _extreme(operator.le),
    "max_": _extreme(operator.ge),
    "abs_": lambda a: v.negated(a) if v.amount_of(a).value < 0 else a,
    "round_": v.rounded,
    "floor_": _floor,
    "ceil_": lambda a: Amount(ceil(v.amount_of(a).value)),
    "sum_": lambda *values: reduce(v.add, values),
    "average_": lambda *values: v.divide(reduce(v.add, values), Amount(len(values))),
    "days_": v.days,
    "days_between_": lambda a, b: Amount(absolute(v.days(a, b).value)),
}


class Unsolved(Exception):
    """The equations do not determine a single answer. The message says why."""

    def __init__(self, reason: str, name: str | None = None) -> None:
        super().__init__(reason)
        self.name = name  # of the one line that is at fault, if there is one


def solve(equations: Mapping[str, Equation]) -> dict[str, Value]:
    """Solve the equations, and return each quantity's value, or raise `Unsolved`.

    Both mappings are keyed by the quantity's name, as `key_of` normalises it.
    """
    needs = {key: [key_of(name) for name in each.names] for key, each in equations.items()}
    for equation in equations.values():
        for name in equation.names:
            if key_of(name) not in equations:
                raise Unsolved(f"the equations leave the goal open: nothing gives {name}", name)
    values: dict[str, Value] = {}
    sorter = TopologicalSorter(needs)
    with suppress(CycleError):  # the sorter still yields whatever does not depend on a cycle
        sorter.prepare()
    while ready := sorter.get_ready():
        values |= {key: _value(equations[key], values) for key in ready}
        sorter.done(*ready)
    rest = {key: equation for key, equation in equations.items() if key not in values}
    return values | _simultaneous(rest, values) if rest else values


def _value(equation: Equation, values: Mapping[str, Value]) -> Value:
    """Evaluate an equation from the `values` of the names that it uses, or raise `Unsolved`."""
    terms = {
        key: values[key_of(term.text)] if isinstance(term, Name) else term
        for key, term in equation.terms.items()
    }
    try:
        return _evaluated(equation.tree, terms)
    except ZeroDivisionError:
        fault = "divides by zero"
    except OverflowError:
        fault = "gives too large a number"
    except TypeError:
        fault = "gives a function the wrong number of values"
    except BadLine as error:
        fault = f"cannot be worked out: {str(error).rstrip('.')}"
    raise Unsolved(f"{equation.text} {fault}", equation.name)


def _evaluated(node: ast.expr, terms: Mapping[str, Value]) -> Value:
    """Evaluate a formula's syntax tree, taking the value of each leaf from `terms`.

    A formula is short, so the recursion is shallow.
    """

    def of(part: ast.expr) -> Value:
        """Evaluate a subexpression with the same terms."""
        return _evaluated(part, terms)

    match node:
        case ast.Name(id=key):
            return terms[key]
        case ast.IfExp(test, then, other) | ast.Call(ast.Name("if_"), [test, then, other]):
            return of(then if v.truth_of(of(test)) else other)
        case ast.Compare(left, tests, rest):
            pairs = zip(tests, pairwise(map(of, [left, *rest])), strict=True)
            return all(v.compare(_TESTS[type(test)], *pair) for test, pair in pairs)
        case ast.BinOp(left, sign, right):
            return _OPERATIONS[type(sign)](of(left), of(right))
        case ast.UnaryOp(prefix, operand):
            return _OPERATIONS[type(prefix)](of(operand))
        case ast.BoolOp(joint, operands):
            return _OPERATIONS[type(joint)](*map(of, operands))
        case ast.Call(ast.Name(function), arguments) if function in _OPERATIONS:
            return _OPERATIONS[function](*map(of, arguments))
    raise TypeError


def _simultaneous(
    equations: Mapping[str, Equation], values: Mapping[str, Value]
) -> dict[str, Value]:
    """Solve linear equations that depend on each other, given the `values` already known.

    Raise `Unsolved` unless there is exactly one solution. SymPy is given objects and never text,
    which it would run as code.
    """
    import sympy
    from sympy.solvers.solveset import NonlinearError

    names = ", ".join(equation.name for equation in list(equations.values())[:4])
    circle = Unsolved(f"the equations run in a circle, through {names}")
    unknowns = {key: sympy.Dummy() for key in equations}

    def expression(node: ast.expr, equation: Equation) -> Any:
        """Convert part of an equation to a SymPy expression, or raise `Unsolved` if it is not
        linear.
        """
        match node:
            case ast.Name(id=key):
                term = equation.terms[key]
                if isinstance(term, Name) and key_of(term.text) in unknowns:
                    return unknowns[key_of(term.text)]
                value = values[key_of(term.text)] if isinstance(term, Name) else term
                if isinstance(value, Amount):
                    return sympy.Rational(value.value.numerator, value.value.denominator)
            case ast.UnaryOp(ast.USub(), operand):
                return -expression(operand, equation)
            case ast.BinOp(left, sign, right) if type(sign) in _LINEAR:
                first, last = expression(left, equation), expression(right, equation)
                if isinstance(sign, ast.Div) and last == 0:
                    raise Unsolved(f"an equation for {names} divides by zero")
                # Multiplying out a product of unknowns could take for ever, and it is not linear.
                is_product = isinstance(sign, ast.Mult) and first.free_symbols
                if not (last.free_symbols and (is_product or isinstance(sign, ast.Div))):
                    return _LINEAR[type(sign)](first, last)
        raise circle

    if len(equations) > _MOST_SIMULTANEOUS:
        raise circle
    system = [unknowns[key] - expression(each.tree, each) for key, each in equations.items()]
    try:
        solutions = list(sympy.linsolve(system, list(unknowns.values())))
    except NonlinearError:
        raise circle from None
    if not solutions:
        raise Unsolved(f"the equations for {names} contradict each other")
    if not all(value.is_Rational for value in solutions[0]):
        raise circle
    try:
        exact = [v.checked(simplest(Fraction(int(e.p), int(e.q)))) for e in solutions[0]]
    except OverflowError:
        raise Unsolved(f"the equations for {names} give too large a number") from None
    return dict(zip(unknowns, exact, strict=True))
