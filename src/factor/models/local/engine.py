"""Turns requests into replies on a loaded model. Only one thread may use an engine."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from math import inf
from random import Random
from typing import Any

import torch
import transformers

from factor.checking.thinking import split_thinking
from factor.models import thoughts
from factor.models.local.attention import UnsuitedError
from factor.models.local.generation import Generation
from factor.models.local.linear import use_quick_layers
from factor.models.local.loops import ends_in_a_loop
from factor.models.local.plain import PlainDecoder
from factor.models.local.prompts import CompletionPrompts, TokenizedPrompt
from factor.models.local.shared_prefix import SharedDecoder
from factor.models.local.thought_limit import ThoughtLimit
from factor.models.scoring import Branches, Tokens
from factor.records import LOOP_STOPPED, Reply, Request

_CPU_CACHE_BYTES = 2**30
_STOP_LOOKBACK = 4  # tokens; a character can take as many


@dataclass(frozen=True, slots=True)
class GenerationJob:
    """A request for the engine, with its token cap and the callback that receives its reply."""

    request: Request
    key: str  # seeds the sampling
    cap: int
    is_wanted: Callable[[], bool]
    deliver: Callable[[Reply], None]


class Engine:
    """Tokenizes requests, queues them on a batching decoder, and builds their replies."""

    def __init__(
        self, model: Any, prompts: CompletionPrompts, context: int | None, check: Callable[[], None]
    ) -> None:
        self._model = model
        self._prompts = prompts
        self._context = context
        self._end_tokens = _end_tokens(model, prompts.tokenizer)
        self._openers = cache(lambda space: torch.tensor(prompts.openers(space)))
        self._ends_line = cache(lambda token: "\n" in prompts.decode([token]))
        self.decoder: SharedDecoder | PlainDecoder
        try:
            self.decoder = SharedDecoder(model, _cache_bytes(model), check)
            batching = "shared prefix"
        except UnsuitedError as reason:
            self.decoder = PlainDecoder(model, context, check)
            batching = f"plain, because {reason}"
        self.details = details_of(model, batching)
        use_quick_layers(model)  # last, since the decoders weigh the model

    def add(self, job: GenerationJob) -> None:
        """Queue a job for generation or scoring, or reply "overflow" if its prompt does not fit."""
        prompt = self._prompts.prompt(job.request)
        if job.request.candidates:
            self._score(job, prompt)
            return
        cap = min(job.cap, self._context_left(prompt))
        if cap < 1:
            job.deliver(Reply("", "overflow", tokens_in=_length(prompt)))
            return
        row = Generation(
            prompt=prompt.tokens,
            shared=prompt.shared,
            cap=cap,
            sampling=job.request.sampling,
            random=Random(job.key),
            end_tokens=self._end_tokens,
            has_stopped=partial(self._has_stopped, prompt),
            is_wanted=job.is_wanted,
            on_finish=lambda row: job.deliver(self._reply(job.request, prompt, row)),
            space=prompt.space,
            openers=None if prompt.space is None else self._openers(prompt.space),
        )
        sampling = row.sampling
        if prompt.in_thought and thoughts.is_steered(job.request):
            row.must_follow = ThoughtLimit(job.request, self._prompts).next_tokens
        # Stop loops early only when greedy, since sampling may escape one, and never under the
        # user's own cap or budget.
        is_sampled = sampling.temperature or sampling.presence_penalty
        if not (is_sampled or sampling.max_tokens or sampling.thinking_budget):
            row.has_looped = self._has_looped
        self.decoder.add(row)

    def _score(self, job: GenerationJob, prompt: TokenizedPrompt) -> None:
        """Queue the work that computes the log-probability of each candidate reply.

        Each distinct token prefix of the candidates becomes one batch row that runs for one step.
        """
        request, found = job.request, dict[Tokens, dict[int, float]]()
        branches = Branches(self._prompts.with_candidates(request))
        longest = max(map(len, branches.needed))
        if longest >= (self._context or inf):
            job.deliver(Reply("", "overflow", tokens_in=longest))
            return

        def note(tokens: Tokens, logits: torch.Tensor) -> None:
            """Record the logprobs after one token prefix, and deliver the reply once all are in."""
            wanted = sorted(branches.needed[tokens])
            values = logits.float().log_softmax(dim=-1)[wanted].tolist()
            found[tokens] = dict(zip(wanted, values, strict=True))
            if len(found) == len(branches.needed):
                text = branches.logprobs(found).text(request.candidates)
                job.deliver(Reply(text, tokens_in=longest, tokens_out=1))

        for tokens in branches.needed:
            row = Generation(
                prompt=list(tokens),
                shared=min(prompt.shared, len(tokens) - 1),
                cap=1,
                sampling=request.sampling,
                random=Random(job.key),
                end_tokens=frozenset(),
                has_stopped=lambda _: True,
                is_wanted=job.is_wanted,
                on_finish=lambda _: None,
                on_logits=partial(note, tokens),
            )
            self.decoder.add(row)

    def _has_looped(self, row: Generation) -> bool:
        """Return whether the generation has just ended a line, and is repeating itself."""
        return self._ends_line(row.tokens[-1]) and ends_in_a_loop(row.tokens)

    def _context_left(self, prompt: TokenizedPrompt) -> int:
        """Return how many tokens can be generated after this prompt within the context window."""
        if self._context is None:
            return 2**31
        if self._model.config.is_encoder_decoder or not self._model.can_generate():
            return self._context - 1 if _length(prompt) <= self._context else 0
        return self._context - _length(prompt)

    def _has_stopped(self, prompt: TokenizedPrompt, row: Generation) -> bool:
        """Return whether the generated text, outside any thinking, has reached a stop string."""
        if not prompt.stop:
            return False
        recent = row.tokens[-max(map(len, prompt.stop)) - _STOP_LOOKBACK :]
        glimpse = self._prompts.decode(recent)
        if not any(stop.strip(" ") in glimpse for stop in prompt.stop):
            return False
        parted = split_thinking(self._prompts.text(prompt, row.tokens), opened=prompt.in_thought)
        return any(stop in parted.visible for stop in prompt.stop)  # not within thinking

    def _reply(self, request: Request, prompt: TokenizedPrompt, row: Generation) -> Reply:
        """Decode a finished generation into a `Reply`, applying stop strings and token counts."""
        if not self._model.can_generate():
            text = str(self._model.config.id2label[row.tokens[0]])
        else:
            tokens = row.tokens[:-1] if row.tokens[-1] in self._end_tokens else row.tokens
            text = self._prompts.text(prompt, tokens)
        parted = split_thinking(text, opened=prompt.in_thought)
        ends = (text.find(s, parted.visible_start) for s in prompt.stop if s in parted.visible)
        text = text[: min(ends, default=None)]
        text, thinking = self._prompts.reply(request, prompt, text)
        thought = self._prompts.tokenizer.encode(thinking, add_special_tokens=False)
        return Reply(
            text=text,
            finish=row.finish or "stop",
            tokens_in=_length(prompt),
            tokens_out=len(row.written),
            tokens_thinking=min(len(thought), len(row.written)) if thinking else 0,
            thinking=thinking,
            flags=(LOOP_STOPPED,) if row.is_loop else (),
        )


def details_of(model: Any, batching: str) -> dict[str, str]:
    """Return the device, precision, batching mode and library versions to record with a run."""
    return {
        "device": str(model.device),
        "precision": str(model.dtype).removeprefix("torch."),
        "batching": batching,
        "torch": str(torch.__version__),
        "transformers": transformers.__version__,
    }


def _length(prompt: TokenizedPrompt) -> int:
    """Return the prompt's length in tokens, adding one if its final space token was removed."""
    return len(prompt.tokens) + (prompt.space is not None)


def _end_tokens(model: Any, tokenizer: Any) -> frozenset[int]:
    """Return all EOS token ids in the tokenizer, the model config and the generation config.

    Chat models often name their end-of-turn token in only one of these places.
    """
    found: set[int] = set()
    for holder in (tokenizer, model.config, getattr(model, "generation_config", None)):
        named = getattr(holder, "eos_token_id", None)
        found.update([named] if isinstance(named, int) else named or ())
    return frozenset(found)


def _cache_bytes(model: Any) -> int:
    """Return the memory budget for the KV cache, in bytes.

    On CUDA it is half of the free memory. Elsewhere it grows with the weights: on a CPU each step
    reads them all, so a larger model needs a larger batch.
    """
    if model.device.type == "cuda":
        return int(torch.cuda.mem_get_info(model.device)[0]) // 2
    return max(_CPU_CACHE_BYTES, sum(weights.nbytes for weights in model.parameters()))
