"""Defines the columns and notes that tables share, in the terminal and in the report."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from factor.records.outcomes import OUTCOMES, Outcome, OutcomeInfo
from factor.report.tables import Column
from factor.results import methods
from factor.results.comparisons import Comparison
from factor.results.metrics import METRICS, Metric, accuracy, p_correct
from factor.results.rows import ResultRow
from factor.results.systems import System


class SystemRow(NamedTuple):
    system: System
    row: ResultRow


def total_rows(systems: Iterable[System]) -> list[SystemRow]:
    """Return one table row for each system, with its results pooled over all depths."""
    return [SystemRow(each, each.total) for each in systems]


def depth_rows(systems: Iterable[System]) -> list[SystemRow]:
    """Return a row for each system at each of its depths, grouped by system."""
    return [SystemRow(each, row) for each in systems for row in each.by_depth.values()]


def per_attempt(amount: float | None, row: ResultRow) -> float | None:
    """Return `amount` divided by the row's number of attempts, or None if either is missing."""
    return amount / row.made if amount is not None and row.made else None


def tokens_per_attempt(row: ResultRow) -> float | None:
    """Return the mean of input plus output tokens, or None if no tokens were recorded."""
    return per_attempt(row.tokens_in + row.tokens_out or None, row)


def cost_of_thousand(row: ResultRow) -> float | None:
    """Return the cost in US dollars of 1,000 attempts like the row's, or None if unknown."""
    return None if row.cost is None else per_attempt(1000 * row.cost, row)


def metrics_of(systems: Sequence[System], is_wanted: Callable[[Metric], bool]) -> list[Metric]:
    """Return the metrics that `is_wanted` accepts and that apply to the systems' tasks.

    For example, valid proofs do not apply to free-form questions, nor token F1 to numbers.
    """
    kinds = {each.run.plan.has_depths for each in systems}
    wanted = (m for m in METRICS.values() if is_wanted(m) and m.needs_tree in (None, *kinds))
    return [
        metric
        for metric in wanted
        if not (metric.otherwise or metric is p_correct)
        or any(getattr(e.total, metric.name) is not None for e in systems)
    ]


def outcomes_of(systems: Sequence[System]) -> dict[Outcome, OutcomeInfo]:
    """Return the outcomes to list, with "unscored" and "reasoned" only where they apply."""
    shown = {
        "unscored": not all(each.run.plan.has_depths for each in systems),
        "reasoned": any(each.total.outcomes["reasoned"] for each in systems),
    }
    return {name: each for name, each in OUTCOMES.items() if shown.get(name, True)}


def metric_column(metric: Metric) -> Column[SystemRow]:
    """Return the table column that shows a metric's value in each row."""
    return Column(
        metric.title,
        "rate" if metric.scale == "rate" else "share",
        lambda each: getattr(each.row, metric.name),
    )


def interval_column(metric: Metric) -> Column[SystemRow]:
    """Return the table column that shows a metric's 95% confidence interval in each row."""
    return Column(
        "95% interval",
        "rates" if metric.scale == "rate" else "interval",
        lambda each: getattr(each.row, metric.interval),
        metric.interval,
    )


def spread_column(metric: Metric) -> Column[SystemRow]:
    """Return a column for the metric's standard deviation between seeds."""
    return Column(
        "SD of seeds", "share", lambda each: getattr(each.row, metric.seed_sd), metric.seed_sd
    )


def score_columns(
    metrics: Iterable[Metric], systems: Iterable[System]
) -> Iterator[Column[SystemRow]]:
    """Yield the score columns for a terminal. Only accuracy and `p_correct` get intervals."""
    yield Column("Right", "cell", lambda each: f"{each.row.correct}/{each.row.n}")
    for metric in metrics:
        yield metric_column(metric)
        if metric is accuracy:
            yield interval_column(metric)
            if any(each.run.plan.problems_by_seed for each in systems):
                yield spread_column(metric)
        elif metric is p_correct:
            yield interval_column(metric)


DEPTH = Column[SystemRow](
    "Depth", "count", lambda each: None if each.row.group else each.row.depth or None
)
GROUP = Column[SystemRow]("Group", "text", lambda each: each.row.group)

TEST_COLUMNS: list[Column[Comparison]] = [
    Column("n", "count", lambda each: each.n),
    Column("Only a", "count", lambda each: each.only_a),
    Column("Only b", "count", lambda each: each.only_b),
    Column("a − b", "points", lambda each: each.difference),
    Column("95% interval", "gap", lambda each: each.interval),
    Column("p", "p", lambda each: each.p),
    Column("Adjusted p", "p", lambda each: each.p_holm, key="Holm"),
]


def comparison_note(comparisons: Sequence[Comparison]) -> str:
    """Return the note under a table of comparisons, with the methods that made them."""
    intervals = methods.sentence("Intervals", (each.interval_method for each in comparisons))
    tests = methods.sentence("Paired tests", (each.test_method for each in comparisons))
    return (
        'Of the n problems that a and b share, "only a" counts those on which a did better. a − b '
        f"is in percentage points. {intervals} {tests} The adjusted p (Holm) allows for making "
        "several tests."
    )


def interval_note(rows: Iterable[ResultRow], metrics: Sequence[Metric]) -> str:
    """Return the note that names the methods of these rows' intervals of these metrics."""
    note = methods.note(
        (metric.title.lower(), row.methods.get(metric.interval))
        for row in rows
        for metric in metrics
    )
    return note.replace("Intervals:", "Method of the 95% confidence intervals:", 1)
