"""This module converts a column's cells to the numbers, dates or strings that SQL queries use."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from factor.errors import excerpt
from factor.lookup.documents.dates import DATE, readings_of
from factor.lookup.documents.numbers import DecimalMark, quantity_of, with_scale

_PLAIN_NUMBER = re.compile(r"-?[1-9]\d{0,12}(?:\.\d\d?)?")
_CODE = re.compile(r"0\d+|\d{16,}")
_MISSING = frozenset(("", "-", "–", "—", "n/a", "na", "null", "none", "nan"))
_SAMPLE = 200  # how many cells are used to infer a column's type

Stored = float | str | None


class DocumentColumn(NamedTuple):
    """The parsed values of one table column, with None for each missing value."""

    values: list[Stored]
    is_numeric: bool = False
    unit: str = ""
    fault: str | None = None  # why no query on it can be trusted


def column_of(cells: Sequence[str], mark: DecimalMark, scale: str) -> DocumentColumn:
    """Convert a table column's text cells to numbers, dates or text, whichever fits them.

    They become numbers if most are numeric, and YYYY-MM-DD dates if all are dates. `mark` is the
    document's decimal mark. Numbers are multiplied by `scale`, such as "million".
    """
    sample = [cell for cell in cells[:_SAMPLE] if cell.lower() not in _MISSING]
    numbers = sum(not _CODE.fullmatch(e) and quantity_of(e, mark) is not None for e in sample)
    if 2 * numbers > len(sample):
        return _numbers(cells, mark, scale)
    if sample and all(DATE.match(cell) and not re.match(r"\d{4}-", cell) for cell in sample):
        return _dates(cells)
    return DocumentColumn([cell or None for cell in cells])


def _numbers(cells: Sequence[str], mark: DecimalMark, scale: str) -> DocumentColumn:
    """Parse cells as a numeric column, multiplied out by `scale`, with the decimal mark `mark`.

    The column's `fault` is set if a cell is not a number, or if the cells have different units.
    """
    known: dict[str, float | None] = {}
    units: set[str] = set()
    fault = None
    for cell in dict.fromkeys(cells):
        if cell.lower() in _MISSING:
            known[cell] = None
        elif mark != "," and not scale and _PLAIN_NUMBER.fullmatch(cell):
            known[cell] = float(cell)
        elif (found := quantity_of(cell, mark)) is None or found.nouns:  # such as "100.00 CR"
            known[cell], fault = None, fault or f'holds "{excerpt(cell, 30)}" among its numbers'
        else:
            known[cell] = float(with_scale(found, scale).value)
            suffix = "" if found.scale else re.sub(r".*[\d)]\W*", "", cell)  # an unknown unit
            units |= {found.unit or suffix} - {""}
    if len(units) > 1:
        fault = f"mixes {' and '.join(sorted(units))}"
    return DocumentColumn([known[cell] for cell in cells], True, min(units, default=""), fault)


def _dates(cells: Sequence[str]) -> DocumentColumn:
    """Convert a column of dates to YYYY-MM-DD, inferring whether the day or the month is first.

    Unless exactly one interpretation fits every cell, keep the text and set the column's `fault`.
    """
    found = {cell: DATE.match(cell) for cell in set(cells) if cell.lower() not in _MISSING}
    readings = {cell: readings_of(day[0]) if day else set() for cell, day in found.items()}
    fitting = []
    for place in (0, 1):  # the month's position, in a date such as 03/04/2024
        chosen = {
            cell: [
                e
                for e in days
                if not re.match(r"\d\d?/", cell) or e.month == int(re.split(r"\D", cell)[place])
            ]
            for cell, days in readings.items()
        }
        if all(chosen.values()) and chosen not in fitting:
            fitting.append(chosen)
    if len(fitting) != 1:
        return DocumentColumn(
            [cell or None for cell in cells], fault="has dates that cannot be read surely"
        )
    return DocumentColumn(
        [str(fitting[0][cell][0]) if cell in readings else None for cell in cells]
    )
