"""Tells what a reply asserts from what it only supposes, asks, denies or retracts.

Only words decide this, never a value. A wording that is not known here counts as an assertion, and
an assertion that is false is an error. So a gap in these lists gives no credit away.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Literal, NamedTuple

# `Stances` gives the first four. Later stages find that a sum is stated under some condition, that
# it was only partly read, or that it is taken back.
Stance = Literal["asserted", "supposed", "asked", "denied", "conditional", "partial", "withdrawn"]

# "If we add 3, we get 7" and "when we subtract" tell what is done, and suppose nothing.
_IS_DONE = r"(?! (?:we|you|I) (?!had|were|have|can|said|knew|know|guess|try|tried))"
_SUPPOSES = (
    r"suppos(?:e|ing)|assum(?:e|ing)|maybe|perhaps|possibly|whether|otherwise|for example|e\.g"
    r"|for instance|imagine|hypothetical(?:ly)?|(?:let's|let us) say|mistakenly|incorrectly|wrongly"
)
# These also take in what comes before them in their clause: "x is 4 if ...", "x = 4 might be".
_CONDITIONS = (
    rf"if{_IS_DONE}|when(?:ever)?{_IS_DONE}(?! \w+(?:ing|ed)\b)|iff|unless|might|could|may"
)
# Said of a logical state, these words quote its rule. In arithmetic they do not: "we need 3 + 4 =
# 7".
_RULES = (
    r"would|were|needs?|requir\w+|depends?|conditions?,? (?:for|is|are|that|\"\w+)"
    r"|rule (?:for|is|says|states)"
    r"|as long as|provided|only|to be|in (?:every|any|all) other cases?"
)
_DENIES = (
    r"(?:(?:not|\w+n't) (?:true|the case)|false|untrue|wrong to say) that|nothing says"
    r"|(?:not|\w+n't|cannot) (?:yet )?(?:know|say|conclude)(?: yet)? that"
)
_CUES = (
    rf"(?P<asked>\?)|\b(?:(?P<denied>{_DENIES})"
    rf"|(?P<supposed>{_SUPPOSES})|(?P<brief>either|instead of|rather than)"
    rf"|(?P<condition>{_CONDITIONS}"
)
_CUE = re.compile(rf"{_CUES}))\b", re.IGNORECASE)
_CUE_OR_RULE = re.compile(rf"{_CUES}|{_RULES}))\b|(?P<rule>[⇔↔⟺⇐←⟸]|<[-=]>?)", re.IGNORECASE)
_BREAK = re.compile(
    r"(?P<end>[.!?;](?=[\s\"')\x1f]|$)|\n|\b(?:met|satisfied|holds?),"
    r"|\b(?:so(?! that| long)|but|therefore|thus|hence|since|because|however)\b)|[,:—]"
    r"|\((?=[a-z]{2})",
    re.IGNORECASE,
)
_GIVES_A_REASON = re.compile(r"since|because", re.IGNORECASE)

TAKES_BACK = re.compile(
    r"^\W*(?:which )?(?:is|was) (?:wrong|incorrect)"
    r"|(?:^|[.,:!?—\n-]|\b(?:but|so))\W{0,8}(?:that|this|it)"
    r"(?:(?:'s| is| was) (?:wrong|incorrect|not (?:right|correct)|a mistake|an error)"
    r"| (?:isn't|can't be|doesn't (?:seem|look)) (?:right|correct))"
    r"|\b(?:oops|my (?:mistake|bad|error)|made an? (?:mistake|error)|scratch that"
    r"|wait[,.!—-]* ?no|no,? wait)\b",
    re.IGNORECASE,
)
REVISION_CUES = re.compile(
    r"\b(?:wait|actually|hold on|correcti(?:on|ng)|corrected|sorry|hmm+|I mean|or rather"
    r"|(?:an?|my) (?:mistake|error)|should have been|try again|start over|on second thoughts?"
    r"|I (?:misread|miscalculated|miscounted|was wrong)|re-?(?:reading|checking|calculating)"
    r"|let(?: me|'s| us) (?:double[- ]check|fix|correct"
    r"|re-?(?:do|read|check|calculate|compute|evaluate|examine|consider)))\b"
    r"|(?:^\W*|(?<=[.!] ))no\b[,.!]|\bshould be\W*$",
    re.IGNORECASE,
)


class Stretch(NamedTuple):
    """A span of text with one stance, such as "asserted" or "supposed"."""

    start: int
    end: int
    stance: Stance


class Stances:
    """Tells whether each position of a text is asserted, supposed, asked or denied.

    `has_rules` says that the text is about states that hold on conditions, as in a logic story.
    Words such as "needs" then quote a rule, and assert nothing.
    """

    def __init__(self, text: str, *, has_rules: bool = False) -> None:
        self._length = len(text)
        self._unasserted = _unasserted(text, _CUE_OR_RULE if has_rules else _CUE)
        self._starts = [stretch.start for stretch in self._unasserted]

    def at(self, place: int) -> Stance:
        """Return the stance at offset `place`: "asserted", "supposed", "asked" or "denied"."""
        index = bisect_right(self._starts, place) - 1
        is_within = index >= 0 and place < self._unasserted[index].end
        return self._unasserted[index].stance if is_within else "asserted"

    def stretches(self) -> Iterator[Stretch]:
        """Yield spans that cover the whole text in order, each with its stance."""
        end = 0
        for stretch in self._unasserted:
            if stretch.start > end:
                yield Stretch(end, stretch.start, "asserted")
            yield stretch
            end = stretch.end
        if end < self._length:
            yield Stretch(end, self._length, "asserted")


def has_revision_cue(words: str) -> bool:
    """Return whether the text signals a correction, as "wait" or "that's wrong" does.

    After such a cue, a new value for a subexpression replaces the earlier one.
    """
    return bool(REVISION_CUES.search(words) or TAKES_BACK.search(words))


def _unasserted(text: str, cues: re.Pattern[str]) -> list[Stretch]:
    """Return the spans that the text supposes, asks or denies, in order and without overlaps.

    A cue such as "maybe" holds to the end of its sentence, or until a word such as "so" or "but".
    """
    found = list(cues.finditer(text))
    breaks = list(_BREAK.finditer(text)) if found else []
    pauses = [0, *(mark.start() for mark in breaks), len(text)]
    ends = [0, *(mark.start() for mark in breaks if mark["end"]), len(text)]
    stretches: list[Stretch] = []
    for cue in found:
        kind, (start, end) = cue.lastgroup, cue.span()
        if kind == "asked":
            start = ends[max(0, bisect_left(ends, start) - 1)]
        else:
            # "Since only one is needed, the lamp is lit" asserts what follows its comma.
            is_reason = _GIVES_A_REASON.match(text, ends[bisect_right(ends, start) - 1])
            marks = pauses if kind == "brief" or is_reason else ends
            end = marks[bisect_left(marks, end)]
        if kind in ("condition", "rule"):
            start = pauses[bisect_right(pauses, start) - 1]
        stance: Stance = (
            "asked" if kind == "asked" else "denied" if kind == "denied" else "supposed"
        )
        while stretches and start < stretches[-1].end:
            last = stretches.pop()
            start, end = min(start, last.start), max(end, last.end)
        stretches.append(Stretch(start, end, stance))
    return stretches
