"""This study shows where and how proofs go wrong, as in Table 3 and Figures 3 and 4."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from factor.paper.studies import published
from factor.paper.studies.context import StudyContext
from factor.paper.studies.scales import describe
from factor.paper.studies.study import Exhibits
from factor.paper.training.recipe import Recipe
from factor.records import Attempt, Working
from factor.report.plots import Panel, Plot, Series
from factor.report.tables import Cells, Table

_CLASSES = ("correct", "lower", "same", "higher", "ill-formed")
_SHOWN_STEPS = 30
_VERDICT_COLOURS = {
    "valid": "#009e73",
    "ill-formed": "#d55e00",
    "miscalculated": "#0072b2",
    "miscopied": "#e69f00",
    "unjustified": "#cc79a7",
    "repeat": "#56b4e9",
}


def proof_analysis(context: StudyContext) -> Exhibits:
    """Analyse the errors in trained models' proofs, and return Table 3 and Figures 3 and 4."""
    main = context.scale.main_recipe()
    recipes = dict.fromkeys([main, context.scale.recipe("seq2seq", pretrained=False)])
    runs = {recipe: context.validate(recipe, [*published.TABLE_3]) for recipe in recipes if recipe}
    proofs = {depth: _workings(attempts) for depth, attempts in runs[main].items()}

    early = [
        _start_and_end(recipe, depth, _workings(attempts), is_main=recipe == main)
        for recipe, by_depth in runs.items()
        for depth, attempts in by_depth.items()
    ]
    positions = [_departures(describe(recipe), by_depth) for recipe, by_depth in runs.items()]
    columns = {
        "depth": "depth",
        "n": "n",
        "first": "wrong from the first step",
        "valid_at_end": "valid steps at the end",
    }
    note = "The paper counted valid steps for pretrained T5-base."
    ends = [(row["depth"], row["valid_at_end"]) for row in early[: len(proofs)]]
    ending = [Series("mean", ends), Series("mean", [*published.VALID_AT_END.items()], "paper")]
    panels = [_verdicts(depth, workings) for depth, workings in proofs.items()]
    panels.append(Panel("depth", "steps", ending, "valid steps at the end", is_share=False))
    return [
        _first_errors(describe(main), proofs),
        Table("Figures 3 and 4: how proofs begin and end", columns, early, [note]),
        Plot("figure-3", "Figure 3: where a proof first leaves the reference", positions),
        Plot("figure-4", f"Figure 4: each step against the one before ({describe(main)})", panels),
    ]


def _workings(attempts: Sequence[Attempt]) -> list[Working]:
    """Return the checked reasoning steps of each attempt.

    An attempt with no steps gets an empty placeholder, marked as missing its first step.
    """
    nothing = Working((), None, False, first_departure=0, departure="missing")
    return [attempt.working or nothing for attempt in attempts]


def _start_and_end(recipe: Recipe, depth: int, workings: list[Working], *, is_main: bool) -> Cells:
    """Return a table row on how the proofs of one model and depth begin and end.

    It gives the fraction that are wrong from the first step, and the mean number of valid steps at
    the end. The paper gives the latter only for its main model (`is_main`).
    """
    return {
        "group": describe(recipe),
        "depth": depth,
        "n": len(workings),
        "first": fmean(each.first_departure == 0 for each in workings),
        "first_paper": published.WRONG_FROM_THE_FIRST_STEP[recipe.is_pretrained].get(depth),
        "valid_at_end": fmean(each.valid_at_end or 0 for each in workings),
        "valid_at_end_paper": published.VALID_AT_END.get(depth) if is_main else None,
    }


def _departures(title: str, by_depth: Mapping[int, list[Attempt]]) -> Panel:
    """Return a bar chart of the step at which proofs first differ from the reference, by depth."""
    series = []
    for depth, attempts in by_depth.items():
        firsts = Counter(working.first_departure for working in _workings(attempts))
        points = [(i, count / len(attempts)) for i, count in firsts.items() if i is not None]
        series.append(Series(f"depth {depth}", sorted(points), "bars"))
    return Panel("step, from 0", "share of proofs", series, title)


def _first_errors(group: str, proofs: Mapping[int, list[Working]]) -> Table:
    """Return Table 3: the fraction of proofs with each type of first error, by depth."""
    rows = []
    for depth, workings in proofs.items():
        classes: Counter[str] = Counter(working.departure or "correct" for working in workings)
        row: Cells = {"group": group, "depth": depth, "n": len(workings)}
        row |= {name: classes[name] / len(workings) for name in (*_CLASSES, "missing")}
        counts = zip(_CLASSES, published.TABLE_3[depth], strict=True)
        rows.append(row | {f"{name}_paper": count / 1000 for name, count in counts})
    names = [*_CLASSES, "missing"] if any(row["missing"] for row in rows) else _CLASSES
    note = (
        "Shares of proofs. Lower, same and higher compare the depth of the first wrong step with "
        "the reference step's. The paper's figures are for pretrained T5-base."
    )
    columns = {name: name for name in ("depth", *names)}
    return Table("Table 3: the first error of each proof", columns, rows, [note])


def _verdicts(depth: int, workings: list[Working]) -> Panel:
    """Return a stacked bar chart of the verdicts at each step, for the proofs of one depth."""
    counts = Counter(
        (step.verdict, index)
        for working in workings
        for index, step in enumerate(working.steps[:_SHOWN_STEPS])
    )
    series = []
    for verdict, colour in _VERDICT_COLOURS.items():
        points = [(i, n / len(workings)) for (v, i), n in counts.items() if v == verdict]
        series.append(Series(verdict, sorted(points), "stacked", colour=colour))
    return Panel("step, from 0", "share of proofs", series, f"depth {depth}")
