"""This module tracks a model's folder: which recipe it was begun with, and whether it is done."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from factor.errors import FactorError
from factor.models.local.trained import read_versioned
from factor.paper.training.recipe import Recipe
from factor.text import flag_of

RECORD_FILE = "training.json"
CHECKPOINT_FILE = "checkpoint.ckpt"
_LOCK_FILE = ".lock"
_VERSION = 1


@dataclass
class TrainingRecord:
    """A record of how a model was trained, which is saved in its folder.

    Only `recipe` and `data` are known at first. The rest are complete once `finished` is true.
    """

    recipe: Recipe
    data: str  # a hash of the training problems
    finished: bool = False
    steps: int = 0
    parameters: int = 0
    seconds: float = 0.0
    losses: list[tuple[int, float]] = field(default_factory=list)  # step, mean since the last
    details: dict[str, str] = field(default_factory=dict)  # device, precision, versions

    def save(self, folder: Path) -> None:
        """Write the record atomically to `training.json` in the folder."""
        partial = folder / f".{RECORD_FILE}"
        partial.write_text(json.dumps({"version": _VERSION, **asdict(self)}), encoding="utf-8")
        partial.replace(folder / RECORD_FILE)


def read_record(folder: Path) -> TrainingRecord | None:
    """Return the training record saved in a model's folder, or None if there is none."""
    damage = "is damaged. Train into another folder."
    return read_versioned(folder / RECORD_FILE, TrainingRecord, _VERSION, damage)


def matching_record(folder: Path, wanted: TrainingRecord) -> TrainingRecord | None:
    """Return the training record saved in `folder`, after checking that it matches `wanted`.

    Return None if the folder is new or empty. Raise an error if it holds a model with other
    settings or data, or unrelated files. These are never replaced.
    """
    found = read_record(folder)
    if found is None:
        if folder.exists() and not folder.is_dir():
            raise FactorError(f"{folder} is a file. Name a new folder for the model.")
        if any(not path.name.startswith(".") for path in folder.glob("*")):
            raise FactorError(f"{folder} already holds other files. Name a new or empty folder.")
        return None
    before, now = asdict(found.recipe), asdict(wanted.recipe)
    if changes := [f"{flag_of(k)} {before[k]}, not {now[k]}" for k in now if before[k] != now[k]]:
        raise FactorError(
            f"{folder} holds a model trained with {'; '.join(changes)}. Give the same settings to "
            "continue it, or name another folder."
        )
    if found.data != wanted.data:
        raise FactorError(
            f"The task {now['task']} has changed since the model in {folder} was begun. Restore "
            "the task, or name another folder."
        )
    return found


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Create the folder, and lock it so that no other process trains into it meanwhile."""
    from filelock import FileLock, Timeout

    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _LOCK_FILE, blocking=False):
            yield
    except Timeout:
        raise FactorError(f"Another process is training into {folder}. Wait for it.") from None
    except OSError as error:
        raise FactorError(
            f"Cannot write the model to {folder}: {error.strerror or error}. Fix that and run it "
            "again, or name another folder."
        ) from error
