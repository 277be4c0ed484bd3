"""Divides a problem with no model's help, for the recursive and stepwise agents. It is optional."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

from factor.kinds.interfaces import Posed
from factor.kinds.interfaces.reply_reader import ReplyReader
from factor.records import Problem
from factor.tasks.splits import Split
from factor.tasks.task import Task
from factor.tasks.tree import Expr

P = TypeVar("P")  # a part of a problem, as a controller holds it


class Splitter(ABC, Generic[P]):
    def __init__(self, task: Task, reader: ReplyReader) -> None:
        self.task = task
        self._reader = reader

    @abstractmethod
    def whole(self, problem: Problem) -> P:
        """Return the whole problem as a part."""

    @abstractmethod
    def is_piece(self, part: P, chunk: int) -> bool:
        """Return whether a part is small enough to be asked without splitting it."""

    @abstractmethod
    def is_shared(self, part: P) -> bool:
        """Return whether other places in the problem may need this part too."""

    @abstractmethod
    def name_of(self, part: P | Expr) -> str:
        """Return the text by which a trace knows a shared part."""

    @abstractmethod
    def parser_split(self, asked: Posed, chunk: int) -> Split:
        """Return the right split of a question."""

    @abstractmethod
    def parts(self, part: P, split: Split) -> Sequence[P]:
        """Return the parts that fill a split's holes, in order."""

    @abstractmethod
    def filled(self, part: P, split: Split, answers: Sequence[str]) -> P | str:
        """Return what is left once the parts have these answers; as text, if it is only a value."""

    @abstractmethod
    def answer_in_step(self, problem: Problem, step: str) -> str | None:
        """Return the problem's answer, if this step ends the working."""
