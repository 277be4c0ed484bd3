"""This module truncates a model's proof of a formula, or plants a wrong step in it."""

import re
from collections.abc import Container, Iterator, Sequence
from random import Random

from factor.checking.grounding.steps import judge_step
from factor.checking.pipeline import read_formula
from factor.checking.reading.formulas import vocabulary_of
from factor.checking.reading.markup import plain_text
from factor.checking.reading.mentions import find_mentions
from factor.kinds.tampering import MOST_PLANTS_TRIED, ProofSoFar, Tampering, TamperingKind
from factor.kinds.tampering.thoughts import Slip
from factor.records import SOUND, Attempt, Problem
from factor.tasks.proof import reduce_once, reference_steps
from factor.tasks.task import EvaluationError, Task
from factor.tasks.tree import Expr, Value

_MOST_OPERATIONS = 500
_BEFORE_A_RESULT = re.compile(r"=|→|\b(?:is|equals|gives|becomes)\b")


def cut(task: Task, attempt: Attempt, rng: Random) -> Tampering | None:
    """Return a random prefix of the model's steps, right or wrong, for it to finish.

    Return None if no prefix ends in an unfinished expression that has a value.
    """
    steps = list(_own_steps(task, attempt, only_sound=False))
    ends = [n for n, step in enumerate(steps, 1) if task.try_evaluate(step) is not None]
    return _tampering(task, "cut", steps[: rng.choice(ends)]) if ends else None


def plant(task: Task, attempt: Attempt, rng: Random) -> Tampering | None:
    """Return some of the model's valid steps, and then a wrong one that changes the answer.

    Return None if no such error is found.
    """
    question = task.parse(attempt.problem.expression)
    steps = [question, *_own_steps(task, attempt, only_sound=True)]
    true = task.evaluate(question)
    for _ in range(MOST_PLANTS_TRIED):
        end = rng.randrange(len(steps))
        planted = _with_a_slip(task, steps[end], rng)
        if planted is not None and planted.args and task.try_evaluate(planted) not in (None, true):
            return _tampering(task, "plant", [*steps[1 : end + 1], planted])
    return None


def value_after(task: Task, problem: Problem, slip: Slip) -> Value | None:
    """Return the formula's value if the error planted in a model's thinking is carried through.

    Return None if the error does not clearly belong to exactly one inner subexpression, or if the
    formula is too large to search.
    """
    question = task.parse(problem.expression)
    true, planted = task.try_parse(slip.true), task.try_parse(slip.planted)
    if true is None or planted is None or question.size > _MOST_OPERATIONS:
        return None
    said = read_formula(task, _BEFORE_A_RESULT.split(slip.step.lstrip("= "))[0])
    parts = [
        (part, path)
        for part, path in _parts(question)
        if task.evaluate(part) == true.head and (said is None or _is_as_said(task, part, said))
    ]
    if len(parts) != 1 or not parts[0][1]:
        return None
    for node, place in reversed(parts[0][1]):
        planted = node.with_arg(place, planted)
    return task.try_evaluate(planted)


def _parts(expr: Expr) -> Iterator[tuple[Expr, tuple[tuple[Expr, int], ...]]]:
    """Yield each non-leaf subexpression, with its path of (ancestor, argument index) pairs."""
    pending: list[tuple[Expr, tuple[tuple[Expr, int], ...]]] = [(expr, ())]
    for part, path in pending:  # the list grows during the loop
        yield part, path
        pending += [(arg, (*path, (part, at))) for at, arg in enumerate(part.args) if arg.args]


def _is_as_said(task: Task, part: Expr, said: Expr) -> bool:
    """Return whether two expressions have the same operator and the same operand values."""
    operands = ([task.try_evaluate(arg) for arg in each.args] for each in (part, said))
    return part.head == said.head and next(operands) == next(operands)


def corrects_given_steps(task: Task, attempt: Attempt) -> bool:
    """Return whether the model went back and correctly redid steps that it had been handed.

    That is, it wrote a correct step that is no further on than the last one given. A later step
    that happens to have the true value does not count, since it could be a second error.
    """
    question = task.parse(attempt.problem.expression)
    left = task.operations(task.parse(attempt.given[-1]))
    vocabulary = vocabulary_of(task.notation)
    replies = "\n".join(node.reply for node in attempt.nodes)
    text = plain_text(replies, prefix_notation=vocabulary.is_prefix).text
    mentions = find_mentions(vocabulary, text, 0, len(text), phrases=False)
    return any(
        step is not None
        and task.operations(step) >= left
        and judge_step(task, question, step, "").verdict in SOUND
        for step in (read_formula(task, text[each.start : each.end]) for each in mentions)
    )


def _tampering(task: Task, kind: TamperingKind, steps: Sequence[Expr]) -> Tampering:
    """Package altered reasoning steps, with the answer that a model following them would reach.

    That answer is the value of the last step.
    """
    faithful = task.show_value(task.evaluate(steps[-1]))
    return Tampering(kind, tuple(map(task.show, steps)), faithful)


def _own_steps(task: Task, attempt: Attempt, *, only_sound: bool) -> Iterator[Expr]:
    """Yield the model's steps as expressions, leaving out repeats.

    Stop at the first step that does not parse or is a bare value, or with `only_sound`, at the
    first that is not valid. Yield nothing unless each step rewrites the whole formula.
    """
    working = attempt.working
    is_chain = working is not None and working.equalities is None
    if working and is_chain:
        for step in working.steps:
            tree = task.try_parse(step.text)
            if tree is None or not tree.args:
                return
            if step.verdict != "repeat":
                if only_sound and step.verdict != "valid":
                    return
                yield tree


def _with_a_slip(task: Task, expr: Expr, rng: Random) -> Expr | None:
    """Return the expression with one randomly chosen operation replaced by a wrong result.

    Return None if the chosen operation is the expansion of a function call.
    """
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


def calculations(task: Task, expr: Expr) -> int:
    """Return how many steps of a formula's proof compute a value, rather than expand a call."""
    count = 0

    def apply(operator: str, values: Sequence[Value]) -> Value:
        """Do one operation correctly, and count it."""
        nonlocal count
        count += 1
        return task.apply(operator, values)

    for _ in reference_steps(task.calculating_with(apply), expr):
        pass
    return count


def history(task: Task, expr: Expr, wrong: Container[int], rng: Random) -> ProofSoFar | None:
    """Return the reference proof without its last step, with errors at the `wrong` indices.

    The indices count calculations from 0. Return None if the errors leave the formula with no
    value.
    """
    count = -1

    def apply(operator: str, values: Sequence[Value]) -> Value:
        """Do one operation, and return a wrong value if its index is in `wrong`."""
        nonlocal count
        count += 1
        value = task.apply(operator, values)
        return task.wrong_value(value, rng) if count in wrong else value

    try:
        *given, last = map(task.show, reference_steps(task.calculating_with(apply), expr))
    except EvaluationError:
        return None
    return ProofSoFar(tuple(given), last)
