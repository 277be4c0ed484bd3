"""Finds where a reply announces its answer: a box, a tag, `####`, or "the answer is"."""

import re
from typing import NamedTuple

from factor.checking.reading.markup import Plain

_GAP = r"[ \t\x1f\"']{0,8}"
_WHOSE = r"(?: to (?:the|this|your) (?:\w+ )?(?:question|problem|riddle|puzzle))?"
_ON_THE_ANSWER = (  # "This answer is based on…" gives none
    r"(?! (?:(?:in)?correct|right|wrong|helpful|reasonable)[.,!\n]"
    r"| (?:based|consistent|supported|derived|obtained|found|in the (?:text|passage))\b)"
)
ANSWER_LABEL = re.compile(
    rf"(?<![a-z])(?:answer{_WHOSE}|(?:correct|best) (?:option|choice)){_GAP}"
    rf"(?:is\b{_ON_THE_ANSWER}|[:=]|(?:should|must|would|will) be\b)(?:[ \t\x1f]{{0,4}}:)?"
    r"|\A[ \t]*\{\s{0,12}\"(?:result|value)\"\s*:"
    r"|^[ \x1e\x1f]{0,12}(?:final )?answer[ \x1f]{0,8}$",
    re.IGNORECASE | re.MULTILINE,
)
DISOWNS = re.compile(
    r"(?:n't|\bnot) (?:think|know|believe|say|sure|certain)\b|\bdoubt (?:that|it|the)\b"
    r"|\b(?:might|may|could) think\b|\b(?:if|whether) the(?: \w+)? answer\b",
    re.IGNORECASE,
)
_IN_LABELS = (
    "nswer",
    "NSWER",
    '"result"',
    '"value"',
    "t option",
    "t choice",
)  # quicker to find than to search
_BETWEEN_BOXES = re.compile(
    r"[\s,;.]*+(?:[A-Za-z]+\s++)?(?:(?:or|and|Or)\b[\s,]*+(?:maybe|perhaps|possibly)?)?[\s\w=]{0,12}"
)
_JOINS = re.compile(r"[,;]|\b(?:or|and|Or)\b")
_MOST_MARKS = 20


class Mark(NamedTuple):
    """A span of text that the reply announces as its answer."""

    start: int
    end: int
    is_enclosed: bool  # the reply shows where the answer ends, and not just where it begins


def marks_of(plain: Plain) -> list[Mark]:
    """Return the spans where the reply announces an answer, as with a box or "the answer is".

    The last comes first, since a reply may change its mind.
    """
    text, marks = plain.text, _boxes(plain)
    first = min((at for word in _IN_LABELS if (at := text.find(word)) >= 0), default=None)
    if first is not None:
        labels = ANSWER_LABEL.finditer(text, max(0, first - 24))
        marks += [Mark(each.end(), len(text), False) for each in labels if not _is_disowned(each)]
    # A label ranks where it ends, so that a box after it, or round it, is read first.
    marks.sort(key=lambda mark: mark.end if mark.is_enclosed else mark.start)
    return marks[: -_MOST_MARKS - 1 : -1]


def _is_disowned(label: re.Match[str]) -> bool:
    """Return whether an "answer is" phrase is denied, as in "I don't think the answer is 5"."""
    lead = label.string[max(0, label.start() - 40) : label.end()]
    return DISOWNS.search(re.split(r"[.,;!?\n]", lead)[-1]) is not None


def _boxes(plain: Plain) -> list[Mark]:
    r"""Return the spans of the boxed or tagged answers, merging those that are listed together.

    `\boxed{17} or \boxed{18}` is one span, so that neither value is taken alone.
    """
    boxes: list[Mark] = []
    for start, end in plain.marked:
        gap = plain.text[boxes[-1].end : start] if boxes and start - boxes[-1].end < 60 else "\n"
        is_listed = _BETWEEN_BOXES.fullmatch(gap) and _JOINS.search(gap)
        if "\n" not in gap and gap and (is_listed or gap.isspace()):
            start = boxes.pop().start
        boxes.append(Mark(start, end, True))
    return boxes
