"""Rejections that name no field, or the wrong one, and refusals that come as errors."""

import asyncio
import json

import pytest
from scripted_server import Raw, ScriptedServer, error, refusal
from served_support import Client, request, requests

NO_ENDPOINT = error(404, "No endpoints found that can handle the requested parameters.")
MUST_THINK = error(400, "Reasoning is mandatory for this endpoint and cannot be disabled.")
NOT_CHAT = error(404, "This is not a chat model. Did you mean to use v1/completions?")
FIELDS = {"reasoning", "temperature", "top_p", "presence_penalty"}


def message(text, phase=None):
    return {"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]}


def response(*output):
    usage = {"input_tokens": 9, "output_tokens": 8}
    return {"status": "completed", "output": list(output), "usage": usage}


def through_responses(answer):
    only = error(404, "This model is only supported in v1/responses.")
    with ScriptedServer(lambda call: answer if "input" in call.body else only) as server:
        return Client(server).ask(), server.calls


@pytest.mark.parametrize(
    "refused", ["temperature", "reasoning", "top_p temperature", "reasoning temperature"]
)
def test_only_the_parameters_that_openrouter_refuses_are_dropped(refused):
    refused, accepted = set(refused.split()), []

    async def script(call):
        await asyncio.sleep(call.number % 5 / 500)  # so that calls learn while others guess
        if refused & call.body.keys():
            return NO_ENDPOINT
        accepted.append(FIELDS & call.body.keys())
        return "1"

    asked = requests(12, thinking=False, top_p=0.9, presence_penalty=0.6)
    with ScriptedServer(script) as server:
        client = Client(server, spec="openrouter/a/b", concurrency=3)
        client.ask_all(asked)
        before = len(server.calls)
        client.ask(asked[0])
    assert accepted == [FIELDS - refused] * 13
    assert len(server.calls) == before + 1


@pytest.mark.parametrize("first", ["reasoning", "temperature"])
def test_two_refusals_that_name_nothing_are_both_met(first):
    faults = {"reasoning": MUST_THINK, "temperature": NO_ENDPOINT}

    def script(call):
        return next((faults[field] for field in (first, *faults) if field in call.body), "1")

    with ScriptedServer(script) as server:
        got = Client(server, spec="openrouter/a/b").ask(request(thinking=False, top_p=0.9))
    assert (got.text, FIELDS & server.calls[-1].body.keys()) == ("1", {"top_p"})


def test_fresh_restores_a_switch_that_was_dropped_with_the_temperature(factor):
    with ScriptedServer(lambda call: NO_ENDPOINT if FIELDS & call.body.keys() else "1") as server:
        run = f"run nested --agent direct --n 1 --model openrouter/a/b@{server.url}"
        factor(run)
        server.script = lambda call: NO_ENDPOINT if "temperature" in call.body else "1"
        factor(run, "--fresh")
        factor(run, "--seed", 1)
    assert [FIELDS & call.body.keys() for call in server.calls[-2:]] == [{"reasoning"}] * 2


@pytest.mark.parametrize(
    "words", ["Penalty is not enabled for this model", "Model does not support presencePenalty."]
)
def test_a_penalty_that_is_refused_under_another_name_is_dropped(words):
    fault = Raw(json.dumps([{"error": {"code": 400, "message": words}}]), 400)
    with ScriptedServer(lambda call: fault if "presence_penalty" in call.body else "1") as server:
        got = Client(server, spec="gemini/x").ask(request(thinking=False, presence_penalty=0.6))
    assert (got.text, got.flags, len(server.calls)) == ("1", ("parameter dropped",), 2)
    assert server.calls[-1].body["reasoning_effort"] == "none"


@pytest.mark.parametrize("options", [{}, {"format": "chat"}])
@pytest.mark.parametrize(
    "to_plain_text",
    [NOT_CHAT, error(404, "Not supported in the v1/completions endpoint."), error(400, "No.")],
)
def test_a_model_that_takes_neither_chat_nor_plain_text_gets_responses(to_plain_text, options):
    def script(call):
        if call.path != "/v1/responses":
            return NOT_CHAT if "messages" in call.body else to_plain_text
        return refusal("temperature") if "temperature" in call.body else response(message("1"))

    with ScriptedServer(script) as server:
        client = Client(server, **options)
        replies = client.ask_all(requests(5, thinking=False))
        before = len(server.calls)
        client.ask(request(thinking=False))
    assert [(each.text, each.layout) for each in replies] == [("1", "chat")] * 5
    assert [call.body["reasoning"] for call in server.calls[before:]] == [{"effort": "none"}]


@pytest.mark.parametrize(
    ("output", "thinking"),
    [
        ([message("1", "commentary"), message("1", "final_answer")], ""),
        ([message("0 or 1 is 1", "commentary"), message("1", "final_answer")], "0 or 1 is 1"),
        ([message("1", "final_answer"), message("1", "final_answer")], ""),
        ([message("1"), message("1")], ""),
        ([message("1", "commentary")], ""),
    ],
)
def test_only_the_final_answer_of_a_response_is_the_reply(output, thinking):
    got, _ = through_responses(response(*output))
    assert (got.text, got.thinking) == ("1", thinking)


@pytest.mark.parametrize("code", ["bio_policy", "misalignment_policy_violation"])
def test_a_response_that_failed_on_a_policy_is_a_refusal(code):
    failed = response() | {"status": "failed", "error": {"code": code, "message": "No."}}
    got, calls = through_responses(failed)
    assert (got.finish, len(calls)) == ("refused", 2)


@pytest.mark.parametrize(
    "fault",
    [
        error(400, "Content Exists Risk", code="invalid_request_error"),
        error(400, "Input data may contain inappropriate content.", code="data_inspection_failed"),
    ],
)
def test_a_filter_that_comes_as_a_bad_request_is_a_refusal(fault):
    with ScriptedServer(lambda call: fault) as server:
        got = Client(server, spec="deepseek/x").ask(request(thinking=False))
    assert (got.finish, len(server.calls)) == ("refused", 1)
