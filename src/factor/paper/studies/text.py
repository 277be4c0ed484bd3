"""A study's tables, for a terminal and as Markdown, with the paper's figures beside ours."""

import re
from itertools import groupby
from typing import Any

from factor.paper.studies.findings import Row, Study, Table
from factor.report.terminal_text import Line, printable, wrapped


def study_lines(study: Study) -> list[Line]:
    lines = [line for table in study.tables for line in (*table_lines(table), Line())]
    return lines + [line for note in study.notes for line in wrapped(note)]


def table_lines(table: Table) -> list[Line]:
    blocks = [_block(table, key) for key in table.columns]
    header, under, *body = ("  ".join(cells).rstrip() for cells in zip(*blocks, strict=True))
    lines = [*wrapped(table.title, "bold"), Line(header, "dim")]
    lines += [Line(under, "dim")] * bool(under)
    pairs = zip(table.rows, body, strict=True)
    for group, members in groupby(pairs, lambda pair: pair[0].get("group")):
        lines += [*wrapped(group or ""), *(Line(text) for _, text in members)]
    return lines + [line for note in table.notes for line in wrapped(note, "dim")]


def study_markdown(study: Study) -> str:
    parts = [f"# {study.name}, at the {study.scale} scale", *map(_markdown, study.tables)]
    parts += study.notes
    parts += [f"![{file.stem}]({file.name})" for file in study.files if file.suffix == ".png"]
    return "\n\n".join(parts) + "\n"


def _block(table: Table, key: str) -> list[str]:
    """One column's lines, all of one width: its heading, `ours` and `paper`, and its cells."""
    halves = [["", *(_cell(row, key) for row in table.rows)]]
    if _has_paper(table, key):
        halves[0][0] = "ours"
        halves.append(["paper", *(_cell(row, f"{key}_paper") for row in table.rows)])
    aligned = [[cell.rjust(max(map(len, half))) for cell in half] for half in halves]
    cells = [table.columns[key], *map(" ".join, zip(*aligned, strict=True))]
    return [cell.rjust(max(map(len, cells))) for cell in cells]


def _markdown(table: Table) -> str:
    columns = {"group": "model"} if any("group" in row for row in table.rows) else {}
    for key, heading in table.columns.items():
        columns |= {key: heading} | ({f"{key}_paper": "paper"} if _has_paper(table, key) else {})
    rows = [[*columns.values()], [":--" if key == "group" else "--:" for key in columns]]
    rows += [[_cell(row, key) for key in columns] for row in table.rows]
    lines = "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
    return f"## {table.title}\n\n{lines}\n\n{' '.join(table.notes)}".rstrip()


def _has_paper(table: Table, key: str) -> bool:
    return any(row.get(f"{key}_paper") is not None for row in table.rows)


def _cell(row: Row, key: str) -> str:
    value = row.get(key)
    if isinstance(value, str):
        return _escaped(value)
    spread = row.get(f"{key}_sd")
    return _figure(value) + ("" if spread is None else f"±{spread:.3f}")


def _figure(value: Any) -> str:
    """Only none is 0.000, and only all is 1.000."""
    if value is None:
        return "-"
    if isinstance(value, int):
        return f"{value:,}"
    if 0 < value < 0.0005:
        return "<.001"
    return ">.999" if 0.9995 <= value < 1 - 1e-12 else f"{value:z.3f}"


def _escaped(text: str) -> str:
    return re.sub(r"([\\|*_`<\[~$&])", r"\\\1", printable(text))
