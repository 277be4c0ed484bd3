"""What all callers share: the cache keys."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import Field, fields
from functools import cache
from typing import Any

from factor.agents.prompter import Prompt
from factor.models.base import READS_LAST_STEP
from factor.records import Call, PlannedModel, Request, Sampling, TokenCount, digest
from factor.runner.tallies import CallTally

Sample = tuple[Hashable, ...]

# Every key holds these fields of a request and its sampling. Any other counts once it is set.
_IN_EVERY_KEY = {
    *("role", "preamble", "question", "prefill", "sampling", "expression", "definitions", "steps"),
    *(
        "temperature",
        "top_p",
        "presence_penalty",
        "max_tokens",
        "answer_tokens",
        "stop",
        "thinking",
    ),
}
_IN_NO_KEY = {"is_brief"}


class Caller(ABC):
    """One model's replies: live, replayed or supposed."""

    window = 256  # attempts to keep under way

    def __init__(self, planned: PlannedModel) -> None:
        self.label = planned.label
        self.reads_last_step = READS_LAST_STEP in planned.identity
        self._identity = digest(planned.identity)
        self.context_key = digest(self._identity, ["context", planned.model.context])
        own = planned.identity
        self._replicas = {url: digest(own | {"endpoint": url}) for url in planned.replicas}

    @abstractmethod
    async def call(self, prompt: Prompt, repeat: int, sample: Sample, tally: CallTally) -> Call: ...

    @abstractmethod
    async def count_tokens(self, text: str) -> TokenCount: ...

    @abstractmethod
    async def context(self) -> int | None:
        """Return the model's context in tokens, if that is known.

        It shapes prompts as token counts do, so it is stored among them, under `context_key`.
        """

    def keys(self, request: Request, repeat: int, sample: Sample | None) -> list[str]:
        """The model's own key, and then those under which its replicas store a reply."""
        if not self._replicas:
            return [self.key(request, repeat, sample)]
        keys = [self.key(request, repeat, sample, each) for each in ("", *self._replicas)]
        return list(dict.fromkeys(keys))

    def key(self, request: Request, repeat: int, sample: Sample | None, replica: str = "") -> str:
        """Stored replies are found by this, so it must never change."""
        own = request.sampling
        sampling = (
            *(float(own.temperature), float(own.top_p), float(own.presence_penalty)),
            *(
                own.max_tokens,
                own.answer_tokens,
                own.stop,
                None if request.is_brief else own.thinking,
            ),
        )
        asked = (request.role, request.preamble.id, request.question, request.prefill)
        bare = (request.expression, request.definitions, request.steps)
        parts = [self._replicas.get(replica, self._identity), asked, bare, sampling, repeat, sample]
        if further := _further_fields(request) | _further_fields(own):
            parts.append(further)
        return digest(*parts)

    def text_key(self, text: str) -> str:
        return digest(self._identity, text)


def _further_fields(record: Request | Sampling) -> dict[str, Any]:
    kind: Any = type(record)
    values = ((field, getattr(record, field.name)) for field in _later_fields(kind))
    return {field.name: value for field, value in values if value != field.default}


@cache
def _later_fields(kind: Any) -> list[Field[Any]]:
    return [field for field in fields(kind) if field.name not in _IN_EVERY_KEY | _IN_NO_KEY]
