"""Defines the interface for sending HTTP requests, and a fast implementation on plain aiohttp."""

from collections.abc import Mapping
from io import BytesIO
from typing import NamedTuple, Protocol

import aiohttp

CONNECT_SECONDS = 5.0
IDLE_SECONDS = 4.0  # Uvicorn closes an idle connection after 5 s
FILE_NAME, FILE_TYPE = "batch.jsonl", "application/jsonl"


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]  # looked up by lower-case name
    content: bytes


class Transport(Protocol):
    """A minimal HTTP client, which returns a response whatever its status."""

    errors: tuple[type[Exception], ...]  # what it raises when no response comes

    async def get(self, url: str) -> Response: ...

    async def post(self, url: str, content: bytes) -> Response: ...

    async def upload(self, url: str, purpose: str, lines: bytes) -> Response:
        """Upload JSONL `lines` as a multipart file, with the Files API's `purpose` field."""

    async def close(self) -> None: ...


class PlainTransport:
    """A transport that uses aiohttp directly, which is faster than going through an SDK."""

    errors: tuple[type[Exception], ...] = (aiohttp.ClientError, OSError)

    def __init__(self, key: str | None) -> None:
        self._session = aiohttp.ClientSession(
            # The throttle limits the connections, and `Connection` the time of a whole request.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"Authorization": f"Bearer {key}"} if key else None,
        )

    async def get(self, url: str) -> Response:
        return await self._request("GET", url, None)

    async def post(self, url: str, content: bytes) -> Response:
        data = aiohttp.BytesPayload(content, content_type="application/json")
        return await self._request("POST", url, data)

    async def upload(self, url: str, purpose: str, lines: bytes) -> Response:
        """Upload JSONL `lines` as a multipart file, with the Files API's `purpose` field."""
        form = aiohttp.FormData({"purpose": purpose})
        form.add_field("file", BytesIO(lines), filename=FILE_NAME, content_type=FILE_TYPE)
        return await self._request("POST", url, form)

    async def close(self) -> None:
        await self._session.close()

    async def _request(self, method: str, url: str, data: object) -> Response:
        """Send one HTTP request with aiohttp, and return its status, headers and body."""
        async with self._session.request(method, url, data=data) as response:
            return Response(response.status, response.headers, await response.read())
