"""This module converts a column's cells to the numbers, dates or strings that SQL queries use."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from factor.errors import excerpt
from factor.lookup.documents.dates import DATE, readings_of
from factor.lookup.documents.numbers import DecimalMark, quantity_of, with_scale

_PLAIN_NUMBER = re.compile(r"-?[1-9]\d{0,12}(?:\.\d\d?)?")
_CODE = re.compile(r"0\d+|\d{16,}")
_PADDED_CODE = re.compile(r"0\d{3,}")  # such as a postal code, whose zero a number would lose
_MISSING = frozenset(("", "-", "–", "—", "n/a", "#n/a", "na", "null", "none", "nan", "nat"))
_ACCOUNTING_ZERO = re.compile(r"[$€£¥] *-|- *[$€£¥]")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SHORT_DATE = re.compile(r"(\d\d?)([/-])(\d\d?|[A-Za-z]{3})\2(\d\d|\d{4})(?![\w/-])")
_TIME = re.compile(r"(\d\d?)(:\d\d(?::\d\d)?) ?([ap]m)?", re.IGNORECASE)
_SAMPLE = 200  # how many cells are used to infer a column's type

Stored = float | str | None


class DocumentColumn(NamedTuple):
    """The parsed values of one table column, with None for each missing value."""

    values: list[Stored]
    is_numeric: bool = False
    unit: str = ""
    fault: str | None = None  # why no query on it can be trusted
    scale: str = ""  # such as "million", if its numbers were multiplied by that


def column_of(cells: Sequence[str], mark: DecimalMark, scale: str) -> DocumentColumn:
    """Convert a table column's text cells to numbers, dates or text, whichever fits them.

    They become numbers or YYYY-MM-DD dates if most are such, and HH:MM times if all are times.
    `mark` is the document's decimal mark. Numbers are multiplied by `scale`, such as "million".
    """
    sample = [cell for cell in cells[:_SAMPLE] if cell.lower() not in _MISSING]
    if 2 * sum(map(_is_a_date, sample)) > len(sample):
        return _dates(cells)
    if sample and all(map(_TIME.fullmatch, sample)):
        return DocumentColumn([None if e.lower() in _MISSING else _time(e) for e in cells])
    numbers = sum(not _CODE.fullmatch(e) and quantity_of(e, mark) is not None for e in sample)
    if 2 * numbers > len(sample) and not any(map(_PADDED_CODE.fullmatch, cells)):
        return _numbers(cells, mark, scale)
    return DocumentColumn([cell or None for cell in cells])


def _is_a_date(cell: str) -> bool:
    """Return whether a cell starts with a possible date, and not with a code such as 20-45-77."""
    found = DATE.match(_long_date(cell))
    return bool(ISO_DATE.match(cell) or (found and readings_of(found[0])))


def _long_date(cell: str) -> str:
    """Return a date such as 9/3/24 or 03-Apr-24 in a form that `DATE` matches, or else the cell."""
    if (found := _SHORT_DATE.match(cell)) is None:
        return cell
    first, _, second, year = found.groups()
    year = year if len(year) == 4 else f"{19 if year >= '50' else 20}{year}"
    return ("/" if second.isdecimal() else " ").join((first, second, year))


def _time(cell: str) -> str:
    """Return a time such as "1:15 PM" as "13:15", which sorts rightly, or else the cell."""
    if (found := _TIME.fullmatch(cell)) is None:
        return cell
    hour, half = int(found[1]), (found[3] or "").lower()
    hour = hour % 12 + 12 * (half == "pm") if half else hour
    return f"{hour:02}{found[2]}"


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
        elif _ACCOUNTING_ZERO.fullmatch(cell):
            known[cell] = 0.0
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
    unit = min(units, default="")
    values: list[Stored] = [known[cell] for cell in cells]
    return DocumentColumn(values, True, unit, fault, "" if unit == "%" else scale)


def _dates(cells: Sequence[str]) -> DocumentColumn:
    """Convert a column of dates to YYYY-MM-DD, inferring whether the day or the month is first.

    Unless exactly one interpretation fits every cell, keep the text and set the column's `fault`.
    """
    texts: list[Stored] = [None if cell.lower() in _MISSING else cell for cell in cells]
    filled = {cell: _long_date(cell) for cell in cells if cell.lower() not in _MISSING}
    if all(map(ISO_DATE.match, filled)):
        return DocumentColumn(texts)
    found = {cell: DATE.match(text) for cell, text in filled.items()}
    if stray := next((cell for cell, day in found.items() if day is None), None):
        return DocumentColumn(texts, fault=f'holds "{excerpt(stray, 30)}" among its dates')
    readings = {cell: readings_of(day[0]) for cell, day in found.items() if day}
    fitting = []
    for place in (0, 1):  # the month's position, in a date such as 03/04/2024
        chosen = {
            cell: [
                e
                for e in days
                if not re.match(r"\d\d?/", filled[cell])
                or e.month == int(re.split(r"\D", cell)[place])
            ]
            for cell, days in readings.items()
        }
        if all(chosen.values()) and chosen not in fitting:
            fitting.append(chosen)
    if len(fitting) != 1:
        return DocumentColumn(texts, fault="has dates that cannot be read surely")
    return DocumentColumn(
        [str(fitting[0][cell][0]) if cell in readings else None for cell in cells]
    )
