"""Splits a text into paragraphs and tables. Tables are CSV, or lines with `|` between cells."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import PurePath
from typing import Any

from factor.checking.reading.sentences import sentence_spans
from factor.errors import FactorError
from factor.lookup.documents.numbers import DecimalMark, decimal_mark_of
from factor.lookup.documents.tables import Row, Table, rows_under_headers
from factor.records.sources import PLACE_LINE, Source

_LONGEST_SENTENCE = 1_000  # characters; a longer one is parted
_WRAPPED = re.compile(r"(?<=[\w,])(?<!\|) *\n(?=[ \t]*[a-z(]|[ \t]*\d+(?![.)\d]))")
_PARAGRAPH = re.compile(r"\S(?:[^\n]|\n(?![ \t]*\n))*+")
_ROW = r"(?:[ \t]*\|[^\n]*+|(?=[^\n]*? \|(?: |$))[^\n]*+)"
_TABLE = re.compile(rf"^{_ROW}(?:\n{_ROW})++", re.MULTILINE)
_RULE = re.compile(r"[\s|:+=]*--[-\s|:+=]*")
_HEADING = re.compile(r"#{1,6} +(.+)")
_DELIMITERS = "\t;,|"


@dataclass(frozen=True, eq=False)
class Passage:
    """Sentences that stand together in one paragraph."""

    sentences: tuple[Source, ...]
    heading: str
    mark: DecimalMark

    @property
    def text(self) -> str:
        return " ".join(sentence.text for sentence in self.sentences)

    @property
    def place(self) -> Source:
        return self.sentences[0]


Block = Passage | Table


def blocks_of(file: str | None, text: str) -> Iterator[Block]:
    """Yield the blocks of a document, or with no `file`, of a question's own text."""
    mark, stem = decimal_mark_of(text), PurePath(file or "data").stem
    if file and file.lower().endswith((".csv", ".tsv")):
        if grid := _delimited_rows(file, text):
            yield Table(stem, "", "", rows_under_headers(grid, mark), Source("", file), mark)
        return
    heading = caption = ""
    for label, part in _parts(text):
        for found in _paragraphs_and_grids(part):
            placed = [(_placed(file, label, line), each) for line, each in found]
            if isinstance(found[0][1], str):
                sentences = tuple(replace(place, text=each) for place, each in placed)
                yield Passage(sentences, heading, mark)
                titles = (_HEADING.match(each.text) for each in reversed(sentences))
                heading = next((title[1] for title in titles if title), heading)
                caption = "" if _HEADING.match(sentences[-1].text) else sentences[-1].text
            else:
                rows = rows_under_headers([Row(cells, at.line) for at, cells in placed], mark)
                yield Table(heading or stem, caption, heading, rows, placed[0][0], mark)
                caption = ""


def _parts(text: str) -> Iterator[tuple[str, str]]:
    """Yield each page, sheet or other part of a text, after the label of its place."""
    pieces = ["", *PLACE_LINE.split(text)]
    return zip(pieces[::2], pieces[1::2], strict=True)


def _placed(file: str | None, label: str, line: int) -> Source:
    if label.isdecimal():
        return Source("", file, int(label))
    return Source("", file, line, label or None)


def _paragraphs_and_grids(text: str) -> Iterator[list[tuple[int, Any]]]:
    """Yield a paragraph as its sentences and a table as its rows' cells, each after its line."""
    at, line = 0, 1
    for table in _TABLE.finditer(text) if "|" in text else ():
        yield from _paragraphs(text[at : table.start()], line)
        line += text.count("\n", at, table.start())
        if grid := _piped_rows(table[0], line):
            yield grid
        at, line = table.end(), line + table[0].count("\n")
    yield from _paragraphs(text[at:], line)


def _paragraphs(text: str, line: int) -> Iterator[list[tuple[int, str]]]:
    # A sentence may run over the end of a line.
    unwrapped = _WRAPPED.sub(lambda gap: " " * len(gap[0]), text)
    if "." not in text:  # a problem in symbols
        unwrapped = unwrapped.replace("; ", "\n ")
    counted = 0
    for paragraph in _PARAGRAPH.finditer(text):
        sentences = []
        for begins, ends in sentence_spans(unwrapped, *paragraph.span()):
            begins = ends - len(text[begins:ends].lstrip())
            for at in range(begins, ends, _LONGEST_SENTENCE):
                line, counted = line + text.count("\n", counted, at), at
                if words := text[at : min(ends, at + _LONGEST_SENTENCE)].split():
                    sentences.append((line, " ".join(words)))
        if sentences:
            yield sentences


def _piped_rows(text: str, first_line: int) -> list[tuple[int, tuple[str, ...]]]:
    """Return the cells of each row. Unlike Markdown's, the table needs no rule under its header."""
    lines = [line.strip() for line in text.split("\n")]
    if all(line.startswith("|") for line in lines):
        lines = [line[1:].removesuffix("|") for line in lines]
    rows = (
        (number, tuple(map(_cell_text, re.split(r"(?<!\\)\|", line))))
        for number, line in enumerate(lines, first_line)
        if not (_RULE.fullmatch(line) and number <= first_line + 1)
    )
    return [(number, cells) for number, cells in rows if any(cells)]


def _cell_text(cell: str) -> str:
    """Return a cell as it looks, without Markdown's emphasis, links and escapes."""
    if re.search(r"[*`\\\[&]|__", cell):
        tokens = _markdown().parseInline(cell)[0].children
        cell = "".join(each.content for each in tokens if each.type in ("text", "code_inline"))
    return " ".join(cell.split())


@cache
def _markdown() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt()


def _delimited_rows(file: str, text: str) -> list[Row]:
    """Return the rows of CSV, under the delimiter that gives most of its first rows one width."""

    def likeliness(delimiter: str) -> tuple[int, int]:
        start = text[:20_000].split("\n")[:30]
        widths = [len(cells) for cells in csv.reader(start, delimiter=delimiter) if len(cells) > 1]
        return max(((widths.count(width), width) for width in widths), default=(0, 0))

    text = re.sub(r"\Asep=.\n", "\n", text)
    delimiter = max(_DELIMITERS, key=likeliness)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                rows.append(Row(tuple(" ".join(cell.split()) for cell in cells), line))
            line = reader.line_num + 1
    except csv.Error as error:
        raise FactorError(f"{file}, line {line}: it cannot be read as CSV ({error}).") from None
    return rows
