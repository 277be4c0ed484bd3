"""Prices a call from the service's stated cost, the user's price, or the genai-prices list."""

import re
import time
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from factor.models.served.endpoints import is_loopback
from factor.models.served.providers import Provider
from factor.models.served.replies import ApiReply
from factor.models.spec import Address
from factor.records import Model

# A proxy that serves one of these names is passing the call on to OpenAI. Anyone can serve gpt-oss.
_OPENAI_ONLY = re.compile(r"(gpt-\d|o\d|chatgpt-|ft:gpt-)")
_ROUTING = re.compile(r"(?::(?:nitro|floor|exacto))+$")  # says only which host OpenRouter picks
_LONGEST_CALL_MINUTES = 60


def is_openai_name(name: str) -> bool:
    """Return whether this is the name of a model that only OpenAI serves."""
    return _OPENAI_ONLY.match(name) is not None


def _minute() -> int:
    """Return the current time in minutes since the epoch, for looking up prices.

    List prices change with the date, and some with the hour.
    """
    return int(time.time() // 60)


class _Tokens(NamedTuple):
    """A call's token counts: input, output, prompt cache reads and prompt cache writes."""

    read: int
    out: int
    cached: int = 0  # these two are parts of `read`
    written: int = 0


class _Tier(NamedTuple):
    """A call's service tier and speed, as the price list names them. None means the default."""

    service_tier: str | None = None
    speed: str | None = None


class Prices:
    def __init__(self, address: Address, provider: Provider, url: str | None, model: Model) -> None:
        self._provider = provider
        self._is_compatible = address.provider == "openai"  # and so may be anyone's server
        self._name = _ROUTING.sub("", address.name)
        self._url = url
        self._model = model
        asked = map(model.extra.get, _Tier._fields)
        self._tier = _Tier(*(each if isinstance(each, str) else None for each in asked))
        self._tiers_seen = {self._tier}
        self._states_cost = provider.states_cost or "//openrouter.ai/" in (url or "")
        self._listed = lru_cache(maxsize=16)(self._find)
        self._list_price = lru_cache(maxsize=4096)(self._look_up)

    def cost(self, tokens_in: int, tokens_out: int, *, is_batched: bool) -> float | None:
        """Return the cost in dollars of a call with these token counts, or None if unknown."""
        return self._cost(_Tokens(tokens_in, tokens_out), self._tier, is_batched, _minute())

    def of(self, received: ApiReply) -> float | None:
        """Return the cost in dollars of a received reply, or None if the price is unknown."""
        stated = received.billed if self._states_cost else None
        if stated is not None and self._model.price is None:
            return stated
        # The server may use a different tier than the one requested.
        tier = _Tier(received.tier or self._tier.service_tier, received.speed or self._tier.speed)
        self._tiers_seen.add(tier)
        counts = (received.tokens_in, received.tokens_out)
        tokens = _Tokens(*counts, received.tokens_cached, received.tokens_written)
        priced = self._cost(tokens, tier, received.is_batched, _minute())
        # A price that the user set too low must not let the bill pass --max-cost.
        return priced if stated is None else max(stated, priced or 0.0)

    def worst(self, tokens_in: int, tokens_out: int, *, is_batched: bool) -> float | None:
        """Return the most that a call could cost in dollars, or None if the price is unknown.

        This assumes the most expensive tier seen so far, the whole prompt written to the provider's
        cache, and the higher of the prices when the call begins and when it may end.
        """
        now = _minute()
        cases = [
            (_Tokens(tokens_in, tokens_out, written=written), tier, is_batched, minute)
            for tier in self._tiers_seen
            for written in (0, tokens_in)
            for minute in (now, now + _LONGEST_CALL_MINUTES)
        ]
        costs = [self._cost(*case) for case in cases]
        if self._states_cost:  # it will charge its own price, whatever the user's is
            costs += [self._listed_cost(*case) or 0.0 for case in cases]
        return None if None in costs else max(each or 0.0 for each in costs)

    def _cost(self, tokens: _Tokens, tier: _Tier, is_batched: bool, minute: int) -> float | None:
        """Return the cost in dollars of these tokens, or None if the price is unknown.

        The price that the user gave is used if there is one, and otherwise the provider's list
        price.
        """
        if self._model.price is None:
            return self._listed_cost(tokens, tier, is_batched, minute)
        price_in, price_out = self._model.price
        return (tokens.read * price_in + tokens.out * price_out) / 1e6

    def _listed_cost(
        self, tokens: _Tokens, tier: _Tier, is_batched: bool, minute: int
    ) -> float | None:
        """Return the cost in dollars at the list price, which is halved for a batch.

        An unlisted model gives None, or 0 if factor started its server.
        """
        if is_batched or tier.service_tier in ("default", "auto"):
            tier = tier._replace(service_tier=None)
        if self._listed(tier, minute) is None:
            return None if self._url else 0.0  # with no URL, the server is one that we started
        return self._list_price(tokens, tier, minute) / (2 if is_batched else 1)

    def _look_up(self, tokens: _Tokens, tier: _Tier, minute: int) -> float:
        """Return the list price in dollars for these tokens, for a model known to be listed."""
        from genai_prices import Usage

        usage = Usage(
            input_tokens=tokens.read,
            output_tokens=tokens.out,
            cache_read_tokens=tokens.cached,
            cache_write_tokens=tokens.written,
        )
        return float(self._listed(tier, minute).calc_price(usage)["total_price"])

    def _find(self, tier: _Tier, minute: int) -> Any:
        """Return the model's genai-prices entry for this tier and time, or None if it has none."""
        sellers = self._sellers()
        if not sellers:
            return None  # without the import, which takes longer than many a run
        from genai_prices import Usage, calc_price

        for seller in sellers:
            try:
                found = calc_price(
                    Usage(input_tokens=1000, output_tokens=1000),
                    self._name,
                    genai_request_timestamp=datetime.fromtimestamp(60 * minute, UTC),
                    price_context={name: each for name, each in tier._asdict().items() if each},
                    **seller,
                )
            except LookupError:
                continue
            # An entry with no figures is a gap in the list, unless the model says it is free.
            if found.total_price or self._name.endswith(":free"):
                return found.model_price
        return None

    def _sellers(self) -> list[dict[str, Any]]:
        """Return the API providers under which to look up this model's price, in order.

        Each is a dict of arguments for genai-prices' `calc_price`, such as {"provider_id":
        "openai"}.
        """
        if self._provider.seller is not None:
            return [{"provider_id": self._provider.seller}]
        if not self._is_compatible or self._url is None:
            return []
        url = self._url.replace("//api.together.ai", "//api.together.xyz")  # as the list has it
        sellers = [] if is_loopback(url) else [{"provider_api_url": url}]
        return sellers + ([{"provider_id": "openai"}] if is_openai_name(self._name) else [])
