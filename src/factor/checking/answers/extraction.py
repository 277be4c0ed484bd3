"""Extracts the value that a plain reply gives as its answer, whatever the task.

A marked answer comes first. Otherwise the last sentence that holds a value gives it, unless the
reply opened with its answer. An `AnswerType` says what a value looks like.
"""

import re
from collections.abc import Iterator
from itertools import islice

from factor.checking.answers.clauses import CONCLUDES, REASON, in_sentence, opens_with
from factor.checking.answers.forms import Answer, AnswerType, V
from factor.checking.answers.marks import Mark, marks_of
from factor.checking.reading import wording
from factor.checking.reading.markup import Plain
from factor.checking.reading.sentences import sentence_spans
from factor.checking.reading.stance import REVISION_CUES, Stances
from factor.records import Span

_CHECKS = re.compile(r"\b(?:check\w*|verif\w+|confirm\w*|note|indeed)\b", re.IGNORECASE)
_EXPLAINS = re.compile(
    r"\W*(?:(?:this|that)(?: is|'s) (?:because|since)|(?:as a |to |let's |let me |double-)*"
    r"(?:check|verif|confirm|note\b|confidence|certainty))",
    re.IGNORECASE,
)
_OFFERS_ANOTHER = re.compile(
    r"\W*(?:or|alternatively|maybe|perhaps|possibly|(?:it|that|the answer) (?:could|might|may))\b",
    re.IGNORECASE,
)
_CORRECTS = re.compile(r"\b(?:(?:it|that)(?:'s| is)|should be|I mean)(?: actually)?\W*\Z", re.I)
_A_NOUN = re.compile(r" [a-z]+[.!\s]*")
_NEAR = 2_000  # characters
_MOST_READ = 20 * _NEAR  # of one line, or after a mark
_MOST_SENTENCES = 4
_MOST_LINES = 2_000


def find_answer(form: AnswerType[V], plain: Plain) -> Answer[V] | None:
    """Return the reply's final answer, of the type `form`, or None if it gives none.

    A boxed or labelled answer is preferred. The result's value is None if the reply hedges.
    """
    text = plain.text
    for mark in marks_of(plain):
        if answer := _after_mark(form, text, mark):
            if _is_a_guess(text, mark, answer) and (later := _unmarked(form, text, answer.end)):
                return later
            return _unless_taken_back(form, text, answer._replace(is_marked=True))
    answer = _unmarked(form, text)
    return answer and _unless_taken_back(form, text, answer, may_be_revised=False)


def _is_a_guess(text: str, mark: Mark, answer: Answer[V]) -> bool:
    """Return whether a marked answer is only tentative, and more text follows it.

    An example is "Maybe the answer is 20. Let me see.", which a later answer replaces.
    """
    start = max(0, mark.start - _NEAR // 10)
    is_last = not text[answer.end :].strip(" .\n\x1f")
    return not is_last and Stances(text[start : answer.end]).at(answer.start - start) != "asserted"


def _unless_taken_back(
    form: AnswerType[V], text: str, answer: Answer[V], *, may_be_revised: bool = True
) -> Answer[V]:
    """Return the answer, adjusted for any hedge or correction in the sentences after it.

    "It is 12. Or maybe 13." gives the value None. With `may_be_revised`, a later answer replaces
    the first in "The answer is 12? Wait, …".
    """
    for span in islice(sentence_spans(text, answer.end, answer.end + _NEAR), 3):
        if _OFFERS_ANOTHER.match(text, *span) and any(
            each.value not in (None, answer.value) for each in form.mentions(text, *span)
        ):
            return answer._replace(value=None, is_stated=True)
    revision_cue = may_be_revised and REVISION_CUES.search(text, answer.end, answer.end + _NEAR)
    later = _unmarked(form, text, revision_cue.end()) if revision_cue else None
    if later is None or not form.in_prose or later.is_stated:
        return later or answer
    if _CORRECTS.search(text, answer.end, later.start):
        return later._replace(is_stated=True, is_marked=True)
    return answer if later.value == answer.value else answer._replace(value=None)


def _after_mark(form: AnswerType[V], text: str, mark: Mark) -> Answer[V] | None:
    """Return the answer inside a box or after a marker such as "Answer:", or else None."""
    start, end, _ = mark
    if simple := form.alone(text, start, end):
        return simple
    spans = sentence_spans(text, start, min(end, start + _MOST_READ))
    worded = (span for span in spans if any(map(str.isalnum, text[slice(*span)])))
    first = next(worded, None)
    if first and text[slice(*first)].rstrip(" \x1f").endswith(":"):
        first = first if form.may_hold(text, *first) else next(worded, None)
    if first is None:
        return None
    is_held = form.may_hold(text, *first)
    found = in_sentence(form, text, *first, is_marked=True) if is_held else None
    is_settled = found and (opens_with(text, first, found) if form.in_prose else found.is_stated)
    if found and (mark.is_enclosed or is_settled):
        return found._replace(is_stated=True)
    if not is_held and not (form.in_prose and text[start - 1] == ":"):
        return None
    # What follows the mark is working, so its end is the answer.
    rest = _unmarked(form, text[:end], start, opening=found if form.in_prose else None)
    return rest or (Answer(None, *first) if is_held else None)


def _unmarked(
    form: AnswerType[V], text: str, start: int = 0, opening: Answer[V] | None = None
) -> Answer[V] | None:
    """Extract the answer from text that has no marker such as "Answer:", or return None.

    The text is read from offset `start`. Its last sentences are tried, and then its beginning.
    `opening` is a value that was already found at the beginning.
    """
    last_line = max(start, text.rstrip().rfind("\n") + 1)
    simple = form.alone(text, last_line, len(text))
    spans = [] if simple else list(islice(_last_sentences(form, text, start), _MOST_SENTENCES))
    if form.in_prose:
        spans = [span for span in spans if not _EXPLAINS.match(text, *span)] or spans
    if not spans:
        return simple
    if form.in_prose and len(spans) > 1 and _are_listed(form, text, spans[:2]):
        return Answer(None, *spans[0])
    last = in_sentence(form, text, *spans[0])
    if last is not None and _is_alone(text, spans[0], last):
        return _unless_listed(form, text, spans, last._replace(is_stated=True))
    if not (last and last.is_stated) and (first := _opening(form, text, start, opening)):
        return first
    if form.in_prose:
        is_clear = last and (last.is_stated or form.is_clear(text, start, last))
        return _unless_listed(form, text, spans, last) if last and is_clear else None
    for span in spans:
        found = in_sentence(form, text, *span)
        if found is not None and (found.is_stated or span == spans[0]):
            return found
        has_operation = any(each.value is None for each in form.mentions(text, *span))
        is_stray = _CHECKS.search(text, *span) or not has_operation
        if not is_stray or text[slice(*span)].rstrip().endswith("?"):
            break
    return None


def _are_listed(form: AnswerType[V], text: str, spans: list[Span]) -> bool:
    """Return whether two adjacent sentences are different bare values, as in a list of guesses."""
    found = [in_sentence(form, text, *span) for span in spans]
    are_alone = all(
        each and _is_alone(text, span, each) for each, span in zip(found, spans, strict=True)
    )
    is_adjacent = not text[spans[1][1] : spans[0][0]].strip()
    has_sign = "=" in text[spans[1][0] : spans[0][1]]
    return are_alone and is_adjacent and not has_sign and len({e and e.value for e in found}) > 1


def _unless_listed(form: AnswerType[V], text: str, spans: list[Span], last: Answer[V]) -> Answer[V]:
    """Return `last`, with the value None if it is only an alternative, as in "Or 18.".

    `spans` are the reply's last sentences, latest first.
    """
    if len(spans) > 1 and _OFFERS_ANOTHER.match(text, *spans[0]):
        before = in_sentence(form, text, *spans[1])
        if before is not None and before.value != last.value:
            return last._replace(value=None, is_stated=True)
    return last


def _opening(
    form: AnswerType[V], text: str, start: int, known: Answer[V] | None
) -> Answer[V] | None:
    """Return the answer that a reply opens with before it explains, or None if it does not.

    `known` is a value that was already found at the opening.
    """
    if known is not None and known.is_stated:
        return known
    spans = sentence_spans(text, start, min(len(text), start + _NEAR))
    first = next((span for span in spans if form.may_hold(text, *span)), None)
    if first is None:
        return None
    claim = (first[0], first[0] + len(REASON.split(text[slice(*first)])[0]))
    found = in_sentence(form, text, *claim)
    is_counted = found and form.in_prose and _A_NOUN.fullmatch(text, found.end, claim[1])
    if found is None or _is_alone(text, (claim[0], found.end) if is_counted else claim, found):
        return found and found._replace(is_stated=True)
    # Before working, a sentence that sounds like the answer is only a first step.
    is_first = not text[start : first[0]].strip() and "=" not in text[start : start + _NEAR]
    is_answer = form.in_prose and found.is_stated and is_first
    return found if is_answer and not CONCLUDES.search(text, first[1], first[1] + _NEAR) else None


def _last_sentences(form: AnswerType[V], text: str, start: int) -> Iterator[Span]:
    """Yield the spans of the sentences after `start` that may hold a value, last first."""
    end = len(text)
    for _ in range(_MOST_LINES):
        begins = max(start, text.rfind("\n", start, end) + 1)
        spans = list(sentence_spans(text, max(begins, end - _MOST_READ), end))
        yield from (span for span in reversed(spans) if form.may_hold(text, *span))
        if (end := begins - 1) <= start:
            break


def _is_alone(text: str, span: Span, answer: Answer[V]) -> bool:
    """Return whether the answer's sentence has no words, apart from a remark in brackets."""
    before, after = text[span[0] : answer.start], text[answer.end : span[1]].partition("(")[0]
    return not any(map(str.isalnum, before)) and not wording.HAS_WORDS.search(after)
