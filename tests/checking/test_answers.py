"""One reader and one matcher, on every kind of task."""

import json
import re
import threading
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import factor

ROWS = (Path(__file__).parents[1] / "data" / "answers.jsonl").read_text("utf-8").splitlines()
ASKED = "A tray holds 6 rolls. How many rolls do 3 trays hold?"
STORY = (
    "Ida has 6 marbles. Noor has 3 times as many marbles as Ida. How many marbles does Noor have?"
)
# Each comes to 18.
NUMBER_TASKS = {
    "nested-arithmetic": "6*3",
    "branched": "f(x) = x * 3; f(6)",
    "story-arithmetic": STORY,
    "questions": {"question": ASKED, "answer": "18"},
}
# Each comes to yes.
TRUTH_TASKS = {
    "nested": "1+0",
    "nested-words": "True or False",
    "story-logic": "1+0",
    "questions": {"question": "Is ice cold?", "answer": "true"},
}
PLANETS = "Which planet is nearest the Sun?\n(A) Venus\n(B) Mercury\n(C) Mars\n(D) Earth"
THIRD = "What is a third of 27?\n(A) 6\n(B) 9\n(C) 12"


def outcome(problem, reply, task="questions"):
    judged = factor.judge(problem, reply, task)
    return "unparsed" if judged.predicted is None else "correct" if judged.correct else "wrong"


def held_to(label, reply, question="What is it?"):
    return outcome({"question": question, "answer": label}, reply)


def cases(**replies):
    return [(reply, wanted) for wanted, each in replies.items() for reply in each]


@pytest.mark.slow
@pytest.mark.parametrize("row", [*map(json.loads, ROWS)], ids=lambda row: row["kind"])
def test_replies_of_kinds_that_are_easily_misscored(row):
    labelled = {"question": row["problem"], "answer": row.get("label")}
    problem = labelled if row["task"] == "questions" else row["problem"]
    assert outcome(problem, row["reply"], row["task"]) == row["outcome"]
    if "has_false_sum" in row:
        judged = factor.judge(problem, row["reply"], row["task"])
        assert (judged.first_error is not None) == row["has_false_sum"]


@pytest.mark.slow
@pytest.mark.parametrize("task", NUMBER_TASKS)
@pytest.mark.parametrize(
    ("reply", "wanted"),
    cases(
        correct=[
            "18",
            "Eighteen.",
            "The answer is 18.",
            "The answer is 18!",
            "The answer is **18!**",
            "The answer is +18.",
            "The answer is 1.8e1",
            "The answer is 1.8E+1.",
            "The answer is $1.8 \\times 10^{1}$.",
            "The answer is 18.00",
            "The answer is eighteen.",
            "So the result is eighteen.",
            "**Final Answer:** 18",
            "### Final Answer\n18",
            "Answer:\n\n18",
            "\\[\\boxed{18}\\]",
            "<answer>18</answer>",
            '{"answer": 18}',
            "#### 18",
            "#### 18\nAs a check, 18 / 6 = 3.",
            "The answer is 18, not 17.",
            "The answer is 18 (6 * 3).",
            "The answer is 18 because 6 * 3 = 18.",
            "The answer is 17. Wait, the answer is 18.",
            "The answer is 17. Wait, no, it is 18.",
            "The answer is 18. I hope this answer is helpful.",
            "The answer is 18.\n\nQ: What is 4 * 5?\nA: The answer is 20.",
            "18\nQuestion: What is 4 * 5?\nAnswer: 20",
            "<think>It is 17.</think>18",
            "\\boxed{18}, and so \\boxed{18}",
        ],
        wrong=[
            "17",
            "The answer is -18.",
            "The answer is −18.",
            "The answer is negative 18.",
            "The answer is minus eighteen.",
            "The answer is 1.8",
            "The answer is 18e3",
            "The answer is 18 thousand.",
            "The answer is 18k.",
            "The answer is 18,000.",
            "The answer is 18 and a half.",
            "The answer is $18\\frac{1}{2}$.",
            "The answer is 18½.",
            "The answer is eighteen hundred.",
            "#### 17\nThat is a bit less than 18.",
            "The answer is 18. Wait, the answer is 17.",
        ],
        unparsed=[
            "",
            "I cannot say.",
            "The answer is 17 or 18.",
            "The answer is 18 or 17.",
            "The answer is 18, or maybe 17.",
            "The answer is 18 (or 17).",
            "The answer is 18, 17, 16.",
            "The answer is 18; 17",
            "The answer is 18. Or maybe 17.",
            "The answer is 18 or more.",
            "The answer is 18 to 20.",
            "The answer is 18-20.",
            "\\boxed{17} or \\boxed{18}",
            "\\boxed{17} \\boxed{18}",
            "The answer is at least 18.",
            "The answer is more than 18.",
            "The answer is not 18.",
            "The answer is > 18.",
            "The answer is ±18.",
            "The answer is between 17 and 18.",
            "The answer is 18 if we are lucky.",
            "The answer is 6 * 3.",
            "The answer is 36/2.",
            "The answer is half of 18.",
            "The answer is 18 ± 5.",
            "I don't think the answer is 18.",
            "The answer is 18 remainder 2.",
            "Is it 18?",
            "<think>It is 18.",
        ],
    ),
)
def test_one_table_of_numbers(task, reply, wanted):
    assert outcome(NUMBER_TASKS[task], reply, task) == wanted


@pytest.mark.parametrize("task", NUMBER_TASKS)
@pytest.mark.parametrize("written", ["18\\pi", "18π", "18\\sqrt{2}", "18^2", "18²", "√18", "18x"])
def test_a_number_is_never_cut_out_of_something_longer(task, written):
    for reply in (f"The answer is {written}.", f"\\boxed{{{written}}}", written):
        assert outcome(NUMBER_TASKS[task], reply, task) != "correct"


@pytest.mark.parametrize("task", TRUTH_TASKS)
@pytest.mark.parametrize(
    ("reply", "wanted"),
    cases(
        correct=[
            "True",
            "true.",
            "The answer is **True**.",
            "\\boxed{\\text{True}}",
            "So the statement is true.",
            "The answer is true, not false.",
            "The answer is False. Wait, the answer is True.",
            "True\nQ: And is fire cold?\nA: False",
        ],
        wrong=["False", "Answer: false"],
        unparsed=["The answer is not true.", "The answer is True or False.", "Is it true?"],
    ),
)
def test_one_table_of_truth_values(task, reply, wanted):
    assert outcome(TRUTH_TASKS[task], reply, task) == wanted


@pytest.mark.parametrize(
    ("reply", "wanted"),
    cases(
        correct=[
            "So the 3 trays hold 18 rolls.",
            "The 3 trays hold 18 rolls. Each tray holds 6.",
            "There are 18 rolls on 3 trays. This is because each has 6.",
            "If there are 3 trays, they hold 18 rolls.",
            "Answer: 3 trays hold 18.",
            "Answer: One tray has 6 rolls. So 3 trays have 18 rolls.",
            "6 * 3 = <<6*3=18>>18 rolls\nA: 18",
            "6 + 6 = 12, so with the last there are 18.",
            "They hold 18 rolls.\nCheck: 18 / 3 = 6.",
            "They hold eighteen rolls.",
            "The answer is about 18 rolls, or 18 in all.",
            "Question: How many rolls do 3 trays hold?\nAnswer: 18",
            f"Question: {ASKED}\nAnswer: 18\nQuestion: And 4 trays?\nAnswer: 24",
            "Question: How many on one?\nAnswer: 6\nQuestion: On all?\nThe answer is 18.",
            "- Total: 18",
            "They hold 18.\nConfidence: 95%",
        ],
        wrong=["3 trays hold 9 rolls.", "18 is too many, so they hold 12 rolls."],
        unparsed=[
            "She sells 5 and keeps 18.",
            "It is 6, or maybe it is 18.",
            "17 rolls or 18 rolls.",
            "They do not hold 18 rolls.",
            "It is 17.\nOr 18.",
            "18 is wrong.",
            "16\n17\n18",
        ],
    ),
)
def test_a_number_among_words(reply, wanted):
    assert held_to("18", reply, ASKED) == wanted


@pytest.mark.parametrize(
    ("reply", "wanted"),
    cases(
        correct=[
            "B",
            "b",
            "(b)",
            "B)",
            "mercury",
            "**B. Mercury**",
            "\\boxed{\\text{B}}",
            "The answer is (B) Mercury, which is closer than Venus.",
            "The correct option is B.",
            "The correct answer is:\n\n**B) Mercury**\n\nWhy not the others?\nA) Venus is second."
            "\nC) Mars is fourth.",
            "B\n\nA) is second.\nC) is fourth.",
            "B. Mercury\n\nVenus comes next.",
            "Mercury is nearest the Sun.",
            "I would choose B over A.",
            "A planet that near is hot. So the answer is B, not A.",
            "A) Venus - no\nB) Mercury - correct\nC) Mars - no",
            '{"answer": "B"}',
            "Venus is second, and Mars fourth. Therefore it is Mercury.",
        ],
        wrong=["A", "The answer is Venus.", "Answer: (E)", "B is tempting, but the answer is C."],
        unparsed=[
            "B or C",
            "Answer: B, C",
            "Answer: B/C",
            "The answer is B and C.",
            "The answer is Mercury or Venus.",
            "The answer is not B.",
            "The answer is (B) Venus.",
            "(A) Venus\n(B) Mercury",
            "Venus is hot. Mercury is small.",
            "Option B is wrong.",
            "A planet is round.",
        ],
    ),
)
def test_a_choice(reply, wanted):
    assert held_to("B", reply, PLANETS) == held_to("Mercury", reply, PLANETS) == wanted


@pytest.mark.parametrize(
    ("reply", "wanted"),
    cases(
        correct=["9", "B", "(B) 9", "27 / 3 = 9", "6 is too few. The answer is nine."],
        wrong=["12", "9 * 2 = 18", "The answer is 9.5", "The answer is -9."],
        unparsed=["The answer is (B) 12.", "The answer is 9 or 12."],
    ),
)
def test_a_choice_among_numbers(reply, wanted):
    assert held_to("B", reply, THIRD) == wanted


@pytest.mark.parametrize(
    ("label", "reply", "wanted"),
    [
        ("2 hours", "2", "correct"),
        ("2 hours", "It takes 2 hrs.", "correct"),
        ("2 hours", "120 minutes", "correct"),
        ("2 hours", "2 bananas", "wrong"),
        ("2 hours 30 minutes", "The answer is 2 hours and 30 minutes.", "correct"),
        ("2 hours 30 minutes", "The answer is 2.5 hours.", "correct"),
        ("2 hours 30 minutes", "The answer is 2 hours.", "wrong"),
        ("3", "The answer is 3 hours 15 minutes.", "wrong"),
        ("$18", "18 dollars", "correct"),
        ("$18", "The answer is €18.", "wrong"),
        ("$18", "The answer is 18 cents.", "wrong"),
        ("18 euros", "The answer is $18$.", "correct"),
        ("12 cm^2", "The answer is 12 square centimetres.", "correct"),
        ("12 cm^2", "The answer is $12 \\text{ cm}$.", "wrong"),
        ("60 mph", "60 miles per hour", "correct"),
        ("60 mph", "60 km/h", "wrong"),
        ("20 °C", "20°F", "wrong"),
        ("90^\\circ", "90 degrees", "correct"),
        ("9 (apples)", "The answer is 9 red apples.", "correct"),
        ("9 (apples)", "The answer is 9 oranges.", "unparsed"),
        ("2/3 (cup)", "two thirds of a cup", "correct"),
        ("31 (dollars)", "$31", "correct"),
        ("1.5 (miles/hour)", "1.5", "correct"),
        ("7 (years old)", "He is 7 years old.", "correct"),
        ("25 (%)", "25%", "correct"),
        ("3:30 (p.m.)", "The answer is 3:30 PM.", "correct"),
        ("3:30 (p.m.)", "The answer is 3:30.", "correct"),
        ("3:30 (p.m.)", "The answer is 3:30 a.m.", "wrong"),
        ("\\text{4:30 p.m.}", "\\boxed{4:30 \\text{ p.m.}}", "correct"),
        ("10{,}000", "\\boxed{10000}", "correct"),
        ("\\frac{1}{3}", "0.333333", "correct"),
        ("\\frac{1}{3}", "0.33", "wrong"),
        ("0.5", "\\boxed{\\dfrac12}", "correct"),
        ("-0.5", "\\boxed{-\\frac{1}{2}}", "correct"),
        ("1024", "\\boxed{2^{10}}", "correct"),
        ("2", "The answer is 2π.", "wrong"),
        ("2π", "The answer is 2.", "wrong"),
        ("2\\pi", "The answer is 2π.", "correct"),
        ("4t", "\\boxed{4}", "wrong"),
        ("x + 2", "The answer is $2 + x$.", "correct"),
        ("x + 2", "So y = x + 2.", "correct"),
        ("x + 2", "The answer is x + 2 or x - 2.", "unparsed"),
        ("2\\sqrt{2}", "It is 2*sqrt(2) cm.", "correct"),
        ("2\\sqrt{2} \\text{ cm}", "\\boxed{2\\sqrt{2} \\text{ m}}", "wrong"),
        ("(1, 2)", "\\boxed{\\left(1, \\frac{4}{2}\\right)}", "correct"),
        ("(1, 2)", "\\boxed{[1, 2]}", "wrong"),
        ("(1, 2)", "\\boxed{(2, 1)}", "wrong"),
        ("[1, 2, 3]", "The answer is [3, 2, 1].", "wrong"),
        ("\\{1, 2\\}", "\\boxed{\\{2, 1\\}}", "correct"),
        ("-1, 3", "The roots are $\\boxed{3}$ and $\\boxed{-1}$.", "correct"),
        ("(-\\infty, 2] \\cup (3, 4)", "\\boxed{(3,4) \\cup (-\\infty,2]}", "correct"),
        ("5 (boys); 7 (girls)", "There are 5 boys and 7 girls.", "correct"),
        ("5 (boys); 7 (girls)", "7 boys and 5 girls", "wrong"),
        ("4 (dozen)", "4 dozen", "correct"),
        ("8 (3-pointers)", "8", "correct"),
        ("\\$32,\\!348", "\\boxed{32348}", "correct"),
        ("864 \\mbox{ inches}^2", "\\boxed{864}", "correct"),
        ("x \\in [-2,7]", "\\boxed{[-2, 7]}", "correct"),
        ("5 May 1990", "May 5, 1990", "correct"),
        ("1990", "The 1990s", "unparsed"),
        ("Paris", "Lyon\nNice\nParis", "unparsed"),
        ("3-1", "The answer is 4-2.", "wrong"),
        ("12/25/2020", "The answer is 12/25/2020.", "correct"),
        ("007", "The answer is 007.", "correct"),
        ("C++", "The answer is C.", "wrong"),
        ("A", "The blood type is A+.", "unparsed"),
        ("['a', 'B']", 'The answer is ["a", "B"].', "correct"),
        ("['a', 'B']", "The answer is ['a', 'b'].", "wrong"),
        ("J. K. Rowling", "The answer is J.K. Rowling. She is British.", "correct"),
        ("J. K. Rowling", "The answer is J. R. R. Tolkien.", "wrong"),
        ("St. Louis", "**Answer:** St. Louis", "correct"),
        ("Martin Luther King Jr.", "Answer: Martin Luther King, Jr.", "correct"),
        ("50 Cent", "The answer is 50 Cent.", "correct"),
        ("Yes, Minister", "The answer is yes.", "wrong"),
        ("Trick or Treat", 'The answer is "Trick or Treat".', "correct"),
        ("Paris", "Paris. It lies on the Seine.", "correct"),
        ("Paris", "The answer is Paris. This answer is based on the text.", "correct"),
        ("Paris", "The answer is Paris (France).", "correct"),
        ("Paris", "The answer is not Paris.", "unparsed"),
        ("Paris", "The answer is Paris; Lyon; Nice.", "unparsed"),
        ("Paris", "The answer is Paris. Or Lyon.", "unparsed"),
        ("valid", "So the answer is invalid.", "wrong"),
        ("ant bee cat", "Answer:\n- ant\n- bee\n- cat", "correct"),
        ("ant bee cat", "So the answer is ant cat bee.", "wrong"),
        ("no", "No, it is not true that it flies.", "correct"),
        ("no", "No one can say.", "unparsed"),
        ("yes", "Yes and no.", "unparsed"),
    ],
)
def test_an_answer_is_matched_by_its_labels_type(label, reply, wanted):
    assert held_to(label, reply) == wanted


@pytest.mark.parametrize(
    ("question", "label", "reply", "wanted"),
    [
        ("Who built the mill?", "Osk", "Osk built the mill.", "correct"),
        ("Who built the mill?", "Osk", "The mill was built by Osk.", "correct"),
        ("Which is older, Alder or Birch?", "Alder", "Alder is older than Birch.", "correct"),
        ("Which is older, Alder or Birch?", "Birch", "Alder is older than Birch.", "unparsed"),
        ("Which state is west of Ohio?", "Virginia", "West Virginia", "unparsed"),
        ("Expand (x-1)(x+1).", "x^2 - 1", "The answer is (x-1)(x+1).", "unparsed"),
        ("Reduce 6/8.", "3/4", "The answer is 6/8.", "unparsed"),
        ("How many minutes are in 2 hours?", "120 minutes", "2 hours", "unparsed"),
        ("Sort 3, 1 and 2.", "1, 2, 3", "The answer is 3, 2, 1.", "wrong"),
        ("How many dozen eggs?", "2", "The answer is 2 dozen.", "correct"),
        ("How many minutes?", "2", "The answer is 2 hours.", "wrong"),
        ("How many eggs?", "2", "The answer is 2 dozen.", "wrong"),
    ],
)
def test_what_only_repeats_the_question_is_no_part_of_the_answer(question, label, reply, wanted):
    assert held_to(label, reply, question) == wanted


UNITS = ["hours", "minutes", "km", "m", "kg", "grams", "dollars", "cents", "%", "apples", "miles"]
SHAPES = [
    "{a}",
    "-{a}.{b}",
    "{a} {unit}",
    "{a}/{big}",
    "{a}x + {b}",
    "x^{a} - {b}y",
    "{a}\\sqrt{{{b}}}",
    "[{a}, {big})",
    "(-{a}, {b})",
    "[{a}, -{b}, {big}]",
    "] ) }} >",
    "Route {a} (north)",
    "{a}:{big}",
]
FRAMES = ["{}", "The answer is {}.", "So it is \\boxed{{{}}}.", "Answer: **{}**", "#### {}"]


def changed(answer):
    """Every text that differs from it in one sign, bracket, digit or unit."""
    swaps = {"+": "-", "-": "+", "(": "[", "[": "(", ")": "]", "]": ")", "}": ")", ">": "]"}
    for at, sign in enumerate(answer):
        others = [str(int(sign) % 9 + 1)] if sign.isdigit() else swaps.get(sign, "")
        yield from (answer[:at] + each + answer[at + 1 :] for each in others)
    if answer[0].isdigit():
        yield f"-{answer}"
    if unit := re.search(r"(?<=\d )(?:[a-z]+|%)$", answer):
        yield from (answer[: unit.start()] + each for each in UNITS if each != unit[0])


@pytest.mark.slow
@settings(max_examples=120)
@given(
    st.sampled_from(SHAPES),
    st.sampled_from(FRAMES),
    st.integers(2, 9),
    st.integers(2, 9),
    st.sampled_from([11, 13, 17, 53]),
    st.sampled_from(UNITS),
)
def test_a_changed_sign_bracket_digit_or_unit_is_never_right(shape, frame, a, b, big, unit):
    label = shape.format(a=a, b=b, big=big, unit=unit)
    frame = "{}" if "} >" in label and "boxed" in frame else frame
    assert held_to(label, frame.format(label)) == "correct"
    for other in changed(label):
        assert held_to(label, frame.format(other)) != "correct", other


@pytest.mark.slow
@pytest.mark.parametrize(
    ("label", "reply"),
    [
        ("x + 2", "The answer is 9^9^9^9"),
        ("2", "\\boxed{9^{9^{9^{9}}}}"),
        ("9^9^9^9", "The answer is 7."),
        ("x + 2", "\\boxed{(10^{20})!}"),
        ("x + 2", "\\boxed{(x + y + z + 1)^{900} - (x - y)^{900}}"),
        ("x + 2", "\\frac{" * 160_000),
        ("\\frac{" * 160_000, "The answer is 7."),
    ],
    ids=lambda each: each[:24],
)
def test_what_would_take_the_algebra_system_long_is_unparsed_in_any_thread(label, reply):
    found = []
    thread = threading.Thread(target=lambda: found.append(held_to(label, reply)), daemon=True)
    thread.start()
    thread.join(120)  # only so that a fault cannot hang the tests
    assert found == ["unparsed"]
    assert held_to("x + 2", "The answer is 2 + x.") == "correct"


def test_the_algebra_system_is_loaded_only_where_it_is_needed(python):
    code = (
        "import sys, factor; from factor.checking.answers import mathematics\n"
        "for label in ('18', 'Paris', 'x + 2'):\n"
        "    row = {'question': 'So?', 'answer': label}\n"
        "    assert factor.judge(row, label, 'questions').correct\n"
        "print('sympy' in sys.modules, mathematics._verified.cache_info().misses)"
    )
    assert python("-c", code).out.split() == ["False", "0"]
