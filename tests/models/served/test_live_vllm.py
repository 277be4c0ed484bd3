"""All four default agents on real vLLM. Opt in with FACTOR_TEST_VLLM=1, and `vllm` on the PATH.

vLLM's engine listens on all interfaces, so download the model first, and then, as root:

    export VLLM_CPU_KVCACHE_SPACE=2 VLLM_CPU_OMP_THREADS_BIND=nobind VLLM_HOST_IP=127.0.0.1
    export GLOO_SOCKET_IFNAME=lo VLLM_NO_USAGE_STATS=1 HF_HUB_OFFLINE=1 FACTOR_TEST_VLLM=1
    unshare -n sh -c 'ip link set lo up; pytest tests/models/served/test_live_vllm.py'
"""

import os
import subprocess
import time
import urllib.request
from contextlib import suppress

import pytest
from served_support import free_port

pytestmark = pytest.mark.skipif(
    not os.environ.get("FACTOR_TEST_VLLM"), reason="set FACTOR_TEST_VLLM=1 to run real vLLM"
)

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
ARGUMENTS = "--dtype float32 --max-model-len 2048 --enforce-eager"
RUN = f"run nested --depth 2 --k 3 --n 4 --json --model vllm/{NAME}"


def run_all_agents(factor, *options):
    ended = factor(RUN, *options)
    rows = {row["agent"]: row for row in ended.totals}
    assert rows.keys() == {"direct", "direct-padded", "multistep", "recursive"}
    for row in rows.values():
        assert row["n"] == 4 and row["calls_sent"] and row["tokens_out"]
        assert not {"padding estimated", "tokens estimated"} & set(row["flags"])
        assert row["outcomes"].get("correct") or row["outcomes"].get("wrong")
    assert factor(RUN, *options).total("calls_sent") == 0
    return ended


def test_started_by_factor(factor):
    port = free_port()
    ran = run_all_agents(factor, f"--vllm-args={ARGUMENTS} --port {port}")
    assert not is_healthy(port)
    assert factor("replay latest --json").results == ran.results


def test_attached(factor, tmp_path):
    port = free_port()
    command = f"vllm serve {NAME} --host 127.0.0.1 --port {port} {ARGUMENTS}"
    with (tmp_path / "vllm.log").open("w") as log:
        server = subprocess.Popen(command.split(), stdout=log, stderr=log)
    try:
        while not is_healthy(port):
            assert server.poll() is None, (tmp_path / "vllm.log").read_text()[-2000:]
            time.sleep(1)
        url = f"http://127.0.0.1:{port}"
        run_all_agents(factor, "--base-url", url)
        ran = run_all_agents(factor, "--base-url", url, "--format", "completion")
    finally:
        server.terminate()
        server.wait()
    assert factor("replay latest --json").results == ran.results


def is_healthy(port):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError), direct.open(f"http://127.0.0.1:{port}/health", timeout=5):
        return True
    return False
