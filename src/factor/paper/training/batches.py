"""This module builds training examples and batches. A batch depends only on the seed and step."""

from collections.abc import Iterator, Sequence
from itertools import count
from random import Random
from typing import Any, NamedTuple

import torch
from torch import Tensor

from factor.errors import FactorError
from factor.models.local.trained import TokenLayout, question_text
from factor.paper.training.recipe import Recipe
from factor.paper.training.splits import DataSplit
from factor.paper.training.sweeps import sweeps

_SHALLOW_SHARE = 1 / 8  # of an epoch, when depth 1 is oversampled
_SORTED_BATCHES = 4  # neighbouring batches trade examples by length, which saves most padding
_IGNORED = -100  # the label that transformers leaves out of the loss


class TrainingExample(NamedTuple):
    """One input for the model, with the output that it should learn to give."""

    question: str
    given: tuple[str, ...]  # the steps so far
    wanted: tuple[str, ...]  # steps; or a label for the whole, or for each character

    @property
    def length(self) -> int:
        """Return the example's size in characters, which is used to batch similar lengths."""
        return len(self.question) + sum(map(len, (*self.given, *self.wanted)))


def training_examples(split: DataSplit, recipe: Recipe) -> list[TrainingExample]:
    """Return one epoch of training examples, in the format for the recipe's kind of model.

    Problems below depth 2 are oversampled, unless the recipe asks for the paper's split.
    """
    shallow: list[TrainingExample] = []
    deep: list[TrainingExample] = []
    for depth, items in split.training.items():
        for item in items:
            task = split.task.scoped(item.definitions)
            if recipe.kind == "rewriter":
                made = [TrainingExample(text, (), marks) for text, marks in sweeps(task, item.expr)]
                (shallow if depth < 2 else deep).extend(made)
                continue
            question = question_text(task.show(item.expr), item.definitions)
            if recipe.kind == "encoder":
                steps: tuple[str, ...] = (task.show_value(task.evaluate(item.expr)),)
            else:
                steps = split.proof(item)
            (shallow if depth < 2 else deep).extend(
                [TrainingExample(question, steps[:i], steps[i : i + 1]) for i in range(len(steps))]
                if recipe.stepwise
                else [TrainingExample(question, (), steps)]
            )
    if not recipe.paper_split and shallow:
        shallow *= max(1, round(len(deep) * _SHALLOW_SHARE / (1 - _SHALLOW_SHARE) / len(shallow)))
    return shallow + deep


class Batches:
    """An endless, reproducible sequence of training batches, which can resume at any step."""

    def __init__(
        self, examples: list[TrainingExample], layout: TokenLayout, config: Any, recipe: Recipe
    ) -> None:
        assert recipe.batch_size is not None, "resolve the recipe first"
        self._examples = examples
        self._layout = layout
        self._labels = config.label2id
        self._size = recipe.batch_size
        self._seed = recipe.seed
        self.steps = recipe.steps or (recipe.epochs or 1) * -(-len(examples) // self._size)

    def require_fit(self, context: int | None) -> None:
        """Raise an error if the longest examples need more than `context` tokens (None: no limit).

        Truncating a proof instead would teach the model to stop halfway.
        """
        longest = sorted(self._examples, key=lambda example: example.length)[-200:]
        needed = max(tensor.shape[1] for tensor in self.tensors(longest).values())
        if context is not None and needed > context:
            raise FactorError(
                f"The longest training problem takes {needed:,} tokens, but the model's context "
                f"length is {context:,}. Lower --depth, or set --max-length."
            )

    def starting_at(self, step: int) -> Iterator[list[TrainingExample]]:
        """Yield batches without end from training step `step`, grouping similar lengths."""
        window = _SORTED_BATCHES * self._size
        stream = self._shuffled(step // _SORTED_BATCHES * window)
        for first in count(step - step % _SORTED_BATCHES, _SORTED_BATCHES):
            chosen = sorted((next(stream) for _ in range(window)), key=lambda each: each.length)
            batches = [chosen[start : start + self._size] for start in range(0, window, self._size)]
            Random(f"batches {self._seed} {first}").shuffle(batches)
            yield from batches[max(0, step - first) :]

    def tensors(self, examples: Sequence[TrainingExample]) -> dict[str, Tensor]:
        """Tokenize and pad a batch into the model's keyword arguments, including `labels`."""
        layout, pad = self._layout, self._layout.tokenizer.pad_token_id
        inputs = [layout.prompt(each.question, each.given) for each in examples]
        if layout.kind == "encoder":
            labels = [[self._labels[each.wanted[-1]]] for each in examples]
        elif layout.kind == "rewriter":  # the tokens that open and close the text have no mark
            labels = [[_IGNORED, *map(self._labels.get, e.wanted), _IGNORED] for e in examples]
        else:
            labels = [layout.target(each.wanted) for each in examples]
        if layout.kind == "causal":  # padding comes last, where no real token can look at it
            pairs = list(zip(inputs, labels, strict=True))
            return {
                "input_ids": _padded([prompt + target for prompt, target in pairs], pad),
                "labels": _padded([[_IGNORED] * len(p) + target for p, target in pairs], _IGNORED),
            }
        return {
            "input_ids": _padded(inputs, pad),
            "attention_mask": _padded([[1] * len(each) for each in inputs], 0),
            "labels": _padded(labels, _IGNORED),
        }

    def _shuffled(self, position: int) -> Iterator[TrainingExample]:
        """Yield examples without end, reshuffled each epoch, skipping the first `position`."""
        first, skipped = divmod(position, len(self._examples))
        for epoch in count(first):
            order = Random(f"epoch {self._seed} {epoch}").sample(
                self._examples, len(self._examples)
            )
            yield from order[skipped if epoch == first else 0 :]


def _padded(rows: list[list[int]], filler: int) -> Tensor:
    """Return the rows as one tensor, padded on the right with `filler`."""
    width = max(map(len, rows))
    return torch.tensor([row + [filler] * (width - len(row)) for row in rows])
