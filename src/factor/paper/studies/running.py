"""This module lists the studies, runs one, and saves its tables and plots."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from factor.errors import FactorError, unknown
from factor.options.declared import PathLike
from factor.options.models import model_specs
from factor.paper.studies import generalisation
from factor.paper.studies.context import StudyContext
from factor.paper.studies.decomposition import decomposition
from factor.paper.studies.few_shot import few_shot
from factor.paper.studies.grid import grid
from factor.paper.studies.locality import locality
from factor.paper.studies.proofs import proof_analysis
from factor.paper.studies.scales import make_scale
from factor.paper.studies.study import Exhibits, Study, study_markdown
from factor.paper.train import require_store
from factor.paper.training.hardware import Hardware
from factor.records import Model
from factor.report.plots import Plot
from factor.report.tables import Table


class StudyEntry(NamedTuple):
    """A study's function, its one-line description, and the extra options that it accepts."""

    run: Callable[[StudyContext], Exhibits]
    about: str
    options: tuple[str, ...] = ()  # that only some studies take


STUDIES = {
    "classification": StudyEntry(
        generalisation.classification, "An encoder that answers (Table 1)"
    ),
    "generation": StudyEntry(generalisation.generation, "Whole proofs (Tables 2, 8, 9)"),
    "proof-analysis": StudyEntry(proof_analysis, "How proofs go wrong (Table 3, Figures 3, 4)"),
    "polish": StudyEntry(generalisation.polish, "Prefix notation (Table 4)"),
    "stepwise": StudyEntry(generalisation.stepwise, "One step a call (Figure 5)"),
    "length": StudyEntry(generalisation.length, "Length against depth (Table 7, Figure 6)"),
    "tokenizer": StudyEntry(generalisation.tokenizer, "A token a character (Tables 10, 11)"),
    "tree-weight": StudyEntry(generalisation.tree_weight, "Which side is deeper (Table 12)"),
    "few-shot": StudyEntry(few_shot, "Any model, prompted (Table 14)", ("model", "max-cost")),
    "grid": StudyEntry(grid, "Which sizes help (Tables 15-18, Figures 7, 8)", ("ray", "trials")),
    "decomposition": StudyEntry(
        decomposition, "Whole proofs against pieces, to depth 20", ("model",)
    ),
    "locality": StudyEntry(locality, "What lets a model find the structure itself"),
}


def study(
    name: str,
    *,
    scale: str = "small",
    output: PathLike = "runs/studies",
    n: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    model: str | Model | Sequence[str | Model] | None = None,
    max_cost: float | None = None,
    trials: int | None = None,
    ray: str | None = None,
    device: str | None = None,
    devices: int | None = None,
    dtype: str | None = None,
    db: PathLike | None = None,
    progress: bool = False,
) -> Study:
    """Run one of the paper's experiments, and write its tables and plots under `output`.

    The options are the flags of `factor study`. Trained models and replies are kept, so an
    interrupted study continues when called again.
    Raises ServiceError if a prompted model's calls fail.
    """
    if name not in STUDIES:
        raise unknown("study", name, STUDIES)
    special = {"model": model, "max-cost": max_cost, "trials": trials, "ray": ray}
    for option, value in special.items():
        if value is not None and option not in STUDIES[name].options:
            takers = [each for each, entry in STUDIES.items() if option in entry.options]
            raise FactorError(f"--{option} is only for {' and '.join(takers)}. Leave it out.")
    sized, root = make_scale(scale, n, steps, trials, seed), Path(output).expanduser()
    folder = root / f"{name}-{scale}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FactorError(f"Cannot make {folder}: {error.strerror}. Give another -o.") from None
    require_store(db)
    models = model_specs(model) if model else []
    context = StudyContext(
        sized, root, Hardware(device, devices, dtype), models, ray, max_cost, db, progress
    )
    return _saved(name, context, STUDIES[name].run(context), folder)


def _saved(name: str, context: StudyContext, exhibits: Exhibits, folder: Path) -> Study:
    """Write a study's tables (as Markdown and JSON) and plots to `folder`, and return the study."""
    from factor.report.drawing import render

    plots = {folder / f"{each.name}.png": each for each in exhibits if isinstance(each, Plot)}
    page, figures = folder / "tables.md", folder / "tables.json"
    done = Study(
        name=name,
        scale=context.scale.name,
        tables=[each for each in exhibits if isinstance(each, Table)],
        notes=[*_baselines(context), *_departures(context)],
        runs=[result.run for result in context.results],
        models=list(context.folders.values()),
        files=[page, figures, *plots],
    )
    page.write_text(study_markdown(done), encoding="utf-8")
    figures.write_text(json.dumps(done.to_dict(), indent=2) + "\n", encoding="utf-8")
    for file, plot in plots.items():
        file.write_bytes(render(plot, "png"))
    return done


def _baselines(context: StudyContext) -> list[str]:
    """Return a note with the accuracy of guessing on the problems deeper than 2, or no note.

    Those are the problems on which a model has to beat a guess.
    """
    right: defaultdict[str, float] = defaultdict(float)
    rows = [row for result in context.results for row in result.rows if (row.depth or 0) > 2]
    for row in rows:
        for name, accuracy in row.baselines.items():
            right[name] += accuracy * row.n
    total = sum(row.n for row in rows)
    everywhere = [name for name in right if all(name in row.baselines for row in rows)]
    scores = "; ".join(f"{name} {right[name] / total:.2f}" for name in everywhere)
    return [f"Accuracy of guessing, on the problems past depth 2: {scores}."] if scores else []


def _departures(context: StudyContext) -> list[str]:
    """Return notes on how this run's training differs from the paper's."""
    notes = []
    if not context.scale.is_paper and any(recipe.paper_split for recipe in context.folders):
        notes.append(
            "The small models are far smaller than the paper's, start from random weights and "
            "train for minutes. Compare the trends, not the figures."
        )
    if context.scale.steps:
        notes.append(f"Every training was cut to {context.scale.steps:,} steps by --steps.")
    return notes
