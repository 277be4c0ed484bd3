"""This module defines `Task`, the base class that each family of problems subclasses."""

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
    """A problem as an expression tree, with any function definitions that it needs."""

    expr: Expr
    definitions: tuple[str, ...] = ()


class TaskSettings(BaseModel):
    """The keys of a task's TOML file that every family has."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    family: str
    # For a family in the user's own file: the fingerprint of that file.
    family_code: str | None = None
    description: str = ""
    intro: str | None = None  # the template that explains the notation to a model
    min_length: PositiveInt | None = None  # of the printed expression, in characters
    max_length: PositiveInt | None = None


class Task(ABC):
    """A source of problems, with its operators, algebraic laws, notation and generator.

    A subclass must set `notation`, and implement `apply` and `draw`. The rest is optional.
    """

    Settings: ClassVar[type[TaskSettings]] = TaskSettings
    notation: Notation
    values: tuple[Value, ...] | None = None  # every possible value, if there are only a few
    default_intro = "intro/generic.j2"
    kind: ClassVar[str] = "formula"  # a name that is registered in `factor.kinds`
    # The size of the deepest problem that a search over depths tries by default.
    most_operations = 1_000
    _last_evaluated: tuple["Task | None", Expr | None, Value] = (None, None, 0)

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        self.name = name
        self.settings = self.Settings.model_validate(settings)
        # What the operators mean. Problem ids hash it, so tasks that agree on it share ids.
        self.meaning = self.settings.family

    @abstractmethod
    def apply(self, operator: str, values: Sequence[Value]) -> Value:
        """Return the result of applying one operator to these values."""

    @abstractmethod
    def draw(self, rng: Random, depth: int) -> Item:
        """Return a random problem of exactly this depth, using no randomness but `rng`."""

    @property
    def distractors(self) -> int:
        """Return the number of true but irrelevant sentences that are added to each problem."""
        return 0

    def population(self, depth: int) -> list[Item] | None:
        """Return every problem of this depth, or None if they cannot be listed.

        A subclass lists them only if there are at most `MOST_TO_ENUMERATE`.
        """
        return None

    def expected_operations(self, depth: int) -> float:
        """Return the mean number of operations in a problem of this depth.

        This lets an absurd depth be refused before any problem is generated.
        """
        return depth

    def laws(self, expr: Expr) -> Iterable[Expr]:
        """Return each rewriting of the expression by one algebraic law, applied at its root."""
        return ()

    def guesses(self, expr: Expr) -> dict[str, Value]:
        """Return the answers that simple heuristics guess for `expr`, keyed by heuristic name.

        They are baselines that do not solve the problem. By default there are none.
        """
        return {}

    def text_of(self, expr: Expr) -> str:
        """Return the expression written as a word problem, or "" if it is shown in symbols."""
        return ""

    def identity(self, expr: Expr) -> str:
        """Return the canonical text that is hashed into a problem's id. It must never change."""
        return serialise(expr)

    def scoped(self, definitions: tuple[str, ...]) -> "Task":
        """Return a version of this task that knows a problem's function definitions.

        A task that has no definitions returns itself.
        """
        return self

    def split_definitions(self, text: str) -> tuple[tuple[str, ...], str]:
        """Split a problem, as a person types it, into its definitions and its expression."""
        return (), text

    def expansion(self, expr: Expr) -> Expr | None:
        """Return a called function's body with the argument substituted, or None for a non-call."""
        return None

    def operations(self, expr: Expr) -> int:
        """Return the number of operations needed, which is the length of the reference proof."""
        return expr.size

    def depth(self, expr: Expr) -> int:
        """Return the nesting depth of an expression, which measures the problem's difficulty."""
        return expr.depth

    def wrong_value(self, value: Value, rng: Random) -> Value:
        """Return a random, plausible error for `value`, for simulated models and planted errors."""
        if self.values is not None:
            return rng.choice([other for other in self.values if other != value])
        return int(value) + rng.choice((-3, -2, -1, 1, 2, 3))

    def calculating_with(self, apply: Callable[[str, Sequence[Value]], Value]) -> "Task":
        """Return a copy of the task that does each operation with `apply`, which may be wrong."""
        changed = copy.copy(self)
        vars(changed)["apply"] = apply
        return changed

    def parse(self, text: str) -> Expr:
        """Parse text in the task's notation into an expression, or raise `ParseError`."""
        return self.notation.parse(text)

    def try_parse(self, text: str) -> Expr | None:
        """Parse text into an expression, or return None if it cannot be parsed."""
        try:
            return self.parse(text)
        except FactorError:
            return None

    def show(self, expr: Expr) -> str:
        """Return an expression as text in the task's notation."""
        return self.notation.show(expr)

    def show_value(self, value: Value) -> str:
        """Return a value as text in the task's notation."""
        return self.notation.show_value(value)

    def evaluate(self, expr: Expr) -> Value:
        """Return the value of an expression, or raise `EvaluationError` if it has none."""
        # Callers tend to ask twice in a row. A copy of the task may apply operators otherwise.
        task, last, value = self._last_evaluated
        if task is not self or last is not expr:
            value = fold(expr, lambda value: value, self.apply)
            self._last_evaluated = (self, expr, value)
        return value

    def try_evaluate(self, expr: Expr) -> Value | None:
        """Return the value of an expression, or None if it has none, as on division by zero."""
        try:
            return self.evaluate(expr)
        except EvaluationError:
            return None

    def read_problem(self, text: str) -> Item:
        """Parse a user's problem, refusing one that is a bare value, too large or undefined."""
        definitions, expression = self.split_definitions(text)
        task = self.scoped(definitions)
        expr = task.parse(expression)
        if not expr.args:
            raise ParseError(f"{task.show(expr)} is already a value: there is nothing to work out.")
        require_size(task.depth(expr), task.operations(expr))
        task.evaluate(expr)
        return Item(expr, definitions)
