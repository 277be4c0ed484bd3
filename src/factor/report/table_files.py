"""Writes a table as Markdown, CSV or LaTeX."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from factor.report.formats import MISSING, printable
from factor.report.tables import Cells, Shown, Table

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_WHOLE_NUMBER = re.compile(r"-[0-9]{1,15}")
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"–": "--", "−": "$-$", "±": r"$\pm$"}
)


def spreadsheet_safe(value: Any, *, numbers: bool = False) -> Any:
    """Return the value made safe for a spreadsheet, which runs text that starts like a formula.

    Such text gets a leading apostrophe, and control characters are replaced. With `numbers`, the
    text of a negative integer is left as it is.
    """
    if not isinstance(value, str):
        return value
    is_formula = value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
    text = _CONTROL.sub("\ufffd", value.replace("\r\n", "\n"))
    return f"'{text}" if is_formula and not (numbers and _WHOLE_NUMBER.fullmatch(value)) else text


def as_csv(table: Table) -> str:
    """Return the table as CSV, with unrounded numbers and two columns for each interval."""
    table = _with_spreads(flattened(table))
    intervals = {
        key
        for key in table.columns
        if table.format_of(key) in ("interval", "rates", "gap", "slopes")
    }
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
            value = value.key if isinstance(value, Shown) else value
            cells += list(value or (None, None)) if key in intervals else [spreadsheet_safe(value)]
        writer.writerow(cells)
    return text.getvalue()


def as_markdown(table: Table) -> str:
    """Return the table as Markdown, with special characters in its cells escaped."""

    def line(cells: Iterable[str]) -> str:
        escaped = (re.sub(r"([\\|*_`<\[~$&])", r"\\\1", cell) for cell in cells)
        return f"| {' | '.join(escaped)} |"

    table = flattened(table)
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
    """Return the table as LaTeX, in the style of the `booktabs` package."""
    table = table if table.label else flattened(table)
    alignment = "".join("l" if table.format_of(key) == "text" else "r" for key in table.columns)
    tabular = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _latex_line(_latex_heading(table, key) for key in table.columns),
        *_latex_body(table),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    about, needs = " ".join([f"{table.title}.", *table.notes]), r"% Needs \usepackage{booktabs}."
    if not table.label:
        return "\n".join([f"% {printable(about)}", needs, *tabular]) + "\n"
    opening = [
        r"\begin{table}[tb]",
        rf"\caption{{{printable(about).translate(_LATEX)}}}",
        rf"\label{{tab:{table.label}}}",
        r"\centering\small\setlength{\tabcolsep}{4pt}\smallskip",
    ]
    return "\n".join([needs, *opening, *tabular, r"\end{table}"]) + "\n"


def _latex_heading(table: Table, key: str) -> str:
    """Return the heading of the column `key` as escaped LaTeX."""
    text = printable(table.columns[key]).translate(_LATEX)
    return rf"\multicolumn{{1}}{{c}}{{{text}}}" if _has_spread(table, key) else text


def _has_spread(table: Table, key: str) -> bool:
    """Return whether the column holds percentages that come with standard deviations."""
    return table.format_of(key) == "percentage" and table.has_values(f"{key}_sd")


def _latex_body(table: Table) -> Iterator[str]:
    """Yield the table's rows in LaTeX.

    A table with a label gets headings for its groups, and no repeated names in its first column.
    """
    for group, rows in groupby(table.rows, lambda row: table.label and row.get("group")):
        yield r"\midrule"
        if group:
            heading = printable(group).translate(_LATEX)
            yield rf"\multicolumn{{{len(table.columns)}}}{{l}}{{\textit{{{heading}}}}} \\"
        above = None
        for row in rows:
            first, *rest = (_latex_cell(table, row, key) for key in table.columns)
            yield _latex_line(["" if table.label and first == above else first, *rest])
            above = first


def _latex_cell(table: Table, row: Cells, key: str) -> str:
    """Return a row's cell in the column `key` as escaped LaTeX, with any "± spread" set small."""
    text, kind = table.cell(row, key), table.format_of(key)
    text = (text.replace("-", "–") if text == MISSING or kind == "interval" else text).translate(
        _LATEX
    )
    if not _has_spread(table, key):
        return text
    # The spread has a box of its own, so that the scores line up.
    score, sign, spread = text.partition(r"$\pm$")
    return rf"{score}\makebox[{2.1 + 0.6 * row['decimals']:g}em][l]{{\scriptsize\,{sign}{spread}}}"


def _latex_line(cells: Iterable[str]) -> str:
    """Join LaTeX cells into one row of a table."""
    return " & ".join(cells) + r" \\"


def _with_spreads(table: Table) -> Table:
    """Return the table with each standard deviation in a column of its own."""
    columns = {}
    for key, heading in table.columns.items():
        columns[key] = heading
        if _has_spread(table, key):
            columns[f"{key}_sd"] = ""
    return replace(table, columns=columns)


def flattened(table: Table) -> Table:
    """Return the table with its group headings and published figures as ordinary columns."""
    columns = {"group": "model"} if table.has_values("group") else {}
    for key, heading in table.columns.items():
        columns[key] = heading
        if table.has_values(f"{key}_paper"):
            columns[f"{key}_paper"] = "paper"
    return replace(table, columns=columns, formats={**table.formats, "group": "text"})


TABLE_FORMATS = {".md": as_markdown, ".csv": as_csv, ".tex": as_latex}
