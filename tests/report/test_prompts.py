"""What is shown as sent is what the server received."""

import csv
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from scripted_server import ScriptedServer, error, reply

import factor


def thinks(call):
    return reply(call, "1", reasoning="Let me see.") if "messages" in call.body else "1"


def refuses_a_system_turn(call):
    if call.body["messages"][0]["role"] == "system":
        return error(400, "System role not supported")
    return thinks(call)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("provider", "format", "script"),
    [
        ("openai", "chat", thinks),
        ("vllm", "chat", thinks),
        ("vllm", "completion", thinks),
        ("vllm", "chat", refuses_a_system_turn),
    ],
)
@pytest.mark.parametrize("k", [0, 2])
def test_calls_are_exported_as_they_were_sent(cli, provider, format, script, k):
    with ScriptedServer(script) as server:
        model = factor.Model(f"{provider}/test@{server.url}", format=format)
        factor.run(model=model, agent=["direct-padded", "multistep", "recursive"], n=2, k=k)
    asked = [each.body.get("messages") or each.body["prompt"] for each in server.calls]
    if script is refuses_a_system_turn:
        asked = [each for each in asked if each[0]["role"] != "system"]
    factor.export("latest", "run.bundle")
    calls = [
        json.loads(e) for e in cli("export", "run.bundle", "--format", "calls").out.splitlines()
    ]
    assert {json.dumps(e["messages"] or e["prompt"]) for e in calls} == set(map(json.dumps, asked))
    assert len(calls) == factor.load().to_pandas("rows")["calls"].sum()
    printed = cli("show", "latest", "1", "--prompts").out
    for each in (each for each in calls if each["problem"] == 1):
        assert f" ---\n{each['prompt']}\n--- " in printed and each["caveat"] is None
    assert ("--- thinking ---\nLet me see.\n" in printed) == (format == "chat")


def test_a_call_from_before_layouts_were_stored_says_so(cli):
    with ScriptedServer() as server:
        factor.run(model=f"openai/test@{server.url}", agent="direct", n=1)
    with closing(sqlite3.connect("runs/factor.db")) as store, store:
        store.execute("UPDATE calls SET sampling = json_remove(sampling, '$.layout')")
    assert "did not store its layout" in cli("show", "latest", "1", "--prompts").words
    recorded = cli("show", "main", "1", "--prompts")
    assert "Give only the value." in recorded.out and "layout" not in recorded.out


def test_each_vote_is_a_call_and_a_fresh_run_shows_its_own_replies(cli, model_that):
    answers = iter(["=0"] * 3 + ["=1"] * 3)
    model = model_that(lambda request: next(answers))
    options = {"model": model, "agent": "direct:votes=3,temperature=1", "n": 1, "fresh": True}
    runs = [factor.run(**options), factor.run(**options)]
    assert [list(each.to_pandas("calls")["reply"]) for each in runs] == [["=0"] * 3, ["=1"] * 3]
    assert factor.export("latest", "calls.csv", format="calls") == 3
    with Path("calls.csv").open(newline="") as file:
        assert [row["reply"] for row in csv.DictReader(file)] == ["'=1"] * 3
    assert "needs a problem" in cli("show", "latest", "--prompts").words
