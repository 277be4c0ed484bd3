"""Whose replies a run may use, and what must never be printed or stored."""

import json
import resource
import sqlite3
from contextlib import closing

import pytest
from scripted_server import Raw, ScriptedServer, reply
from served_commands import finish, start, store

import factor as api

DIRECT = "run nested --agent direct --k 2 --json --model openai/test"


def test_one_server_is_served_only_its_own_replies_and_replicas_share_all(factor):
    with ScriptedServer(lambda _: "1") as a, ScriptedServer(lambda _: "0") as b:
        both = factor(DIRECT, "--base-url", a.url, "--base-url", b.url)
        assert factor("replay latest --json").results == both.results
        assert factor(DIRECT, "--base-url", b.url, "--base-url", a.url).total("calls_sent") == 0
        first = {"1": len(a.calls), "0": len(b.calls)}
        for server, says in ((a, "1"), (b, "0")):
            assert factor(DIRECT, "--base-url", server.url).total("calls_sent") == 20 - first[says]
            assert {each.predicted for each in api.load().attempts()} == {says}


def test_replicas_that_an_older_store_merged_keep_their_replies_but_not_for_one_alone(
    factor, tmp_path
):
    with ScriptedServer() as a, ScriptedServer() as b, ScriptedServer() as c:
        factor(DIRECT, "--base-url", a.url)
        with closing(sqlite3.connect(store(tmp_path))) as sql, sql:
            merged = json.dumps(dict.fromkeys((a.url, b.url, c.url), a.url))
            sql.execute(
                "INSERT INTO memory VALUES ('openai/test=openai/test', 'replicas', ?)", [merged]
            )
        assert factor(DIRECT, "--base-url", b.url, "--base-url", c.url).total("calls_sent") == 0
        assert factor(DIRECT, "--base-url", b.url).total("calls_sent") == 20


@pytest.mark.slow
@pytest.mark.parametrize("hard", [256, 4096])
def test_three_replicas_work_with_256_open_files(tmp_path, hard):
    servers = [ScriptedServer(latency=0.3) for _ in range(3)]
    with servers[0], servers[1], servers[2]:
        urls = [word for each in servers for word in ("--base-url", each.url)]
        process = start(tmp_path, DIRECT.replace("openai", "vllm"), "--n", 400, *urls)
        resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (256, hard))
        ended = finish(process)
    assert (ended.code, ended.total("calls_sent"), "failing" in ended.said) == (0, 400, False)


@pytest.mark.parametrize(
    "words",
    [
        "--base-url u:HUSH@host/v1",
        "--base-url http://u:HUSH/x@host/v1",
        "--base-url http://u:HUSH/v1",
        "--base-url host/v1?key=HUSH",
        "--model openai/m@u:HUSH@host/v1",
        "--model m@http://u:HUSH@host/v1",
        "--base-url http://127.0.0.1:1/v1 --extra api_key=HUSH",
        '--base-url http://127.0.0.1:1/v1 --extra {"headers":{"X-Api-Key":"HUSH"}}',
        '--base-url http://127.0.0.1:1/v1 --extra {"api_key":HUSH',
    ],
)
def test_a_secret_in_the_wrong_place_is_refused_and_not_repeated(factor, tmp_path, words):
    assert "HUSH" not in factor(f"{DIRECT} {words}", code=2).said
    assert not any(b"HUSH" in each.read_bytes() for each in tmp_path.glob("runs/*"))


@pytest.mark.parametrize("slash", ["/", "\\/", "\\u002F", "%2f"])
def test_a_key_that_the_server_echoes_is_not_stored(factor, tmp_path, monkeypatch, slash):
    monkeypatch.setenv("MY_KEY", key := "first/HUSH/0123456789")

    def script(call):
        return Raw(json.dumps(reply(call, f"{key} 1")).replace("/", slash))

    with ScriptedServer(script) as server:
        factor(DIRECT, "--base-url", server.url, "--api-key-env", "MY_KEY", "--n", 1)
    assert not any(b"HUSH" in each.read_bytes() for each in tmp_path.glob("runs/*"))
