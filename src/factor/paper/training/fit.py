"""This module trains a recipe into a folder, resuming or skipping work that was already done."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from factor.errors import FactorError
from factor.models.local.libraries import spin_briefly
from factor.models.local.trained import Kind
from factor.paper.training.folder import (
    CHECKPOINT_FILE,
    TrainingRecord,
    claimed,
    matching_record,
    read_record,
)
from factor.paper.training.hardware import Hardware
from factor.paper.training.recipe import Recipe
from factor.paper.training.splits import DataSplit
from factor.records import digest


def require_extra(extra: str, *libraries: str) -> None:
    """Raise an error that says to install the pip `extra` if any of the libraries is missing."""
    if missing := [name for name in libraries if find_spec(name) is None]:
        raise FactorError(
            f"This needs {' and '.join(missing)}. In a clone of factor, run: "
            f'pip install ".[{extra}]"'
        )


def require_training() -> None:
    """Raise an error if torch, transformers or lightning is not installed.

    It also limits how long their idle threads spin on the CPU while they wait for work.
    """
    spin_briefly()
    require_extra("train", "torch", "transformers", "lightning")


def kind_of_base(base: str) -> Kind:
    """Return whether the pretrained model `base` is "causal", "seq2seq" or "encoder"."""
    require_training()
    from factor.paper.training.networks import kind_of

    return kind_of(base)


def fit(
    recipe: Recipe,
    split: DataSplit,
    folder: Path,
    hardware: Hardware,
    notify: Callable[[str], None],
    *,
    progress: bool,
) -> TrainingRecord:
    """Train the recipe's model into `folder`, and return the record of the finished training.

    Training resumes from a checkpoint if there is one, and is skipped if it has already finished.
    """
    problems = [(split.text(i), i.definitions) for items in split.training.values() for i in items]
    wanted = TrainingRecord(recipe, digest(split.task.meaning, problems))
    found = matching_record(folder, wanted)
    if found is not None and found.finished:
        return found
    require_training()
    from factor.paper.training import trainer

    with trainer.quiet_lightning():
        # Whatever is wrong with the recipe shows here, before the folder is touched.
        prepared = trainer.prepare(wanted, split, folder, hardware, notify)
        with claimed(folder):
            found = matching_record(folder, wanted)
            if found is None or not found.finished:
                trainer.train(prepared, folder, notify, progress=progress)
            (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
    record = read_record(folder)
    assert record is not None
    if not record.finished:
        raise FactorError(f"Training in {folder} stopped early. Run it again to continue.")
    return record
