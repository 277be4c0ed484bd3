"""These studies train on shallow problems and test on deeper ones.

They reproduce the paper's Tables 1, 2, 4 and 7 to 12, and its Figures 5 and 6.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from factor.paper.studies import published
from factor.paper.studies.context import StudyContext
from factor.paper.studies.measures import PAPER_METRICS, score_plot, score_table, scored, series_of
from factor.paper.studies.scales import FAMILY, describe
from factor.paper.studies.study import Exhibits
from factor.paper.training.recipe import Recipe
from factor.report.plots import Panel, Plot
from factor.report.tables import Cells, Table
from factor.tasks.task import Item

_SHALLOW_TEST = (2, 3, 4)
_DRAWS = 3
_LENGTH_TRAINED = 28
_LENGTHS_TESTED = range(29, 34)
_LENGTH_CAP = 512  # 256 tokens would truncate correct proofs, and look like an effect of length


def classification(context: StudyContext) -> Exhibits:
    """Reproduce the paper's Table 1: train an encoder to predict an expression's value.

    The classifier is trained on nesting depths up to 2, and tested on deeper expressions.
    """
    rows = []
    for (kind, pretrained), figures in published.TABLE_1.items():
        tokenizer = "pretrained" if pretrained else "characters"
        rows += _compared(context, {(kind, pretrained): figures}, tokenizer=tokenizer)
    return _with_plot("table-1", score_table("Table 1: an encoder trained to depth 2", rows))


def generation(context: StudyContext) -> Exhibits:
    """Reproduce Tables 2, 8 and 9: train models to write whole proofs, and test them deeper."""
    note = "Mean ± standard deviation over three draws of them."
    exhibits: Exhibits = []
    for number, figures, depth, cap in (
        (2, published.TABLE_2, 2, 256),
        (8, published.TABLE_8, 3, 256),
        (9, published.TABLE_9, 3, 1024),
    ):
        rows = _compared(context, figures, draws=_DRAWS, cap=cap, depth=depth)
        title = f"Table {number}: trained to depth {depth}, writing up to {cap:,} tokens"
        notes = [note, *_overlap(context, depth)]
        exhibits += _with_plot(f"table-{number}", score_table(title, rows, notes))
    return exhibits


def _overlap(context: StudyContext, depth: int) -> list[str]:
    """Return a table note on how many problems the validation samples at `depth` have in common.

    The note gives their total and distinct counts, and is the list's only item. The list is empty
    if that depth has too many held-out problems to enumerate.
    """
    split = context.split(context.scale.main_recipe(depth=depth))
    if (left := split.left_over(depth)) is None:
        return []
    draws = [split.validation(depth, context.scale.n, draw) for draw in range(_DRAWS)]
    return [
        f"Only {left:,} problems of depth {depth} are held out, so the draws can overlap: of their "
        f"{sum(map(len, draws)):,} problems, {len(set().union(*draws)):,} are distinct."
    ]


def polish(context: StudyContext) -> Exhibits:
    """Reproduce Table 4: train to depth 2 in Polish (prefix) notation, and test deeper."""
    rows = _compared(context, published.TABLE_4, task="nested-polish")
    return _with_plot("table-4", score_table("Table 4: Polish notation, trained to depth 2", rows))


def tokenizer(context: StudyContext) -> Exhibits:
    """Reproduce Tables 10 and 11: train with one token per character, and test deeper."""
    exhibits: Exhibits = []
    for number, figures, depth in ((10, published.TABLE_10, 2), (11, published.TABLE_11, 3)):
        rows = _compared(context, figures, tokenizer="characters", depth=depth)
        title = f"Table {number}: a token a character, trained to depth {depth}"
        exhibits += _with_plot(f"table-{number}", score_table(title, rows))
    return exhibits


def stepwise(context: StudyContext) -> Exhibits:
    """Reproduce Figure 5: compare writing one step per call with writing the whole proof."""
    rows = []
    for is_stepwise, manner in ((False, "all at once"), (True, "stepwise")):
        recipe = context.scale.main_recipe(stepwise=is_stepwise)
        rows += _rows(
            context, f"{describe(recipe)}, {manner}", recipe, dict.fromkeys(_SHALLOW_TEST, ())
        )
    note = "The paper plots this without figures, and finds that stepwise proofs fail as well."
    title = "Figure 5: one step a call against the whole proof, trained to depth 2"
    return _with_plot("figure-5", score_table(title, rows, [note]))


def length(context: StudyContext) -> Exhibits:
    """Reproduce Table 7 and Figure 6: separate the effect of a problem's length from its depth."""
    shallow = context.scale.main_recipe()
    split = context.split(shallow)
    longest = max(len(split.text(item)) for item in split.seen)

    def is_short(item: Item) -> bool:
        """Return whether a problem is within the longest trained length (plus 5 at depth 4)."""
        return len(split.text(item)) <= longest + (5 if item.expr.depth == 4 else 0)

    note = f"Up to {longest} characters, the longest trained on; {longest + 5} at depth 4."
    pruned = _compared(context, published.TABLE_7, keep=is_short)
    table = score_table("Table 7: deeper problems that are no longer", pruned, [note])

    def length_is(wanted: int, item: Item) -> bool:
        """Return whether the problem's text has exactly `wanted` characters."""
        return len(split.text(item)) == wanted

    bounded = context.scale.main_recipe(depth=3, max_length=_LENGTH_TRAINED)
    group = f"{describe(bounded)}, trained to depth 3 and {_LENGTH_TRAINED} characters"
    lengths = (_LENGTH_TRAINED, *_LENGTHS_TESTED)
    groups = [
        context.validate(bounded, [3], cap=_LENGTH_CAP, keep=partial(length_is, signs))[3]
        for signs in lengths
    ]
    shares = context.too_long(bounded, groups, _LENGTH_CAP)
    longer: list[Cells] = [
        {"group": group, "length": signs, "long": share} | scored([attempts])
        for signs, attempts, share in zip(lengths, groups, shares, strict=True)
    ]
    group = f"{describe(shallow)}, trained to depth 2"
    deeper = _rows(context, group, shallow, dict.fromkeys(_SHALLOW_TEST, ()))
    panels = [
        Panel(by, heading, series_of(rows, by, metric))
        for by, rows in (("length", longer), ("depth", deeper))
        for metric, heading in PAPER_METRICS.items()
    ]
    note = "The paper plots this without figures, and finds that depth costs more than length."
    return [
        *_with_plot("table-7", table),
        score_table("Figure 6: longer problems, all of depth 3", longer, by="length"),
        score_table("Figure 6: deeper problems", deeper, [note]),
        Plot("figure-6", "Figure 6: length against depth", panels),
    ]


def tree_weight(context: StudyContext) -> Exhibits:
    """Reproduce Table 12: compare left-heavy, right-heavy and balanced expression trees."""
    recipe = context.scale.main_recipe(depth=3)
    rows = []
    for side, figures in published.TABLE_12.items():
        rows += _rows(
            context, f"{describe(recipe)}, {side}", recipe, figures, keep=partial(_is, side)
        )
    title = "Table 12: which side of the root is deeper, trained to depth 3"
    note = "The paper's figures are for pretrained T5-base."
    return _with_plot("table-12", score_table(title, rows, [note]))


def _is(side: str, item: Item) -> bool:
    """Return whether the problem's deeper subtree is on `side`: "left", "right" or "balanced".

    Unary operators at the root are skipped.
    """
    root = item.expr
    while len(root.args) == 1:
        root = root.args[0]
    left, right = root.args[0].depth, root.args[-1].depth
    return side == ("balanced" if left == right else "left" if left > right else "right")


def _compared(
    context: StudyContext,
    figures: Mapping[tuple[Any, bool], published.Scores],
    *,
    draws: int = 1,
    cap: int = 256,
    keep: Callable[[Item], bool] | None = None,
    **changes: Any,
) -> list[Cells]:
    """Train and evaluate each model of one of the paper's tables, and return the table's rows.

    `figures` holds the published scores by (kind of model, whether pretrained). A model that this
    scale does not train gets rows with only those scores. `changes` override recipe settings, and
    the other options are those of `_rows`.
    """
    rows = []
    for (kind, pretrained), by_depth in figures.items():
        recipe = context.scale.recipe(kind, pretrained=pretrained, **changes)
        missing = (
            f"{FAMILY[kind]}, {'pretrained' if pretrained else 'random'}: not run at this scale"
        )
        group = describe(recipe) if recipe else missing
        rows += _rows(context, group, recipe, by_depth, draws=draws, cap=cap, keep=keep)
    return rows


def _rows(
    context: StudyContext,
    group: str,
    recipe: Recipe | None,
    figures: Mapping[int, tuple[float, ...]],
    *,
    draws: int = 1,
    cap: int = 256,
    keep: Callable[[Item], bool] | None = None,
) -> list[Cells]:
    """Evaluate one model, and return a row for each depth with its scores beside the paper's.

    `group` labels the rows, and `figures` holds the published scores by depth. Without a recipe,
    only those are shown. Scores are averaged over `draws` validation samples, `cap` limits a
    reply's tokens, and `keep` filters the problems.
    """
    runs = [context.validate(recipe, figures, draw, cap, keep) for draw in range(draws) if recipe]
    is_classifier = any(len(each) == 1 for each in figures.values())
    metrics = ["accuracy"] if is_classifier else [*PAPER_METRICS, "cut"]
    rows = [
        {"group": group, "depth": depth} | scored([run[depth] for run in runs], printed, metrics)
        for depth, printed in figures.items()
    ]
    if recipe and not (is_classifier or recipe.stepwise):
        groups = [[each for run in runs for each in run[depth]] for depth in figures]
        for row, share in zip(rows, context.too_long(recipe, groups, cap), strict=True):
            row["long"] = share
    return rows


def _with_plot(name: str, table: Table) -> Exhibits:
    """Return the table, followed by a plot of its scores that is saved under `name`."""
    return [table, score_plot(name, table)]
