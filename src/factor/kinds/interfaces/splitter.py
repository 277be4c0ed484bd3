"""This module defines the optional interface that splits a problem with no help from a model.

The recursive and stepwise agents need it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

from factor.kinds.interfaces import Posed
from factor.kinds.interfaces.reply_reader import ReplyReader
from factor.records import Problem
from factor.tasks.splits import Split
from factor.tasks.task import Task
from factor.tasks.tree import Expr

P = TypeVar("P")  # a subproblem, in the form in which the recursive agent holds it


class Splitter(ABC, Generic[P]):
    """The base class that splits problems of one kind into subproblems, and recombines them."""

    def __init__(self, task: Task, reader: ReplyReader) -> None:
        self.task = task
        self._reader = reader

    @abstractmethod
    def whole(self, problem: Problem) -> P:
        """Return the whole problem in parsed form, as the root from which splitting starts."""

    @abstractmethod
    def is_piece(self, part: P, chunk: int) -> bool:
        """Return whether a subproblem is small enough to ask without splitting it.

        `chunk` is the depth up to which subproblems are left whole.
        """

    @abstractmethod
    def is_shared(self, part: P) -> bool:
        """Return whether a subproblem may recur, so that its answer can be reused."""

    @abstractmethod
    def name_of(self, part: P | Expr) -> str:
        """Return the text that identifies a subproblem in a trace, when its answer is reused."""

    @abstractmethod
    def parser_split(self, asked: Posed, chunk: int) -> Split:
        """Return the correct split of a question into subproblems, made with no help from a model.

        `chunk` is the depth up to which subproblems are left whole.
        """

    @abstractmethod
    def parts(self, part: P, split: Split) -> Sequence[P]:
        """Return the subproblems that a split of `part` produces, in order."""

    @abstractmethod
    def filled(self, part: P, split: Split, answers: Sequence[str]) -> P | str:
        """Return what remains of `part` once its subproblems are replaced by their `answers`.

        If only a value remains, it is returned as text.
        """

    @abstractmethod
    def answer_in_step(self, problem: Problem, step: str) -> str | None:
        """Return the problem's final answer if this step states it, and otherwise None."""
