"""Decodes in padded batches, for models that cannot share a prefix's KV cache."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig

from factor.models.local.generation import Generation, advance

_MOST_ROWS = 64


class PlainDecoder:
    """Runs padded batches through transformers' `generate`, or through a classifier."""

    def __init__(self, model: Any, context: int | None, check: Callable[[], None]) -> None:
        self._model = model
        self._context = context
        self._check = check
        self._waiting: list[Generation] = []
        self._prompt_tokens = 4096 if model.device.type == "cpu" else 16384  # in one batch
        self._reads_apart = model.config.is_encoder_decoder or not model.can_generate()
        # Padding on the left shifts the positions, or the state, of a model that is not told them.
        told = "position_ids" in inspect.signature(model.forward).parameters
        self._can_pad = self._reads_apart or told
        self._pad = getattr(model.config, "pad_token_id", None) or 0
        if model.can_generate():
            # The model's own sampling defaults and forced tokens would change its replies.
            start = model.generation_config.decoder_start_token_id
            model.generation_config = GenerationConfig(decoder_start_token_id=start)

    @property
    def is_busy(self) -> bool:
        """Return whether any generation is waiting to run."""
        return bool(self._waiting)

    def add(self, row: Generation) -> None:
        """Queue a generation for a later batch."""
        self._waiting.append(row)

    def step(self) -> None:
        """Run one batch of waiting generations to completion."""
        if rows := self._take():
            inputs = self._padded(rows)
            if self._model.can_generate():
                self._generate(rows, inputs)
            else:
                labels = self._model(**inputs).logits.argmax(dim=-1).tolist()
                for row, label in zip(rows, labels, strict=True):
                    row.tokens.append(label)
                    row.end("stop")

    def _take(self) -> list[Generation]:
        """Remove and return the next batch: as many of the shortest waiting prompts as fit."""
        waiting = sorted((row for row in self._waiting if row.is_live), key=lambda r: len(r.prompt))
        count = min(1, len(waiting))
        while count < len(waiting) and self._fit_together(waiting[: count + 1]):
            count += 1
        self._waiting = waiting[count:]
        return waiting[:count]

    def _fit_together(self, rows: list[Generation]) -> bool:
        """Return whether these rows, sorted by prompt length, can run as one padded batch."""
        longest, steps = len(rows[-1].prompt), max(row.most_steps for row in rows)
        # Finished rows are carried along to the end, and their positions still grow.
        needed = max(longest, steps) if self._reads_apart else longest + steps
        return (
            len(rows) <= _MOST_ROWS
            and len(rows) * longest <= self._prompt_tokens
            and len(rows) * (longest + steps) <= 16 * self._prompt_tokens
            and needed <= (self._context or needed)
            and (self._can_pad or longest == len(rows[0].prompt))
        )

    def _padded(self, rows: list[Generation]) -> dict[str, Tensor]:
        """Return padded `input_ids` and `attention_mask` for rows sorted by prompt length."""
        longest = len(rows[-1].prompt)
        tokens = torch.full((len(rows), longest), self._pad)
        mask = torch.zeros_like(tokens)
        for index, row in enumerate(rows):
            length = len(row.prompt)
            place = slice(length) if self._reads_apart else slice(longest - length, None)
            tokens[index, place], mask[index, place] = torch.tensor(row.prompt), 1
        device = self._model.device
        return {"input_ids": tokens.to(device), "attention_mask": mask.to(device)}

    def _generate(self, rows: list[Generation], inputs: dict[str, Tensor]) -> None:
        """Generate the batch's tokens with `model.generate`, appending them to each row.

        `generate` only keeps the KV cache. Our own sampling function, `advance`, chooses each
        token, just as in the shared-prefix decoder.
        """

        def choose(_: Tensor, logits: Tensor) -> Tensor:
            """Choose each row's next token, and return logits that force `generate` to take it."""
            self._check()
            advance(rows, logits)
            chosen = torch.tensor([[row.tokens[-1]] for row in rows], device=logits.device)
            return torch.full_like(logits, -torch.inf).scatter(1, chosen, 0.0)

        def all_done(tokens: Tensor, *_: Any, **__: Any) -> Tensor:
            """Return a stop flag for each row, which is true only once no row is still running."""
            done = not any(row.is_live for row in rows)
            return torch.full((len(rows),), done, device=tokens.device)

        self._model.generate(
            **inputs,
            do_sample=False,
            max_new_tokens=max(row.most_steps for row in rows),
            logits_processor=[choose],
            stopping_criteria=[all_done],
        )
