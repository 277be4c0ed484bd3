"""Padded batches, for models that cannot share a prefix: through `generate`, or a classifier."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig

from factor.models.local.generation import Generation, advance

_MOST_ROWS = 64


class PlainDecoder:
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
        return bool(self._waiting)

    def add(self, row: Generation) -> None:
        self._waiting.append(row)

    def step(self) -> None:
        """Finish one batch."""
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
        waiting = sorted((row for row in self._waiting if row.is_live), key=lambda r: len(r.prompt))
        count = min(1, len(waiting))
        while count < len(waiting) and self._fit_together(waiting[: count + 1]):
            count += 1
        self._waiting = waiting[count:]
        return waiting[:count]

    def _fit_together(self, rows: list[Generation]) -> bool:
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
        """`generate` keeps the cache; the rows choose their tokens, as on the shared path."""

        def choose(_: Tensor, logits: Tensor) -> Tensor:
            self._check()
            advance(rows, logits)
            chosen = torch.tensor([[row.tokens[-1]] for row in rows], device=logits.device)
            return torch.full_like(logits, -torch.inf).scatter(1, chosen, 0.0)

        def all_done(tokens: Tensor, *_: Any, **__: Any) -> Tensor:
            done = not any(row.is_live for row in rows)
            return torch.full((len(rows),), done, device=tokens.device)

        self._model.generate(
            **inputs,
            do_sample=False,
            max_new_tokens=max(row.most_steps for row in rows),
            logits_processor=[choose],
            stopping_criteria=[all_done],
        )
