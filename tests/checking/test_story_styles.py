"""Replies to two stories, in the many ways in which models lay them out."""

import re
from pathlib import Path

import pytest

import factor

STORIES = {
    "shells": (
        "story-arithmetic",
        "Omar found as many shells as Mira and Gus together. Hana found 12 shells. Jade found a "
        "third as many shells as Hana. Faye found 5 more shells than Jade. Gus found 7 shells. "
        "Lars found twice as many shells as Gus. The number of shells Mira found is the number "
        "Lars found minus the number Faye found. Zoe found 2 more shells than Gus. How many "
        "shells did Omar find?",
    ),
    "ship": (
        "story-logic",
        "The horn is sounding. The bell is not ringing. The sail is not raised. The radar is "
        "active. The hatch is open if the horn is sounding or the bell is ringing (or both), and "
        "not otherwise. The beacon is lit if the hatch is open and the sail is raised, and not "
        "otherwise. If the beacon is lit or the radar is active (or both), then the anchor is not "
        "raised; otherwise it is raised. The winch is running whenever the anchor is not raised "
        "and the horn is sounding, and at no other time. Is the winch running?",
    ),
}
TEXT = (Path(__file__).parents[1] / "data" / "story_styles.txt").read_text("utf-8")
REPLIES = re.findall(r"^=== (\w+)\n(.*?)(?=^===|\Z)", TEXT, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(("story", "marked"), REPLIES, ids=range(len(REPLIES)))
def test_a_sound_reply_is_proved_and_a_slip_is_found_where_it_is(story, marked):
    task, text = STORIES[story]
    judged = factor.judge(text, marked.replace("«", "").replace("»", ""), task)
    if "«" not in marked:
        assert (judged.first_error, judged.valid_proof) == (None, True)
        return
    start, end = judged.steps[judged.first_error].span
    assert start < marked.index("»") - 1 and end > marked.index("«")
