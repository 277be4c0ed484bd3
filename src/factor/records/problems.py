"""A problem, and the id that it keeps from run to run."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from factor.records.calls import digest
from factor.records.sources import DocumentSet, sections_of, with_documents

if TYPE_CHECKING:
    from factor.tasks.task import Item, Task

SPLITS = ("train", "test")
LEAST_DOCUMENT = 2_000  # characters of a text that is worth storing only once


@dataclass(frozen=True, slots=True)
class Reference:
    """What a problem is held to. It is the judge's alone."""

    answer: str | None = None
    aliases: tuple[str, ...] = ()  # other answers that will do
    parts: tuple[str, ...] = ()  # if `answer` is a list, all of whose items must be given


@dataclass(frozen=True, slots=True)
class Group:
    """Questions that share a value of the field that `--by` names."""

    number: int  # from 1, in the order in which groups are shown
    name: str


@dataclass(frozen=True, slots=True)
class Problem:
    """What is asked. The one that a strategy gets holds no answer: only the judge has that."""

    id: str
    expression: str  # of a story, the same in symbols; a question has none
    depth: int  # 0 for a question
    definitions: tuple[str, ...] = ()
    text: str = ""  # what the model sees, where that is not the expression
    reference: Reference = Reference()  # as its file gives it. Empty where it can be worked out
    passage: str = ""  # equal for questions about one passage, which are one cluster in statistics
    group: Group | None = None
    # Documents that are searched. For an agent that is shown them whole, they stand in `text`.
    files: DocumentSet | None = None

    @property
    def label(self) -> str | None:
        """Of a question: the answer that its file gives."""
        return self.reference.answer

    @property
    def level(self) -> int:
        """Which row of the results it counts in: its depth, or the number of its group."""
        return self.group.number if self.group else self.depth

    @property
    def documents(self) -> tuple[str, ...]:
        """Its long texts, which a store holds once."""
        if len(self.text) + len(self.expression) < LEAST_DOCUMENT or not self.text:
            return ()
        *_, question = sections_of(self.text)
        told = self.text[: question.start] if question.start >= LEAST_DOCUMENT else self.text
        texts = dict.fromkeys((told, self.expression))
        return tuple(text for text in texts if len(text) >= LEAST_DOCUMENT)

    @property
    def whole_text(self) -> str:
        """Its text, after all of its documents."""
        return with_documents(self.text, self.files.documents) if self.files else self.asked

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


def make_question(text: str, reference: Reference | None = None) -> Problem:
    question_id = digest("question", " ".join(text.split()))[:16]
    return Problem(question_id, "", 0, (), text, reference or Reference())
