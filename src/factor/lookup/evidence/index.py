"""Searches documents, or a problem's own text, by words. SQLite's FTS5 does the ranking."""

import re
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from factor.lookup.documents.blocks import Block, Passage, blocks_of
from factor.lookup.documents.records import Database
from factor.lookup.documents.tables import LONG_TABLE, DocumentTable
from factor.lookup.words import COMMON_WORDS, key_of, words_of
from factor.records.sources import DocumentSet, Source

_PASSAGE = 500  # characters, unless one sentence is longer
_ROWS_TOGETHER = 25  # a longer table is searched in pieces, each under its header
_MOST_WORDS = 60  # of a query
_LIKELIEST = 3  # sentences, for a name that none holds whole

_indexes: "WeakKeyDictionary[DocumentSet, Index]" = WeakKeyDictionary()


class Piece(NamedTuple):
    """The least that is shown of a document: a passage, some rows, or a table's summary."""

    block: Block
    text: str
    is_summary: bool = False


class Index:
    def __init__(self, blocks: Iterable[Block]) -> None:
        blocks = list(blocks)
        self.sentences = [s for each in blocks if isinstance(each, Passage) for s in each.sentences]
        self.database = Database(each for each in blocks if isinstance(each, DocumentTable))
        self.pieces = [piece for block in blocks for piece in self._pieces_of(block)]
        self.size = sum(len(piece.text) for piece in self.pieces)  # in characters
        self.has_tables = any(isinstance(each, DocumentTable) for each in blocks)
        self._lock = threading.Lock()  # several questions may be asked of it at once

    def prepare(self) -> None:
        """Build now what the first search would build."""
        self._search(self._by_piece, ["a"], " OR ", 1)

    def search(self, query: str, most: int) -> list[int]:
        """Return the places in `pieces` of those that bear most on the query, the best first."""
        words = [word for word in words_of(query) if word not in COMMON_WORDS]
        return self._search(self._by_piece, words, " OR ", most)

    def mentioning(self, name: str, *, or_likeliest: bool = True) -> list[int]:
        """Return the places in `sentences` of those that hold a name, or else are most like it."""
        words = key_of(name).split()
        found = self._search(self._by_sentence, words, " AND ", len(self.sentences))
        if not name.istitle():
            is_loose = or_likeliest and not found
            return self._search(self._by_sentence, words, " OR ", _LIKELIEST) if is_loose else found
        # Anna Smith is neither Anna Smith-Jones, nor an Anna who stands beside some Smith.
        spelled = re.compile(r"\b" + r"\W+".join(words) + r"\b(?!-\w)", re.IGNORECASE)
        return [at for at in found if spelled.search(self.sentences[at].text)] or found

    def _pieces_of(self, block: Block) -> Iterator[Piece]:
        if isinstance(block, Passage):
            for sentences in _short_runs(block.sentences):
                yield Piece(passage := replace(block, sentences=sentences), passage.text)
            return
        records = self.database.records.get(block)
        if records is not None and len(block.rows) > LONG_TABLE:
            yield Piece(block, records.summary, is_summary=True)
            return
        is_whole = len(block.rows) <= LONG_TABLE
        step = LONG_TABLE if is_whole else _ROWS_TOGETHER
        for at in range(0, len(block.rows), step):
            part = block if is_whole else replace(block, rows=block.rows[at : at + step])
            yield Piece(part, "\n".join(part.lines()))

    @cached_property
    def _by_sentence(self) -> sqlite3.Connection:
        # With stems, "Ines" would be "in".
        return _indexed((each.text for each in self.sentences), "ascii")

    @cached_property
    def _by_piece(self) -> sqlite3.Connection:
        texts = (
            f"{block.heading} {block.caption if isinstance(block, DocumentTable) else ''} {text}"
            for block, text, _ in self.pieces
        )
        return _indexed(texts, "porter ascii")

    def _search(
        self, sql: sqlite3.Connection, words: list[str], joint: str, most: int
    ) -> list[int]:
        # In quotes, a word such as NEAR is no operator.
        query = joint.join(f'"{word}"' for word in list(dict.fromkeys(words))[:_MOST_WORDS])
        select = "SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY rank, rowid LIMIT ?"
        with self._lock:
            return [at for (at,) in sql.execute(select, (query, most))] if query else []


@dataclass(frozen=True)
class Inquiry:
    """A question, and the index of all that it is asked about."""

    question: str
    index: Index


def index_of(documents: DocumentSet) -> Index:
    """Return the index of these documents, which is built once and kept for as long as they are."""
    if (index := _indexes.get(documents)) is None:
        blocks = (block for name, text in documents.documents for block in blocks_of(name, text))
        index = _indexes[documents] = Index(blocks)
    return index


def is_indexed(documents: DocumentSet) -> bool:
    return documents in _indexes


def parted(text: str, documents: DocumentSet | None) -> Inquiry:
    """Part what a problem asks from what it tells. With documents, all of its text is asked.

    Without them, the question runs from the last sentence that ends in a question mark.
    """
    if documents is not None:
        return Inquiry(" ".join(text.split()), index_of(documents))
    blocks = blocks_of(None, text)
    sentences = [s for block in blocks if isinstance(block, Passage) for s in block.sentences]
    asks = (at for at in reversed(range(len(sentences))) if sentences[at].text.endswith("?"))
    asking = sentences[next(asks, -1) :]
    asked = set(map(id, asking))
    told = (_without(block, asked) for block in blocks)
    question = " ".join(sentence.text for sentence in asking)
    return Inquiry(question, Index(block for block in told if block is not None))


def _without(block: Block, sentences: set[int]) -> Block | None:
    if isinstance(block, DocumentTable):
        return block
    kept = tuple(each for each in block.sentences if id(each) not in sentences)
    return replace(block, sentences=kept) if kept else None


def _short_runs(sentences: Iterable[Source]) -> Iterator[tuple[Source, ...]]:
    run: list[Source] = []
    size = 0
    for sentence in sentences:
        if run and size + len(sentence.text) > _PASSAGE:
            yield tuple(run)
            run, size = [], 0
        run.append(sentence)
        size += len(sentence.text) + 1
    yield tuple(run)


def _indexed(texts: Iterable[str], tokenizer: str) -> sqlite3.Connection:
    """The texts go through `words_of`, as queries do, since FTS5 folds case in another way."""
    sql = sqlite3.connect(":memory:", check_same_thread=False)
    sql.execute(f"CREATE VIRTUAL TABLE texts USING fts5(text, content='', tokenize='{tokenizer}')")
    rows = enumerate(text if text.isascii() else " ".join(words_of(text)) for text in texts)
    sql.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", rows)
    return sql
