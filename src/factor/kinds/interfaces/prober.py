"""Tampers with working, so that `probe` can see how a model goes on from it. It is optional."""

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
    def __init__(self, task: Task, loader: Loader, checker: Checker) -> None:
        self.task = task
        self._loader = loader
        self._checker = checker

    @abstractmethod
    def plant_error(self, attempt: Attempt, rng: Random) -> Tampering | None:
        """Return some of the model's own sound steps, and then a wrong value that matters."""

    @abstractmethod
    def cut(self, attempt: Attempt, rng: Random) -> Tampering | None:
        """Return the model's own first steps, right or wrong, with something left to do."""

    @abstractmethod
    def history(self, problem: Problem, wrong: Container[int], rng: Random) -> ProofSoFar | None:
        """Return all but the last step of a proof, with a slip in each of these calculations."""

    @abstractmethod
    def value_after(self, problem: Problem, slip: Slip) -> Value | None:
        """Return the answer that a slip leads to, if it is plainly about one part of the whole."""

    @abstractmethod
    def goes_back(self, attempt: Attempt) -> bool:
        """Return whether the model put right the working that it was handed."""

    def calculations(self, problem: Problem) -> int:
        """Return how many steps of the reference proof give a value."""
        return self._loader.steps_needed(problem)

    def plant_in_thought(self, attempt: Attempt, thinking: str, rng: Random) -> Planted | None:
        """Return the model's own thinking as far as one result, with a wrong value that matters."""
        problem = attempt.problem

        def leads_to(slip: Slip) -> str | None:
            checked = self._checker.check(problem.asked, f"{slip.thought}.\n", is_cut=True)
            steps = checked.working.steps
            if not steps or first_error(steps) != len(steps) - 1:
                return None
            value = shown(self.task, self.value_after(problem, slip))
            return None if value == attempt.answer else value

        if attempt.thinking is None:
            return None
        return plant_in_thought(self.task, thinking, attempt.thinking, rng, leads_to)
