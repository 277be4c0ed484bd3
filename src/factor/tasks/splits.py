"""This module splits a formula into subproblems, and puts their answers back into it.

A split is written as the expression with braces round each subproblem: `({~(1+0)}*{(0+1)})`.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from factor.tasks.task import Task
from factor.tasks.tree import Expr, Value

HOLE = "{}"
# In operations: a larger question that the parser splits is not stored as text; see Node.question.
LARGEST_QUOTED = 40
_HOLE_LEAF = Expr(HOLE)
_PART = re.compile(r"\{([^{}]*)\}")


class Split(NamedTuple):
    """A decomposition of an expression into subproblems, and a template that combines them."""

    frame: str  # the expression's text, with a HOLE for each part
    parts: tuple[Expr, ...]


def is_piece(task: Task, expr: Expr, chunk: int) -> bool:
    """Return whether an expression is small enough to ask a model without splitting it.

    That holds if it is a single operation, or if its depth is at most a positive `chunk`.
    """
    return task.operations(expr) == 1 or (chunk > 0 and task.depth(expr) <= chunk)


def parser_split(task: Task, expr: Expr, chunk: int = 0) -> Split:
    """Split an expression at its outermost operator, with no help from a model.

    Each argument that is not yet a value becomes a subproblem. A function call on a value is
    expanded first. `chunk` is the depth up to which subproblems are left whole.
    """
    if expr.size == 1:
        expr = task.expansion(expr) or expr
    if not expr.args:  # a function such as f(x) = x
        return Split(task.show(expr), ())
    inner = expr.args[0]
    # A negation adds no depth, so with chunks it stays in the same piece as the operator below it.
    joined = chunk > 0 and len(expr.args) == 1 and task.depth(inner) == task.depth(expr)
    top = inner if joined and len(inner.args) > 1 else expr
    frame = Expr(top.head, tuple([_HOLE_LEAF if arg.args else arg for arg in top.args]))
    if top is not expr:
        frame = Expr(expr.head, (frame,))
    return Split(task.show(frame), tuple([arg for arg in top.args if arg.args]))


def fill(task: Task, frame: str, texts: Sequence[str]) -> Expr:
    """Put the expressions `texts` into the `{}` placeholders of `frame`, and parse the result."""
    return task.parse(_filled(frame, [task.notation.group(text) for text in texts]))


def fill_values(task: Task, frame: str, values: Sequence[Value]) -> Expr:
    """Put the values into the `{}` placeholders of `frame`, and parse the result."""
    return fill(task, frame, [task.show_value(value) for value in values])


def recombined(task: Task, split: Split) -> Expr:
    """Put a split's subproblems back into its template, and return the whole expression."""
    return fill(task, split.frame, [task.show(part) for part in split.parts])


def show_split(task: Task, split: Split) -> str:
    """Return a split expression as text, with each subproblem in braces: `{1 + 2} * 4`."""
    return _filled(split.frame, ["{" + task.show(part) + "}" for part in split.parts])


def parse_split(task: Task, text: str) -> Split | None:
    """Parse text such as `{1 + 2} * 4` into a template and the subproblems marked by braces.

    Return None if the text is malformed. A plain value in braces is not a subproblem, so it stays
    in the template.
    """
    written = [task.try_parse(part) for part in _PART.findall(text)]
    parts = [part for part in written if part is not None]
    if len(parts) < len(written):
        return None
    frame = _PART.sub(HOLE, text)
    groups = [task.notation.group(task.show(part)) for part in parts]
    if task.try_parse(_filled(frame, groups)) is None:
        return None
    kept = [HOLE if part.args else group for part, group in zip(parts, groups, strict=True)]
    return Split(_filled(frame, kept), tuple(part for part in parts if part.args))


def split_fault(task: Task, question: Expr, split: Split) -> str | None:
    """Check that splitting `question` into these subproblems makes the problem smaller.

    Return None if it does, or else a message that says why solving it recursively might never end.
    Only sizes are examined, never values. Every subproblem, and what is left to recombine, must be
    smaller than the question, and together no larger. So a problem of n operations takes fewer than
    2n calls and nests less than n deep.
    """
    allowed = task.operations(question)
    whole = task.operations(recombined(task, split))
    sizes = [task.operations(part) for part in split.parts]
    if whole > allowed:
        return "the split is larger than its question"
    if allowed in (*sizes, whole - sum(sizes)):
        return "the split asks its own question again"
    if whole == 0 and (task.expansion(question) or question).args:
        return "the split names no sub-problem"
    return None


def _filled(frame: str, texts: Sequence[str]) -> str:
    """Return `frame` with its `{}` placeholders replaced by `texts`, in order."""
    first, *rest = frame.split(HOLE)
    return first + "".join(text + piece for text, piece in zip(texts, rest, strict=True))
