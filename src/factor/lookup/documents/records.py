"""Holds a table of like rows, such as invoices, in SQLite, so that a query can run on them all."""

import re
import sqlite3
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import fsum, isclose

from factor.lookup.documents.numbers import DecimalMark, quantity_of
from factor.lookup.documents.tables import Table
from factor.records.sources import Source

_MOST_COLUMNS = 500
_VALUES_SHOWN = 10
_PLAIN_NUMBER = re.compile(r"-?[1-9]\d{0,12}(?:\.\d\d?)?")
_MISSING = frozenset(("", "-", "–", "—", "n/a", "na", "null", "none", "nan"))

Stored = float | str | None


class Records:
    """One table's rows, with names for it and its columns that need no quotes."""

    def __init__(self, table: Table, name: str) -> None:
        self.table, self.name = table, name
        self.columns = _identifiers(table.rows[0].header[-1])
        cells = zip(*(row.cells for row in table.rows), strict=True)
        self._values = [_typed(column, table.mark) for column in cells]
        self.count = len(table.rows) - _ends_in_a_total(self._values)
        self._values = [column[: self.count] for column in self._values]
        self.summary = "\n".join(self._summary())
        self.source: Source = replace(table.place, text=f"all {self.count:,} rows of {name}")

    def copy_to(self, sql: sqlite3.Connection) -> None:
        kinds = ("REAL" if _is_numeric(each) else "TEXT COLLATE NOCASE" for each in self._values)
        columns = (f'"{name}" {kind}' for name, kind in zip(self.columns, kinds, strict=True))
        sql.execute(f'CREATE TABLE "{self.name}" ({", ".join(columns)})')
        insert = f'INSERT INTO "{self.name}" VALUES ({", ".join("?" * len(self.columns))})'
        sql.executemany(insert, zip(*self._values, strict=True))

    def texts(self) -> set[str]:
        """Return each different text that a cell holds, in lower case."""
        return {each.lower() for column in self._values for each in column if isinstance(each, str)}

    def _summary(self) -> Iterable[str]:
        yield f"Table {self.name}, of {self.count:,} rows. Columns: {', '.join(self.columns)}"
        for name, column in zip(self.columns, self._values, strict=True):
            common = Counter(each for each in column if isinstance(each, str))
            if common and 2 * len(common) <= self.count and not name.endswith("date"):
                shown = [value[:80] for value, _ in common.most_common(_VALUES_SHOWN)]
                yield f"{name}: {', '.join(shown)}" + ", ..." * (len(common) > len(shown))
        yield f"First row: {' | '.join(cell[:80] for cell in self.table.rows[0].cells)}"


class Database:
    """The tables of like rows of some documents, in a database in memory."""

    def __init__(self, tables: Iterable[Table]) -> None:
        regular = [table for table in tables if has_like_rows(table)]
        names = _identifiers([table.name for table in regular])
        self.records = {
            each: Records(each, name) for each, name in zip(regular, names, strict=True)
        }
        self.lock = threading.Lock()
        self.sql = sqlite3.connect(":memory:", check_same_thread=False, cached_statements=0)
        for records in self.records.values():
            records.copy_to(self.sql)
        self.sql.commit()
        self.texts = {records.name: records.texts() for records in self.records.values()}


def has_like_rows(table: Table) -> bool:
    """Return whether one header names every column, with words, and no section parts the rows."""
    header = table.rows[0].header if table.rows else ()
    if not header or len(header[-1]) > _MOST_COLUMNS:
        return False
    names = [
        name for at, name in enumerate(header[-1]) if name or at
    ]  # pandas leaves out the first
    used = (name for name in names if name)
    is_named = all(re.match(r"\W*[^\W\d]", name) for name in used) and any(names)
    return is_named and all(row.header is header and not row.section for row in table.rows)


def _identifiers(names: Sequence[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        plain = re.sub(r"\W+", "_", name.lower()).strip("_")[:60] or "unnamed"
        plain = f"t_{plain}" if re.match(r"\d|sqlite_", plain) else plain
        numbered = (f"{plain}_{number}" for number in range(len(taken) + 1, 2 * len(names) + 2))
        taken[next(each for each in numbered if each not in taken) if plain in taken else plain] = (
            None
        )
    return list(taken)


def _typed(cells: Sequence[str], mark: DecimalMark) -> list[Stored]:
    """Return a column as numbers if most of it is. Any other cell stays text, and fails a sum."""
    known: dict[str, Stored] = {}

    def number(cell: str) -> Stored:
        if mark != "," and _PLAIN_NUMBER.fullmatch(cell):
            return float(cell)
        if cell not in known:
            is_a_code = re.fullmatch(r"0\d+|\d{16,}", cell)
            found = None if is_a_code or cell.lower() in _MISSING else quantity_of(cell, mark)
            known[cell] = (
                float(found.value) if found else None if cell.lower() in _MISSING else cell
            )
        return known[cell]

    if _is_numeric([number(cell) for cell in cells[:200]]):
        return list(map(number, cells))
    return [cell or None for cell in cells]


def _is_numeric(column: Sequence[Stored]) -> bool:
    kinds = Counter(map(type, column[:200]))
    return kinds[float] > kinds[str]


def _ends_in_a_total(columns: Sequence[Sequence[Stored]]) -> bool:
    """Return whether the last row only adds up the others, so that a sum would count them twice."""

    def is_the_sum(column: Sequence[Stored]) -> bool:
        *above, last = column
        numbers = [each for each in above if isinstance(each, float) and each]
        return isinstance(last, float) and len(numbers) > 1 and isclose(last, fsum(numbers))

    labels = [column[-1] for column in columns if not _is_numeric(column)]
    is_no_record = any(each is None or "total" in str(each).lower() for each in labels)
    return is_no_record and any(map(is_the_sum, columns))
