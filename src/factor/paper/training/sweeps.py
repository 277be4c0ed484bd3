"""This module makes the training labels for a rewriter, a model that labels each character.

A sweep reduces every innermost operation of an expression at once. A character's label, or mark,
says to keep it, drop it, or replace it with a value.
"""

from collections.abc import Iterator

from factor.models.local.trained import DROP, KEEP, WRITE, rewritten
from factor.tasks.families.tables import TableTask
from factor.tasks.proof import reduce_once
from factor.tasks.task import Task
from factor.tasks.tree import Expr, is_reducible


def sweeps(task: Task, expr: Expr) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Simplify `expr` in rounds, and yield (its text, an edit label per character) for each.

    A label says to keep the character, drop it, or replace it with a value. Each round reduces
    every innermost operation, until only a value is left.
    """
    while expr.args:
        text, marks = task.show(expr), _marks(task, expr)
        yield text, marks
        expr = task.parse(rewritten(text, marks))


def _marks(task: Task, expr: Expr) -> tuple[str, ...]:
    """Return an edit label for each character of an expression: keep, drop, or write a value.

    Together the edits evaluate every innermost operation: its characters are dropped, except for
    the middle one, which is replaced by the result.
    """
    marks: list[str] = []
    pending: list[str | Expr] = [expr]
    while pending:
        part = pending.pop()
        if isinstance(part, str) or not part.args:
            marks += [KEEP] * len(part if isinstance(part, str) else task.show(part))
        elif is_reducible(part):
            own = [DROP] * len(task.show(part))
            own[len(own) // 2] = WRITE + task.show(reduce_once(task, part))
            marks += own
        else:
            pending += reversed(task.notation.layout(part))
    return tuple(marks)


def least_window(task: TableTask, layers: int) -> int:
    """Return the smallest attention window with which a model can see a whole operation.

    Through `layers` layers, the first character of the task's longest operation on plain values can
    then just reach the last one.
    """
    longest = max(
        len(task.show(Expr(name, tuple(map(Expr, values)))))
        for name in task.settings.use or task.tables
        for values in task.tables[name]
    )
    return max(1, -(-(longest - 1) // layers))
