"""This module finds De Morgan and distributive laws in operator tables, and rewrites by them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from factor.tasks.families.table_settings import Table
from factor.tasks.tree import Expr, Value

MOST_VALUES_FOR_LAWS = 32  # testing a law of three operands takes the cube of this many cases


class TableLaws(NamedTuple):
    """The De Morgan and distributive laws that hold for a task's operators."""

    duals: dict[tuple[Value, Value], str]  # by negation and operator: ~(a*b) is ~a+~b
    distributing: set[tuple[Value, Value]]  # outer and inner operator: a*(b+c) is a*b+a*c


def find_laws(tables: Mapping[str, Table], values: Sequence[str]) -> TableLaws:
    """Return the De Morgan and distributive laws that hold, by testing all values in the tables.

    No laws are returned if there are more than `MOST_VALUES_FOR_LAWS` values.
    """
    laws = TableLaws({}, set())
    if len(values) > MOST_VALUES_FOR_LAWS:
        return laws
    unary = {name: table for name, table in tables.items() if (values[0],) in table}
    binary = {name: table for name, table in tables.items() if (values[0],) * 2 in table}
    for (name, one), (other_name, other) in product(binary.items(), repeat=2):
        for negation, flip in unary.items():
            if all(flip[one[a, b],] == other[flip[a,], flip[b,]] for a, b in one):
                laws.duals[negation, name] = other_name
        if name != other_name and all(
            one[a, other[b, c]] == one[other[b, c], a] == other[one[a, b], one[a, c]]
            for a, b, c in product(values, repeat=3)
        ):
            laws.distributing.add((name, other_name))
    return laws


def rewritings(expr: Expr, laws: TableLaws) -> Iterator[Expr]:
    """Yield each expression that results from applying one of the laws at the root of `expr`."""
    head, args = expr.head, expr.args
    if len(args) == 1 and (dual := laws.duals.get((head, args[0].head))):
        yield Expr(dual, tuple([Expr(head, (each,)) for each in args[0].args]))
    if len(args) != 2:
        return
    for (negation, name), dual in laws.duals.items():
        if dual == head and args[0].head == args[1].head == negation:
            yield Expr(negation, (Expr(name, args[0].args + args[1].args),))
    for place, inner in enumerate(args):
        if (head, inner.head) in laws.distributing:
            yield Expr(inner.head, tuple([expr.with_arg(place, each) for each in inner.args]))
