"""This module defines a recipe: all the settings that determine a trained model."""

from dataclasses import dataclass, replace
from math import isfinite
from typing import Any, Literal

from factor.errors import FactorError, unknown
from factor.models.local.trained import KINDS, Kind
from factor.text import flag_of

# Whose tokenizer `pretrained` means when there is no base model.
TOKENIZER_OF: dict[Kind, str] = {
    "causal": "openai-community/gpt2",
    "seq2seq": "google-t5/t5-small",
    "encoder": "FacebookAI/roberta-base",
}
SIZES = ("layers", "width", "heads", "feed_forward")
_COUNTS = (*SIZES, "steps", "epochs", "batch_size", "problems", "max_length")
_REWRITER: dict[str, Any] = {"layers": 2, "width": 64}
_ONLY_REWRITER: dict[str, Any] = {
    "window": None,
    "positions": "rotary",
    "dropout": 0.1,
    "weight_decay": 0.1,  # at 1, exclusive or is never learnt
}
_CHOICES: dict[str, tuple[Any, ...]] = {
    "kind": KINDS,
    "tokenizer": ("characters", "pretrained"),
    "schedule": ("cosine", "constant"),
    "positions": ("rotary", "absolute"),
}


@dataclass(frozen=True)
class Recipe:
    """The settings for training a model. The default is a small GPT-2 from random weights.

    A setting of None takes a default that suits the other settings.
    """

    task: str = "nested"
    kind: Kind = "causal"
    base: str | None = None  # a model to fine-tune: its name on the Hub, or its folder
    random_weights: bool = False  # take only the base's architecture
    tokenizer: Literal["characters", "pretrained"] | None = None
    stepwise: bool = False
    depth: int = 2  # of the deepest training problems: 2 or 3, the paper's two splits
    paper_split: bool = False  # no `~0` or `~1`, no oversampling, and GPT-2's usual initialisation
    problems: int | None = None  # at most this many of each depth
    max_length: int | None = None  # of a training problem, in characters
    layers: int | None = None
    width: int | None = None
    heads: int | None = None
    feed_forward: int | None = None
    steps: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    schedule: Literal["cosine", "constant"] = "cosine"
    seed: int = 0
    # Only for a rewriter.
    window: int | None = None  # characters that a layer sees to each side; 0 for all
    positions: Literal["rotary", "absolute"] | None = None
    dropout: float | None = None
    weight_decay: float | None = None

    @property
    def is_pretrained(self) -> bool:
        """Return whether training starts from a base model's weights, and not from random ones."""
        return self.base is not None and not self.random_weights

    def resolved(self) -> "Recipe":
        """Validate the recipe and fill in its defaults, so that equivalent ones compare equal."""
        self._check_each()
        defaults: dict[str, Any] = {
            "tokenizer": "pretrained" if self.base else "characters",
            "steps": None if self.epochs else 3000,
            "batch_size": 16 if self.base else 32,
            "learning_rate": 1e-4 if self.base else 5e-4 if self.kind == "encoder" else 3e-3,
        }
        if self.base is None:
            width = self.width or 96
            defaults |= {"layers": 3, "width": width, "heads": 4, "feed_forward": 4 * width}
        if self.kind == "rewriter":
            defaults |= (
                _REWRITER
                | _ONLY_REWRITER
                | {"feed_forward": 2 * (self.width or _REWRITER["width"])}
            )
        recipe = replace(self, **{k: v for k, v in defaults.items() if getattr(self, k) is None})
        recipe._check_together()
        return replace(recipe, stepwise=recipe.stepwise or recipe.kind == "rewriter")

    def _check_each(self) -> None:
        """Raise an error if any single setting is out of range or is not an allowed choice."""
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) is not None and value not in choices:
                raise unknown(name, str(value), choices)
        for name in _COUNTS:
            if (value := getattr(self, name)) is not None and (type(value) is not int or value < 1):
                raise FactorError(f"{flag_of(name)} must be a whole number from 1, not {value!r}.")
        rate = self.learning_rate
        if rate is not None and not (isfinite(rate) and rate > 0):
            raise FactorError(f"--learning-rate must be above 0, not {rate}.")
        for name, limit in (("window", 1000), ("dropout", 1), ("weight_decay", 100)):
            if (value := getattr(self, name)) is not None and not 0 <= value < limit:
                raise FactorError(
                    f"{flag_of(name)} must be from 0 and under {limit:,}, not {value}."
                )
        if self.depth not in (2, 3):
            raise FactorError(f"--depth must be 2 or 3, the paper's two splits, not {self.depth}.")

    def _check_together(self) -> None:
        """Raise an error if some settings conflict with each other."""
        if self.steps and self.epochs:
            raise FactorError("Give --steps or --epochs, not both.")
        if self.stepwise and self.kind == "encoder":
            raise FactorError("An encoder writes no steps. Drop --stepwise, or change --kind.")
        if self.kind == "rewriter" and (self.base or self.tokenizer != "characters"):
            raise FactorError(
                "A rewriter labels single characters, and starts from random weights. "
                "Drop --base and --tokenizer."
            )
        if self.kind != "rewriter":
            for name in _ONLY_REWRITER:
                if getattr(self, name) is not None:
                    raise FactorError(f"{flag_of(name)} is only for --kind rewriter.")
        if self.positions == "absolute" and self.window == 0:
            raise FactorError("With --positions absolute, the --window cannot be 0.")
        if self.random_weights and self.base is None:
            raise FactorError("Without --base the weights are random. Drop --random-weights.")
        changed = [flag_of(name) for name in SIZES if getattr(self, name)]
        if self.tokenizer == "characters":
            changed.append("--tokenizer characters")
        if self.is_pretrained and changed:
            raise FactorError(
                f"Pretrained weights fix the model's size and tokenizer. Drop {changed[0]}, or add "
                "--random-weights."
            )
        if self.base is None and self.width and self.heads and self.width % self.heads:
            raise FactorError(f"--width {self.width} must be a multiple of --heads {self.heads}.")
