"""Chooses a formula task's few-shot examples for each form of reply."""

from collections.abc import Iterator, Sequence
from itertools import islice

from factor.kinds.interfaces import Posed
from factor.kinds.interfaces.poser import Shot, Stored, example_item
from factor.records import Agent
from factor.tasks.proof import reference_steps
from factor.tasks.splits import fill_values, is_piece, parser_split
from factor.tasks.task import Task
from factor.tasks.tree import Expr

_MOST_NODES = 64  # looked at in each example


def choose_shots(task: Task, agent: Agent, form: str, stored: Stored) -> list[Shot]:
    """Up to k + 1 examples, made from the problems drawn for the purpose.

    A controller or a stepwise agent meets questions from all through a problem, so its examples
    come from all through theirs: each from one place further in than the one before.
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
    steps = tuple(map(task.show, done))
    return Shot(Posed(task.show(expr), steps, definitions, expr, done[-1] if done else expr))


def _questions(task: Task, expr: Expr, chunk: int) -> Iterator[Expr]:
    """What a controller asks, in order, when every answer is right."""
    pending = [expr]
    while pending:
        expr = pending.pop()
        if expr.args:
            yield expr
        if expr.args and not is_piece(task, expr, chunk):
            frame, parts = parser_split(task, expr, chunk)
            pending += [fill_values(task, frame, [task.evaluate(part) for part in parts])]
            pending += reversed(parts)
