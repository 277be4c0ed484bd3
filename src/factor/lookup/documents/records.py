"""This module loads tables of uniform records, such as invoices, into SQLite for SQL queries."""

import re
import sqlite3
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from math import fsum, isclose

from factor.lookup.documents.columns import DocumentColumn, Stored, column_of
from factor.lookup.documents.scales import scale_of
from factor.lookup.documents.tables import DocumentTable, Row
from factor.records.sources import Source

_MOST_COLUMNS = 500
_VALUES_SHOWN = 10
_LEAST_ADDED = 4  # with fewer rows, the last could equal the sum of the others by chance
_TOTAL = re.compile(r"(?:.* )?(?:sub-?)?totals?:?|(?:sub-?)?total (?P<more>.*)", re.IGNORECASE)
_SUMMARY = re.compile(r"(?:all|average|mean|overall|sum|total\b.*)?:?", re.IGNORECASE)


class Records:
    """The data rows of one table, without totals or footers, parsed for loading into SQL.

    The names of the table and its columns are SQL identifiers that need no quotes.
    """

    def __init__(self, table: DocumentTable, name: str) -> None:
        self.table, self.name = table, name
        rows = [row for row in table.rows if not _is_labelled_a_total(row)] or list(table.rows)
        while rows[1:] and len(rows[-1].cells) > 2 and sum(map(bool, rows[-1].cells)) == 1:
            rows.pop()  # a footer
        self.columns = self._columns(rows)
        is_labelled = _SUMMARY.fullmatch(rows[-1].cells[0]) is not None
        if any(_ends_in_a_summary(each, is_labelled) for each in self.columns.values()):
            self.columns = self._columns(rows := rows[:-1])
        self.count = len(rows)
        self.summary = "\n".join(self._summary())
        left = len(table.rows) - self.count
        but = f", without {left:,} of totals or remarks" if left else ""
        self.source: Source = replace(table.place, text=f"all {self.count:,} rows of {name}{but}")
        values = (each for column in self.columns.values() for each in column.values)
        self.texts = {each.casefold() for each in values if isinstance(each, str)}

    def copy_to(self, sql: sqlite3.Connection) -> None:
        """Create this table in the SQLite database, and insert its rows."""
        kinds = {
            n: "REAL" if e.is_numeric else "TEXT COLLATE NOCASE" for n, e in self.columns.items()
        }
        columns = ", ".join(f'"{name}" {kind}' for name, kind in kinds.items())
        sql.execute(f'CREATE TABLE "{self.name}" ({columns})')
        insert = f'INSERT INTO "{self.name}" VALUES ({", ".join("?" * len(self.columns))})'
        sql.executemany(insert, zip(*(each.values for each in self.columns.values()), strict=True))

    def _columns(self, rows: Sequence[Row]) -> dict[str, DocumentColumn]:
        """Parse the rows into typed columns, keyed by SQL identifier."""
        table, labels = self.table, self.table.rows[0].header[-1]
        cells = zip(*(row.cells for row in rows), strict=True)
        return {
            name: column_of(own, table.mark, scale_of([label], [table.caption, table.heading]))
            for name, label, own in zip(_identifiers(labels), labels, cells, strict=True)
        }

    def _summary(self) -> Iterable[str]:
        """Yield lines that describe the table to the model: its columns, common values and first
        row.
        """
        yield f"Table {self.name}, of {self.count:,} rows. Columns: {', '.join(self.columns)}"
        for name, column in self.columns.items():
            common = Counter(each for each in column.values if isinstance(each, str))
            if column.unit == "%":
                yield f"{name}: in percent, so 10 is 10%"
            elif common and 2 * len(common) <= self.count and not name.endswith("date"):
                shown = [value[:80] for value, _ in common.most_common(_VALUES_SHOWN)]
                yield f"{name}: {', '.join(shown)}" + (", ..." if len(common) > len(shown) else "")
            if blanks := column.values.count(None):
                yield f"{name}: null in {blanks:,} of the rows"
        yield f"First row: {' | '.join(_shown(each.values[0]) for each in self.columns.values())}"


class Database:
    """An in-memory SQLite database of those document tables that hold uniform records."""

    def __init__(self, tables: Iterable[DocumentTable]) -> None:
        regular = [table for table in tables if has_uniform_rows(table)]
        names = _identifiers([table.name for table in regular])
        self.records = {e: Records(e, name) for e, name in zip(regular, names, strict=True)}
        self.lock = threading.Lock()
        self.sql = sqlite3.connect(":memory:", check_same_thread=False, cached_statements=0)
        if not all(text.isascii() for each in self.records.values() for text in each.texts):
            self.sql.create_collation("NOCASE", _compared)  # SQLite's own knows only A to Z
        for records in self.records.values():
            records.copy_to(self.sql)
        self.sql.commit()


def has_uniform_rows(table: DocumentTable) -> bool:
    """Return whether a table holds uniform records, and so can be queried with SQL.

    It must have one header, which names the columns with words, and no section headings.
    """
    header = table.rows[0].header if table.rows else ()
    if not header or len(header[-1]) > _MOST_COLUMNS:
        return False
    is_named = any(header[-1]) and all(re.match(r"\W*[^\W\d]", e) for e in header[-1] if e)
    return is_named and all(row.header is header and not row.section for row in table.rows)


def _compared(first: str, second: str) -> int:
    """Compare two strings ignoring Unicode case, and return -1, 0 or 1, as a SQLite collation."""
    first, second = first.casefold(), second.casefold()
    return (first > second) - (first < second)


def _shown(value: Stored) -> str:
    """Format a stored value for the table's summary, in at most 80 characters."""
    return f"{value:.15g}" if isinstance(value, float) else (value or "")[:80]


def _identifiers(names: Sequence[str]) -> list[str]:
    """Convert names to distinct lower-case SQL identifiers that need no quotes."""
    taken: dict[str, None] = {}
    for name in names:
        plain = re.sub(r"\W+", "_", name.lower()).strip("_")[:60] or "unnamed"
        plain = f"t_{plain}" if re.match(r"\d|sqlite_", plain) else plain + "_" * _is_keyword(plain)
        numbered = (f"{plain}_{number}" for number in range(2, len(names) + 2))
        taken[next(e for e in numbered if e not in taken) if plain in taken else plain] = None
    return list(taken)


@cache
def _is_keyword(name: str) -> bool:
    """Return whether SQLite rejects this name as an unquoted identifier."""
    with closing(sqlite3.connect(":memory:")) as sql:
        try:
            sql.execute(f"SELECT 1 AS {name}")  # it holds only letters, digits and underscores
        except sqlite3.OperationalError:
            return True
    return False


def _is_labelled_a_total(row: Row) -> bool:
    """Return whether a row is labelled as a total or a subtotal.

    A label with words after "Total" counts only if the row has an empty cell, because a customer
    may be called Total Energies.
    """
    labels = (_TOTAL.fullmatch(cell) for cell in row.cells if "otal" in cell or "OTAL" in cell)
    return any(found and ("" in row.cells or not found["more"]) for found in labels)


def _ends_in_a_summary(column: DocumentColumn, is_labelled: bool) -> bool:
    """Return whether a column's last value is the sum of at least four non-zero values above it.

    If the last row `is_labelled` like a summary, two values are enough, and their mean counts too.
    """
    *above, last = column.values
    numbers = [each for each in above if isinstance(each, float)]
    if not (isinstance(last, float) and last):
        return False
    if sum(map(bool, numbers)) < (2 if is_labelled else _LEAST_ADDED):
        return False
    is_the_mean = len(set(numbers)) > 1 and isclose(
        last, fsum(numbers) / len(numbers), abs_tol=0.005
    )
    return isclose(last, fsum(numbers)) or (is_labelled and is_the_mean)
