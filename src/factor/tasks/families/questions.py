"""The user's own questions in English. They have no tree, so none can be drawn or parsed."""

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
    model_config = TaskSettings.model_config

    question: str
    working: str = ""  # a step a line. As in GSM8K, a line may begin `Its sub-question? ** `
    answer: str


class QuestionSettings(TaskSettings):
    examples: tuple[ExampleSettings, ...] = ()
    match: str | None = None  # `rounded`, `exact`, or the user's own function
    match_code: str | None = None  # of that function's file, as `Agent.code` is of a strategy's


class QuestionTask(Task):
    Settings = QuestionSettings
    settings: QuestionSettings
    notation = ArithmeticTask.notation  # of the sums in a reply
    default_intro = "intro/questions.j2"
    kind = "question"
    own_rule: Callable[[str, str], bool] | None = None  # what `match` names; the catalog sets it

    def apply(self, operator: str, values: Sequence[Value]) -> Value:
        return calculate(operator, values)

    def draw(self, rng: Random, depth: int) -> Item:
        raise FactorError(_NOT_GENERATED.format(self.name, self.name))

    def expected_operations(self, depth: int) -> float:
        raise FactorError(_NOT_GENERATED.format(self.name, self.name))
