"""This module defines the interface that parses text into a problem, and gives its answer."""

from collections.abc import Sequence
from typing import Any

from factor.checking.answers.question_text import last_question
from factor.records import Problem, make_problem
from factor.records.sources import without_documents
from factor.tasks.task import Item, Task

_LONGEST_QUESTION = 2_000  # characters; a longer text holds passages too


class Loader:
    """The base class that parses problems of one kind, and reports their answers and structure."""

    def __init__(self, task: Task) -> None:
        self.task = task

    def load(self, text: str) -> tuple[Problem, Item | None]:
        """Parse a problem's text, and return its `Problem` record and its expression as an `Item`.

        The item is None for a problem that has no expression tree.
        """
        item = self.task.read_problem(text)
        return make_problem(self.task, item), item

    def true_answer(self, problem: Problem) -> str | None:
        """Return the right answer, or None for a question with no label."""
        return self.task.show_value(self.task.evaluate(self.task.parse(problem.expression)))

    def candidates(self, problem: Problem) -> Sequence[str] | None:
        """Return every answer that the problem could have, or None if they are not a finite set."""
        return [self.task.show_value(value) for value in self.task.values or ()] or None

    def steps_needed(self, problem: Problem) -> int:
        """Return the number of steps in the reference proof."""
        return self.task.operations(self.task.parse(problem.expression))

    def described(self, problem: Problem) -> dict[str, Any]:
        """Return the extra fields that this kind of problem adds to a generated dataset row."""
        return {"text": problem.text} if problem.text else {}

    def main_question(self, problem: Problem) -> str:
        """Return the problem's final question, or its whole text if that cannot be separated.

        Any documents are left out.
        """
        text = without_documents(problem.text)
        is_parted = text.rstrip().endswith("?") or len(text) > _LONGEST_QUESTION
        return last_question(text.strip()[-_LONGEST_QUESTION:]) if is_parted else text

    def subproblem(self, problem: Problem, question: str) -> str | None:
        """Return the text of a standalone problem that asks the sub-question `question`.

        Return None unless it matches a known subproblem. This default always returns None.
        """
        return None

    def as_problem(self, problem: Problem, question: str | None) -> str | None:
        """Return the text of a standalone problem that asks the sub-question `question`.

        If `question` is None or is the problem itself, return the whole problem's text. Return None
        if it matches no known subproblem.
        """
        if question is None or question == problem.asked:
            return problem.asked
        return self.subproblem(problem, question)
