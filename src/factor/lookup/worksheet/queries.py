"""This module runs a model's SQL `select` on whole tables: read-only, bounded, with exact sums."""

import re
import sqlite3
from decimal import Decimal
from fractions import Fraction
from math import isfinite
from typing import Any, NamedTuple

from factor.lookup.documents.columns import ISO_DATE, DocumentColumn
from factor.lookup.documents.numbers import SCALES, quantities_in
from factor.lookup.documents.records import Database, Records
from factor.lookup.words import terms_of
from factor.lookup.worksheet.query_types import TOKEN, is_truth_value, with_types_checked
from factor.lookup.worksheet.values import Amount, BadLine, Value
from factor.records.sources import Source
from factor.tasks.numbers import Number, simplest

_LONGEST = 1_000  # characters of a query
_LONGEST_VALUE = 100_000  # bytes
_STEPS_FOR_A_ROW = 500  # SQLite VM steps per row: enough for several passes, but not for a join
_STEPS_AT_ONCE = 10_000
_ALLOWED_FUNCTIONS = (
    "abs avg coalesce count date ifnull iif instr julianday length like lower max min nullif "
    "round strftime substr substring sum total trim upper"
)
_PERIOD = re.compile(r"(\d{4})(?:-\d\d){0,2}-?%?")
_ADDS = re.compile(r"\b(?:sum|total|avg)\s*\(", re.IGNORECASE)
_FILTERS = ("where", "having", "when", "on")
_ENDS_A_FILTER = ("select", "group", "order", "limit", "then")


class NotFound(Exception):
    """The documents do not say. The message tells what was looked for."""


class Answered(NamedTuple):
    """The single value that a query returned, with the tables that it read and any caveats."""

    value: Value
    sources: tuple[Source, ...]
    caveats: tuple[str, ...]
    unasked: str | None  # a value that it filters on, and that the question does not give
    tied: tuple[Value, ...]  # other values that it gives if rows that tie come in another order


class _Sum:
    """A SQL `sum` aggregate that adds exact decimals, and fails on text.

    SQLite's own `sum` uses binary floating point, and counts text as zero.
    """

    def __init__(self) -> None:
        self.total, self.count = Decimal(0), 0

    def step(self, value: float | None) -> None:
        """Add one row's value to the total, skipping NULL."""
        if value is not None:
            self.total, self.count = self.total + _decimal(value), self.count + 1

    def finalize(self) -> float | None:
        """Return the sum, or None (NULL) if there were no values."""
        return float(self.total) if self.count else None


class _Mean(_Sum):
    """A SQL `avg` aggregate that uses decimal arithmetic."""

    def finalize(self) -> float | None:
        """Return the mean, or None (NULL) if there were no values."""
        return float(self.total / self.count) if self.count else None


def run_query(query: str, question: str, database: Database) -> Answered:
    """Run a model's SQL query on the documents' tables, and return the one value that it selects.

    Raise `BadLine` if the query is invalid or misleading, and `NotFound` if no row matches.
    `question` is used to detect filters on values that the user did not ask about.
    """
    names = ", ".join(each.name for each in list(database.records.values())[:20])
    if not names:
        raise BadLine("There is no table to query. Copy the numbers from the text.")
    if len(query) > _LONGEST:
        raise BadLine("Write a shorter query.")
    if re.search(r"(?i)strftime ?\([^)]*\) ?(?:[=<>]+|between|in) ?\(?\d", query):
        raise BadLine("strftime gives a text, so put what it is compared with in quotes.")
    # In SQLite, one whole number over another drops the remainder.
    exact = TOKEN.sub(lambda token: "* 1.0 /" if token[0] == "/" else token[0], query)
    try:
        with database.lock:
            _, used = _rows(f"explain {exact}", database)
            read = [each for each in database.records.values() if each.name in used]
            for records in read:
                _require_usable(records, used[records.name], query)
            exact = with_types_checked(exact, read)
            rows, _ = _rows(exact, database)
            reordered = {_with_ties_broken(exact, way) for way in ("asc", "desc")} - {exact}
            others = [row[0] for each in sorted(reordered) for row in _rows(each, database)[0]]
    except (sqlite3.Error, ValueError) as error:
        cause = "it adds up cells that are no numbers" if "aggregate's" in str(error) else error
        raise BadLine(f"The query fails: {cause}. The tables are: {names}.") from None
    if not read:
        raise BadLine(f"Select from one of the tables: {names}.")
    columns = [e.columns[name] for e in read for name in sorted(used[e.name] & e.columns.keys())]
    unasked, assumed = _foreign_values(
        query, question, read, _numbers_asked(query, question, columns)
    )
    if not rows or rows[0][0] is None:
        raise NotFound(f"no row fits {query}")
    if len(rows) > 1 or len(rows[0]) > 1:
        raise BadLine("The query must give one value. Use sum, count, min, max or avg.")
    found, *tied = dict.fromkeys(_value(each) for each in (rows[0][0], *others) if each is not None)
    caveats = [f"it assumes the number {number}" for number in assumed]
    if any(_mixes_currencies(each, used[each.name]) for each in read) and _ADDS.search(query):
        caveats.append("it adds up rows without regard to their currency")
    alike = (e for e in database.records.values() if e.columns.keys() == read[0].columns.keys())
    caveats += [
        f"the table {e.name} has the same columns, but was not queried"
        for e in alike
        if e not in read
    ]
    sources = tuple(each.source for each in read)
    return Answered(found, sources, tuple(caveats[:3]), unasked, tuple(tied))


def _value(cell: str | bytes | float) -> Value:
    """Convert what SQLite returned to a text or an exact number, or raise `BadLine`."""
    if isinstance(cell, bytes) or (isinstance(cell, float) and not isfinite(cell)):
        raise BadLine("The query must give a number or a text.")
    return cell if isinstance(cell, str) else Amount(simplest(Fraction(_decimal(cell))))


def _with_ties_broken(query: str, direction: str) -> str:
    """Return the query with each `limit` made to take tied rows in order of their first column.

    `direction` is "asc" or "desc". If the two give different results, SQLite's choice was by luck.
    """
    is_ordered = [False]  # for the select inside each open bracket

    def rewritten(token: re.Match[str]) -> str:
        """Return a token of the query, with the tie-breaker before it if it is `limit`."""
        word = token[0].lower()
        if word == "limit":
            return f"{',' if is_ordered[-1] else 'order by'} 1 {direction} limit"
        if word == "(":
            is_ordered.append(False)
        elif word == ")" and is_ordered[1:]:  # a comment may hold a stray bracket
            is_ordered.pop()
        elif word == "order":
            is_ordered[-1] = True
        return token[0]

    return TOKEN.sub(rewritten, query)


def _require_usable(records: Records, names: set[str], query: str) -> None:
    """Raise `BadLine` if a model's SQL query would misread one of the table columns in `names`.

    That is so if the column did not parse cleanly (it mixes units, for example), or if the query
    compares its dates in a way that does not fit how they are stored.
    """
    for name in sorted(names & records.columns.keys()):
        column = records.columns[name]
        if column.fault:
            raise BadLine(f"The column {name} {column.fault}.")
        is_of_dates = ISO_DATE.match(str(column.values[0]))
        if is_of_dates and re.search(rf"(?i)\b{name} like '%[^']*\d'", query):
            raise BadLine(f"The column {name} holds dates as YYYY-MM-DD.")
        has_times = re.match(r"\d{4}-\d\d-\d\d.\d", str(column.values[0]))
        if has_times and re.search(rf"(?i)\b{name} ?(?:between|<=|>(?!=)|=)", query):
            raise BadLine(f"The column {name} has times of day. Compare date({name}).")


def _rows(query: str, database: Database) -> tuple[list[Any], dict[str, set[str]]]:
    """Run a query read-only with a step limit, and return (its first two rows, the columns read).

    The columns are given as a set of names for each table.
    """
    sql, tables = database.sql, dict[str, set[str]]()
    rows = sum(each.count for each in database.records.values())
    turns = iter(range(100 + rows * _STEPS_FOR_A_ROW // _STEPS_AT_ONCE))

    def authorize(action: int, table: str | None, name: str | None, *_: object) -> int:
        """Allow only reads and the listed functions, and record each column that is read."""
        if action == sqlite3.SQLITE_READ:
            tables.setdefault((table or "").lower(), set()).add(name or "")
        is_allowed = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ) or (
            action == sqlite3.SQLITE_FUNCTION and name in _ALLOWED_FUNCTIONS.split()
        )
        return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY

    for name, aggregate in (("sum", _Sum), ("total", _Sum), ("avg", _Mean)):
        sql.create_aggregate(name, 1, aggregate)  # type: ignore[arg-type]
    sql.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
    sql.set_authorizer(authorize)
    sql.set_progress_handler(lambda: next(turns, None) is None, _STEPS_AT_ONCE)
    cursor = sql.execute(query)
    try:
        return cursor.fetchmany(2), tables
    finally:
        cursor.close()


def _mixes_currencies(records: Records, used: set[str]) -> bool:
    """Return whether a table has a column of several currencies that is not among those `used`."""
    unused = (
        each for name, each in records.columns.items() if "currency" in name and name not in used
    )
    return any(len(set(each.values) - {None}) > 1 for each in unused)


def _numbers_asked(query: str, question: str, columns: list[DocumentColumn]) -> set[Number]:
    """Return the numbers that a query on these columns may take from the question.

    A column that is printed in thousands is stored in full. Raise `BadLine` if the query treats it
    as printed, by writing 500 for "500 thousand" or by multiplying it by 1000.
    """
    quantities = quantities_in(question, ".")
    numbers: set[Number] = {0, 1, *(each.value for each in quantities)}
    unscaled = {each.unscaled for each in quantities}
    if scale := next((each.scale for each in columns if each.scale), ""):
        written = {Fraction(each["number"]) for each in TOKEN.finditer(query) if each["number"]}
        if written & ({*unscaled, *SCALES.values()} - numbers):
            raise BadLine(
                f"The table is stored in full: 5 {scale} is {5 * SCALES[scale]}. Write numbers in "
                "full, and do not convert them."
            )
    numeric = (each for each in columns if each.is_numeric and not each.unit)
    if any(map(_holds_fractions, numeric)):  # a spreadsheet stores 15% as 0.15
        rates = {each.value for each in quantities if each.unit == "%"}
        return (numbers | unscaled) - rates | {0, 1, *(Fraction(each, 100) for each in rates)}
    return numbers | unscaled


def _holds_fractions(column: DocumentColumn) -> bool:
    """Return whether a numeric column lies between -1 and 1, and is not just flags of 0 and 1."""
    sizes = {abs(each) for each in column.values if isinstance(each, float)}
    return bool(sizes - {0, 1}) and max(sizes) <= 1


def _foreign_values(
    query: str, question: str, read: list[Records], numbers: set[Number]
) -> tuple[str | None, list[str]]:
    """Find the literal values in a query that do not come from the question.

    Return (the first such value in a filter, or None; such numbers used in arithmetic). `read`
    lists the tables that the query read, and `numbers` are those of the question. Raise `NotFound`
    for a string from the question that no cell holds, since a count of 0 would then mislead.
    """
    columns = {column for each in read for column in each.columns}
    cells = [cell for each in read for cell in each.texts]
    unasked, assumed, is_filter = [], [], False
    for token in TOKEN.finditer(query):
        word = (token["word"] or "").lower()
        is_filter = word in _FILTERS or (is_filter and word not in _ENDS_A_FILTER)
        number, quoted = token["number"], token["quoted"]
        # SQLite takes "x" for a column if there is one of that name, and otherwise for a text.
        text = token["text"] if quoted is None or quoted.lower() in columns else quoted
        if number and Fraction(number) not in numbers:
            is_a_factor = query[: token.start()].rstrip()[-1:] in "*/+-"
            if is_filter:
                unasked.append(number)
            if is_a_factor and Fraction(number) != 100:
                assumed.append(number)
        elif text is not None and is_truth_value(text, read):
            continue  # the question names the column, as in "How many are paid?"
        # The format of a date, or a month in it, is no value.
        elif text is not None and not re.fullmatch(r"(?:%[YmdW]\W?)*|0\d|1[0-2]", text):
            unasked += [] if _is_asked_for(text, terms_of(question), cells) else [f"'{text}'"]
    return next(iter(unasked), None), assumed


def _is_asked_for(text: str, asked: frozenset[str], cells: list[str]) -> bool:
    """Return whether a query's string literal comes from the question, whose words are `asked`.

    Raise `NotFound` if it does, but none of the tables' `cells` holds it.
    """
    if day := _PERIOD.fullmatch(text):
        # A range of dates may end on the first day of the next year.
        is_asked = not asked.isdisjoint((day[1], str(int(day[1]) - 1)))
        is_held = any(re.match(r"\d{4}-\d\d", cell) for cell in cells) or text == day[1]
    else:
        bare = text.replace("''", "'").casefold()
        is_held = any(bare.strip("%") in cell for cell in cells) if "%" in bare else bare in cells
        # "Acme" will do for "Acme Corp", unless there is an "Acme Ltd" too.
        said = terms_of(text) & asked
        is_asked = said == terms_of(text) or (
            bool(said) and sum(said <= terms_of(cell) for cell in cells) == 1
        )
    if is_asked and not is_held:
        raise NotFound(f"no cell holds '{text}'")
    return is_asked


def _decimal(number: float) -> Decimal:
    """Convert a float to a `Decimal` of 15 significant digits, dropping binary rounding noise."""
    return Decimal(f"{number:.15g}")
