"""What models do without saying so: sample, think unseen, loop, or close a prefilled turn."""

import pytest
from aiohttp import web
from scripted_server import ScriptedServer, error, reply
from served_support import Client, request

from factor.checking.thinking import thinking_flags
from factor.errors import FactorError
from factor.models.served import backend
from factor.models.served.providers import PROVIDERS

URL = "http://127.0.0.1:1/v1"
DIRECT = request(thinking=False)


def asked(script, spec, question=None, **options):
    with ScriptedServer(script) as server:
        return Client(server, spec=spec, **options).ask(question), server.calls


def counting(tokens, text="1"):
    return lambda call: reply(call, text, usage={"completion_tokens": tokens})


@pytest.mark.parametrize(
    ("spec", "samples"),
    [
        ("gemini/gemini-3.5-flash", True),
        ("gemini/models/gemini-4-pro", True),
        ("gemini/gemini-flash-latest", True),
        ("openrouter/google/gemini-3.8-flash", True),
        ("openai/gemini-3.6-flash", True),
        ("gemini/gemini-2.5-flash", False),
        ("gemini/gemini-3-flash-preview", False),
        ("gemini/gemini-3.1-pro", False),
        ("vllm/someone/gemini-4-distilled", False),
    ],
)
@pytest.mark.parametrize("extra", [{}, {"temperature": 0}])
def test_a_model_that_ignores_the_temperature_is_sampled(spec, samples, extra):
    assert Client(URL, spec=spec, extra=extra).backend().is_stochastic(DIRECT.sampling) == samples


def test_such_a_models_replies_are_not_shared_and_are_paid_for_once(factor):
    with ScriptedServer() as server:
        run = f"run nested --agent recursive --n 8 --json --model gemini/gemini-4-pro@{server.url}"
        (row,) = factor(run).totals
        assert factor(run).total("calls_sent") == 0
    assert row["calls"] == len(server.calls) > 10
    assert "parameter dropped" in row["flags"]


@pytest.mark.parametrize("agent", ["direct", "recursive"])
def test_a_reply_that_was_stored_as_greedy_serves_one_sample(factor, monkeypatch, agent):
    with ScriptedServer() as server:
        run = f"run nested --agent {agent} --n 8 --json --model gemini/gemini-4-pro@{server.url}"
        with monkeypatch.context() as earlier:
            earlier.setattr(backend, "provider_for", lambda address: PROVIDERS[address.provider])
            factor(run)
        sampled = factor(run)
        assert len(server.calls) == sampled.total("calls")
        assert factor("replay latest --json").results == sampled.results
        assert factor(run).total("calls_sent") == 0


@pytest.mark.parametrize(
    ("spec", "tokens", "thought"),
    [
        ("openrouter/claude-opus-5-5", 31, 30),
        ("openrouter/claude-opus-5-5", 12, 11),
        ("openrouter/claude-opus-5-5", 5, 0),
        ("openai/claude-sonnet-5", 12, 11),
        ("openai/unknown", 31, 30),
        ("openai/unknown", 12, 0),
    ],
)
def test_a_little_hidden_thinking_is_counted(spec, tokens, thought):
    got, _ = asked(counting(tokens), spec, DIRECT)
    assert got.tokens_thinking == thought
    assert bool(thinking_flags(got)) == ("thinking estimated" in got.flags) == bool(thought)


@pytest.mark.parametrize(("tokens", "has_thought"), [(130, False), (400, True)])
def test_hidden_thinking_is_found_behind_a_long_reply(tokens, has_thought):
    got, _ = asked(counting(tokens, "Therefore nothing changes. " * 20), "openai/claude-opus-5")
    assert bool(got.tokens_thinking) == has_thought


@pytest.mark.parametrize(
    ("name", "switch"),
    [
        ("claude-sonnet-5", {"type": "disabled"}),
        ("claude-sonnet-5-5", {"type": "between_tools"}),
        ("claude-haiku-4-5-20251001", None),
    ],
)
def test_claude_is_told_not_to_think_for_a_direct_answer(name, switch):
    _, (call,) = asked(counting(4), f"anthropic/{name}", DIRECT)
    assert (call.body.get("thinking"), call.cap) == (switch, 528)


def test_a_proxy_for_claude_gets_its_own_key_and_no_other(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "not-for-this-server")
    monkeypatch.setenv("PROXY_KEY", "for-this-server")
    _, (call,) = asked(counting(1), "anthropic/claude-opus-5", api_key_env="PROXY_KEY")
    assert call.headers["x-api-key"] == "for-this-server" and "authorization" not in call.headers


def test_claude_is_asked_natively_with_its_examples_cached_and_its_thinking_shown(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-not-for-this-server")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "nor-this")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Account: private")
    usage = {"input_tokens": 5, "cache_read_input_tokens": 900, "output_tokens": 70}
    usage["output_tokens_details"] = {"thinking_tokens": 66}
    blocks = [{"type": "thinking", "thinking": "0 or 1."}, {"type": "text", "text": "1"}]
    body = {"type": "message", "content": blocks, "stop_reason": "end_turn", "usage": usage}
    got, (call,) = asked(lambda _: body, "anthropic/claude-opus-5", reasoning_effort="low")
    assert (got.text, got.thinking, got.tokens_in, got.tokens_thinking) == ("1", "0 or 1.", 905, 66)
    assert (call.path, call.body["system"]) == ("/v1/messages", "Evaluate.")
    assert call.body["output_config"] == {"effort": "low"}
    assert call.body["thinking"] == {"type": "adaptive", "display": "summarized"}
    marked = ["cache_control" in str(turn) for turn in call.body["messages"]]
    assert marked == [False, False, False, True, False] and "anthropic-version" in call.headers
    assert not call.headers.keys() & {"x-api-key", "authorization", "x-account"}


def test_a_claude_that_must_think_gets_room_for_it():
    def script(call):
        if call.body["thinking"] == {"type": "disabled"}:
            return error(400, '"thinking.type.disabled" is not supported for this model.')
        return counting(31)(call)

    got, calls = asked(script, "anthropic/claude-opus-5-5", DIRECT)
    assert (got.tokens_thinking, len(calls), calls[-1].cap > 30_000) == (30, 2, True)


@pytest.mark.parametrize("budget", [2000, 50_000])
@pytest.mark.parametrize("spec", ["anthropic/claude-haiku-4-5", "openrouter/a/b", "vllm/x"])
def test_the_cap_leaves_room_for_a_thinking_budget(spec, budget):
    extra = {
        "anthropic": {"thinking": {"type": "enabled", "budget_tokens": budget}},
        "openrouter": {"reasoning": {"max_tokens": budget}},
        "vllm": {"thinking_token_budget": budget},
    }[spec.partition("/")[0]]
    _, (call,) = asked(lambda call: "1", spec, DIRECT, extra=extra)
    assert call.cap > budget and extra.items() <= call.body.items()


@pytest.mark.parametrize("thinking", [True, False])
def test_a_budget_of_its_own_field_leaves_the_switch_alone(thinking):
    extra = {"thinking_token_budget": 100}
    _, (call,) = asked(lambda call: "1", "vllm/x", request(thinking=thinking), extra=extra)
    assert call.body["chat_template_kwargs"]["enable_thinking"] == thinking


def test_a_cap_that_is_too_small_is_not_shrunk():
    small = error(400, "`max_tokens` must be greater than `thinking.budget_tokens`.")
    with ScriptedServer(lambda call: small) as server, pytest.raises(FactorError):
        Client(server, spec="anthropic/x").ask()
    assert len(server.calls) == 1


def test_the_cap_shrinks_to_claudes_limit():
    def script(call):
        too_large = error(400, f"max_tokens: {call.cap} > 32000, which is the maximum allowed")
        return too_large if call.cap > 32_000 else "1"

    got, calls = asked(script, "anthropic/claude-opus-5")
    assert (got.text, calls[-1].cap) == ("1", 32_000)


@pytest.mark.parametrize("text", ["1 " * 400, None])
def test_a_loop_is_cut_off_and_gets_no_larger_cap(text):
    got, calls = asked(lambda call: reply(call, text, finish="repetition"), "vllm/x")
    assert (got.finish, len(calls)) == ("length", 1)


@pytest.mark.parametrize("spec", ["vllm/x", "llamacpp/x", "ollama/x"])
@pytest.mark.parametrize("penalty", [0, 0.6])
def test_the_models_own_penalties_are_overruled(spec, penalty):
    _, (call,) = asked(lambda call: "1", spec, request(presence_penalty=penalty))
    assert (call.body["presence_penalty"], call.body["frequency_penalty"]) == (penalty, 0)


@pytest.mark.parametrize(("name", "root"), [("openai/gpt-oss-20b", None), ("x", "/m/gpt-oss-20b")])
def test_gpt_oss_gets_its_prefill_in_the_users_turn(name, root):
    async def models(_):
        return web.json_response({"data": [{"id": name, "root": root}]})

    with ScriptedServer(routes={"/v1/models": models}) as server:
        got = Client(server, spec=f"vllm/{name}").ask()
    (call,) = server.calls
    assert call.body["messages"][-1] == {"role": "user", "content": "(0+1) ="}
    assert (got.layout, "continue_final_message" in call.body) == ("chat", False)


@pytest.mark.parametrize(
    ("options", "samples"),
    [
        ("--reasoning-effort none", False),
        ("--extra reasoning_effort=none", False),
        ("--reasoning-effort low", True),
        ('--reasoning-effort none --extra {"thinking":{"type":"enabled"}}', True),
    ],
)
def test_deepseek_with_no_effort_is_greedy(factor, options, samples):
    with ScriptedServer() as server:
        run = f"run nested --agent recursive --n 8 --json --model deepseek/x@{server.url}"
        calls = factor(f"{run} {options}").total("calls")
    assert (len(server.calls) == calls) == samples
    assert (server.calls[0].body.get("thinking") == {"type": "disabled"}) != samples
