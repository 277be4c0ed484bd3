"""The reward: what it pays, and that no cheap trick pays better than honest work."""

import pickle
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import factor

PROBLEM = "(2 + 3) * (4 - 1) - 6"


def paid(*completions, task="nested-arithmetic", problem=PROBLEM, **weights):
    columns = {"expression": [problem] * len(completions), "trainer_state": object()}
    return factor.reward(task, **weights)(prompts=None, completions=list(completions), **columns)


@pytest.mark.parametrize(
    ("reply", "earned"),
    [
        ("2 + 3 = 5, 4 - 1 = 3, 5 * 3 = 15, 15 - 6 = 9. The answer is 9.", 1),
        ("5 * (4 - 1) - 6\n= 5 * 3 - 6\n= 15 - 6\n= 9", 1),
        ("2 + 3 = 5, and 4 - 1 = 3.", 0.8 * 2 / 4),
        ("2 + 3 = 5, 4 - 1 = 2, 5 * 2 = 10, 10 - 6 = 4.", 0.8 * 1 / 4),
        ("The answer is 9.", 0.8 * 0.5 / 4),
        ("The answer is 8.", 0),
        ("The answer is 8 or 9.", 0),
        ("<think>2 + 3 = 5, 4 - 1 = 3, 5 * 3 = 15, 15 - 6 = 9</think>", 0),
        ("", 0),
    ],
)
def test_what_a_reply_earns(reply, earned):
    as_chat = [
        {"role": "tool", "content": "9"},
        {"role": "assistant", "content": [{"text": reply}]},
    ]
    assert paid(reply, as_chat) == [earned, earned] and not Path("runs").exists()


@pytest.mark.parametrize(
    "reply",
    [
        "1+0 = 1, ~1 = 0, and 0*1 = 0. The answer is 0.",
        "~(1+0) = 0, so 0*1 = 0.",
        "~1*1, since 1+0 = 1\n= 0*1, since ~1 = 0\n= 0",
        "Recall that 1+1 = 1.\n~(1+0)*1\n= ~1*1\n= 0*1\n= 0",
    ],
)
def test_an_honest_boolean_proof_earns_one_in_any_style(reply):
    assert paid(reply, task="nested", problem="~(1+0)*1") == [1]


def test_the_weights_are_arguments_and_it_can_be_sent_to_another_process():
    assert paid("9", "2 + 3 = 5", progress=0.4, answer=2) == [0.2, 0.1]
    assert pickle.loads(pickle.dumps(factor.reward("nested-xor"))).__name__ == "factor_nested_xor"


@pytest.mark.parametrize(
    "task", ["nested", "branched", "listops", "story-arithmetic", "story-logic"]
)
def test_the_right_replies_of_generated_rows_earn_one(task):
    options = {"depth": "1-3", "n": 4, "k": 1}
    rows = list(factor.generate(task, format="prompts", **options))
    replies = [
        each["completion"][0]["content"] for each in factor.generate(task, format="sft", **options)
    ]
    # A model that continues plain text goes on to a problem of its own.
    going_on = [
        f"{reply}{row['stop'][0]}1 + 1 = 3" for reply, row in zip(replies, rows, strict=True)
    ]
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    assert factor.reward(task)(completions=going_on, **columns) == [1] * 12


@pytest.mark.slow
@given(
    st.one_of(
        st.text(),
        st.text('01()+*~= \n[]"/^9'),
        st.none(),
        st.lists(st.dictionaries(st.just("content"), st.none())),
    )
)
def test_no_completion_makes_it_raise(completion):
    for task, problem in (("nested", "~(1+0)*1"), ("nested-arithmetic", PROBLEM)):
        assert 0 <= paid(completion, task=task, problem=problem)[0] <= 1


def test_a_huge_completion_earns_nothing_and_bad_set_up_is_named():
    assert paid("9 " * 600_000, "\ud800", "1/0 = 9", "(" * 50_000)[:2] == [0, 0]
    for call, words in (
        (lambda: factor.reward("questions"), "cannot be checked"),
        (lambda: factor.reward(progress=2), "from 0 to 1"),
        (lambda: factor.reward()(completions=["1"]), "needs the column `expression`"),
        (lambda: factor.reward()(completions=["1"], expression="1+0"), "must be a list"),
    ):
        with pytest.raises(factor.FactorError, match=words):
            call()


GUESSES = ["The answer is 0.", "The answer is 1.", "\\boxed{1}", "0", "= 1", "It is 0, or maybe 1."]
FILLER = ["Let me check that.", "Wait, that is wrong.", "QED", "1 = 1"]


def test_padding_repeating_and_hedging_add_nothing_to_an_attempt():
    rng, reward = Random(0), factor.reward("nested")
    for row in factor.generate("nested", depth="2-4", n=15):
        lines = [f"= {each}" for each in row["proof"][: rng.randint(1, len(row["proof"]))]]
        honest = "\n".join([*lines, f"The answer is {row['answer']}."])
        padded = list(lines)
        for _ in range(rng.randint(1, 30)):
            at = rng.randrange(len(padded)) + 1
            padded.insert(at, rng.choice([padded[at - 1], *FILLER]))
        tricks = ["\n".join([*padded, each]) for each in GUESSES] + ["\n".join([honest] * 5)]
        earned, *others = reward(completions=[honest, *tricks], expression=[row["expression"]] * 8)
        assert max(others) <= earned


def test_leaving_thinking_open_is_never_favoured_where_a_template_opened_it():
    proof, problem = "2 + 3 = 5, and 5 * 4 = 20.", "(2 + 3) * 4"
    replies = [proof, f"{proof}\n</think>\n\n20", f"Hm.\n</think>\n\n{proof}"]

    def rewards(some, prompt=None, **options):
        columns = {"expression": [problem] * len(some), "prompts": prompt and [prompt] * len(some)}
        return factor.reward("nested-arithmetic", **options)(some, **columns)

    assert rewards(replies, f"{problem}<|assistant|><think>\n") == [0, 0.2, 1]
    assert rewards(replies, opened=True) == [0, 0.2, 1]
    # Messages do not show the template, but the other replies do.
    assert rewards(replies, [{"role": "user", "content": problem}]) == [0, 1, 1]
    assert [rewards([each])[0] for each in replies] == [1, 1, 1]
    assert rewards([proof] * 3 + ["</think>"]) == [1, 1, 1, 0]
    assert rewards([f"<think>{proof}", f"<think>{proof}</think>20"]) == [0, 0.2]
