"""This module writes the reference proof, which evaluates a formula one operation at a time."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from factor.errors import FactorError
from factor.tasks.limits import MAX_PROOF_CHARS
from factor.tasks.task import Task
from factor.tasks.tree import Expr, is_reducible, postorder

_SHORT_PROOF = 64  # steps


def reference_steps(task: Task, expr: Expr) -> Iterator[Expr]:
    """Yield the whole expression after each operation of the reference proof, down to a value.

    The proof makes repeated passes. Each pass does, from left to right, the operations whose
    arguments were already values when the pass began.
    """
    while expr.args:
        for expr in _sweep(task, expr):  # noqa: B020  (the last step starts the next sweep)
            yield expr


def whole_reference(task: Task, expr: Expr) -> Iterable[Expr]:
    """Return all the steps of the reference proof, for callers that read every one.

    A short proof is cached, since it is needed once for the prompt and again for judging.
    """
    is_short = task.operations(expr) <= _SHORT_PROOF
    return _remembered(task, expr) if is_short else reference_steps(task, expr)


@lru_cache(maxsize=512)
def _remembered(task: Task, expr: Expr) -> tuple[Expr, ...]:
    """Return the steps of the reference proof as a tuple, which is cached."""
    return tuple(reference_steps(task, expr))


def reference_text(task: Task, expr: Expr, limit: int) -> list[str] | None:
    """Return the reference proof's steps as text, or None if they exceed `limit` characters."""
    if least_proof_chars(task, expr) > limit:
        return None
    lines = []
    for step in whole_reference(task, expr):
        lines.append(task.show(step))
        limit -= len(lines[-1])
        if limit < 0:
            return None
    return lines


def least_proof_chars(task: Task, expr: Expr) -> int:
    """Return a lower bound on the characters in the reference proof, without writing it.

    The bound rests on the fact that a step removes at most one operator.
    """
    # Every operator is one character or more, and so is the value that each branch adds.
    branches = sum(len(node.args) > 1 for node in postorder(expr))
    pairs = expr.size * (expr.size - 1) // 2 + branches * (branches - 1) // 2
    return max(pairs, task.operations(expr))


def proof_too_long(subject: str, cure: str) -> FactorError:
    """Return the error for a reference proof over the length limit. `cure` says what to do."""
    return FactorError(
        f"The reference proof of {subject} would pass the limit of {MAX_PROOF_CHARS:,} "
        f"characters. {cure}"
    )


def reduce_once(task: Task, expr: Expr) -> Expr:
    """Return the result of a single operation on values: expand a call, or apply an operator."""
    return task.expansion(expr) or Expr(task.apply(str(expr.head), [a.head for a in expr.args]))


def _sweep(task: Task, expr: Expr) -> Iterator[Expr]:
    """Make one left-to-right pass, and yield the whole expression after each operation done.

    The pass does only the operations whose arguments were already values when it began.
    """
    if is_reducible(expr):
        yield reduce_once(task, expr)
        return
    # The nodes from the root down to where the sweep has got to, and the argument next in each.
    nodes, places = [expr], [0]
    while nodes:
        if places[-1] == len(nodes[-1].args):
            del nodes[-1], places[-1]
            if places:
                places[-1] += 1
            continue
        arg = nodes[-1].args[places[-1]]
        if arg.size > 1:
            nodes.append(arg)
            places.append(0)
            continue
        if is_reducible(arg):
            changed = reduce_once(task, arg)
            for level in reversed(range(len(nodes))):
                changed = nodes[level] = nodes[level].with_arg(places[level], changed)
            yield changed
        places[-1] += 1
