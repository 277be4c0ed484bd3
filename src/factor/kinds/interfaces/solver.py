"""This module defines the interface that writes correct replies.

They are used for few-shot examples, token caps, dry runs and simulated models.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from factor.checking.feedback import feedback
from factor.errors import FactorError
from factor.kinds.interfaces import Posed, Steps
from factor.kinds.interfaces.checker import Checker
from factor.kinds.interfaces.loader import Loader
from factor.records import Problem
from factor.tasks.legal_steps import LegalSteps
from factor.tasks.solved import NO_MISTAKES, Solved
from factor.tasks.task import Task


class Solver(ABC):
    """The base class that writes correct replies and proofs, for one kind of problem."""

    def __init__(self, task: Task, loader: Loader, checker: Checker) -> None:
        self.task = task
        self._loader = loader
        self._checker = checker

    @abstractmethod
    def ideal(
        self, form: str, question: str, steps: Sequence[str] = (), writer: Task | None = None
    ) -> str | None:
        """Return the reply that a perfect model would give, or None if it would be too long.

        `form` is the type of reply, such as "answer", "step" or "plan". The reply continues from
        `steps`. `writer` does the operations, and may be a copy of the task that makes errors.
        """

    def ideal_for(self, form: str, asked: Posed, chunk: int = 0) -> str | None:
        """Return the reply that a perfect model would give to the question and steps in `asked`.

        `form` is the type of reply, such as "answer" or "step".
        """
        return self.ideal(form, asked.text, asked.steps) or ""

    def ideal_for_part(
        self, form: str, problem: Problem, question: str | None, steps: Steps
    ) -> str | None:
        """Return a correct reply to a sub-question, or to the problem if `question` is None."""
        return self.ideal(form, self._loader.as_problem(problem, question) or problem.asked, steps)

    def solved(self, question: str) -> Solved:
        """Solve a question, and return it with its answer and its steps."""
        answer, working = (self.ideal(form, question) or "" for form in ("answer", "work"))
        return Solved(question, answer, tuple(working.splitlines()))

    def proof(self, problem: Problem) -> list[str] | None:
        """Return the reference proof, or None if it is too long to print."""
        return list(self.solved(problem.text).steps)

    def proof_chars(self, operations: float) -> float:
        """Return about how many characters a proof of this many operations has."""
        return 50 * operations

    def legal_steps(self, text: str) -> LegalSteps:
        """Parse a problem, and return an object that tells which lines are correct next steps.

        The reward function uses that object. This default raises `FactorError`, for a type of
        problem that has none.
        """
        raise FactorError(
            f"The task {self.task.name} has no proofs that can be rewarded. Use a generated task, "
            "such as nested."
        )

    def critique(self, question: str, steps: Sequence[str]) -> str:
        """Return correct feedback on a draft solution: what is wrong, or that nothing is."""
        answer, working, *_ = self._checker.check(question, "\n".join(steps))
        true = self.ideal("answer", question) or ""
        if working.first_error is None and answer == true:
            return NO_MISTAKES
        return feedback(working, answer, true, is_right=answer == true)
