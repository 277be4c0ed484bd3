"""Writes right replies, for examples, token caps, dry runs and simulated models."""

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
    def __init__(self, task: Task, loader: Loader, checker: Checker) -> None:
        self.task = task
        self._loader = loader
        self._checker = checker

    @abstractmethod
    def ideal(
        self, form: str, question: str, steps: Sequence[str] = (), writer: Task | None = None
    ) -> str | None:
        """Return a right reply, which goes on from `steps`, or None if it would be too long.

        `writer` does the operations, and may be a fallible copy of the task.
        """

    def ideal_for(self, form: str, asked: Posed, chunk: int = 0) -> str | None:
        """Return a right reply to a question that has been posed."""
        return self.ideal(form, asked.text, asked.steps) or ""

    def ideal_for_part(
        self, form: str, problem: Problem, question: str | None, steps: Steps
    ) -> str | None:
        """Return a right reply to a sub-question, or to the problem if no question is given."""
        return self.ideal(form, self._loader.as_problem(problem, question) or problem.asked, steps)

    def solved(self, question: str) -> Solved:
        """Return a question with its answer and its working."""
        answer, working = (self.ideal(form, question) or "" for form in ("answer", "work"))
        return Solved(question, answer, tuple(working.splitlines()))

    def proof(self, problem: Problem) -> list[str] | None:
        """Return the reference proof, or None if it is too long to print."""
        return list(self.solved(problem.text).steps)

    def proof_chars(self, operations: float) -> float:
        """Return about how many characters a proof of this many operations has."""
        return 50 * operations

    def legal_steps(self, text: str) -> LegalSteps:
        """Return all the proofs of a problem, which is given as a person types it."""
        raise FactorError(f"The task {self.task.name} has no proofs that can be rewarded.")

    def critique(self, question: str, steps: Sequence[str]) -> str:
        """Return the right reply to a draft that has these steps."""
        answer, working, *_ = self._checker.check(question, "\n".join(steps))
        true = self.ideal("answer", question) or ""
        if working.first_error is None and answer == true:
            return NO_MISTAKES
        return feedback(working, answer, true, is_right=answer == true)
