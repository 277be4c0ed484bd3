"""This module represents a document's table, and labels each number by row, section and column."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from factor.checking.answers.quantities import Quantity
from factor.checking.answers.scales import scale_named_in
from factor.lookup.documents.numbers import DecimalMark, quantity_of, with_scale
from factor.lookup.documents.scales import is_in_percent, scale_of
from factor.records.sources import Source

YEAR = re.compile(r"(?:19|20)\d\d")
LONG_TABLE = 50  # rows; a longer table is not shown whole
_MOST_HEADER_ROWS = 6


class Row(NamedTuple):
    """One row of a table, with its location and the header and section that it falls under."""

    cells: tuple[str, ...]
    line: int
    section: str = ""  # the label of the last row above it that has no other cell
    header: tuple[tuple[str, ...], ...] = ()  # the rows that name its columns
    part: str | None = None  # the page, sheet or other part of the file that it is in


class Cell(NamedTuple):
    """A number in a table, with the labels that say what it is."""

    quantity: Quantity
    source: Source
    row_label: str
    section: str
    column_label: str
    is_sign_a_convention: bool  # all of its row is negative, as costs are in many accounts


@dataclass(frozen=True, eq=False)
class DocumentTable:
    """A table found in a document, with its caption, the heading above it, and its data rows."""

    name: str  # what a query calls it
    caption: str
    heading: str
    rows: tuple[Row, ...]
    place: Source  # of its first row
    mark: DecimalMark

    @cached_property
    def cells(self) -> list[Cell]:
        """Return each cell after the first column that holds one number, with its labels."""
        return [cell for row in self.rows for cell in self._cells_of(row)]

    def source_of(self, row: Row, text: str) -> Source:
        """Return a `Source` that cites `text` at this row's location in the document."""
        return replace(self.place, text=text, line=row.line, part=row.part)

    def lines(self) -> Iterator[str]:
        """Yield the table as lines of text, with a header or section label wherever one changes."""
        above = Row((), 0)
        for row in self.rows:
            if row.header != above.header:
                yield from map(_joined, row.header)
            if row.section and row.section != above.section:
                yield row.section
            yield _joined(row.cells)
            above = row

    def _cells_of(self, row: Row) -> Iterator[Cell]:
        """Yield a labelled `Cell` for each number in the row, apart from the first column."""
        numbers = [quantity_of(cell, self.mark) for cell in row.cells]
        texts = [cell for cell, n in zip(row.cells[1:], numbers[1:], strict=True) if n is None]
        label = " ".join(filter(None, (row.cells[0], *texts)))
        signs = [each.value < 0 for each in numbers[1:] if each and each.value]
        columns = column_labels(row.header, len(row.cells))
        for at, number in enumerate(numbers):
            if at and number is not None:
                named = ", ".join(filter(None, (label or row.section, columns[at])))
                quantity = self._as_labelled(number, row, columns[at])
                scale = f" {quantity.scale}" if quantity.scale != number.scale else ""
                source = self.source_of(row, f"{named}: {row.cells[at]}{scale}")
                is_convention = sum(each is not None for each in numbers[1:]) > 1 and all(signs)
                yield Cell(quantity, source, label, row.section, columns[at], is_convention)

    def _as_labelled(self, number: Quantity, row: Row, column: str) -> Quantity:
        """Return a cell's number with the percent sign or the scale that its labels give it."""
        own = (row.cells[0], column, row.section)
        if not number.unit and any(map(is_in_percent, own)):
            return number._replace(unit="%")
        corner = " ".join(each[0] for each in row.header)
        return with_scale(number, scale_of(own, (*own, corner, self.caption, self.heading)))


def rows_under_headers(grid: Sequence[Row], mark: DecimalMark) -> tuple[Row, ...]:
    """Return a grid's data rows, each with the header and section label that apply to it.

    The header is normally the rows above the first that holds a number. A later row of years begins
    a new header. `mark` is the document's decimal mark.
    """
    width = max(len(row.cells) for row in grid)
    grid = [row._replace(cells=row.cells + ("",) * (width - len(row.cells))) for row in grid]
    start = _length_of_header(grid, mark)
    header, section, rows = tuple(row.cells for row in grid[:start]), "", []
    has_years = any(YEAR.search(cell) for row in header for cell in row)
    # In a long list, a row with one cell is a record with gaps.
    has_sections = has_years or len(grid) <= LONG_TABLE
    for row, below in zip(grid[start:], [*grid[start + 1 :], None], strict=True):
        if has_sections and not any(row.cells[1:]) and below and any(below.cells[1:]):
            section = row.cells[0]
        elif has_years and below and _names_years(row):
            header, section = (row.cells,), ""
        else:
            rows.append(row._replace(section=section, header=header))
    return tuple(rows)


def _length_of_header(grid: Sequence[Row], mark: DecimalMark) -> int:
    """Return how many rows at the top of a grid form its header."""
    length = min(1, len(grid) - 1)  # if no row near the top holds a number
    for at, row in enumerate(grid[:_MOST_HEADER_ROWS]):
        follows_a_whole_header = at and all(grid[at - 1].cells) and row.cells[0]
        is_a_label = any(map(scale_named_in, row.cells)) or any(map(YEAR.fullmatch, row.cells))
        if _holds_data(row, mark) or (follows_a_whole_header and not is_a_label):
            length = at
            break
    while length and not any(grid[length - 1].cells[1:]):
        length -= 1  # that row is the first section's label
    return length


def column_labels(header: Sequence[Sequence[str]], width: int) -> list[str]:
    """Return each column's name, made by joining its cells from all the header rows.

    An empty header cell may take a neighbour's text, as if the two were one merged cell.
    """
    spanned = [[row[0], *_spread(row[1:])] for row in header]
    return [" ".join(filter(None, (row[at] for row in spanned))) for at in range(width)]


def _spread(cells: Sequence[str]) -> list[str]:
    """Fill each empty cell of a header row with the text of the merged cell that spans it."""
    filled = [at for at, cell in enumerate(cells) if cell]
    if not filled:
        return list(cells)
    span, rest = divmod(len(cells), len(filled))
    if not rest and all(at // span == turn for turn, at in enumerate(filled)):
        return [cells[at] for at in filled for _ in range(span)]  # each may be centred
    return [
        cells[max((e for e in filled if e <= at), default=filled[0])] for at in range(len(cells))
    ]


def _holds_data(row: Row, mark: DecimalMark) -> bool:
    """Return whether a row has a non-zero number after its first cell, other than years."""
    cells = (cell for cell in row.cells[1:] if not YEAR.match(cell) and "'000" not in cell)
    has_number = any((found := quantity_of(cell, mark)) and found.value for cell in cells)
    return has_number and not _names_years(row)


def _names_years(row: Row) -> bool:
    """Return whether a row is a header of years, such as `| 2023 | 2024`."""
    filled = [cell for cell in row.cells[1:] if cell]
    years = [int(cell) for cell in filled if len(cell) == 4 and YEAR.match(cell)]
    is_a_series = len(set(years)) > 1 and max(years) - min(years) < len(years)
    return bool(years) and (is_a_series or (not row.cells[0] and len(years) == len(filled)))


def _joined(cells: Sequence[str]) -> str:
    """Return the cells as one line, with " | " between them."""
    return " | ".join(cells).strip()
