"""Splits a reply into plain sentences, each with its offsets."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from factor.checking.reading.follow_up_questions import is_restated, without_follow_up_questions
from factor.checking.reading.markup import BULLET, FILL, Plain, plain_text
from factor.records import Span

_END = re.compile(r"\n|(?:[.?]|(?<=\S)!)(?=[\"')*\x1f]{0,8}(?:\s|$))")
# These always lead on to a name.
_TITLE = re.compile(
    r"\b(?:Mrs?|Ms|Dr|Prof|St|Mt|Ft|Gen|Sen|Rep|Rev|Gov|Lt|Col|Capt|Sgt|vs?|e\.g|i\.e|cf)\Z"
)
# These may end a sentence too, so what follows decides.
_ABBREVIATION = re.compile(
    r"(?:(?<![\w'^/])[A-Z]|\.[A-Za-z]|\b(?:Jr|Sr|Inc|Ltd|Corp|Co|Bros|Ave|Univ|Dept|Vol|Ph))\Z"
)
_BEFORE_LOWER_CASE = re.compile(r"\b(?:etc|approx|lbs?|oz|ft|sq|hrs?|mins?)\Z")
_BEFORE_A_NUMBER = re.compile(r"\b(?:(?<=\w )No|approx|Op|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)\Z")
_OPENS_A_SENTENCE = re.compile(
    r"\W*(?:The|A(?!\.)|An|It|Its|This|That|These|Those|There|So|Then|Thus|Therefore|Hence|He|She"
    r"|They|We|You|I(?!\.)|His|Her|Their|In|On|At|If|As|For|But|And|Or|Because|Since|However|Note"
    r"|Let|Now|First|Next|Finally|Wait|Actually|Maybe|Here|Answer|Explanation|Option|Only|All|Both"
    r"|Each|Not|No|Yes|How|What|Who|Which|When|Where|Why|Is|Are|Was|Do|Does|Did|Can)\b"
)
_GOES_ON = re.compile(r"[\"')*\x1f]* +(?=[^\W_]|[&(])")
_EDGES = f" \t{FILL}{BULLET}"
_QUOTED_LIST = re.compile(r'\s*+\[?\s*+"[^"\n]*+"\s*+[,\]]')
_LIST_MARK = re.compile(r'^\s*+\[?\s*+"|"\s*+,\s*+"|"\s*+\]?\s*+$')


class Sentence(NamedTuple):
    text: str  # without markup, and with single spaces
    start: int
    end: int
    is_item: bool  # it begins with a list's bullet or number


@lru_cache(maxsize=4)  # a reply's answer and its steps are read one after the other
def plain_english(reply: str, question: str) -> Plain:
    """Return the reply without markup, and without a further question that the model set itself.

    Offsets in the result are the same as in the reply.
    """
    reply = without_follow_up_questions(reply, lambda line: is_restated(line, question))
    if _QUOTED_LIST.match(reply):  # the paper's form for a proof
        reply = _LIST_MARK.sub(lambda mark: "\n".ljust(len(mark[0]), FILL), reply)
    return plain_text(reply)


def sentence_spans(text: str, start: int = 0, end: int | None = None) -> Iterator[Span]:
    """Yield the (start, end) offsets of each sentence, including its closing punctuation.

    A full stop in `J. K. Rowling` or `Dr. No` does not end a sentence.
    """
    end = len(text) if end is None else end
    for mark in _END.finditer(text, start, end):
        if mark[0] == "." and _is_within_a_sentence(text, mark.start()):
            continue
        stop = mark.start() if mark[0] == "\n" else mark.end()
        if stop > start:
            yield start, stop
        start = mark.end()
    if start < end:
        yield start, end


def sentences_of(plain: str) -> Iterator[Sentence]:
    """Yield each sentence of plain text that contains a letter or a digit."""
    for start, end in sentence_spans(plain):
        whole = plain[start:end]
        if any(map(str.isalnum, text := whole.strip(_EDGES))):
            at = start + len(whole) - len(whole.lstrip(_EDGES))
            shown = " ".join(text.replace(FILL, "").split())
            yield Sentence(shown, at, at + len(text), BULLET in plain[start:at])


def _is_within_a_sentence(text: str, stop: int) -> bool:
    """Return whether the full stop at offset `stop` only ends an abbreviation or an initial."""
    if not text[stop - 1 : stop].isalpha() or not (gap := _GOES_ON.match(text, stop + 1)):
        return False
    start = max(0, stop - 8)
    if _TITLE.search(text, start, stop):
        return True
    if _ABBREVIATION.search(text, start, stop):
        return not _OPENS_A_SENTENCE.match(text, gap.end(), gap.end() + 20)
    if text[gap.end()].isdigit():
        return bool(_BEFORE_A_NUMBER.search(text, start, stop))
    return text[gap.end()].islower() and bool(_BEFORE_LOWER_CASE.search(text, start, stop))
