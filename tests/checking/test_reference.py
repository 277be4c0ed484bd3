import json
from pathlib import Path

import pytest
from proofs import check_proof

import factor
from factor.catalog.tasks import load_task
from factor.paper.studies.measures import share

TASK = load_task("nested")
QUESTION = "((1*0)+~(1*1))"  # (0+~(1*1)), (0+~1), (0+0), 0


def working(*steps):
    return check_proof(TASK, TASK.parse(QUESTION), steps)


def test_repeating_the_question_is_not_marked_down():
    checked = working(QUESTION, "(0+~(1*1))", "(0+~1)", "(0+0)", "0")
    assert (checked.exact_match, checked.valid_proof, checked.malformed) == (True, True, False)


def test_another_order_is_valid_but_not_exact():
    checked = working("((1*0)+~1)", "(0+~1)", "(0+0)", "0")
    assert (checked.exact_match, checked.valid_proof, checked.matching_steps) == (False, True, 0.75)
    assert (checked.first_departure, checked.departure, checked.valid_at_end) == (0, "same", 4)


def test_a_bare_answer_is_a_proof_of_one_operation_only():
    assert working("0").valid_proof is False
    assert factor.check("1*0", ["0"]).valid_proof is True


def test_a_proof_must_reach_a_value():
    checked = working("(0+~(1*1))", "(0+~1)")
    assert (checked.valid_proof, checked.first_error, checked.departure) == (False, None, "missing")


def test_an_unjustified_step_is_neither_valid_nor_an_error():
    checked = working("(0*1)", "0")
    assert (checked.steps[0].verdict, checked.first_error) == ("unjustified", None)
    assert (checked.valid_proof, checked.valid_at_end) == (False, 1)


@pytest.mark.parametrize(
    ("second", "departure"),
    [("~1", "lower"), ("(1+~1)", "same"), ("(0+~(1*1))", "higher"), ("(0+~1", "ill-formed")],
)
def test_the_class_of_the_first_departure(second, departure):
    checked = working("(0+~(1*1))", second)
    assert (checked.first_departure, checked.departure) == (1, departure)


def test_matching_steps_counts_a_repeated_step_once():
    assert working("(0+0)", "(0+0)", "(0+0)", "(0+0)").matching_steps == 0.25


@pytest.mark.parametrize(
    ("task", "before", "after", "verdict"),
    [
        ("nested", "~~(1*0)", "(1*0)", "valid"),
        ("nested-arithmetic", "(3 - -4) * 2", "(3 + 4) * 2", "valid"),
        ("nested-arithmetic", "(3 - -4) * 2", "-1 * 2", "miscalculated"),
        ("nested-arithmetic", "(3 - 4) * 2", "1 // 0", "miscopied"),
        ("listops", "[MAX 2 [MED 1 4 ] 0 ]", "[MAX 2 2 0 ]", "valid"),
        ("listops", "[MAX 2 [SM 9 4 ] 0 ]", "[MAX 2 4 0 ]", "miscalculated"),
        ("branched", "f(x) = 2 * (x + 1); f(3)", "2 * (3 + 1)", "valid"),
        ("branched", "f(x) = 2 * (x + 1); f(3)", "2 * (3 + 2)", "miscopied"),
    ],
)
def test_steps_of_each_family(task, before, after, verdict):
    assert factor.check(before, [after], task=task).steps[0].verdict == verdict


def test_prose_counts_against_exact_match_in_a_run_and_in_a_study():
    chain = "= 5 * 4\n= 20"
    prose = [f"{word}, 2 + 3 = 5 and 5 * 4 = 20." for word in ("First", "Well", "So")]
    records = [{"question": "(2 + 3) * 4", "reply": reply} for reply in (chain, *prose)]
    Path("replies.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    result = factor.score("replies.jsonl")
    (row,) = result.rows
    assert (row.valid_proofs, row.exact_match) == (1, 0.25)
    assert share("exact_match", result.attempts()) == 0.25
