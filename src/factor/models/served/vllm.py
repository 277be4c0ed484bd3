"""vLLM: servers that are already running, or one that we start."""

import asyncio
import os
import re
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from factor.errors import FactorError
from factor.models.base import Host
from factor.models.served import launch, tokens
from factor.models.served.dialect import ApiRequest
from factor.models.served.families import ignores_prefill
from factor.models.served.faults import Fault, FaultKind, printable
from factor.models.served.selfhosted import PROBE_SECONDS, SelfHostedBackend, facts
from factor.models.spec import Address
from factor.records import Model, Sampling, TokenCount

if TYPE_CHECKING:
    from factor.models.served.connection import Connection

_PROMPT_FIELDS = (
    "model",
    "prompt",
    "messages",
    "add_generation_prompt",
    "continue_final_message",
    "chat_template_kwargs",
)


class VllmBackend(SelfHostedBackend):
    def __init__(self, address: Address, model: Model, host: Host) -> None:
        super().__init__(address, model, host)
        self._downloaded = tokens.Vocabulary(partial(tokens.downloaded_counter, address.name))

    async def describe(self) -> dict[str, str]:
        cards = [*filter(None, await asyncio.gather(*map(self._card, self.pool.connections)))]
        self.limit_context(*(card.get("max_model_len") for card in cards))
        loaded = [_weights(str(card["root"])) for card in cards if card.get("root")]
        weights, revisions = (sorted({each[at] for each in loaded} - {""}) for at in (0, 1))
        if len(weights) > 1 or len(revisions) > 1:
            raise FactorError(
                f"The servers of {self.address.label} hold different weights "
                f"({', '.join(weights + revisions)}). Name each as LABEL=vllm/NAME@URL."
            )
        if any(map(ignores_prefill, weights)):  # it may be served under another name
            self.quirks.suppose("no prefill")
        version = (await self.ask_any("/version")).get("version")
        details = facts(version=version, weights="".join(weights), revision="".join(revisions))
        return await super().describe() | details

    async def count_tokens(self, text: str) -> TokenCount:
        count = await self._count({"prompt": text, "add_special_tokens": False})
        return await self._downloaded.count(text) if count is None else TokenCount(count, True)

    async def smaller_cap(self, fault: Fault, sent: ApiRequest, sampling: Sampling) -> int:
        # The figures in its message vary by version, and may be only a lower bound.
        if fault.kind is FaultKind.OVERFLOW and self.context:
            prompt = {field: sent.body[field] for field in _PROMPT_FIELDS if field in sent.body}
            if count := await self._count(prompt):
                return self.context - count if count < self.context else sent.cap
        return await super().smaller_cap(fault, sent, sampling)

    async def _count(self, prompt: dict[str, Any]) -> int | None:
        if not self.urls:
            return None  # a dry run starts no server
        answer = await self.ask_any("/tokenize", {"model": self.served_name(), **prompt})
        return answer["count"] if isinstance(answer.get("count"), int) else None

    async def _card(self, connection: "Connection") -> dict[str, Any] | None:
        """The server's entry for our model. If it fails to answer, the first call will say why."""
        listed = None
        with suppress(Fault):
            listed = (await connection.get("/models", PROBE_SECONDS)).data
        if not isinstance(listed, dict) or not isinstance(listed.get("data"), list):
            return None
        cards = {str(card.get("id")): card for card in listed["data"] if isinstance(card, dict)}
        if self.served_name() not in cards:
            raise FactorError(
                f"{connection.url} does not serve {self.served_name()!r}. "
                f"Write vllm/ and one of its names: {printable(', '.join(cards))}."
            )
        return cards[self.served_name()]


def _weights(root: str) -> tuple[str, str]:
    """The name and any revision of what a server loaded, whichever folder holds it."""
    if cached := re.search(r"models--[^/]*?--([^/]+)/snapshots/(\w+)", root):
        return printable(cached[1]), cached[2]
    return printable(root.rstrip("/").rpartition("/")[2]), ""


class StartedVllmBackend(VllmBackend):
    def __init__(self, address: Address, model: Model, host: Host) -> None:
        self._options = launch.read_options(model)
        super().__init__(address, model, host)
        self._server = launch.Server(address.name, self._options, model.device)

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"options": launch.affecting_replies(self._options)}

    def served_name(self) -> str:
        return (self._options.get("--served-model-name") or [self.address.name])[0]

    def key(self, url: str) -> str | None:
        return os.environ.get("VLLM_API_KEY") or None  # the server inherits it, and will want it

    async def describe(self) -> dict[str, str]:
        self.urls = (await self._server.start(),)
        self.notify(f"starting vLLM; its log is {self._server.log_path}")
        await self._server.wait_until_healthy(self.pool.connections[0])
        return await super().describe() | {"server": "started by factor"}

    async def close(self) -> None:
        try:
            await super().close()
        finally:
            await self._server.stop()
