"""Prices, and token counts made without the server."""

import asyncio
import threading
from datetime import UTC, datetime

import pytest
from scripted_server import ScriptedServer, error, reply
from served_support import Client, ask, request, requests

from factor.models.served import prices, tokens
from factor.records import TokenCount

URL = "http://127.0.0.1:1/v1"


def test_a_listed_model_has_its_list_price_and_half_of_it_in_a_batch():
    assert Client(URL, spec="openai/gpt-4o-mini").backend().cost(10**6, 10**6) == 0.75
    assert Client(URL, spec="openai/gpt-4o-mini", batch=True).backend().cost(10**6, 0) == 0.075


@pytest.mark.parametrize("spec", ["openai/mine", "vllm/gpt-4o", "ollama/llama3", "openrouter/a/b"])
def test_an_unknown_price_is_not_zero(spec):
    assert Client(URL, spec=spec).backend().cost(1000, 1000) is None


def test_the_users_price_wins():
    assert Client(URL, spec="openai/gpt-4o-mini", price=(1, 2)).backend().cost(10**6, 10**6) == 3


def test_cached_input_is_cheaper_and_the_worst_case_allows_for_writing_the_cache():
    usage = {"prompt_tokens": 2000, "prompt_tokens_details": {"cached_tokens": 1000}}
    with ScriptedServer(lambda call: reply(call, "1", usage=usage)) as server:
        cost = Client(server, spec="openai/gpt-4o-mini").ask().cost
    assert cost == pytest.approx((1000 * 0.15 + 1000 * 0.075 + 0.6) / 1e6)
    backend = Client(URL, spec="openai/gpt-6-luna").backend()
    assert backend.cost(2000, 0, worst=True) == pytest.approx(1.25 * backend.cost(2000, 0))


def test_openrouters_own_figure_is_used():
    with ScriptedServer(lambda call: reply(call, "1", usage={"cost": 0.25})) as server:
        assert Client(server, spec="openrouter/a/b").ask().cost == 0.25


@pytest.mark.parametrize(("price", "cost"), [((0, 1), 0.25), ((0, 1e6), 1)])
def test_the_larger_of_the_users_price_and_the_stated_cost_counts(price, cost):
    with ScriptedServer(lambda call: reply(call, "1", usage={"cost": 0.25})) as server:
        assert Client(server, spec="openrouter/a/b", price=price).ask().cost == cost


def test_too_low_a_price_does_not_lift_the_cap(factor):
    usage = {"cost": 0.001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.009}}
    with ScriptedServer(lambda call: reply(call, "1", usage=usage), latency=0.01) as server:
        run = f"run nested --agent direct --n 100 --json --model openrouter/a/b@{server.url}"
        ended = factor(run, "--price", "0.01,0.01", "--max-cost", 0.055, code=1)
    assert (len(server.calls), ended.total("spent")) == (5, pytest.approx(0.05))


def test_the_list_price_is_set_aside_where_the_service_will_charge_it():
    def worst(**options):
        backend = Client(URL, spec="openrouter/openai/gpt-4o-mini", **options).backend()
        return backend.cost(1000, 1000, worst=True)

    assert worst(price=(0, 0)) == worst() > 0


def test_a_call_has_the_price_of_its_hour(monkeypatch):
    async def at(hour, backend):
        minute = datetime(2026, 12, 29, hour, 30, tzinfo=UTC).timestamp() // 60
        monkeypatch.setattr(prices, "_minute", lambda: minute)
        got = await ask(backend, request())
        return got.cost, backend.cost(got.tokens_in, got.tokens_out, worst=True)

    async def work(backend):
        return [await at(hour, backend) for hour in (0, 2, 12)]

    with ScriptedServer() as server:
        before, peak, after = Client(server, spec="deepseek/deepseek-v4-pro").run(work)
    assert peak[0] == pytest.approx(2 * before[0]) == pytest.approx(2 * after[0])
    assert before[1] == peak[1] > after[1]  # a call that begins before the peak may end in it


def breakpoints(call):
    turns = call.body.get("messages") or call.body["input"]
    return [(turn["role"], *turn["content"]) for turn in turns if isinstance(turn["content"], list)]


@pytest.mark.parametrize("kind", ["text", "input_text"])
@pytest.mark.parametrize("name", ["gpt-5.6-sol", "gpt-6-luna"])
def test_the_cache_breakpoint_is_on_the_last_example(name, kind):
    def script(call):
        if kind == "input_text" and "messages" in call.body:
            return error(404, "This model is only supported in v1/responses.")
        return "1"

    with ScriptedServer(script) as server:
        Client(server, spec=f"openai/{name}", concurrency=1).ask_all(requests(2))
    first, second = server.calls[-2:]
    part = {"type": kind, "text": "(1*0) =", "prompt_cache_breakpoint": {"mode": "explicit"}}
    assert breakpoints(first) == breakpoints(second) == [("user", part)]
    assert first.body["prompt_cache_key"] == second.body["prompt_cache_key"]
    assert first.body["prompt_cache_options"] == {"mode": "explicit"}


@pytest.mark.parametrize("name", ["gpt-5.5", "gpt-4o", "gpt-oss-20b", "gpt-35-turbo"])
def test_other_models_get_no_breakpoint(name):
    with ScriptedServer() as server:
        Client(server, spec=f"openai/{name}").ask()
    assert "prompt_cache" not in str(server.calls[0].body)


@pytest.mark.parametrize("words", ["Unknown parameter: 'prompt_cache_breakpoint'.", "Bad request."])
def test_a_proxy_that_refuses_the_breakpoint_is_asked_without(words):
    with ScriptedServer(lambda call: error(400, words) if breakpoints(call) else "1") as server:
        got = Client(server, spec="openai/gpt-6-luna").ask(request(thinking=False))
    assert (got.text, got.flags, server.calls[-1].body["reasoning_effort"]) == ("1", (), "none")
    assert "prompt_cache" not in str(server.calls[-1].body)


def test_a_vocabulary_that_never_loads_gives_an_estimate(monkeypatch):
    monkeypatch.setattr(tokens, "LOAD_SECONDS", 0.05)
    done = threading.Event()
    assert asyncio.run(tokens.TokenCounter(done.wait).count("1 + 1")) == TokenCount(4, exact=False)
    done.set()


def test_tiktoken_counts_exactly_only_for_names_that_it_knows(monkeypatch):
    import tiktoken

    ranks = {bytes([byte]): byte for byte in range(256)}
    encoding = tiktoken.Encoding(
        "bytes", pat_str=r".", mergeable_ranks=ranks, special_tokens={"<|endoftext|>": 256}
    )
    monkeypatch.setattr(tiktoken, "get_encoding", lambda name: encoding)
    monkeypatch.delenv("FACTOR_NO_TIKTOKEN")
    assert tokens.tiktoken_counter("gpt-4o")("<|endoftext|>") == TokenCount(13, exact=True)
    assert not tokens.tiktoken_counter("gpt-99-new")("1").exact
