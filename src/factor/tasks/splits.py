"""Splitting a problem into sub-problems, and putting their answers back.

A split is written as the expression with braces round each sub-problem: `({~(1+0)}*{(0+1)})`.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from factor.tasks.task import Task
from factor.tasks.tree import Expr, Value

HOLE = "{}"
LARGEST_QUOTED = 40  # operations in a question that the parser splits; see Node.question
_HOLE_LEAF = Expr(HOLE)
_PART = re.compile(r"\{([^{}]*)\}")


class Split(NamedTuple):
    frame: str  # the expression's text, with a HOLE for each part
    parts: tuple[Expr, ...]


def is_piece(task: Task, expr: Expr, chunk: int) -> bool:
    """Whether a controller asks this whole: one operation, or depth `chunk` or less."""
    return task.operations(expr) == 1 or (chunk > 0 and task.depth(expr) <= chunk)


def parser_split(task: Task, expr: Expr, chunk: int = 0) -> Split:
    """The outermost operation over its arguments. A call on a value is first written out."""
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
    """The frame with these expressions in its holes."""
    return task.parse(_filled(frame, [task.notation.group(text) for text in texts]))


def fill_values(task: Task, frame: str, values: Sequence[Value]) -> Expr:
    return fill(task, frame, [task.show_value(value) for value in values])


def recombined(task: Task, split: Split) -> Expr:
    return fill(task, split.frame, [task.show(part) for part in split.parts])


def show_split(task: Task, split: Split) -> str:
    return _filled(split.frame, ["{" + task.show(part) + "}" for part in split.parts])


def parse_split(task: Task, text: str) -> Split | None:
    """Read a split. Braces round a bare value mark no sub-problem, so it stays in the frame."""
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
    """Why following this split might never end. It looks at sizes only, never at values.

    Every part, and what is left to recombine, must be smaller than the question, and together no
    larger. So a problem of n operations takes fewer than 2n calls and nests less than n deep.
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
    first, *rest = frame.split(HOLE)
    return first + "".join(text + piece for text, piece in zip(texts, rest, strict=True))
