"""This module splits a document's text into blocks, which are paragraphs and tables.

A table is a CSV or TSV file, or consecutive lines with `|` between cells.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import PurePath
from typing import Any

from factor.checking.answers.scales import scale_named_in
from factor.checking.reading.sentences import sentence_spans
from factor.lookup.documents.delimited import delimited_rows, is_delimited
from factor.lookup.documents.numbers import DecimalMark, decimal_mark_of
from factor.lookup.documents.records import has_uniform_rows
from factor.lookup.documents.tables import DocumentTable, Row, rows_under_headers
from factor.records.sources import PLACE_LINE, Source

_LONGEST_SENTENCE = 1_000  # characters; a longer one is split
_WRAPPED = re.compile(r"(?<=[\w,])(?<!\|) *\n(?=[ \t]*[a-z(]|[ \t]*\d+(?![.)\d]))")
_PARAGRAPH = re.compile(r"\S(?:[^\n]|\n(?![ \t]*\n))*+")
_ROW = r"(?:[ \t]*\|[^\n]*+|(?=[^\n]*? \|(?: |$))[^\n]*+)"
_TABLE = re.compile(rf"^{_ROW}(?:\n{_ROW})++", re.MULTILINE)
_RULE = re.compile(r"[\s|:+=]*--[-\s|:+=]*")
_HEADING = re.compile(r"#{1,6} +(.+)")


@dataclass(frozen=True, eq=False)
class Passage:
    """Consecutive sentences of a paragraph, with their heading and the text's decimal mark."""

    sentences: tuple[Source, ...]
    heading: str
    mark: DecimalMark

    @property
    def text(self) -> str:
        """Return the passage's sentences joined by spaces."""
        return " ".join(sentence.text for sentence in self.sentences)

    @property
    def place(self) -> Source:
        """Return the first sentence, whose file and line give the passage's location."""
        return self.sentences[0]


Block = Passage | DocumentTable


def blocks_of(file: str | None, text: str) -> list[Block]:
    """Split a document's text into paragraphs and tables, each with its location and heading.

    `file` is the document's name, or None if the text comes from the question itself.
    """
    mark, stem = decimal_mark_of(text), PurePath(file or "data").stem
    if file and is_delimited(file):
        rows = rows_under_headers(grid, mark) if (grid := delimited_rows(file, text)) else ()
        return [DocumentTable(stem, "", "", rows, Source("", file), mark)] if rows else []
    blocks: list[Block] = []
    heading, above = "", list[str]()  # the sentences since the last heading or table
    last_table = None  # its index in `blocks`
    for label, part in _parts(text):
        for found in _paragraphs_and_grids(part):
            placed = [(_placed(file, label, line), each) for line, each in found]
            if isinstance(found[0][1], str):
                blocks.append(
                    Passage(tuple(replace(at, text=e) for at, e in placed), heading, mark)
                )
                for _, sentence in found:
                    title = _HEADING.match(sentence)
                    heading = title[1] if title else heading
                    above = [] if title else [*filter(scale_named_in, above[-2:]), sentence]
                continue
            rows = rows_under_headers([Row(e, at.line, part=at.part) for at, e in placed], mark)
            caption = next(filter(scale_named_in, reversed(above)), "".join(above[-1:]))
            table, above = (
                DocumentTable(heading or stem, caption, heading, rows, placed[0][0], mark),
                [],
            )
            if last_table is not None and (whole := _continued(blocks[last_table], table)):
                blocks[last_table] = whole
            else:
                blocks.append(table)
                last_table = len(blocks) - 1
    return blocks


def _continued(first: Block, second: DocumentTable) -> DocumentTable | None:
    """Return two tables merged, if the second continues the first on a later page, or else None."""
    if not (isinstance(first, DocumentTable) and first.rows and second.rows):
        return None
    last, next_row = first.rows[-1], second.rows[0]
    is_next_page = (next_row.part or "").startswith("page") and next_row.part != last.part
    is_repeated = next_row.header == last.header and has_uniform_rows(first)
    if not is_next_page or len(last.cells) != len(next_row.cells):
        return None
    rows = (*first.rows, *(row._replace(header=last.header) for row in second.rows))
    return replace(first, rows=rows) if is_repeated or not next_row.header else None


def _parts(text: str) -> Iterator[tuple[str, str]]:
    """Split a text at its location markers, and yield (label, text) for each page, sheet or part.

    The label is "" for the text before the first marker.
    """
    pieces = ["", *PLACE_LINE.split(text)]
    return zip(pieces[::2], pieces[1::2], strict=True)


def _placed(file: str | None, label: str, line: int) -> Source:
    """Return a `Source` that records only a location: file, line, and a label such as "page 2".

    A label of only digits is itself the line number, and replaces `line`.
    """
    if label.isdecimal():
        return Source("", file, int(label))
    return Source("", file, line, label or None)


def _paragraphs_and_grids(text: str) -> Iterator[list[tuple[int, Any]]]:
    """Yield each paragraph and each `|` table in a text, in order.

    A paragraph is a list of (line number, sentence), and a table is a list of (line number, cells).
    """
    at, line = 0, 1
    if "|" in text:
        for table in _TABLE.finditer(text):
            yield from _paragraphs(text[at : table.start()], line)
            line += text.count("\n", at, table.start())
            if grid := _piped_rows(table[0], line):
                yield grid
            at, line = table.end(), line + table[0].count("\n")
    yield from _paragraphs(text[at:], line)


def _paragraphs(text: str, line: int) -> Iterator[list[tuple[int, str]]]:
    """Yield each paragraph as a list of (line number, sentence). The text starts at `line`."""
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
    """Parse a table with `|` between cells into (line number, cells) for each non-empty row.

    Unlike in Markdown, the `---` line under the header is optional.
    """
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
    """Return a cell's visible text, without Markdown's emphasis, links and escapes."""
    if re.search(r"[*`\\\[&]|__", cell):
        tokens = _markdown().parseInline(cell)[0].children
        cell = "".join(each.content for each in tokens if each.type in ("text", "code_inline"))
    return " ".join(cell.split())


@cache
def _markdown() -> Any:
    """Return the shared Markdown parser, which is imported on first use."""
    from markdown_it import MarkdownIt

    return MarkdownIt()
