"""What all callers share: the cache keys, and the count of what each row of results asked."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field

from factor.agents.prompter import Prompt
from factor.records import Call, PlannedModel, Request, TokenCount, add_costs, digest

Sample = tuple[Hashable, ...]


@dataclass(slots=True, eq=False)
class CallTally:
    """The calls of one model and agent at one depth."""

    model: str
    agent: str
    depth: int
    replies: set[int] = field(default_factory=set)
    sent: int = 0
    spent: float | None = 0.0

    def charge(self, cost: float | None) -> None:
        self.sent += 1
        self.spent = add_costs((self.spent, cost))


class Caller(ABC):
    """One model's replies: live, replayed or supposed."""

    window = 256  # attempts to keep under way

    def __init__(self, planned: PlannedModel) -> None:
        self.label = planned.label
        self._identity = digest(planned.identity)

    @abstractmethod
    async def call(self, prompt: Prompt, repeat: int, sample: Sample, tally: CallTally) -> Call: ...

    @abstractmethod
    async def count_tokens(self, text: str) -> TokenCount: ...

    def key(self, request: Request, repeat: int, sample: Sample | None) -> str:
        """Stored replies are found by this, so it must never change."""
        each = request.sampling
        sampling = (
            *(float(each.temperature), float(each.top_p), float(each.presence_penalty)),
            *(each.max_tokens, each.answer_tokens, each.stop, each.thinking),
        )
        asked = (request.role, request.preamble.id, request.question, request.prefill)
        bare = (request.expression, request.definitions, request.steps)
        return digest(self._identity, asked, bare, sampling, repeat, sample)

    def text_key(self, text: str) -> str:
        return digest(self._identity, text)
