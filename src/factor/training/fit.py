"""Trains a recipe into a folder, or goes on from its checkpoint, or finds it done."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from factor.errors import FactorError
from factor.models.local.threads import spin_briefly
from factor.models.local.trained import Kind
from factor.records import digest
from factor.training.folder import CHECKPOINT_FILE, Record, claimed, matching_record, read_record
from factor.training.recipe import Recipe
from factor.training.splits import Split


@dataclass(frozen=True)
class Hardware:
    """Where to train. It may change between one sitting and the next."""

    device: str | None = None  # cpu, cuda, cuda:1, mps; by default the best here
    devices: int | None = None  # by default every GPU
    dtype: str | None = None  # bfloat16 (mixed) or float32; by default the faster


def require_extra(extra: str, *libraries: str) -> None:
    if missing := [name for name in libraries if find_spec(name) is None]:
        raise FactorError(
            f"This needs {' and '.join(missing)}. In a clone of factor, run: "
            f'pip install ".[{extra}]"'
        )


def require_training() -> None:
    spin_briefly()
    require_extra("train", "torch", "transformers", "lightning")


def kind_of_base(base: str) -> Kind:
    require_training()
    from factor.training.networks import kind_of

    return kind_of(base)


def fit(
    recipe: Recipe,
    split: Split,
    folder: Path,
    hardware: Hardware,
    notify: Callable[[str], None],
    *,
    progress: bool,
) -> Record:
    problems = [(split.text(i), i.definitions) for items in split.training.values() for i in items]
    wanted = Record(recipe, digest(split.task.meaning, problems))
    found = matching_record(folder, wanted)
    if found is not None and found.finished:
        return found
    require_training()
    from factor.training import session

    with session.hushed():
        # Whatever is wrong with the recipe shows here, before the folder is touched.
        prepared = session.prepare(wanted, split, folder, hardware, notify)
        with claimed(folder):
            found = matching_record(folder, wanted)
            if found is None or not found.finished:
                session.train(prepared, folder, notify, progress=progress)
            (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
    record = read_record(folder)
    assert record is not None
    if not record.finished:
        raise FactorError(f"Training in {folder} stopped early. Give the same command to go on.")
    return record
