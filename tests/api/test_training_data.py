"""Splits that no seed can leak across, and prompts that are a run's own."""

import json

import pytest

import factor
from factor.models.layout import chat_messages, completion_prompt


def ids(task, split, seeds=range(4), **options):
    rows = (factor.generate(task, split=split, seed=seed, **options) for seed in seeds)
    return {row["id"] for each in rows for row in each}


@pytest.mark.slow
def test_no_seed_or_notation_puts_a_problem_in_both_splits():
    train = ids("nested", "train", depth="1-2", n=200)
    assert ids("nested", None, depth=2, n=200, seeds=[0]) & ids(
        "nested", None, depth=2, n=200, seeds=[1]
    )
    for task in ("nested", "nested-polish", "nested-strict"):
        assert not train & ids(task, "test", depth="1-2", n=200)
    both = [ids("nested", each, depth=1, n=64) for each in ("train", "test")]
    assert sum(map(len, both)) == 64 and 5 < len(both[1]) < 25


def test_a_split_is_balanced_and_a_larger_draw_extends_a_smaller_one():
    few, many = (list(factor.generate(split="test", n=n)) for n in (10, 50))
    assert many[:10] == few and sum(row["answer"] == "1" for row in many) == 25


def test_a_run_takes_the_split_and_shows_no_test_problem_as_an_example(cli):
    result = factor.run(split="test", model="sim/oracle", agent="direct", depth=2, n=30, k=20)
    assert {a.problem.id for a in result.attempts()} == ids("nested", "test", [0], depth=2, n=30)
    shown = [each[-1] for each in result.record.plan.examples["0 2"]]
    assert (
        factor.run(input=shown, split="train", model="sim/oracle", agent="direct").rows[0].n == 21
    )
    assert 'split = "test"' in cli("export", result.run, "--format", "config").out
    assert "Did you mean 'test'" in cli("run", "nested", "--split", "tests").words


@pytest.mark.parametrize(
    ("task", "agent"), [("nested", "paper"), ("branched", "multistep"), ("story-logic", "direct")]
)
def test_prompts_are_those_of_a_run(model_that, task, agent):
    options = {"agent": agent, "k": 2, "depth": 2, "n": 3, "seed": 4, "split": "train"}
    factor.run(task, model=model_that(lambda request: None), **options)
    sent = model_that.requests
    assert [r["prompt"] for r in factor.generate(task, format="prompts", **options)] == [
        *map(completion_prompt, sent)
    ]
    chats = [r["prompt"] for r in factor.generate(task, format="prompts", chat=True, **options)]
    assert chats == [chat_messages(each, can_prefill=False) for each in sent]


@pytest.mark.parametrize("task", ["nested", "story-arithmetic"])
@pytest.mark.parametrize("agent", ["direct", "multistep", "stepwise", "recursive"])
def test_a_model_that_has_learnt_the_sft_rows_scores_all(cli, model_that, task, agent):
    ran = cli("generate", task, "--format", "sft", "--agent", agent, "--k", "1", "--n", "3")
    rows = map(json.loads, ran.out.splitlines())
    learnt = {json.dumps(row["prompt"]): row["completion"][0]["content"] for row in rows}
    model = model_that(
        lambda request: learnt[json.dumps(chat_messages(request, can_prefill=False))]
    )
    (row,) = factor.run(task, model=model, agent=agent, k=1, n=3).rows
    assert row.accuracy == 1 and row.valid_proofs == (None if agent == "direct" else 1)


def test_an_sft_row_holds_no_examples_unless_asked_so_that_a_trainer_keeps_its_reply():
    for row in factor.generate(format="sft", n=5):
        assert [each["role"] for each in row["prompt"] + row["completion"]] == [
            "system",
            "user",
            "assistant",
        ]
        assert len(json.dumps([row["prompt"], row["completion"]])) < 1_024


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--format prompts --agent recursive", "several calls"),
        ("--format sft --agent self-critique", "no one right reply"),
        ("--agent direct", "Add --format"),
        ("--format sft --k -1", "--k must be"),
    ],
)
def test_options_that_cannot_work_are_refused(cli, flags, words):
    ran = cli("generate", "nested", *flags.split())
    assert ran.code == 2 and words in ran.words
