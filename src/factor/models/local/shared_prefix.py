"""Generates text with continuous batching, for sequences that share a prompt prefix."""

from collections.abc import Callable, Iterator, Sequence
from math import inf
from os.path import commonprefix
from typing import Any

import torch
from torch import Tensor

from factor.models.local.attention import IMPLEMENTATION, Cache, UnsuitedError, forward
from factor.models.local.drafts import Drafter, MatchStats, draft_length
from factor.models.local.generation import Generation, advance
from factor.models.local.prefix_cache import (
    LEAST_SHARED,
    PrefixCache,
    Tokens,
    batch_cache_from_hits,
)

MOST_ROWS = 256
_KEPT_PREFIXES = 64
_STEPS_BETWEEN_JOINS = 4  # a pass for one short prompt costs a CPU about as much as a whole step
_STEP_BYTES = 2**25  # a CPU reads about this much in the time that Python takes over any step


class SharedDecoder:
    """A continuous-batching decoder whose rows share one KV cache of the few-shot prefix.

    `memory` bounds the rows' own KV caches, in bytes. A third as much again is used for few-shot
    prefixes, and another third for the prefix cache of questions.
    """

    def __init__(self, model: Any, memory: int, check: Callable[[], None]) -> None:
        self._model = model
        self._memory = memory
        self._check = check
        self._chunk = 256 if model.device.type == "cpu" else 2048  # prompt tokens in one pass
        self._prefixes: dict[Tokens, Cache] = {}  # least recently used first
        self._waiting: dict[Tokens, list[Generation]] = {}  # by prefix, oldest first
        self._rows: list[Generation] = []
        self._batch_prefix: Tokens = ()
        self._own = Cache()
        self._steps = 0  # decoding steps since the batch began
        self._stats = MatchStats()
        self._drafters: dict[Generation, Drafter] = {}
        self._bytes_per_token = self._verify()
        self._prefix_cache = PrefixCache(memory // 3 // self._bytes_per_token)
        self._prefix_numbers: dict[Tokens, int] = {}
        # Every row reads as many keys as the longest has. With a small model on a CPU, that padding
        # soon costs more than the step itself, and then short rows had better wait for a new batch.
        step_bytes = _STEP_BYTES + sum(weights.nbytes for weights in model.parameters())
        is_cpu = model.device.type == "cpu"
        self._most_padding = step_bytes // self._bytes_per_token if is_cpu else inf  # in tokens

    @property
    def is_busy(self) -> bool:
        """Return whether any generation is running or waiting."""
        return bool(self._rows or self._waiting)

    def add(self, row: Generation) -> None:
        """Queue a generation with the others that share its prompt prefix."""
        self._waiting.setdefault(tuple(row.prompt[: row.shared]), []).append(row)

    def step(self) -> None:
        """Prefill some waiting prompts if the batch has room, or else run one decoding step."""
        if not self._rows:
            self._batch_prefix, self._own, self._steps = self._next_prefix(), Cache(), 0
        if self._steps % _STEPS_BETWEEN_JOINS == 0 and (joining := self._admit()):
            prefix, number = self._prefix(self._batch_prefix), self._prefix_number()
            questions = list(map(_question, joining))
            known = [self._prefix_cache.find(number, each) for each in questions]
            own = batch_cache_from_hits(known)
            advance(joining, self._read(prefix, own, questions, [length for length, _ in known]))
            self._prefix_cache.keep(number, questions, own)
            if joining := _without_finished(joining, own):
                self._own.extend(own)
                self._rows += joining
        elif rows := self._rows:
            self._write(rows)
            self._steps += 1
            self._rows = _without_finished(rows, self._own)

    def _next_prefix(self) -> Tokens:
        """Return the tokens of the few-shot prompt prefix whose requests are to run next.

        It is the oldest waiting prefix whose KV cache is stored, or else the oldest of all. With
        more prefixes than the cache holds, taking them in turn would compute each again for every
        level of a recursive solution.
        """
        kept = (prefix for prefix in self._waiting if prefix in self._prefixes)
        return next(kept, next(iter(self._waiting)))

    def _write(self, rows: list[Generation]) -> None:
        """Run one speculative decoding step: each row gains a token, plus its accepted drafts."""
        fed = [
            [row.tokens[-1], *draft] for row, draft in zip(rows, self._drafts(rows), strict=True)
        ]
        width = max(map(len, fed))
        # A short row is padded with its last token in that token's slot; see `_chunks`.
        columns = torch.tensor([[min(i, len(each) - 1) for i in range(width)] for each in fed])
        tokens = torch.tensor([each + each[-1:] * (width - len(each)) for each in fed])
        slots = columns + torch.tensor([[_own_length(row) - 1] for row in rows])
        prefix = self._prefix(self._batch_prefix)
        logits = forward(self._model, prefix, self._own, tokens, slots, self._check, keep=width)
        going = list(range(len(rows)))
        for column in range(width):
            if going:
                advance([rows[index] for index in going], logits[going, column])
            going = [i for i in going if fed[i][column + 1 : column + 2] == rows[i].tokens[-1:]]

    def _drafts(self, rows: list[Generation]) -> list[list[int]]:
        """Return each row's draft tokens for speculative decoding. A row may have none."""
        self._drafters = {row: self._drafters.get(row) or self._new_drafter(row) for row in rows}
        for row, drafter in self._drafters.items():
            drafter.read(row.tokens[len(drafter) - len(row.prompt) + row.shared :])
        chances = [drafter.chance for drafter in self._drafters.values()]
        # On a CPU, reading the weights once costs about as much as computing 20 tokens.
        length = draft_length(chances, self._chunk / 12, self._chunk // 2)
        return [
            drafter.draft(min(length, row.most_steps - len(row.tokens) - 1))
            for row, drafter in self._drafters.items()
        ]

    def _new_drafter(self, row: Generation) -> Drafter:
        """Return a new n-gram predictor of draft tokens, for this row's speculative decoding.

        It has already indexed the row's prompt after the shared prefix.
        """
        drafter = Drafter(self._stats)
        drafter.read(row.prompt[row.shared :])
        return drafter

    def _admit(self) -> list[Generation]:
        """Remove from the queue, and return, the waiting rows that can join the batch now.

        They have similar lengths, fit in one prefill pass, and fit in memory even at their token
        caps.
        """
        longest = max(map(_own_length, self._rows), default=0)
        padding = sum(longest - _own_length(row) for row in self._rows)
        if padding > self._most_padding:
            return []
        waiting = [row for row in self._waiting.get(self._batch_prefix, ()) if row.is_live]
        if not waiting:
            self._waiting.pop(self._batch_prefix, None)
            return []
        number = self._prefix_number()
        known = {row: self._prefix_cache.find(number, _question(row))[0] for row in waiting}
        waiting.sort(key=lambda row: len(row.prompt) - known[row])
        widest = max(map(_most_own_length, self._rows), default=0)
        joining: list[Generation] = []
        begun: set[Tokens] = set()
        for row in waiting:
            if not known[row] and (opening := _question(row)[:LEAST_SHARED]) in begun:
                continue  # by the next pass, its first tokens will be in the prefix cache
            widest = max(widest, _most_own_length(row))
            size = len(self._rows) + len(joining) + 1
            if size > 1 and (
                size > MOST_ROWS or size * widest * self._bytes_per_token > self._memory
            ):
                break
            padding += max(0, longest - _own_length(row))
            if padding > self._most_padding:
                break
            if joining and (len(joining) + 1) * (_own_length(row) - known[row]) > self._chunk:
                break
            joining.append(row)
            if not known[row] and _own_length(row) > LEAST_SHARED:
                begun.add(opening)
        joined = set(joining)
        self._waiting[self._batch_prefix] = [row for row in waiting if row not in joined]
        return joining

    def _prefix_number(self) -> int:
        """Return an integer id for the current batch's prefix, for use in prefix cache keys."""
        return self._prefix_numbers.setdefault(self._batch_prefix, len(self._prefix_numbers))

    def _prefix(self, tokens: Tokens) -> Cache:
        """Return the KV cache of a shared prefix, computing it if it is not in the LRU cache."""
        cache = self._prefixes.pop(tokens, None) or self._compute_prefix(tokens)
        self._prefixes[tokens] = cache
        return cache

    def _compute_prefix(self, tokens: Tokens) -> Cache:
        """Prefill a shared prefix and return its KV cache, evicting old prefixes to make room.

        It reuses the longest match among the cached prefixes, as when one example is replaced.
        """
        cache, known = Cache(), 0
        for other, kept in self._prefixes.items():
            if (length := len(commonprefix([tokens, other]))) > known:  # noqa: RUF071
                cache, known = Cache(list(kept.tensors)), length
        cache.change(lambda tensor: tensor[:, :, :known].clone())
        while self._prefixes and (
            len(self._prefixes) >= _KEPT_PREFIXES
            or (len(tokens) + sum(map(len, self._prefixes))) * self._bytes_per_token
            > self._memory // 3
        ):
            del self._prefixes[next(iter(self._prefixes))]
        if known < len(tokens):
            self._read(Cache(), cache, [tokens], [known])
        cache.resize(len(tokens))
        return cache

    def _read(
        self,
        prefix: Cache,
        own: Cache,
        prompts: Sequence[Sequence[int]],
        starts: Sequence[int] = (),
    ) -> Tensor:
        """Prefill the prompts into the KV cache `own`, and return each row's next-token logits.

        `starts` gives, for each prompt, the number of leading tokens that `own` already holds.
        """
        for tokens, slots in _chunks(prompts, starts or [0] * len(prompts), self._chunk):
            logits = forward(self._model, prefix, own, tokens, slots, self._check)
        return logits[:, 0]

    def _verify(self) -> int:
        """Switch the model to shared-prefix attention, and return its KV cache bytes per token.

        Raises UnsuitedError, and restores the usual attention, if a short test gives different
        logits.
        """
        model = self._model
        _refuse_known_misfits(model)
        vocabulary = model.get_input_embeddings().num_embeddings
        tokens = [(37 + 11 * index) % vocabulary for index in range(8)]
        usual = model.config._attn_implementation
        try:
            inputs = torch.tensor([tokens], device=model.device)
            expected = model(input_ids=inputs, use_cache=False).logits[0, [-3, -1]].float()
            model.set_attn_implementation(IMPLEMENTATION)
            prefix = Cache()
            self._read(Cache(), prefix, [tokens[:5]])
            prefix.resize(5)
            found = self._read(prefix, Cache(), [tokens[5:6], tokens[5:]]).float()
            tolerance = 1e-3 if model.dtype == torch.float32 else 0.15
            if not (found - expected).norm() <= tolerance * (expected - expected.mean()).norm():
                raise UnsuitedError("it keeps some state outside its attention")
        except (UnsuitedError, TypeError, ValueError, RuntimeError, AttributeError) as error:
            model.set_attn_implementation(usual)
            if isinstance(error, UnsuitedError):
                raise
            raise UnsuitedError("its attention cannot be replaced") from error
        return prefix.bytes // prefix.width


def _refuse_known_misfits(model: Any) -> None:
    """Raise UnsuitedError if the model's config rules out shared-prefix attention.

    A short test cannot find features such as sliding windows, which matter only far into a prompt.
    """
    config = model.config.get_text_config()
    if model.config.is_encoder_decoder:
        raise UnsuitedError("it is an encoder-decoder")
    if not model.can_generate():
        raise UnsuitedError("it is a classifier")
    layers = getattr(config, "layer_types", None)
    windowed = getattr(config, "sliding_window", None) or getattr(config, "window_size", None)
    if set(layers) != {"full_attention"} if layers else windowed:
        raise UnsuitedError("not every layer attends to the whole prompt")
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") in ("dynamic", "longrope"):
        raise UnsuitedError("its positions depend on the prompt's length")


def _chunks(
    prompts: Sequence[Sequence[int]], starts: Sequence[int], chunk: int
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield (token ids, KV cache positions) for chunked prefill, with all rows right-aligned.

    A short row is padded with its own first token in its first slot. Those copies compute what the
    real one does, so padding needs no mask.
    """
    prompts = [each[start:] for each, start in zip(prompts, starts, strict=True)]
    longest = max(map(len, prompts))
    tokens = torch.tensor([[each[0]] * (longest - len(each)) + list(each) for each in prompts])
    padding = torch.tensor([[longest - len(each)] for each in prompts])
    slots = (torch.arange(longest) - padding).clamp(min=0) + torch.tensor(starts)[:, None]
    for column in range(0, longest, chunk):
        yield tokens[:, column : column + chunk], slots[:, column : column + chunk]


def _without_finished(rows: list[Generation], cache: Cache) -> list[Generation]:
    """Return the rows that are still running, and remove the others from `cache` too.

    The last rows move into the places of finished ones, so that little is copied.
    """
    live = [row.is_live for row in rows]
    size = sum(live)
    if size == len(rows):
        return rows
    holes = [index for index in range(size) if not live[index]]
    moves = dict(zip(holes, (i for i in range(size, len(rows)) if live[i]), strict=True))
    cache.shrink(size, moves)
    return [rows[moves.get(index, index)] for index in range(size)]


def _question(row: Generation) -> Tokens:
    """Return the row's prompt tokens after the shared prefix."""
    return tuple(row.prompt[row.shared :])


def _own_length(row: Generation) -> int:
    """Return the row's current length in tokens, not counting the shared prefix."""
    return len(row.prompt) - row.shared + len(row.tokens)


def _most_own_length(row: Generation) -> int:
    """Return the greatest length in tokens that a sequence can reach, without the shared prefix."""
    return len(row.prompt) - row.shared + row.most_steps
