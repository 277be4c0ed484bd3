"""Retries, rate limits, replicas, and when to give up."""

import asyncio
import random
import time
from email.utils import formatdate

import pytest
from scripted_server import FAULTS, HANG, ScriptedServer, error
from served_support import Client, free_port, requests

from factor.errors import FactorError, ServiceError
from factor.models.served.faults import retry_after
from factor.models.served.pool import TIMEOUTS, TRIES

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("each_transport")]


def echo(call):
    return call.body["messages"][-1]["content"].split()[0]


def texts(replies):
    return [each.text for each in replies]


def questions(count):
    return [each.question for each in requests(count)]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried(fault, impatient):
    with ScriptedServer(lambda call: FAULTS[fault] if call.number < 2 else "1") as server:
        assert Client(server).ask().text == "1"
    assert len(server.calls) == 3


def test_a_third_of_all_requests_failing_loses_nothing(impatient):
    chance = random.Random(0)

    def script(call):
        return chance.choice([*FAULTS.values()]) if chance.random() < 1 / 3 else echo(call)

    with ScriptedServer(script) as server:
        assert texts(Client(server).ask_all(requests(300))) == questions(300)


def test_a_request_that_hangs_is_sent_again_but_not_for_ever(impatient):
    with ScriptedServer(lambda call: "1" if call.number == 1 else HANG) as server:
        client = Client(server, timeout=0.3)
        assert client.ask().text == "1"
        assert "no reply in 0.3 s" in str(client.ask())
    assert len(server.calls) == 2 + TIMEOUTS


def test_retry_after_is_obeyed():
    limited = error(429, headers={"retry-after": "0.4"})
    with ScriptedServer(lambda call: "1" if call.number else limited) as server:
        Client(server).ask_all(requests(5))
    assert server.calls[1].time - server.calls[0].time >= 0.4


def test_retry_after_in_each_form():
    assert retry_after({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert 28 < retry_after({"retry-after": formatdate(time.time() + 30, usegmt=True)}) <= 30
    assert retry_after({"retry-after": "-1"}) == 0
    assert [retry_after({"retry-after": bad}) for bad in ("soon", "nan", "inf")] == [None] * 3


def test_concurrency_is_reached_and_never_passed():
    with ScriptedServer(latency=0.2) as server:
        Client(server, concurrency=150).ask_all(requests(320))
    assert 100 < server.peak <= 150


def test_concurrency_falls_to_what_the_server_bears(impatient):
    def script(call):
        return error(429) if call.in_flight > 4 else echo(call)

    with ScriptedServer(script, latency=0.01) as server:
        assert texts(Client(server, concurrency=64).ask_all(requests(300))) == questions(300)
    late = server.calls[-150:]
    assert sum(call.in_flight > 4 for call in late) < 60


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (error(401), "--api-key-env"),
        (error(402), "Add credit"),
        (error(429, type="insufficient_quota"), "Add credit"),
        (error(429, code="project_spend_limit_exceeded"), "Add credit"),
        (error(200, code=402), "Add credit"),
        (error(404, code="model_not_found"), "no such model"),
        (error(429, headers={"retry-after": "7200"}), "pause of 7200 s"),
    ],
)
def test_a_fault_that_will_not_pass_stops_the_run_at_once(answer, message):
    with ScriptedServer(lambda call: answer) as server, pytest.raises(FactorError, match=message):
        Client(server, concurrency=1).ask_all(requests(50))
    assert len(server.calls) == 1


@pytest.mark.parametrize("provider", ["openai", "vllm", "llamacpp", "ollama"])
def test_a_server_that_is_down_at_the_start_is_named(provider, impatient):
    url = f"http://127.0.0.1:{free_port()}/v1"
    with pytest.raises(FactorError, match=f"Cannot reach {url}.*Start the server"):
        Client(url, spec=f"{provider}/test").ask_all(requests(5))


def test_a_server_that_stays_broken_is_not_tried_in_full_for_every_call(impatient):
    with ScriptedServer(lambda call: "1" if call.number < 10 else error(500)) as server:
        replies = Client(server, concurrency=4).ask_all(requests(200))
    assert sum(isinstance(each, ServiceError) for each in replies) == 190
    assert len(server.calls) < 190 * TRIES


def test_one_bad_prompt_does_not_stop_the_others(impatient):
    def script(call):
        return {"q3": error(500), "q5": error(400, "Odd.")}.get(echo(call), "1")

    with ScriptedServer(script, latency=0.01) as server:
        replies = Client(server, concurrency=2).ask_all(requests(150))
    assert [at for at, each in enumerate(replies) if isinstance(each, ServiceError)] == [3, 5]


def test_replicas_share_the_load_and_one_may_die(impatient):
    def dying(call):
        if call.number == 20:
            asyncio.get_running_loop().create_task(first.go_down())
        return echo(call)

    with ScriptedServer(dying, latency=0.01) as first, ScriptedServer(echo, latency=0.01) as second:
        client = Client(first, second, concurrency=8)
        assert texts(client.ask_all(requests(200))) == questions(200)
    assert 20 < len(first.calls) < 100
    assert client.said(f"{first.url} is failing") == 1


def test_a_replica_that_is_down_from_the_start_is_passed_over():
    with ScriptedServer(echo) as server:
        client = Client(f"http://127.0.0.1:{free_port()}/v1", server)
        assert texts(client.ask_all(requests(20))) == questions(20)
