"""Checks the arithmetic in a reply to any question, but not whether it is the right calculation.

An equation is tried in every plausible reading, and is false only if all of them are.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from factor.checking.english.values import (
    carries_on,
    is_to_its_places,
    rounds_to,
    shown,
    value_of_sum,
)
from factor.checking.reading.amounts import CALCULATOR_NOTE
from factor.checking.reading.claims import Claim
from factor.checking.reading.equations import equations_in
from factor.checking.reading.formulas import has_names, vocabulary_of
from factor.checking.reading.reader import read_claims
from factor.checking.reading.sentences import plain_english, sentences_of
from factor.errors import excerpt
from factor.records import Step, Verdict, Working, first_error
from factor.records.working import NOT_ASSERTED
from factor.tasks.families.arithmetic import ArithmeticTask
from factor.tasks.numbers import NUMBER, Number, absolute
from factor.tasks.tree import Expr

_HOLDS_A_SUM = re.compile(r"(?=.*[-+*/^×÷])(?=.*(?:\d[^=]{0,60}=|=.{0,60}\d))|.*\d[a-z ]*= ?-?\d")
_TIGHT_FRACTION = re.compile(r"(?<![\d.])\d+/\d+(?![\d.])")
_MIXED_IN_LATEX = re.compile(r"(\d+)[ \x1f]*(\(\(\d+\)/\(\d+\)\))")
_RANGE = re.compile(r"(\d+)-(\d+)")
_BEFORE_A_RANGE = re.compile(
    r"\b(?:from|between|open|(?:page|age|day|hour|year|week|month)s?) $", re.IGNORECASE
)
_ROUNDS = re.compile(
    r"\b(?:round|approx|about|roughly|nearest|whole|full|floor|ceil|integer|at (?:least|most))|//",
    re.IGNORECASE,
)
_COUNTS_THINGS = re.compile(
    r"[ \x1f]*(?:%|(?!(?:and|or|so|then|which|because|since|but)\b)[A-Za-z])"
)
_LONGEST_SIDE = 2_000  # characters
_WEAKEST_FIRST = ("miscalculated", "retracted", "unread", "valid")


class Equality(NamedTuple):
    """The verdict on one equality, with an explanation and a correction if it is false."""

    verdict: Verdict
    note: str | None = None
    expected: str | None = None


class _Pair(NamedTuple):
    """Two formulas that are said to be equal, with the text that they are in."""

    plain: str
    text: str  # the same, with bare numbers
    left: Claim
    right: Claim


def check_arithmetic(question: str, reply: str, offset: int = 0) -> Working:
    """Check each equation in the reply, and return a judged step for each sentence that has one."""
    plain = plain_english(reply, question).text
    sentences = list(sentences_of(plain))
    starts = [each.start for each in sentences]
    may_round = [_ROUNDS.search(each.text) is not None for each in sentences]
    found: defaultdict[int, list[Equality]] = defaultdict(list)
    # GSM8K repeats each of its notes, `<<a*b=c>>`, in prose that may be harder to read.
    for marked in CALCULATOR_NOTE.finditer(plain):
        at = bisect_right(starts, marked.start()) - 1
        found[at] += (_judged(*each, may_round=may_round[at]) for each in _pairs(marked[1]))
    noted = {at for at, own in found.items() if own}
    for pair in _pairs(plain):
        at = bisect_right(starts, pair.right.start) - 1
        equality = _judged(*pair, may_round=may_round[at])
        if at not in noted or equality.verdict in ("miscalculated", "retracted"):
            found[at].append(equality)
    steps = []
    for at, sentence in enumerate(sentences):
        if not found[at] and "=" in sentence.text and _HOLDS_A_SUM.match(sentence.text[:2_000]):
            found[at].append(Equality("unread"))
        if found[at]:
            verdict, note, expected = min(found[at], key=lambda e: _WEAKEST_FIRST.index(e.verdict))
            span = (sentence.start + offset, sentence.end + offset)
            steps.append(Step(sentence.text, verdict, expected=expected, note=note, span=span))
    verdicts = [each.verdict for own in found.values() for each in own]
    read = len(verdicts) - verdicts.count("unread")
    return Working(
        tuple(steps), first_error(steps), None, equalities=len(verdicts), equalities_read=read
    )


def _pairs(plain: str) -> Iterator[_Pair]:
    """Yield each calculation with what it is said to equal. `1 hour = 60 minutes` has none."""
    text, claims = read_claims(vocabulary_of(ArithmeticTask.notation), plain, longest=_LONGEST_SIDE)
    for sides in equations_in(text, claims):
        yield from (_Pair(plain, text, a, b) for a, b in pairwise(sides) if not a.is_value)


def _judged(plain: str, text: str, left: Claim, right: Claim, *, may_round: bool) -> Equality:
    """Check the arithmetic of the equation `left = right`, and return the verdict.

    It is "valid" if the sides are equal under any plausible way to parse them. `plain` is the
    reply, and `text` is the same with bare numbers. `may_round` says that the sentence speaks of
    rounding.
    """
    if right.stance == "withdrawn":
        return Equality("retracted")
    if not (left.is_checkable and right.is_checkable):
        is_partial = "partial" in (left.stance, right.stance)
        return Equality("unread", None if is_partial else NOT_ASSERTED)
    lefts, rights = (list(_readings(text, each)) for each in (left, right))
    if not lefts or not rights or _is_no_sum(plain, left, lefts[0][1], rights[0]):
        return Equality("unread")
    is_rough = right.joint == "rough"
    has_percent = "%" in plain[left.start : right.end] or "percent" in plain[right.end :][:9]
    # Things come whole: `10 / 3 = 4 boxes`. Of a bare `7 / 2 = 4`, nothing says so.
    may_round = may_round or is_rough or has_percent or bool(_COUNTS_THINGS.match(plain, right.end))
    for _, a in lefts:
        for following, b in rights:
            is_close = is_rough and 10 * absolute(a - b) <= absolute(b)
            is_percent = has_percent and rounds_to(100 * a, b)
            is_rounded = rounds_to(a, b) if may_round else is_to_its_places(a, b)
            if is_rounded or carries_on(a, following) or is_close or is_percent:
                return Equality("valid")
    (tree, value), written = lefts[0], rights[0][1]
    sum_, true = excerpt(ArithmeticTask.notation.show(tree)), excerpt(shown(value))
    note = f"{sum_} is {true}, not {excerpt(shown(written))}"
    return Equality("miscalculated", note, f"{sum_} = {true}")


def _is_no_sum(plain: str, left: Claim, value: Number, right: tuple[Expr, Number]) -> bool:
    """Return whether the left side is a share (`1/2 = 30 miles`) or a range (`pages 10-20`).

    Neither is a calculation to check.
    """
    written = plain[left.start : left.end]
    if _TIGHT_FRACTION.fullmatch(written) or re.fullmatch(r"[\d.]+ ?%", written):
        is_percent = "%" in plain[left.end : left.end + 20].partition("\n")[0]
        return not is_percent and (bool(right[0].args) or value < 1 <= right[1])
    is_named_so = _BEFORE_A_RANGE.search(plain[max(0, left.start - 12) : left.start])
    return bool(_RANGE.fullmatch(written) and (is_named_so or value < 0 <= right[1]))


def _readings(text: str, side: Claim) -> Iterator[tuple[Expr, Number]]:
    """Yield each way to parse one side of an equation, with its value, the likeliest first.

    `6 / 1/2` may divide by a half, and `50 + 10%` may add a tenth of 50.
    """
    if side.tree is None or has_names(side.tree):
        return
    written, others = text[side.start : side.end], []
    if "/" in written:
        others.append(_TIGHT_FRACTION.sub(r"(\g<0>)", written))
        others.append(_MIXED_IN_LATEX.sub(r"(\1+\2)", written))
    if "%" in written:
        raised = re.sub(rf"([-+]) ?({NUMBER}) ?%$", r"*(1\1\2/100)", written)
        others += [written.replace("%", ""), raised]
    read = vocabulary_of(ArithmeticTask.notation).read_text
    for tree in (side.tree, *(read(each) for each in others if each != written)):
        if tree is not None and (value := value_of_sum(tree)) is not None:
            yield tree, value
