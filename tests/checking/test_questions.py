"""Replies to any question: the answer is read, and only the sums are checked."""

import pytest

import factor

QUESTION = "A tray holds 6 rolls. How many do 3 trays hold?"


def judged(reply, label="18"):
    return factor.judge({"question": QUESTION, "answer": label}, reply, "questions")


@pytest.mark.parametrize(
    ("label", "reply", "predicted", "correct"),
    [
        ("6 * 3 = <<6*3=18>>18\n#### 18", "6 * 3 = 18\n#### 18", "18", True),
        ("18", "So the 3 trays hold 18 rolls.", "18", True),
        ("18", "The answer is $18.00.", "18", True),
        ("18", "A: 18", "18", True),
        ("18", "18\n\nEach of the 3 trays holds 6.", "18", True),
        ("18", "Eighteen.", "18", True),
        ("18", "The answer is -18.", "-18", False),
        ("18", "The answer is 18.\nQuestion: And 4 trays?\nThe answer is 24.", "18", True),
        ("18", "The answer is 17 or 18.", None, False),
        ("18", "It is between 10 and 20.", None, False),
        ("18", "She sells 5 and keeps 18.", None, False),
        ("1,200", "$\\boxed{1{,}200}$", "1200", True),
        ("1200", "The answer is 1.2e3", "1200", True),
        ("0.5", "The answer is $\\frac{1}{2}$.", "0.5", True),
        ("25", "The answer is 25%.", "25%", True),
        ("0.25", "The answer is 25%.", "25%", True),
        ("18 rolls", "18", "18", True),
        ("Yes", "Yes, it is.", "yes", True),
        ("true", "It rains. So the answer is no.", "no", False),
        ("no", "No one can say.", None, False),
        ("(B)", "The answer is (B) seven.", "B", True),
        ("B", "A tray is flat, so option C.", "C", False),
        ("B", "The answer is A or B.", None, False),
        ("Paris", "The capital of France is Paris.", "Paris", True),
        ("the Nile", "The answer is Nile", "Nile", True),
        ("Paris", "The answer is Lyon.", "Lyon", False),
        ("Paris", "The answer is Paris or Lyon.", None, False),
    ],
)
def test_the_answer_is_read_as_its_label_is(label, reply, predicted, correct):
    result = judged(reply, label)
    assert (result.predicted, result.correct) == (predicted, correct)
    assert (result.valid_proof, result.coverage) == (None, None)


@pytest.mark.parametrize(
    ("sentence", "verdict"),
    [
        ("She pays $2.50 x 4 = $10.", "valid"),
        ("16 eggs - 3 eggs = 13 eggs", "valid"),
        ("20% of 50 = 10", "valid"),
        ("$50 + 10% = $55", "valid"),
        ("3/12 = 25%", "valid"),
        ("10 / 3 = 3.33", "valid"),
        ("10 / 3 = 4 boxes", "valid"),
        ("1 1/2 + 2 = 3.5", "valid"),
        ("6 / 1/2 = 12", "valid"),
        ("3 + 4 = 7 * 2 = 14", "valid"),
        ("27(1/3) = 9", "valid"),
        ("60 miles/hour * 2 hours = 120 miles", "valid"),
        ("4.20 + 10.80 = <<4.20+10.80=14.999999999999998>>15", "valid"),
        ("\\( \\frac{1}{3} \\times 18 = 6 \\)", "valid"),
        ("(1) -3 * -2 = 6, (2) 6 + 4 = 10, (3) 10 / 5 = 2", "valid"),
        ("7 / 2 = 4, rounded up", "valid"),
        ("So 15% of 240 is 36.", "valid"),
        ("7 / 2 = 4", "miscalculated"),
        ("10 / 3 = 3.34", "miscalculated"),
        ("15% of 240 is 46.", "miscalculated"),
        ("Half of 10 is 6.", "miscalculated"),
        ("Then 3 times 4 gives 13.", "miscalculated"),
        ("(1) 2 + 2 = 4, (2) 4 * 2 = 9", "miscalculated"),
        ("3/4 of the hens = 30", "unread"),
        ("3/4 hens = 30", "unread"),
        ("0.5 of her pay + 10 = 60", "unread"),
        ("3A + 6 = 21", "unread"),
        ("Ann's age + twice Bo's (2 * 3) = 20", "unread"),
        ("Pages 10-20 = 11 pages", "unread"),
        ("It holds <<2*3=7>>7 rolls.", "miscalculated"),
        ("She pays $2.50 x 4 = $11.", "miscalculated"),
        ("10 / 3 = 3.5", "miscalculated"),
        ("20% of 50 = 15", "miscalculated"),
        ("60 miles/hour * 2 hours = 130 miles", "miscalculated"),
        ("1 hour + 30 minutes = 90 minutes", "unread"),
        ("3x + 4 = 28", "unread"),
        ("2^3 + 1 = 9", "unread"),
        ("1 hour = 60 minutes", "unread"),
        ("If 2 + 2 = 5, then anything goes.", "unread"),
    ],
)
def test_a_sum_is_called_false_only_if_nothing_explains_it(sentence, verdict):
    assert [step.verdict for step in judged(sentence).steps] == [verdict]


def test_a_true_sum_on_a_misreading_is_not_found_and_feedback_says_so():
    result = judged("6 + 3 = 9. The answer is 9.")
    assert (result.first_error, result.correct) == (None, False)
    assert "reasoning itself was not checked" in result.feedback


def test_without_a_label_nothing_is_right_or_wrong():
    result = factor.judge(QUESTION, "6 * 3 = 19. The answer is 19.", "questions")
    assert (result.predicted, result.correct, result.first_error) == ("19", None, 0)
