"""This study finds which model dimensions help, as in Tables 15 to 18 and Figures 7 and 8."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import sqrt, tanh
from random import Random
from statistics import StatisticsError, correlation, fmean
from typing import Any

from factor.models.local.trained import Kind
from factor.paper.studies import published
from factor.paper.studies.context import StudyContext
from factor.paper.studies.measures import PAPER_METRICS, share
from factor.paper.studies.scales import FAMILY, Scale
from factor.paper.studies.study import Exhibits
from factor.paper.training.recipe import Recipe
from factor.report.plots import Panel, Plot, Series
from factor.report.tables import Cells, Table
from factor.text import counted

_SIZES = {"width": "width", "layers": "layers", "heads": "heads", "feed_forward": "feed-forward"}
_SMALL_GRID = {"width": (32, 64), "layers": (1, 2), "heads": (2, 8), "feed_forward": (64, 256)}
_SMALL_STEPS = 400


def grid(context: StudyContext) -> Exhibits:
    """Train RoBERTa and T5 over a grid of sizes, and return tables and plots of their scores."""
    encoders, writers = trials(context.scale, "encoder"), trials(context.scale, "seq2seq")
    context.train_on_ray_if_asked([*encoders, *writers])
    classified = _results(context, encoders, "accuracy", published.TABLE_17)
    written = _results(context, writers, "matching_steps", published.TABLE_18)
    panels = [
        _trend(written, size, depth) for depth in published.TABLE_18 for size in ("width", "layers")
    ]
    return [
        _trial_table(
            "Table 15: RoBERTa trials, and their accuracy", classified, published.TABLE_17
        ),
        _trial_table("Table 16: T5 trials, and their matching steps", written, published.TABLE_18),
        _correlations(17, "encoder", "accuracy", classified, published.TABLE_17),
        _correlations(18, "seq2seq", "matching_steps", written, published.TABLE_18),
        Plot("figures-7-8", "Figures 7 and 8: T5's matching steps by size", panels),
    ]


def trials(scale: Scale, kind: Kind) -> list[Recipe]:
    """Return the training settings for each model size in the grid search, for one `kind`.

    If `scale.trials` is set, only that many are returned, chosen at random.
    """
    shared: dict[str, Any] = {"tokenizer": "characters" if kind == "encoder" else "pretrained"}
    if not scale.is_paper:
        shared["steps"] = _SMALL_STEPS
    recipes = (scale.recipe(kind, pretrained=False, **shared, **s) for s in _shapes(scale, kind))
    every = [recipe for recipe in recipes if recipe]
    # A larger sample extends a smaller one, so that its models are used again.
    chosen = set(Random(f"trials {scale.seed}").sample(every, len(every))[: scale.trials])
    return [recipe for recipe in every if recipe in chosen]


def _shapes(scale: Scale, kind: Kind) -> Iterator[dict[str, int]]:
    """Yield each combination of width, layers, heads and feed-forward size in the grid."""
    sizes: Mapping[str, Sequence[int]] = _SMALL_GRID
    if scale.is_paper:
        sizes = published.TABLE_15 if kind == "encoder" else published.TABLE_16
    for places in product(*(range(len(each)) for each in sizes.values())):
        # Half of the small grid, chosen so that no size is correlated with another.
        if scale.is_paper or sum(places) % 2 == 0:
            yield {name: sizes[name][place] for name, place in zip(sizes, places, strict=True)}


def _results(
    context: StudyContext, recipes: list[Recipe], metric: str, depths: published.Scores
) -> list[Cells]:
    """Evaluate each recipe, and return a row with its sizes and its `metric` at each depth.

    Only the keys of `depths` are used.
    """
    return [
        {size: getattr(recipe, size) for size in _SIZES}
        | {
            f"depth_{d}": share(metric, each)
            for d, each in context.validate(recipe, depths).items()
        }
        for recipe in recipes
    ]


def _trial_table(title: str, rows: list[Cells], depths: published.Scores) -> Table:
    """Return a table that lists each trial's sizes and its score at each depth."""
    return Table(title, _SIZES | {f"depth_{depth}": f"depth {depth}" for depth in depths}, rows)


def _correlations(
    number: int, kind: Kind, metric: str, results: list[Cells], figures: published.Scores
) -> Table:
    """Return the paper's Table `number`: how each size correlates with `metric`, by depth.

    `figures` holds the published correlations, which are shown beside the measured ones.
    """
    rows = []
    for depth, printed in figures.items():
        row: Cells = {"depth": depth}
        for size, figure in zip(_SIZES, printed, strict=True):
            row |= {size: _pearson(results, size, f"depth_{depth}"), f"{size}_paper": figure}
        rows.append(row)
    # Fisher's 95% bound.
    noise = tanh(1.96 / sqrt(len(results) - 3)) if len(results) > 3 else 1
    notes = [f"With {counted(len(results), 'trial')}, chance alone gives up to ±{noise:.2f}."]
    if number == 18:
        notes.append(published.TABLE_18_CAVEAT)
    title = f"Table {number}: correlation of {FAMILY[kind]}'s sizes with {PAPER_METRICS[metric]}"
    return Table(title, {"depth": "depth", **_SIZES}, rows, notes)


def _pearson(rows: list[Cells], x: str, y: str) -> float | None:
    """Return the Pearson correlation of columns `x` and `y`, or None if it is undefined."""
    try:
        return round(correlation([row[x] for row in rows], [row[y] for row in rows]), 12)
    except StatisticsError:  # one trial, or all of one size or score
        return None


def _trend(rows: list[Cells], size: str, depth: int) -> Panel:
    """Return a plot of each trained model's score at one depth against a `size`, such as "width".

    The score is "matching steps": the share of the reference solution's steps that the model wrote.
    A line joins the mean scores.
    """
    points = [(row[size], row[f"depth_{depth}"]) for row in rows]
    means = [(x, fmean(y for at, y in points if at == x)) for x in sorted({x for x, _ in points})]
    series = [Series("a trial", points, "dots"), Series("mean", means)]
    return Panel(size, "matching steps", series, f"depth {depth}")
