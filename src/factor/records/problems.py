"""This module defines a problem, and the id that it keeps from run to run."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from factor.records.calls import digest
from factor.records.sources import DocumentSet, sections_of, with_documents

if TYPE_CHECKING:
    from factor.tasks.task import Item, Task

SPLITS = ("train", "test")
LEAST_DOCUMENT = 2_000  # in characters: a text this long is stored only once


@dataclass(frozen=True, slots=True)
class Reference:
    """The gold answer against which a problem is scored. Only the judge may see it."""

    answer: str | None = None
    aliases: tuple[str, ...] = ()  # other answers that are accepted
    parts: tuple[str, ...] = ()  # if `answer` is a list, all of whose items must be given


@dataclass(frozen=True, slots=True)
class Group:
    """A group of questions that share a value of the field that `--by` names."""

    number: int  # from 1, in the order in which groups are shown
    name: str


@dataclass(frozen=True, slots=True)
class Problem:
    """One problem to be asked. The copy that a strategy gets has no answer; the judge's does."""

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
        """Return the gold answer that the problem's file gives, or None if it gives none."""
        return self.reference.answer

    @property
    def level(self) -> int:
        """Return the number by which results are grouped: the problem's group, or its depth."""
        return self.group.number if self.group else self.depth

    @property
    def documents(self) -> tuple[str, ...]:
        """Return the long texts in this problem, so that the database can store each only once.

        These are its attached documents (or else its whole text) and its expression, where they
        have at least `LEAST_DOCUMENT` characters. A problem with no text has none.
        """
        if len(self.text) + len(self.expression) < LEAST_DOCUMENT or not self.text:
            return ()
        *_, question = sections_of(self.text)
        told = self.text[: question.start] if question.start >= LEAST_DOCUMENT else self.text
        texts = dict.fromkeys((told, self.expression))
        return tuple(text for text in texts if len(text) >= LEAST_DOCUMENT)

    @property
    def whole_text(self) -> str:
        """Return the problem's text or expression, preceded by the full text of any documents."""
        return with_documents(self.text, self.files.documents) if self.files else self.asked

    @property
    def asked(self) -> str:
        """Return what a model is asked: the problem's text, or its expression if it has no text."""
        return self.text or self.expression

    @property
    def statement(self) -> str:
        """Return the full problem as a model sees it: any definitions, and then the question."""
        return "\n".join((*self.definitions, self.asked))


def problem_id(task: "Task", item: "Item") -> str:
    """Return a problem's stable id, hashed from its operators, expression and definitions."""
    return digest(task.meaning, task.identity(item.expr), item.definitions)[:16]


def split_of(problem_id: str) -> str:
    """Return "train" or "test" for a problem id. A fifth of all problems are for testing.

    Users' data splits depend on this, so it must never change.
    """
    return "train" if int(problem_id, 16) % 5 else "test"


def make_problem(task: "Task", item: "Item", text: str = "") -> Problem:
    """Build the `Problem` record for an expression, with its id, its depth and its text.

    If `text` is empty and the task uses word problems, one is generated. A word problem gets the id
    of its expression, and so shares it with the same problem in symbols.
    """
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
    """Build the `Problem` record for a user's question, with an id hashed from its text."""
    question_id = digest("question", " ".join(text.split()))[:16]
    return Problem(question_id, "", 0, (), text, reference or Reference())
