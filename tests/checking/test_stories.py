"""Replies to stories, as models write them."""

from random import Random

import pytest

import factor
from factor.records import ERRORS

MARBLES = (
    "Jade has twice as many marbles as Hana. Hana has 7 marbles. Faye has 4 more marbles than "
    "Jade. Gus has 3 marbles. Omar has as many marbles as Faye and Gus together. How many marbles "
    "does Omar have?"
)
FACTORY = (
    "The pump is running if the valve is open and the alarm is not ringing, and not otherwise. The "
    "valve is open. The alarm is ringing if the boiler is hot or the tank is full (or both), and "
    "not otherwise. The boiler is not hot. The tank is not full. Is the pump running?"
)
JADE = "Jade has 7 * 2 = 14 marbles.\n"


def marbles(reply):
    return factor.judge(MARBLES, reply, "story-arithmetic")


def factory(reply):
    return factor.judge(FACTORY, reply, "story-logic")


@pytest.mark.parametrize(
    "reply",
    [
        JADE + "Faye has 14 + 4 = 18 marbles.\nOmar has 18 + 3 = 21 marbles.\nThe answer is 21.",
        "Jade has 14. Faye has 18. Omar has 21.",
        "Hana has 7 marbles, so Jade has 2 × 7 = 14. Faye has 4 more than Jade, so she has "
        "14 + 4 = 18 marbles. Together with Gus's 3, Omar has 18 + 3 = **21** marbles.",
        "1. **Jade's marbles**: $2 \\times 7 = 14$\n2. **Faye's marbles**: $14 + 4 = 18$\n"
        "3. **Omar's marbles**: $18 + 3 = 21$\n\nOmar has $\\boxed{21}$ marbles.",
        "Hana = 7\nJade = 2 * Hana = 2 * 7 = 14\nFaye = Jade + 4 = 18\nOmar = Faye + Gus = 21",
        "Jade has twice as many marbles as Hana:\n\\[ 2 \\times 7 = 14 \\]\nFaye has 4 more "
        "marbles than Jade:\n\\[ 14 + 4 = 18 \\]\nOmar has as many as Faye and Gus together:\n"
        "\\[ 18 + 3 = 21 \\]\nThe answer is 21.",
        "The number of marbles Jade has is 14, which is twice Hana's. Faye has 4 more than Jade, "
        "which is 14 + 4 = 18. So Omar has 21 marbles, since Faye has 18 and Gus has 3.",
        "Omar has 21 marbles.\n\nJade has fourteen, and Faye has 14 + 4 = 18.",
        '["Jade has 7 * 2 = 14 marbles.", "Faye has 18.", "Omar has 21.", "The answer is 21."]',
        JADE + "Faye has 17. Wait, that is wrong. Faye has 14 + 4 = 18. Omar has 18 + 3 = 21.",
        "Omar has (7 * 2 + 4) + 3 = 21 marbles.",
        JADE + "Faye has 14 + 4 = 18.\nFaye and Gus together have 18 + 3 = 21, so Omar has 21.",
    ],
)
def test_sound_working_in_any_style_is_a_valid_proof(reply):
    judged = marbles(reply)
    assert (judged.predicted, judged.first_error, judged.valid_proof) == ("21", None, True)


@pytest.mark.parametrize(
    ("line", "verdict", "note"),
    [
        ("Faye has 14 + 3 = 17 marbles.", "miscopied", "Faye has 4 more than Jade, not 3"),
        ("Faye has 3 more marbles than Jade.", "miscopied", "Faye has 4 more than Jade, not 3"),
        ("Faye has 13 + 4 = 17.", "miscopied", "Jade has 14, not 13"),
        ("Faye has 14 + 4 = 17.", "miscalculated", "14 + 4 is 18, not 17"),
        ("Faye = Jade + 4 = 14 + 4 = 17", "miscalculated", "14 + 4 is 18, not 17"),
        ("Gus has 5 marbles.", "miscopied", "Gus has 3, not 5"),
        ("Faye has 14 - 4 = 10.", "miscopied", 'says "Faye has 4 more marbles than Jade"'),
        ("Faye has 17.", "miscalculated", 'says "Faye has 4 more marbles than Jade"'),
        ("That makes 14 + 4 = 19.", "miscalculated", "14 + 4 is 18, not 19"),
    ],
)
def test_a_slip_is_named_with_what_the_story_gave(line, verdict, note):
    judged = marbles(JADE + line)
    step = judged.steps[judged.first_error]
    assert (step.verdict, (JADE + line)[slice(*step.span)]) == (verdict, line)
    assert note in step.note


@pytest.mark.parametrize(
    "slip", ["Faye has 14 + 3 = 17.", "Faye has 3 more than Jade. So Faye has 14 + 3 = 17."]
)
def test_one_slip_counts_once(slip):
    judged = marbles(f"{JADE}{slip} Omar has 17 + 3 = 20. The answer is 20.")
    assert sum(step.verdict in ERRORS for step in judged.steps) == 1
    assert (judged.predicted, judged.correct) == ("20", False)


@pytest.mark.parametrize(
    "line",
    [
        "She has 17 marbles.",
        "Zed has 5 marbles.",
        "If Faye has 17, something is off.",
        "Faye does not have 17 marbles.",
        "Faye and Gus have 17 marbles.",
        "Faye has 4 more.",
        "Faye has 17 or 18 marbles.",
        "Q = R + 3",
    ],
)
def test_what_cannot_be_placed_is_unread_and_no_error(line):
    judged = marbles(JADE + line)
    assert [step.verdict for step in judged.steps] == ["valid", "unread"]


def test_a_sum_after_another_persons_rule_is_not_held_against_that_person():
    assert marbles("Faye has 4 more than Jade. 7 * 2 = 14. 14 + 4 = 18.").first_error is None


@pytest.mark.parametrize(
    ("reply", "predicted"),
    [
        ("21", "21"),
        ("Omar has 21 marbles, 3 more than Faye.", "21"),
        ("Omar has 20. The answer is 21.", "21"),
        (JADE, None),
        ("Omar has 3 more than Faye.", None),
        ("The answer is 20 or 21.", None),
    ],
)
def test_the_answer_is_that_of_the_person_asked_about(reply, predicted):
    assert marbles(reply).predicted == predicted


def test_a_bare_answer_or_a_leap_is_no_proof():
    bare, leap = marbles("The answer is 21."), marbles("Hana has 7. Omar has 21.")
    assert (bare.correct, bare.valid_proof, bare.coverage) == (True, False, 0)
    assert (leap.valid_proof, leap.steps[-1].leap) == (False, True)


@pytest.mark.parametrize(
    "reply",
    [
        "The boiler is not hot and the tank is not full, so the alarm is not ringing. The valve is "
        "open and the alarm is not ringing, so the pump is running. The answer is yes.",
        "Yes, the pump runs. The alarm is silent, because the boiler is cold and the tank isn't "
        "full.",
        "- boiler: false\n- tank: false\n- alarm: false\n- pump: true\n\n**Answer: Yes**",
        "The alarm is ringing if the boiler is hot or the tank is full. Neither holds, so the "
        "alarm does not ring. The pump is running if:\n- the valve is open\n- the alarm is ringing "
        "is false\nTherefore, the pump is running.",
        '"The alarm is ringing" is false. So the pump is running.',
    ],
)
def test_sound_logic_in_any_style_is_a_valid_proof(reply):
    judged = factory(reply)
    assert (judged.predicted, judged.first_error, judged.valid_proof) == ("yes", None, True)


@pytest.mark.parametrize(
    ("line", "verdict", "note"),
    [
        ("The boiler is hot, so the alarm is ringing.", "miscopied", "the boiler is not hot"),
        ("The tank is not full, so the alarm is ringing.", "miscalculated", "if the boiler is hot"),
        (
            "The alarm is ringing if the boiler is hot and the tank is full, and not otherwise.",
            "miscopied",
            "(or both)",
        ),
    ],
)
def test_a_slip_in_logic_is_named(line, verdict, note):
    judged = factory(line)
    assert (judged.steps[0].verdict, len(judged.steps)) == (verdict, 1)
    assert note in judged.steps[0].note


def test_a_guess_in_logic_is_no_proof():
    assert (factory("Yes.").correct, factory("Yes.").valid_proof) == (True, False)


def says(task, row, name, value):
    """One line of working, in words that the task's own examples do not use."""
    if task == "story-arithmetic":
        return f"So {name} has {value}."
    return f"- {name}: {'true' if value == 'yes' else 'false'}"


@pytest.mark.slow
@pytest.mark.parametrize("task", ["story-arithmetic", "story-logic"])
def test_a_planted_quantity_is_found_on_its_own_line(task):
    rng = Random(0)
    for row in factor.generate(task, depth="2-6", n=20, seed=5, distractors=2):
        values = {each["name"]: each["value"] for each in row["quantities"]}
        right = "\n".join(says(task, row, *each) for each in values.items())
        assert factor.judge(row, right, task).valid_proof
        at, name = rng.choice(list(enumerate(values)))
        flipped = {"yes": "no", "no": "yes"}.get(values[name])
        values[name] = flipped or int(values[name]) + rng.choice([-1, 1, 2])
        lines = [says(task, row, *each) for each in values.items()]
        judged = factor.judge(row, "\n".join(lines), task)
        start = judged.steps[judged.first_error].span[0]
        assert "\n".join(lines).count("\n", 0, start) == at


def test_a_storys_row_is_not_judged_as_a_formula():
    row = next(factor.generate("story-logic", n=1))
    with pytest.raises(factor.FactorError, match="is a story"):
        factor.judge(row, "Yes.", "nested")
    assert factor.judge(row, f"The answer is {row['answer']}.").correct


@pytest.mark.parametrize(
    ("jade", "faye", "verdicts"),
    [
        ("7 + 7", "4 + 14", ["valid", "valid"]),
        ("2 * 7", "21 - 3", ["valid", "unjustified"]),
        ("11 + 3", "14 + 4", ["unjustified", "valid"]),
    ],
)
def test_the_right_value_from_the_wrong_numbers_earns_nothing(jade, faye, verdicts):
    judged = marbles(f"Jade has {jade} = 14. Faye has {faye} = 18. Omar has 18 + 3 = 21.")
    assert [step.verdict for step in judged.steps[:2]] == verdicts
    assert (judged.correct, judged.first_error) == (True, None)
    assert judged.valid_proof == ("unjustified" not in verdicts)


def test_a_step_that_may_follow_from_an_unread_one_is_not_blamed_and_earns_nothing():
    judged = marbles(f"{JADE}The next one comes out at 17 or so. Omar has 17 + 3 = 20.")
    assert [step.verdict for step in judged.steps] == ["valid", "unread", "unjustified"]
    guesses = f"{JADE}It is 17 or 18. Omar has 17 + 3 = 20. Wait. Omar has 18 + 3 = 21."
    assert marbles(guesses.replace(" Wait.", "")).valid_proof is False


@pytest.mark.parametrize(
    "reply",
    ["Jade has 7 * 2. Faye has 7 * 2 + 4. The answer is 21.", "Omar has 1 * 1 * 1 * 21 = 21."],
)
def test_sums_that_are_only_set_down_or_only_padded_prove_nothing(reply):
    assert marbles(reply).coverage == 0
