"""Reads the answer out of a reply. When in doubt it reads none: a guess would be a wrong number."""

import json
import re

from factor.symbolic.dressing import LIST_MARK, last_box, undress, visible_text
from factor.symbolic.task import Task
from factor.symbolic.tree import Value

ARROW = r"(?<![!<>])=+>?|(?<!-)-+>|[→⇒⟹⟶≡]|\\(?:[rR]ightarrow|implies|equiv|to)\b"
ANSWER_LABEL = re.compile(
    r"\banswer\b[ \t*_\"']{0,8}(?:is\b|[:=])(?:[ \t]*:)?(?:\*\*(?=\s))?", re.I
)

_LEADS_TO_VALUE = re.compile(
    ARROW + r"|:(?:\*\*(?=\s))?|\b(?:is|it['’]s|to|be|as|equals|gives(?: us)?|gets?|obtain|yields"
    r"|becomes|results in|so|thus|therefore|hence)\b,?",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"\n|(?<=[.!]) +(?=[A-Z][a-z ])")
_END_OF_OPENING = re.compile(r"[.,;!](?:\s|$)|\s(?:because|since)\b|\n")
_CARRIES_ON = re.compile(rf"^\s*(?:{ARROW})")
_CONDITION = re.compile(r"\b(?:if|unless|whether|either)\b", re.IGNORECASE)
_DENIAL = re.compile(r", not [^\s,]+$")  # "1, not 0"
_GLOSSED = re.compile(r"([^()]+)\(([^()]*)\)")
_GROUPED_DIGITS = re.compile(r"\W?\d{1,3}(?:,\d{3})+")
_LIST_OF_STRINGS = re.compile(r'\[\s*(?=")')
_STRING = re.compile(r'"([^"\n]*)"')


def read_answer(task: Task, reply: str) -> Value | None:
    """The value that a reply gives as its answer, if it gives exactly one."""
    if len(reply) < 20 and (leaf := task.try_parse(reply)) is not None and not leaf.args:
        return leaf.head
    text = visible_text(reply)
    if (box := last_box(text)) is not None:
        return _conclusion(task, box)
    if (value := _from_json(task, text)) is not None:
        return value
    labels = list(ANSWER_LABEL.finditer(text))
    tail = text[labels[-1].end() :].strip() if labels else ""
    if mentions_value(task, tail):
        return _first_of(_opening(task, tail), _unlabelled(task, tail))
    return _unlabelled(task, text)


def read_value(task: Task, piece: str) -> Value | None:
    """The value that a piece of text is, and nothing more: `**1**`, `1 (true)`, `1,260`."""
    piece = undress(piece).removeprefix("**")
    if task.notation.integers:
        piece = piece.removesuffix(".0").removeprefix("+")
        if _GROUPED_DIGITS.fullmatch(piece):
            piece = piece.replace(",", "")
    if (expr := task.try_parse(piece)) is not None:
        return None if expr.args else expr.head
    if (glossed := _GLOSSED.fullmatch(piece)) is None:
        return None
    value = read_value(task, glossed[1])
    agrees = not mentions_value(task, glossed[2]) or read_value(task, glossed[2]) == value
    return value if agrees else None


def mentions_value(task: Task, text: str) -> bool:
    return any(map(task.notation.is_value, task.notation.tokens(text)))


def quoted_list(text: str) -> list[str] | None:
    """The items of `["...", "..."]`, the paper's form for a proof, even if it is cut short."""
    start = _LIST_OF_STRINGS.search(text)
    if start is None:
        return None
    items = []
    for item in _STRING.finditer(text, start.end()):
        items.append(item[1])
        if not text[item.end() : item.end() + 80].lstrip().startswith(","):
            break
    return items


def _unlabelled(task: Task, text: str) -> Value | None:
    if items := quoted_list(text):
        return read_value(task, items[-1])
    if "\n" in text:  # the 1 of a numbered list is no answer
        text = LIST_MARK.sub("", text)
    sentences = [each for each in _SENTENCE_END.split(text) if mentions_value(task, each)]
    if not sentences:
        return None
    # A reply that opens with a value and then explains it has answered already.
    alone = read_value(task, _CARRIES_ON.sub("", sentences[-1]))
    opening = read_value(task, sentences[0])
    return _first_of(alone, opening, _opening_word(task, text), _conclusion(task, sentences[-1]))


def _opening(task: Task, text: str) -> Value | None:
    return read_value(task, _END_OF_OPENING.split(text, maxsplit=1)[0])


def _opening_word(task: Task, text: str) -> Value | None:
    """`1, because ...`; but not the `1.` of a numbered list, nor a list of values."""
    reason = re.search(r",? (?:because|since|as)\b", text[:80])
    return read_value(task, text[: reason.start()]) if reason else None


def _conclusion(task: Task, sentence: str) -> Value | None:
    """The value that a sentence ends in: alone, or after `=`, `is` or the like."""
    sentence = _DENIAL.sub("", undress(sentence))
    if _CONDITION.search(sentence):
        return None
    if sentence.startswith("[") and sentence.endswith("]") and task.try_parse(sentence) is None:
        sentence = sentence[1:-1].rpartition(",")[2]
    ending = LIST_MARK.sub("", sentence).removeprefix("* ")
    return read_value(task, _LEADS_TO_VALUE.split(ending)[-1])


def _from_json(task: Task, text: str) -> Value | None:
    if not (text.startswith("{") and text.endswith("}")):
        return None
    try:
        fields = {name.lower(): value for name, value in json.loads(text).items()}
    except (ValueError, RecursionError):
        return None
    names = [name for name in ("final_answer", "answer", "result", "value") if name in fields]
    if not names:
        return None
    answer = fields[names[0]]
    return read_value(task, str(answer[-1] if isinstance(answer, list) and answer else answer))


def _first_of(*values: Value | None) -> Value | None:
    return next((value for value in values if value is not None), None)
