"""The files in tests/data, and the paper's worked example."""

import pytest
from expected import rows

import factor
from factor.catalog.tasks import load_task
from factor.checking.pipeline import read_answer
from factor.checking.reference import matching_steps


def test_reference_proofs():
    infix, polish = load_task("nested"), load_task("nested-polish")
    assert len(rows("proofs.jsonl")) == 125
    for row in rows("proofs.jsonl"):
        checked = factor.check(row["expression"], row["proof"])
        assert (checked.reference, checked.answer) == (row["proof"], row["answer"])
        assert (checked.exact_match, checked.valid_proof, checked.matching_steps) == (True, True, 1)
        expr = infix.parse(row["expression"])
        assert (infix.show(expr), expr.depth) == (row["expression"], row["depth"])
        assert polish.show(expr) == row["polish"]
        assert polish.parse(row["polish"]) == expr


@pytest.mark.parametrize("row", rows("steps.jsonl"), ids=lambda row: row["why"])
def test_step_verdicts(row):
    assert factor.check(row["before"], [row["after"]]).steps[0].verdict == row["verdict"]


@pytest.mark.parametrize("row", rows("replies.jsonl"), ids=lambda row: repr(row["reply"])[:30])
def test_reply_reading(row):
    assert read_answer(load_task("nested"), row["reply"]) == row["predicted"]


def test_tables_5_and_6_of_the_paper():
    parse = load_task("nested").parse
    gold = [*map(parse, ["~(1*~0)", "~(1*1)", "~(0*1)", "~0", "1"])]
    generated = [*map(parse, ["~(1*~0)", "~(1*1)", "(0*1)", "0", "1"])]
    assert (matching_steps(gold, gold), matching_steps(gold, generated)) == (1, 0.6)
