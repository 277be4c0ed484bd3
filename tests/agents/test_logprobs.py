"""`--logprobs`, on servers and simulated models. `hf/` is among the local models' tests."""

from math import log

import pytest
from aiohttp import web
from scripted_server import ScriptedServer, reply

import factor
from factor.models.scoring import Branches


def topped(chances):
    top = [{"token": token, "logprob": log(chance)} for token, chance in chances.items()]

    def script(call):
        body = reply(call, "**1**")
        if call.body.get("logprobs"):
            places = [{"token": token, "top_logprobs": top} for token in ("**", "1")]
            body["choices"][0]["logprobs"] = {"content": places}
        return body

    return script


def solved(server, provider="openai", **options):
    model = f"{provider}/m@{server.url}"
    return factor.run(input=["1*1"], agent="direct", logprobs=True, model=model, **options)


@pytest.mark.parametrize("provider", ["openai", "llamacpp", "ollama"])
@pytest.mark.parametrize(
    ("chances", "wanted"),
    [
        ({"1": 0.5, " 1": 0.1, "0": 0.2, "The": 0.1}, 0.75),
        ({"1": 0.9, "The": 0.05}, None),
        ({"0": 0.9, "The": 0.05}, None),
        ({"1": 0.9, "The": 0.05, "It": 1e-7}, 1),
    ],
)
def test_a_value_that_is_not_among_the_top_tokens_is_unknown(provider, chances, wanted):
    with ScriptedServer(topped(chances)) as server:
        result = solved(server, provider)
    assert result.rows[0].p_correct == (wanted and pytest.approx(wanted, abs=1e-3))
    assert ("known for only 0 of 1" in " ".join(str(result).split())) == (wanted is None)
    assert factor.replay().rows[0].p_correct == result.rows[0].p_correct


def test_a_stored_answer_is_not_asked_again_and_nor_is_a_score_for_each_repeat():
    with ScriptedServer(topped({"1": 0.6, "0": 0.4})) as server:
        options = {"temperature": 1, "repeats": 3}
        factor.run(input=["1*1"], agent="direct", model=f"openai/m@{server.url}", **options)
        assert solved(server, **options).rows[0].calls_sent == 1


def test_vllm_is_asked_for_the_very_tokens_without_losing_its_prefix_cache():
    async def tokenize(request):
        return web.json_response({"tokens": list((await request.json())["prompt"].encode())})

    def script(call):
        if not isinstance(call.body["prompt"], list):
            return "1"
        assert bytes(call.body["prompt"]).endswith(b"1*1) = ") and "echo" not in call.body
        top = {
            f"token_id:{id}": log({48: 0.01, 49: 0.03}[id]) for id in call.body["logprob_token_ids"]
        }
        choice = {"text": "x", "logprobs": {"tokens": ["token_id:7"], "top_logprobs": [top]}}
        return {"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 1}}

    with ScriptedServer(script, routes={"/tokenize": tokenize}) as server:
        model = factor.Model(f"vllm/m@{server.url}", format="completion")
        (row,) = factor.run(input=["1*1"], agent="direct", logprobs=True, model=model).rows
    assert row.p_correct == pytest.approx(0.75)


def test_a_candidate_that_begins_another_keeps_only_its_own_share():
    branches = Branches([[9, 1], [9, 1, 0], [9, 2]])
    found = {(9,): {1: log(0.8), 2: log(0.2)}, (9, 1): {0: log(0.25)}}
    assert branches.logprobs(found).values == pytest.approx([log(0.6), log(0.2), log(0.2)])


def test_choices_are_scored_and_the_request_does_not_depend_on_the_label():
    question = {"question": "Which is blue?", "choices": ["grass", "sky", "coal"]}
    with ScriptedServer(topped({"A": 0.1, "B": 0.6, "C": 0.1})) as server:
        for label, wanted in (("B", 0.75), ("A", 0.125)):
            rows, model = [question | {"answer": label}], f"openai/m@{server.url}"
            result = factor.run("questions", input=rows, agent="direct", logprobs=True, model=model)
            assert result.rows[0].p_correct == pytest.approx(wanted)
    assert len(server.calls) == 2


def test_it_is_compared_in_pairs_as_a_continuous_metric(cli):
    models = ["a=sim/noisy:0.05", "b=sim/noisy:0.15"]
    result = factor.run(
        "nested-strict", n=20, model=models, logprobs=True, agent=["direct", "multistep"]
    )
    assert [row.p_correct is None for row in result.totals] == [False, True] * 2
    (found,) = (e for e in result.comparisons if e.metric == "p_correct" and e.depth is None)
    assert found.verdict == "a is better" and found.interval[1] - found.interval[0] < 0.2
    assert cli("compare", "latest", "--metric", "p_correct").code == 0
    assert (
        factor.dry_run("nested-strict", n=3, model="sim/random", logprobs=True).rows[0].calls == 6
    )


@pytest.mark.parametrize(
    ("task", "options", "words"),
    [
        ("nested-arithmetic", {}, "no bound on its values"),
        ("questions", {"input": ["Who wrote it?"]}, "lists no choices"),
        ("nested", {"agent": "multistep"}, "needs an agent such as direct"),
        ("nested", {"model": "anthropic/claude-opus-5"}, "its API does not return logprobs"),
    ],
)
def test_where_it_cannot_be_had_the_reason_is_given(task, options, words):
    with pytest.raises(factor.FactorError, match=words):
        factor.run(task, logprobs=True, **{"model": "openai/m@http://127.0.0.1:1/v1"} | options)


def test_a_server_that_sends_none_stops_the_run():
    with ScriptedServer() as server, pytest.raises(factor.FactorError, match="server sent none"):
        solved(server)
