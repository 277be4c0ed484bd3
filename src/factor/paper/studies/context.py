"""This module gives a study its models, each trained only once, and runs evaluations of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from factor.api.run import run
from factor.catalog.tasks import load_task
from factor.errors import ServiceError
from factor.options.declared import PathLike
from factor.paper.studies.cluster import train_on_ray
from factor.paper.studies.proof_length import shares_too_long
from factor.paper.studies.scales import Scale, describe
from factor.paper.train import ask_trained, spec_of
from factor.paper.training.fit import fit
from factor.paper.training.folder import read_record
from factor.paper.training.hardware import Hardware
from factor.paper.training.recipe import Recipe
from factor.paper.training.splits import DataSplit, split_settings
from factor.records import Attempt, Model, digest
from factor.report.result import Result
from factor.report.terminal.progress import Progress
from factor.tasks.task import Item

ByDepth = dict[int, list[Attempt]]


@dataclass
class StudyContext:
    """The settings of a running study, with the models and results that it has so far."""

    scale: Scale
    root: Path
    hardware: Hardware
    models: list[Model]  # the user's own, for the studies that take any
    ray: str | None
    max_cost: float | None
    db: PathLike | None
    progress: bool
    results: list[Result] = field(default_factory=list)
    folders: dict[Recipe, Path] = field(default_factory=dict)  # of the models that are ready
    _splits: dict[Recipe, DataSplit] = field(default_factory=dict)

    def notify(self, notice: str) -> None:
        """Print a notice for the user, if progress is being shown."""
        Progress(self.progress).notify(notice)

    def split(self, recipe: Recipe) -> DataSplit:
        """Return the training and validation data for a recipe, built once and then cached."""
        key = split_settings(recipe)
        if key not in self._splits:
            self._splits[key] = DataSplit(load_task(recipe.task), key)
        return self._splits[key]

    def trained(self, recipe: Recipe) -> Path:
        """Return the folder of the recipe's model, training it first if it is not yet trained."""
        if recipe not in self.folders:
            folder, split = model_folder(self.root, recipe), self.split(recipe)
            self.notify(f"{describe(recipe)}, {recipe.task} to depth {recipe.depth}: {folder}")
            fit(recipe, split, folder, self.hardware, self.notify, progress=self.progress)
            self.folders[recipe] = folder
        return self.folders[recipe]

    def train_on_ray_if_asked(self, recipes: Sequence[Recipe]) -> None:
        """Train the recipes' models in parallel on a Ray cluster, if --ray was given.

        Models that are already trained are skipped.
        """
        trials = {model_folder(self.root, recipe): recipe for recipe in recipes}
        left = {folder: recipe for folder, recipe in trials.items() if not _is_finished(folder)}
        if self.ray is not None and left:
            train_on_ray(self.ray, self.split(recipes[0]).task, left, self.hardware, self.notify)

    def validate(
        self,
        recipe: Recipe,
        depths: Iterable[int],
        draw: int = 0,
        cap: int | None = 256,
        keep: Callable[[Item], bool] | None = None,
    ) -> ByDepth:
        """Evaluate the recipe's model on held-out problems, and return its attempts by depth.

        `draw` selects an independent sample of problems, and `keep` filters them. `cap` limits a
        reply's tokens, and defaults to the paper's 256.
        """
        split = self.split(recipe)
        items = [item for d in depths for item in split.validation(d, self.scale.n, draw, keep)]
        return self.ask(recipe, items, max_tokens=cap) if items else defaultdict(list)

    def ask(
        self, recipe: Recipe, items: Iterable[Item], task: str | None = None, **options: object
    ) -> ByDepth:
        """Run the recipe's model on these problems, and return its attempts by depth.

        The model is trained first if need be. `task` overrides the recipe's task for the
        evaluation, and `options` go to `factor.run`.
        """
        model = Model(spec_of(self.trained(recipe)), device=self.hardware.device)
        # At the small scale a run takes seconds, and its header would only bury the rest.
        options |= {"db": self.db, "progress": self.progress and self.scale.is_paper}
        asked = replace(recipe, task=task or recipe.task)
        return self._kept(ask_trained(model, asked, self.split(recipe), items, **options))

    def too_long(
        self, recipe: Recipe, groups: Sequence[Sequence[Attempt]], cap: int
    ) -> list[float | None]:
        """Return, for each group of attempts, the fraction whose correct solution is too long.

        It is too long if it exceeds `cap` tokens, or the context length of the model that `recipe`
        trains. An empty group gives None.
        """
        task = self.split(recipe).task
        return shares_too_long(self.trained(recipe), recipe.kind, task, groups, cap)

    def prompt(self, model: Model, problems: list[str], agent: str) -> ByDepth:
        """Run a model that was not trained here on the problems, and return its attempts by depth.

        The study's `max_cost` is a budget for all such runs together.
        """
        spent = sum(row.spent or 0 for result in self.results for row in result.totals)
        left = None if self.max_cost is None else max(0.0, self.max_cost - spent)
        result = run(
            model=model,
            agent=agent,
            input=problems,
            seed=self.scale.seed,
            max_cost=left,
            db=self.db,
            progress=self.progress,
        )
        return self._kept(result)

    def _kept(self, result: Result) -> ByDepth:
        """Add a run to `results`, and return its attempts by depth. Raise if it is incomplete."""
        by_depth: ByDepth = defaultdict(list)
        for attempt in result.attempts():
            by_depth[attempt.problem.depth].append(attempt)
        if not result.complete:  # or the failed calls would count as wrong answers
            failed = (a for each in by_depth.values() for a in each if a.outcome == "error")
            reason = next((each.reason for each in failed), None) or "it was stopped"
            raise ServiceError(
                f"Run {result.run} is incomplete: {reason.rstrip('.')}. Run the same command "
                "again to retry the failed calls."
            )
        self.results.append(result)
        return by_depth


def _is_finished(folder: Path) -> bool:
    """Return whether the folder holds a model whose training has finished."""
    record = read_record(folder)
    return record is not None and record.finished


def model_folder(root: Path, recipe: Recipe) -> Path:
    """Return the folder for a recipe's model, named by its hash so that studies share models."""
    settings = {name: value for name, value in asdict(recipe).items() if value is not None}
    return root / "models" / f"{recipe.kind}-{digest(settings)[:10]}"
