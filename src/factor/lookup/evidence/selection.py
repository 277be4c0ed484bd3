"""This module selects the evidence for a question: all the text if it fits, or search results."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

from factor.lookup.documents.blocks import Passage
from factor.lookup.documents.tables import DocumentTable
from factor.lookup.evidence.index import Index, Inquiry, Piece
from factor.lookup.words import words_of
from factor.records.sources import Source

_MOST_FOUND = 40  # pieces; those that rank lower seldom share more than a word with the question
_LONGEST_TOKEN = 6  # most characters per token, on average; longer text is assumed not to fit


@dataclass(frozen=True, eq=False)
class Evidence:
    """The parts of the documents that the model is shown for one question."""

    question: str
    index: Index
    pieces: Sequence[Piece]  # in the order of the documents

    @cached_property
    def text(self) -> str:
        """Return the evidence as the text that goes into the prompt."""
        return "\n".join(self._lines())

    @property
    def is_whole(self) -> bool:
        """Return whether the model is shown every sentence and every row of the documents."""
        is_all = len(self.pieces) == len(self.index.pieces)
        return is_all and not any(piece.is_summary for piece in self.pieces)

    @property
    def coverage(self) -> str:
        """Return a warning that the model saw only part of the documents.

        An example is "40% of the text was read". Call it only if something was left out.
        """
        if len(self.pieces) == len(self.index.pieces):
            return "a long table was shown only as a summary"
        share = sum(len(piece.text) for piece in self.pieces) / self.index.size
        return f"{'under 1' if share < 0.01 else min(99, round(100 * share))}% of the text was read"

    @property
    def passages(self) -> list[Passage]:
        """Return the passages of prose that the model is shown."""
        return [block for block, _, _ in self.pieces if isinstance(block, Passage)]

    @property
    def tables(self) -> list[DocumentTable]:
        """Return the tables whose rows the model is shown, leaving out summarised ones."""
        return [
            e.block for e in self.pieces if isinstance(e.block, DocumentTable) and not e.is_summary
        ]

    @property
    def has_summaries(self) -> bool:
        """Return whether any long table is shown as a summary, in place of its rows."""
        return any(piece.is_summary for piece in self.pieces)

    def sources(self) -> Iterator[Source]:
        """Yield each sentence and table row that the model is shown, with its location."""
        for passage in self.passages:
            yield from passage.sentences
        for table in self.tables:
            header = table.rows[0].header if table.rows else ()
            yield from (replace(table.place, text=" | ".join(cells)) for cells in header)
            yield from (table.source_of(row, " | ".join(row.cells)) for row in table.rows)

    def holding(self, text: str) -> list[Source]:
        """Return the shown sentences and rows that contain the words of `text` as a phrase."""
        spelled = " ".join(words_of(text))
        holds = (f" {spelled} " in f" {' '.join(words_of(each.text))} " for each in self.sources())
        return list(compress(self.sources(), holds)) if spelled else []

    def _lines(self) -> Iterator[str]:
        """Yield the lines of retrieved text that go into the model's prompt.

        Each chunk comes after its file name, heading and caption, unless those were already shown.
        """
        file, shown = None, set[str]()
        for block, text, is_summary in self.pieces:
            if block.place.file != file:
                file, shown = block.place.file, set()
                yield f"Document: {file}"
            caption = block.caption if isinstance(block, DocumentTable) else ""
            yield from (each for each in (block.heading, caption) if each and each not in shown)
            records = (
                self.index.database.records.get(block) if isinstance(block, DocumentTable) else None
            )
            if records is not None and not is_summary and file is not None:
                yield f"Table {records.name}:"
            yield text
            shown |= {block.heading, caption}
            if isinstance(block, Passage):
                shown |= {text for e in block.sentences for text in (e.text, e.text.lstrip("# "))}


async def evidence_for(
    inquiry: Inquiry, query: str, most_tokens: int, count: Callable[[str], Awaitable[int]]
) -> Evidence:
    """Return all the indexed text if it fits in `most_tokens`, or else the best matches that fit.

    `query` is what to search for, and `count` counts a text's tokens with the model's tokenizer.
    """
    question, index = inquiry.question, inquiry.index

    async def excess_of(evidence: Evidence) -> float:
        """Return the evidence's tokens divided by the budget, or 0 if it is too short to count."""
        is_surely_short = len(evidence.text.encode()) <= most_tokens  # no token is under a byte
        return 0 if is_surely_short else await count(evidence.text) / most_tokens

    if index.size <= most_tokens * _LONGEST_TOKEN:
        whole = Evidence(question, index, index.pieces)
        if await excess_of(whole) <= 1:
            return whole
    found = await asyncio.to_thread(index.search, query, _MOST_FOUND)
    while True:
        evidence = Evidence(question, index, [index.pieces[at] for at in sorted(found)])
        if (excess := await excess_of(evidence)) <= 1:
            return evidence
        found = found[: int(len(found) / excess)]
