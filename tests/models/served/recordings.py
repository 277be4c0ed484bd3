"""Exchanges with real servers, kept so that CI can play them back.

To record anew, serve SmolLM2-135M-Instruct with a context of 1,024 tokens, and run

    PYTHONPATH=tests python tests/models/served/recordings.py vllm http://127.0.0.1:8000
"""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import aiohttp
from aiohttp import web
from scripted_server import Raw, ScriptedServer
from served_support import Client, request

FOLDER = Path(__file__).parent / "recorded"
NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The recordings lack these fields, whose values were both servers' defaults.
UNRECORDED = {"presence_penalty": 0.0, "frequency_penalty": 0.0}


def converse(provider, server):
    """What each case gives, by its name."""
    chat = Client(server, spec=f"{provider}/{NAME}")
    plain = Client(server, spec=f"{provider}/{NAME}", format="completion")
    generic = Client(server, spec=f"openai/{NAME}")
    return {
        "chat": chat.ask(request(thinking=False)),
        "prefill": chat.ask(replace(request(max_tokens=2), prefill=" = (0")),
        "plain": plain.ask(request(stop=("\n",))),
        "generic": generic.ask(request(thinking=False)),
        "nearly full": chat.ask(request("1 " * 400)),
        "overflow": chat.ask(request("1 " * 600)),
        "plain overflow": plain.ask(request("1 " * 600)),
        "filler": chat.run(lambda backend: backend.count_tokens(" ." * 100)),
        "info": chat.info,
    }


def serving(answer):
    """A server that hands every request to `await answer(path, body)`."""

    async def other(request):
        raw = await answer(request.path, await request.json() if request.can_read_body else None)
        return web.Response(text=raw.body, status=raw.status)

    return ScriptedServer(lambda call: answer(call.path, call.body), routes={"/{any:.*}": other})


def trimmed(body):
    """The recorded prompts end in a space, which is now left for the model to write."""
    return re.sub(r'= "', '="', json.dumps(body, sort_keys=True))


def playing(provider):
    lines = (FOLDER / f"{provider}.jsonl").read_text().splitlines()
    exchanges = [json.loads(line) for line in lines]
    for each in exchanges:
        if "min_p" in (each["request"] or {}):
            each["request"] |= UNRECORDED

    async def answer(path, body):
        for each in exchanges:
            if (each["path"], trimmed(each["request"])) == (path, trimmed(body)):
                return Raw(each["response"], each["status"])
        return Raw("The real server was never sent this request. Record anew.", 402)

    return serving(answer)


def record(provider, root):
    exchanges = {}

    async def answer(path, body):
        method = "GET" if body is None else "POST"
        async with aiohttp.request(method, root + path, json=body) as response:
            # vLLM's errors quote the folder that it is installed in.
            text = re.sub(r"[\w/.~-]*/site-packages/", "", await response.text())
            raw = Raw(text, response.status)
        exchange = {"path": path, "request": body, "status": raw.status, "response": raw.body}
        exchanges.setdefault(json.dumps([path, body]), json.dumps(exchange) + "\n")
        return raw

    with serving(answer) as server:
        converse(provider, server)
    (FOLDER / f"{provider}.jsonl").write_text("".join(exchanges.values()))


if __name__ == "__main__":
    record(*sys.argv[1:])
