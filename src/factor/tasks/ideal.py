"""This module writes error-free replies to formulas, for the oracle, simulations and dry runs."""

from collections.abc import Sequence

from factor.tasks.limits import MAX_REPLY_CHARS
from factor.tasks.proof import reference_steps, reference_text
from factor.tasks.splits import parser_split, show_split
from factor.tasks.task import EvaluationError, Task
from factor.tasks.tree import Expr

STEP_SEPARATOR = "\n= "


def latest_step(
    task: Task, question: Expr, steps: Sequence[str], ill_formed: set[str] | None = None
) -> Expr:
    """Return the last of the steps that parses as an expression, or `question` if none does.

    Steps that fail to parse are added to `ill_formed`. A caller that asks after each step can keep
    that set, so that none of them is parsed twice.
    """
    ill_formed = set() if ill_formed is None else ill_formed
    for text in reversed(steps):
        if text not in ill_formed and (expr := task.try_parse(text)) is not None:
            return expr
        ill_formed.add(text)
    return question


def ideal_reply(task: Task, form: str, expr: Expr, chunk: int = 0) -> str | None:
    """Return the text that a perfect model would reply when asked about the expression.

    `form` is what is asked for: "answer", "step" (the next one), "split" (into subproblems) or
    "work" (all the steps). `chunk` is the depth up to which subproblems are left whole. Return None
    if the steps would exceed the size limit on a reply, and "" if the expression has no value.
    """
    try:
        if form == "split":
            return show_split(task, parser_split(task, expr, chunk))
        if form == "step":
            return task.show(next(reference_steps(task, expr), expr))
        if form == "answer" or not expr.args:
            return task.show_value(task.evaluate(expr))
        lines = reference_text(task, expr, MAX_REPLY_CHARS)
    except EvaluationError:
        return ""
    text = None if lines is None else STEP_SEPARATOR.join(lines)
    return text if text is not None and len(text) <= MAX_REPLY_CHARS else None
