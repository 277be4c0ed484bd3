"""This module holds the Lightning callbacks that show progress and save checkpoints."""

import time
from datetime import timedelta
from pathlib import Path
from typing import Any

from lightning import Callback
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from factor.paper.training.folder import CHECKPOINT_FILE

LEAST_SECONDS_BETWEEN_CHECKPOINTS = 20.0
_WORK_PER_SAVE = 30  # a large model is saved less often, so that saving takes 3% of the time


class ShowProgress(Callback):
    """A callback that shows a progress bar on a terminal, or else logs a line at every 10%."""

    def on_train_start(self, trainer: Any, learner: Any) -> None:
        """Start the progress bar at the step from which training starts or resumes."""
        self._console = Console(stderr=True, quiet=not trainer.is_global_zero, highlight=False)
        self._first, self._began = trainer.global_step, time.monotonic()
        columns = BarColumn(), MofNCompleteColumn(), "{task.description}", TimeRemainingColumn()
        self._bar = Progress(
            "Training", *columns, console=self._console, disable=not self._console.is_terminal
        )
        self._task = self._bar.add_task("", total=trainer.max_steps, completed=self._first)
        self._bar.start()

    def on_train_batch_end(self, trainer: Any, learner: Any, *_: Any) -> None:
        """Update the progress bar with the current training step and loss.

        If the bar is disabled, as it is without a terminal, print a line after every 10% of the
        steps.
        """
        step, steps, losses = trainer.global_step, trainer.max_steps, learner.record.losses
        loss = f"loss {losses[-1][1]:.4f}" if losses else ""
        self._bar.update(self._task, completed=step, description=loss)
        if self._bar.disable and 10 * step // steps > 10 * (step - 1) // steps:
            pace = (time.monotonic() - self._began) / (step - self._first)
            left = timedelta(seconds=round(pace * (steps - step)))
            self._console.print(f"  step {step:,} of {steps:,}, {loss}, {left} left")

    def on_train_end(self, *_: Any) -> None:
        """Stop the progress bar, if one is showing."""
        if hasattr(self, "_bar") and not self._bar.disable:
            self._bar.stop()

    def on_exception(self, *_: Any) -> None:
        """Stop the progress bar when training fails."""
        self.on_train_end()


class KeepCheckpoint(Callback):
    """A callback that keeps one checkpoint, replaced atomically so that a kill cannot damage it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._wait = LEAST_SECONDS_BETWEEN_CHECKPOINTS

    def on_train_start(self, *_: Any) -> None:
        """Start the timer for the first checkpoint."""
        self._saved = time.monotonic()

    def on_train_batch_end(self, trainer: Any, *_: Any) -> None:
        """Save a checkpoint if one is due, and lengthen the interval if saving was slow."""
        began = time.monotonic()
        is_due = began - self._saved >= self._wait and trainer.global_step < trainer.max_steps
        if trainer.strategy.broadcast(is_due):
            partial = self._folder / f".{CHECKPOINT_FILE}"
            trainer.save_checkpoint(partial)
            if trainer.is_global_zero:
                partial.replace(self._folder / CHECKPOINT_FILE)
            self._saved = time.monotonic()
            if self._wait:
                self._wait = max(self._wait, _WORK_PER_SAVE * (self._saved - began))
