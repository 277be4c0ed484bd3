"""This module chooses a formula task's few-shot examples for each form of reply."""

from collections.abc import Iterator, Sequence
from itertools import islice

from factor.kinds.interfaces import Posed
from factor.kinds.interfaces.poser import Shot, Stored, example_item
from factor.records import Agent
from factor.tasks.proof import reference_steps
from factor.tasks.splits import fill_values, is_piece, parser_split
from factor.tasks.task import Task
from factor.tasks.tree import Expr

_MOST_NODES = 64  # the most steps or subproblems that are considered in each example


def choose_shots(task: Task, agent: Agent, form: str, stored: Stored) -> list[Shot]:
    """Return up to k + 1 distinct few-shot examples, made from the `stored` example problems.

    k is the agent's number of shots, and the extra one is a spare. A recursive or stepwise agent is
    asked questions from every stage of a problem, so its examples come from every stage too: each
    is taken from one stage later than the one before.
    """
    shots: dict[Shot, None] = {}
    for index, lines in enumerate(stored[: agent.k + 1]):
        whole, definitions = example_item(task, lines)
        scope = task.scoped(definitions)
        choices = [_shot(scope, whole, definitions)]
        if form == "step":
            proof = list(islice(reference_steps(scope, whole), _MOST_NODES))
            choices = [_shot(scope, whole, definitions, proof[:n]) for n in range(len(proof))]
        elif form == "split" or agent.examples == "pieces":
            choices = [
                _shot(scope, expr, definitions)
                for expr in islice(_questions(scope, whole, agent.chunk), _MOST_NODES)
                if is_piece(scope, expr, agent.chunk) != (form == "split")
            ] or choices
        turn = index % len(choices)
        unused = (shot for shot in choices[turn:] + choices[:turn] if shot not in shots)
        shots[next(unused, choices[turn])] = None
    return list(shots)


def _shot(task: Task, expr: Expr, definitions: tuple[str, ...], done: Sequence[Expr] = ()) -> Shot:
    """Return a few-shot example that asks `expr`, with the steps in `done` already shown."""
    steps = tuple(map(task.show, done))
    return Shot(Posed(task.show(expr), steps, definitions, expr, done[-1] if done else expr))


def _questions(task: Task, expr: Expr, chunk: int) -> Iterator[Expr]:
    """Yield each expression that the recursive agent asks, in order, if all answers are right."""
    pending = [expr]
    while pending:
        expr = pending.pop()
        if expr.args:
            yield expr
        if expr.args and not is_piece(task, expr, chunk):
            frame, parts = parser_split(task, expr, chunk)
            pending += [fill_values(task, frame, [task.evaluate(part) for part in parts])]
            pending += reversed(parts)
