"""What a call costs: the user's price, or the list price in genai-prices."""

import re
from functools import cached_property, lru_cache
from typing import Any

from factor.models.served.endpoints import is_loopback
from factor.models.served.replies import ApiReply
from factor.records import Model

# A proxy that serves one of these names is passing the call on to OpenAI. Anyone can serve gpt-oss.
_OPENAI_ONLY = re.compile(r"(gpt-\d|o\d|chatgpt-|ft:gpt-)")


def is_openai_name(name: str) -> bool:
    return _OPENAI_ONLY.match(name) is not None


class Prices:
    def __init__(self, provider: str, name: str, url: str | None, model: Model) -> None:
        self._provider = provider
        self._name = name
        self._url = url
        self._model = model
        self._list_price = lru_cache(maxsize=4096)(self._look_up)

    def cost(
        self, tokens_in: int, tokens_out: int, cached: int = 0, written: int = 0
    ) -> float | None:
        """Dollars, or None if the price is unknown. `cached` and `written` are input tokens."""
        if self._model.price is not None:
            price_in, price_out = self._model.price
            return (tokens_in * price_in + tokens_out * price_out) / 1e6
        if self._listed is None:
            return None if self._url else 0.0  # with no URL, the server is one that we started
        return self._list_price(tokens_in, tokens_out, cached, written)

    def _look_up(self, tokens_in: int, tokens_out: int, cached: int, written: int) -> float:
        from genai_prices import Usage

        usage = Usage(
            input_tokens=tokens_in,
            output_tokens=tokens_out,
            cache_read_tokens=cached,
            cache_write_tokens=written,
        )
        dollars = float(self._listed.calc_price(usage)["total_price"])
        return dollars / 2 if self._model.batch else dollars

    def of(self, received: ApiReply) -> float | None:
        # Only OpenRouter is known to state its charge in dollars.
        if received.billed is not None and self._provider == "openrouter" and not self._model.price:
            return received.billed
        return self.cost(
            received.tokens_in, received.tokens_out, received.tokens_cached, received.tokens_written
        )

    def worst(self, tokens_in: int, tokens_out: int) -> float | None:
        """The cost if the whole prompt is written to the provider's cache, at a surcharge."""
        plain = self.cost(tokens_in, tokens_out)
        written = self.cost(tokens_in, tokens_out, written=tokens_in)
        return None if plain is None or written is None else max(plain, written)

    @cached_property
    def _listed(self) -> Any:
        sellers = self._sellers()
        if not sellers:
            return None  # without the import, which takes longer than many a run
        from genai_prices import Usage, calc_price

        tier = self._model.extra.get("service_tier")
        for seller in sellers:
            try:
                found = calc_price(
                    Usage(input_tokens=1000, output_tokens=1000),
                    self._name,
                    price_context={"service_tier": tier} if isinstance(tier, str) else None,
                    **seller,
                )
            except LookupError:
                continue
            # An entry with no figures is a gap in the list, unless the model says it is free.
            if found.total_price or self._name.endswith(":free"):
                return found.model_price
        return None

    def _sellers(self) -> list[dict[str, Any]]:
        if self._provider == "openrouter":
            return [{"provider_id": "openrouter"}]
        if self._provider != "openai" or self._url is None:
            return []
        sellers = [] if is_loopback(self._url) else [{"provider_api_url": self._url}]
        return sellers + ([{"provider_id": "openai"}] if is_openai_name(self._name) else [])
