"""What the benchmarks share: a loopback server, a process timer, and a way to state a target."""

import asyncio
import json
import os
import platform
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from signal import SIGKILL

PEERS = Path(__file__).parent / "peers"
NO_DOWNLOADS = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "HF_DATASETS_OFFLINE": "1"}


@dataclass
class Timing:
    seconds: float
    cpu_seconds: float  # far fewer than `seconds` may mean that the machine was busy
    megabytes: float  # peak resident memory
    output: str
    is_cut: bool  # stopped at its limit, so it needs longer than `seconds`
    said: list[tuple[float, str]]  # each line of stderr, with the seconds until it came


def timed(*command, limit=None, **variables):
    """Run a process in an empty folder, from its start to its exit, or for `limit` seconds."""
    # Without bytecode, a start would time the compiler.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as out:
        start = time.perf_counter()
        process = subprocess.Popen(
            [str(word) for word in command],
            stdout=out,
            stderr=subprocess.PIPE,
            text=True,
            cwd=folder,
            env=env | NO_DOWNLOADS | variables,
        )
        alarm = threading.Timer(limit or threading.TIMEOUT_MAX, os.kill, (process.pid, SIGKILL))
        alarm.start()
        try:
            with process.stderr as lines:
                said = [(time.perf_counter() - start, line) for line in lines]
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            alarm.cancel()
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        is_cut = limit is not None and seconds >= limit
        if process.returncode and not is_cut:
            log = "".join(line for _, line in said)
            sys.exit(f"{' '.join(process.args)} failed:\n{log[-3000:]}")
        out.seek(0)
        unit = 1e6 if sys.platform == "darwin" else 1e6 / 1024
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Timing(seconds, cpu_seconds, usage.ru_maxrss / unit, out.read(), is_cut, said)


def factor(words, *more, **variables):
    return timed(sys.executable, "-m", "factor", *words.split(), *more, **variables)


def total(timing, key):
    return sum(row[key] for row in json.loads(timing.output)["totals"])


def print_machine():
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")


def target(name, value, *, at_most=None, at_least=None):
    """Print a figure beside its target, and say whether it was met."""
    met = value <= at_most if at_least is None else value >= at_least
    bound = f"at most {at_most:g}" if at_least is None else f"at least {at_least:g}"
    print(f"{'met   ' if met else 'MISSED'} {name}: {value:,.3f} ({bound})", flush=True)
    return met


def write_prompts(bodies, folder):
    """The requests that factor sent, for a peer to send too."""
    path = Path(folder, "requests.json")
    path.write_text(json.dumps([json.loads(body) for body in bodies]))
    return path


class Server:
    """Answers "1" to every request. It speaks just enough HTTP, so as to cost almost nothing."""

    def __init__(self, latency=0.0, *, keep=False):
        self.latency = latency
        self.bodies = [] if keep else None
        self.calls = 0
        self.first = self.last = 0.0

    @property
    def busy_seconds(self):
        """From the first request to the last reply."""
        return self.last - self.first

    def __enter__(self):
        self.loop = asyncio.new_event_loop()
        starting = self.loop.create_server(lambda: _Http(self), "127.0.0.1", 0, backlog=2048)
        self._listener = self.loop.run_until_complete(starting)
        self.url = f"http://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}/v1"
        self._thread = threading.Thread(target=self.loop.run_forever)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self._listener.close()
        self.loop.close()


def _response(text):
    message = {"role": "assistant", "content": text}
    body = json.dumps(
        {
            "id": "instant",
            "object": "chat.completion",
            "created": 0,
            "model": "instant",
            "choices": [{"index": 0, "message": message, "text": text, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 400, "completion_tokens": 1, "total_tokens": 401},
        }
    )
    head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


_PLAIN = _response("1")
_FOR_DSPY = _response("<answer>\n1\n</answer>")


class _Http(asyncio.Protocol):
    def __init__(self, server):
        self.server = server
        self.buffer = b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.buffer += data
        head, ended, body = self.buffer.partition(b"\r\n\r\n")
        length = head.lower().partition(b"content-length:")[2].partition(b"\r")[0]
        if not ended or len(body) < int(length or 0):
            return
        self.buffer, server = b"", self.server
        server.calls += 1
        server.first = server.first or time.perf_counter()
        if server.bodies is not None:
            server.bodies.append(body)
        response = _FOR_DSPY if b"<answer>" in body else _PLAIN
        if server.latency:
            server.loop.call_later(server.latency, self.reply, response)
        else:
            self.reply(response)

    def reply(self, response):
        self.transport.write(response)
        self.server.last = time.perf_counter()
