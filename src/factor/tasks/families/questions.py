"""This module defines the task that holds the user's own questions, written in English.

A question has no expression tree, so it can be neither generated nor parsed.
"""

from collections.abc import Callable, Sequence
from random import Random

from pydantic import BaseModel

from factor.errors import FactorError
from factor.tasks.families.arithmetic import ArithmeticTask, calculate
from factor.tasks.task import Item, Task, TaskSettings
from factor.tasks.tree import Value

_NOT_GENERATED = (
    "The task {} generates nothing. Give it your questions with `factor run {} --input FILE`, or "
    'one with `factor ask "..."`.'
)


class ExampleSettings(BaseModel):
    """A few-shot example, as a task's TOML file gives it."""

    model_config = TaskSettings.model_config

    question: str
    # One step on each line. As in GSM8K, a line may begin `Its sub-question? ** `.
    working: str = ""
    answer: str


class QuestionSettings(TaskSettings):
    """The settings of the questions task: its few-shot examples, and how answers are matched."""

    examples: tuple[ExampleSettings, ...] = ()
    match: str | None = None  # `rounded`, `exact`, or the user's own function
    # The fingerprint of that function's file.
    match_code: str | None = None


class QuestionTask(Task):
    """A task whose problems are questions supplied by the user, and are never generated."""

    Settings = QuestionSettings
    settings: QuestionSettings
    notation = ArithmeticTask.notation  # for parsing the arithmetic in a reply
    default_intro = "intro/questions.j2"
    kind = "question"
    own_rule: Callable[[str, str], bool] | None = None  # what `match` names; the catalog sets it

    def apply(self, operator: str, values: Sequence[Value]) -> Value:
        """Return the result of one arithmetic operation, for checking the equations in a reply."""
        return calculate(operator, values)

    def draw(self, rng: Random, depth: int) -> Item:
        """Raise `FactorError`, since questions come from the user and cannot be generated."""
        raise FactorError(_NOT_GENERATED.format(self.name, self.name))

    def expected_operations(self, depth: int) -> float:
        """Raise `FactorError`, since questions are not generated and so have no known size."""
        raise FactorError(_NOT_GENERATED.format(self.name, self.name))
