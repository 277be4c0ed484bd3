"""No paid call is lost: faults of the server, the process and the disk, through the command."""

import asyncio
import json
import random
import resource
import signal
import sqlite3
from contextlib import closing

import fake_vllm
import pytest
from scripted_server import FAULTS, HANG, ScriptedServer, error
from served_commands import coin, finish, start, store, stored_calls, wait_until
from served_support import free_port

from factor import list_runs, load

pytestmark = pytest.mark.slow

ALL_AGENTS = "run nested --depth 3 --k 2 --n 16 --json --model openai/test --base-url"
DIRECT = (
    "run nested --agent direct --k 2 --n 60 --concurrency 4 --json --model openai/test --base-url"
)


def test_a_third_of_requests_failing_gives_the_clean_results_and_so_does_replay(factor):
    chance = random.Random(0)

    def flaky(call):
        if call.number == 5:
            return HANG
        return chance.choice([*FAULTS.values()]) if chance.random() < 1 / 3 else coin(call)

    with ScriptedServer(coin) as good, ScriptedServer(flaky) as bad:
        clean = factor(ALL_AGENTS, good.url)
        rough = factor(ALL_AGENTS, bad.url, "--timeout", 1)
    assert len(bad.calls) > 1.2 * len(good.calls)
    assert rough.results == clean.results
    assert clean.total("calls_sent") == len(good.calls)
    replayed = factor("replay latest --json")
    assert (replayed.results, replayed.total("calls_sent")) == (clean.results, 0)


@pytest.mark.parametrize(("sign", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_after_a_signal_only_calls_in_flight_are_sent_again(factor, tmp_path, sign, code):
    with ScriptedServer(lambda call: HANG if 30 <= call.number < 34 else coin(call)) as server:
        process = start(tmp_path, DIRECT, server.url)
        wait_until(lambda: len(server.calls) == 34, process)
        process.send_signal(sign)
        assert finish(process).code == code
        assert stored_calls(tmp_path) == 30
        assert factor(DIRECT, server.url).total("calls_sent") == 30
    assert len(server.calls) == 64


def test_a_spent_quota_stops_the_run_and_shows_no_key(factor, tmp_path, monkeypatch):
    key = "sk-live-0123456789abcdef"
    monkeypatch.setenv("MY_KEY", key)
    spent = error(429, f"{key} is out of credit.", type="insufficient_quota")
    with ScriptedServer(lambda call: "1" if call.number < 20 else spent) as server:
        stopped = factor(DIRECT, server.url, "--api-key-env", "MY_KEY", code=2)
    assert "Add credit" in stopped.said
    assert len(server.calls) <= 24 and stored_calls(tmp_path) == 20
    written = b"".join(path.read_bytes() for path in store(tmp_path).parent.iterdir())
    assert key not in stopped.said and key.encode() not in written


def test_failed_calls_are_holes_that_the_next_run_fills(factor):
    with ScriptedServer(lambda call: error(400) if call.number in (9, 19) else "1") as server:
        (row,) = factor(DIRECT, server.url, code=1).totals
        assert row["outcomes"]["error"] == 2 and "incomplete" in row["flags"]
        assert factor(DIRECT, server.url).total("calls_sent") == 2


def test_no_server_and_no_key_are_named_and_leave_no_run(factor, impatient):
    url = f"http://127.0.0.1:{free_port()}/v1"
    assert f"Cannot reach {url}" in factor(DIRECT, url, code=2).said
    assert "set NO_SUCH_KEY" in factor(DIRECT, url, "--api-key-env", "NO_SUCH_KEY", code=2).said
    assert list_runs() == []


def test_a_run_goes_on_where_its_server_went_down(factor, impatient):
    async def dying(call):
        if call.number == 20:
            await server.go_down()
        return coin(call)

    with ScriptedServer(dying) as server:
        cut_short = factor(DIRECT, server.url, code=1)
    assert "retry the failed calls" in cut_short.said
    with ScriptedServer(coin, port=server.port) as server:
        resumed = factor(DIRECT, server.url)
        assert 37 <= len(server.calls) == 60 - cut_short.total("calls_sent") <= 44
        assert resumed.results == factor(DIRECT, server.url, "--fresh").results


def test_one_models_bad_key_stops_the_calls_of_the_other(factor):
    async def refusing(call):
        while not good.calls:
            await asyncio.sleep(0.01)
        return error(401)

    with ScriptedServer(latency=0.2) as good, ScriptedServer(refusing) as bad:
        models = f"--model a=openai/test@{good.url} --model b=openai/test@{bad.url}"
        assert "wants a key" in factor(f"run nested --agent direct --n 60 {models}", code=2).said
    assert len(bad.calls) == 1 and len(good.calls) < 60


def test_a_full_disk_stops_the_run_and_keeps_what_was_stored(factor, tmp_path):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    with ScriptedServer(lambda call: "1" + " " * 10_000) as server:
        full = finish(start(tmp_path, DIRECT, server.url, preexec_fn=little_room))
        assert full.code == 2 and "disk may be full" in full.said
        kept = stored_calls(tmp_path)
        assert 0 < kept < 60 and len(server.calls) <= kept + 1 + 4
        assert factor(DIRECT, server.url).total("calls_sent") == 60 - kept


def test_four_processes_share_one_new_store(tmp_path):
    with ScriptedServer(coin, latency=0.02) as server:
        started = [start(tmp_path, DIRECT, server.url, "--seed", each // 2) for each in range(4)]
        ended = [finish(process) for process in started]
    assert [each.code for each in ended] == [0] * 4, [each.err for each in ended]
    assert ended[0].results == ended[1].results != ended[2].results == ended[3].results
    assert stored_calls(tmp_path) == len(server.calls)


def test_a_damaged_or_newer_store_is_refused_and_left_untouched(factor, tmp_path):
    path = store(tmp_path)
    factor("run nested --model sim/oracle")
    good = path.read_bytes()
    with closing(sqlite3.connect(path)) as sql:
        sql.execute("PRAGMA user_version = 999")
    cases = [
        (path.read_bytes(), "newer factor"),
        (good[:8192] + b"\xff" * 8192 + good[16384:], "damaged"),
        (good[: len(good) // 2], "damaged"),
        (b"Some notes.\n" * 50, "damaged"),
    ]
    with ScriptedServer() as server:
        for content, message in cases:
            path.write_bytes(content)
            assert message in factor(DIRECT, server.url, code=2).said
            assert path.read_bytes() == content
    assert not server.calls


def test_two_models_keep_their_own_keys_options_and_replies(factor, monkeypatch):
    monkeypatch.setenv("KEY_B", "key-of-b")
    with ScriptedServer(lambda call: "1") as a, ScriptedServer(lambda call: "0") as b:
        factor(
            f"run nested --agent direct --n 6 --model a=openai/same@{a.url} "
            f"--model b=openai/same@{b.url} --api-key-env b=KEY_B --format a=completion "
            '--extra b={"seed":7}',
        )
    sent = [
        {(call.path, call.headers.get("authorization"), call.body.get("seed")) for call in calls}
        for calls in (a.calls, b.calls)
    ]
    assert sent == [
        {("/v1/completions", None, None)},
        {("/v1/chat/completions", "Bearer key-of-b", 7)},
    ]
    assert {(each.model, each.predicted) for each in load().attempts()} == {("a", "1"), ("b", "0")}


@pytest.mark.parametrize("sign", [signal.SIGKILL, signal.SIGINT])
def test_a_started_vllm_does_not_outlive_factor(tmp_path, monkeypatch, sign):
    record = fake_vllm.install(tmp_path, monkeypatch)
    process = start(tmp_path, "run nested --model vllm/test --vllm-args=--never-ready")
    wait_until(lambda: record.exists() and record.read_text(), process)
    process.send_signal(sign)
    finish(process)
    pids = json.loads(record.read_text())["pids"]
    wait_until(lambda: not any(map(fake_vllm.is_running, pids)))
