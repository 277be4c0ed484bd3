"""One server, reached through the openai SDK. Every failure leaves here as a `Fault`."""

import asyncio
import json
import os
import re
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any

import aiohttp
import httpx2
import openai

from factor.models.served.endpoints import is_loopback
from factor.models.served.faults import Fault, Kind, read_fault

Sending = Awaitable[httpx2.Response]

CONNECT_SECONDS = 5.0
_KEY_LIKE = re.compile(r"\bsk-[\w*.-]{6,}")  # servers quote a bad key, whole or half masked


@dataclass(frozen=True, slots=True)
class Answer:
    data: Any  # None if the body is not JSON
    raw: str


class Connection:
    def __init__(self, url: str, key: str | None, own: bool) -> None:
        """`own` says that OpenAI's account headers, set in the environment, may go here."""
        self.url = url
        self.root = url.removesuffix("/v1")
        self.has_key = key is not None
        self._key = key or ""
        self._options: Any = {} if key else {"headers": {"Authorization": openai.omit}}
        self._client = openai.AsyncOpenAI(
            base_url=url,
            api_key=key or "none",
            max_retries=0,
            # The SDK's limits are for each phase of a request; `_response` sets one for the whole.
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            default_headers=None if own else _without_account_headers(key),
            http_client=openai.DefaultAioHttpClient(
                # The throttle limits the connections. Uvicorn closes an idle one after 5 s.
                limits=httpx2.Limits(max_connections=0, keepalive_expiry=4),
                trust_env=not is_loopback(url),  # a proxy cannot reach this machine's servers
            ),
        )

    async def post(self, path: str, body: dict[str, Any], seconds: float) -> Answer:
        # ASCII JSON, so that a lone surrogate in a prompt cannot fail to encode.
        content = json.dumps(body, separators=(",", ":")).encode()
        return await self._send(
            self._client.post(
                path, content=content, cast_to=httpx2.Response, options=self._options
            ),
            seconds,
        )

    async def get(self, path: str, seconds: float) -> Answer:
        return await self._send(
            self._client.get(path, cast_to=httpx2.Response, options=self._options), seconds
        )

    async def download(self, path: str, seconds: float) -> str:
        getting = self._client.get(path, cast_to=httpx2.Response, options=self._options)
        return self._text(await self._response(getting, seconds), shortest_key=12)

    async def upload_batch(self, content: bytes, seconds: float) -> Answer:
        headers = {**self._options.get("headers", {}), "Content-Type": "multipart/form-data"}
        sending = self._client.post(
            "/files",
            body={"purpose": "batch"},
            files=[("file", ("batch.jsonl", content, "application/jsonl"))],
            cast_to=httpx2.Response,
            options={"headers": headers},
        )
        return await self._send(sending, seconds)

    async def close(self) -> None:
        await self._client.close()

    async def _response(self, sending: Sending, seconds: float) -> httpx2.Response:
        try:
            async with asyncio.timeout(seconds) as deadline:
                return await sending
        except openai.APIStatusError as error:
            raw = _KEY_LIKE.sub("[key]", self._text(error.response, shortest_key=4))
            raise read_fault(error.status_code, parse(raw), raw, error.response.headers) from None
        except (openai.OpenAIError, httpx2.HTTPError, aiohttp.ClientError, OSError) as error:
            if deadline.expired():
                raise Fault(Kind.TIMEOUT, f"no reply in {seconds:g} s (see --timeout)") from None
            raise self._transport_fault(error) from None

    async def _send(self, sending: Sending, seconds: float) -> Answer:
        response = await self._response(sending, seconds)
        raw = self._text(response, shortest_key=12)
        data = parse(raw)
        if isinstance(data, dict) and data.get("error"):
            raw = _KEY_LIKE.sub("[key]", self._text(response, shortest_key=4))
            raise read_fault(200, parse(raw), raw, response.headers)
        return Answer(data, raw)

    def _text(self, response: httpx2.Response, shortest_key: int) -> str:
        """The body without the key. A short dummy key could be a word of a reply, so it stays."""
        text = response.content.decode(errors="replace").replace("\0", "\ufffd")
        return text.replace(self._key, "[key]") if len(self._key) >= shortest_key else text

    def _transport_fault(self, error: BaseException) -> Fault:
        # The SDK reports a dropped connection as a time-out; aiohttp's own error tells them apart.
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, aiohttp.ClientError):
            cause = cause.__cause__
        if isinstance(cause, aiohttp.ConnectionTimeoutError):
            return Fault(Kind.UNREACHABLE, f"no connection in {CONNECT_SECONDS:g} s")
        if isinstance(cause, aiohttp.ClientConnectorError):
            refused = isinstance(cause.os_error, ConnectionRefusedError)
            return Fault(Kind.UNREACHABLE, "connection refused" if refused else str(cause.os_error))
        # Not the error's text, which may quote the request's headers.
        return Fault(Kind.FLAKY, f"the connection broke ({type(cause or error).__name__})")


def parse(raw: str) -> Any:
    try:
        return json.loads(raw, strict=False)
    except (ValueError, RecursionError):
        return None


def _without_account_headers(key: str | None) -> Any:
    custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    names = [line.partition(":")[0].strip() for line in custom if ":" in line]
    names = [name for name in names if name.lower() != "authorization"]
    omitted = dict.fromkeys([*names, "OpenAI-Organization", "OpenAI-Project"], openai.omit)
    return {**omitted, "Authorization": f"Bearer {key}" if key else openai.omit}
