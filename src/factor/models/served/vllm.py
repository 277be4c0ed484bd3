"""Implements back ends for vLLM servers that are already running, or that factor starts."""

import asyncio
import os
import re
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from factor.checking.thinking import opens_thinking
from factor.errors import FactorError
from factor.models.base import Host
from factor.models.layout import completion_prompt, laid_out
from factor.models.scoring import Branches, Tokens
from factor.models.served import launch, tokens
from factor.models.served.dialect import ApiRequest
from factor.models.served.families import ignores_prefill
from factor.models.served.faults import Fault, FaultKind, printable
from factor.models.served.selfhosted import PROBE_SECONDS, TemplatingBackend, facts
from factor.models.spec import Address
from factor.records import Model, Reply, Request, Sampling, TokenCount, is_model_key
from factor.records.calls import TRIMMED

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


class VllmBackend(TemplatingBackend):
    plain_fields: ClassVar[dict[str, Any]] = {"add_special_tokens": False}

    def __init__(self, address: Address, model: Model, host: Host) -> None:
        super().__init__(address, model, host)
        self._downloaded = tokens.TokenCounter(partial(tokens.downloaded_counter, address.name))

    async def describe(self) -> dict[str, str]:
        """Read the servers' context length, and return their version and weights.

        Raises FactorError if the replicas hold different weights.
        """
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

    async def templated(self, chat: dict[str, Any]) -> str | None:
        """Return the chat-templated prompt through `/tokenize` and `/detokenize`, or None."""
        if not (ids := (await self.ask_any("/tokenize", chat)).get("tokens")):
            return None
        answer = await self.ask_any("/detokenize", {"model": self.served_name(), "tokens": ids})
        return answer["prompt"] if isinstance(answer.get("prompt"), str) else None

    async def complete(self, request: Request, key: str) -> Reply:
        """Return the model's reply, or exact log-probabilities if the request has candidates."""
        if request.candidates:
            return await self._exact_scores(request, key)
        return await super().complete(request, key)

    async def _exact_scores(self, request: Request, key: str) -> Reply:
        """Return a reply that holds the exact log-probability of each candidate.

        Tokens are scored one request at a time, since `prompt_logprobs` would bypass the prefix
        cache.
        """
        layout = self.dialect.write(request, 1).layout.removesuffix(f" {TRIMMED}")
        wholes = (self._tokens_with(request, each, layout) for each in request.candidates)
        branches = Branches(await asyncio.gather(*wholes))
        found: dict[Tokens, dict[int, float]] = {}
        for before, wanted in branches.needed.items():
            body = self.dialect.plain_body(list(before), 1, request.sampling)
            body |= {"logprobs": 20, "logprob_token_ids": sorted(wanted)}
            sent = await self.send_raw_completion(body | {"return_tokens_as_token_ids": True}, key)
            if isinstance(sent, Reply):
                return sent
            if not sent.top_tokens:
                raise self.cannot("logprobs", "its server sent none")
            top = dict(sent.top_tokens[0][1])
            found[before] = {id: top[f"token_id:{id}"] for id in wanted if f"token_id:{id}" in top}
        counts = (sum(map(len, found)), len(found))
        text = branches.logprobs(found).text(request.candidates)
        return Reply(text, "stop", *counts, cost=self.cost(*counts), layout=layout)

    async def _tokens_with(self, request: Request, candidate: str, layout: str) -> list[int]:
        """Return the server's token ids for the prompt followed by one candidate reply."""
        asked: dict[str, Any] = {"prompt": completion_prompt(request) + candidate}
        if layout != "completion":
            messages = laid_out(request, layout)
            begun = messages.pop()["content"] if messages[-1]["role"] == "assistant" else ""
            chat = {"model": self.served_name(), "messages": messages}
            chat |= self.dialect.template_fields(thinking=False)
            if (prompt := await self.templated(chat)) is None:
                raise self.cannot(
                    "logprobs",
                    "the server's /tokenize or /detokenize endpoint is missing or failed",
                )
            if opens_thinking(prompt):
                raise self.cannot("logprobs", "its chat template always starts with thinking")
            asked = {"prompt": prompt + (begun + candidate).lstrip()} | self.plain_fields
        ids = (await self.ask_any("/tokenize", {"model": self.served_name()} | asked)).get("tokens")
        if not isinstance(ids, list) or not ids:
            raise self.cannot("logprobs", "the server's /tokenize endpoint is missing or failed")
        return ids

    async def count_tokens(self, text: str) -> TokenCount:
        count = await self._count({"prompt": text, "add_special_tokens": False})
        return await self._downloaded.count(text) if count is None else TokenCount(count, True)

    async def smaller_cap(self, fault: Fault, sent: ApiRequest, sampling: Sampling) -> int:
        """Return a lower output token limit with which to retry a rejected request.

        After a context overflow, it is the context length minus the prompt's tokens. The limit is
        unchanged if no lower one would help.
        """
        # The figures in its message vary by version, and may be only a lower bound.
        if fault.kind is FaultKind.OVERFLOW and self.context:
            prompt = {field: sent.body[field] for field in _PROMPT_FIELDS if field in sent.body}
            if count := await self._count(prompt):
                return self.context - count if count < self.context else sent.cap
        return await super().smaller_cap(fault, sent, sampling)

    async def _count(self, prompt: dict[str, Any]) -> int | None:
        """Return the token count from `/tokenize` for these prompt fields, or None on failure."""
        if not self.urls:
            return None  # a dry run starts no server
        answer = await self.ask_any("/tokenize", {"model": self.served_name(), **prompt})
        return answer["count"] if isinstance(answer.get("count"), int) else None

    async def _card(self, connection: "Connection") -> dict[str, Any] | None:
        """Return our model's entry in `/models`, and raise FactorError if it is not listed.

        Return None if the server does not answer. The first call will then report why.
        """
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
    """Return the model name and revision ("" if unknown) from the path that a server loaded."""
    if cached := re.search(r"models--[^/]*?--([^/]+)/snapshots/(\w+)", root):
        return printable(cached[1]), cached[2]
    return printable(root.rstrip("/").rpartition("/")[2]), ""


class StartedVllmBackend(VllmBackend):
    """A vLLM back end that starts its own server, and stops it at the end."""

    def __init__(self, address: Address, model: Model, host: Host) -> None:
        self._options = launch.read_options(model)
        super().__init__(address, model, host)
        self._server = launch.Server(address.name, self._options, model.device)

    def identity(self) -> dict[str, Any]:
        """Return the values that go into cache keys, including vLLM flags that affect replies."""
        return super().identity() | {"options": launch.affecting_replies(self._options)}

    def lacks(self, ability: str, sampling: Sampling) -> str | None:
        """Return why this model does not support a feature, such as "logprobs", or None.

        Trying several values of a model setting in one run is refused, since each value would start
        another server.
        """
        if is_model_key(ability):
            return "each value would start a server. Start one yourself, and give its --base-url"
        return super().lacks(ability, sampling)

    def served_name(self) -> str:
        """Return the model name to put in requests: `--served-model-name` if it was given.

        Otherwise it is the name by which the user chose the model.
        """
        return (self._options.get("--served-model-name") or [self.address.name])[0]

    def key(self, url: str) -> str | None:
        """Return the API key in VLLM_API_KEY, or None if that is unset."""
        return os.environ.get("VLLM_API_KEY") or None  # the server inherits it, and will want it

    async def describe(self) -> dict[str, str]:
        """Start the vLLM server, wait until it is ready, and return its details."""
        self.urls = (await self._server.start(),)
        self.notify(f"starting vLLM; its log is {self._server.log_path}")
        await self._server.wait_until_healthy(self.pool.connections[0])
        return await super().describe() | {"server": "started by factor"}

    async def close(self) -> None:
        """Close the connections, and stop the vLLM server that this back end started."""
        try:
            await super().close()
        finally:
            await self._server.stop()
