"""An OpenAI-compatible server on loopback whose every answer comes from a script.

    with ScriptedServer(lambda call: "1") as server:
        factor.run("nested", model=f"openai/test@{server.url}")
        assert server.calls[0].body["model"] == "test"

A script is a plain or async function of a `Call`. It returns the reply's text, a whole JSON body
(see `reply`), a `Raw` response (see `error`), `DROP` or `HANG`.
"""

import asyncio
import inspect
import json
import threading
import time
from dataclasses import dataclass, field

from aiohttp import web

from factor.models.base import estimate_tokens

DROP = object()  # close the connection without an answer
HANG = object()  # never answer


@dataclass
class Call:
    number: int  # from 0, in order of arrival
    path: str
    body: dict
    headers: dict
    in_flight: int = 1  # this call included
    time: float = field(default_factory=time.monotonic)

    @property
    def prompt(self):
        """All the text that was sent, in either format."""
        if "prompt" in self.body:
            return self.body["prompt"]
        contents = [turn["content"] for turn in self.body.get("messages") or self.body["input"]]
        return "\n".join(each if isinstance(each, str) else each[0]["text"] for each in contents)

    @property
    def cap(self):
        return self.body.get("max_completion_tokens", self.body.get("max_tokens"))


@dataclass
class Raw:
    body: str | bytes
    status: int = 200
    headers: dict = field(default_factory=dict)


def reply(call, text, *, finish="stop", usage=None, **message):
    """A successful body. `usage` adds to the honest counts; False leaves them out."""
    choice = {"index": 0, "finish_reason": finish}
    if "messages" in call.body:
        choice["message"] = {"role": "assistant", "content": text, **message}
    else:
        choice["text"] = text
    body = {"id": "scripted", "model": call.body["model"], "choices": [choice]}
    if usage is not False:
        body["usage"] = {
            "prompt_tokens": estimate_tokens(call.prompt),
            "completion_tokens": estimate_tokens(text or ""),
            **(usage or {}),
        }
    return body


def as_anthropics(body):
    (choice,), usage = body["choices"], body.get("usage", {})
    thinking, text = choice["message"].get("reasoning"), choice["message"]["content"]
    blocks = [{"type": "thinking", "thinking": thinking, "signature": "s"}] if thinking else []
    return {
        "type": "message",
        "content": [*blocks, {"type": "text", "text": text}],
        "stop_reason": {"stop": "end_turn", "length": "max_tokens"}[choice["finish_reason"]],
        "usage": {
            "input_tokens": usage.get("prompt_tokens"),
            "output_tokens": usage.get("completion_tokens"),
        },
    }


def as_stream(message):
    """Anthropic's events for a whole message."""
    ending = {key: message.get(key) for key in ("stop_reason", "stop_details")}
    opening = message | dict.fromkeys(ending) | {"content": [], "role": "assistant"}
    events = [{"type": "message_start", "message": opening}, {"type": "ping"}]
    for index, block in enumerate(message["content"]):
        kind, at = block["type"], {"index": index}
        events += [
            {"type": "content_block_start", "content_block": block | {kind: ""}} | at,
            {"type": "content_block_delta", "delta": {"type": f"{kind}_delta", kind: block[kind]}}
            | at,
            {"type": "content_block_stop"} | at,
        ]
    events.append({"type": "message_delta", "delta": ending, "usage": message["usage"]})
    events.append({"type": "message_stop"})
    return "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)


def error(status, message="Scripted failure.", *, headers=None, **fields):
    """An error in OpenAI's shape; `fields` are its `type`, `code` and `param`."""
    return Raw(json.dumps({"error": {"message": message, **fields}}), status, headers or {})


def refusal(parameter, code="unsupported_parameter"):
    message = f"Unsupported parameter: '{parameter}' is not supported with this model."
    return error(400, message, type="invalid_request_error", param=parameter, code=code)


# Failures that pass: a client must retry each of them.
FAULTS = {
    "429": error(429, "Slow down.", code="rate_limit_exceeded", headers={"retry-after-ms": "5"}),
    "500": error(500),
    "502 page": Raw("<html><body>Bad gateway</body></html>", 502),
    "503": error(503),
    "408": error(408),
    "dropped": DROP,
    "error in a 200": error(200, "Upstream failed.", code=502),
    "page in a 200": Raw("<!doctype html><title>Sign in</title>"),
    "cut-off JSON": Raw('{"choices": [{"message": {"content": "1'),
    "no choices": Raw('{"choices": []}'),
    "empty": Raw(""),
}


class ScriptedServer:
    """Runs in a thread of its own. `routes` maps more paths to aiohttp handlers."""

    def __init__(self, script=lambda call: "1", *, latency=0.0, routes=None, port=0):
        self.script = script
        self.latency = latency
        self.routes = routes or {}
        self.port = port
        self.calls = []
        self._in_flight = 0

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    @property
    def peak(self):
        """The most calls that were in flight at once."""
        return max(call.in_flight for call in self.calls)

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        """Die at once, cutting off the calls in flight."""
        if not self._loop.is_closed():
            asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def go_down(self):
        """`stop`, for use in a script."""
        await self._runner.cleanup()

    async def answer(self, path, body, headers=None):
        """Record a call and run the script on it."""
        call = Call(len(self.calls), path, body, headers or {}, self._in_flight)
        self.calls.append(call)
        answer = self.script(call)
        if inspect.isawaitable(answer):
            answer = await answer
        if isinstance(answer, str):
            answer = reply(call, answer)
        if isinstance(answer, dict):
            if path == "/v1/messages" and "choices" in answer:
                answer = as_anthropics(answer)
            if self.latency:
                await asyncio.sleep(self.latency)
            answer = Raw(as_stream(answer) if body.get("stream") else json.dumps(answer))
        return answer

    async def _start(self):
        app = web.Application(client_max_size=2**30)
        app.router.add_post("/v1/chat/completions", self._complete)
        app.router.add_post("/v1/completions", self._complete)
        app.router.add_post("/v1/responses", self._complete)
        app.router.add_post("/v1/messages", self._complete)
        app.router.add_post("/api/generate", self._complete)
        for path, handler in self.routes.items():
            app.router.add_route("*", path, handler)
        self._runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=0.01, handler_cancellation=True
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=1024).start()
        self.port = self._runner.addresses[0][1]

    async def _complete(self, request):
        body = await request.json()
        headers = {name.lower(): value for name, value in request.headers.items()}
        self._in_flight += 1
        try:
            answer = await self.answer(request.path, body, headers)
            if answer is HANG:
                await asyncio.Event().wait()
        finally:
            self._in_flight -= 1
        if answer is DROP:
            request.transport.abort()
            return web.Response()
        data = answer.body.encode() if isinstance(answer.body, str) else answer.body
        kind = "text/html" if data.startswith(b"<") else "application/json"
        kind = "text/event-stream" if data.startswith(b"event:") else kind
        return web.Response(
            body=data, status=answer.status, headers=answer.headers, content_type=kind
        )
