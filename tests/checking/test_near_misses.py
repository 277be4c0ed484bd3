"""Scales, lists, rounding and exact mathematics: what is credited, and what only comes close."""

import json
from pathlib import Path

import pytest

import factor
from factor.checking.answers import mathematics

MORE = Path(__file__).parents[1] / "data" / "more-answers.jsonl"
MILLIONS = "(in millions) | 2021\nSales | 4,310\nWhat were the sales?"
METALS = ["iron", "neon", "zinc", "argon"]


def outcome(reply, answer, question="What is it?", match=None, **fields):
    row = {"question": question, "answer": answer, **fields}
    judged = factor.judge(row, reply, "questions", match=match)
    return "unparsed" if judged.predicted is None else "correct" if judged.correct else "wrong"


@pytest.mark.slow
def test_the_answers_that_were_misscored():
    rows = map(json.loads, MORE.read_text("utf-8").splitlines())
    attempts = factor.score(MORE, task="questions").attempts()
    assert [each.outcome == "correct" for each in attempts] == [row["correct"] for row in rows]


@pytest.mark.parametrize(
    ("said", "wanted"),
    [
        *[(e, "correct") for e in ("4310", "$4,310 million", "$4.31 billion", "4,310,000,000")],
        *[(e, "wrong") for e in ("$4,310 thousand", "$4,310 billion", "4,310,000", "-4310")],
    ],
)
def test_a_scale_comes_from_the_question_its_table_or_a_field(said, wanted):
    reply = f"The answer is {said}."
    assert outcome(reply, 4310, MILLIONS) == wanted
    assert outcome(reply, 4310, "What were the sales? Answer in USD millions.") == wanted
    assert outcome(reply, ["$4,310"], scale="million") == wanted


def test_a_scale_is_not_found_where_none_was_given():
    assert outcome("The answer is 4.31 thousand.", 4310, scale="million") == "wrong"
    assert outcome("The answer is $4,310 million.", 4310) == "wrong"
    assert outcome("The answer is 84.", 7, "How many dozen eggs are there?") == "wrong"
    assert outcome("The answer is 0.125.", 12.5, scale="percent") == "correct"


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("The answer is $(420).", "-420"),
        ("The answer is ($420).", "-420"),
        ("The net result was €(1,420.5).", "-1420.5"),
        ("The answer is $(4.2) million.", "-4200000"),
        ("The answer is (4.2)%.", "-4.2%"),
        ("So the answer is:\n-$420", "-420"),
        ("She pays the rent ($420).", "420"),
        ("The answer is $(420)$.", "420"),
        ("So the answer is:\n- $420", "420"),
    ],
)
def test_accountants_brackets_are_a_negative(reply, value):
    assert (
        factor.judge({"question": "How much?", "answer": 1}, reply, "questions").predicted == value
    )


def test_labels_in_brackets_and_with_leading_zeros():
    assert outcome("The answer is -420.", "$(420)") == "correct"
    assert outcome("The answer is -114 million.", "(114)", scale="million") == "correct"
    assert outcome("The answer is 45.", "045") == outcome("ANSWER: 045", "045") == "correct"
    assert outcome("The answer is 2134.", "02134") == "wrong"


@pytest.mark.parametrize(
    ("said", "wanted"),
    [
        ("Northgate and Cash and Carry", "correct"),
        ("['Cash and Carry', 'Northgate']", "correct"),
        ("\n- Northgate\n- Cash and Carry", "correct"),
        ("Northgate", "wrong"),
        ("Northgate and Northgate", "wrong"),
        ("Northgate, Cash and Carry, and Eastfield", "wrong"),
        ("Eastfield, Northgate, Cash and Carry", "wrong"),
        ("Northgate and not Cash and Carry", "wrong"),
        ("Northgate or Cash and Carry", "unparsed"),
    ],
)
def test_every_part_of_a_label_must_be_named_and_no_other(said, wanted):
    parts, question = ["Northgate", "Cash and Carry"], "Which depots closed?"
    assert outcome(f"The answer is: {said}", parts, question, answer_type="multi-span") == wanted


def test_parts_that_are_numbers_keep_their_order_only_where_it_is_asked_for():
    fields = {"answer_type": "multi-span", "scale": "thousand"}
    parts, turned = ["73,260", "57,768"], "They were $57,768 thousand and $73,260 thousand."
    assert outcome(turned, parts, "What were the two sums?", **fields) == "correct"
    assert outcome(turned, parts, "What were the sums, respectively?", **fields) == "wrong"


@pytest.mark.parametrize("label", ["A,C", "AC", "C and A"])
def test_several_right_letters(label):
    def held(said):
        return outcome(f"ANSWER: {said}", label, choices=METALS)

    assert {*map(held, ["C, A", "AC", "(A) and (C)", "iron and zinc"])} == {"correct"}
    assert {*map(held, ["A", "A, B, C", "A, D"])} == {"wrong"}
    assert {*map(held, ["A or C", "A and not C"])} == {"unparsed"}


@pytest.mark.parametrize(
    ("label", "near", "far"),
    [
        ("22.22", "22.2222", "22.2"),
        ("2.50", "2.504", "2.54"),
        ("12.5%", "0.12549", "0.126"),
        ("4.3 billion", "4,321 million", "4,360 million"),
        ("1", "1.4", "60%"),
        ("1.5 hours", "91 minutes", "95 minutes"),
    ],
)
def test_a_rounded_label_takes_what_rounds_to_it(label, near, far):
    assert outcome(f"The answer is {near}.", label) == "wrong"
    assert outcome(f"The answer is {near}.", label, match="rounded") == "correct"
    assert outcome(f"The answer is {far}.", label, match="rounded") == "wrong"


def test_a_fraction_is_never_taken_to_be_rounded():
    assert outcome("The answer is 0.4.", "1/3", match="rounded") == "wrong"


def test_a_run_says_how_many_answers_rounding_would_credit(cli):
    replies = ["3.1416", "3.14", "3.2"]
    rows = [{"question": f"{n}?", "answer": 3.14, "reply": e} for n, e in enumerate(replies)]
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    command = ("score", "rows.jsonl", "--task", "questions")
    assert "--match rounded. It would credit 1 of 2 wrong answers" in cli(*command).words
    rounded = cli(*command, "--match", "rounded")
    assert "2/3" in rounded.out and "would credit" not in rounded.words
    assert factor.replay().totals[0].correct == 2


@pytest.mark.parametrize(
    "reply",
    [
        "The 3-year average is 7.5%.",
        "The 3-year average of rent as a percentage of sales is 7.5%.",
        "So the 2019 rent as a share of sales is 7.5%.",
        "The growth of the 2 shops since 2019 is 7.5%.",
        "It is 7.5%, as 3 shops closed.",
    ],
)
def test_a_number_in_the_subject_is_not_the_answer(reply):
    assert outcome(reply, "7.5%") == "correct"
    assert outcome("It is a 3-hour trip.", 3) == "correct"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("label", "same", "other"),
    [
        ("2^{-60}", "4^{-30}", "2^{-64}"),
        (r"\frac{\sqrt{2}}{10^{30}}", r"\frac{2}{10^{30}\sqrt{2}}", r"\frac{\sqrt{3}}{10^{30}}"),
        (r"\frac{x}{2^{60}}", r"\frac{2x}{2^{61}}", r"\frac{x}{2^{64}}"),
        ("(1, 2^{-60})", "(1, 4^{-30})", "(1, 2^{-64})"),
        ("2^{300}+1", "1+4^{150}", "4^{150}"),
        (r"\frac{\pi}{10^{7}}", "0.000000314159", "0.0000003"),
        (r"1+\sqrt{2}", r"\sqrt{3+2\sqrt{2}}", r"\sqrt{3+\sqrt{2}}"),
        ("2R-r", "2R - r", "2r-R"),
        ("R-r", "-r+R", "r-R"),
        (r"10+\sqrt{2}", r"2(5)+\sqrt{2}", r"(5)(5)+\sqrt{2}"),
        (r"\frac{5}{2}+\sqrt{2}", r"2\frac{1}{2}+\sqrt{2}", r"2(\frac{1}{2})+\sqrt{2}"),
    ],
)
def test_mathematics_is_compared_exactly(label, same, other):
    assert outcome(rf"\boxed{{{same}}}", label) == "correct"
    assert outcome(rf"\boxed{{{other}}}", label) == "wrong"


@pytest.mark.slow
def test_a_comparison_is_made_though_its_process_has_died():
    assert mathematics.are_equal("x + x + 101", "2x + 101")
    mathematics._verifier._process.kill()
    mathematics._verifier._process.wait()
    assert mathematics.are_equal("x + x + 102", "2x + 102")


@pytest.mark.parametrize(
    ("words", "right", "wrong"), [("three halves", "1.5", "3"), ("six quarters", "6", "1.5")]
)
def test_a_fraction_in_words_may_be_over_one_unless_it_counts_coins(words, right, wrong):
    judged = [
        factor.judge(
            {"question": "How many?", "answer": label}, f"The answer is {words}.", "questions"
        )
        for label in (right, wrong)
    ]
    assert [each.correct for each in judged] == [True, False]
