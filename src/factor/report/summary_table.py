"""Builds a table for a paper: each score with its interval, its sample size and its baseline."""

from collections.abc import Sequence
from dataclasses import replace

from factor.records import SIMULATED
from factor.report.columns import (
    DEPTH,
    GROUP,
    SystemRow,
    depth_rows,
    interval_column,
    interval_note,
    metric_column,
    metrics_of,
)
from factor.report.formats import decimals_for
from factor.report.grouping import model_titles, row_labels
from factor.report.tables import Cells, Column, Table, make_table
from factor.results.metrics import accuracy
from factor.results.systems import System, runs_of
from factor.text import listed


def summary_table(systems: Sequence[System]) -> Table:
    """Return the compact table of each agent's main scores that is meant for a paper."""
    models, labels = model_titles(systems), row_labels(systems)
    rows = depth_rows(each for model in models for each in systems if each.model == model)
    metrics = metrics_of(systems, lambda each: each.is_compared)

    def name(each: SystemRow) -> str:
        agent = each.system.agent
        return labels[each.system] + agent.name.removeprefix(agent.plain_name)

    columns: list[Column[SystemRow]] = [
        Column("Agent", "text", name),
        DEPTH,
        GROUP,
        Column("n", "count", lambda each: each.row.n),
        *(column for each in metrics for column in (metric_column(each), interval_column(each))),
        Column("Baseline", "share", lambda each: max(each.row.baselines.values(), default=None)),
    ]
    decimals = decimals_for(max((row.n for _, row in rows), default=0))

    def beside(each: SystemRow) -> Cells:
        """Return the row's decimals and the model heading that it is grouped under."""
        return {
            "decimals": decimals,
            "group": models[each.system.model] if len(models) > 1 else None,
        }

    notes = [interval_note((row for _, row in rows), metrics)]
    if any(row.baselines for _, row in rows):
        notes.append(
            "The baseline is the best score of a guess that does not work the problem out."
        )
    if any(row.valid_proofs is not None and row.n_with_working < row.n for _, row in rows):
        notes.append("Valid proofs are a share of the attempts that show working.")
    if any(SIMULATED in row.flags for _, row in rows):
        notes.append("A simulated model is no evidence about a real one.")
    tasks = listed(dict.fromkeys(each.plan.task for each in runs_of(systems)))
    of = f" of {next(iter(models.values()))}" if len(models) == 1 else ""
    table = make_table(
        f"{accuracy.title}{of} on {tasks}", columns, rows, " ".join(notes), beside=beside
    )
    return replace(table, label="summary")
