"""Splits a text into paragraphs and tables. Tables are CSV, or lines with `|` between cells."""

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
from factor.lookup.documents.records import has_like_rows
from factor.lookup.documents.tables import DocumentTable, Row, rows_under_headers
from factor.records.sources import PLACE_LINE, Source

_LONGEST_SENTENCE = 1_000  # characters; a longer one is parted
_WRAPPED = re.compile(r"(?<=[\w,])(?<!\|) *\n(?=[ \t]*[a-z(]|[ \t]*\d+(?![.)\d]))")
_PARAGRAPH = re.compile(r"\S(?:[^\n]|\n(?![ \t]*\n))*+")
_ROW = r"(?:[ \t]*\|[^\n]*+|(?=[^\n]*? \|(?: |$))[^\n]*+)"
_TABLE = re.compile(rf"^{_ROW}(?:\n{_ROW})++", re.MULTILINE)
_RULE = re.compile(r"[\s|:+=]*--[-\s|:+=]*")
_HEADING = re.compile(r"#{1,6} +(.+)")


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


Block = Passage | DocumentTable


def blocks_of(file: str | None, text: str) -> list[Block]:
    """Return the blocks of a document, or with no `file`, of a question's own text."""
    mark, stem = decimal_mark_of(text), PurePath(file or "data").stem
    if file and is_delimited(file):
        rows = rows_under_headers(grid, mark) if (grid := delimited_rows(file, text)) else ()
        return [DocumentTable(stem, "", "", rows, Source("", file), mark)] if rows else []
    blocks: list[Block] = []
    heading, above = "", list[str]()  # the sentences since the last heading or table
    last_table = None  # its place in `blocks`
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
    """Return two tables as one, if the second goes on with the first on the next page."""
    if not (isinstance(first, DocumentTable) and first.rows and second.rows):
        return None
    last, next_row = first.rows[-1], second.rows[0]
    is_next_page = (next_row.part or "").startswith("page") and next_row.part != last.part
    is_repeated = next_row.header == last.header and has_like_rows(first)
    if not is_next_page or len(last.cells) != len(next_row.cells):
        return None
    rows = (*first.rows, *(row._replace(header=last.header) for row in second.rows))
    return replace(first, rows=rows) if is_repeated or not next_row.header else None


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
