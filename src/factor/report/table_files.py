"""A table as Markdown, CSV or LaTeX."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from factor.report.formats import MISSING, printable
from factor.report.tables import Cells, Table

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_WHOLE_NUMBER = re.compile(r"-[0-9]{1,15}")
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"–": "--", "−": "$-$", "±": r"$\pm$"}
)


def spreadsheet_safe(value: Any, *, numbers: bool = False) -> Any:
    """A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first.

    With `numbers`, the text of a negative whole number is left to be read as one.
    """
    if not isinstance(value, str):
        return value
    is_formula = value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
    text = _CONTROL.sub("\ufffd", value.replace("\r\n", "\n"))
    return f"'{text}" if is_formula and not (numbers and _WHOLE_NUMBER.fullmatch(value)) else text


def as_csv(table: Table) -> str:
    """Numbers are unrounded, and an interval is two columns, named after the column before it."""
    table = _flattened(table)
    intervals = {key for key in table.columns if table.format_of(key) in ("interval", "gap")}
    header: list[str] = []
    for key in table.columns:
        header += [f"{header[-1]} low", f"{header[-1]} high"] if key in intervals else [key]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(spreadsheet_safe, header))
    for row in table.rows:
        cells = []
        for key in table.columns:
            value = row.get(key)
            cells += list(value or (None, None)) if key in intervals else [spreadsheet_safe(value)]
        writer.writerow(cells)
    return text.getvalue()


def as_markdown(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        escaped = (re.sub(r"([\\|*_`<\[~$&])", r"\\\1", cell) for cell in cells)
        return f"| {' | '.join(escaped)} |"

    table = _flattened(table)
    rule = "|".join(":--" if table.format_of(key) == "text" else "--:" for key in table.columns)
    body = (line(table.cell(row, key) for key in table.columns) for row in table.rows)
    lines = [
        line(map(printable, table.columns.values())),
        f"|{rule}|",
        *body,
        "",
        " ".join(table.notes),
    ]
    return "\n".join(lines).rstrip() + "\n"


def as_latex(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"

    def cell(row: Cells, key: str) -> str:
        text = table.cell(row, key)
        has_dash = text == MISSING or table.format_of(key) == "interval"
        return text.replace("-", "–") if has_dash else text

    table = _flattened(table)
    alignment = "".join("l" if table.format_of(key) == "text" else "r" for key in table.columns)
    lines = [
        " ".join([f"% {table.title}.", *table.notes]),
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line(map(printable, table.columns.values())),
        r"\midrule",
        *(line(cell(row, key) for key in table.columns) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _flattened(table: Table) -> Table:
    """With its groups and published figures as ordinary columns."""
    columns = {"group": "model"} if table.has_values("group") else {}
    for key, heading in table.columns.items():
        columns[key] = heading
        if table.has_values(f"{key}_paper"):
            columns[f"{key}_paper"] = "paper"
    return replace(table, columns=columns, formats={**table.formats, "group": "text"})


TABLE_FORMATS = {".md": as_markdown, ".csv": as_csv, ".tex": as_latex}
