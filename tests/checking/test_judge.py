"""`factor.judge` and `factor check --reply`, on replies as models lay them out."""

import io
import json
from pathlib import Path

import pytest
from expected import rows

import factor
from factor.errors import FactorError

SUMS = "nested-arithmetic"


def assert_first_error_at(judged, reply, wrong):
    if wrong is None:
        assert judged.first_error is None
        return
    start, end = judged.steps[judged.first_error].span
    assert start < reply.index(wrong) + len(wrong) and end > reply.index(wrong)


@pytest.mark.parametrize("row", rows("transcripts.jsonl"), ids=lambda row: row["kind"])
def test_transcripts(row):
    judged = factor.judge(row["problem"], row["reply"], row["task"])
    assert (judged.predicted, judged.valid_proof) == (row["predicted"], row["valid_proof"])
    assert_first_error_at(judged, row["reply"], row["first_wrong"])


@pytest.mark.parametrize("row", rows("layouts.jsonl"), ids=lambda row: repr(row["reply"])[:40])
def test_layouts(row):
    judged = factor.judge(row["problem"], row["reply"], row["task"])
    assert judged.valid_proof == (row["first_wrong"] is None)
    assert_first_error_at(judged, row["reply"], row["first_wrong"])
    assert sum(step.verdict.startswith("mis") for step in judged.steps) <= 1


@pytest.mark.parametrize(
    ("problem", "reply", "predicted"),
    [
        ("86 * 72", "86 * 72 = 6,192", "6192"),
        ("60 * 30", "60 \\times 30 = \\boxed{1,\\!800}", "1800"),
        ("6 - 30", "6 - 30 = - 24", "-24"),
        ("34 * 9", "34(9) = 306", "306"),
        ("5 / 2", "5 / 2 = 2.5", "2.5"),
        ("2.5 * 4", "2.5 * 4 = 10.0", "10"),
    ],
)
def test_numbers_read_alike_in_problem_working_and_answer(problem, reply, predicted):
    judged = factor.judge(problem, reply, SUMS)
    assert (judged.predicted, judged.correct, judged.valid_proof) == (predicted, True, True)


def test_a_sum_that_is_never_brought_into_range_is_no_proof():
    judged = factor.judge("[SM 2 7 5 ]", "SM(2, 7, 5) = 14\nAnswer: 14", "listops")
    assert (judged.correct, judged.valid_proof) == (False, False)


def test_a_slip_that_is_taken_back_is_no_error():
    reply = "2 + 3 = 6\nWait, that is wrong. 2 + 3 = 5\n5 * 4 = 20\nThe answer is 20."
    judged = factor.judge("(2 + 3) * 4", reply, SUMS)
    assert [step.verdict for step in judged.steps][:3] == ["retracted", "valid", "valid"]
    assert (judged.first_error, judged.valid_proof) == (None, True)


def test_a_leap_is_true_but_covers_nothing():
    problem = "((2 + 3) * (4 - 1) + 7) * (6 - 2 * 9) - 5 * 5"
    judged = factor.judge(problem, "2 + 3 = 5\n" + problem + " = -289", SUMS)
    assert [step.leap for step in judged.steps] == [False, True]
    assert (judged.correct, judged.first_error, judged.valid_proof) == (True, None, False)
    assert 0 < judged.coverage < 0.5


@pytest.mark.parametrize(
    ("task", "depth"),
    [("nested", 12), ("nested-arithmetic", 60), ("listops", 6), ("branched", 4)],
)
def test_the_reference_proof_of_a_large_problem_is_valid(task, depth):
    for row in factor.generate(task, depth=depth, n=2):
        judged = factor.judge(row, "= " + "\n= ".join(row["proof"]), task)
        assert (judged.correct, judged.valid_proof, judged.coverage) == (True, True, 1)


@pytest.mark.parametrize("reply", ["(" * 30_000, "1+" * 15_000, "\\boxed{" * 4_000, "", "\0"])
def test_a_reply_that_says_nothing_is_no_proof(reply):
    judged = factor.judge("(2 + 3) * 4", reply, SUMS)
    assert (judged.correct, judged.valid_proof) == (False, False)


@pytest.mark.parametrize(
    ("problem", "reply", "cause"),
    [("1+0", None, "must be text"), ("1+0", "1" * 1_000_001, "limit"), ({}, "1", "`expression`")],
    ids=["no text", "too long", "no problem"],
)
def test_bad_arguments_are_named(problem, reply, cause):
    with pytest.raises(FactorError, match=cause):
        factor.judge(problem, reply)


def test_check_judges_a_reply_in_a_file(cli):
    Path("reply.txt").write_text("2 + 3 = 6\r\n6 × 4 = 24\r\nAnswer: 24", encoding="utf-16")
    ran = cli("check", "(2 + 3) * 4", "--task", SUMS, "--reply", "reply.txt")
    assert ran.code == 1
    assert "2 + 3 is 5, not 6" in ran.words and "utf-16" in ran.words.lower()


def test_check_judges_standard_input(cli, monkeypatch):
    reply = "1+0 = 1 and ~1 = 0. The answer is 0."
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(reply.encode())))
    ran = cli("check", "~(1+0)", "--reply", "-", "--json")
    assert (ran.code, ran.json["valid_proof"]) == (0, True)
    assert ran.json == json.loads(json.dumps(factor.judge("~(1+0)", reply).to_dict()))


def test_a_row_is_judged_by_its_own_task_unless_another_is_named():
    row = {"task": "nested-arithmetic", "expression": "(1 + 1) * 1"}
    assert factor.judge(row, "2").correct
    assert factor.judge(row, "1", "nested").correct


def test_a_row_cannot_make_the_judge_run_a_python_file(tmp_path):
    (tmp_path / "mine.py").write_text("open('ran', 'w').close()")
    with pytest.raises(factor.FactorError, match="never run on a data set's word"):
        factor.judge({"task": "mine.py:Mine", "expression": "1+1"}, "2")
    assert not (tmp_path / "ran").exists()
