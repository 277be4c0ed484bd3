"""Starts `vllm serve`, waits for it, and stops it."""

import asyncio
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from factor.errors import FactorError
from factor.models.served.faults import Fault, printable
from factor.records import Model

if TYPE_CHECKING:
    from factor.models.served.connection import Connection

Options = dict[str, list[str]]  # each flag with its values

SILENCE_SECONDS = 1800.0  # a large download may log nothing for a long time

# These flags affect only where and how fast the model runs, so they are left out of cache keys.
_PLACEMENT = re.compile(
    r"--(host|port|(data|tensor|pipeline)-parallel-.*|distributed-executor-backend|nnodes"
    r"|node-rank|master-(addr|port)|api-server-count|gpu-memory-utilization|download-dir"
    r"|max-num-(seqs|batched-tokens)|enforce-eager|swap-space|.*-log-.*)|-(tp|pp|dp)"
)


def read_options(model: Model) -> Options:
    """Return the `vllm serve` flags and their values, from model settings and `--vllm-args`."""
    own = {"--dtype": model.dtype, "--revision": model.revision, "--max-model-len": model.context}
    options = {flag: [str(value)] for flag, value in own.items() if value}
    values: list[str] | None = None
    for word in model.vllm_args:
        if re.match(r"--?[A-Za-z]", word):
            flag, equals, value = word.partition("=")
            name, dot, key = flag.partition(".")  # vLLM takes _ for - in a flag, but not in a key
            values = options[name.replace("_", "-") + dot + key] = [value] if equals else []
        elif values is None:
            raise FactorError(f"--vllm-args must begin with a flag of `vllm serve`, not {word!r}.")
        else:
            values.append(word)
    for flag, variable in (("--api-key", "VLLM_API_KEY"), ("--hf-token", "HF_TOKEN")):
        if flag in options:
            raise FactorError(
                f"--vllm-args are stored with the run, so {flag} may not be one. Set {variable}."
            )
    return options


def affecting_replies(options: Options) -> Options:
    """Return only the vLLM options that can change a reply, and so belong in cache keys."""
    return {flag: values for flag, values in options.items() if not _PLACEMENT.fullmatch(flag)}


class Server:
    """A `vllm serve` subprocess, run under `guard.py` so that it never outlives factor."""

    def __init__(self, name: str, options: Options, device: str | None) -> None:
        self._name = name
        self._options = options
        self._device = device or ""
        self._guard: subprocess.Popen[bytes] | None = None
        self._healthy = False
        self.log_path = Path()

    async def start(self) -> str:
        """Launch `vllm serve` and return its base URL, without waiting for it to be ready."""
        options = {"--host": ["127.0.0.1"], "--port": [str(_free_port())]} | self._options
        host, port = "".join(options["--host"]), "".join(options["--port"])
        host = "127.0.0.1" if host in ("0.0.0.0", "") else "::1" if host == "::" else host
        if not port.isdecimal() or int(port) > 65535 or _is_taken(host, int(port)):
            # Whatever listens there would be taken for our server.
            raise FactorError(f"vLLM cannot use port {port!r}. Choose another, or leave it out.")
        words = [word for flag, values in options.items() for word in (flag, *values)]
        command = [_find_vllm(), "serve", self._name, *words]
        environment = dict(os.environ)
        if self._device.startswith("cuda:"):
            environment["CUDA_VISIBLE_DEVICES"] = _physical_gpus(self._device.removeprefix("cuda:"))
        with tempfile.NamedTemporaryFile(prefix="factor-vllm-", suffix=".log", delete=False) as log:
            self.log_path = Path(log.name)
            self._guard = subprocess.Popen(
                [sys.executable, "-I", str(Path(__file__).with_name("guard.py")), *command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=environment,
                start_new_session=True,  # Ctrl-C is ours to handle
            )
        return f"http://{f'[{host}]' if ':' in host else host}:{port}/v1"

    async def wait_until_healthy(self, connection: "Connection") -> None:
        """Poll `/health` until it answers, and raise FactorError if the server exits or hangs."""
        assert self._guard is not None
        while self._guard.poll() is None:
            with suppress(Fault):
                await connection.get(f"{connection.root}/health", 5.0)
                self._healthy = True
                return
            if time.time() - self.log_path.stat().st_mtime > SILENCE_SECONDS:
                raise self._failure(f"has been silent for {SILENCE_SECONDS / 60:g} minutes")
            await asyncio.sleep(0.25)
        raise self._failure(f"exited with status {self._guard.returncode} before it was ready")

    async def stop(self) -> None:
        """Stop the server and wait for it to exit. Its log is deleted unless it had failed."""
        guard, self._guard = self._guard, None
        if guard is None or guard.stdin is None:
            return
        ran_well = self._healthy and guard.poll() is None
        guard.stdin.close()
        while guard.poll() is None:
            await asyncio.sleep(0.05)
        if ran_well:
            self.log_path.unlink(missing_ok=True)

    def _failure(self, what: str) -> FactorError:
        """Return an error that says `what` the server did, and quotes the errors in its log."""
        lines = self.log_path.read_text(errors="replace").splitlines()
        # An engine's own error comes first. What follows only says that the engine failed.
        errors = [line for line in lines if re.search(r"\w(Error|Exception): |error: ", line)]
        shown = errors[:1] + errors[1:][-1:] or lines[-3:]
        quoted = "".join(f"  {printable(line)[:400]}\n" for line in shown)
        return FactorError(
            f"`vllm serve {self._name}` {what}:\n{quoted}"
            f"Check the model's name and --vllm-args. The whole log is {self.log_path}"
        )


def _physical_gpus(numbers: str) -> str:
    """Translate comma-separated CUDA device numbers into a value for CUDA_VISIBLE_DEVICES.

    As in torch, `cuda:1` counts among the GPUs that are visible to this process.
    """
    if "CUDA_VISIBLE_DEVICES" not in os.environ:
        return numbers
    visible = [each.strip() for each in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if each]
    if not all(each.isdecimal() and int(each) < len(visible) for each in numbers.split(",")):
        raise FactorError(
            f"There is no device cuda:{numbers}: CUDA_VISIBLE_DEVICES leaves {len(visible)}, "
            "counted from 0."
        )
    return ",".join(visible[int(each)] for each in numbers.split(","))


def _find_vllm() -> str:
    """Return the path of the `vllm` executable, or raise FactorError if it is not installed."""
    found = shutil.which("vllm", path=str(Path(sys.executable).parent)) or shutil.which("vllm")
    if found is None or os.name != "posix":
        raise FactorError(
            "vLLM is not installed here. Install it with `pip install 'factor-llm[vllm]'`, put "
            "`vllm` on the PATH, or give a running server's --base-url."
        )
    return found


def _free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


def _is_taken(host: str, port: int) -> bool:
    """Return whether something is already listening on this host and port."""
    try:
        socket.create_connection((host, port), timeout=1).close()
    except OSError:
        return False
    return True
