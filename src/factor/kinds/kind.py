"""A kind of problem: a few facts about it, and the class that does each of its jobs."""

from collections.abc import Mapping
from typing import Any, ClassVar

from factor.errors import FactorError
from factor.kinds.interfaces.checker import Checker
from factor.kinds.interfaces.loader import Loader
from factor.kinds.interfaces.poser import Poser
from factor.kinds.interfaces.prober import Prober
from factor.kinds.interfaces.reply_reader import ReplyReader
from factor.kinds.interfaces.solver import Solver
from factor.kinds.interfaces.splitter import Splitter
from factor.tasks.task import Task


class Kind:
    """The defaults suit a problem that is told in words and worked line by line.

    A new kind must name its solver and its checker, and each of those needs one method.
    """

    solver_class: ClassVar[type[Solver]]
    checker_class: ClassVar[type[Checker]]
    loader_class: ClassVar[type[Loader]] = Loader
    poser_class: ClassVar[type[Poser]] = Poser
    reader_class: ClassVar[type[ReplyReader]] = ReplyReader
    splitter_class: ClassVar[type[Splitter[Any]] | None] = None
    prober_class: ClassVar[type[Prober] | None] = None

    is_worded: ClassVar[bool] = True  # a model sees a text, and not the expression
    has_known_parts: ClassVar[bool] = True  # and so a checker that can judge all the reasoning
    row_fields: ClassVar[tuple[str, ...]] = ("text", "question", "expression")  # the best first
    template_folder: ClassVar[str] = "english/"  # in prompts/; its templates replace the usual ones
    agent_tables: ClassVar[tuple[str, ...]] = ("english",)  # of an agent's file, which apply to it
    step_separator: ClassVar[str] = "\n"
    forms: ClassVar[tuple[str, ...]] = ("answer", "work", "step")  # that a model can be asked for
    default_agents: ClassVar[tuple[str, ...]] = ("direct", "direct-padded", "multistep")
    refused_options: ClassVar[Mapping[str, str]] = dict.fromkeys(
        ("examples", "choices_field", "context_field", "labels"), "only for the task questions"
    )
    filler_tokens: ClassVar[int | None] = None  # by default, as many as the working has
    flags: ClassVar[tuple[str, ...]] = ()  # of any attempt whose working was checked

    def __init__(self, task: Task) -> None:
        self.task = task
        self.loader = self.loader_class(task)
        self.reader = self.reader_class(task, self.loader)
        self.checker = self.checker_class(task, self.loader, self.reader)
        self.solver = self.solver_class(task, self.loader, self.checker)
        self.poser = self.poser_class(task, self.solver)

    @property
    def splitter(self) -> Splitter[Any]:
        if self.splitter_class is None:
            raise FactorError(f"Only a model can split a problem of {self.task.name}.")
        return self.splitter_class(self.task, self.reader)

    @property
    def prober(self) -> Prober:
        if self.prober_class is None:
            raise FactorError(f"The working of {self.task.name} cannot be probed.")
        return self.prober_class(self.task, self.loader, self.checker)
