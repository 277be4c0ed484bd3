"""Checks a whole proof, and measures it against the reference."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile, zip_longest
from typing import Literal

from factor.symbolic.checker import ERRORS, Step, check_step
from factor.symbolic.limits import MAX_PROOF_CHARS
from factor.symbolic.proof import least_proof_chars, reference_steps, whole_reference
from factor.symbolic.task import Task
from factor.symbolic.tree import Expr

Departure = Literal["lower", "same", "higher", "ill-formed", "missing"]


@dataclass(frozen=True, slots=True)
class Working:
    """Checked steps and their metrics. A metric is None where it does not apply."""

    steps: tuple[Step, ...]
    first_error: int | None  # an index into `steps`
    valid_proof: bool
    exact_match: bool | None = None
    matching_steps: float | None = None
    first_departure: int | None = None  # an index into the reference proof
    departure: Departure | None = None  # that step's depth beside the reference's, or its fault
    valid_at_end: int | None = None
    malformed: bool | None = None  # the wrong number of steps, or one that does not parse
    equalities: int | None = None  # in prose: how many were written...
    equalities_read: int | None = None  # ...and how many of them could be read and checked


def check_proof(task: Task, question: Expr, texts: Sequence[str]) -> Working:
    """Judge each step against the last one that parsed, so that one slip counts once."""
    steps, trees = [], []
    current = question
    for text in texts:
        step, tree = check_step(task, current, text)
        steps.append(step)
        trees.append(tree)
        current = tree or current
    if steps and steps[0].verdict == "repeat":  # the question is not a step, and no fault
        del trees[0]

    verdicts = [step.verdict for step in steps]
    operations = task.operations(question)
    is_sound = not current.args and set(verdicts) <= {"valid", "repeat"}
    is_bare = verdicts.count("valid") < min(2, operations)
    position, departure = _first_departure(reference_steps(task, question), trees)
    return Working(
        steps=tuple(steps),
        first_error=first_error(steps),
        valid_proof=is_sound and not is_bare,
        exact_match=position is None,
        matching_steps=1.0 if position is None else _matching(task, question, trees),
        first_departure=position,
        departure=departure,
        valid_at_end=len(list(takewhile("valid".__eq__, reversed(verdicts)))),
        malformed=len(trees) != operations or "ill-formed" in verdicts,
    )


def first_error(steps: Sequence[Step]) -> int | None:
    return next((index for index, step in enumerate(steps) if step.verdict in ERRORS), None)


def matching_steps(reference: Iterable[Expr], written: Iterable[Expr | None]) -> float:
    """The paper's score: distinct steps shared with the reference, over the reference's length."""
    distinct = set(written)
    shared = [step in distinct for step in reference]  # a reference never repeats a step
    return sum(shared) / len(shared)


def _matching(task: Task, question: Expr, written: Sequence[Expr | None]) -> float | None:
    """None where the reference is too long to go through."""
    if not any(written):
        return 0.0
    if least_proof_chars(task, question) > MAX_PROOF_CHARS // 10:
        return None
    return matching_steps(whole_reference(task, question), written)


def _first_departure(
    reference: Iterable[Expr], trees: Sequence[Expr | None]
) -> tuple[int | None, Departure | None]:
    for index, (wanted, written) in enumerate(zip_longest(reference, trees)):
        if index >= len(trees):
            return index, "missing"
        if written is None:
            return index, "ill-formed"
        if written != wanted:
            depth = wanted.depth if wanted else 0
            if written.depth == depth:
                return index, "same"
            return index, "lower" if written.depth < depth else "higher"
    return None, None
