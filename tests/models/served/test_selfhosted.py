"""vLLM, attached and started, and llama.cpp."""

import json

import fake_vllm
import pytest
from aiohttp import web
from fake_vllm import answering, vllm_server
from scripted_server import ScriptedServer
from served_support import Client, request

from factor.errors import FactorError
from factor.records import TokenCount


def count(client, text):
    return client.run(lambda backend: backend.count_tokens(text), opened=False)


def test_vllm_gets_every_sampling_value_the_prefill_and_the_thinking_switch():
    with vllm_server() as server:
        client = Client(server.url.removesuffix("/v1"), spec="vllm/test")
        client.ask(request(thinking=False))
        assert count(client, " . . .") == TokenCount(6, exact=True)
    body = server.calls[0].body
    sampling = ("temperature", "top_p", "top_k", "min_p", "repetition_penalty")
    assert [body[field] for field in sampling] == [0, 1, 0, 0, 1]
    assert body["messages"][-1]["role"] == "assistant"
    assert (body["continue_final_message"], body["add_generation_prompt"]) == (True, False)
    assert body["chat_template_kwargs"]["enable_thinking"] is False
    assert (client.info.context, client.info.details["version"]) == (4096, "0.0.test")


def test_a_default_cap_is_cut_to_the_context_that_is_left():
    with vllm_server(context=100) as server:
        client = Client(server, spec="vllm/test")
        assert client.ask().finish == "stop"
        assert len(server.calls[-1].prompt) + server.calls[-1].cap == 100
        assert client.ask(request("1" * 100)).finish == "overflow"
        assert client.ask(request(max_tokens=90)).finish == "overflow"


def test_a_wrong_name_is_answered_with_the_served_ones():
    with vllm_server(name="real") as server, pytest.raises(FactorError, match="its names: real"):
        Client(server, spec="vllm/test").ask()


def test_servers_with_different_weights_are_no_replicas():
    with vllm_server(root="full") as a, vllm_server(root="awq") as b:  # noqa: SIM117
        with pytest.raises(FactorError, match=r"different weights \(awq, full\)"):
            Client(a, b, spec="vllm/test").ask()


def test_the_same_weights_in_another_folder_are_a_replica():
    cached = "/cache/models--org--name/snapshots/abc"
    with vllm_server(root="org/name") as a, vllm_server(root=cached) as b:
        client = Client(a, b, spec="vllm/test")
        assert client.ask().text == "1"
    assert (client.info.details["weights"], client.info.details["revision"]) == ("name", "abc")


def test_a_server_without_a_tokenizer_gives_a_labelled_estimate():
    with ScriptedServer() as server:
        for spec in ("vllm/test", "llamacpp/test", "openai/gpt-5"):
            assert count(Client(server, spec=spec), " ." * 9) == TokenCount(9, exact=False)


def test_a_started_server_gets_the_options_and_is_stopped(tmp_path, monkeypatch):
    record = fake_vllm.install(tmp_path, monkeypatch)
    client = Client(spec="vllm/test", vllm_args=("--tensor-parallel-size", "2"), dtype="float16")
    assert not count(client, "1").exact and not record.exists()
    assert (client.ask().text, client.info.context) == ("1", 4096)
    started = json.loads(record.read_text())
    words = " ".join(started["arguments"])
    assert words.startswith("serve test --host 127.0.0.1 --port ")
    assert words.endswith("--dtype float16 --tensor-parallel-size 2")
    assert not any(map(fake_vllm.is_running, started["pids"]))


def test_a_server_that_fails_to_start_is_quoted(tmp_path, monkeypatch):
    fake_vllm.install(tmp_path, monkeypatch)
    with pytest.raises(FactorError, match=r"status 1(.|\n)*No such device(.|\n)*whole log"):
        Client(spec="vllm/test", vllm_args=("--crash",)).ask()


def test_a_port_that_is_taken_is_refused():
    with vllm_server() as other, pytest.raises(FactorError, match="cannot use port"):
        Client(spec="vllm/test", vllm_args=(f"--port={other.port}",)).ask()


@pytest.mark.parametrize(
    ("urls", "arguments", "message"),
    [
        ((), ("--api_key", "secret"), "Set VLLM_API_KEY"),
        ((), ("stray",), "begin with a flag"),
        (("http://127.0.0.1:1",), ("-tp", "2"), "with no URL"),
    ],
)
def test_bad_vllm_arguments_are_refused(urls, arguments, message):
    with pytest.raises(FactorError, match=message):
        Client(*urls, spec="vllm/test", vllm_args=arguments).backend()


def test_llamacpp_is_waited_for_and_its_echo_of_the_prefill_removed():
    polls = []

    async def health(request):
        polls.append(request)
        loading = {"error": {"code": 503, "message": "Loading model"}}
        return web.json_response(loading, status=503) if len(polls) < 2 else web.json_response({})

    props = {"default_generation_settings": {"n_ctx": 2048}, "model_path": "/models/q4.gguf"}
    routes = {
        "/health": health,
        "/props": answering(props),
        "/tokenize": answering({"tokens": [7]}),
    }
    with ScriptedServer(lambda call: "= 1", routes=routes) as server:
        client = Client(server, spec="llamacpp/test")
        assert client.ask().text == "1"
        assert count(client, "1") == TokenCount(1, exact=True)
    assert (len(polls), client.info.context, client.info.details["weights"]) == (2, 2048, "q4.gguf")
    assert server.calls[0].body["cache_prompt"] is False
