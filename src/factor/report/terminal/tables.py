"""Lays out a table for a terminal, so that it fits in 80 columns."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from rich.cells import cell_len
from rich.table import Table as Grid
from rich.text import Text

from factor.report.tables import Table
from factor.report.terminal.lines import WIDTH, Line, make_console, wrapped

_GAP = 2
_SHORT_HEADING = 6  # characters that stay on one line, however narrow the cells
_LEAST_NAME = 6  # columns kept for the names; a longer name can take a line of its own


class _Column(NamedTuple):
    heading: list[str]  # its lines
    cells: list[str]
    is_text: bool

    @property
    def width(self) -> int:
        """Return the width, in terminal cells, of the column's widest heading or value."""
        return max(map(cell_len, (*self.heading, *self.cells)))


def table_lines(table: Table) -> list[Line]:
    """Return the table as lines. Columns that do not fit follow below, with the first repeated."""
    first, *others = (_column(table, key) for key in table.columns)
    first_width = min(first.width, _LEAST_NAME) if first.is_text else first.width
    lines = wrapped(table.title, "bold")
    for number, part in enumerate(_parts(others, WIDTH - first_width)):
        if number:
            lines.append(Line())
        lines += _part_lines(table, first, part, has_remarks=number == 0)
    return lines + [line for note in table.notes for line in wrapped(note, "dim")]


def _column(table: Table, key: str) -> _Column:
    """Return the column `key` as text, with its heading folded onto at most two lines."""
    cells = [table.cell(row, key) for row in table.rows]
    heading = table.columns[key].lower()
    if table.has_values(f"{key}_paper"):
        published = ["paper", *(table.cell(row, f"{key}_paper") for row in table.rows)]
        width = max(map(len, published))
        pairs = zip(["ours", *cells], published, strict=True)
        under, *cells = (f"{ours} {theirs:>{width}}" for ours, theirs in pairs)
        return _Column([heading, under], cells, is_text=False)
    widths = count(max([_SHORT_HEADING, *map(cell_len, cells)]))
    folded = (
        textwrap.wrap(heading, w, break_long_words=False, break_on_hyphens=False) for w in widths
    )
    two_lines = next(each for each in folded if len(each) <= 2)
    return _Column(two_lines or [""], cells, table.format_of(key) == "text")


def _parts(columns: Sequence[_Column], width: int) -> list[list[_Column]]:
    """Return the columns in consecutive groups that each fit in `width`."""
    parts: list[list[_Column]] = [[]]
    for column in columns:
        if parts[-1] and _width([*parts[-1], column]) > width:
            parts.append([])
        parts[-1].append(column)
    return parts


def _width(columns: Sequence[_Column]) -> int:
    """Return how many terminal cells the columns take up, with the gaps between them."""
    return sum(each.width + _GAP for each in columns)


def _part_lines(
    table: Table, first: _Column, others: Sequence[_Column], *, has_remarks: bool
) -> Iterator[Line]:
    """Yield the table's lines for the `first` column and one group of `others`."""
    space = max(WIDTH - _width(others), _LEAST_NAME)
    fitting = first._replace(
        cells=[each if cell_len(each) <= space else "" for each in first.cells]
    )
    grid = _grid_lines([fitting, *others])
    split = len(grid) - len(table.rows)
    yield from (Line(text, "dim") for text in grid[:split])
    group = None
    for row, name, text in zip(table.rows, first.cells, grid[split:], strict=True):
        if row.get("group") != group:
            yield from wrapped(group := row["group"], "bold")
        if cell_len(name) > space:
            yield from wrapped(name)
        yield Line(text)
        if has_remarks:
            yield from wrapped(row.get("remark", ""), "yellow", indent="  ")
            yield from wrapped(row.get("footer", ""), "dim", hang="  ")


def _grid_lines(columns: Sequence[_Column]) -> list[str]:
    """Return the headings and cells of the columns as aligned lines of text."""
    grid = Grid(box=None, padding=(0, _GAP // 2), pad_edge=False)
    for each in columns:
        grid.add_column(Text("\n".join(each.heading)), justify="left" if each.is_text else "right")
    for cells in zip(*(each.cells for each in columns), strict=True):
        grid.add_row(*map(Text, cells))
    console = make_console()
    rendered = console.render_lines(grid, console.options.update_width(_width(columns)), pad=False)
    return ["".join(segment.text for segment in line).rstrip() for line in rendered]
