"""Thinking as a setting, and the place of filler, on servers."""

import pytest
from scripted_server import ScriptedServer, reply

import factor


def run_on(script, model, **options):
    with ScriptedServer(script) as server:
        models = [f"{each}@{server.url}" for each in model.split()]
        result = factor.run(
            **{"input": ["(1*1)*(0+1)"], "agent": "direct", "model": models} | options
        )
    return result, server.calls


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "fields"),
    [
        ("vllm/m", {"thinking_token_budget": 2000}),
        ("llamacpp/m", {"reasoning_budget_tokens": 2000}),
        ("openrouter/a/b", {"reasoning": {"max_tokens": 2000}}),
        ("anthropic/claude-haiku-4-5", {"thinking": {"type": "enabled", "budget_tokens": 2000}}),
    ],
)
def test_a_budget_goes_in_each_services_own_field_and_0_asks_for_no_thinking(model, fields):
    def script(call):
        return reply(call, "1", reasoning="So 1 * 1 = 1." * (fields.items() <= call.body.items()))

    result, calls = run_on(script, model, sweep="thinking_budget=0,2000")
    assert [(row.correct, bool(row.tokens_thinking)) for row in result.rows] == [
        (1, False),
        (1, True),
    ]
    assert 2000 < max(call.cap for call in calls) < 3000


def test_working_in_the_open_and_thinking_past_the_budget_are_not_credited_to_it():
    worked, _ = run_on(
        lambda c: reply(c, "1*1 = 1\n0+1 = 1\nSo it is 1.", reasoning="Hm."),
        "vllm/a",
        thinking_budget=8,
    )
    assert worked.rows[0].outcomes["reasoned"] == 1
    usage = {"completion_tokens": 400}
    long, _ = run_on(
        lambda c: reply(c, "1", usage=usage, reasoning="Hm. " * 200), "vllm/b", thinking_budget=8
    )
    assert "well past its budget" in " ".join(str(long).split())


@pytest.mark.parametrize("options", [{"agent": "multistep:thinking=true"}, {"thinking_budget": 99}])
def test_asking_for_thinking_and_getting_none_is_reported(options):
    result, _ = run_on(lambda call: "1", "vllm/m", **options)
    assert "did not think" in result.rows[0].flags
    assert "there was none in 1 of 1 attempts" in " ".join(str(result).split())


def test_the_place_of_filler_is_shown_and_two_places_are_not_paired_in_silence(cli):
    result, _ = run_on(lambda call: "1", "vllm/m openai/m", agent="direct-padded")
    assert [row.filler_in for row in result.rows] == ["reply", "user"]
    assert "different experiments" in cli("compare", "latest").words
    assert [row.filler_in for row in factor.replay().rows] == ["reply", "user"]
    result, calls = run_on(
        lambda call: "1", "vllm/m openai/m", agent="direct-padded:filler_in=user"
    )
    assert [row.filler_in for row in result.rows] == ["user", "user"]
    assert {call.body["messages"][-1]["role"] for call in calls} == {"user"}
    assert "different experiments" not in cli("compare", "latest").words
