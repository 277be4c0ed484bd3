"""Working in prose: what is read as an equality, what is false, and what amounts to a proof."""

import pytest

import factor
from factor.catalog.tasks import load_task
from factor.kinds import kind_of

BOOLEAN, ARITHMETIC = "nested", "nested-arithmetic"


def check(name, question, text):
    task = load_task(name)
    definitions, expression = task.split_definitions(question)
    task = task.scoped(definitions)
    return kind_of(task).checker.check_listed(expression, text.split("\n")).working


@pytest.mark.parametrize(
    ("name", "question", "text"),
    [
        (BOOLEAN, "~((1+0)*0)", "First, 1+0 = 1.\nThen 1*0 = 0.\nFinally ~0 = 1, so it is 1."),
        (BOOLEAN, "(1+0)*(0*1)", "Since 1+0 = 1 and 0*1 = 0, we get 1*0 = 0."),
        (BOOLEAN, "(1+0)*(0*1)", "1. **(1+0) = 1**\n2. **(0*1) = 0**\n3. $1 \\cdot 0 = 0$"),
        (BOOLEAN, "~(1+0)", "(1+0) evaluates to 1, and ~1 is 0."),
        (BOOLEAN, "~(1+0)", "We have\n~(1+0)\n= ~1 (since 1+0 = 1)\nAnswer: 0"),
        (
            BOOLEAN,
            "not True or False and True",
            'Write "Z = not True or False and True = P or Q" '
            'where "P = not True" and "Q = False and True".\n'
            "P = not True = False.\nQ = False and True = False.\n"
            "Z = P or Q = False or False = False. So the answer is False.",
        ),
        (
            BOOLEAN,
            "True and True and not True",
            "Let A = True and B = True and not True.\nB = True and False = False\n"
            "True and True and not True = A and B = False",
        ),
        (ARITHMETIC, "(2 + 3) * 4 - -1", "- 2 + 3 = 5\n- 4 × 5 = 20\n- 20 + 1 = 21"),
        (ARITHMETIC, "(2 + 3) * 400", "2 plus 3 equals 5. 5 times 400 is 2,000."),
        (ARITHMETIC, "(2 + 3) * 4", "So [2 + 3] * 4 = 5 * 4\n= 20"),
        (ARITHMETIC, "(1 + 2) * (3 + 4)", "A = 1 + 2\nB = 3 + 4\nA = 3\nB = 7\nA * B = 21"),
        (BOOLEAN, "(1+0)*(0*1)", "Let A = 1+0 and B = 0*1.\nSo A = 1 and B = 0.\nA*B = 0"),
        (
            ARITHMETIC,
            "(9 - 6 + 1) * (2 + 5)",
            "Left: 9 - 6 + 1\nRight: 2 + 5\nFirst, combine the constants on the left (9, -6, 1)\n"
            "= 9 - 6 + 1\n= 4\nThen 2 + 5 = 7 and 4 * 7 = 28.",
        ),
        ("listops", "[MAX 2 [MIN 4 7 ] ]", "MIN(4, 7) = 4, so [MAX 2 4 ] = 4."),
        ("nested-polish", "**110", "We see that *11 = 1.\nSo **110 = *10 = 0."),
        (
            "branched",
            "f(x) = x + 1; g(x) = 2 * f(x); g(3)",
            "Here g(3) = 2 * f(3).\nWith x = 3, f(3) = 3 + 1 = 4.\nSo it is 8.",
        ),
    ],
)
def test_sound_prose_is_a_valid_proof(name, question, text):
    working = check(name, question, text)
    assert (working.first_error, working.valid_proof) == (None, True)
    assert working.equalities_read == working.equalities > 0


@pytest.mark.parametrize(
    ("name", "question", "text", "index"),
    [
        (BOOLEAN, "~((1+0)*0)", "First, 1+0 = 1.\nThen 1*0 = 1.\nFinally ~1 = 0.", 1),
        (BOOLEAN, "~(1+0)", "Let A = 1+0.\nSo A = 1.\nThen ~A = ~0 = 1.", 2),
        (BOOLEAN, "~(1+0)", "1+0 = 1\n~1 = 0\nSo the answer is 1.", 2),
        (ARITHMETIC, "(2 + 3) * 4", "Let A = 2 + 3.\nA = 6.\nA * 4 = 6 * 4 = 24", 1),
        (ARITHMETIC, "(2 + 3) * 4", "Let A = 2 + 3.\nNow A = 2 * 3 = 6.\nA * 4 = 24", 1),
        (
            ARITHMETIC,
            "9 - (2 + 3)",
            'This can be done in parts.\nThis expression can be written as "A + B", '
            "where A = 9 and B = 2 + 3.\nA + B = 14",
            1,
        ),
    ],
)
def test_a_slip_is_found_and_counts_once(name, question, text, index):
    working = check(name, question, text)
    faults = [i for i, step in enumerate(working.steps) if step.verdict not in ("valid", "repeat")]
    assert (working.first_error, faults, working.valid_proof) == (index, [index], False)


def test_a_slip_is_shown_beside_what_it_should_be():
    step = check(ARITHMETIC, "(3 + 4) * 4", "So **3 + 4 = 4**, and 4 * 4 = 16.").steps[0]
    assert step.verdict == "miscalculated"
    assert step.expected == "3 + 4 = 7"
    assert step.note == "3 + 4 = 4: 3 + 4 is 7, not 4"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (ARITHMETIC, "10 / 2 + 3 = 8"),
        (ARITHMETIC, "2^3 + 1 = 9 and 2**3 = 8 and 3² + 1 = 10"),
        (ARITHMETIC, "15 mod 10 = 5, and 15 modulo 5 * 1 = 0"),
        (ARITHMETIC, "2.5 * 2 = 5"),
        (ARITHMETIC, "2 * 6 = 24 divided by 2"),
        (ARITHMETIC, "Multiply that by 3 + 4 = 14"),
        (ARITHMETIC, "Step 1 = 5 + 2"),
        (ARITHMETIC, "2 + 2 != 5, and 2 + 2 <= 5"),
        (ARITHMETIC, "The first operand of 3 + 4 is 3."),
        (ARITHMETIC, "With x = 3 we are done. With x = 5 too."),
        (BOOLEAN, "The negation of (1+0) is 0."),
        (BOOLEAN, "On the left, (1+0)*(0*1) is (1+0)."),
        (BOOLEAN, "Recall that 1 = True and 0 = False."),
        (BOOLEAN, "Let A = 1+0 and B = 0*1.\nSo A = 1 and B = 0."),
    ],
)
def test_what_cannot_surely_be_read_is_not_called_false(name, text):
    answer = "2" if name == ARITHMETIC else "1"
    assert check(name, "1 + 1 * 1", f"{text}\nThe answer is {answer}.").first_error is None


@pytest.mark.parametrize(
    "text",
    [
        "The answer is 1.",
        "Clearly ~((1+0)*0) = 1.",
        "0+0 = 0 and 1*1 = 1, so ~((1+0)*0) = 1.",  # true, but beside the point
        "Now ~((1+0)*0) = ~(0*(0*0)) = ~0 = 1.",  # the same value by luck
    ],
)
def test_a_right_answer_without_the_working_is_no_proof(text):
    working = check(BOOLEAN, "~((1+0)*0)", text)
    assert (working.first_error, working.valid_proof) == (None, False)


def test_a_short_cut_by_a_law_is_a_proof():
    assert check(BOOLEAN, "~((1+0)*0)", "(1+0)*0 = 0, whatever 1+0 is.\n~0 = 1").valid_proof


def test_equalities_that_cannot_be_read_are_counted():
    working = check(ARITHMETIC, "(2 + 3) * 4", "2 + 3 = 5\nQ + 1 = 6\n40 / 2 = 20")
    assert (working.equalities, working.equalities_read) == (3, 2)
    assert [step.verdict for step in working.steps] == ["valid", "unread", "valid"]


@pytest.mark.slow
def test_names_that_double_or_wait_on_each_other_end():
    doubling = "A0 = 1 + 1\n" + "\n".join(f"A{i + 1} = A{i} + A{i} = A{i} * 2" for i in range(900))
    working = check(ARITHMETIC, "1 + 1 * 1", doubling)
    assert working.first_error is None
    assert 5 < working.equalities_read < working.equalities
    names = [f"{letter}{i}" for letter in "AB" for i in range(999)]
    waiting = "\n".join(f"{a} = {b}" for a, b in zip(names, [*names[1:], "2"], strict=True))
    assert check(ARITHMETIC, "1 + 1 * 1", waiting + "\nA0 + 1 = 4").first_error == len(names)


@pytest.mark.parametrize(
    ("task", "problem", "reply"),
    [
        ("nested-arithmetic", "((5 - 1) * 8 + 2) * 9", "5-1=4. *8=32. +2=34. *9=306."),
        ("nested-arithmetic", "((5 - 1) * 8 + 2) * 9", "5-1=4\n* 8 = 32\n+ 2 = 34\nTimes 9: 306"),
        ("nested-arithmetic", "(2 + 3) * -4", "Maybe the answer is 20. No. 2+3=5, 5*-4=-20. -20"),
        ("nested-arithmetic", "(7 + 7) * 1", "7 + 7 = 14. The answer is 14."),
        ("nested-arithmetic", "(2 + 3) * (4 + 4)", "2+3=6, 4+4=8. Oops, 2+3=5. So 5*8=40."),
        ("nested-arithmetic", "(2 + 3) * 4", "Part 1: 2 + 3\nNow:\nPart 1: 5\nSo 5 * 4 = 20."),
        (
            "listops",
            "[SM 5 [MIN 0 3 ] ]",
            "MIN(0, 3) = 0. The sum of 5 and 0 modulo 10, which is 5",
        ),
        ("listops", "[SM 5 [MIN 0 3 ] ]", "MIN(0, 3) = 0. 5 and 0 mod 10 is 5. The answer is 5."),
        (
            "nested",
            "~(1*0)",
            "Applying AND to the first (True) and the second (False) gives False. 1",
        ),
    ],
)
def test_terse_steps_fragments_and_second_thoughts_still_prove(task, problem, reply):
    judged = factor.judge(problem, reply, task)
    assert (judged.first_error, judged.valid_proof) == (None, True)


def test_a_slip_in_a_step_that_goes_on_from_the_last_result_is_found():
    judged = factor.judge("(5 - 1) * 8 + 2", "5-1=4. *8=33. +2=35.", "nested-arithmetic")
    assert judged.steps[judged.first_error].note == "4 * 8 is 32, not 33"


def test_the_reply_that_the_architecture_page_follows():
    reply = "Maybe 2 + 3 = 7. No, 2 + 3 = 6. Then 6 * 4 = 24, and -1 = 23."
    judged = factor.judge("(2 + 3) * 4 - 1", reply, "nested-arithmetic")
    assert [step.verdict for step in judged.steps] == ["unread", "miscalculated", "valid", "valid"]
    assert judged.coverage == pytest.approx(2 / 3)
