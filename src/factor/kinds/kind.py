"""This module defines `Kind`, which gathers the classes and settings of one kind of problem."""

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
    """The classes that load, pose, solve and check one kind of problem, with its settings.

    The defaults suit a problem that is told in words and solved line by line. A new kind must name
    its solver and its checker, and each of those needs one method.
    """

    solver_class: ClassVar[type[Solver]]
    checker_class: ClassVar[type[Checker]]
    loader_class: ClassVar[type[Loader]] = Loader
    poser_class: ClassVar[type[Poser]] = Poser
    reader_class: ClassVar[type[ReplyReader]] = ReplyReader
    splitter_class: ClassVar[type[Splitter[Any]] | None] = None
    prober_class: ClassVar[type[Prober] | None] = None

    is_worded: ClassVar[bool] = True  # a model sees a text, and not the expression
    # Intermediate values are known, so the checker can judge all the reasoning.
    has_known_parts: ClassVar[bool] = True
    # The fields of an input row that may hold the problem, in order of preference.
    row_fields: ClassVar[tuple[str, ...]] = ("text", "question", "expression")
    template_folder: ClassVar[str] = "english/"  # in prompts/; its templates replace the usual ones
    # The tables of an agent's TOML file that apply to this kind.
    agent_tables: ClassVar[tuple[str, ...]] = ("english",)
    step_separator: ClassVar[str] = "\n"
    # The forms of reply that a model can be asked for.
    forms: ClassVar[tuple[str, ...]] = ("answer", "work", "step")
    default_agents: ClassVar[tuple[str, ...]] = ("direct", "direct-padded", "multistep")
    refused_options: ClassVar[Mapping[str, str]] = dict.fromkeys(
        ("examples", "choices_field", "context_field", "labels"), "only for the task questions"
    )
    filler_tokens: ClassVar[int | None] = None  # by default, as many as the working has
    flags: ClassVar[tuple[str, ...]] = ()  # added to any attempt whose working was checked

    def __init__(self, task: Task) -> None:
        self.task = task
        self.loader = self.loader_class(task)
        self.reader = self.reader_class(task, self.loader)
        self.checker = self.checker_class(task, self.loader, self.reader)
        self.solver = self.solver_class(task, self.loader, self.checker)
        self.poser = self.poser_class(task, self.solver)

    @property
    def splitter(self) -> Splitter[Any]:
        """Return the object that splits problems into subproblems, or raise if there is none."""
        if self.splitter_class is None:
            raise FactorError(
                f"The task {self.task.name} has no parser that can split its problems. Use an "
                "agent in which a model does the splitting, such as least-to-most."
            )
        return self.splitter_class(self.task, self.reader)

    @property
    def prober(self) -> Prober:
        """Return the object that plants errors in, or truncates, a model's reasoning steps.

        The `probe` command uses it. Raise `FactorError` if this task's steps cannot be altered.
        """
        if self.prober_class is None:
            raise FactorError(
                f"The task {self.task.name} cannot be probed, since its reasoning steps cannot be "
                "altered. Probe a run of a generated task instead."
            )
        return self.prober_class(self.task, self.loader, self.checker)
