"""Finds what a call needs in a problem's text, so that it never has to be shown a long one."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from functools import cached_property

from factor.checking.reading.sentences import sentence_spans
from factor.records.sources import Source, sections_of

SHORT = 2_000  # characters of a text that is shown whole
_PASSAGE = 500  # characters, unless one sentence is longer
_PASSAGES_SHOWN = 3
_LONGEST_SENTENCE = 1_000  # a longer one is parted
_MOST_WORDS = 60  # of a query
_WORD = re.compile(r"[^\W_]+")
_WRAPPED = re.compile(r"(?<=[\w,])(?<!\|) *\n(?=[ \t]*[a-z(]|[ \t]*\d+(?![.)\d]))")
_PARAGRAPH = re.compile(r"\S(?:[^\n]|\n(?![ \t]*\n))*+")


class Index:
    """Of one problem's text, by SQLite's FTS5."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._paragraphs = list(_paragraphs(text))
        self.sentences = [sentence for paragraph in self._paragraphs for sentence in paragraph]
        own = [at for at, sentence in enumerate(self.sentences) if sentence.file is None]
        asks = (at for at in reversed(own) if self.sentences[at].text.endswith("?"))
        self.told = next(asks, own[-1])  # the sentences before the one that asks
        self.question = " ".join(sentence.text for sentence in self.sentences[self.told :])

    @cached_property
    def hash_numbers(self) -> set[str]:
        """As in "issue #12"."""
        return set(re.findall(r"#(\d+)", self._text))

    @property
    def is_short(self) -> bool:
        return len(self._text) <= SHORT

    def mentioning(self, name: str) -> list[int]:
        """The sentences that hold this name; or if it is in none, those most like it."""
        words = words_of(re.sub(r"(?i)^the |['’]s\b", "", name))
        found = _search(self._by_sentence, words, " AND ", len(self.sentences))
        if not name.istitle():
            return found or _search(self._by_sentence, words, " OR ", _PASSAGES_SHOWN)
        # Anna Smith is neither Anna Smith-Jones, nor an Anna who stands beside some Smith.
        spelled = re.compile(r"\b" + r"\W+".join(words) + r"\b(?!-\w)", re.IGNORECASE)
        return [at for at in found if spelled.search(self.sentences[at].text)] or found

    def passages(self, question: str) -> list[Source]:
        """Those that bear most on a question, in the order of the text."""
        if self.is_short:
            return self._passages
        found = _search(self._by_passage, words_of(question), " OR ", _PASSAGES_SHOWN)
        return [self._passages[at] for at in sorted(found)]

    @cached_property
    def _passages(self) -> list[Source]:
        passages: list[Source] = []
        asking = {id(sentence) for sentence in self.sentences[self.told :]}
        for paragraph in self._paragraphs:
            told = [sentence for sentence in paragraph if id(sentence) not in asking]
            passages += told[:1]
            for sentence in told[1:]:
                last = passages[-1]
                if len(last.text) + len(sentence.text) > _PASSAGE:
                    passages.append(sentence)
                else:
                    passages[-1] = Source(f"{last.text} {sentence.text}", last.file, last.line)
        return passages

    @cached_property
    def _by_sentence(self) -> sqlite3.Connection:
        return _indexed(self.sentences, "unicode61")  # with stems, "Ines" would be "in"

    @cached_property
    def _by_passage(self) -> sqlite3.Connection:
        return _indexed(self._passages, "porter unicode61")


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _paragraphs(text: str) -> Iterator[list[Source]]:
    """A sentence may run over the end of a line."""
    for file, start, end in sections_of(text):
        own = text[start:end]
        unwrapped = _WRAPPED.sub(lambda gap: " " * len(gap[0]), own)
        if "." not in own:  # a problem in symbols
            unwrapped = unwrapped.replace("; ", "\n ")
        line, counted = 1, 0
        for paragraph in _PARAGRAPH.finditer(own):
            sentences = []
            for begins, ends in sentence_spans(unwrapped, *paragraph.span()):
                begins = ends - len(own[begins:ends].lstrip())
                for at in range(begins, ends, _LONGEST_SENTENCE):
                    line, counted = line + own.count("\n", counted, at), at
                    words = own[at : min(ends, at + _LONGEST_SENTENCE)].split()
                    sentences.append(Source(" ".join(words), file, line))
            yield [sentence for sentence in sentences if sentence.text]


def _indexed(sources: Iterable[Source], tokenizer: str) -> sqlite3.Connection:
    sql = sqlite3.connect(":memory:", check_same_thread=False)
    sql.execute(f"CREATE VIRTUAL TABLE texts USING fts5(text, content='', tokenize='{tokenizer}')")
    rows = enumerate(source.text for source in sources)
    sql.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", rows)
    return sql


def _search(sql: sqlite3.Connection, words: list[str], joint: str, most: int) -> list[int]:
    """In quotes, a word such as NEAR is no operator."""
    query = joint.join(f'"{word}"' for word in list(dict.fromkeys(words))[:_MOST_WORDS])
    select = "SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY rank, rowid LIMIT ?"
    return [at for (at,) in sql.execute(select, (query, most))] if query else []
