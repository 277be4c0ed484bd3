"""Describes a table as plain data. `terminal.tables` prints it, and `table_files` saves it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeVar

from factor.report.formats import Format, written

T = TypeVar("T")
Cells = dict[str, Any]  # one row's raw values, by the keys of the columns


class Shown(NamedTuple):
    """A cell with one value for programs, in CSV, and another for people."""

    key: str
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Table:
    """A table's columns, its rows of raw values, and the format of each column.

    Beside a column's key such as `accuracy`, a row may hold `accuracy_sd`, a standard deviation,
    and `accuracy_paper`, a published figure. A row may also hold the `decimals` of its percentages,
    and a `group`, which is a heading over the rows that share it. A terminal prints a row's
    `remark` and `footer` under the row.
    """

    title: str
    columns: dict[str, str]  # key and heading
    rows: list[Cells]
    notes: list[str] = field(default_factory=list)
    formats: dict[str, Format] = field(default_factory=dict)  # by key; the default is "figure"
    label: str = ""  # with one, its LaTeX is a whole float, under a caption

    def format_of(self, key: str) -> Format:
        """Return the name of the format in which the values of the column `key` are printed."""
        return self.formats.get(key, "figure")

    def cell(self, row: Cells, key: str) -> str:
        """Return the text of the row's cell in column `key`, with any standard deviation."""
        text = written(row.get(key), self.format_of(key), row.get("decimals", 1))
        spread = row.get(f"{key}_sd")
        if spread is None:
            return text
        if self.format_of(key) == "percentage":
            return f"{text}±{100 * spread:.{row.get('decimals', 1)}f}"
        return f"{text}±{spread:.3f}"

    def has_values(self, key: str) -> bool:
        """Return whether at least one row has a value in the column `key`."""
        return any(row.get(key) not in (None, "") for row in self.rows)

    def without_blank_columns(self) -> "Table":
        """Return a copy of the table without the columns that are empty in every row."""
        return replace(self, columns={k: v for k, v in self.columns.items() if self.has_values(k)})


@dataclass(frozen=True)
class Column(Generic[T]):
    """A column's heading and format, and the function that gets its value from an item."""

    heading: str
    format: Format
    value: Callable[[T], Any]
    key: str = ""  # its name in a CSV file, which programs rely on; by default the heading


def make_table(
    title: str,
    columns: Sequence[Column[T]],
    items: Iterable[T],
    note: str = "",
    *,
    beside: Callable[[T], Cells] = lambda _: {},
) -> Table:
    """Return a table with a row for each item. `beside` adds other keys, such as `group`."""
    keyed = {each.key or each.heading: each for each in columns}
    return Table(
        title=title,
        columns={key: each.heading for key, each in keyed.items()},
        rows=[
            {key: each.value(item) for key, each in keyed.items()} | beside(item) for item in items
        ],
        notes=[note] if note else [],
        formats={key: each.format for key, each in keyed.items()},
    )
