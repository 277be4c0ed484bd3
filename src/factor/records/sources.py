"""This module defines the documents that a question is about, and the places an answer cites."""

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
    """A sentence, a cell or some table rows that support an answer, with their location."""

    text: str
    file: str | None = None  # None where it is in the question itself
    line: int = 1
    part: str | None = None  # such as "page 3", in a file that has no lines

    @property
    def place(self) -> str:
        """Return the location for display, such as "notes.md:12" or "report.pdf, page 3"."""
        if self.file is None:
            return "the question"
        return f"{self.file}:{self.line}" if self.part is None else f"{self.file}, {self.part}"


@dataclass(frozen=True, slots=True)
class Candidate:
    """An answer that one or more of the model's tries gave, with the sources that support it."""

    answer: str
    sources: tuple[Source, ...] = ()


class Document(NamedTuple):
    name: str
    text: str


@dataclass(frozen=True)
class DocumentSet:
    """The documents of a question. It is empty if it came from a bundle that kept only the id."""

    id: str
    documents: tuple[Document, ...] = field(default=(), compare=False, repr=False)


def document_set(documents: Iterable[Document]) -> DocumentSet:
    """Return the documents as a `DocumentSet`, whose id is a hash of their names and texts."""
    listed = tuple(documents)
    return DocumentSet(digest([(each.name, digest(each.text)) for each in listed]), listed)


class Section(NamedTuple):
    """The offsets of one document in a combined text. `file` is None for the question itself."""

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
    """Yield the name, start and end of each document in a text of documents and a question.

    The text is one that `with_documents` made. The last section is the question, and has no name.
    """
    at = 0
    while (heading := _HEADING.match(text, at)) and heading.end() + int(heading[2]) < len(text):
        yield Section(heading[1], heading.end(), heading.end() + int(heading[2]))
        at = heading.end() + int(heading[2]) + 2
    yield Section(None, at, len(text))


def without_documents(text: str) -> str:
    """Return only the question from a text that `with_documents` made."""
    *_, question = sections_of(text)
    return text[question.start :]
