"""Sends HTTP requests to one server, and reports every failure as a `Fault`."""

import asyncio
import json
import re
import urllib.request
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any

import aiohttp

from factor.models.served.endpoints import is_loopback
from factor.models.served.faults import Fault, FaultKind, read_fault
from factor.models.served.transport import CONNECT_SECONDS, PlainTransport, Response, Transport

Sending = Awaitable[Response]

_KEY_LIKE = re.compile(r"\bsk-[\w*.-]{6,}")  # servers quote a bad key, whole or half masked
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_decode = json.JSONDecoder(strict=False).decode


@dataclass(frozen=True, slots=True)
class HttpResponse:
    data: Any  # None if the body is not JSON
    raw: str


class Connection:
    """An HTTP client for one server, with time limits, that redacts the API key in responses."""

    def __init__(self, url: str, key: str | None, own: bool, sdk: str = "openai") -> None:
        """Set up the client. With `own`, it sends the SDK's account headers."""
        self.url = url
        self.root = url.removesuffix("/v1")
        self.has_key = key is not None
        self._key = key or ""
        self._spellings = re.compile("".join(map(_spellings, self._key)))
        self._transport = _transport(url, key, own, sdk)

    async def post(self, path: str, body: dict[str, Any], seconds: float) -> HttpResponse:
        """POST `body` as JSON, with a timeout of `seconds`, and return the parsed response."""
        # ASCII JSON, so that a lone surrogate in a prompt cannot fail to encode.
        sending = self._transport.post(self._whole(path), _encode(body).encode())
        return await self._send(sending, seconds)

    async def get(self, path: str, seconds: float) -> HttpResponse:
        """GET the path or URL, with a timeout of `seconds`, and return the parsed response."""
        return await self._send(self._transport.get(self._whole(path)), seconds)

    async def download(self, path: str, seconds: float) -> str:
        """GET a file, with a timeout of `seconds`, and return its text without the API key."""
        response = await self._response(self._transport.get(self._whole(path)), seconds)
        return self._text(response, shortest_key=12)

    async def upload_batch(self, content: bytes, seconds: float) -> HttpResponse:
        """Upload a Batch API input file to `/files`, with a timeout of `seconds`."""
        sending = self._transport.upload(self._whole("/files"), "batch", content)
        return await self._send(sending, seconds)

    async def close(self) -> None:
        await self._transport.close()

    def _whole(self, path: str) -> str:
        """Return the full URL for a path that starts with "/". A full URL is returned unchanged."""
        return self.url + path if path.startswith("/") else path

    async def _response(self, sending: Sending, seconds: float) -> Response:
        """Await a request, and raise `Fault` on a timeout, a network error or an error status."""
        try:
            async with asyncio.timeout(seconds) as deadline:
                response = await sending
        except self._transport.errors as error:
            if deadline.expired():
                raise Fault(
                    FaultKind.TIMEOUT,
                    f"no reply in {seconds:g} s (see --timeout)",
                    may_be_billed=True,
                ) from None
            raise self._transport_fault(error) from None
        if response.status >= 300:
            raise self._fault(response)
        return response

    async def _send(self, sending: Sending, seconds: float) -> HttpResponse:
        """Await a request and parse its JSON body. An `error` field in the body raises `Fault`."""
        response = await self._response(sending, seconds)
        raw = self._text(response, shortest_key=12)
        data = parse(raw)
        if isinstance(data, dict) and data.get("error"):
            raise self._fault(response)
        return HttpResponse(data, raw)

    def _fault(self, response: Response) -> Fault:
        """Return the `Fault` for an error response, with anything like an API key redacted."""
        raw = _KEY_LIKE.sub("[key]", self._text(response, shortest_key=4))
        return read_fault(response.status, parse(raw), raw, response.headers)

    def _text(self, response: Response, shortest_key: int) -> str:
        """Return the response body as text, with the API key redacted.

        A key shorter than `shortest_key` is left in, since a short dummy key could be a word of a
        reply.
        """
        text = response.content.decode(errors="replace").replace("\0", "\ufffd")
        return self._spellings.sub("[key]", text) if len(self._key) >= shortest_key else text

    def _transport_fault(self, error: BaseException) -> Fault:
        """Classify a network error as a `Fault`: an unreachable server, or a broken connection."""
        # The SDK reports a dropped connection as a time-out; aiohttp's own error tells them apart.
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, aiohttp.ClientError):
            cause = cause.__cause__
        if isinstance(cause, aiohttp.ConnectionTimeoutError):
            return Fault(FaultKind.UNREACHABLE, f"no connection in {CONNECT_SECONDS:g} s")
        if isinstance(cause, aiohttp.ClientConnectorError):
            refused = isinstance(cause.os_error, ConnectionRefusedError)
            return Fault(
                FaultKind.UNREACHABLE, "connection refused" if refused else str(cause.os_error)
            )
        # Not the error's text, which may quote the request's headers.
        return Fault(
            FaultKind.FLAKY,
            f"the connection broke ({type(cause or error).__name__})",
            may_be_billed=True,
        )


def _spellings(character: str) -> str:
    """Return a regex for one character of an API key: literal, JSON-escaped or URL-encoded.

    The regex also covers JSON that is quoted inside JSON.
    """
    code = f"{ord(character):02x}"
    itself = re.escape(character) if character.isalnum() else rf"\\{{0,7}}{re.escape(character)}"
    return rf"(?:{itself}|(?i:\\{{1,4}}u00{code}|%{code}))"


def parse(raw: str) -> Any:
    """Return the text parsed as JSON, or None if it is not valid JSON."""
    try:
        return _decode(raw)
    except (ValueError, RecursionError):
        return None


def _transport(url: str, key: str | None, own: bool, sdk: str) -> Transport:
    """Return the HTTP transport for a URL: plain aiohttp where that is enough, or else an SDK.

    The SDK handles certificates, proxies and OpenAI's account headers (`own`). A server on the
    user's own network needs none of these, and may answer faster than the SDK can send.
    """
    # A proxy cannot reach this machine's servers.
    is_proxied = not is_loopback(url) and {"http", "all"} & urllib.request.getproxies().keys()
    if url.startswith("http://") and sdk == "openai" and not own and not is_proxied:
        return PlainTransport(key)
    from factor.models.served.anthropic_sdk import AnthropicTransport
    from factor.models.served.sdk import SdkTransport

    return (AnthropicTransport if sdk == "anthropic" else SdkTransport)(url, key, own, sdk)
