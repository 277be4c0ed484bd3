"""Defines the interface of all callers, and the cache keys that they share."""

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

# Every cache key includes these fields of a request and its sampling. Any other field is included
# only if it differs from its default.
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
    """Gets one model's replies: live, replayed from a stored run, or assumed for a dry run."""

    window = 256  # attempts to keep under way

    def __init__(self, planned: PlannedModel) -> None:
        self.label = planned.label
        self.reads_last_step = READS_LAST_STEP in planned.identity
        self._identity = digest(planned.identity)
        self.context_key = digest(self._identity, ["context", planned.model.context])
        own = planned.identity
        self._replicas = {url: digest(own | {"endpoint": url}) for url in planned.replicas}

    @abstractmethod
    async def call(self, prompt: Prompt, repeat: int, sample: Sample, tally: CallTally) -> Call:
        """Get the model's reply to a prompt, and return it as a `Call` record.

        The call is counted in `tally`. `repeat` and `sample` go into the cache key, to tell apart
        samples of the same request.
        """

    @abstractmethod
    async def count_tokens(self, text: str) -> TokenCount: ...

    @abstractmethod
    async def context(self) -> int | None:
        """Return the model's context length in tokens, or None if it is unknown.

        Like token counts, it can change which prompts are built, so it is stored with them, under
        `context_key`.
        """

    def keys(self, request: Request, repeat: int, sample: Sample | None) -> list[str]:
        """Return the cache keys under which this request's reply may be stored.

        The model's main key comes first. If several servers host the model, each one's key follows.
        """
        if not self._replicas:
            return [self.key(request, repeat, sample)]
        keys = [self.key(request, repeat, sample, each) for each in ("", *self._replicas)]
        return list(dict.fromkeys(keys))

    def key(self, request: Request, repeat: int, sample: Sample | None, replica: str = "") -> str:
        """Return the cache key of a request. `sample` is None for a deterministic call.

        Stored replies are found by this key, so the way it is computed must never change.
        """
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
        """Return the key under which this model's token count for the text is stored."""
        return digest(self._identity, text)


def _further_fields(record: Request | Sampling) -> dict[str, Any]:
    """Return the record's optional fields to add to its cache key: those not at their default."""
    kind: Any = type(record)
    values = ((field, getattr(record, field.name)) for field in _later_fields(kind))
    return {field.name: value for field, value in values if value != field.default}


@cache
def _later_fields(kind: Any) -> list[Field[Any]]:
    """Return the dataclass's fields that enter a cache key only when not at their default."""
    return [field for field in fields(kind) if field.name not in _IN_EVERY_KEY | _IN_NO_KEY]
