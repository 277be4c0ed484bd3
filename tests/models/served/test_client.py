"""What goes out, what comes back, and where keys go."""

import subprocess
import sys

import pytest
from scripted_server import Raw, ScriptedServer, error, reply
from served_support import Client, request

from factor.errors import FactorError
from factor.records import THINKING_ESTIMATED, THINKING_USED, TOKENS_ESTIMATED

pytestmark = pytest.mark.usefixtures("each_transport")

KEY = "sk-test-0123456789abcdef"


def test_a_chat_request_holds_only_what_every_server_takes():
    with ScriptedServer() as server:
        answer = Client(server).ask(request(max_tokens=7, stop=("\n",)))
    (call,) = server.calls
    assert call.path == "/v1/chat/completions"
    assert call.body.keys() == {"model", "messages", "max_tokens", "temperature"}
    assert call.body["messages"][-1] == {"role": "user", "content": "(0+1) ="}
    assert (call.cap, call.body["temperature"]) == (7, 0)
    assert (answer.text, answer.finish, answer.tokens_out, answer.cost) == ("1", "stop", 1, None)
    assert '"scripted"' in answer.raw


def test_a_plain_completion_ends_at_a_stop_string_that_the_server_ignored():
    with ScriptedServer(lambda call: reply(call, "1\n(1+1) = ", finish="length")) as server:
        answer = Client(server, format="completion").ask(request(stop=("\n",)))
    assert server.calls[0].path == "/v1/completions"
    assert server.calls[0].body["prompt"].endswith("(1*0) = 0\n(0+1) =")
    assert (answer.text, answer.finish) == ("1", "stop")


def test_extra_fields_are_added_merged_and_removed():
    extra = {"seed": 3, "temperature": None, "provider": {"order": ["a"]}}
    with ScriptedServer() as server:
        client = Client(server, spec="openrouter/a/b", extra=extra)
        client.ask()
    body = server.calls[0].body
    assert body["seed"] == 3 and "temperature" not in body
    assert body["provider"] == {"require_parameters": True, "order": ["a"]}
    assert client.backend().is_stochastic(request().sampling)


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("1", {"reasoning": "so one"}),
        ("1", {"reasoning_content": "so one"}),
        ("<think>so one</think>\n1", {}),
        ("so one</think>1", {}),
        ([{"type": "text", "text": "1"}], {"reasoning": "so one"}),
    ],
)
def test_thinking_is_kept_apart(text, fields):
    def script(call):
        body = reply(call, "", usage={"completion_tokens": 9}, **fields)
        body["choices"][0]["message"]["content"] = text
        return body

    with ScriptedServer(script) as server:
        answer = Client(server).ask()
    assert (answer.text, answer.thinking) == ("1", "so one")
    assert answer.flags == (THINKING_ESTIMATED, THINKING_USED)  # the server gave no count of it
    assert (answer.tokens_thinking, answer.tokens_out) == (2, 9)


@pytest.mark.parametrize(
    ("script", "finish"),
    [
        (lambda call: reply(call, None, refusal="No."), "refused"),
        (lambda call: reply(call, None, finish="content_filter"), "refused"),
        (lambda call: error(400, "Flagged.", code="invalid_prompt"), "refused"),
        (lambda call: reply(call, "(1", finish="length"), "length"),
        (lambda call: reply(call, "1", finish="eos_token"), "stop"),
        (lambda call: reply(call, None), "stop"),
        (lambda call: error(400, "Too long.", code="context_length_exceeded"), "overflow"),
        (lambda call: error(500, "Too long.", type="exceed_context_size_error"), "overflow"),
    ],
)
def test_finish(script, finish):
    with ScriptedServer(script) as server:
        assert Client(server).ask(request(max_tokens=5)).finish == finish
    assert len(server.calls) == 1


def test_missing_usage_is_estimated_and_flagged():
    with ScriptedServer(lambda call: reply(call, "1", usage=False)) as server:
        answer = Client(server, price=(1e6, 2e6)).ask()
    assert answer.flags == (TOKENS_ESTIMATED,)
    assert answer.cost == answer.tokens_in + 2 > 10


def test_text_that_sqlite_cannot_hold_is_replaced():
    with ScriptedServer(lambda call: reply(call, "a\ud800b\0", reasoning="\udfff")) as server:
        answer = Client(server).ask(request("\ud800"))
    assert (answer.text, answer.thinking) == ("a\ufffdb\ufffd", "\ufffd")
    assert b"\0" not in answer.raw.encode()


def test_openais_key_and_account_do_not_go_to_a_base_url(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", "org-secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: secret\nAuthorization: Bearer secret")
    monkeypatch.setenv("OTHER_KEY", "other")
    with ScriptedServer() as server:
        Client(server).ask()
        Client(server, api_key_env="OTHER_KEY").ask()
        monkeypatch.delenv("OPENAI_CUSTOM_HEADERS")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        Client().ask()
        Client(server, spec="ollama/test").ask()
    sent = [call.headers.get("authorization") for call in server.calls]
    assert sent == [None, "Bearer other", f"Bearer {KEY}", None]
    assert ["secret" in str(call.headers) for call in server.calls] == [False, False, True, False]


def test_a_key_that_the_server_repeats_is_removed(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with ScriptedServer(lambda call: call.headers["authorization"]) as server:
        client = Client(server, api_key_env="MY_KEY")
        assert KEY not in repr(client.ask())
        server.script = lambda call: error(401, f"Bad key {KEY}, or sk-test-****cdef.\x1b[2J")
        with pytest.raises(FactorError, match="refused the key") as raised:
            client.ask()
    assert not any(part in str(raised.value) for part in ("0123", "cdef", "\x1b"))


def test_a_missing_key_is_named_at_open_and_not_before():
    with ScriptedServer() as server:
        client = Client(server, api_key_env="NO_SUCH_KEY")
        assert client.backend().identity()["name"] == "test"
        with pytest.raises(FactorError, match="set NO_SUCH_KEY"):
            client.ask()
    assert not server.calls


def test_a_cached_run_imports_no_client():
    code = """
import sys, types
from factor.models import base, served, spec
from factor.records import Model, Sampling
for provider in ("openai", "vllm", "ollama", "llamacpp", "openrouter"):
    model = Model(f"{provider}/name")
    host = base.Host(None, types.SimpleNamespace(get={}.get), print)
    backend = served.create(spec.parse_address(model), model, host)
    backend.identity(), backend.is_stochastic(Sampling())
print({"openai", "aiohttp", "tiktoken", "genai_prices", "tenacity"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_whatever_can_change_a_reply_changes_the_identity():
    url, other = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"
    clients = [
        Client(url),
        Client(other),
        Client(url, spec="q4=openai/test"),
        Client(url, format="completion"),
        Client(url, extra={"seed": 1}),
        Client(url, reasoning_effort="low"),
        Client(spec="vllm/test"),
        Client(spec="vllm/test", vllm_args=("--quantization", "fp8")),
        Client(spec="vllm/test", dtype="float16"),
    ]
    identities = [client.backend().identity() for client in clients]
    assert len({repr(each) for each in identities}) == len(clients)
    assert Client(url, concurrency=3, price=(1, 1)).backend().identity() == identities[0]
    placed = Client(spec="vllm/test", vllm_args=("--tensor_parallel_size=4", "-dp", "2"))
    assert placed.backend().identity() == identities[6]


def test_a_key_does_not_follow_a_redirect_to_another_server(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with ScriptedServer() as other:
        moved = Raw("", 307, {"location": f"{other.url}/chat/completions"})
        with ScriptedServer(lambda call: moved) as server:
            assert Client(server, api_key_env="MY_KEY").ask().text == "1"
    assert "authorization" in server.calls[0].headers
    assert "authorization" not in other.calls[0].headers
