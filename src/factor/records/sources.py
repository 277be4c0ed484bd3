"""The documents that a question is asked about, and the places in them that an answer cites."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from factor.records.calls import digest

# In the text that is made from a PDF or the like, a line that begins with this character says
# where the lines after it come from: "page 3", or the number of a line of HTML.
PLACE_MARK = "\x1e"
PLACE_LINE = re.compile(rf"^{PLACE_MARK}(.*)\n", re.MULTILINE)
# The length says where a document ends, so nothing in one can pass for the next one's heading.
_HEADING = re.compile(r"Document: ([^\n]+) \((\d+) characters\)\n")


@dataclass(frozen=True, slots=True)
class Source:
    """A sentence, a cell or the rows of a table that an answer rests on."""

    text: str
    file: str | None = None  # None where it is in the question itself
    line: int = 1
    part: str | None = None  # such as "page 3", in a file that has no lines

    @property
    def place(self) -> str:
        if self.file is None:
            return "the question"
        return f"{self.file}:{self.line}" if self.part is None else f"{self.file}, {self.part}"


@dataclass(frozen=True, slots=True)
class Candidate:
    """An answer that one or more readings gave, with what it rests on."""

    answer: str
    sources: tuple[Source, ...] = ()


class Document(NamedTuple):
    name: str
    text: str


@dataclass(frozen=True)
class DocumentSet:
    """The documents of a question. A bundle keeps only the id, and then there are none."""

    id: str
    documents: tuple[Document, ...] = field(default=(), compare=False, repr=False)


def document_set(documents: Iterable[Document]) -> DocumentSet:
    """Return the documents under an id that is made from their names and texts."""
    listed = tuple(documents)
    return DocumentSet(digest([(each.name, digest(each.text)) for each in listed]), listed)


class Section(NamedTuple):
    file: str | None
    start: int
    end: int


def with_documents(question: str, documents: Iterable[Document]) -> str:
    """Return one text in which the whole of each document stands before the question."""
    texts = (
        (name, PLACE_LINE.sub("", text) if PLACE_MARK in text else text) for name, text in documents
    )
    headed = (f"Document: {name} ({len(text)} characters)\n{text}" for name, text in texts)
    return "\n\n".join([*headed, question])


def sections_of(text: str) -> Iterator[Section]:
    """Yield where each document stands in a text from `with_documents`, and then the question."""
    at = 0
    while (heading := _HEADING.match(text, at)) and heading.end() + int(heading[2]) < len(text):
        yield Section(heading[1], heading.end(), heading.end() + int(heading[2]))
        at = heading.end() + int(heading[2]) + 2
    yield Section(None, at, len(text))


def without_documents(text: str) -> str:
    *_, question = sections_of(text)
    return text[question.start :]
