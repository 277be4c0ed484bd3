"""The transport for hosted APIs: the openai SDK, with its retries and its parsing left out."""

import os
from collections.abc import Awaitable
from typing import Any

import aiohttp
import httpx2
import openai

from factor.models.served.endpoints import is_loopback
from factor.models.served.transport import (
    CONNECT_SECONDS,
    FILE_NAME,
    FILE_TYPE,
    IDLE_SECONDS,
    Response,
)


class SdkTransport:
    errors: tuple[type[Exception], ...] = (
        openai.OpenAIError,
        httpx2.HTTPError,
        aiohttp.ClientError,
        OSError,
    )

    def __init__(self, url: str, key: str | None, own: bool) -> None:
        self._headers: dict[str, Any] = {} if key else {"Authorization": openai.omit}
        self._client = openai.AsyncOpenAI(
            base_url=url,
            api_key=key or "none",
            max_retries=0,
            # The SDK's limits are for each phase of a request; `Connection` sets one for the whole.
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            default_headers=None if own else _without_account_headers(key),
            http_client=openai.DefaultAioHttpClient(
                limits=httpx2.Limits(max_connections=0, keepalive_expiry=IDLE_SECONDS),
                trust_env=not is_loopback(url),
            ),
        )

    async def get(self, url: str) -> Response:
        options: Any = {"headers": self._headers}
        return await _response(self._client.get(url, cast_to=httpx2.Response, options=options))

    async def post(self, url: str, json: bytes) -> Response:
        return await self._post(url, self._headers, content=json)

    async def upload(self, url: str, purpose: str, lines: bytes) -> Response:
        headers = self._headers | {"Content-Type": "multipart/form-data"}
        files = [("file", (FILE_NAME, lines, FILE_TYPE))]
        return await self._post(url, headers, body={"purpose": purpose}, files=files)

    async def close(self) -> None:
        await self._client.close()

    async def _post(self, url: str, headers: dict[str, Any], **data: Any) -> Response:
        options: Any = {"headers": headers}
        sending = self._client.post(url, cast_to=httpx2.Response, options=options, **data)
        return await _response(sending)


async def _response(sending: Awaitable[httpx2.Response]) -> Response:
    try:
        response = await sending
    except openai.APIStatusError as error:
        response = error.response
    return Response(response.status_code, response.headers, response.content)


def _without_account_headers(key: str | None) -> Any:
    custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    names = [line.partition(":")[0].strip() for line in custom if ":" in line]
    names = [name for name in names if name.lower() != "authorization"]
    omitted = dict.fromkeys([*names, "OpenAI-Organization", "OpenAI-Project"], openai.omit)
    return {**omitted, "Authorization": f"Bearer {key}" if key else openai.omit}
