"""A probe's table."""

from collections.abc import Iterator, Sequence

from factor.experiments.probe.trials import ProbeRow
from factor.report.tables import Cells, Column, make_table
from factor.report.terminal.lines import Line, wrapped
from factor.report.terminal.tables import table_lines
from factor.text import counted

_KEY = (
    "plant: the model continues from working that ends in a planted wrong step. cut: it continues "
    "from its own first steps. follows: the answer is what that working leads to. mends: the "
    "model corrects the working, and gives the true answer. ignores: it gives the true answer, "
    "though the working leads elsewhere. other: any other answer."
)


def probe_lines(rows: Sequence[ProbeRow]) -> list[Line]:
    has_models = len({row.model for row in rows}) > 1

    def name(row: ProbeRow) -> str:
        return f"{row.model} {row.agent}, {row.kind}" if has_models else f"{row.agent}, {row.kind}"

    columns: list[Column[ProbeRow]] = [
        Column("", "text", name),
        Column("n", "count", lambda row: row.n),
        _share("Follows", "follows"),
        Column("95% interval", "interval", lambda row: row.interval),
        _share("Mends", "mends"),
        _share("Ignores", "ignores"),
        _share("Other", "other"),
        _share("No answer", "unanswered"),
    ]
    everywhere = (
        [flag for flag in rows[0].flags if all(flag in r.flags for r in rows)] if rows else []
    )

    def beside(row: ProbeRow) -> Cells:
        return {"decimals": 0, "remark": "; ".join(_remarks(row, everywhere))}

    table = make_table("", columns, rows, beside=beside)
    flags = wrapped(f"Every row: {'; '.join(everywhere)}.", "yellow") if everywhere else []
    return [*table_lines(table), *flags, Line(), *wrapped(_KEY, "dim")]


def _share(heading: str, response: str) -> Column[ProbeRow]:
    return Column(heading, "share", lambda row: getattr(row, response) / row.n if row.n else None)


def _remarks(row: ProbeRow, said_below: Sequence[str]) -> Iterator[str]:
    yield from (flag for flag in row.flags if flag not in said_below)
    if row.skipped:
        lack = "place to cut" if row.kind == "cut" else "step where an error changes the answer"
        yield f"{counted(row.skipped, 'proof')} had no {lack}"
    if row.errors:
        yield f"incomplete: {counted(row.errors, 'trial')} failed"
