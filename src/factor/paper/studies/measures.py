"""This module computes the paper's three scores, and builds the tables and plots of them."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, stdev

from factor.records import Attempt
from factor.report.plots import Panel, Plot, Series
from factor.report.tables import Cells, Table
from factor.results.metrics import METRICS
from factor.results.scores import score
from factor.text import counted

PAPER_METRICS = {
    name: METRICS[name].title.lower() for name in ("accuracy", "exact_match", "matching_steps")
}
NOTES = {
    "cut": "cut: replies that hit the token cap or the end of the context. They count as wrong.",
    "long": "long: problems whose reference proof does not fit the cap or the context.",
}


def share(metric: str, attempts: Iterable[Attempt]) -> float:
    """Return the mean of a metric over the attempts, or 0 if it applies to none of them.

    So, as in the paper, a model that writes no proof scores 0 on the proof metrics.
    """
    return METRICS[metric].mean(map(score, attempts)) or 0.0


def scored(
    draws: Sequence[Sequence[Attempt]],
    paper: Sequence[float] = (),
    metrics: Iterable[str] = (*PAPER_METRICS, "cut"),
) -> Cells:
    """Return a table row with each metric's mean over `draws`, which are samples of attempts.

    Several draws also give standard deviations. `paper` holds the published scores, in the order of
    `PAPER_METRICS`. With no draws, the row has only those scores.
    """
    draws = [draw for draw in draws if draw]
    row: Cells = {"n": min(map(len, draws), default=None), "draws": len(draws)}
    for metric in metrics:
        values = [share(metric, draw) for draw in draws]
        row[metric] = fmean(values) if values else None
        if len(values) > 1 and metric in PAPER_METRICS:
            row[f"{metric}_sd"] = stdev(values)
    papers = zip(PAPER_METRICS, paper, strict=False)
    return row | {f"{metric}_paper": float(figure) for metric, figure in papers}


def score_table(
    title: str, rows: list[Cells], notes: Sequence[str] = (), by: str = "depth"
) -> Table:
    """Build a table of scores from rows that `scored` made, with `by` as its first column.

    Columns that would be empty are left out. A sample size that all rows share becomes a note.
    """
    sizes = {row["n"] for row in rows if row["n"]}
    shown = {by, *(key for row in rows for key in row if key in (*PAPER_METRICS, "valid_proofs"))}
    shown |= {key for key in NOTES if any(row.get(key) for row in rows)}
    if len(sizes) == 1:
        notes = [f"Each row has {counted(sizes.pop(), 'problem')}.", *notes]
    elif sizes:
        shown.add("n")
    columns = {
        by: by,
        "n": "n",
        **PAPER_METRICS,
        "valid_proofs": "valid proofs",
        "cut": "cut",
        "long": "long",
    }
    notes = [*notes, *(note for key, note in NOTES.items() if key in shown)]
    return Table(title, {key: columns[key] for key in columns if key in shown}, rows, notes)


def score_plot(name: str, table: Table, by: str = "depth") -> Plot:
    """Return a plot with a panel for each of the table's metrics, against the column `by`."""
    panels = [
        Panel(by, heading, series_of(table.rows, by, metric))
        for metric, heading in PAPER_METRICS.items()
        if metric in table.columns
    ]
    return Plot(name, table.title, panels)


def series_of(rows: Sequence[Mapping[str, float]], x: str, y: str) -> list[Series]:
    """Return plot lines of column `y` against column `x`, one for each value of "group".

    A group that has the paper's published values gets a second, dashed line for them.
    """
    found = []
    for group in dict.fromkeys(row["group"] for row in rows):
        for key in (y, f"{y}_paper"):
            own = (row for row in rows if row["group"] == group and row.get(key) is not None)
            if points := [(row[x], row[key]) for row in own]:
                found.append(Series(str(group), points, "line" if key == y else "paper"))
    return found
