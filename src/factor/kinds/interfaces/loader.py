"""Turns text into a problem, and says what that problem asks."""

from collections.abc import Sequence
from typing import Any

from factor.checking.answers.question_text import last_question
from factor.records import Problem, make_problem
from factor.records.sources import without_documents
from factor.tasks.task import Item, Task

_LONGEST_QUESTION = 2_000  # characters; a longer text holds passages too


class Loader:
    def __init__(self, task: Task) -> None:
        self.task = task

    def load(self, text: str) -> tuple[Problem, Item | None]:
        """Read a problem as a person types it. A problem with no tree has no item."""
        item = self.task.read_problem(text)
        return make_problem(self.task, item), item

    def true_answer(self, problem: Problem) -> str | None:
        """Return the right answer, or None for a question with no label."""
        return self.task.show_value(self.task.evaluate(self.task.parse(problem.expression)))

    def candidates(self, problem: Problem) -> Sequence[str] | None:
        """Return every answer that the problem could have, or None if there is no end to them."""
        return [self.task.show_value(value) for value in self.task.values or ()] or None

    def steps_needed(self, problem: Problem) -> int:
        """Return the number of steps in the reference proof."""
        return self.task.operations(self.task.parse(problem.expression))

    def described(self, problem: Problem) -> dict[str, Any]:
        """Return the keys of a generated row that are particular to this kind."""
        return {"text": problem.text} if problem.text else {}

    def main_question(self, problem: Problem) -> str:
        """Return the problem's question without the facts before it, if those can be parted."""
        text = without_documents(problem.text)
        is_parted = text.rstrip().endswith("?") or len(text) > _LONGEST_QUESTION
        return last_question(text.strip()[-_LONGEST_QUESTION:]) if is_parted else text

    def subproblem(self, problem: Problem, question: str) -> str | None:
        """Return a sub-question as a problem of its own, if it asks for one known part."""
        return None

    def as_problem(self, problem: Problem, question: str | None) -> str | None:
        """Return the subproblem for a question, or the whole problem if no question is given."""
        if question is None or question == problem.asked:
            return problem.asked
        return self.subproblem(problem, question)
