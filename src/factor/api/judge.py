"""Implements `factor.judge`, which judges one raw reply without a model or a store."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from factor.api.problems import problem_of_row, task_column, task_from_data, typed_problem
from factor.catalog.rules import Match
from factor.catalog.tasks import load_task, remembered_task
from factor.checking.feedback import feedback
from factor.checking.thinking import split_thinking
from factor.errors import FactorError
from factor.kinds import kind_of
from factor.records import Problem, Step
from factor.report.terminal.lines import Line, Printable, wrapped
from factor.report.terminal.steps import checked_lines
from factor.tasks.limits import MAX_REPLY_CHARS
from factor.tasks.task import Task


@dataclass(frozen=True, repr=False)
class Judgement(Printable):
    """The result of `factor.judge`. docs/reference/checking.md defines each field."""

    predicted: str | None  # None if no single answer can be parsed
    answer: str  # the true value, or a question's label; empty if it has none
    correct: bool | None  # None for a question with no label
    valid_proof: bool | None  # these two are None for any question
    coverage: float | None
    steps: list[Step]
    first_error: int | None  # an index into `steps`
    thinking: "Judgement | None"
    feedback: str

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the dictionary that `factor check --reply --json` prints."""
        return asdict(self)

    def _summary(self) -> str:
        """Return one line that says if the answer is correct, and names any first wrong step."""
        outcome = {True: "correct", False: "not correct", None: "no label"}[self.correct]
        if self.first_error is not None:
            return f"{outcome}, step {self.first_error + 1} {self.steps[self.first_error].verdict}"
        return f"{outcome}, a valid proof" if self.valid_proof else outcome

    def _lines(self) -> Iterator[Line]:
        """Yield the terminal lines with each step's verdict and the feedback, thinking first."""
        if self.thinking is not None:
            yield from (
                Line("Thinking", "dim"),
                *self.thinking._lines(),
                Line(),
                Line("Reply", "dim"),
            )
        yield from checked_lines(self.steps, self.coverage)
        yield from wrapped(self.feedback)


def judge(
    problem: str | Mapping[str, Any], reply: str, task: str | None = None, *, match: Match = None
) -> Judgement:
    """Parse a model's reply to a problem, and check its answer and every step.

    `problem` is an expression, the text of a generated word problem, or a row from `generate`. For
    the task `questions`, it is the question, or a row with `question` and `answer`. Any thinking is
    judged separately. `match` chooses how an answer is compared with the label, as in `run`.

    `task` defaults to the task that a row names, and otherwise to `nested`.
    """
    if not isinstance(reply, str):
        raise FactorError(f"The reply must be text, not {type(reply).__name__}.")
    if len(reply) > MAX_REPLY_CHARS:
        raise FactorError(f"The reply passes the limit of {MAX_REPLY_CHARS:,} characters.")
    if task is None and isinstance(problem, Mapping) and (task := task_column(problem)):
        task_from_data(task, "factor.judge")
    task = task or "nested"
    loaded = remembered_task(task) if match is None else load_task(task, match=match)
    posed, _ = (
        typed_problem(loaded, problem)
        if isinstance(problem, str)
        else problem_of_row(loaded, problem)
    )
    scope, parted, thinking = loaded.scoped(posed.definitions), split_thinking(reply), None
    if parted.thinking:
        thinking = _judged(scope, posed, parted.thinking, parted.thinking_start, None)
    return _judged(scope, posed, parted.visible, parted.visible_start, thinking)


def _judged(
    task: Task, problem: Problem, text: str, offset: int, thinking: Judgement | None
) -> Judgement:
    """Judge the answer and steps in `text`, which is the visible reply or its thinking.

    `offset` is where `text` starts in the raw reply. `thinking` is attached to the result as it is.
    """
    kind = kind_of(task)
    predicted, working, *_ = kind.checker.check(problem.asked, text, offset=offset)
    predicted, correct, *_ = kind.checker.matched(problem, predicted, text)
    answer = kind.loader.true_answer(problem)
    return Judgement(
        predicted=predicted,
        answer=answer or "",
        correct=None if answer is None else correct,
        valid_proof=working.valid_proof,
        coverage=None if working.valid_proof is None else working.coverage or 0.0,
        steps=list(working.steps),
        first_error=working.first_error,
        thinking=thinking,
        feedback=feedback(working, predicted, answer or "", is_right=correct),
    )
