"""Builds the tables of a report."""

from collections.abc import Iterator, Sequence
from typing import Any

from factor.records import ERRORS
from factor.report.columns import (
    DEPTH,
    GROUP,
    TEST_COLUMNS,
    SystemRow,
    comparison_note,
    depth_rows,
    interval_column,
    interval_note,
    metric_column,
    outcomes_of,
    per_attempt,
    spread_column,
    total_rows,
)
from factor.report.curves import horizon_differences, horizons, repeats, trends_table
from factor.report.document.data import ProofRow, ReportData
from factor.report.pivots import pivot, pivot_name
from factor.report.summary_table import summary_table
from factor.report.tables import Column, Shown, Table, make_table
from factor.results.comparisons import Comparison
from factor.results.metrics import METRICS, accuracy, compared_metrics, valid_proofs
from factor.results.rows import ResultRow
from factor.results.settings import differences, setting_text
from factor.results.systems import System

_NAME = Column[Any]("Model or agent", "text", lambda each: each.system.name, key="Side")
_FLAGGED_NAME = Column[Any]("Model or agent", "text", lambda each: each.system.flagged_name, "Side")
_N = Column[SystemRow]("n", "count", lambda each: each.row.n)
_WITH_WORKING = Column[SystemRow]("With working", "count", lambda e: e.row.n_with_working or None)
_FLAGS = Column[SystemRow]("Flags", "text", lambda each: ", ".join(each.row.flags))
_DEPARTURES = {
    "lower": "Lower depth",
    "same": "Same depth",
    "higher": "Higher depth",
    "ill-formed": "Ill-formed",
    "missing": "Stops short",
}


def all_tables(data: ReportData) -> dict[str, Table]:
    """Return every table that has something to show, by the name of its file."""
    totals, by_depth, proofs = total_rows(data.systems), depth_rows(data.systems), data.proof_rows()
    pooled = [each for each in data.comparisons if each.depth is None]
    apart = [each for each in data.comparisons if each.depth is not None]
    has_depths = len({each.depth for each in apart}) > 1
    what = "depth" if any(each.run.plan.is_by_depth for each in data.systems) else "group"
    tables = {
        "totals": _scores(
            "Over all depths" if what == "depth" else "Over all problems", [_NAME], totals
        ),
        "results": _scores(f"By {what}", [_NAME, DEPTH, GROUP], by_depth),
        **{pivot_name(each): pivot(data.systems, each) for each in compared_metrics().values()},
        "horizons": horizons(data.systems),
        "horizon-differences": horizon_differences(data.comparisons),
        "trends": trends_table(data.trends),
        "summary": summary_table(data.systems),
        "repeats": repeats(data.systems),
        "comparisons": _comparisons("Paired comparisons", pooled),
        "comparisons-by-depth": _comparisons(
            f"Paired comparisons by {what}", apart if has_depths else []
        ),
        "departures": _departures([each for each in proofs if each.stats.chains]),
        "first-errors": _first_errors(proofs),
        "blame": _blame([each for each in by_depth if each.row.blame is not None]),
        "outcomes": _outcomes(by_depth),
        "cost": _costs(totals),
        "settings": _settings(data.systems),
    }
    return {name: table.without_blank_columns() for name, table in tables.items() if table.rows}


def _scores(title: str, first: Sequence[Column[SystemRow]], rows: Sequence[SystemRow]) -> Table:
    """Return a table of every metric. `first` holds the columns that identify each row."""
    columns = [
        *first,
        _N,
        *_metric_columns(),
        Column(
            "Guessing with the same retries",
            "share",
            lambda each: each.row.coin_accuracy,
            key="Coin with the same help",
        ),
        _FLAGS,
    ]
    intervals = interval_note((row for _, row in rows), list(METRICS.values()))
    note = (
        "Accuracy is a share of n, and measures of proofs are shares of the attempts with working. "
        f"{intervals}"
    )
    return make_table(title, columns, rows, note)


def _metric_columns() -> Iterator[Column[SystemRow]]:
    """Yield the results table's columns for each metric, such as its value and its interval."""
    for metric in METRICS.values():
        if metric is valid_proofs:
            yield _WITH_WORKING
        yield metric_column(metric)
        if metric.has_interval:
            yield interval_column(metric)
        if metric.is_compared:
            yield spread_column(metric)
        if metric is accuracy:
            yield Column(
                "Best baseline",
                "share",
                lambda each: max(each.row.baselines.values(), default=None),
            )


def _comparisons(title: str, rows: Sequence[Comparison]) -> Table:
    """Return a table with a row for each significance test between two agents or models."""
    columns: list[Column[Comparison]] = [
        Column("Metric", "text", lambda each: METRICS[each.metric].title.lower()),
        Column(
            "Depth", "text", lambda each: "all" if each.depth is None else each.group or each.depth
        ),
        Column("a", "text", lambda each: each.a),
        Column("b", "text", lambda each: each.b),
        *TEST_COLUMNS,
        Column("Verdict", "text", _verdict),
        Column("Problems to settle it", "count", lambda each: each.problems_to_settle, "To settle"),
        Column("Seeds to settle it", "count", lambda each: each.seeds_to_settle, "Seeds"),
        Column("Flags", "text", lambda each: ", ".join(sorted({*each.flags[0], *each.flags[1]}))),
    ]
    note = (
        f"{comparison_note(rows)} The problems to settle a difference are as many as "
        "would show a difference of this size four times in five."
    )
    return make_table(title, columns, rows, note)


def _verdict(each: Comparison) -> Shown:
    """Return the table cell that names the better of two systems, or says "may be chance"."""
    names = {"a is better": f"{each.a} is better", "b is better": f"{each.b} is better"}
    return Shown(each.verdict, names.get(each.verdict, "may be chance"))


def _departures(rows: Sequence[ProofRow]) -> Table:
    """Return a table that counts proofs by how they first differ from the reference proof."""

    def of_kind(kind: str) -> Column[ProofRow]:
        return Column(_DEPARTURES[kind], "count", lambda each: each.stats.departure_kinds[kind])

    columns: list[Column[Any]] = [
        _FLAGGED_NAME,
        DEPTH,
        GROUP,
        Column("Proofs", "count", lambda each: each.stats.chains),
        Column(
            "None", "count", lambda each: each.stats.chains - each.stats.departure_kinds.total()
        ),
        *map(of_kind, _DEPARTURES),
        Column(
            "Valid steps at the end",
            "mean",
            lambda each: each.stats.valid_at_end / each.stats.chains,
        ),
    ]
    note = (
        "The paper's Table 3: the first step that differs from the reference proof, by whether it "
        "is nested less or more deeply than the reference's step. It may still be a valid step."
    )
    return make_table("First departure from the reference proof", columns, rows, note)


def _first_errors(rows: Sequence[ProofRow]) -> Table:
    """Return a table that counts proofs by the verdict on their first wrong step."""

    def of_kind(kind: str) -> Column[ProofRow]:
        return Column(kind.capitalize(), "count", lambda each: each.stats.error_kinds[kind])

    columns: list[Column[Any]] = [
        _FLAGGED_NAME,
        DEPTH,
        GROUP,
        Column("Proofs", "count", lambda each: each.stats.proofs),
        Column(
            "No error", "count", lambda each: each.stats.proofs - each.stats.error_kinds.total()
        ),
        *map(of_kind, ERRORS),
        Column("Equalities", "count", lambda each: each.stats.equalities or None),
        Column(
            "Checked",
            "count",
            lambda each: each.stats.equalities_read if each.stats.equalities else None,
        ),
    ]
    note = "Each step is judged against the model's own last one. Equalities are counted in prose."
    return make_table("First error", columns, rows, note)


def _blame(rows: Sequence[SystemRow]) -> Table:
    """Return a table that counts failed call trees by the kind of call where the error began."""

    def began_in(heading: str, kind: str) -> Column[SystemRow]:
        return Column(
            heading, "count", lambda each: (each.row.blame or {})[kind], kind.capitalize()
        )

    columns: list[Column[SystemRow]] = [
        _FLAGGED_NAME,
        DEPTH,
        GROUP,
        Column("Split by", "text", lambda each: each.row.structure),
        began_in("In splitting", "split"),
        began_in("In answering a piece", "leaf"),
        began_in("In combining answers", "recombination"),
        Column(
            "Different questions",
            "count",
            lambda each: each.row.distinct_replies,
            "Distinct replies",
        ),
    ]
    note = "Failed attempts, by the call at which the wrong value began."
    return make_table("Where call trees fail", columns, rows, note)


def _outcomes(rows: Sequence[SystemRow]) -> Table:
    """Return a table that counts the attempts with each outcome, such as wrong or truncated."""

    def count_of(outcome: str) -> Column[SystemRow]:
        return Column(outcome.capitalize(), "count", lambda each: each.row.outcomes[outcome])

    planned = Column[SystemRow]("Planned", "count", lambda each: each.row.planned)
    outcomes = outcomes_of([each.system for each in rows])
    note = "An error means that the service failed. Every other outcome counts in n."
    if "unscored" in outcomes:
        note = "n leaves out errors, where the service failed, and questions with no label."
    return make_table(
        "Outcomes", [_FLAGGED_NAME, DEPTH, GROUP, *map(count_of, outcomes), planned], rows, note
    )


def _costs(rows: Sequence[SystemRow]) -> Table:
    """Return a table that sets each system's scores beside its calls, tokens and cost."""
    columns: list[Column[SystemRow]] = [
        _NAME,
        _N,
        metric_column(accuracy),
        _WITH_WORKING,
        metric_column(valid_proofs),
        Column("Calls", "mean", lambda each: per_attempt(each.row.calls, each.row)),
        Column(
            "Tokens in", "count", lambda each: per_attempt(each.row.tokens_in or None, each.row)
        ),
        Column(
            "Tokens out", "count", lambda each: per_attempt(each.row.tokens_out or None, each.row)
        ),
        Column("Cost", "money", lambda each: per_attempt(each.row.cost, each.row)),
        Column("Cost of a right answer", "money", lambda each: _cost_of_right_answer(each.row)),
        _FLAGS,
    ]
    note = "Calls, tokens and cost are for one attempt, whether its calls were cached or not."
    return make_table("Accuracy against tokens and cost", columns, rows, note)


def _cost_of_right_answer(row: ResultRow) -> float | None:
    """Return the row's cost divided by its right answers, or None if either is zero or unknown."""
    return row.cost / row.correct if row.cost and row.correct else None


def _settings(systems: Sequence[System]) -> Table:
    """Return a table of the settings that differ between the systems."""
    differing = differences(systems)

    def values_of(system: System) -> Column[str]:
        name = system.name
        return Column(name, "text", lambda key: setting_text(differing[key].get(name, "not known")))

    columns = [Column[str]("Setting", "text", str), *map(values_of, systems)]
    note = "A template is followed by a hash of its text."
    return make_table("Settings that differ", columns, differing, note)
