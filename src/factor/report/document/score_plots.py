"""Plots a score against depth or a swept setting, in several panels if one would be crowded."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, product, repeat
from typing import Any

from factor.records import sweep_text, value_text
from factor.report.grouping import agent_labels, model_titles
from factor.report.plots import Panel, Plot, Series
from factor.results import methods
from factor.results.horizon import Horizon
from factor.results.metrics import Metric, accuracy
from factor.results.rows import ResultRow
from factor.results.systems import System, runs_of, swept_keys

_MOST_IN_A_ROW = 5  # panels
_MOST_VALUES = 10  # that get a panel, a line or a tick of their own
_LOG_SPAN = 16  # depths that span this factor get a logarithmic axis
_AXES = {
    "k": "Few-shot examples, k",
    "thinking_budget": "Thinking budget, in tokens",
    "filler_tokens": "Filler, in tokens",
}


def against_depth(systems: Sequence[System], metric: Metric) -> Plot:
    """Return a plot of a metric against the depth of the problems, with a line for each system."""
    models, keys = model_titles(systems), swept_keys(systems)
    variants = [each.agent.swept for each in systems if len(each.agent.swept) == len(keys)]
    everything = list({sweep_text(each): each for each in variants}.values()) or [{}]
    places = everything[:: -(-len(everything) // _MOST_VALUES)]
    by_model = len(models) > 1 and len({each.agent.name for each in systems}) > 1
    by_place = len({each.agent.plain_name for each in systems}) > 1 and bool(places[0])
    labels = {each: each.flagged_name for each in systems}
    if by_model or by_place:
        labels = agent_labels(systems)
        by_model = len(models) > 1
    panels = []
    for model, some in product(
        models if by_model else [None], [[e] for e in places] if by_place else [places]
    ):
        on_model = [each for each in systems if model in (None, each.model)]
        own = [
            e for e in on_model if any(e.agent.swept.items() <= p.items() or not p for p in some)
        ]
        series = []
        for each in own:
            swept = each.agent.swept if by_model and not by_place else {}
            points = _series(_with(labels[each], swept), each.by_depth, metric)
            series += (
                _fitted(points, each.horizon) if metric is accuracy and each.horizon else [points]
            )
        if metric is accuracy:
            series += _baselines(row for each in own for row in each.by_depth.items())
        title = models[on_model[0].model] if by_model else ""
        if by_model or by_place:
            title = _with_tasks(title, own or on_model, systems)
        title = _with(title, some[0] if by_place else {})
        panels.append(_panel(own or on_model, series, title))
    title = _title(systems, metric)
    title += f", {models[systems[0].model]}" if by_place and not by_model else ""
    caption = _caption(systems, metric)
    if metric is accuracy and any(each.horizon for each in systems):
        caption += (
            " Curves are fitted, and a hollow diamond marks each horizon, with a band for its "
            f"95% interval ({methods.PROFILE_LIKELIHOOD})."
        )
    if len(places) < len(everything):
        caption += f" Of the sweep's {len(everything):,} settings, {len(places)} are drawn."
    across = min(len(places) if by_place else len(panels), _MOST_IN_A_ROW) if panels[1:] else None
    return Plot(metric.slug, title, _with_y(panels, metric), caption, across)


def _fitted(scores: Series, horizon: Horizon) -> list[Series]:
    """Return the scores as dots, their fitted curve, and its horizon if that is known."""
    series = [replace(scores, style="dots"), Series(scores.label, list(horizon.curve), "fit")]
    if horizon.depth is not None:
        low, high = horizon.interval
        band = (low or horizon.curve[0][0], high or horizon.curve[-1][0])
        series.append(Series(scores.label, [(horizon.depth, horizon.level)], "horizon", [band]))
    return series


def swept_name(metric: Metric, key: str) -> str:
    """Return the name of the plot of a metric against a swept setting, such as "accuracy-by-k"."""
    return f"{metric.slug}-by-{key.replace('_', '-').replace('.', '-')}"


def against_swept(systems: Sequence[System], metric: Metric, key: str) -> Plot:
    """Return the plot of a metric against the swept setting `key`, with a panel for each model.

    An agent that was not swept is a horizontal line. If `key` is "k", it is a point at its own k.
    """
    labels, panels = agent_labels(systems, as_one=True), []
    values = list(dict.fromkeys(e.agent.swept[key] for e in systems if key in e.agent.swept))
    is_numeric = not any(isinstance(value, str | bool) for value in values)
    is_scale = key == "k" or (is_numeric and len(values) > _MOST_VALUES)
    xs = {value: value if is_scale else at for at, value in enumerate(values)}
    for model, name in model_titles(systems).items():
        own = [each for each in systems if each.model == model and not each.agent.is_imported]
        lines: defaultdict[str, dict[int, ResultRow]] = defaultdict(dict)
        for each in own:
            others = dict(each.agent.swept)
            places = [xs[others.pop(key)]] if key in others else xs.values()
            line = lines[_with(labels[each], others)]
            line |= dict.fromkeys([each.agent.k] if key == "k" else places, each.total)
        series = [_series(label, rows, metric) for label, rows in lines.items()]
        if metric is accuracy:
            series += _baselines(row for rows in lines.values() for row in rows.items())
        if own:
            ticks = [] if is_scale else list(map(value_text, values))
            axis = _AXES.get(key) or key.replace("_", " ").capitalize()
            title = _with_tasks(name, own, systems)
            panels.append(
                Panel(axis, "", series, title, True, is_scale and key != "k", ticks=ticks)
            )
    title = _title(systems, metric)
    if any(len(each.by_depth) > 1 for each in systems):
        title += ", over all problems"
    across = min(len(panels), _MOST_IN_A_ROW) if panels[1:] else None
    caption = _caption(systems, metric)
    return Plot(swept_name(metric, key), title, _with_y(panels, metric), caption, across)


def _with(label: str, swept: Mapping[str, Any]) -> str:
    """Return the label followed by the swept settings, such as "direct, k = 2"."""
    settings = (f"{key} = {value_text(value)}" for key, value in swept.items())
    return ", ".join(filter(None, (label, *settings)))


def _with_tasks(title: str, in_panel: Sequence[System], in_plot: Sequence[System]) -> str:
    """Return a panel's title, led by the panel's tasks if the plot has more than one task."""
    if len({each.run.plan.task for each in in_plot}) == 1:
        return title
    tasks = ", ".join(dict.fromkeys(each.run.plan.task for each in in_panel))
    return f"{tasks} on {title}" if title else tasks


def _with_y(panels: list[Panel], metric: Metric) -> list[Panel]:
    """Return the panels with the metric's title as the label of their y axes."""
    return [replace(each, y=metric.title) for each in panels]


def _title(systems: Sequence[System], metric: Metric) -> str:
    """Return a plot's title, which names the metric and the tasks, as in "Accuracy on nested"."""
    return f"{metric.title} on {', '.join(dict.fromkeys(r.plan.task for r in runs_of(systems)))}"


def _caption(systems: Sequence[System], metric: Metric) -> str:
    """Return a plot's caption, which explains the metric, the error bars and any baselines."""
    used = (row.methods.get(metric.interval) for each in systems for row in each.rows.values())
    caption = f"{metric.meaning} {methods.sentence('Bars are 95% intervals', used)}"
    if any(each.run.plan.problems_by_seed for each in systems):
        caption += " Seeds are pooled."
    if metric is accuracy:
        caption += " Grey lines are baselines: what guessing scores, with no model."
    return caption


def _panel(systems: Sequence[System], series: list[Series], title: str) -> Panel:
    """Return a panel of the series against depth, or as unjoined points by group of questions."""
    plans = [each.run.plan for each in systems]
    if any(each.is_by_depth for each in plans):
        depths = [depth for each in systems for depth in each.by_depth if depth]
        return Panel("Depth", "", series, title, is_log_x=max(depths) >= _LOG_SPAN * min(depths))
    names = {each.name: each.run.plan.groups or {0: "all questions"} for each in systems}
    ticks = list(dict.fromkeys(name for each in names.values() for name in each.values()))
    placed = []
    for each, groups in zip(series, chain(names.values(), repeat(None)), strict=False):
        known = groups or next(iter(names.values()))
        points = [(float(ticks.index(known[int(x)])), y) for x, y in each.points if int(x) in known]
        placed.append(replace(each, points=points, style="dots" if groups else each.style))
    return Panel(plans[0].by or "", "", placed, title, ticks=ticks)


def _series(label: str, rows: Mapping[int, ResultRow], metric: Metric) -> Series:
    """Return the metric's values and intervals as a series. The keys of `rows` are the x values."""
    known = {x: row for x, row in sorted(rows.items()) if getattr(row, metric.name) is not None}
    return Series(
        label,
        [(x, getattr(row, metric.name)) for x, row in known.items()],
        intervals=[getattr(row, metric.interval) for row in known.values()],
    )


def _baselines(rows: Iterable[tuple[int, ResultRow]]) -> list[Series]:
    """Return a series for each baseline, from (x, row) pairs. With several tasks, only the best."""
    known = [(x, row) for x, row in rows if row.baselines]
    has_several_tasks = len({row.task for _, row in known}) > 1
    baselines: dict[str, dict[float, float]] = {}
    for x, row in known:
        best = {f"best baseline, {row.task}": max(row.baselines.values())}
        for name, score in (best if has_several_tasks else row.baselines).items():
            baselines.setdefault(name, {}).setdefault(x, score)
    return [Series(name, sorted(scores.items()), "baseline") for name, scores in baselines.items()]
