"""What particular services do with budgets, prices, limits, hosts and long requests."""

import json
import socket
from math import log

import pytest
from aiohttp import web
from scripted_server import Raw, ScriptedServer, as_anthropics, as_stream, error, reply
from served_support import Client, free_port, request, requests

import factor

OPUS = "anthropic/claude-opus-5"


def run(model, agent="direct", problems=("1*1",), **options):
    return factor.run(input=list(problems), agent=agent, model=model, **options)


def thought(call, tokens):
    return reply(call, "1", reasoning=" hm" * tokens, usage={"completion_tokens": tokens + 1})


def claude_says(call, text="1", **changes):
    message = as_anthropics(reply(call, text))
    return message | changes | {"usage": message["usage"] | changes.get("usage", {})}


@pytest.mark.parametrize(
    ("provider", "field"),
    [("vllm", "thinking_token_budget"), ("llamacpp", "thinking_budget_tokens")],
)
def test_a_budget_of_0_holds_a_model_that_has_no_switch(provider, field):
    def script(call):
        budget = call.body.get(field)
        is_unlimited = budget is None or (provider == "llamacpp" and budget == 0)
        return thought(call, 500 if is_unlimited else budget)

    with ScriptedServer(script) as server:
        (row,) = run(f"{provider}/m@{server.url}", thinking_budget=0).rows
    assert row.correct == 1 and row.tokens_thinking < 5


def test_thinking_at_a_budget_of_0_is_flagged_where_the_server_takes_no_budget():
    def script(call):
        if "thinking_token_budget" in call.body:
            return error(400, "thinking_token_budget is set, but there is no reasoning parser")
        return thought(call, 30)

    with ScriptedServer(script) as server:
        (row,) = run(f"vllm/m@{server.url}", "multistep", thinking_budget=0).rows
    assert "over its thinking budget" in row.flags


class Templating:
    """vLLM's routes for prompts and tokens. It keeps each chat that it was asked to lay out."""

    def __init__(self):
        self.chats = []
        self.routes = {"/tokenize": self.tokenize, "/detokenize": self.detokenize}

    async def tokenize(self, request):
        body = await request.json()
        self.chats += [body] if "messages" in body else []
        tokens = [1] if body.get("prompt") in (None, "</think>") else list(body["prompt"].encode())
        return web.json_response({"tokens": tokens, "count": len(tokens)})

    async def detokenize(self, _):
        return web.json_response({"prompt": "<user>...<assistant>"})


def scoring(chance):
    def script(call):
        if "logprob_token_ids" not in call.body:
            return reply(call, "1")
        top = {f"token_id:{each}": log(chance) for each in call.body["logprob_token_ids"]}
        choice = {"text": "x", "logprobs": {"tokens": ["token_id:7"], "top_logprobs": [top]}}
        return {"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 1}}

    return script


@pytest.mark.parametrize(("chance", "wanted"), [(0.2, 0.5), (1e-11, None)])
def test_candidates_that_hold_next_to_nothing_give_no_value(chance, wanted):
    with ScriptedServer(scoring(chance), routes=Templating().routes) as server:
        assert run(f"vllm/m@{server.url}", logprobs=True).rows[0].p_correct == wanted


def test_extra_fields_reach_the_prompts_that_we_lay_out():
    server_side, extra = Templating(), {"chat_template_kwargs": {"persona": "terse"}, "top_k": 7}
    with ScriptedServer(scoring(0.2), routes=server_side.routes) as server:
        run(factor.Model(f"vllm/m@{server.url}", extra=extra), logprobs=True)
        (kwargs,) = {json.dumps(each["chat_template_kwargs"]) for each in server_side.chats}
        assert json.loads(kwargs) == server.calls[0].body["chat_template_kwargs"]
        assert "terse" in kwargs and server.calls[-1].body["top_k"] == 7

    def thinker(call):
        thought = "First, 3 + 4 is 7. Then 7 * 2 = 14."
        return reply(call, "14", reasoning=thought) if "messages" in call.body else "."

    with ScriptedServer(thinker, routes=server_side.routes) as server:
        model = factor.Model(f"vllm/m@{server.url}", extra=extra, reasoning_effort="high")
        factor.solve("(3 + 4) * 2", "nested-arithmetic", agent="direct", model=model)
        factor.probe()
    kwargs = server_side.chats[-1]["chat_template_kwargs"]
    assert (kwargs["persona"], kwargs["reasoning_effort"]) == ("terse", "high")
    assert "prompt" in server.calls[-1].body and server.calls[-1].body["top_k"] == 7


def test_fewer_top_tokens_are_asked_for_and_one_likely_token_is_enough():
    def script(call):
        if call.body.get("top_logprobs", 0) > 5:
            message = "Invalid value for 'top_logprobs': must be less than or equal to 5."
            return error(400, message, param="top_logprobs")
        body, top = reply(call, "1"), [{"token": "1", "logprob": log(0.995)}]
        body["choices"][0]["logprobs"] = {"content": [{"token": "1", "top_logprobs": top}]}
        return body

    with ScriptedServer(script) as server:
        assert 0.995 <= run(f"openai/m@{server.url}", logprobs=True).rows[0].p_correct <= 1


def test_fast_mode_is_booked_at_its_own_price():
    def cost(speed):
        with ScriptedServer(lambda call: claude_says(call, usage={"speed": speed})) as server:
            return Client(server, spec=OPUS).ask().cost

    assert cost("fast") == pytest.approx(2 * cost("standard")) and cost("standard") > 0
    usual, fast = (Client(spec=OPUS, extra=each).backend() for each in ({}, {"speed": "fast"}))
    assert fast.cost(99, 99, worst=True) == pytest.approx(2 * usual.cost(99, 99, worst=True))


def test_a_gateways_key_goes_to_the_gateway(monkeypatch):
    with ScriptedServer() as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url.removesuffix("/v1") + "/")
        monkeypatch.setenv("ANTHROPIC_API_KEY", "the-gateways-key")
        client = Client(spec=OPUS)
        assert client.backend().urls == (server.url,)  # before anything is sent
        assert client.ask().text == "1"
    assert any("the-gateways-key" in each for each in server.calls[0].headers.values())


@pytest.mark.parametrize(
    "limit",
    [
        error(429, "Limit.", details={"error_code": "enforced_spend_limit_reached"}),
        error(400, "You have reached your specified API usage limits. You will regain access."),
    ],
)
def test_a_spend_limit_stops_the_run(limit):
    with (
        ScriptedServer(lambda _: limit) as server,
        pytest.raises(factor.FactorError, match="spent"),
    ):
        Client(server, spec=OPUS).ask()
    assert len(server.calls) == 1


def test_equations_asks_for_its_lines_without_thinking():
    with ScriptedServer(lambda _: "5") as server:
        model = f"{OPUS}@{server.url}"
        factor.run("story-variables", depth=1, n=1, agent="equations", model=model, max_cost=0.5)
    assert {(e.body["thinking"]["type"], e.cap < 5_000) for e in server.calls} == {
        ("disabled", True)
    }


def test_thinking_on_each_generation_of_claude():
    def sent(name, effort=None, **sampling):
        with ScriptedServer() as server:
            spec = f"anthropic/claude-{name}"
            Client(server, spec=spec, reasoning_effort=effort).ask(request(**sampling))
        return server.calls[0].body

    body = sent("opus-4-8", "high", thinking=True)
    assert (body["thinking"]["type"], body["output_config"]) == ("adaptive", {"effort": "high"})
    assert sent("haiku-4-5", thinking=True, max_tokens=4000)["thinking"]["budget_tokens"] == 2000
    with pytest.raises(factor.FactorError, match="reasoning_effort: the model has no such setting"):
        sent("haiku-4-5", "low")
    with ScriptedServer() as server:
        run(f"anthropic/claude-opus-4-6@{server.url}", thinking_budget=2000)
        with pytest.raises(factor.FactorError, match="cannot keep to a thinking budget"):
            run(f"anthropic/claude-opus-4-7@{server.url}", thinking_budget=2000)


def test_a_temperature_that_claude_refuses_is_left_out():
    def script(call):
        refused = error(400, "`temperature` is deprecated for this model.")
        return refused if "temperature" in call.body else "1"

    with ScriptedServer(script) as server:
        answer = Client(server, spec="anthropic/claude-opus-4-7").ask(request(thinking=False))
    assert (answer.text, answer.flags) == ("1", ("parameter dropped",))


def test_a_long_request_is_streamed_and_a_broken_stream_is_asked_again(impatient):
    def script(call):
        message = as_anthropics(reply(call, "1", reasoning="Hm.", usage={"completion_tokens": 900}))
        message["usage"] |= {"output_tokens_details": {"thinking_tokens": 890}, "speed": "fast"}
        cut = as_stream(message).partition("event: message_delta")[0]
        overloaded = 'event: error\ndata: {"type": "error", "error": {"message": "Overloaded"}}\n\n'
        return [Raw(cut), Raw(cut + overloaded), message][min(call.number, 2)]

    with ScriptedServer(script) as server:
        long = Client(server, spec=OPUS).ask(request())
        short = Client(server, spec=OPUS).ask(request(thinking=False))
    assert [each.body.get("stream") for each in server.calls] == [True, True, True, None]
    assert (long.text, long.thinking, long.tokens_thinking) == ("1", "Hm.", 890)
    assert long.cost == short.cost


def test_anthropics_connections_are_kept_alive(monkeypatch):
    options, original = [], socket.socket.setsockopt

    def record(sock, *option):
        options.append((sock.getsockname()[1], *option))
        original(sock, *option)

    with ScriptedServer() as server:
        monkeypatch.setattr(socket.socket, "setsockopt", record)
        Client(server, spec=OPUS).ask(request(thinking=False))
    ours = [each[1:] for each in options if each[0] != server.port]
    assert (socket.SOL_SOCKET, socket.SO_KEEPALIVE, True) in ours


def test_a_gateway_that_is_down_is_named(impatient):
    with pytest.raises(factor.FactorError, match="Cannot reach"):
        Client(f"http://127.0.0.1:{free_port()}/v1", spec=OPUS).ask()


@pytest.mark.parametrize("thinking", [False, True])
def test_a_refusal_says_why(thinking):
    details = {"type": "refusal", "category": "cyber", "explanation": "It asks for an exploit."}

    def script(call):
        return claude_says(call, "", stop_reason="refusal", stop_details=details)

    with ScriptedServer(script) as server:
        client = Client(server, spec=OPUS)
        answer = client.ask(request(thinking=thinking))
    assert (answer.finish, answer.text) == ("refused", "It asks for an exploit. (cyber)")
    assert client.said("refused some requests, as cyber") == 1


def routed(call):
    (host,) = call.body["provider"].get("only") or [f"Host{call.number}"]
    return reply(call, "1") | {"provider": host}


def test_openrouter_is_kept_on_the_host_that_answered_first(cli):
    with ScriptedServer(routed, latency=0.01) as server:
        model = f"openrouter/a/b@{server.url}"
        factor.run(n=6, agent="direct", model=model)
        factor.run(n=9, agent="direct", model=model, sweep={"reasoning_effort": ["low", "high"]})
    pin = {"require_parameters": True, "only": ["Host0"], "allow_fallbacks": False}
    assert [each.body["provider"] for each in server.calls[1:]] == [pin] * 23
    assert "host Host0" in cli("show", "previous").words


def test_the_models_of_a_sweep_come_to_one_host():
    with ScriptedServer(routed, latency=0.01) as server:
        model, sweep = f"openrouter/a/b@{server.url}", {"reasoning_effort": ["low", "high"]}
        result = factor.run(n=2, agent="direct", model=model, sweep=sweep)
    first, second = (each["host"] for each in result.record.served.values() if each)
    assert first == second


def test_a_host_of_the_users_own_choice_stands():
    with ScriptedServer(routed) as server:
        client = Client(server, spec="openrouter/a/b", extra={"provider": {"only": ["mine/fp8"]}})
        client.ask_all(requests(3))
    assert {each.body["provider"]["only"][0] for each in server.calls} == {"mine/fp8"}
