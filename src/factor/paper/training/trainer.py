"""This module sets up Lightning's trainer, and runs it."""

import logging
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import lightning
import torch
import transformers
from lightning.fabric.plugins.environments.lightning import LightningEnvironment

from factor.errors import FactorError, unknown
from factor.models.local import loading
from factor.models.local.trained import Card, TokenLayout
from factor.paper.training import networks, vocabulary
from factor.paper.training.batches import Batches, training_examples
from factor.paper.training.callbacks import KeepCheckpoint, ShowProgress
from factor.paper.training.folder import CHECKPOINT_FILE, TrainingRecord
from factor.paper.training.hardware import Hardware
from factor.paper.training.learner import Learner
from factor.paper.training.splits import DataSplit

_PRECISIONS = {"bfloat16": "bf16-mixed", "float32": "32-true"}
_SHORT_NAMES = {"bf16": "bfloat16", "fp32": "float32"}


@dataclass(frozen=True)
class Prepared:
    """Everything that a training needs, built and checked before any file is written."""

    learner: Learner
    tokenizer: Any
    card: Card
    options: dict[str, Any]  # for the trainer


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Silence Lightning's logs and warnings in a `with` block, then restore the Ctrl-C handler."""
    loggers = [logging.getLogger(f"lightning.{name}") for name in ("pytorch", "fabric")]
    levels = [logger.level for logger in loggers]
    on_interrupt = signal.getsignal(signal.SIGINT)
    with warnings.catch_warnings(), loading.quietly():
        warnings.filterwarnings("ignore", module=r"lightning\b")
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        try:
            yield
        except SystemExit:  # how Lightning passes an interruption on
            raise KeyboardInterrupt from None
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
            if on_interrupt is not None and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGINT, on_interrupt)


def prepare(
    record: TrainingRecord,
    split: DataSplit,
    folder: Path,
    hardware: Hardware,
    notify: Callable[[str], None],
) -> Prepared:
    """Build the tokenizer, model, batches and trainer options, without writing to `folder`.

    This also fills in the record's steps, parameter count and hardware details.
    """
    recipe = record.recipe
    device = _trainable(loading.choose_device(hardware.device), hardware.device, notify)
    # A rewriter is too small to gain from 16 bits.
    dtype = _dtype(hardware.dtype or ("float32" if recipe.kind == "rewriter" else None), device)
    count = _device_count(hardware.devices, device, recipe.batch_size or 1)
    examples = training_examples(split, recipe)
    alphabet = networks.alphabet_of(examples, recipe.kind)
    tokenizer = networks.make_tokenizer(recipe, alphabet)
    vocabulary.require_lossless(tokenizer, (example.question for example in examples[-200:]))
    # On a CPU, the fused attention's backward pass in bf16 is five times slower than the plain one.
    attention = "eager" if (device.type, dtype) == ("cpu", "bfloat16") else None
    model = networks.make_model(recipe, tokenizer, examples, attention, notify)
    batches = Batches(examples, TokenLayout(tokenizer, recipe.kind), model.config, recipe)
    batches.require_fit(loading.context_length(model.config))

    record.steps, record.parameters = batches.steps, model.num_parameters()
    record.details = {
        "device": f"{count} x {device}" if count > 1 else str(device),
        "precision": dtype,
        **{each.__name__: str(each.__version__) for each in (torch, transformers, lightning)},
    }
    spelled = None if recipe.is_pretrained else alphabet
    options = {
        "accelerator": device.type,
        "devices": count if device.index is None or device.type != "cuda" else [device.index],
        # Plain DDP would run the whole command again in each process, evaluation and all.
        "strategy": _strategy(count),
        "precision": _PRECISIONS[dtype],
    }
    reach = (recipe.window or 0) * (recipe.layers or 0) if recipe.positions == "rotary" else 0
    card = Card(recipe.kind, recipe.stepwise, recipe.task, recipe.depth, spelled, reach or None)
    return Prepared(Learner(model, batches, record, folder), tokenizer, card, options)


def train(
    prepared: Prepared, folder: Path, notify: Callable[[str], None], *, progress: bool
) -> None:
    """Run the prepared training in `folder`, resuming from its checkpoint if there is one."""
    record = prepared.learner.record
    record.save(folder)
    prepared.card.save(folder)
    prepared.tokenizer.save_pretrained(folder)
    checkpoint = folder / CHECKPOINT_FILE
    resumed = f", from step {_step_of(checkpoint):,}" if checkpoint.exists() else ""
    notify(
        f"Training {record.parameters:,} parameters for {record.steps:,} steps of "
        f"{record.recipe.batch_size}{resumed}, on {record.details['device']} in "
        f"{record.details['precision']}."
    )
    trainer = lightning.Trainer(
        **prepared.options,
        max_steps=record.steps,
        callbacks=[KeepCheckpoint(folder), *([ShowProgress()] if progress else [])],
        plugins=[LightningEnvironment()],  # a SLURM job's variables must not change the plan
        default_root_dir=folder,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        use_distributed_sampler=False,
    )
    try:
        trainer.fit(prepared.learner, ckpt_path=checkpoint if resumed else None, weights_only=True)
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "memory" not in str(error).lower():
            raise
        raise FactorError(
            "Training ran out of memory. Train into another folder with a lower --batch-size, or "
            "a smaller model."
        ) from error


def _step_of(checkpoint: Path) -> int:
    """Return the training step at which a checkpoint was saved, or raise if it is damaged."""
    try:
        saved = torch.load(checkpoint, map_location="cpu", mmap=True, weights_only=True)
        return int(saved["global_step"])
    except (RuntimeError, UnpicklingError, KeyError, EOFError, ValueError, OSError):
        raise FactorError(f"{checkpoint} is damaged. Delete it to start again.") from None


def _trainable(
    device: torch.device, asked: str | None, notify: Callable[[str], None]
) -> torch.device:
    """Return `device` if Lightning supports it, or else the CPU, with a notice.

    If the user explicitly `asked` for an unsupported device, raise an error instead.
    """
    if device.type in ("cpu", "cuda", "mps"):
        return device
    if asked not in (None, "auto"):
        raise FactorError(f"Lightning cannot train on {device.type}. Use cpu, cuda or mps.")
    notify(f"Lightning cannot train on {device.type}, so the CPU is used.")
    return torch.device("cpu")


def _strategy(devices: int) -> str:
    """Return the name of the Lightning strategy for this number of devices."""
    if devices == 1:
        return "auto"
    # Lightning refuses to spawn from a notebook or a prompt, and forks there instead.
    return "ddp_notebook" if hasattr(sys, "ps1") or sys.flags.interactive else "ddp_spawn"


def _dtype(asked: str | None, device: torch.device) -> str:
    """Return the precision to train in, "bfloat16" or "float32".

    It is the one `asked` for. For None or "auto", it is bfloat16 if the device supports that
    natively.
    """
    if asked in (None, "auto"):
        return "bfloat16" if loading.has_native_bf16(device) else "float32"
    name = _SHORT_NAMES.get(str(asked), str(asked))
    if name not in _PRECISIONS:
        raise unknown("precision for training", name, _PRECISIONS)
    return name


def _device_count(asked: int | None, device: torch.device, batch_size: int) -> int:
    """Return how many devices to train on: `asked`, or if that is None, every available GPU.

    The default is 1 on a CPU, and is never more than the batch size. Raise FactorError if `asked`
    is below 1, or above the batch size or the number of devices present (64 on a CPU).
    """
    present = torch.cuda.device_count() if device == torch.device("cuda") else 1
    if asked is None:
        return min(present, batch_size)
    most = min(batch_size, 64 if device.type == "cpu" else present)
    if not 1 <= asked <= most:
        raise FactorError(
            f"--devices must be from 1 to {most} on {device} with batches of {batch_size}."
        )
    return asked
