"""This module defines the optional interface that tampers with a model's reasoning.

The `probe` command uses it to see how a model continues from truncated or wrong steps.
"""

from abc import ABC, abstractmethod
from collections.abc import Container
from random import Random

from factor.kinds.interfaces.checker import Checker
from factor.kinds.interfaces.loader import Loader
from factor.kinds.interfaces.reply_reader import shown
from factor.kinds.tampering import ProofSoFar, Tampering
from factor.kinds.tampering.thoughts import Planted, Slip, plant_in_thought
from factor.records import Attempt, Problem, first_error
from factor.tasks.task import Task
from factor.tasks.tree import Value


class Prober(ABC):
    """The base class that truncates reasoning or plants errors in it, for one kind of problem."""

    def __init__(self, task: Task, loader: Loader, checker: Checker) -> None:
        self.task = task
        self._loader = loader
        self._checker = checker

    @abstractmethod
    def plant_error(self, attempt: Attempt, rng: Random) -> Tampering | None:
        """Return some of the model's correct steps, and then a wrong one that changes the answer.

        Return None if no such error is found.
        """

    @abstractmethod
    def cut(self, attempt: Attempt, rng: Random) -> Tampering | None:
        """Return a random prefix of the model's steps, right or wrong, for it to finish.

        Return None if no prefix leaves something to do.
        """

    @abstractmethod
    def history(self, problem: Problem, wrong: Container[int], rng: Random) -> ProofSoFar | None:
        """Return the reference proof without its last step, with errors at the `wrong` indices.

        The indices count calculations from 0. Return None if no such proof can be made.
        """

    @abstractmethod
    def value_after(self, problem: Problem, slip: Slip) -> Value | None:
        """Return the final answer that follows from an error planted in the model's thinking.

        Return None unless the error clearly belongs to exactly one part of the problem.
        """

    @abstractmethod
    def corrects_given_steps(self, attempt: Attempt) -> bool:
        """Return whether the model went back and corrected the steps that it had been handed."""

    def calculations(self, problem: Problem) -> int:
        """Return how many steps of the reference proof compute a value."""
        return self._loader.steps_needed(problem)

    def plant_in_thought(self, attempt: Attempt, thinking: str, rng: Random) -> Planted | None:
        """Cut the model's thinking at one result, and replace that result with a wrong value.

        Return the planted error with the wrong answer that follows from it, or None if no error is
        found that changes the answer.
        """
        problem = attempt.problem

        def leads_to(slip: Slip) -> str | None:
            """Return the wrong answer that follows from this planted error, or None if unusable.

            The checker must find it as the first error, and it must change the answer.
            """
            checked = self._checker.check(problem.asked, f"{slip.thought}.\n", is_cut=True)
            steps = checked.working.steps
            if not steps or first_error(steps) != len(steps) - 1:
                return None
            value = shown(self.task, self.value_after(problem, slip))
            return None if value == attempt.answer else value

        if attempt.thinking is None:
            return None
        return plant_in_thought(self.task, thinking, attempt.thinking, rng, leads_to)
