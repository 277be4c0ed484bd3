"""The evidence for a question: all of the text if that fits, or else what a search finds."""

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
_LONGEST_TOKEN = 6  # characters, on average, in any text that is worth counting


@dataclass(frozen=True, eq=False)
class Evidence:
    question: str
    index: Index
    pieces: Sequence[Piece]  # in the order of the documents

    @cached_property
    def text(self) -> str:
        """What the model is shown."""
        return "\n".join(self._lines())

    @property
    def is_whole(self) -> bool:
        """Whether every sentence and every row is shown."""
        is_all = len(self.pieces) == len(self.index.pieces)
        return is_all and not any(piece.is_summary for piece in self.pieces)

    @property
    def coverage(self) -> str:
        """Say how much was shown, for an answer that may have missed something."""
        if len(self.pieces) == len(self.index.pieces):
            return "a long table was shown only as a summary"
        share = sum(len(piece.text) for piece in self.pieces) / self.index.size
        return f"{'under 1' if share < 0.01 else min(99, round(100 * share))}% of the text was read"

    @property
    def passages(self) -> list[Passage]:
        return [block for block, _, _ in self.pieces if isinstance(block, Passage)]

    @property
    def tables(self) -> list[DocumentTable]:
        """The tables whose rows are shown."""
        return [
            e.block for e in self.pieces if isinstance(e.block, DocumentTable) and not e.is_summary
        ]

    @property
    def has_summaries(self) -> bool:
        return any(piece.is_summary for piece in self.pieces)

    def sources(self) -> Iterator[Source]:
        """Yield each sentence and each row that is shown."""
        for passage in self.passages:
            yield from passage.sentences
        for table in self.tables:
            header = table.rows[0].header if table.rows else ()
            yield from (replace(table.place, text=" | ".join(cells)) for cells in header)
            yield from (table.source_of(row, " | ".join(row.cells)) for row in table.rows)

    def holding(self, text: str) -> list[Source]:
        """Return the sentences and rows that hold these words in this order."""
        spelled = " ".join(words_of(text))
        holds = (f" {spelled} " in f" {' '.join(words_of(each.text))} " for each in self.sources())
        return list(compress(self.sources(), holds)) if spelled else []

    def _lines(self) -> Iterator[str]:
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
    """Return as much evidence for the query as fits in `most_tokens`, by the model's own count."""
    question, index = inquiry.question, inquiry.index

    async def excess_of(evidence: Evidence) -> float:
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
