"""Checks the sums in a reply to any question. Whether they are the right sums is not known."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from factor.checking.english.sums import Equality, equalities
from factor.checking.reading.sentences import plain_english, sentences_of
from factor.checking.reading.stance import DOUBTS, TAKES_BACK, Stances
from factor.records import Step, Working, first_error
from factor.records.working import NOT_ASSERTED

_CALCULATOR = re.compile(r"<<([^<>]*)>>")  # GSM8K's own mark for a sum
_DENIES = re.compile(
    r"\b(?:not true|false|incorrect|wrong|impossible|contradict\w+|cannot)\b", re.IGNORECASE
)
_MAY_EQUATE = re.compile(r"[=≈]|equal|approx|[\d%)] (?:is|gives|makes|comes to) ")
_NUMBER = re.compile(r"\d(?:[\d,.]*\d)?")
_CLAUSE_ENDS = re.compile(r", | then ")
_MOST_SIGNS = 20  # looked at in one sentence
_WEAKEST_FIRST = ("miscalculated", "unread", "valid")


def check_arithmetic(question: str, reply: str, offset: int = 0) -> Working:
    """A step for each sentence that holds a sum."""
    plain = plain_english(reply, question).text
    steps, found = [], []
    sentences = list(sentences_of(plain))
    for at, sentence in enumerate(sentences):
        if not (own := list(_equalities(sentence.text))):
            continue
        following = sentences[at + 1].text if at + 1 < len(sentences) else ""
        ruling = min(own, key=lambda each: _WEAKEST_FIRST.index(each.verdict))
        if _is_taken_back(sentence.text, following):
            ruling = Equality("retracted")
        elif not _is_asserted(sentence.text):
            ruling = Equality("unread", NOT_ASSERTED)
        verdict, note, expected = ruling
        found += own if verdict != "unread" else [ruling] * len(own)
        span = (sentence.start + offset, sentence.end + offset)
        steps.append(Step(sentence.text, verdict, expected=expected, note=note, span=span))
    return _working(steps, found)


def _is_taken_back(sentence: str, following: str) -> bool:
    """Outright, or by a doubt that comes to another result."""
    results = _NUMBER.findall(sentence)[-1:], _NUMBER.findall(following)[-1:]
    is_redone = DOUBTS.match(following) and results[1] and results[0] != results[1]
    return bool(is_redone or TAKES_BACK.search(following))


def _is_asserted(sentence: str) -> bool:
    """A sum holds whatever else is supposed, so only words in its own clause count."""
    clauses = [clause for clause in _CLAUSE_ENDS.split(sentence) if _MAY_EQUATE.search(clause)]
    signs = ((clause, sign) for clause in clauses for sign in _MAY_EQUATE.finditer(clause))
    stances = {Stances(clause).at(sign.start()) for clause, sign in islice(signs, _MOST_SIGNS)}
    return stances <= {"asserted"} and not _DENIES.search(sentence)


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
