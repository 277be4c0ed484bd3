"""Checks the sums in a reply to any question. Whether they are the right sums is not known."""

import re
from collections.abc import Iterator, Sequence

from factor.checking.english.sums import Equality, equalities
from factor.checking.reading import wording
from factor.checking.reading.sentences import plain_english, sentences_of
from factor.records import Step, Working, first_error

_CALCULATOR = re.compile(r"<<([^<>]*)>>")  # GSM8K's own mark for a sum
_DENIES = re.compile(
    r"\b(?:not true|false|incorrect|wrong|impossible|contradict\w+|cannot"
    r"|if|suppos\w+|whether)\b|\?$",
    re.IGNORECASE,
)
_MAY_EQUATE = re.compile(r"[=≈]|equal|approx|[\d%)] (?:is|gives|makes|comes to) ")
_WEAKEST_FIRST = ("miscalculated", "unread", "valid")


def check_arithmetic(question: str, reply: str, offset: int = 0) -> Working:
    """A step for each sentence that holds a sum."""
    plain = plain_english(reply, question).text
    steps, found = [], []
    sentences = list(sentences_of(plain))
    for at, sentence in enumerate(sentences):
        if not (own := list(_equalities(sentence.text))):
            continue
        found += own
        verdict, note, expected = min(own, key=lambda each: _WEAKEST_FIRST.index(each.verdict))
        if verdict == "miscalculated":
            if any(wording.DOUBTS.match(each.text) for each in sentences[at + 1 : at + 2]):
                verdict, expected = "retracted", None
            elif _DENIES.search(sentence.text):
                verdict, note, expected = "unread", None, None
        span = (sentence.start + offset, sentence.end + offset)
        steps.append(Step(sentence.text, verdict, expected=expected, note=note, span=span))
    return _working(steps, found)


def _equalities(sentence: str) -> Iterator[Equality]:
    if not _MAY_EQUATE.search(sentence):
        return
    marked = [each for inner in _CALCULATOR.findall(sentence) for each in equalities(inner)]
    yield from marked
    # GSM8K repeats each `<<a*b=c>>` in prose, which may be harder to read.
    others = equalities(_CALCULATOR.sub("", sentence))
    yield from (each for each in others if not marked or each.verdict == "miscalculated")


def _working(steps: Sequence[Step], found: Sequence[Equality]) -> Working:
    read = sum(each.verdict != "unread" for each in found)
    return Working(
        tuple(steps), first_error(steps), None, equalities=len(found), equalities_read=read
    )
