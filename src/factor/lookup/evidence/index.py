"""This module searches documents, or a problem's own text, by keyword, using SQLite's FTS5."""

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
_LIKELIEST = 3  # how many sentences to return if none has every word of a name

_indexes: "WeakKeyDictionary[DocumentSet, Index]" = WeakKeyDictionary()


class Piece(NamedTuple):
    """The unit of retrieval: a short passage, some rows of a table, or a table's summary."""

    block: Block
    text: str
    is_summary: bool = False


class Index:
    """A full-text index of passages and tables, with a SQL database of the tables of records."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        blocks = list(blocks)
        self.sentences = [s for each in blocks if isinstance(each, Passage) for s in each.sentences]
        self.database = Database(each for each in blocks if isinstance(each, DocumentTable))
        self.pieces = [piece for block in blocks for piece in self._pieces_of(block)]
        self.size = sum(len(piece.text) for piece in self.pieces)  # in characters
        self.has_tables = any(isinstance(each, DocumentTable) for each in blocks)
        self._lock = threading.Lock()  # several questions may be asked of it at once

    def prepare(self) -> None:
        """Build the search index now, so that the first search does not have to."""
        self._search(self._by_piece, ["a"], " OR ", 1)

    def search(self, query: str, most: int) -> list[int]:
        """Search the documents' text chunks, and return up to `most` matches, the best first.

        Each match is a position in the list `self.pieces`.
        """
        words = [word for word in words_of(query) if word not in COMMON_WORDS]
        return self._search(self._by_piece, words, " OR ", most)

    def mentioning(self, name: str, *, or_likeliest: bool = True) -> list[int]:
        """Return the indices in `sentences` of the sentences that contain every word of `name`.

        If there are none and `or_likeliest` is set, return the few best partial matches, unless the
        name is a proper name in title case.
        """
        words = key_of(name).split()
        found = self._search(self._by_sentence, words, " AND ", len(self.sentences))
        if not name.istitle():
            is_loose = or_likeliest and not found
            return self._search(self._by_sentence, words, " OR ", _LIKELIEST) if is_loose else found
        # Prefer the exact name: "Anna Smith" is not "Anna Smith-Jones", or "Anna and Bob Smith".
        spelled = re.compile(r"\b" + r"\W+".join(words) + r"\b(?!-\w)", re.IGNORECASE)
        return [at for at in found if spelled.search(self.sentences[at].text)] or found

    def _pieces_of(self, block: Block) -> Iterator[Piece]:
        """Split a passage or table into chunks for search, and yield them.

        A long table that can be queried with SQL gives just one chunk, which is its summary.
        """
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
        """Return the full-text index with one entry for each sentence, without stemming."""
        # Stemming would turn the name "Ines" into "in".
        return _indexed((each.text for each in self.sentences), "ascii")

    @cached_property
    def _by_piece(self) -> sqlite3.Connection:
        """Return a SQLite full-text index of the documents' chunks, with word stemming.

        Each chunk is indexed together with its heading and any table caption.
        """
        texts = (
            f"{block.heading} {block.caption if isinstance(block, DocumentTable) else ''} {text}"
            for block, text, _ in self.pieces
        )
        return _indexed(texts, "porter ascii")

    def _search(
        self, sql: sqlite3.Connection, words: list[str], joint: str, most: int
    ) -> list[int]:
        """Return the row ids of the best `most` matches for the words. `joint` is AND or OR."""
        # In quotes, a word such as NEAR is no operator.
        query = joint.join(f'"{word}"' for word in list(dict.fromkeys(words))[:_MOST_WORDS])
        select = "SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY rank, rowid LIMIT ?"
        with self._lock:
            return [at for (at,) in sql.execute(select, (query, most))] if query else []


@dataclass(frozen=True)
class Inquiry:
    """A question, with the index of the text in which to look for its answer."""

    question: str
    index: Index


def index_of(documents: DocumentSet) -> Index:
    """Return the index of these documents. It is built once, and cached while they are in use."""
    if (index := _indexes.get(documents)) is None:
        blocks = (block for name, text in documents.documents for block in blocks_of(name, text))
        index = _indexes[documents] = Index(blocks)
    return index


def is_indexed(documents: DocumentSet) -> bool:
    """Return whether the index of these documents has already been built."""
    return documents in _indexes


def parted(text: str, documents: DocumentSet | None) -> Inquiry:
    """Split a problem into its question, and a search index of the text that may answer it.

    If `documents` are given, they are indexed and the whole `text` is the question. Otherwise the
    question starts at the last sentence that ends in a question mark (or else at the last
    sentence), and the rest of `text` is indexed.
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
    """Return the block without the sentences whose `id()` is given, or None if nothing is left."""
    if isinstance(block, DocumentTable):
        return block
    kept = tuple(each for each in block.sentences if id(each) not in sentences)
    return replace(block, sentences=kept) if kept else None


def _short_runs(sentences: Iterable[Source]) -> Iterator[tuple[Source, ...]]:
    """Group consecutive sentences into chunks of about `_PASSAGE` characters at most."""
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
    """Return an in-memory FTS5 index of the texts, in which a text's row id is its position.

    Non-ASCII texts go through `words_of`, as queries do, since FTS5 folds case in another way.
    """
    sql = sqlite3.connect(":memory:", check_same_thread=False)
    sql.execute(f"CREATE VIRTUAL TABLE texts USING fts5(text, content='', tokenize='{tokenizer}')")
    rows = enumerate(text if text.isascii() else " ".join(words_of(text)) for text in texts)
    sql.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", rows)
    return sql
