"""Formats a run's table of results, and the findings under it."""

from collections.abc import Iterator
from dataclasses import replace

from factor.records import FILLER_PLACES, FLAGS_SAID_APART, INCOMPLETE, SIMULATED
from factor.report.caveats import MOST_DESCRIBED
from factor.report.columns import (
    DEPTH,
    GROUP,
    SystemRow,
    depth_rows,
    interval_note,
    metric_column,
    metrics_of,
    score_columns,
)
from factor.report.curves import horizon_differences, horizons, repeats
from factor.report.findings import findings
from factor.report.formats import decimals_for, dollars, percent
from factor.report.pivots import pivot
from factor.report.tables import Cells, Column, make_table
from factor.report.terminal.lines import Line, wrapped
from factor.report.terminal.tables import table_lines
from factor.results.baselines import CHANCE, COMMONEST
from factor.results.metrics import (
    METRICS,
    accuracy,
    compared_metrics,
    p_correct,
    right_for_wrong_reason,
    valid_proofs,
)
from factor.results.rows import ResultRow
from factor.results.summary import Summary
from factor.results.systems import is_sweep
from factor.text import counted

_FLAG_REMARKS = {
    FILLER_PLACES["reply"]: "meaningless filler tokens were put in the reply, before the answer",
    FILLER_PLACES["user"]: "meaningless filler tokens were put in the user's message",
}
_OUTCOME_MEANINGS = {
    "unparsed": "no answer could be read",
    "truncated": "cut off before the end",
    "overflow": "too long for the model's context",
    "error": "the service failed",
    "unscored": "no label to compare with",
}
_GUESSES = {
    CHANCE: "guessing at random",
    COMMONEST: "always giving the commonest answer",
    "outermost operator": "guessing from the outermost operator",
    "top two levels": "guessing from the top two levels of operators",
    "sum of the numbers": "adding up the numbers",
}
_COLUMN_MEANINGS = {
    valid_proofs.title: "A valid proof shows all the steps to the right answer, with none wrong.",
    right_for_wrong_reason.title: '"Right for the wrong reason" is a right answer after a wrong '
    "step.",
}
_CALLS = Column[SystemRow]("Calls", "amount", lambda each: each.row.calls)


def results_lines(summary: Summary) -> list[Line]:
    """Return the terminal lines with a run's results table, its notes and its findings."""
    plan = summary.record.plan
    depths: list[int | None] = [*plan.counts, None] if len(plan.counts) > 1 else [*plan.counts]
    pivots = []
    if plan.sweep and len(depths) > 1:  # a row for each would run to pages
        depths = [None]
        tables = [pivot(summary.systems, each) for each in compared_metrics().values()]
        pivots = [line for each in tables if each.rows for line in (*table_lines(each), Line())]
    rows = [
        SystemRow(s, s.rows[depth]) for depth in depths for s in summary.systems if depth in s.rows
    ]
    last_of_depth = {row.depth: row for _, row in rows}
    first_of_depth = {row.depth: row for _, row in reversed(rows)}
    in_title = [
        f for f in (SIMULATED, *FILLER_PLACES.values()) if all(f in r.flags for _, r in rows)
    ]

    def beside(each: SystemRow) -> Cells:
        """Return the row's decimals, its group heading, and the remarks printed under it."""
        row = each.row
        heading = plan.depth_name(row.depth)
        model = row.model if len(plan.tested) > 1 else ""
        is_last = row is last_of_depth[row.depth]
        return {
            "decimals": decimals_for(row.n),
            "group": ", ".join(filter(None, (heading, model))) or None,
            "remark": "; ".join(_remarks(row, said_above=in_title)),
            "footer": _baselines(first_of_depth[row.depth]) if is_last else "",
        }

    columns: list[Column[SystemRow]] = [
        Column("", "text", lambda each: each.system.agent.name),
        *score_columns(
            metrics_of(summary.systems, lambda each: each.is_headline),
            [] if pivots else summary.systems,
        ),
        *([] if is_sweep(summary.systems) else [_CALLS]),  # a sweep needs the space
        Column("Tokens", "amount", lambda each: _tokens(each.row)),
    ]
    shown = [
        c
        for c in columns
        if c.format != "share"
        or c.heading == "Accuracy"
        or any(c.value(row) is not None for row in rows)
    ]
    note = interval_note((row for _, row in rows), (accuracy, p_correct))
    meanings = [_COLUMN_MEANINGS[c.heading] for c in shown if c.heading in _COLUMN_MEANINGS]
    table = make_table("", shown, rows, " ".join([*meanings, note]).strip(), beside=beside)
    title = f"{plan.task} on {', '.join(plan.tested)}"
    title += f" ({', '.join(in_title)})" if in_title else ""
    everything = findings(summary.systems, summary.comparisons, summary.trends)
    said = [each for each in everything if not (each.repeats_table or each.is_detail)]
    curves = [horizons(summary.systems), repeats(summary.systems)]
    if len(summary.systems) <= MOST_DESCRIBED:  # `compare` and the report have them for more
        curves.insert(1, horizon_differences(summary.comparisons))
    return [
        *wrapped(title, "bold"),
        Line(),
        *pivots,
        *table_lines(table),
        Line(),
        *(line for each in curves if each.rows for line in (*table_lines(each), Line())),
        *(line for each in said for line in wrapped(each.text)),
    ]


def other_metrics_lines(summary: Summary) -> list[Line]:
    """Return the lesser findings, and a table of the metrics that the main table leaves out."""
    metrics = [metric_column(each) for each in METRICS.values() if not each.is_headline]
    columns: list[Column[SystemRow]] = [
        Column("", "text", lambda each: each.system.name),
        DEPTH,
        GROUP,
        *metrics,
        Column("Predicted accuracy", "share", lambda each: each.row.predicted_accuracy),
    ]
    rows = [
        each
        for each in depth_rows(summary.systems)
        if each.row.valid_proofs is not None or any(column.value(each) for column in metrics)
    ]
    table = make_table(
        "", columns, rows, beside=lambda each: {"decimals": decimals_for(each.row.n)}
    )
    shown = table.without_blank_columns()
    meanings = [f"{m.title}: {m.meaning}" for m in METRICS.values() if m.title in shown.columns]
    details = [
        e.text
        for e in findings(summary.systems, summary.comparisons, summary.trends)
        if e.is_detail
    ]
    lines = [line for text in details for line in wrapped(text)]
    if details:
        lines.append(Line())
    return [*lines, *table_lines(replace(shown, notes=meanings)), Line()] if rows else lines


def _tokens(row: ResultRow) -> int | None:
    """Return the row's input plus output tokens, or None if its calls recorded no tokens."""
    tokens = row.tokens_in + row.tokens_out
    return tokens if tokens or not row.calls else None


def _baselines(row: ResultRow) -> str:
    """Return a line that gives the score of each of the row's baselines, or "" if it has none."""
    scores = ", ".join(
        f"{_GUESSES.get(name, name)} {percent(share)}" for name, share in row.baselines.items()
    )
    return f"baselines, with no model: {scores}" if scores else ""


def _remarks(row: ResultRow, said_above: list[str]) -> Iterator[str]:
    """Yield the notes printed under a row. `said_above` lists flags that the title already has."""

    def share(value: float | None) -> str:
        return percent(value, decimals_for(row.n))

    for flag in row.flags:
        if flag not in (*said_above, INCOMPLETE, *FLAGS_SAID_APART):
            yield _FLAG_REMARKS.get(flag, flag)
    if 0 < row.n_with_working < row.n:
        yield f"shares of proofs are of the {counted(row.n_with_working, 'attempt')} with working"
    if row.coin_accuracy is not None:
        yield f"a coin toss with the same retries scores {percent(row.coin_accuracy)}"
    if row.thinking_valid_proofs is not None:
        valid, errors = share(row.thinking_valid_proofs), share(row.thinking_errors)
        yield f"of its thinking, {valid} is a valid proof and {errors} holds an error"
    for outcome, n in row.outcomes.items():
        if outcome == "truncated" and row.truncated_astray:  # so that the cap is not blamed
            astray = f"{row.truncated_astray:,} had already made an error or begun to repeat"
            yield f"{n:,} truncated ({_OUTCOME_MEANINGS[outcome]}, but {astray})"
        elif outcome == "reasoned" and row.accuracy_without_reasoning is not None:
            rest = share(row.accuracy_without_reasoning)
            yield f"{n:,} reasoned; the other {row.n - n:,} score {rest}"
        elif n and outcome in _OUTCOME_MEANINGS:
            yield f"{n:,} {outcome} ({_OUTCOME_MEANINGS[outcome]})"
        elif n and outcome not in ("correct", "wrong"):
            yield f"{n:,} {outcome}"
    if INCOMPLETE in row.flags:
        bounds = f"{share(row.worst_case)} at worst, {share(row.best_case)} at best"
        yield f"{INCOMPLETE}: {row.n:,} of {row.planned:,} scored, so {bounds}"
    if row.cost:
        yield f"cost {dollars(row.cost)}"
