"""A task: operators, laws, a notation and a generator. Each family subclasses it."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from random import Random
from typing import Any, ClassVar, NamedTuple

from pydantic import BaseModel, ConfigDict, PositiveInt

from factor.errors import FactorError
from factor.tasks.limits import require_size
from factor.tasks.notation import Notation, ParseError
from factor.tasks.tree import Expr, Value, fold, serialise

MOST_TO_ENUMERATE = 100_000


class EvaluationError(FactorError):
    """An expression that parses but has no value, such as a division by zero."""


class Item(NamedTuple):
    """A problem as a tree, with the definitions that it needs."""

    expr: Expr
    definitions: tuple[str, ...] = ()


class TaskSettings(BaseModel):
    """The keys of a task's TOML file that every family has."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    family: str
    family_code: str | None = None  # of a family in the user's own file, as `Agent.code` is
    description: str = ""
    intro: str | None = None  # the template that explains the notation to a model
    min_length: PositiveInt | None = None  # of the printed expression, in characters
    max_length: PositiveInt | None = None


class Task(ABC):
    """A family sets `notation` and writes `apply` and `draw`. The rest is optional."""

    Settings: ClassVar[type[TaskSettings]] = TaskSettings
    notation: Notation
    values: tuple[Value, ...] | None = None  # all of them, where there are few
    default_intro = "intro/generic.j2"
    kind: ClassVar[str] = "formula"  # a name that is registered in `factor.kinds`
    most_operations = 1_000  # in a problem of the greatest depth that a search tries by default
    _last_evaluated: tuple["Task | None", Expr | None, Value] = (None, None, 0)

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        self.name = name
        self.settings = self.Settings.model_validate(settings)
        # What the operators mean. Problem ids hash it, so tasks that agree on it share ids.
        self.meaning = self.settings.family

    @abstractmethod
    def apply(self, operator: str, values: Sequence[Value]) -> Value:
        """Do one operation."""

    @abstractmethod
    def draw(self, rng: Random, depth: int) -> Item:
        """A random problem of exactly this depth, using no randomness but `rng`."""

    @property
    def distractors(self) -> int:
        """In each problem: true sentences that its question does not need."""
        return 0

    def population(self, depth: int) -> list[Item] | None:
        """Every problem of this depth, if there are at most MOST_TO_ENUMERATE."""
        return None

    def expected_operations(self, depth: int) -> float:
        """The mean size of a problem, so that an absurd depth is refused before any is drawn."""
        return depth

    def laws(self, expr: Expr) -> Iterable[Expr]:
        """What one law, applied at the root, may turn this expression into."""
        return ()

    def guesses(self, expr: Expr) -> dict[str, Value]:
        """What each baseline, by name, answers without working the problem out."""
        return {}

    def text_of(self, expr: Expr) -> str:
        """What a model sees of this problem, where that is not its expression."""
        return ""

    def identity(self, expr: Expr) -> str:
        """What a problem's id hashes. It must never change."""
        return serialise(expr)

    def scoped(self, definitions: tuple[str, ...]) -> "Task":
        """This task, knowing a problem's definitions."""
        return self

    def split_definitions(self, text: str) -> tuple[tuple[str, ...], str]:
        """Part a problem as a person types it into its definitions and its expression."""
        return (), text

    def expansion(self, expr: Expr) -> Expr | None:
        """The body that a call of a defined function stands for; None for anything else."""
        return None

    def operations(self, expr: Expr) -> int:
        """The number of steps in the reference proof."""
        return expr.size

    def depth(self, expr: Expr) -> int:
        return expr.depth

    def wrong_value(self, value: Value, rng: Random) -> Value:
        """A plausible slip, for simulated models and planted errors."""
        if self.values is not None:
            return rng.choice([other for other in self.values if other != value])
        return int(value) + rng.choice((-3, -2, -1, 1, 2, 3))

    def calculating_with(self, apply: Callable[[str, Sequence[Value]], Value]) -> "Task":
        """Return a copy of the task that does each operation with `apply`, which may slip."""
        changed = copy.copy(self)
        vars(changed)["apply"] = apply
        return changed

    def parse(self, text: str) -> Expr:
        return self.notation.parse(text)

    def try_parse(self, text: str) -> Expr | None:
        try:
            return self.parse(text)
        except FactorError:
            return None

    def show(self, expr: Expr) -> str:
        return self.notation.show(expr)

    def show_value(self, value: Value) -> str:
        return self.notation.show_value(value)

    def evaluate(self, expr: Expr) -> Value:
        # Callers tend to ask twice in a row. A copy of the task may apply operators otherwise.
        task, last, value = self._last_evaluated
        if task is not self or last is not expr:
            value = fold(expr, lambda value: value, self.apply)
            self._last_evaluated = (self, expr, value)
        return value

    def try_evaluate(self, expr: Expr) -> Value | None:
        try:
            return self.evaluate(expr)
        except EvaluationError:
            return None

    def read_problem(self, text: str) -> Item:
        """Read a user's problem, and refuse one that is past the limits or has no value."""
        definitions, expression = self.split_definitions(text)
        task = self.scoped(definitions)
        expr = task.parse(expression)
        if not expr.args:
            raise ParseError(f"{task.show(expr)} is already a value: there is nothing to work out.")
        require_size(task.depth(expr), task.operations(expr))
        task.evaluate(expr)
        return Item(expr, definitions)
