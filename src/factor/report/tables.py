"""A table of raw values, and its spellings: plain cells, Markdown, CSV and LaTeX."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["text", "count", "mean", "share", "points", "interval", "gap", "p", "money"]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_WHOLE_NUMBER = re.compile(r"-[0-9]{1,15}")
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"–": "--", "−": "$-$", "\n": " "}
)


@dataclass(frozen=True)
class Table:
    name: str  # of its file
    title: str
    columns: Sequence[tuple[str, Kind]]
    rows: Sequence[Sequence[Any]]
    note: str = ""

    def cells(self) -> list[list[str]]:
        kinds = [kind for _, kind in self.columns]
        return [[spell(*each) for each in zip(row, kinds, strict=True)] for row in self.rows]

    def without_blank_columns(self) -> "Table":
        kept = [
            at
            for at in range(len(self.columns))
            if any(row[at] not in (None, "") for row in self.rows)
        ]
        rows = [[row[at] for at in kept] for row in self.rows]
        return Table(self.name, self.title, [self.columns[at] for at in kept], rows, self.note)


def percent(share: float) -> str:
    """Never 0% or 100% unless it is exactly that."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def _points(difference: float) -> str:
    return f"{100 * difference:+.1f}".replace("-", "−") if round(difference, 3) else "0.0"


def _money(dollars: float) -> str:
    if 0 < dollars < 0.1:
        return f"${dollars:.{1 - int(f'{dollars:e}'.partition('e')[2])}f}"  # two digits of it
    return f"${dollars:,.2f}"


_SPELLINGS: dict[Kind, Callable[[Any], str]] = {
    "text": lambda text: _CONTROL.sub("\ufffd", str(text)),
    "count": lambda count: f"{count:,.0f}",
    "mean": lambda mean: f"{mean:,.1f}",
    "share": percent,
    "points": _points,
    "interval": lambda ends: f"{100 * ends[0]:.1f}–{100 * ends[1]:.1f}",
    "gap": lambda ends: f"{_points(ends[0])} to {_points(ends[1])}",
    "p": lambda p: "<0.001" if p < 0.001 else f"{p:.3f}",
    "money": _money,
}


def spell(value: Any, kind: Kind) -> str:
    return "–" if value is None else _SPELLINGS[kind](value)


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
    """Numbers are unrounded, and an interval is two columns."""
    header: list[str] = []
    for title, kind in table.columns:
        is_pair = kind in ("interval", "gap")
        header += [f"{header[-1]} low", f"{header[-1]} high"] if is_pair else [title]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    for row in table.rows:
        cells = []
        for value, (_, kind) in zip(row, table.columns, strict=True):
            is_pair = kind in ("interval", "gap")
            cells += list(value or (None, None)) if is_pair else [spreadsheet_safe(value)]
        writer.writerow(cells)
    return text.getvalue()


def as_markdown(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        escaped = (re.sub(r"([\\|*_`<\[~$&])", r"\\\1", cell) for cell in cells)
        return f"| {' | '.join(escaped)} |".replace("\n", " ")

    rule = "|" + "|".join(":--" if kind == "text" else "--:" for _, kind in table.columns) + "|"
    lines = [line([title for title, _ in table.columns]), rule, *map(line, table.cells())]
    return "\n".join([*lines, "", table.note]).rstrip() + "\n"


def as_latex(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"

    alignment = "".join("l" if kind == "text" else "r" for _, kind in table.columns)
    lines = [
        f"% {table.title}. {table.note}".rstrip(),
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line([title for title, _ in table.columns]),
        r"\midrule",
        *map(line, table.cells()),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


TABLE_FORMATS = {".md": as_markdown, ".csv": as_csv, ".tex": as_latex}
