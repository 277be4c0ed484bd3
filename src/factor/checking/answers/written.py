"""Reads an answer that is kept as it was written: text, mathematics, or an open answer in prose.

Marks are found in the plain reply, but the answer is cut from the raw one, whose signs may matter.
"""

import json
import re
from typing import NamedTuple

from factor.checking.answers.clauses import CONCLUDES
from factor.checking.answers.marks import Mark, marks_of
from factor.checking.reading.markup import TYPOGRAPHY, Plain
from factor.checking.reading.sentences import sentence_spans
from factor.checking.reading.stance import REVISION_CUES

_WRAPPERS = re.compile(
    r"\$\$(.*)\$\$|\$([^$]*)\$|\\\(((?:(?!\\\)).)*)\\\)|\\\[(.*)\\\]|`+([^`]*)`+|\"([^\"]*)\""
    r"|\*+([^*]+)\*+|_+([^_]+)_+|<(?:b|i|em|strong|code)>(.*)</\w+>",
    re.DOTALL,
)
_WORDS_IN_LATEX = re.compile(r"\\(?:boxed|fbox|text(?:bf|it|rm|tt)?|mbox|mathrm|mathbf) ?\{")
_BOLD = re.compile(r"(?<![\w)])\*\*|\*\*(?![\w(])")
_ONLY_MARKUP = re.compile(r"[\s:*]*+(?:```\w*|\\[\[\]]|\$\$|</?answer>)?[\s*]*+")
_ITEM = re.compile(r"[ \t]*(?:[-•*]|\d{1,3}[.)]) +(\S.*)")
_JSON_KEY = re.compile(r'"\s*:\Z')
_HAS_A_VERB = re.compile(r"\b(?:is|are|was|were|has|have|had|because|let|will|can)\b")
_CLOSES = re.compile(r"\W*(?:I hope|hope th|let me know|feel free|if you (?:have|need))", re.I)
_OFFERS_ANOTHER = re.compile(r"\W*(?:or|alternatively|maybe|perhaps)\b", re.IGNORECASE)
_LONGEST = 20_000  # characters of an answer
_MOST_WRAPPERS = 8
_SHORT = 8  # words


class Phrase(NamedTuple):
    """An answer as it was written, with the prose around it."""

    text: str  # the answer, or the one sentence that gives it
    passage: str  # all the prose that it stands in; the text itself, if that is given outright
    is_marked: bool

    @property
    def is_outright(self) -> bool:
        """Return whether the answer stands by itself, and was not picked out of longer prose."""
        return self.text == self.passage


def find_phrase(reply: str, plain: Plain) -> Phrase | None:
    """Return the text that gives the reply's answer, or None if the reply has none.

    A boxed or labelled answer is preferred; otherwise a sentence of the prose is chosen.
    """
    raw = reply[: len(plain.text)]
    for mark in marks_of(plain):
        if phrase := _after_mark(raw, mark):
            return phrase
    return _in_prose(raw, is_marked=False)


def unwrapped(text: str, *, keeps_stop: bool = False) -> str:
    """Return the text without the markup around it, and without its final full stop.

    With `keeps_stop`, the full stop stays.
    """
    text = text.translate(TYPOGRAPHY).replace("\x1f", "")
    if re.search(r"\w", text):
        text = _BOLD.sub("", text)
    for _ in range(_MOST_WRAPPERS):
        text = text.strip()
        if not keeps_stop and re.search(r"[^.]\.\Z", text[-2:]):
            text = text[:-1].rstrip()
        wrapper = _WRAPPERS.fullmatch(text)
        if wrapper is None or not wrapper[wrapper.lastindex or 0].strip():
            break
        text = wrapper[wrapper.lastindex or 0]
    return text


def without_text_commands(text: str) -> str:
    r"""Return the text without LaTeX text commands: `4:30 \text{ p.m.}` becomes `4:30 p.m.`."""
    text = re.sub(r"_\{(\w+)\}", r"_\1", text) if re.fullmatch(r"\w+_\{\w+\}", text) else text
    if "\\" not in text:
        return text
    pieces, at = [], 0
    closes: list[bool] = []  # for each open brace, whether it is dropped
    for brace in re.finditer(rf"{_WORDS_IN_LATEX.pattern}|(?<!\\)[{{}}]", text):
        is_dropped = closes.pop() if brace[0] == "}" and closes else len(brace[0]) > 1
        if brace[0] != "}":
            closes.append(is_dropped)
        if is_dropped:
            pieces.append(text[at : brace.start()])
            at = brace.end()
    text = "".join([*pieces, text[at:]])
    return " ".join(re.sub(r"(?<!\\)\\[,;: !]|~", " ", text).split())


def _after_mark(raw: str, mark: Mark) -> Phrase | None:
    """Return the answer text inside a box or after a marker such as "Answer:"; or None."""
    text = raw[mark.start : min(mark.end, mark.start + _LONGEST)]
    if mark.is_enclosed:
        # Of several boxes in one mark, the braces between them are still there.
        text = re.sub(r"\}([^{}]*)\\(?:boxed|fbox) ?\{", r"\1", text)
        is_prose = len(list(sentence_spans(text.strip()))) > 1 and _HAS_A_VERB.search(text)
        return _in_prose(text, is_marked=True) if is_prose else _outright(text)
    if _JSON_KEY.search(raw, max(0, mark.start - 8), mark.start):
        try:
            value, end = json.JSONDecoder().raw_decode(text := text.lstrip())
        except (ValueError, RecursionError):
            return None
        return _outright(value if isinstance(value, str) else text[:end])
    lines = [line for line in text.split("\n") if not _ONLY_MARKUP.fullmatch(line)]
    if lines[1:] and lines[0].rstrip(" *").endswith(":"):
        del lines[0]
    items: list[str] = []
    while len(items) < len(lines) and (item := _ITEM.fullmatch(lines[len(items)])):
        items.append(item[1].strip())
    if len(items) > 1 and not any(map(_HAS_A_VERB.search, items)):
        return _outright(", ".join(items))
    passage = re.sub(r"\A(?:\*\*)?\s*:(?=\s)", "", "\n".join(lines)).strip()
    first, *others = [passage[slice(*span)] for span in sentence_spans(passage)] or [""]
    if others and _OFFERS_ANOTHER.match(others[0]):
        return _outright(f"{first.rstrip('.')} or {others[0].strip()}")
    is_taken_back = others and REVISION_CUES.search(" ".join(others[:2]))
    is_sentence = _HAS_A_VERB.search(first) and (others or len(first.split()) > _SHORT)
    is_list = others and len(first.split()) > 2 * _SHORT and CONCLUDES.match(others[-1].strip())
    if is_taken_back or is_sentence or is_list:
        return _in_prose(passage, is_marked=not is_taken_back)
    return _outright(first)


def _outright(text: str) -> Phrase | None:
    """Wrap the whole text as an explicitly marked answer, or return None if it is only markup."""
    text = text.strip()
    return Phrase(text, text, is_marked=True) if unwrapped(text) else None


def _in_prose(text: str, *, is_marked: bool) -> Phrase | None:
    """Return the sentence of the prose that most likely gives the answer, or None if it is empty.

    That is the last sentence if it concludes, is very short, or follows reasoning steps. Otherwise
    it is the first, which the others explain.
    """
    passage = text.strip()
    ending = passage[-_LONGEST:]
    sentences = [
        sentence
        for span in sentence_spans(ending)
        if not _ONLY_MARKUP.fullmatch(sentence := ending[slice(*span)].strip())
        if not _CLOSES.match(sentence)
    ]
    if not sentences:
        return None
    first, last = sentences[0], sentences[-1]
    is_working = first.endswith(":") or "=" in passage or REVISION_CUES.search(ending)
    is_bare = len(last.split()) < 4 and not _HAS_A_VERB.search(last)
    is_listed = is_bare and len(sentences) > 1 and len(sentences[-2].split()) < 4
    if is_listed and not is_working and "\n" in passage and not CONCLUDES.search(last):
        return Phrase(", ".join(sentences), passage, is_marked)
    is_last = CONCLUDES.search(last) or is_working or is_bare
    if len(sentences) > 1 and _OFFERS_ANOTHER.match(last):
        return Phrase(f"{sentences[-2].rstrip('.')} or {last}", passage, is_marked)
    return Phrase(last if is_last else first, passage, is_marked)
