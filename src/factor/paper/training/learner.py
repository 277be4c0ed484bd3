"""This module defines the Lightning module that runs training steps and records the loss."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset

from factor.errors import FactorError
from factor.models.local.loading import quietly
from factor.paper.training.batches import Batches
from factor.paper.training.folder import TrainingRecord

_WARM_UP = 0.05  # of the steps
_LOSS_POINTS = 100
# T5 learns where to look through a few position biases, which must grow to several units. From
# random weights and in a short run they get there only with a rate of their own.
_POSITION_BOOST = 30


class Learner(LightningModule):
    """A Lightning module that trains a Hugging Face model, and saves it to `folder` at the end."""

    def __init__(self, model: Any, batches: Batches, record: TrainingRecord, folder: Path) -> None:
        super().__init__()
        self.model = model
        self.batches = batches
        self.record = record
        self._folder = folder
        self._recent: list[Tensor] = []
        self._clock = 0.0

    def train_dataloader(self) -> DataLoader[dict[str, Tensor]]:
        """Return a loader of ready-made batches that starts at the current step."""
        return DataLoader(_Feed(self), batch_size=None)

    def configure_optimizers(self) -> Any:
        """Return AdamW, with warm-up and cosine decay unless the recipe's schedule is constant."""
        recipe, steps = self.record.recipe, self.batches.steps
        assert recipe.learning_rate is not None, "resolve the recipe first"
        groups: dict[int, list[Tensor]] = {}
        for name, weights in self.model.named_parameters():
            boosted = recipe.base is None and "relative_attention_bias" in name
            groups.setdefault(_POSITION_BOOST if boosted else 1, []).append(weights)
        optimizer = torch.optim.AdamW(
            [{"params": each, "lr": recipe.learning_rate * by} for by, each in groups.items()],
            betas=(0.9, 0.999 if recipe.schedule == "constant" else 0.98),
            weight_decay=0.01 if recipe.weight_decay is None else recipe.weight_decay,
            fused=self.device.type in ("cpu", "cuda"),
        )
        if recipe.schedule == "constant":
            return optimizer

        def share(step: int) -> float:
            """Return the fraction of the full learning rate to use at this step."""
            return min((step + 1) / (_WARM_UP * steps), (1 + math.cos(math.pi * step / steps)) / 2)

        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, share)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]

    def on_before_optimizer_step(self, optimizer: Any) -> None:
        """Clip the gradients to a norm of 1."""
        # Lightning's own clipping refuses a fused optimizer, though bf16 has no scale to undo.
        torch.nn.utils.clip_grad_norm_(self.parameters(), 1.0)

    def on_train_start(self) -> None:
        """Start timing this session of training."""
        self._clock = time.monotonic()

    def training_step(self, batch: dict[str, Tensor]) -> Tensor:
        """Return the loss for one batch, and record the mean loss at regular intervals."""
        step = self.global_step + 1
        # Dropout too depends on the step alone, so a resumed run ends where an unbroken one does.
        torch.manual_seed(hash((self.record.recipe.seed, step, self.global_rank)))
        options = {"use_cache": False} if self.model.can_generate() else {}
        loss: Tensor = self.model(**batch, **options).loss
        self._recent.append(loss.detach())
        if step % max(1, self.batches.steps // _LOSS_POINTS) == 0 or step == self.batches.steps:
            self._note_loss(step)
        return loss

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Add the loss history and the time spent to the checkpoint."""
        checkpoint["progress"] = (self.record.losses, self._recent, self._seconds())

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Restore the loss history and the time spent from the checkpoint."""
        self.record.losses, recent, self.record.seconds = checkpoint["progress"]
        self._recent = list(recent)

    def on_train_end(self) -> None:
        """Save the model and mark its record as finished, if every step was completed.

        With several devices, training runs in subprocesses, so the one of rank 0 does the saving.
        """
        if self.trainer.is_global_zero and self.global_step == self.batches.steps:
            with quietly():
                self.model.save_pretrained(self._folder)
            replace(self.record, finished=True, seconds=self._seconds()).save(self._folder)

    def _note_loss(self, step: int) -> None:
        """Record the mean loss since the last record, or raise an error if it is not finite."""
        mean = sum(map(float, self._recent)) / len(self._recent)
        if not math.isfinite(mean):
            raise FactorError(
                f"The loss was no longer a number by step {step:,}. Train into another folder with "
                "a lower --learning-rate."
            )
        self.record.losses.append((step, round(mean, 6)))
        self._recent = []

    def _seconds(self) -> float:
        """Return the total training time in seconds, including the time before any resumption."""
        return round(self.record.seconds + time.monotonic() - self._clock, 1)


class _Feed(IterableDataset[dict[str, Tensor]]):
    """A dataset that yields this device's part of each batch, from the current training step."""

    def __init__(self, learner: Learner) -> None:
        self._learner = learner

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        """Yield this device's share of each batch as tensors, without end."""
        batches, trainer = self._learner.batches, self._learner.trainer
        for examples in batches.starting_at(trainer.global_step):
            yield batches.tensors(examples[trainer.global_rank :: trainer.world_size])
