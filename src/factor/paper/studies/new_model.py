"""This module builds the table that ends `factor train`: the new model beside the paper's."""

from itertools import groupby

from factor.paper.studies import published
from factor.paper.studies.measures import PAPER_METRICS, score_table, scored
from factor.paper.studies.scales import FAMILY
from factor.paper.training.recipe import Recipe
from factor.report.result import Result
from factor.report.tables import Table

_TABLES = {
    ("nested", 2): {1: published.TABLE_1, 2: published.TABLE_2},
    ("nested", 3): {8: published.TABLE_8},
    ("nested-polish", 2): {4: published.TABLE_4},
}


def validation_table(recipe: Recipe, result: Result) -> Table:
    """Return a table of a new model's held-out scores by depth, beside any published ones."""
    figures, notes = _nearest(recipe)
    metrics = ["accuracy"] if recipe.kind == "encoder" else [*PAPER_METRICS, "cut"]
    if recipe.kind == "rewriter":  # its steps are whole sweeps, and so match no reference
        metrics = ["accuracy", "valid_proofs"]
    rows = [
        {"depth": depth} | scored([list(attempts)], figures.get(depth, ()), metrics)
        for depth, attempts in groupby(result.attempts(), lambda each: each.problem.depth)
    ]
    if any(unread := [row.outcomes["unparsed"] / row.n for row in result.rows]):
        shares = ", ".join(f"{each:.3f}" for each in unread)
        notes.append(f"Replies that end in no value count as wrong. Their shares are {shares}.")
    guesses = [row.baselines.get("outermost operator") for row in result.rows]
    if scores := ", ".join(f"{each:.2f}" for each in guesses if each is not None):
        notes.append(f"Guessing from the outermost operator alone has accuracy {scores}.")
    title = f"Held-out problems of {recipe.task}, after training to depth {recipe.depth}"
    return score_table(title, rows, notes)


def _nearest(recipe: Recipe) -> tuple[published.Scores, list[str]]:
    """Return (the paper's scores for a comparable model, a note that says which), or ({}, [])."""
    tables = {} if recipe.stepwise else _TABLES.get((recipe.task, recipe.depth), {})
    for number, table in tables.items():
        if figures := table.get((recipe.kind, recipe.is_pretrained)):
            weights = "pretrained" if recipe.is_pretrained else "random"
            model = f"a full-size {FAMILY[recipe.kind]} from {weights} weights"
            return figures, [f"The paper's figures are from its Table {number}, for {model}."]
    return {}, []
