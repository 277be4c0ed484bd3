"""Where the studies keep their models. A folder is named after its recipe, so studies share it."""

from dataclasses import asdict
from pathlib import Path

from factor.records import digest
from factor.training.recipe import Recipe


def model_folder(root: Path, recipe: Recipe) -> Path:
    settings = {name: value for name, value in asdict(recipe).items() if value is not None}
    return root / "models" / f"{recipe.kind}-{digest(settings)[:10]}"
