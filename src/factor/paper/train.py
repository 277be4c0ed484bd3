"""This module trains a model on shallow problems, and evaluates it on held-out ones."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from factor.api.run import run
from factor.catalog.tasks import load_task
from factor.errors import FactorError, unknown
from factor.kinds import kind_of
from factor.models.local.trained import question_text
from factor.options.declared import PathLike
from factor.paper.training.fit import fit, kind_of_base
from factor.paper.training.hardware import Hardware
from factor.paper.training.recipe import Recipe
from factor.paper.training.splits import DataSplit
from factor.paper.training.sweeps import least_window
from factor.records import Model
from factor.report.result import Result
from factor.report.terminal.progress import Progress
from factor.runner.problems import require_amount
from factor.store.database import Store, store_path
from factor.tasks.families.tables import TableTask
from factor.tasks.task import Item, Task

_DEEPER = 2  # levels past the trained depth that a new model is tried on


@dataclass(frozen=True)
class Training:
    """The result of a finished training. `model` is the name to pass to `factor.run`."""

    model: str
    folder: Path
    recipe: Recipe
    parameters: int
    steps: int
    seconds: float
    losses: list[tuple[int, float]]  # a step, and the mean loss since the point before
    validation: Result | None


def train(
    output: PathLike,
    *,
    n: int = 1000,
    device: str | None = None,
    devices: int | None = None,
    dtype: str | None = None,
    db: PathLike | None = None,
    progress: bool = False,
    **settings: Any,
) -> Training:
    """Train a model into the folder `output`, or go on with the training that was begun there.

    The settings are the flags of `factor train`: `task`, `kind`, `base`, `random_weights`,
    `tokenizer`, `stepwise`, `depth`, `paper_split`, `problems`, `max_length`, `layers`, `width`,
    `heads`, `feed_forward`, `steps`, `epochs`, `batch_size`, `learning_rate`, `schedule`, `seed`,
    `window`, `positions`, `dropout` and `weight_decay`. The model is then run on `n` held-out
    problems of the trained depth, and of each of the next two; `n=0` leaves that out.
    """
    recipe, folder = _recipe(settings), Path(output).expanduser()
    if n < 0:
        raise FactorError(f"--n must be 0 or more, not {n}.")
    task = load_task(recipe.task)
    if kind_of(task).is_worded:
        raise FactorError(f"These models read only expressions, so they cannot learn {task.name}.")
    recipe = for_task(recipe, task)
    depths = range(recipe.depth, recipe.depth + _DEEPER + 1)
    require_amount(task, depths, max(n, 1))
    split, hardware = DataSplit(task, recipe), Hardware(device, devices, dtype)
    if n:
        require_store(db)
    notify = Progress(progress).notify
    record = fit(recipe, split, folder, hardware, notify, progress=progress)
    validation = None
    if items := [item for depth in depths if n for item in split.validation(depth, n)]:
        model = Model(spec_of(folder), device=device)
        validation = ask_trained(model, recipe, split, items, db=db, progress=progress)
    facts = (record.parameters, record.steps, record.seconds, record.losses)
    return Training(spec_of(folder), folder, recipe, *facts, validation)


def for_task(recipe: Recipe, task: Task) -> Recipe:
    """Return the training settings, with the attention window filled in to suit the task.

    This applies only to a "rewriter", a local-attention model that labels each character, and only
    if no window was set. The window depends on how the task writes an operation. For a rewriter, a
    task whose operators are not defined by lookup tables raises an error.
    """
    if recipe.kind != "rewriter":
        return recipe
    if not isinstance(task, TableTask):
        raise FactorError(
            f"A rewriter has an output label for each value, so it needs a task of value tables, "
            f"such as nested. {task.name} is not such a task."
        )
    if recipe.window is not None:
        return recipe
    return replace(recipe, window=least_window(task, recipe.layers or 1))


def require_store(db: PathLike | None) -> None:
    """Open or create the results database, so that a bad one fails before hours of training."""
    with Store(store_path(db), create=True):
        pass


def spec_of(folder: Path) -> str:
    """Return the model name, `hf/PATH`, with which `factor.run` loads the model in this folder."""
    return f"hf/{os.fspath(folder)}"


def agent_for(recipe: Recipe) -> str:
    """Return the name of the agent that prompts a model in the format that it was trained on."""
    return "direct" if recipe.kind == "encoder" else "stepwise" if recipe.stepwise else "multistep"


def ask_trained(
    model: Model, recipe: Recipe, split: DataSplit, items: Iterable[Item], **options: Any
) -> Result:
    """Evaluate a trained model on the problems with `factor.run`, without few-shot examples."""
    options.setdefault("agent", agent_for(recipe))
    problems = [question_text(split.text(item), item.definitions) for item in items]
    return run(recipe.task, model=model, input=problems, k=0, **options)


def _recipe(settings: dict[str, Any]) -> Recipe:
    """Build a validated recipe from `train`'s keyword arguments, with defaults filled in."""
    known = [field.name for field in fields(Recipe)]
    if strays := settings.keys() - set(known):
        raise unknown("setting", min(strays), known)
    given = {name: value for name, value in settings.items() if value is not None}
    for name in given.keys() & {"task", "base"}:
        given[name] = os.fspath(given[name])
    if "base" in given and "kind" not in given:
        given["kind"] = kind_of_base(given["base"])
    return Recipe(**given).resolved()
