"""Thinking is parted from the reply, judged apart, and shown."""

import json
from pathlib import Path

import pytest
from scripted_server import ScriptedServer, reply

import factor

PROBLEM, SUMS = "(2 + 3) * 4", "nested-arithmetic"
THOUGHT, SAID = "2 + 3 = 6, and 6 * 4 = 24.", "2 + 3 = 5\n5 * 4 = 20\nThe answer is 20."
MARKS = [
    ("<think>", "</think>"),
    ("<thinking>\n", "\n</thinking>\n"),
    ("[THINK]", "[/THINK]"),
    ("", "</think>"),
    ("◁think▷", "◁/think▷"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
]


@pytest.mark.parametrize(("opening", "closing"), MARKS)
def test_thinking_is_judged_apart(opening, closing):
    text = opening + THOUGHT + closing + SAID
    judged = factor.judge(PROBLEM, text, SUMS)
    assert (judged.predicted, judged.valid_proof, judged.thinking.first_error) == ("20", True, 0)
    assert text[slice(*judged.thinking.steps[0].span)] == "2 + 3 = 6"
    assert text[slice(*judged.steps[0].span)] == "2 + 3 = 5"


def test_thinking_that_never_ends_gives_no_answer():
    assert factor.judge(PROBLEM, f"<think>{SAID}", SUMS).predicted is None


def run_on(script, agent="multistep"):
    Path("sums.txt").write_text(PROBLEM)
    with ScriptedServer(script) as server:
        result = factor.run(
            SUMS, input="sums.txt", agent=agent, model="vllm/m", base_url=server.url
        )
    return result.to_dict()["rows"][0]


@pytest.mark.parametrize(("opening", "closing"), MARKS[:3])
def test_a_run_flags_shows_and_exports_thinking(cli, opening, closing):
    row = run_on(lambda call: opening + THOUGHT + closing + SAID)
    assert {"thinking used", "thinking estimated"} <= set(row["flags"])
    assert (row["valid_proofs"], row["thinking_valid_proofs"]) == (1, 0)
    assert "2 + 3 is 5, not 6" in cli("show", "latest", 1).words
    attempt = json.loads(cli("export", "latest").out)
    assert (attempt["thinking"], attempt["thinking_first_error"]) == (THOUGHT, 0)
    assert cli("replay", "latest").code == 0


def test_a_count_alone_means_that_the_working_was_hidden():
    def script(call):
        body = reply(call, "20")
        body["usage"] |= {
            "completion_tokens": 90,
            "completion_tokens_details": {"reasoning_tokens": 88},
        }
        return body

    flags = set(run_on(script, "direct")["flags"])
    assert {"thinking used", "working hidden"} <= flags and "thinking estimated" not in flags
