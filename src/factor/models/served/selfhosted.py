"""Implements back ends for self-hosted servers, such as llama.cpp and Ollama.

These servers have extra endpoints that report their context length, version and more.
"""

import asyncio
import math
from abc import abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from factor.errors import FactorError
from factor.models.layout import chat_layout, laid_out
from factor.models.served import tokens
from factor.models.served.backend import ServedBackend
from factor.models.served.continuing import continue_thinking
from factor.models.served.faults import Fault, FaultKind, printable
from factor.models.served.replies import ApiReply
from factor.models.served.wires import mapping
from factor.models.thoughts import CLOSING_MARK, NO_MARK
from factor.records import Reply, Request, Sampling, TokenCount

if TYPE_CHECKING:
    from factor.models.served.connection import Connection

PROBE_SECONDS = 10.0
LOADING_SECONDS = 600.0


async def probe(connection: "Connection", path: str, body: Any = None) -> dict[str, Any]:
    """GET a path under the server's root, or POST `body` to it, and return the JSON object.

    Any failure gives {}, since a proxy may hide the endpoint.
    """
    url = connection.root + path
    try:
        if body is None:
            answer = await connection.get(url, PROBE_SECONDS)
        else:
            answer = await connection.post(url, body, PROBE_SECONDS)
    except Fault:
        return {}
    return answer.data if isinstance(answer.data, dict) else {}


def facts(**values: Any) -> dict[str, str]:
    """Return a server's self-reported details as short printable strings, omitting empty ones."""
    return {name: printable(str(value))[:200] for name, value in values.items() if value}


class SelfHostedBackend(ServedBackend):
    async def ask_any(self, path: str, body: Any = None) -> dict[str, Any]:
        """Query an optional endpoint on each replica in turn, and return the first answer or {}."""
        for connection in self.pool.healthiest_first():
            if answer := await probe(connection, path, body):
                return answer
        return {}

    def limit_context(self, *reported: Any) -> None:
        """Set the context length to the smallest of its current value and those `reported`.

        Values that are not positive integers are ignored.
        """
        limits = [each for each in (self.context, *reported) if isinstance(each, int) and each > 0]
        self.context = min(limits, default=None)


class TemplatingBackend(SelfHostedBackend):
    """A back end whose server exposes its chat template, so that thinking can be prefilled."""

    plain_fields: ClassVar[dict[str, Any]] = {}  # extra fields for an already templated prompt

    def lacks(self, ability: str, sampling: Sampling) -> str | None:
        """Return why this model does not support `ability`, such as "logprobs", or None.

        Continuing from given thinking ("thought") is supported wherever "thinking" is.
        """
        return super().lacks("thinking" if ability == "thought" else ability, sampling)

    @abstractmethod
    async def templated(self, chat: dict[str, Any]) -> str | None:
        """Return the prompt after the server applies its chat template to the body `chat`.

        Return None if the server does not provide it.
        """

    async def complete(self, request: Request, key: str) -> Reply:
        """Return the model's reply, continuing from the request's thinking if it has any."""
        if request.thought is None:
            return await super().complete(request, key)
        layout = chat_layout(can_prefill=False, has_system="no system" not in self.quirks)
        chat = {"model": self.served_name(), "messages": laid_out(request, layout)}
        chat |= self.dialect.template_fields(thinking=True)
        if (templated := await self.templated(chat)) is None:
            raise self.cannot(
                "thought",
                "the server did not return the templated prompt. It needs /tokenize and "
                "/detokenize (vLLM), or /apply-template (llama.cpp)",
            )
        if (await self.count_tokens(CLOSING_MARK)).tokens > 1:
            raise self.cannot("thought", NO_MARK)

        async def write(prompt: str, cap: int, stop: list[str]) -> Reply:
            """Send one plain completion of an already templated prompt, and return its reply."""
            body = self.dialect.plain_body(prompt, cap, request.sampling) | self.plain_fields
            sent = await self.send_raw_completion(body | {"stop": stop}, key)
            if isinstance(sent, Reply):
                return sent
            counts = (sent.tokens_in, sent.tokens_out)
            return Reply(sent.text, sent.finish, *counts, cost=self.cost(*counts), raw=sent.raw)

        reply = await continue_thinking(request, templated, self.token_cap(request), write)
        return replace(reply, layout=layout)


class LlamaCppBackend(TemplatingBackend):
    async def templated(self, chat: dict[str, Any]) -> str | None:
        """Return the chat-templated prompt from `/apply-template`, or None if that fails."""
        prompt = (await self.ask_any("/apply-template", chat)).get("prompt")
        return prompt if isinstance(prompt, str) else None

    async def describe(self) -> dict[str, str]:
        """Wait for the model to load, read its context length, and return the server's details."""
        for connection in self.pool.connections:
            await self._wait_while_loading(connection)
        props = await self.ask_any("/props")
        settings = props.get("default_generation_settings")
        self.limit_context(settings.get("n_ctx") if isinstance(settings, dict) else None)
        # It answers to any name, so only the file says which model this was.
        weights = str(props.get("model_path") or "").replace("\\", "/").rpartition("/")[2]
        return await super().describe() | facts(version=props.get("build_info"), weights=weights)

    async def count_tokens(self, text: str) -> TokenCount:
        for name in ({}, {"model": self.served_name()}):  # a router needs the name
            pieces = (await self.ask_any("/tokenize", {"content": text} | name)).get("tokens")
            if isinstance(pieces, list):
                return TokenCount(len(pieces), True)
        return tokens.estimate(text)

    async def _wait_while_loading(self, connection: "Connection") -> None:
        """Poll `/health` until the server has loaded its model, for up to ten minutes."""
        for _ in range(int(LOADING_SECONDS / 0.5)):
            try:
                await connection.get(f"{connection.root}/health", PROBE_SECONDS)
            except Fault as fault:
                if fault.kind is FaultKind.FLAKY and "loading" in fault.message.lower():
                    self.notify(f"waiting for {connection.url} to load its model.")
                    await asyncio.sleep(0.5)
                    continue
            return
        raise FactorError(f"{connection.url} is still loading its model. Try again once it is up.")


class OllamaBackend(SelfHostedBackend):
    _asking_window: "asyncio.Future[None] | None" = None

    async def shifted_context(self, received: ApiReply) -> bool:
        """Return whether the prompt and reply together exceeded Ollama's context window."""
        # It says how large the window is only once the model is loaded.
        self._asking_window = self._asking_window or asyncio.ensure_future(self._learn_window())
        await asyncio.shield(self._asking_window)
        return received.tokens_in + received.tokens_out > (self.context or math.inf)

    async def _learn_window(self) -> None:
        """Read the loaded model's context length from Ollama's `/api/ps` endpoint."""
        loaded, name = (await self.ask_any("/api/ps")).get("models"), self.served_name()
        for each in map(mapping, loaded if isinstance(loaded, list) else ()):
            if (each.get("name") or each.get("model")) in (name, f"{name}:latest"):
                self.limit_context(each.get("context_length"))

    async def describe(self) -> dict[str, str]:
        """Return the server's URLs and Ollama version, to record with the run."""
        version = (await self.ask_any("/api/version")).get("version")
        return await super().describe() | facts(version=version)
