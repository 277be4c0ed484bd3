"""This module parses the rows of a CSV or TSV document."""

import csv
import io
import re

from factor.errors import FactorError
from factor.lookup.documents.numbers import decimal_mark_of
from factor.lookup.documents.tables import Row
from factor.tasks.limits import MAX_STORY_BYTES

_DELIMITERS = "\t;,|"
_EITHER_WAY = re.compile(r"(?<![\d.,])[1-9]\d{0,2}[.,]\d{3}(?![.,]?\d)")


class BadTable(FactorError):
    """A CSV or TSV file cannot be parsed. `cause` says what is wrong with it, and where."""

    def __init__(self, file: str, cause: str) -> None:
        super().__init__(f"{file} cannot be read as a table: {cause}.")
        self.cause = cause


def is_delimited(file: str) -> bool:
    """Return whether a file name ends in .csv or .tsv."""
    return file.lower().endswith((".csv", ".tsv"))


def delimited_rows(file: str, text: str) -> list[Row]:
    """Parse CSV or TSV text into its non-empty rows, or raise `BadTable`.

    The delimiter is the one that gives the most rows near the top an equal number of cells.
    """

    def likeliness(delimiter: str) -> tuple[int, int]:
        """Score a delimiter as (how many of the first rows share a width above 1, that width)."""
        start = text[:20_000].split("\n")[:30]
        widths = [len(cells) for cells in csv.reader(start, delimiter=delimiter) if len(cells) > 1]
        return max(((widths.count(width), width) for width in widths), default=(0, 0))

    csv.field_size_limit(max(csv.field_size_limit(), MAX_STORY_BYTES))
    text = re.sub(r"\Asep=.\n", "\n", text)
    delimiter = max(_DELIMITERS, key=likeliness)
    # Semicolons suggest a decimal comma, as spreadsheets use them for that, but do not prove it.
    unclear = _EITHER_WAY.search(text) if delimiter == ";" else None
    if unclear and not decimal_mark_of(text):
        raise BadTable(file, f"nothing shows whether {unclear[0]} has decimals or thousands")
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                rows.append(Row(tuple(" ".join(cell.split()) for cell in cells), line))
            line = reader.line_num + 1
    except csv.Error:
        raise BadTable(file, f"a quote in line {line} is not closed, or not doubled") from None
    return rows
