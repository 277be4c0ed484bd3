"""Prices, and token counts made without the server."""

import asyncio
import threading

import pytest
from scripted_server import ScriptedServer, reply
from served_support import Client

from factor.models.served import tokens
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


def test_a_vocabulary_that_never_loads_gives_an_estimate(monkeypatch):
    monkeypatch.setattr(tokens, "LOAD_SECONDS", 0.05)
    done = threading.Event()
    assert asyncio.run(tokens.Vocabulary(done.wait).count("1 + 1")) == TokenCount(4, exact=False)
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
