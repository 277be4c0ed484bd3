"""This module writes parts of PDF, Office and HTML files in the text form that `blocks` parses."""

import re
from collections.abc import Iterable, Sequence

from factor.records.sources import PLACE_MARK


def placed(place: str | int, text: str) -> str:
    """Return `text` preceded by a location marker: a label such as "page 2", or a line number."""
    return f"{PLACE_MARK}{one_line(str(place))}\n{text}\n\n"


def one_line(text: str) -> str:
    """Collapse every run of whitespace, including line breaks, to one space."""
    return " ".join(text.split())


def table_text(rows: Iterable[Sequence[str | None]]) -> str:
    """Render rows as lines with `|` between their cells, leaving out empty rows and columns.

    A table with only one row or one column becomes plain lines.
    """
    grid = [_with_signs_joined([one_line(cell or "") for cell in row]) for row in rows]
    used = sorted({at for row in grid for at, cell in enumerate(row) if cell})
    grid = [[row[at] if at < len(row) else "" for at in used] for row in grid if any(row)]
    if len(used) < 2 or len(grid) < 2:
        return "\n".join(" ".join(row) for row in grid)
    escaped = ([re.sub(r"([|*`\\\[&_])", r"\\\1", cell) for cell in row] for row in grid)
    return "\n".join(f"| {' | '.join(row)} |" for row in escaped)


def _with_signs_joined(cells: list[str]) -> list[str]:
    """Merge each cell that holds only a currency sign, `)` or `%` into the number beside it.

    Financial statements give these signs cells of their own, so that the digits line up. The list
    is changed in place, and returned.
    """
    for at in range(1, len(cells)):
        if cells[at - 1] in ("$", "€", "£") and re.match(r"\(?\d", cells[at]):
            cells[at - 1], cells[at] = "", cells[at - 1] + cells[at]
        elif cells[at] in (")", "%", ")%", "%)") and cells[at - 1][-1:].isdigit():
            cells[at - 1], cells[at] = cells[at - 1] + cells[at], ""
    return cells
