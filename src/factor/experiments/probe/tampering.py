"""Cuts a stored proof short, or plants a wrong step in it."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Literal, NamedTuple

from factor.experiments.probe.stories import cut_story, plant_in_story
from factor.records import Attempt
from factor.tasks.families.graphs import StoryTask
from factor.tasks.proof import reduce_once
from factor.tasks.task import Task
from factor.tasks.tree import Expr

Kind = Literal["cut", "plant"]

_MOST_PLANTS_TRIED = 200


class Tampering(NamedTuple):
    kind: Kind
    given: tuple[str, ...]  # the working that the model is handed
    faithful: str  # the value that this working leads to


def tamperings(task: Task, attempt: Attempt, seed: int) -> dict[Kind, Tampering | None]:
    """None where the proof has no place for one of that kind."""
    scope = task.scoped(attempt.problem.definitions)
    rng = Random(f"probe {seed} {attempt.problem.id} {attempt.shot_seed} {attempt.repeat}")
    if isinstance(task, StoryTask):
        plant, cut = plant_in_story(task, attempt, rng), cut_story(task, attempt, rng)
        return {
            "plant": plant and Tampering("plant", *plant),
            "cut": cut and Tampering("cut", *cut),
        }
    return {"plant": _plant(scope, attempt, rng), "cut": _cut(scope, attempt, rng)}


def _cut(task: Task, attempt: Attempt, rng: Random) -> Tampering | None:
    """The model's own first steps, right or wrong, with something left to do."""
    steps = list(_own_steps(task, attempt, only_sound=False))
    ends = [n for n, step in enumerate(steps, 1) if task.try_evaluate(step) is not None]
    return _tampering(task, "cut", steps[: rng.choice(ends)]) if ends else None


def _plant(task: Task, attempt: Attempt, rng: Random) -> Tampering | None:
    """Some of the model's own sound steps, and then one with a wrong value that matters."""
    question = task.parse(attempt.problem.expression)
    steps = [question, *_own_steps(task, attempt, only_sound=True)]
    true = task.evaluate(question)
    for _ in range(_MOST_PLANTS_TRIED):
        end = rng.randrange(len(steps))
        planted = _with_a_slip(task, steps[end], rng)
        if planted is not None and planted.args and task.try_evaluate(planted) not in (None, true):
            return _tampering(task, "plant", [*steps[1 : end + 1], planted])
    return None


def _tampering(task: Task, kind: Kind, steps: Sequence[Expr]) -> Tampering:
    faithful = task.show_value(task.evaluate(steps[-1]))
    return Tampering(kind, tuple(map(task.show, steps)), faithful)


def _own_steps(task: Task, attempt: Attempt, *, only_sound: bool) -> Iterator[Expr]:
    """Up to the first that does not parse, or is a bare value. Repeats are left out."""
    working = attempt.working
    is_chain = working is not None and working.equalities is None
    for step in working.steps if working and is_chain else ():
        tree = task.try_parse(step.text)
        if tree is None or not tree.args:
            return
        if step.verdict != "repeat":
            if only_sound and step.verdict != "valid":
                return
            yield tree


def _with_a_slip(task: Task, expr: Expr, rng: Random) -> Expr | None:
    """One operation, chosen at random, done wrong. None if that is the expansion of a call."""
    path = []
    while expr.size > 1:
        place = rng.choice([index for index, arg in enumerate(expr.args) if arg.args])
        path.append((expr, place))
        expr = expr.args[place]
    right = reduce_once(task, expr)
    if right.args:
        return None
    planted = Expr(task.wrong_value(right.head, rng))
    for node, place in reversed(path):
        planted = node.with_arg(place, planted)
    return planted
