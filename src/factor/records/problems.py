"""A problem, and the id that it keeps from run to run."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from factor.records.calls import digest

if TYPE_CHECKING:
    from factor.tasks.task import Item, Task

SPLITS = ("train", "test")


@dataclass(frozen=True, slots=True)
class Problem:
    """What is asked. The one that a strategy gets holds no answer: only the judge has that."""

    id: str
    expression: str  # of a story, its hidden tree; a question has none
    depth: int  # of a question, the number of its group, or 0
    definitions: tuple[str, ...] = ()
    text: str = ""  # what the model sees, where that is not the expression
    label: str | None = None  # of a question: the answer that its file gives
    aliases: tuple[str, ...] = ()  # other labels that will do
    passage: str = ""  # equal for questions about one passage, which are one cluster in statistics

    @property
    def asked(self) -> str:
        """The text, or else the expression."""
        return self.text or self.expression

    @property
    def statement(self) -> str:
        """All that a model is told of it."""
        return "\n".join((*self.definitions, self.asked))


def problem_id(task: "Task", item: "Item") -> str:
    return digest(task.meaning, task.identity(item.expr), item.definitions)[:16]


def split_of(problem_id: str) -> str:
    """A fifth of all problems are for testing. Users' splits rest on this, so it never changes."""
    return "train" if int(problem_id, 16) % 5 else "test"


def make_problem(task: "Task", item: "Item", text: str = "") -> Problem:
    """A story has the id of its tree, and so of its twin. Without `text`, it is told here."""
    scope = task.scoped(item.definitions)
    text = text or task.text_of(item.expr)
    return Problem(
        problem_id(task, item),
        scope.show(item.expr),
        scope.depth(item.expr),
        item.definitions,
        text,
    )


def make_question(text: str, label: str | None = None) -> Problem:
    return Problem(digest("question", " ".join(text.split()))[:16], "", 0, (), text, label)
