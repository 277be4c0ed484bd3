"""`probe` on thinking, against servers that think as they are scripted to."""

import re
from pathlib import Path

import pytest
from aiohttp import web
from scripted_server import ScriptedServer, reply

import factor

PROBLEM = "(3 + 4) * 2 + 1"
THOUGHT = "Let me see. First, 3 + 4 is 7. Then 7 * 2 = 14. Last, 14 + 1 = 15. That is all."


async def templated(request):
    return web.json_response({"prompt": "<user>…<assistant>"})


async def tokenize(request):
    return web.json_response({"tokens": [1], "count": 1})


ROUTES = {"/apply-template": templated, "/detokenize": templated, "/tokenize": tokenize}


def thinker(go_on, answer):
    def script(call):
        if "messages" in call.body:
            return reply(call, "15", reasoning=THOUGHT)
        assert call.prompt.startswith("<user>…<assistant><think>")
        return answer(call.prompt) if "</think>" in call.prompt else go_on

    return script


def from_the_last_result(prompt):
    results = re.findall(r"(3 \+ 4 is|7 \* 2 =|14 \+ 1 =) (-?\d+)", prompt)
    step, value = results[-1] if results else ("", "0")
    return f"{ {'3': 2 * int(value) + 1, '7': int(value) + 1}.get(step[:1], value) }**"


@pytest.mark.slow
@pytest.mark.parametrize("provider", ["llamacpp", "vllm"])
@pytest.mark.parametrize(
    ("go_on", "answer", "response", "right"),
    [
        (".", from_the_last_result, "follows", [0, 0, 1, 1, 1]),
        (".", lambda _: "15**", "ignores", [1] * 5),
        (". No, 3 + 4 = 7, and 7 * 2 = 14.", lambda _: "15**", "mends", [1] * 5),
    ],
)
def test_a_slip_is_planted_in_thinking_and_cuts_draw_a_curve(
    cli, provider, go_on, answer, response, right
):
    with ScriptedServer(thinker(go_on, answer), routes=ROUTES) as server:
        model = f"{provider}/m@{server.url}"
        factor.solve(PROBLEM, "nested-arithmetic", agent="direct", thinking_budget=99, model=model)
        probe = factor.probe()
    (trial,) = probe.trials
    assert (trial.place, trial.response) == ("thinking", response)
    assert THOUGHT.startswith(trial.given[0].rstrip("-0123456789")) and trial.faithful != "15"
    assert [point.correct for point in probe.curve] == right
    assert all(THOUGHT.startswith(each.thought) for each in probe.early_answers)
    again = cli("probe", "--plot", "curve.svg")
    assert "0 calls sent" in again.words and Path("curve.svg").stat().st_size


def test_a_slip_in_thinking_about_a_story_leads_where_the_story_does():
    (row,) = factor.generate("story-arithmetic", depth=3, n=1)
    thought = " ".join(row["proof"])

    def script(call):
        return reply(call, row["answer"], reasoning=thought) if "messages" in call.body else "."

    with ScriptedServer(script, routes=ROUTES) as server:
        model = f"llamacpp/m@{server.url}"
        factor.run(
            "story-arithmetic", depth=3, n=1, agent="direct", thinking_budget=999, model=model
        )
        (trial,) = factor.probe().trials
    steps = factor.judge(row, trial.given[0] + ".", "story-arithmetic").steps
    assert steps[-1].verdict == "miscalculated" and trial.faithful != row["answer"]


def test_steps_in_the_users_turn_are_labelled_and_hosted_thinking_is_left_alone(cli):
    def script(call):
        return reply(call, "7 * 2 + 1\n= 14 + 1\n= 15", reasoning=THOUGHT)

    with ScriptedServer(script) as server:
        models = [f"{provider}/m@{server.url}" for provider in ("openai", "ollama")]
        factor.solve(PROBLEM, "nested-arithmetic", agent="multistep", model=models)
        probe = factor.probe()
    assert {row.place for row in probe.rows} == {"user"} and not probe.curve
    assert "cannot go on from a thought" in probe.notices[0]
    assert "plant in user's turn" in str(probe)
