"""Answers as models really write them. None: no answer can be read without guessing."""

import pytest

from factor.catalog.tasks import load_task
from factor.checking.pipeline import read_answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("1. First 1+0 = 1\n2. Then ~1 = 0", "0"),
        ("1. That is the value of the expression", "1"),
        ("The answer is 1.\nWait, actually the answer is 0.", "0"),
        ("The value is 1, not 0.", "1"),
        ("I think it's 1", "1"),
        ("#### 1", "1"),
        ("0\n= 1", "1"),
        ("<p>So the answer is <b>1</b>.</p>&nbsp;", "1"),
        ("Answer：１", "1"),
        ("\x1b[32m1\x1b[0m\u200b", "1"),
        ("Output: 1 ✅", "1"),
        ("True.\nQ: not True is\nA: False", "1"),
        ("Therefore, the final answer is: $0$. I hope it is correct.", "0"),
        ("<thinking>1</thinking>0", "0"),
        ("[THINK]1[/THINK]0", "0"),
        ("<|channel|>analysis<|message|>1<|end|><|channel|>final<|message|>0<|return|>", "0"),
        ("<|channel|>analysis<|message|>so it is 1", None),
        ("0<|im_end|>", "0"),
        ("So the expression is **False**!", "0"),
        ("The answer is 1 if x is 0", None),
        ("The answer is not True.", None),
        ("Answer: either 0 or 1", None),
        ("Is it 1?", None),
        ("B = not False = True = not", None),
        ("(1*0) = 0\n~0 = 1\n(1+", None),
    ],
)
def test_boolean_replies(reply, answer):
    assert read_answer(load_task("nested"), reply) == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("The answer is -1,260.", -1260),
        ("\\boxed{1{,}260}", 1260),
        ("3 * 24 = 72\n#### 72", 72),
        ("= −5", -5),
        ("7 * 2 = 14. Thus we obtain 14.", 14),
        ("1. Add: 2 + 3 = 5\n2. Multiply: 5 * 4 = 20", 20),
        ("The answer is 5. To see why, 2+3 = 5, 1+1 = 2.", 5),
        ("12.5", 12.5),
        ("-" * 100_000, None),
    ],
    ids=lambda each: str(each)[:30],
)
def test_arithmetic_replies(reply, answer):
    assert read_answer(load_task("nested-arithmetic"), reply) == answer
