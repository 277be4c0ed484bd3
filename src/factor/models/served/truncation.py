"""Detects that a server has silently truncated a prompt."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from factor.models.base import estimate_tokens
from factor.models.served.dialect import CAP_FIELDS, ApiRequest
from factor.models.served.replies import ApiReply

SMALLEST_WINDOW = 512  # a smaller count is more likely a placeholder than a context length


class TruncationDetector:
    def __init__(
        self, ask: Callable[[ApiRequest], Awaitable[ApiReply]], notify: Callable[[str], None]
    ) -> None:
        self._ask = ask
        self._notify = notify
        self._warned = False
        self._testing = asyncio.Lock()
        self._longest_whole: dict[str, int] = {}  # by preamble, in estimated tokens
        self._least_count: int | None = None

    def looks_truncated(self, received: ApiReply, context: int | None) -> bool:
        """Return whether the server's prompt token count is so low that much of the prompt was cut.

        This works for any server, and sends no request. A doubtful count gives one warning instead.
        """
        text, counted = received.sent.text, received.tokens_in
        if counted * 2 > len(text) or (self._warned and counted < SMALLEST_WINDOW and not context):
            return False  # spares nearly every call the estimate
        estimated = _estimate(text)
        if context and context / 2 <= counted <= context and estimated > 1.5 * context:
            return True
        if counted >= SMALLEST_WINDOW and counted < estimated / 4:
            return True
        if counted < estimated / 2 and not self._warned:
            self._warned = True
            self._notify(
                f"the server counted {counted} tokens in a prompt of about {estimated}, so it may "
                "have cut the prompt. If it has a small window, give that with --context."
            )
        return False

    async def was_truncated(self, received: ApiReply, preamble: str) -> bool:
        """Return whether the server dropped the start of the prompt, by sending test requests.

        This is for servers known to truncate. If the prompt without its start counts no fewer
        tokens, the model never saw the start. `preamble` is the id of the instruction and examples.
        """
        sent = received.sent
        estimated = _estimate(sent.text)
        if estimated < SMALLEST_WINDOW and received.tokens_in >= estimated / 2:
            return False
        async with self._testing:
            if estimated <= self._longest_whole.get(preamble, 0):
                return False
            if await self._count(sent, _without_start(sent.body)) >= received.tokens_in:
                if self._least_count is None:
                    self._least_count = await self._count(sent, _one_word(sent.body))
                if self._least_count < received.tokens_in:  # or else its counts mean nothing
                    return True
            self._longest_whole[preamble] = estimated
            return False

    async def _count(self, sent: ApiRequest, prompt: dict[str, Any]) -> int:
        """Return the number of input tokens that the server counts for `prompt`.

        It resends the request `sent` with that prompt, and a limit of one output token.
        """
        caps = {field: 1 for field in CAP_FIELDS if field in sent.body} or {"max_tokens": 1}
        return (await self._ask(replace(sent, body=sent.body | prompt | caps))).tokens_in


def _estimate(text: str) -> int:
    """Estimate the text's token count, treating each run of whitespace as one space."""
    # Vocabularies differ most in how they pack runs of spaces, so those count for nothing.
    return estimate_tokens(re.sub(r"\s{2,}", " ", text))


def _without_start(body: dict[str, Any]) -> dict[str, Any]:
    """Return a request body's `prompt` or `messages` field with the start of the prompt removed.

    A text prompt loses its first tenth. A chat loses its first non-system message, or the first
    tenth of that message if it is the only one. This is used to test whether a server truncates
    prompts.
    """
    if "prompt" in body:
        return {"prompt": body["prompt"][len(body["prompt"]) // 10 :]}
    system = [each for each in body["messages"] if each["role"] == "system"]
    first, *rest = body["messages"][len(system) :]
    shortened = first | {"content": first["content"][len(first["content"]) // 10 + 1 :]}
    return {"messages": system + (rest or [shortened])}


def _one_word(body: dict[str, Any]) -> dict[str, Any]:
    """Return a one-word prompt, in the same field (`prompt` or `messages`) that the body uses."""
    return {"prompt": "1"} if "prompt" in body else {"messages": [{"role": "user", "content": "1"}]}
