"""Sends requests to hosted APIs through the vendor's SDK, without its retries or parsing."""

import os
from collections.abc import Awaitable
from importlib import import_module
from typing import Any

import aiohttp
import httpx2

from factor.errors import FactorError
from factor.models.served.endpoints import is_loopback
from factor.models.served.transport import (
    CONNECT_SECONDS,
    FILE_NAME,
    FILE_TYPE,
    IDLE_SECONDS,
    Response,
)

# For each SDK package: its client class, the header for the API key, and that header's format.
_SDKS = {
    "openai": ("AsyncOpenAI", "Authorization", "Bearer {}"),
    "anthropic": ("AsyncAnthropic", "X-Api-Key", "{}"),
}


class SdkTransport:
    def __init__(self, url: str, key: str | None, own: bool, package: str) -> None:
        """Create a client from the SDK `package`. With `own`, it sends its account headers."""
        try:
            self._sdk = sdk = import_module(package)
        except ImportError:
            raise FactorError(
                f"{package}/ models need its SDK. In a clone of factor, run: "
                f'pip install ".[{package}]"'
            ) from None
        self.errors: tuple[type[Exception], ...] = (
            sdk.APIError,
            httpx2.HTTPError,
            aiohttp.ClientError,
            OSError,
        )
        client, header, form = _SDKS[package]
        # Which of these headers an SDK fills, from our key or the environment's, varies by release.
        unkeyed = dict.fromkeys(("Authorization", "X-Api-Key"), sdk.omit)
        self._headers: dict[str, Any] = {} if key else unkeyed
        keyed = unkeyed | ({header: form.format(key)} if key else {})
        self._client = getattr(sdk, client)(
            base_url=url.removesuffix("/v1") if package == "anthropic" else url,
            api_key=key or "none",
            max_retries=0,
            # The SDK's limits are for each phase of a request; `Connection` sets one for the whole.
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            default_headers=None if own else _account_headers(package, header, sdk.omit) | keyed,
            http_client=self._http_client(trust_env=not is_loopback(url)),
        )

    def _http_client(self, *, trust_env: bool) -> Any:
        """Return an aiohttp client for the SDK. With `trust_env`, it uses proxy variables."""
        limits = httpx2.Limits(max_connections=0, keepalive_expiry=IDLE_SECONDS)
        return self._sdk.DefaultAioHttpClient(limits=limits, trust_env=trust_env)

    async def get(self, url: str) -> Response:
        options = {"headers": self._headers}
        return await self._response(self._client.get(url, cast_to=httpx2.Response, options=options))

    async def post(self, url: str, content: bytes) -> Response:
        return await self._post(url, self._headers, content=content)

    async def upload(self, url: str, purpose: str, lines: bytes) -> Response:
        """Upload JSONL `lines` as a multipart file, with the Files API's `purpose` field."""
        headers = self._headers | {"Content-Type": "multipart/form-data"}
        files = [("file", (FILE_NAME, lines, FILE_TYPE))]
        return await self._post(url, headers, body={"purpose": purpose}, files=files)

    async def close(self) -> None:
        await self._client.close()

    async def _post(self, url: str, headers: dict[str, Any], **data: Any) -> Response:
        """POST through the SDK, passing `data` as its arguments, and return the raw response."""
        options = {"headers": headers}
        sending = self._client.post(url, cast_to=httpx2.Response, options=options, **data)
        return await self._response(sending)

    async def _response(self, sending: Awaitable[httpx2.Response]) -> Response:
        """Await the SDK's request, and return the raw response even if its status is an error."""
        try:
            response = await sending
        except self._sdk.APIStatusError as error:
            response = error.response
        return Response(response.status_code, response.headers, response.content)


def _account_headers(package: str, key_header: str, value: Any) -> dict[str, Any]:
    """Return a dict that gives `value` to each HTTP header that identifies the user's account.

    These are OpenAI's organization and project headers, and any custom headers that the SDK
    `package` reads from the environment. The header that holds the API key, `key_header`, is left
    out.
    """
    custom = os.environ.get(f"{package.upper()}_CUSTOM_HEADERS", "").split("\n")
    names = [line.partition(":")[0].strip() for line in custom if ":" in line]
    names = [name for name in names if name.lower() != key_header.lower()]
    return dict.fromkeys([*names, "OpenAI-Organization", "OpenAI-Project"], value)
