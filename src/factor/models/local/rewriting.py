"""Runs a rewriter: a token classifier that computes the next step of an expression.

One forward pass labels each character as keep, drop or replace, and those edits give the step.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import torch

from factor.models.local.engine import GenerationJob, details_of
from factor.models.local.prompts import CompletionPrompts
from factor.models.local.trained import rewritten
from factor.records import Reply

_PIECE = 96  # tokens labelled per window, for a model with a limited receptive field
_BATCH_TOKENS = 8_192


class _Piece(NamedTuple):
    """A window of one sequence's tokens that is labelled in one pass."""

    row: int
    tokens: Sequence[int]
    wanted: slice  # the tokens whose labels are used; the rest are only context


class Rewriter:
    """Runs a rewriter model. It has the interfaces of both an `Engine` and its decoder."""

    def __init__(
        self, model: Any, prompts: CompletionPrompts, context: int | None, reach: int | None
    ) -> None:
        self._model = model
        self._prompts = prompts
        self._context = None if reach else context
        self._reach = reach
        self._waiting: list[tuple[GenerationJob, list[int]]] = []
        self.decoder = self
        self.details = details_of(model, "overlapping pieces" if reach else "plain")

    @property
    def is_busy(self) -> bool:
        """Return whether any job is waiting to run."""
        return bool(self._waiting)

    def add(self, job: GenerationJob) -> None:
        """Queue a job, or reply "overflow" at once if its prompt does not fit the context."""
        tokens = self._prompts.prompt(job.request).tokens
        if len(tokens) > (self._context or len(tokens)):
            job.deliver(Reply("", "overflow", tokens_in=len(tokens)))
        else:
            self._waiting.append((job, tokens))

    def step(self) -> None:
        """Rewrite each queued expression by one step, and deliver the result as its reply.

        The model is a token classifier that labels each character as keep, drop or replace. The
        reply is empty if nothing changed.
        """
        rows, self._waiting = [each for each in self._waiting if each[0].is_wanted()], []
        labels = self._labels([tokens for _, tokens in rows])
        for (job, tokens), own in zip(rows, labels, strict=True):
            text = job.request.expression
            step = rewritten(text, [self._model.config.id2label[each] for each in own[1:-1]])
            # An unchanged step would repeat for ever. An empty reply ends the attempt instead.
            step = "" if step == text else step
            job.deliver(Reply(step, tokens_in=len(tokens), tokens_out=len(step)))

    def _labels(self, rows: Sequence[list[int]]) -> list[list[int]]:
        """Return the model's predicted label id for every token of each sequence."""
        pieces = [piece for at, row in enumerate(rows) for piece in self._pieces(at, row)]
        found: dict[int, list[int]] = {}
        by_length = sorted(range(len(pieces)), key=lambda at: len(pieces[at].tokens))
        # A batch has one length, so that a step never depends on what it is batched with.
        for length, group in groupby(by_length, lambda at: len(pieces[at].tokens)):
            for batch in torch.tensor(list(group)).split(max(1, _BATCH_TOKENS // length)):
                inputs = torch.tensor([pieces[at].tokens for at in batch.tolist()])
                logits = self._model(input_ids=inputs.to(self._model.device)).logits
                found.update(zip(batch.tolist(), logits.argmax(dim=-1).tolist(), strict=True))
        labels: list[list[int]] = [[] for _ in rows]
        for at, piece in enumerate(pieces):
            labels[piece.row] += found[at][piece.wanted]
        return labels

    def _pieces(self, row: int, tokens: list[int]) -> list[_Piece]:
        """Split a token sequence into overlapping windows, for the model to label separately.

        The overlap is the model's receptive field, so the windows get the same labels as the whole
        sequence would, in linear time. `row` is the sequence's index in the batch.
        """
        if self._reach is None:
            return [_Piece(row, tokens, slice(None))]
        pieces = []
        for start in range(0, len(tokens), _PIECE):
            before = min(start, self._reach)
            seen = tokens[start - before : start + _PIECE + self._reach]
            pieces.append(_Piece(row, seen, slice(before, before + _PIECE)))
        return pieces
