"""vLLM's routes on the scripted server. Run as a script, it stands in for `vllm serve`."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from aiohttp import web
from scripted_server import Call, ScriptedServer, error


def answering(data):
    async def handler(request):
        return web.json_response(data)

    return handler


def vllm_server(script=lambda call: "1", *, name="test", root="test", context=4096, port=0):
    """Its tokens are characters."""

    async def tokenize(request):
        return web.json_response({"count": len(Call(0, "", await request.json(), {}).prompt)})

    def limited(call):
        if len(call.prompt) + call.cap > context:
            return error(400, f"This model's maximum context length is {context} tokens.")
        return script(call)

    routes = {
        "/health": answering({}),
        "/version": answering({"version": "0.0.test"}),
        "/tokenize": tokenize,
        "/v1/models": answering({"data": [{"id": name, "root": root, "max_model_len": context}]}),
    }
    return ScriptedServer(limited, routes=routes, port=port)


def install(folder, monkeypatch):
    """Make this script the `vllm` command. Returns where it writes its arguments and pids."""
    command, record = folder / "vllm", folder / "started.json"
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{__file__}" "$@"\n')
    command.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    monkeypatch.setenv("FAKE_VLLM_RECORD", str(record))
    monkeypatch.setenv("TMPDIR", str(folder))
    return record


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def main(arguments):
    if "--crash" in arguments:
        sys.exit("ValueError: No such device.\nRuntimeError: Engine core initialization failed.")
    # A worker that ignores the polite signal.
    worker = subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 100"])
    started = {"arguments": arguments, "pids": [os.getpid(), worker.pid]}
    Path(os.environ["FAKE_VLLM_RECORD"]).write_text(json.dumps(started))
    if "--never-ready" in arguments:
        time.sleep(100)
    with vllm_server(name=arguments[1], port=int(arguments[arguments.index("--port") + 1])):
        time.sleep(100)


if __name__ == "__main__":
    main(sys.argv[1:])
