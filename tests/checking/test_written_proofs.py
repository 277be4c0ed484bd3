"""Seeded proofs in mixed layouts: the sound ones are valid, and no unsound one is."""

from random import Random

import pytest
from writing import write

import factor
from factor.catalog.tasks import load_task

pytestmark = pytest.mark.slow

TASKS = ["nested", "nested-words", "nested-xor", "nested-strict", "nested-polish"]
TASKS += ["nested-arithmetic", "listops"]


def judged_proofs(name, fault=None, **layout):
    task = load_task(name)
    for seed in range(60):
        rng = Random(seed)
        expr = task.draw(rng, rng.choice([2, 3] if name == "listops" else [2, 3, 4, 5])).expr
        written = write(task, expr, rng, fault, **layout)
        yield written, factor.judge(task.show(expr), written.text, name)


@pytest.mark.parametrize("layout", [{"is_chain": True}, {"in_order": True}], ids=str)
@pytest.mark.parametrize("name", TASKS)
def test_a_sound_proof_is_valid(name, layout):
    for written, judged in judged_proofs(name, **layout):
        assert (judged.correct, judged.valid_proof) == (True, True), written.text


@pytest.mark.parametrize("name", TASKS)
def test_sound_work_at_the_side_in_any_order_is_never_accused(name):
    for written, judged in judged_proofs(name):
        assert (judged.correct, judged.first_error) == (True, None), written.text


@pytest.mark.parametrize("is_chain", [True, False])
@pytest.mark.parametrize("name", TASKS)
def test_a_slip_is_found_on_its_line_and_spoils_the_proof(name, is_chain):
    for written, judged in judged_proofs(name, "slip", is_chain=is_chain):
        start, end = written.fault_span
        assert not judged.valid_proof, written.text
        assert start <= judged.steps[judged.first_error].span[1] <= end, written.text


@pytest.mark.parametrize("name", TASKS)
def test_a_miscopy_that_changes_the_answer_spoils_the_proof(name):
    wrong = [pair for pair in judged_proofs(name, "miscopy") if not pair[1].correct]
    assert wrong
    assert [written.text for written, judged in wrong if judged.valid_proof] == []


TRUTH_TABLE = "0+0 = 0\n0+1 = 1\n1+0 = 1\n1+1 = 1\n0*0 = 0\n0*1 = 0\n1*0 = 0\n1*1 = 1\n"


def test_no_reply_that_skips_to_a_guess_is_a_proof():
    for row in factor.generate("nested-strict", depth=6, n=60):
        proof, answer = row["proof"], row["answer"]
        guesses = [
            answer,
            f"Clearly {row['expression']} = {answer}",
            *("\n= ".join([*proof[:done], answer]) for done in (1, len(proof) // 2)),
            f"= {proof[0]}\n= ~{1 - int(answer)}\n= {answer}",
            f"= {proof[0]}\n= ({answer}*{answer})\n= {answer}",
            f"{TRUTH_TABLE}~0 = 1\n~1 = 0\nThe answer is {answer}.",
        ]
        for guess in guesses:
            judged = factor.judge(row, guess, "nested-strict")
            assert (judged.correct, judged.valid_proof) == (True, False), guess
