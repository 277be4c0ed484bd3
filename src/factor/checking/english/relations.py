"""Tells an equation that follows from a story's rules from one that only its numbers satisfy."""

from collections.abc import Iterable
from random import Random

from factor.tasks.families.arithmetic import calculate
from factor.tasks.graph import Graph, Values, leaves, value_of
from factor.tasks.task import EvaluationError
from factor.tasks.tree import Expr, Value


def is_relation(story: Graph, name: str, side: Expr, values: Values) -> bool:
    """Return whether the equation `name = side` follows from the story, and is not true by luck.

    It is tested by giving the story's quantities other values. `values` holds what the reply has
    found so far, and explains any number that the reply wrote in place of a quantity's name.
    """
    named = [str(leaf) for leaf in leaves(side) if leaf in story.formulas]
    try:
        return (
            _follows_from_its_rule(story, name, side, named, values)
            or _holds_after_changing(story, name, side, _sources(story, [name, *named]), values)
            or _holds_after_changing(story, name, side, _givens(story, [name, *named]), values)
        )
    except EvaluationError:
        return False


def _follows_from_its_rule(
    story: Graph, name: str, side: Expr, named: list[str], values: Values
) -> bool:
    """Return whether the expression `side` is equivalent to the problem's formula for `name`.

    `side` may have numbers in place of some operands. The two are compared by giving arbitrary
    values to the quantities in `named`, which are those that `side` mentions.
    """
    world = {each: values[each] for each in story.operands(name)} | _arbitrary(named)
    return value_of(side, world, calculate) == value_of(story.formulas[name], world, calculate)


def _holds_after_changing(
    story: Graph, name: str, side: Expr, changed: Iterable[str], values: Values
) -> bool:
    """Return whether `name = side` holds when the `changed` quantities get arbitrary values.

    Everything that depends on them is recomputed.
    """
    world = _arbitrary(changed)
    named = (str(leaf) for leaf in leaves(side) if leaf in story.formulas)
    unchanged: dict[Value, Value] = {}
    for each in story.below(name, *named, known=world):
        if each not in world and world.keys().isdisjoint(story.operands(each)):
            unchanged[each] = values[each]
        elif each not in world:
            operands: Values = {o: world.get(o, values[o]) for o in story.operands(each)}
            world[each] = value_of(story.formulas[each], operands, calculate)
    world |= unchanged
    return value_of(side, world, calculate) == world[name]


def _sources(story: Graph, names: list[str]) -> list[str]:
    """Return the quantities in `names` that do not depend on any other in `names`."""
    wanted = set(names)
    rests_on_one: set[str] = set()
    for each in story.below(*names):
        if any(other in wanted or other in rests_on_one for other in story.operands(each)):
            rests_on_one.add(each)
    return [name for name in names if name not in rests_on_one]


def _givens(story: Graph, names: list[str]) -> list[str]:
    """Return those of `names` and their dependencies whose values the word problem states."""
    return [name for name in story.below(*names) if story.is_given(name)]


def _arbitrary(names: Iterable[str]) -> dict[Value, Value]:
    """Return a large pseudo-random value for each name, so that different formulas disagree."""
    rng = Random(0)
    return {name: rng.randrange(10**9, 10**10) for name in names}
