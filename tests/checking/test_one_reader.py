"""One working gets one verdict, whether its problem is a formula, a story or a question."""

import re
from pathlib import Path

import pytest

import factor

STORY = (
    "Hana has 10 marbles. Jade has half as many marbles as Hana. Faye has 7 more marbles than "
    "Jade. Lars has three times as many marbles as Faye. Mira has 4 fewer marbles than Lars. How "
    "many marbles does Mira have?"
)
KINDS = {"nested-arithmetic": "(10 / 2 + 7) * 3 - 4", "story-arithmetic": STORY, "questions": STORY}
TEXT = (Path(__file__).parents[1] / "data" / "wordings.txt").read_text("utf-8")
WORDINGS = TEXT.partition("\n\n")[2].splitlines()


def accused_in(working, at=None):
    """Return the kinds whose first wrong step is in the working, and holds the offset `at`."""
    kinds = set()
    for task, problem in KINDS.items():
        judged = factor.judge(problem, f"{working}\n\nThe answer is 32.", task)
        if judged.first_error is not None:
            start, end = judged.steps[judged.first_error].span
            if start < len(working) and (at is None or start <= at < end):
                kinds.add(task)
    return kinds


def versions(wording):
    text = wording.removeprefix("? ").replace("\\n", "\n")
    return [re.sub(r"\{(\w+)\|(\w+)\}", group, text) for group in (r"\1", r"\2")]


@pytest.mark.parametrize("wording", WORDINGS)
def test_a_wording_gets_the_same_verdict_in_every_kind(wording):
    sound, slipped = versions(wording)
    assert accused_in(sound) == set()
    if wording.startswith("?"):
        assert accused_in(slipped) == set()
    else:
        slip = next(
            at for at, pair in enumerate(zip(sound, slipped, strict=False)) if pair[0] != pair[1]
        )
        assert accused_in(slipped, at=slip) == set(KINDS)


@pytest.mark.parametrize(
    "sentence",
    [
        *(f"Mira is 4 {words} Lars, so 32." for words in ("below", "behind", "under", "short of")),
        "Mira is 4 below him, so 32.",
        "Faye is 7 up on Jade, at 12.",
        "38 - 16. 38 - 10 is 28, minus 6 more is 22.",
        "2015 - 2014 = 31 - 27 = 4",
        "Let A, B, C be the counts for Hana, Jade and Faye. A = 10, B = 5. C = B + 7 = 5 + 7 = 12.",
        "3 dozen + 4 = 40, and 2 * 36 = 6 dozen.",
        "1 hour + 30 minutes = 90 minutes",
        "The hats (10) + the caps (2 * 8) = 26",
    ],
)
def test_a_sound_sentence_that_is_not_read_whole_accuses_nobody(sentence):
    assert accused_in(f"10 / 2 = 5. {sentence}") == set()


def test_a_sum_under_a_condition_is_checked_and_earns_nothing():
    assert accused_in("If she has 5, then 5 + 7 = 13.") == set(KINDS)
    for task in ("nested-arithmetic", "story-arithmetic"):
        assert factor.judge(KINDS[task], "If she has 10, then 10 / 2 = 5.", task).coverage == 0
