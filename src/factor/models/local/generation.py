"""Chooses the next token of a reply that is being generated, and decides when the reply ends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random

import torch

from factor.errors import FactorError
from factor.records import Finish, Sampling


@dataclass(eq=False)
class Generation:
    """One sequence that is being generated, which is one row of a batch."""

    prompt: list[int]
    shared: int  # how many of the prompt's first tokens other rows have too
    cap: int
    sampling: Sampling
    random: Random
    end_tokens: frozenset[int]
    has_stopped: Callable[["Generation"], bool]  # whether the tokens so far hold a stop string
    is_wanted: Callable[[], bool]  # false once the caller has gone
    on_finish: Callable[["Generation"], None]
    # For token healing: the space token removed from the prompt's end, and the tokens that start
    # with a space, one of which must come first.
    space: int | None = None
    openers: torch.Tensor | None = None
    has_looped: Callable[["Generation"], bool] = lambda _: False
    # Given the tokens so far, returns the tokens that are forced to come next.
    must_follow: Callable[[list[int]], list[int]] | None = None
    on_logits: Callable[[torch.Tensor], None] | None = None
    forced: list[int] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    finish: Finish | None = None
    is_loop: bool = False  # it was ended before its cap, since it only repeated itself

    @property
    def written(self) -> list[int]:
        """Return the generated token ids, without the first if it is the prompt's final space.

        A prompt's final space is removed before generation (token healing), and the model may write
        it again.
        """
        return self.tokens[1:] if self.tokens[:1] == [self.space] else self.tokens

    @property
    def most_steps(self) -> int:
        """Return the maximum number of decoding steps for this sequence.

        This is its token limit, plus one if the prompt's final space was removed for the model to
        write again.
        """
        return self.cap + (self.space is not None)

    @property
    def is_live(self) -> bool:
        """Return whether the generation is unfinished and its caller still wants it."""
        return self.finish is None and self.is_wanted()

    def add(self, token: int) -> None:
        """Append a token, and end the generation at EOS, a stop string, the token cap or a loop."""
        self.tokens.append(token)
        if token in self.end_tokens or self.has_stopped(self):
            self.end("stop")
        elif len(self.tokens) - (self.tokens[0] == self.space) >= self.cap:
            self.end("length")
        elif self.has_looped(self):
            self.is_loop = True
            self.end("length")
        elif self.must_follow is not None and not self.forced:
            self.forced = self.must_follow(self.tokens)

    def end(self, finish: Finish) -> None:
        """Set the finish reason, and call `on_finish`."""
        self.finish = finish
        self.on_finish(self)


def advance(rows: Sequence[Generation], logits: torch.Tensor) -> None:
    """Choose and append the next token of each unfinished row, from that row's logits."""
    best, likeliest = logits.max(dim=-1)
    for index, (row, token, sound) in enumerate(
        zip(rows, likeliest.tolist(), best.isfinite().tolist(), strict=True)
    ):
        if row.finish is not None:
            continue
        if not sound:
            raise FactorError("A logit is infinite or not a number. Try --dtype float32.")
        constrained = row.openers is not None and not row.tokens
        if row.on_logits is not None:
            row.on_logits(logits[index])
        if row.forced:
            token = row.forced.pop(0)
        elif constrained or row.sampling.temperature > 0 or row.sampling.presence_penalty:
            token = _choose(row, logits[index].cpu().double())
        row.add(token)


def _choose(row: Generation, logits: torch.Tensor) -> int:
    """Return the next token id, applying token healing, presence penalty, temperature and top-p."""
    sampling = row.sampling
    if row.openers is not None and not row.tokens:
        openers = row.openers[row.openers < len(logits)]
        logits = torch.full_like(logits, -torch.inf).index_copy(0, openers, logits[openers])
    if sampling.presence_penalty and row.written:
        logits[list(set(row.written))] -= sampling.presence_penalty
    if sampling.temperature <= 0:
        return int(logits.argmax())
    chances = ((logits - logits.max()) / sampling.temperature).softmax(dim=0)
    if sampling.top_p < 1:
        ranked, order = chances.sort(descending=True, stable=True)
        chances[order[1:][ranked.cumsum(dim=0)[:-1] >= sampling.top_p]] = 0
    # Draw once per token from the row's own generator, so that batching cannot change the sample.
    running = chances.cumsum(dim=0)
    return int(torch.searchsorted(running, (1 - row.random.random()) * running[-1]))
