"""Sends requests through Anthropic's SDK, and streams those that it will not send unstreamed."""

import json
from collections.abc import Awaitable
from typing import Any

import httpx2

from factor.models.served.anthropic_wire import MESSAGES
from factor.models.served.faults import Fault, FaultKind
from factor.models.served.sdk import SdkTransport
from factor.models.served.transport import CONNECT_SECONDS, Response

# The SDK refuses to send more unstreamed: at 128,000 tokens an hour, it would take ten minutes.
_MOST_UNSTREAMED = 128_000 // 6
_SILENT_SECONDS = 300.0  # the service sends pings while the model thinks


class AnthropicTransport(SdkTransport):
    def _http_client(self, *, trust_env: bool) -> Any:
        """Return the Anthropic SDK's default async HTTP client.

        Unlike the aiohttp client, it turns on TCP keep-alive. With `trust_env`, it uses proxy
        variables.
        """
        return self._sdk.DefaultAsyncHttpxClient(trust_env=trust_env)

    async def post(self, url: str, content: bytes) -> Response:
        """POST a JSON body, and stream the reply if `max_tokens` is too large to go unstreamed."""
        body = json.loads(content)
        if not url.endswith(MESSAGES) or (body.get("max_tokens") or 0) <= _MOST_UNSTREAMED:
            return await super().post(url, content)
        # The SDK fails on half of a surrogate pair.
        body = json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace"))
        return await self._response(self._streamed(body))

    async def _streamed(self, body: dict[str, Any]) -> httpx2.Response:
        """Stream a Messages request, and return the assembled message as one HTTP response."""
        named = {field: body.pop(field) for field in ("model", "max_tokens", "messages")}
        timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS, read=_SILENT_SECONDS)
        request = self._client.messages.stream(
            **named, extra_body=body, extra_headers=self._headers, timeout=timeout
        )
        async with request as stream:
            response: httpx2.Response = stream.response
            if "event-stream" not in response.headers.get("content-type", ""):
                await response.aread()  # a gateway that does not stream, or its error page
                return response
            try:
                is_ended = "message_stop" in {event.type async for event in stream}
            except self._sdk.APIStatusError as error:
                return httpx2.Response(response.status_code, json=error.body)
            except (RuntimeError, ValueError, IndexError):  # events that are cut or out of order
                is_ended = False
            if not is_ended:
                raise Fault(FaultKind.FLAKY, "the stream broke off", may_be_billed=True)
            message = stream.current_message_snapshot.to_json(indent=None, warnings=False)
            return httpx2.Response(response.status_code, text=message)

    async def _response(self, sending: Awaitable[httpx2.Response]) -> Response:
        """Await the SDK's request, and turn a failure to connect into an UNREACHABLE `Fault`."""
        try:
            return await super()._response(sending)
        except self._sdk.APIConnectionError as error:
            if isinstance(cause := error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
                raise Fault(FaultKind.UNREACHABLE, str(cause) or "no connection") from None
            raise
