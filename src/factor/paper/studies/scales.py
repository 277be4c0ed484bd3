"""This module defines the models that the studies train at each scale, "small" or "paper"."""

from dataclasses import dataclass, replace
from typing import Any

from factor.errors import FactorError, unknown
from factor.models.local.trained import Kind
from factor.paper.training.recipe import Recipe

SCALES = ("small", "paper")
FAMILY: dict[Kind, str] = {
    "encoder": "RoBERTa",
    "seq2seq": "T5",
    "causal": "GPT-2",
    "rewriter": "rewriter",
}

# Appendix A. It names no schedule, so the rate is constant.
_PAPER: dict[Kind, dict[str, Any]] = {
    "encoder": {"base": "FacebookAI/roberta-base", "learning_rate": 1e-4, "batch_size": 64},
    "seq2seq": {"base": "google-t5/t5-base", "learning_rate": 5e-5, "batch_size": 16},
    "causal": {"base": "openai-community/gpt2", "learning_rate": 5e-5, "batch_size": 16},
}
# The same architectures, small enough to train in a few minutes on one core.
_SMALL: dict[Kind, dict[str, Any]] = {
    "encoder": {"layers": 3, "width": 64, "batch_size": 32, "steps": 6000},
    "seq2seq": {"layers": 2, "width": 64, "batch_size": 16, "steps": 2000},
    "causal": {"layers": 3, "width": 96, "batch_size": 32, "steps": 2500},
}


@dataclass(frozen=True)
class Scale:
    """The size of a study: which models it trains, for how long, and how many problems it tests."""

    name: str
    n: int  # validation problems of each depth, in each draw
    few_shot_n: int  # the same for a prompted model, whose calls cost far more
    steps: int | None = None  # cuts every training short
    trials: int | None = None  # the most of each kind in the grid
    seed: int = 0

    @property
    def is_paper(self) -> bool:
        """Return whether this is the paper's full scale, and not the small one."""
        return self.name == "paper"

    def recipe(self, kind: Kind, *, pretrained: bool, **changes: Any) -> Recipe | None:
        """Return the training settings for a kind of model, at this study size (small or paper).

        `changes` override them. Return None for what the small scale does not train: pretrained
        weights, or GPT-2 to depth 3.
        """
        settings: dict[str, Any] = {"kind": kind, "paper_split": True, "tokenizer": "pretrained"}
        if self.is_paper:
            settings |= {**_PAPER[kind], "random_weights": not pretrained}
            settings |= {"epochs": 100, "schedule": "constant"}
        elif pretrained or (kind == "causal" and changes.get("depth") == 3):
            return None
        else:
            settings |= _SMALL[kind]
        return self.adjusted(Recipe(**settings | changes))

    def main_recipe(self, **changes: Any) -> Recipe:
        """Return the training settings of the T5 model that the ablation studies start from.

        It is pretrained T5 at the paper's full scale, or else a small T5. `changes` override the
        settings.
        """
        recipe = self.recipe("seq2seq", pretrained=self.is_paper, **changes)
        assert recipe is not None
        return recipe

    def adjusted(self, recipe: Recipe) -> Recipe:
        """Return the training settings with the study's seed and limit on steps applied.

        Settings that were left unset get their defaults.
        """
        recipe = replace(recipe, seed=self.seed).resolved()
        if self.steps is None:
            return recipe
        # Limit the problems to what these steps can use, since writing their proofs takes time.
        reached = self.steps * (recipe.batch_size or 1)
        return replace(recipe, steps=self.steps, epochs=None, problems=reached)


def make_scale(
    name: str, n: int | None, steps: int | None, trials: int | None = None, seed: int = 0
) -> Scale:
    """Return a study's size settings, built from the flags of `factor study` after checking them.

    `name` is "small" or "paper". `n` is the number of validation problems per depth, and `trials`
    limits the grid search.
    """
    if name not in SCALES:
        raise unknown("scale", name, SCALES)
    for flag, value in (("--n", n), ("--steps", steps), ("--trials", trials)):
        if value is not None and value < 1:
            raise FactorError(f"{flag} must be 1 or more, not {value}.")
    usual, few_shot = (1000, 100) if name == "paper" else (100, 10)
    return Scale(name, n or usual, n or few_shot, steps, trials, seed)


def describe(recipe: Recipe) -> str:
    """Return a short name for a recipe's model, such as "small T5" or "t5-base, pretrained"."""
    if recipe.base is None:
        return f"small {FAMILY[recipe.kind]}"
    return f"{recipe.base.rpartition('/')[2]}, {'pretrained' if recipe.is_pretrained else 'random'}"
