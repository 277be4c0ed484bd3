"""Refused parameters, reasoning models, token caps and prompts cut in silence."""

import pytest
from scripted_server import ScriptedServer, error, refusal, reply
from served_support import Client, request, requests

from factor.errors import AskAgain, FactorError
from factor.models.base import estimate_tokens
from factor.records import PARAMETER_DROPPED, THINKING_USED, Example, Preamble

LONG = Preamble("Evaluate.", tuple(Example(f"({n}+0) " * 20, "= ", "1") for n in range(30)))


def reasoning_model(call):
    """Refuses what OpenAI's do, and thinks for 2,000 tokens."""
    for field in ("max_tokens", "temperature", "presence_penalty", "n"):
        if field in call.body:
            return refusal(field)
    if call.body.get("reasoning_effort") == "none":
        return refusal("reasoning_effort", "unsupported_value")
    used = min(call.cap, 2001)
    details = {"reasoning_tokens": min(used, 2000)}
    usage = {"completion_tokens": used, "completion_tokens_details": details}
    if used < 2001:
        return reply(call, None, finish="length", usage=usage)
    return reply(call, "1", usage=usage)


def test_a_reasoning_model_is_adapted_to_once_and_for_later_runs():
    asked = requests(10, thinking=False, presence_penalty=0.6)
    with ScriptedServer(reasoning_model) as server:
        client = Client(server, concurrency=1)
        assert not client.backend().is_stochastic(asked[0].sampling)
        replies = client.ask_all(asked)
        assert len(server.calls) == 10 + 5  # four refusals, and one cap that was too small
        assert client.said("refused temperature") == 1
        client.ask_all(asked)
    assert len(server.calls) == 15 + 10
    assert client.said("refused temperature") == 2
    assert client.backend().is_stochastic(asked[0].sampling)
    assert {(each.text, each.tokens_thinking, each.flags) for each in replies} == {
        ("1", 2000, (PARAMETER_DROPPED, THINKING_USED))
    }


def test_no_request_may_write_more_than_was_set_aside_for_it():
    async def work(backend):
        costs = []
        while True:
            allowed, before = backend.token_cap(request()), len(server.calls)
            try:
                return costs, await backend.complete(request(), "key")
            except AskAgain as again:
                costs.append(again.cost)
            finally:
                assert all(call.cap <= allowed for call in server.calls[before:])

    with ScriptedServer(reasoning_model) as server:
        costs, answer = Client(server, price=(0, 1e6)).run(work)
    assert (costs, answer.cost) == ([0, 528], 2001)


def test_the_users_cap_is_never_raised():
    with ScriptedServer(reasoning_model) as server:
        answer = Client(server).ask(request(max_tokens=50))
    assert (answer.text, answer.finish) == ("", "length")
    assert {call.cap for call in server.calls} == {50}


def test_an_effort_is_sent_with_room_to_think():
    with ScriptedServer() as server:
        Client(server, reasoning_effort="high").ask(request(thinking=False))
    assert server.calls[0].body["reasoning_effort"] == "high"
    assert server.calls[0].cap > 25_000


def test_a_temperature_is_kept_where_thinking_is_off():
    def script(call):
        thinking = call.body.get("reasoning_effort") != "none"
        return refusal("temperature") if thinking and "temperature" in call.body else "1"

    with ScriptedServer(script) as server:
        client = Client(server)
        assert client.ask(request()).flags == (PARAMETER_DROPPED,)
        assert client.ask(request(thinking=False)).flags == ()
    assert not client.backend().is_stochastic(request(thinking=False).sampling)


@pytest.mark.parametrize(
    ("options", "asked", "answer"),
    [
        ({"extra": {"top_k": 5}}, request(), refusal("top_k")),
        ({"reasoning_effort": "x"}, request(), refusal("reasoning_effort", "unsupported_value")),
        ({}, request(temperature=9), error(400, "temperature must be at most 2")),
        ({}, request(max_tokens=9999), error(400, "max_tokens is too large: 9999")),
    ],
)
def test_a_value_that_the_user_chose_is_not_dropped(options, asked, answer):
    with ScriptedServer(lambda call: answer) as server, pytest.raises(FactorError, match="Change"):
        Client(server, **options).ask(asked)
    assert len(server.calls) == 1


def test_a_server_that_rejects_everything_stops_the_run():
    with ScriptedServer(lambda call: error(400, "No.")) as server, pytest.raises(FactorError):
        Client(server).ask_all(requests(5, thinking=False))


def test_a_model_without_a_chat_template_gets_plain_text():
    def script(call):
        return "1" if "prompt" in call.body else error(400, "You must provide a chat template.")

    with ScriptedServer(script) as server:
        client = Client(server)
        assert client.ask().text == "1"
    assert client.backend().format == "completion"


def test_a_model_without_a_system_turn_still_gets_the_instruction():
    def script(call):
        has_system = call.body["messages"][0]["role"] == "system"
        return error(400, "System role not supported") if has_system else "1"

    with ScriptedServer(script) as server:
        assert Client(server).ask().text == "1"
    assert server.calls[-1].prompt.startswith("Evaluate.\n\n(1+0)")


@pytest.mark.parametrize(
    ("message", "caps"),
    [
        ("max_tokens is too large. This model supports at most 300 completion tokens", [528, 300]),
        ("maximum context length is 400 tokens and your request has 100 input tokens", [528, 300]),
        ("maximum context length is 400 tokens. It has at least 9 input tokens", [528, 132]),
        ("maximum context length is 72 tokens. Your request has 300 input tokens", [528, 132]),
    ],
)
def test_a_default_cap_shrinks_to_what_the_server_takes(message, caps):
    with ScriptedServer(lambda call: error(400, message) if call.cap > 300 else "1") as server:
        assert Client(server).ask().finish == "stop"
    assert [call.cap for call in server.calls] == caps


def windowed(window):
    """Like Ollama: drops the oldest turns until the rest fits, and says nothing."""

    def script(call):
        system, *turns = [each["content"] for each in call.body["messages"]]
        while len(turns) > 1 and estimate_tokens("\n".join([system, *turns])) > window:
            del turns[0]
        count = estimate_tokens("\n".join([system, *turns]))
        return reply(call, "1", usage={"prompt_tokens": count})

    return script


@pytest.mark.parametrize(
    ("spec", "options", "window", "finish"),
    [
        ("ollama/test", {}, 2048, "overflow"),
        ("ollama/test", {}, 8192, "stop"),
        ("openai/test", {}, 600, "overflow"),
        ("openai/test", {"context": 1024}, 1024, "overflow"),
        ("openai/test", {}, 8192, "stop"),
    ],
)
def test_a_prompt_cut_in_silence_is_an_overflow(spec, options, window, finish):
    with ScriptedServer(windowed(window)) as server:
        client = Client(server, spec=spec, **options)
        assert client.ask(request(preamble=LONG)).finish == finish
        assert client.ask(request()).finish == "stop"


@pytest.mark.parametrize("spec", ["openai/test", "ollama/test"])
def test_a_server_that_makes_its_counts_up_is_not_taken_to_cut(spec):
    with ScriptedServer(lambda call: reply(call, "1", usage={"prompt_tokens": 10})) as server:
        assert Client(server, spec=spec).ask(request(preamble=LONG)).finish == "stop"
