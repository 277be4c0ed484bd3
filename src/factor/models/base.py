"""What every back end provides, and what it is given."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from factor.errors import FactorError
from factor.models.spec import Address
from factor.records import Format, Model, ModelInfo, Reply, Request, Sampling, TokenCount
from factor.tasks.task import Task

# A key of `Backend.identity`: the model goes on from the last step, and is sent no other.
READS_LAST_STEP = "reads the last step"
_RARE_ABILITIES = {
    "thinking_budget": "keep to a thinking budget",
    "logprobs": "give log-probabilities",
    "thought": "go on from a thought",
}


class Memory(Protocol):
    """Small JSON facts that outlive the process, such as refused parameters and open batches."""

    def get(self, name: str) -> Any:
        """The value last set, or None."""

    def set(self, name: str, value: Any) -> None:
        """Commit the value at once. None forgets it."""


class Reservation(Protocol):
    """One call's claim on the run's budget."""

    def mark_possibly_billed(self) -> None:
        """A request failed after it may have been billed. Its worst cost counts as spent."""

    async def reserve(self) -> None:
        """Before the request is sent again. Raises ServiceError if the budget cannot bear it."""

    def settle(self, cost: float | None) -> None:
        """Give up the claim, having spent this much."""


@dataclass(frozen=True, slots=True)
class Host:
    """The run's services to a back end. Use them on the event loop's thread only."""

    task: Task
    memory: Memory  # private to this model's label, provider and name
    notify: Callable[[str], None]  # one line for the user; it is also kept with the run
    is_fresh: bool = False  # the run uses no reply from before it
    reservations: dict[str, Reservation] = field(
        default_factory=dict
    )  # of the calls under way, by key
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
    may_overspend = False  # a call may cost more than `cost` and `token_cap` foretell
    format: Format = "completion"
    window = 256  # attempts the runner keeps under way; the back end limits its own concurrency

    def __init__(self, address: Address, model: Model, host: Host) -> None:
        self.address = address
        self.model = model
        self.host = host

    def identity(self) -> dict[str, Any]:
        """Everything about the model that can change a reply. It is part of each cache key."""
        address = self.address
        return {"label": address.label, "provider": address.provider, "name": address.name}

    def replicas(self) -> tuple[str, ...]:
        """If there are several servers, each one's `endpoint`, as `identity` gives it for one."""
        return ()

    def is_stochastic(self, sampling: Sampling) -> bool:
        """Whether the same request may get another reply. This can turn true during a run."""
        return sampling.temperature > 0

    def lacks(self, ability: str, sampling: Sampling) -> str | None:
        """Why it cannot do that, or None if it can.

        An ability is a setting's name, "logprobs", "thought", or "filler in" and a place.
        """
        if ability == "filler in user" and self.format != "chat":
            return "a plain completion has no turns. Add --format chat"
        return "its back end has no way to" if ability in _RARE_ABILITIES else None

    def require(self, ability: str, sampling: Sampling) -> None:
        if (why := self.lacks(ability, sampling)) is not None:
            raise self.cannot(ability, why)

    def cannot(self, ability: str, why: str) -> FactorError:
        what = _RARE_ABILITIES.get(ability) or f"heed {ability}"
        return FactorError(f"{self.address.label} cannot {what}: {why}.")

    async def open(self) -> ModelInfo:
        """Load the weights, or start or reach the server."""
        return ModelInfo(context=self.model.context)

    @abstractmethod
    async def complete(self, request: Request, key: str) -> Reply:
        """Answer one request. `key` is its cache key: unique to the sample, and stable."""

    async def count_tokens(self, text: str) -> TokenCount:
        """Count with the model's tokenizer, or estimate."""
        return TokenCount(estimate_tokens(text), exact=False)

    def token_cap(self, request: Request) -> int:
        """The most tokens that this request may generate."""
        return request.sampling.max_tokens or request.sampling.answer_tokens

    def cost(self, tokens_in: int, tokens_out: int, *, worst: bool = False) -> float | None:
        """Dollars for one call, or None if unknown. `worst` allows for every surcharge."""
        if self.model.price is None:
            return None
        price_in, price_out = self.model.price
        return (tokens_in * price_in + tokens_out * price_out) / 1e6

    def committed(self, key: str) -> None:  # noqa: B027
        """The reply to `key` is safe in the store, so any other record of it may go."""

    def halt(self) -> None:  # noqa: B027
        """A fault has stopped the run: let calls in flight end, but pay for no other."""

    async def close(self) -> None:  # noqa: B027
        """Release whatever was opened or started. Runs on every exit."""


def estimate_tokens(text: str) -> int:
    """A count without a vocabulary: a token per number, short word or pair of signs."""
    return len(_TOKEN_LIKE.findall(text))


_TOKEN_LIKE = re.compile(r" ?[^\W\d]{1,8}|\d{1,3}| ?[^\w\s]{1,2}|\s{1,32}")
