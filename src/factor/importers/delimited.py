"""This module parses CSV, TSV and plain lines of text, as people and spreadsheets save them.

It chooses the delimiter that gives a recognisable header. Sniffers such as `csv.Sniffer` look at
the shape of the rows instead, and so split problems at a `|`, `,` or `;` inside them.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from factor.errors import FactorError
from factor.importers.fields import Fields, is_usual, plain
from factor.importers.rows import FileRow, Sheet
from factor.importers.text import MAX_FILE_BYTES
from factor.records import Notice

_DELIMITERS = "\t,;|"
_LOOK_AHEAD = 30  # rows in which the header is looked for
_NOT_A_ROW = re.compile(r"#+(?: |$)|sep=.?$|[-=:]{3,}$")
_GUARDED = re.compile(r"^'(?=[-+=@\t])")  # stops a spreadsheet from running a cell as a formula

_Cells = tuple[int, list[str]]  # a row's first line number, and its cells


def read_delimited(source: str, text: str, suffix: str, fields: Fields) -> Sheet:
    """Parse CSV, TSV or one problem per line into rows, detecting the delimiter and the header.

    `source` is the file's name, for error messages, and `suffix` is its extension.
    """
    starts = {each: list(islice(_cells(text, each), _LOOK_AHEAD)) for each in _DELIMITERS}
    headers = {each: _header(start, fields) for each, start in starts.items()}
    delimiter = max(headers, key=headers.__getitem__)
    known, width, at = headers[delimiter]
    if known and width > 1:
        return replace(
            _with_header(_table(source, text, delimiter), -at, "line"), delimiter=delimiter
        )
    widths = {each: _usual_width(start) for each, start in starts.items()}
    # In plain text, commas and semicolons belong to the problem.
    allowed = "\t;," if suffix in (".csv", ".tsv") else "\t"
    delimiter = next((each for each in allowed if widths[each] > 1), "")
    if delimiter and not known:
        sheet = _without_header(_table(source, text, delimiter), widths[delimiter], "line")
        return replace(sheet, delimiter=delimiter)
    lines = enumerate((line.strip() for line in text.split("\n")), 1)
    kept = [(number, [_one_cell(line)]) for number, line in lines if line.strip(',;"')]
    return _without_header([row for row in kept if not _NOT_A_ROW.match(row[1][0])], 1, "line")


def sheet_of_cells(table: list[_Cells], fields: Fields, *, unit: str) -> Sheet:
    """Turn a table that is already split into cells into rows, using its header if it has one.

    `unit` is the word for a row in messages, such as "line" or "row".
    """
    known, _, at = _header(table, fields)
    if known:
        return _with_header(table, -at, unit)
    return _without_header(table, _usual_width(table[:_LOOK_AHEAD]), unit)


def _header(table: list[_Cells], fields: Fields) -> tuple[int, int, int]:
    """Find the row that looks most like a header, among the first rows of the table.

    Return (its score for known column names, its number of cells, minus its index), so that a
    larger tuple means a better header. A score of 0 means that there is no header.
    """
    named = {plain(name) for name in fields.named().values() if not name.isdecimal()}
    start = [cells for _, cells in table[:_LOOK_AHEAD]]
    if start[1:] and all(len(cells) > 3 and cells[-1] in tuple("ABCDEFGHIJ") for cells in start):
        return 0, 0, 0  # each row ends in an answer letter, so an "A" there is not a column name
    return max(
        (
            (_known_names(cells, named), len(cells), -index)
            for index, (_, cells) in enumerate(table[:_LOOK_AHEAD])
            if not any(map(_is_data, cells)) and not _are_definitions(cells)
        ),
        default=(0, 0, 0),
    )


def _is_data(cell: str) -> bool:
    """Return whether a cell cannot be a column name: it is long, a formula or a question."""
    return len(cell) > 60 or bool(re.search(r"[\d)] ?[-+*] ?[\d(~]|\w \S+ \S.*\?$", cell))


def _are_definitions(cells: list[str]) -> bool:
    """Return whether a row has several cells, and all but the last are assignments.

    In `a = 3; b = a + 1; b`, the last `b` must not be mistaken for a column name.
    """
    return len(cells) > 1 and all(re.match(r"\w+ *=", cell) for cell in cells[:-1])


def _known_names(cells: list[str], named: set[str]) -> int:
    """Return a score for how much a row looks like a header of column names.

    A cell scores 2 if it is in `named`, the column names that the user gave, or 1 if it is a common
    column name such as `question`.
    """
    return sum(2 if plain(cell) in named else is_usual(cell) for cell in cells)


def _usual_width(start: list[_Cells]) -> int:
    """Return the most common number of cells in the given rows. The larger number wins a tie."""
    widths = Counter(len(cells) for _, cells in start)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _one_cell(line: str) -> str:
    """Return a whole line as one cell's text, without commas, semicolons or quotes at its ends.

    A leading character that was added to stop a spreadsheet running it as a formula is removed too.
    """
    return _GUARDED.sub("", line.strip(",;").strip('"'))


def _cells(
    text: str, delimiter: str, *, strict: bool = False, quoted: bool = True
) -> Iterator[_Cells]:
    """Yield (line number, cells) for each CSV row, skipping blank rows, comments and ruled lines.

    Bad quoting raises `csv.Error(line number, whether a quote was left open)`.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=strict,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    line = 1
    try:
        for cells in reader:
            cells = [_GUARDED.sub("", cell.strip()) for cell in cells]
            written = [cell for cell in cells if cell]
            if written and not (len(written) == 1 and _NOT_A_ROW.match(cells[0])):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(line, "end of data" in str(error)) from None


def _table(source: str, text: str, delimiter: str) -> list[_Cells]:
    """Parse the whole text into (line number, cells) pairs, and raise an error for bad quoting.

    Parsing is strict, because an unclosed quote would silently swallow the rows after it. TSV with
    bad quoting is parsed again with quoting turned off.
    """
    try:
        return list(_cells(text, delimiter, strict=True))
    except csv.Error as error:
        if delimiter == "\t":  # TSV often has no quoting at all
            return list(_cells(text, delimiter, quoted=False))
        try:  # spaces after a closing quote do no harm
            trimmed = re.sub(rf'" +(?=[{delimiter}\n]|$)', '"', text)
            return list(_cells(trimmed, delimiter, strict=True))
        except csv.Error:
            fault = "is never closed" if error.args[1] else "is followed by more text"
            raise FactorError(
                f"{source}, line {error.args[0]}: a quoted cell {fault}. Write a quote inside "
                'quotes twice ("").'
            ) from None


def _with_header(table: list[_Cells], at: int, unit: str) -> Sheet:
    """Return the rows below the header at index `at`, each keyed by column name.

    A repeat of the header is dropped, and a row with too many cells is marked as unreadable. `unit`
    is the word for a row in messages.
    """
    header = table[at][1]
    names: list[str] = []
    for number, name in enumerate(header, 1):
        names.append(name if name and name not in names else f"column {number}")
    rows = []
    for line, cells in table[at + 1 :]:
        if cells != header:
            rows.append(FileRow(f"{unit} {line}", dict(zip(names, cells, strict=False))))
            if any(cells[len(names) :]):
                rows[-1].fault = (
                    f"it has {len(cells)} cells where the header has {len(names)}. Put quotes "
                    "round a cell that holds the delimiter"
                )
    return Sheet(rows, is_table=True, notices=_skipped(table[:at], unit))


def _without_header(table: list[_Cells], width: int, unit: str) -> Sheet:
    """Return the rows keyed by column number from "1", skipping titles in the first three rows.

    `width` is the usual number of columns, and `unit` is the word for a row in messages.
    """

    def is_title(cells: list[str]) -> bool:
        """Return whether a row is one non-data cell in a wider table, or a lone column name."""
        too_few = width > 1 and sum(map(bool, cells)) == 1 and not _is_data("".join(cells))
        return too_few or (len(cells) == 1 and is_usual(cells[0]))

    titles = max((i + 1 for i, (_, cells) in enumerate(table[:3]) if is_title(cells)), default=0)
    rows = [
        FileRow(f"{unit} {line}", {str(number): cell for number, cell in enumerate(cells, 1)})
        for line, cells in table[titles:]
    ]
    return Sheet(rows, has_names=False, is_table=True, notices=_skipped(table[:titles], unit))


def _skipped(titles: list[_Cells], unit: str) -> list[Notice]:
    """Return a notice for each title row, which says that the row was skipped."""
    skipped = (f"{unit} {line} looks like a title, so it was skipped" for line, _ in titles)
    return [Notice(each, "info") for each in skipped]
