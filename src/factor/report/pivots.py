"""Builds the table of one metric, with a row for each agent and a column for each depth."""

from collections.abc import Iterator, Sequence

from factor.records import SIMULATED, value_text
from factor.report.facts import numbers
from factor.report.formats import decimals_for
from factor.report.grouping import model_titles, row_labels
from factor.report.tables import Cells, Table
from factor.results.metrics import Metric, accuracy, p_correct
from factor.results.rows import ResultRow
from factor.results.systems import System, runs_of, swept_keys
from factor.text import listed

_ALL = "All"


def pivot_name(metric: Metric) -> str:
    """Return the name of a metric's table by depth, such as "accuracy-by-depth"."""
    return f"{metric.slug}-by-depth"


def pivot(systems: Sequence[System], metric: Metric) -> Table:
    """Return a table of one metric, with a row for each system and a column for each depth."""
    shown = [each for each in systems if getattr(each.total, metric.name) is not None]
    places = {place: None for each in shown for place in _rows_by_place(each)}
    headings = sorted(places, key=lambda each: (each == _ALL, len(each), each))
    has_k = len({each.agent.k for each in shown}) > 1
    keys = [key for key in swept_keys(shown) if key != "k"]
    has_models = len({each.model for each in shown}) > 1
    counts = [_count(row, metric) for each in shown for row in each.by_depth.values()]
    decimals = decimals_for(max(counts, default=0))
    labels, models = row_labels(shown), model_titles(shown)
    rows: list[Cells] = []
    for model, title in models.items():
        for system in (each for each in shown if each.model == model):
            row: Cells = {"Agent": labels[system], "k": system.agent.known_k}
            row |= {key: value_text(v) for key, v in system.agent.swept.items() if key in keys}
            row |= {"group": title if has_models else None, "decimals": decimals}
            for place, each in _rows_by_place(system).items():
                row[place] = getattr(each, metric.name)
                row[f"{place}_sd"] = getattr(each, metric.seed_sd)
            rows.append(row)
    if metric is accuracy and (best := _best_baselines(shown)):
        group = "No model" if has_models else None
        rows.append({"Agent": "best baseline", "group": group, "decimals": decimals, **best})
    tasks = listed(dict.fromkeys(each.plan.task for each in runs_of(systems)))
    of = f" of {models[shown[0].model]}" if shown and not has_models else ""
    return Table(
        title=f"{metric.title} (%){of} on {tasks}",
        columns={key: key for key in ("Agent", *(["k"] if has_k else []), *keys, *headings)},
        rows=rows,
        notes=[" ".join(_notes(shown, metric, counts, has_k=has_k))] if shown else [],
        formats={
            "Agent": "text",
            "k": "count",
            **dict.fromkeys(keys, "cell"),
            **dict.fromkeys(headings, "percentage"),
        },
        label=pivot_name(metric),
    )


def _rows_by_place(system: System) -> dict[str, ResultRow]:
    """Return the system's results by column heading: a depth, a group of questions, or "All"."""
    plan = system.run.plan
    rows = {
        (plan.depth_name(depth) if plan.by else plan.depth_name(depth).capitalize()) or _ALL: row
        for depth, row in system.by_depth.items()
    }
    return rows | {_ALL: system.total} if len(rows) > 1 else rows


def _count(row: ResultRow, metric: Metric) -> int:
    """Return the number of attempts in the row that the metric is computed from."""
    return {accuracy: row.n, p_correct: row.n_with_p_correct}.get(metric, row.n_with_working)


def _best_baselines(systems: Sequence[System]) -> dict[str, float]:
    """Return the best baseline's score by column heading, or {} if the systems' scores differ."""
    found = [
        {
            place: max(row.baselines.values())
            for place, row in _rows_by_place(each).items()
            if row.baselines
        }
        for each in systems
    ]
    return found[0] if found and all(each == found[0] for each in found) else {}


def _notes(
    systems: Sequence[System], metric: Metric, counts: Sequence[int], *, has_k: bool
) -> Iterator[str]:
    """Yield the sentences under the table. `counts` holds the number of attempts in each cell."""
    plans = [each.plan for each in runs_of(systems)]
    least, most = min(filter(None, counts)), max(counts)
    size = f"{most:,}" if least == most else f"{least:,} to {most:,}"
    attempts = "attempts" if metric in (accuracy, p_correct) else "attempts with working"
    where = "at a depth " if plans[0].is_by_depth else "in a group " if plans[0].by else ""
    yield f"Each score {where}is of {size} {attempts}."
    if seeds := sorted({seed for plan in plans for seed in plan.problems_by_seed}):
        yield f"Seeds {numbers(seeds)} are pooled, and ± is the standard deviation between them."
    if has_k:
        yield "k is the number of few-shot examples."
    if metric is accuracy and _best_baselines(systems):
        yield "A baseline guesses without working the problem out."
    if any(SIMULATED in each.total.flags for each in systems):
        yield "A simulated model is no evidence about a real one."
