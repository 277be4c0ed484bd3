"""Defines the interface that every back end implements, and the services that it is given."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from factor.errors import FactorError
from factor.models.spec import Address
from factor.records import Format, Model, ModelInfo, Reply, Request, Sampling, TokenCount
from factor.tasks.task import Task

# A key of `Backend.identity`. It marks a model that is sent only the last step of the working.
READS_LAST_STEP = "reads the last step"
_RARE_ABILITIES = {
    "thinking_budget": "keep to a thinking budget",
    "logprobs": "give log-probabilities",
    "thought": "go on from a thought",
}


class Memory(Protocol):
    """A key-value store for small JSON facts that outlive the process.

    Examples are the parameters that a server refused, and the batches that are still running.
    """

    def get(self, name: str) -> Any:
        """Return the value last set under this name, or None if there is none."""

    def set(self, name: str, value: Any) -> None:
        """Store the value and commit it at once. A value of None deletes the entry."""


class Reservation(Protocol):
    """The part of the run's `--max-cost` budget that is set aside for one call."""

    def mark_possibly_billed(self) -> None:
        """Count a failed request's worst-case cost as spent, since it may have been billed."""

    async def reserve(self) -> None:
        """Reserve the worst-case cost of a request before it is sent or retried.

        Raises ServiceError if the budget cannot cover the cost.
        """

    def settle(self, cost: float | None) -> None:
        """Release the reservation, and charge `cost` dollars (the whole amount if None)."""


@dataclass(frozen=True, slots=True)
class Host:
    """The services that a run offers to a back end. Use them only on the event loop's thread."""

    task: Task
    memory: Memory  # private to this model's label, provider and name
    notify: Callable[[str], None]  # shows the user one line, and stores it with the run
    is_fresh: bool = False  # the run ignores replies that were cached before it began
    # The reservations of the calls in flight, by cache key.
    reservations: dict[str, Reservation] = field(default_factory=dict)
    model_memory: Memory | None = None  # shared by all models of this provider and name


class Backend(ABC):
    """A source of replies.

    The constructor, `identity`, `is_stochastic` and `close` run even when every call is cached,
    so they must be quick: no heavy import, no socket and no key. `open` runs once, before the first
    `complete`. `count_tokens` and `cost` may be called without it, as in a dry run.

    Raise `FactorError` to stop the run and `ServiceError` to give up on one call.
    """

    simulated = False
    is_pinned = False  # `identity` covers the weights, so a stored reply cannot be out of date
    swept: frozenset[str] = frozenset()  # the settings that the run varies
    may_overspend = False  # a call may cost more than `cost` and `token_cap` predict
    format: Format = "completion"
    window = 256  # concurrent attempts in the runner; the back end limits its own requests

    def __init__(self, address: Address, model: Model, host: Host) -> None:
        self.address = address
        self.model = model
        self.host = host

    def identity(self) -> dict[str, Any]:
        """Return the model's properties that can change a reply, for use in cache keys."""
        address = self.address
        return {"label": address.label, "provider": address.provider, "name": address.name}

    def replicas(self) -> tuple[str, ...]:
        """Return the address of each server that hosts this model, or () if there is just one.

        Each is the `endpoint` that `identity` would give if that server were used alone.
        """
        return ()

    def is_stochastic(self, sampling: Sampling) -> bool:
        """Return whether the same request may get a different reply next time.

        This can become true during a run, as when a server refuses the temperature.
        """
        return sampling.temperature > 0

    def lacks(self, ability: str, sampling: Sampling) -> str | None:
        """Return the reason why this model does not support a feature, or None if it does.

        The feature, `ability`, is the name of a setting, "logprobs", "thought" (continuing from
        given thinking text), or "filler in user" or "filler in reply" (filler tokens in that chat
        turn).
        """
        if ability == "filler in user" and self.format != "chat":
            return "a plain completion has no turns. Add --format chat"
        return "its back end does not support that" if ability in _RARE_ABILITIES else None

    def require(self, ability: str, sampling: Sampling) -> None:
        """Raise FactorError if this model does not support a feature, such as "logprobs".

        `lacks` lists the values of `ability`.
        """
        if (why := self.lacks(ability, sampling)) is not None:
            raise self.cannot(ability, why)

    def cannot(self, ability: str, why: str) -> FactorError:
        """Return the error to raise when this model does not support `ability`."""
        what = _RARE_ABILITIES.get(ability) or f"heed {ability}"
        return FactorError(f"{self.address.label} cannot {what}: {why}.")

    async def open(self) -> ModelInfo:
        """Make the model ready for requests, and return its context length and details.

        A back end loads the weights here, or starts or connects to its server.
        """
        return ModelInfo(context=self.model.context)

    @abstractmethod
    async def complete(self, request: Request, key: str) -> Reply:
        """Return the model's reply to one request.

        `key` is the request's cache key, which is stable and unique to the sample.
        """

    async def count_tokens(self, text: str) -> TokenCount:
        """Count the text's tokens with the model's tokenizer, or estimate them if it has none."""
        return TokenCount(estimate_tokens(text), exact=False)

    def token_cap(self, request: Request) -> int:
        """Return the maximum number of tokens that this request may generate."""
        return request.sampling.max_tokens or request.sampling.answer_tokens

    def cost(self, tokens_in: int, tokens_out: int, *, worst: bool = False) -> float | None:
        """Return the cost of one call in dollars, or None if the price is unknown.

        With `worst`, the cost includes every possible surcharge.
        """
        if self.model.price is None:
            return None
        price_in, price_out = self.model.price
        return (tokens_in * price_in + tokens_out * price_out) / 1e6

    def committed(self, key: str) -> None:  # noqa: B027
        """Drop any temporary record of the call `key`, now that its reply is safely stored."""

    def halt(self) -> None:  # noqa: B027
        """Send no more paid requests after a fatal error, but let calls in flight finish."""

    async def close(self) -> None:  # noqa: B027
        """Release whatever was opened or started. Runs on every exit."""


def estimate_tokens(text: str) -> int:
    """Estimate a token count with no tokenizer: one per number, short word or pair of symbols."""
    return len(_TOKEN_LIKE.findall(text))


_TOKEN_LIKE = re.compile(r" ?[^\W\d]{1,8}|\d{1,3}| ?[^\w\s]{1,2}|\s{1,32}")
