"""Reads the answer out of a plain reply. In doubt it reads none: a guess is a wrong number."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from factor.checking.reading import wording
from factor.checking.reading.formulas import Vocabulary, name_of
from factor.checking.reading.markup import Plain
from factor.checking.reading.mentions import Mention, find_mentions
from factor.tasks.tree import Value

ANSWER_LABEL = re.compile(
    r"(?<![a-z])answer[ \t\x1f\"']{0,8}(?:is\b|[:=]|(?:should|must|would|will) be\b)(?:[ \t]*:)?"
    r"|^[ \t]*\{\s*\"(?:result|value)\"\s*:|[^#]?####(?= *-?\d+\s*$)",
    re.IGNORECASE,
)
_IN_LABELS = ("nswer", "NSWER", "{", "####")  # to find these is quicker than to search
_SENTENCE = re.compile(r"(?:[^\n.!]|[.!](?![ \x1f]+[A-Z][a-z ]))+")
_REASON = re.compile(r",? (?:because|since|as (?!the (?:final )?(?:result|answer|value)))|; ", re.I)
_ALTERNATIVE = re.compile(r"(?:,|,? ?(?:or|and|to|/)(?: maybe| possibly| perhaps)?)", re.IGNORECASE)
_CLOSING_WORDS = re.compile(r"(?:(?:as|is) (?:the|our|my)(?: \w+)? (?:result|answer|value))?\W*")
_CONCLUDES = re.compile(
    r"\b(?:answer|result|value|expression|statement|outcome|output|total|final\w*|so|thus|therefore"
    r"|hence|it|conclu\w+|we)\b",
    re.IGNORECASE,
)
_NO_ANSWER = re.compile(
    r"\b(?:confiden\w+|certain\w*|probab\w+|score|steps|depth|tokens)\W*$"
    r"|(?<!result)(?<!results)(?<!resulting)(?<!value)(?<!total)(?<!answer) (?:of|in)$",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\b(?:if|unless|whether|either|suppos\w+|assum\w+)\b", re.IGNORECASE)
_REMARK = re.compile(r"\([^()]*\)")
_CHECKS = re.compile(r"\b(?:check\w*|verif\w+|confirm\w*|note|indeed)\b", re.IGNORECASE)
_LONE_VALUE = re.compile(r"[\s=]*+(-?\w{1,40})\s*+\.?\s*+")
_LONGEST_SENTENCE = 2_000  # characters read, at the end of one
_MOST_LABELS = 20
_MOST_SENTENCES = 4


class Answer(NamedTuple):
    value: Value | None  # None where the reply offers several, or an expression
    start: int
    end: int
    is_stated: bool = True  # False for a value that merely comes last


def find_answer(vocabulary: Vocabulary, plain: Plain) -> Answer | None:
    text = plain.text
    places = [(start, end, True) for start, end in plain.marked]
    first = min((at for word in _IN_LABELS if (at := text.find(word)) >= 0), default=None)
    if first is not None:
        labels = ANSWER_LABEL.finditer(text, max(0, first - 8))
        places += [(each.end(), len(text), False) for each in labels]
    # A label ranks where it ends, so that a box after it, or round it, is read first.
    places.sort(key=lambda each: each[1] if each[2] else each[0])
    for start, end, is_marked in islice(reversed(places), _MOST_LABELS):
        if answer := _after_label(vocabulary, text, start, end, is_marked=is_marked):
            # "So the answer is 12? Wait, ..." is no answer, if another follows.
            is_doubted = wording.DOUBTS.search(text, answer.end, answer.end + _LONGEST_SENTENCE)
            return (is_doubted and _unlabelled(vocabulary, text, is_doubted.end())) or answer
    return _unlabelled(vocabulary, text)


def _after_label(
    vocabulary: Vocabulary, text: str, start: int, end: int, *, is_marked: bool
) -> Answer | None:
    if simple := _value_alone(vocabulary, text, start, end):
        return simple
    sentences = _SENTENCE.finditer(text, start, min(end, start + 20 * _LONGEST_SENTENCE))
    worded = (each for each in sentences if any(map(str.isalnum, each[0])))
    first = next(worded, None)
    if first is not None and first[0].rstrip(" \x1f").endswith(":"):
        first = first if vocabulary.mentions_value(first[0]) else next(worded, None)
    if first is None or not vocabulary.mentions_value(first[0]):
        return None
    found = _in_sentence(vocabulary, text, *first.span(), is_labelled=True)
    if found is not None and (found.is_stated or is_marked):
        return found._replace(is_stated=True)
    # What follows the label is working, so its end is the answer.
    rest = _unlabelled(vocabulary, text[:end], start)
    return rest or Answer(None, *first.span())


def _unlabelled(vocabulary: Vocabulary, text: str, start: int = 0) -> Answer | None:
    last_line = max(start, text.rstrip().rfind("\n") + 1)
    if simple := _value_alone(vocabulary, text, last_line, len(text)):
        return simple
    spans = list(islice(_last_sentences(vocabulary, text, start), _MOST_SENTENCES))
    if not spans:
        return None
    last = _in_sentence(vocabulary, text, *spans[0])
    if last is not None and _is_alone(text, spans[0], last):
        return last._replace(is_stated=True)
    # A reply that opens with a value and then explains it has answered already.
    sentences = _SENTENCE.finditer(text, start, start + _LONGEST_SENTENCE)
    first = next((each for each in sentences if vocabulary.mentions_value(each[0])), None)
    if first is not None and not (last and last.is_stated):
        span = (first.start(), first.start() + len(_REASON.split(first[0])[0]))
        opening = _in_sentence(vocabulary, text, *span)
        if opening is not None and _is_alone(text, span, opening):
            return opening._replace(is_stated=True)
    for span in spans:
        found = _in_sentence(vocabulary, text, *span)
        is_stray = _CHECKS.search(text, *span) or not _has_operation(vocabulary, text, span)
        if found is not None and (found.is_stated or span == spans[0]):
            return found
        if not is_stray or text[span[0] : span[1]].rstrip().endswith("?"):
            break
    return None


def _last_sentences(vocabulary: Vocabulary, text: str, start: int) -> Iterator[tuple[int, int]]:
    end = len(text)
    while end > start:
        begins = max(start, text.rfind("\n", start, end) + 1)
        sentences = _SENTENCE.finditer(text, max(begins, end - 20 * _LONGEST_SENTENCE), end)
        for each in reversed(list(sentences)):
            if vocabulary.mentions_value(each[0]):
                yield each.span()
        end = begins - 1


def _has_operation(vocabulary: Vocabulary, text: str, span: tuple[int, int]) -> bool:
    mentions = _mentions(vocabulary, text, *span)
    return any(each.tree is None or each.tree.args or each.is_cut_after for each in mentions)


def _mentions(vocabulary: Vocabulary, text: str, start: int, end: int) -> list[Mention]:
    mentions = list(find_mentions(vocabulary, text, max(start, end - _LONGEST_SENTENCE), end))
    if end - start > _LONGEST_SENTENCE and mentions:
        mentions[0].is_cut_before = True
    return [each for each in mentions if not name_of(each.tree)]


def _value_alone(vocabulary: Vocabulary, text: str, start: int, end: int) -> Answer | None:
    """The usual case, which is quick to tell: a value in the task's notation, and no more."""
    found = _LONE_VALUE.fullmatch(text, start, end)
    tree = found and vocabulary.read_own(found[1])
    return Answer(tree.head, *found.span(1)) if found and tree and not tree.args else None


def _is_alone(text: str, span: tuple[int, int], answer: Answer) -> bool:
    """Whether its sentence holds no words, but for a remark in brackets."""
    before, after = text[span[0] : answer.start], text[answer.end : span[1]].partition("(")[0]
    return not any(map(str.isalnum, before)) and not wording.HAS_WORDS.search(after)


def _in_sentence(
    vocabulary: Vocabulary, text: str, start: int, end: int, *, is_labelled: bool = False
) -> Answer | None:
    """The value that a sentence ends in, before any reason; after a label, that it begins with."""
    if simple := _value_alone(vocabulary, text, start, end):
        return simple
    mentions = _mentions(vocabulary, text, start, end)
    if mentions and (reason := _REASON.search(text, mentions[0].end, end)):
        before = [each for each in mentions if each.end <= reason.start()]
        found = _ending(text, start, reason.start(), before, is_labelled) if before else None
        if found is not None and found.is_stated:
            return found
    return _ending(text, start, end, mentions, is_labelled) if mentions else None


def _ending(
    text: str, start: int, end: int, mentions: list[Mention], is_labelled: bool
) -> Answer | None:
    if _ends_in_aside(text, mentions):
        mentions, end = mentions[:-1], mentions[-2].end
    first, last = mentions[0], mentions[-1]
    if _CONDITION.search(text, start, last.start):
        return None
    follows_label = is_labelled and len(wording.bare(text[start : first.start]).split()) < 3
    if follows_label and _is_value(first):
        gap = wording.bare(text[first.end : mentions[1].start if len(mentions) > 1 else end])
        is_hedged = len(mentions) > 1 and _ALTERNATIVE.fullmatch(gap)
        if is_hedged or wording.GOES_ON.match(gap):
            return Answer(None, first.start, last.end)
        if not wording.SIGN.fullmatch(gap):
            return _answer(first, is_stated=True)
    lead = wording.bare(text[mentions[-2].end if len(mentions) > 1 else start : last.start])
    rest = wording.bare(_REMARK.sub("", text[last.end : end]))
    if not _is_value(last) or "?" in rest or not _CLOSING_WORDS.fullmatch(rest):
        return None
    if len(mentions) == 1 and not any(map(str.isalnum, lead)):
        return _answer(last, is_stated=True)
    if not wording.GIVES_RESULT.search(lead) or _NO_ANSWER.search(lead):
        return None
    return _answer(last, is_stated=bool(_CONCLUDES.search(lead)))


def _ends_in_aside(text: str, mentions: list[Mention]) -> bool:
    """`1 (true)` says one thing twice, and `1, not 0` says it once."""
    if len(mentions) < 2 or not _is_value(mentions[-2]) or mentions[-1].tree is None:
        return False
    value, last = mentions[-2:]
    gap, tree = wording.bare(text[value.end : last.start]), mentions[-1].tree
    is_gloss = gap.startswith("(") and ")" not in gap and (tree == value.tree or tree.args)
    is_denial = f"{gap} {text[last.start : last.end]}".lower().startswith(", not ")
    return bool(is_gloss or is_denial)


def _is_value(mention: Mention) -> bool:
    is_cut = mention.is_cut_before or mention.is_cut_after
    return mention.tree is not None and not mention.tree.args and not is_cut


def _answer(mention: Mention, *, is_stated: bool) -> Answer:
    value = mention.tree.head if mention.tree else None
    return Answer(value, mention.start, mention.end, is_stated)
