"""Documents stand before their question in one text, and any place in it has a file and a line."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

# The length says where a document ends, so nothing in one can pass for the next one's heading.
_HEADING = re.compile(r"Document: ([^\n]+) \((\d+) characters\)\n")


@dataclass(frozen=True, slots=True)
class Source:
    """A sentence or a passage that an answer rests on."""

    text: str
    file: str | None = None  # None where it is in the question itself
    line: int = 1

    @property
    def place(self) -> str:
        return "the question" if self.file is None else f"{self.file}:{self.line}"


class Section(NamedTuple):
    file: str | None
    start: int
    end: int


def with_documents(question: str, documents: Mapping[str, str]) -> str:
    headed = (
        f"Document: {name} ({len(text)} characters)\n{text}" for name, text in documents.items()
    )
    return "\n\n".join([*headed, question])


def sections_of(text: str) -> Iterator[Section]:
    """Each document, and then the question."""
    at = 0
    while (heading := _HEADING.match(text, at)) and heading.end() + int(heading[2]) < len(text):
        yield Section(heading[1], heading.end(), heading.end() + int(heading[2]))
        at = heading.end() + int(heading[2]) + 2
    yield Section(None, at, len(text))


def without_documents(text: str) -> str:
    *_, question = sections_of(text)
    return text[question.start :]
