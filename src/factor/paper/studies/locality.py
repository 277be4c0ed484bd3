"""This study ablates a rewriter, to find what lets it work at depths that it never saw.

A rewriter is a model that simplifies an expression by labelling each character to keep, drop or
replace.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from factor.catalog.tasks import load_task
from factor.paper.studies.context import StudyContext
from factor.paper.studies.measures import share
from factor.paper.studies.scales import Scale, describe
from factor.paper.studies.study import Exhibits
from factor.paper.training.recipe import Recipe
from factor.report.plots import Panel, Plot, Series
from factor.report.tables import Cells, Table
from factor.results.stats import wilson
from factor.tasks.generate import problem_stream
from factor.text import counted, listed

_TASK = "nested-strict"
_TRAINED = 2
_DEPTHS = (3, 4, 6, 12)
_DEEPEST_WRITTEN = 4  # a whole proof of a deeper problem would not fit the cap
_CAP = 768
_REWRITER = Recipe(kind="rewriter", window=2)
_CHANGES: dict[str, dict[str, Any]] = {
    "window 1": {"window": 1},
    "window 4": {"window": 4},
    "full attention": {"window": 0},
    "absolute positions": {"positions": "absolute"},
    "no dropout": {"dropout": 0.0},
    "no weight decay": {"weight_decay": 0.0},
    "no dropout or decay": {"dropout": 0.0, "weight_decay": 0.0},
}


def recipes(scale: Scale) -> dict[str, Recipe]:
    """Return the training settings of each model in the study of local attention, by name.

    They are the "rewriter" (a model that simplifies an expression by labelling each character),
    variants of it with one setting changed, and the paper's models.
    """
    changed: dict[str, dict[str, Any]] = {"the rewriter": {}} | _CHANGES
    found = {name: scale.adjusted(replace(_REWRITER, **each)) for name, each in changed.items()}
    papers = (scale.recipe(kind, pretrained=scale.is_paper) for kind in ("causal", "seq2seq"))
    return found | {describe(each): each for each in papers if each}


def locality(context: StudyContext) -> Exhibits:
    """Run an ablation study of which design choices let a model solve deeper problems.

    The base model is the "rewriter", which uses local attention and simplifies an expression by
    labelling each character. Return a table and a plot of each variant's fraction of valid
    solutions by depth.
    """
    rows = [_row(context, name, recipe) for name, recipe in recipes(context.scale).items()]
    depths, n = (_TRAINED, *_DEPTHS), context.scale.n
    notes = [
        f"Each figure is of {counted(n, 'problem')}, and each model was trained once. Those of "
        f"depth {_TRAINED} are held out of nested, and the rest are of {_TASK}.",
        "Each row below the rewriter changes one thing in it. With absolute positions it is a "
        "Longformer, which also places its norms differently. The paper's models write whole "
        f"proofs, of up to {_CAP} tokens.",
        _conclusion(rows[: 1 + len(_CHANGES)], n),
    ]
    columns = {"model": "model", **{str(depth): f"depth {depth}" for depth in depths}}
    title = f"Valid proofs, after training to depth {_TRAINED}"
    series = [
        Series(row["model"], [(d, row[str(d)]) for d in depths if str(d) in row]) for row in rows
    ]
    return [
        Table(title, columns, rows, notes, {"model": "text"}),
        Plot("locality", title, [Panel("depth", "", series)]),
    ]


def _row(context: StudyContext, name: str, recipe: Recipe) -> Cells:
    """Evaluate one recipe, and return its table row: the fraction of valid proofs at each depth."""
    strict, scale, is_rewriter = load_task(_TASK), context.scale, recipe.kind == "rewriter"
    depths = [each for each in _DEPTHS if is_rewriter or each <= _DEEPEST_WRITTEN]
    items = [e for d in depths for e in islice(problem_stream(strict, d, scale.seed), scale.n)]
    cap = None if is_rewriter else _CAP
    attempts = context.ask(recipe, items, _TASK, max_tokens=cap)
    attempts |= context.validate(recipe, [_TRAINED], cap=cap)
    return {"model": name} | {str(d): share("valid_proofs", attempts[d]) for d in sorted(attempts)}


def _conclusion(rows: Sequence[Cells], n: int) -> str:
    """Return sentences that say which ablations score significantly worse than the baseline.

    The first row is the baseline. An ablation is worse if its 95% interval, for `n` problems, lies
    wholly below the baseline's.
    """
    first, *changed = rows

    def is_worse(row: Cells, depth: int) -> bool:
        """Return whether the row's 95% interval at this depth lies wholly below the baseline's."""
        own, best = (wilson(round(each[str(depth)] * n), n) for each in (row, first))
        return own[1] < best[0]

    unlearnt = [row["model"] for row in changed if is_worse(row, _TRAINED)]
    learnt = [row for row in changed if row["model"] not in unlearnt]
    harmful = [row["model"] for row in learnt if is_worse(row, _DEPTHS[-1])]
    harmless = [row["model"] for row in learnt if row["model"] not in harmful]
    sentences = {
        f"These learn depth {_TRAINED}, and then clearly fail at depth {_DEPTHS[-1]}": harmful,
        f"These do not even learn depth {_TRAINED}": unlearnt,
        "These make no clear difference": harmless,
    }
    return " ".join(f"{text}: {listed(names)}." for text, names in sentences.items() if names)
