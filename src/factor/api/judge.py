"""Judges one raw reply, with no model and no store."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from factor.api.problems import read_problem
from factor.checking.feedback import feedback
from factor.checking.pipeline import check_text
from factor.checking.thinking import part_thinking
from factor.errors import FactorError
from factor.records import Step
from factor.tasks.limits import MAX_REPLY_CHARS
from factor.tasks.task import Task
from factor.tasks.tree import Expr


@dataclass(frozen=True)
class Judgement:
    """docs/checking.md defines each field."""

    predicted: str | None  # None if no one answer can be read
    answer: str  # the true value
    correct: bool
    valid_proof: bool
    coverage: float
    steps: list[Step]
    first_error: int | None  # an index into `steps`
    thinking: "Judgement | None"
    feedback: str

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return asdict(self)


def judge(problem: str | Mapping[str, Any], reply: str, task: str = "nested") -> Judgement:
    """Read a model's reply to a problem, and check every step of it.

    `problem` is an expression, or a row of `generate`. Thinking in the reply is judged apart.
    """
    if not isinstance(reply, str):
        raise FactorError(f"The reply must be text, not {type(reply).__name__}.")
    if len(reply) > MAX_REPLY_CHARS:
        raise FactorError(f"The reply passes the limit of {MAX_REPLY_CHARS:,} characters.")
    scope, (question, _) = read_problem(_problem_text(problem), task)
    parted = part_thinking(reply)
    thinking = None
    if parted.thinking:
        thinking = _judged(scope, question, parted.thinking, parted.thinking_start, None)
    return _judged(scope, question, parted.visible, parted.visible_start, thinking)


def _problem_text(problem: str | Mapping[str, Any]) -> str:
    if isinstance(problem, str):
        return problem
    if not isinstance(problem, Mapping) or not isinstance(problem.get("expression"), str):
        raise FactorError("The problem must be an expression, or a row with an `expression`.")
    return ";".join([*(problem.get("definitions") or ()), problem["expression"]])


def _judged(
    task: Task, question: Expr, text: str, offset: int, thinking: Judgement | None
) -> Judgement:
    value, working, _ = check_text(task, question, text, offset=offset)
    predicted = None if value is None else task.show_value(value)
    answer = task.show_value(task.evaluate(question))
    return Judgement(
        predicted=predicted,
        answer=answer,
        correct=predicted == answer,
        valid_proof=working.valid_proof,
        coverage=working.coverage or 0.0,
        steps=list(working.steps),
        first_error=working.first_error,
        thinking=thinking,
        feedback=feedback(working, predicted, answer),
    )
