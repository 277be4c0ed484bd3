"""This module lists the field names and structures that data sets use for a question's parts.

Names are normalised as by `fields.plain`, and the likeliest comes first.
"""

import ast
import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

from factor.checking.answers.question_text import listed_options
from factor.importers.fields import plain
from factor.importers.rows import as_text

NAMES = {
    role: names.split()
    for role, names in {
        "question": "questionstem question questiontext problem input prompt query text goal "
        "sentence ctx story",
        "label": "answerkey answers goldenanswers answersspans correct correctoption correctchoice "
        "answerindex answeridx cop finalanswer shortanswers",
        "aliases": "answeraliases aliases acceptedanswers alternativeanswers possibleanswers "
        "validatedanswers",
        "parts": "answerparts",
        "scale": "scale answerscale",
        "answer type": "answertype",
        "choices": "choices options choicestext answerchoices answeroptions multiplechoicetargets "
        "targetscores mc1targets endings candidates",
        "wrong choices": "incorrectanswers wronganswers distractors",
        # These go before the question. Unlike a passage, a shared instruction makes no cluster.
        "instruction": "instruction system systemprompt",
        "context": "passage passages context contexts paragraph paragraphs body article story "
        "document documents premise background scenario narrative pretext table posttext",
        # These may be what the question is about, or may give its answer away.
        "possible_context": "support facts evidence snippet snippets hint code ctxs searchresults",
        # These are never part of a question.
        "other": "solution solutions rationale explanation exp reasoning cot cotcontent longanswer "
        "supportingfacts evidences questiondecomposition decomposition note notes comment comments "
        "source url subject category topic canary seeds reason origin feedback "
        "steps tableori modelinput tfidftopn",
    }.items()
}
LETTER = re.compile(r"\(?[A-J]\)?")
_OPTION_COLUMN = re.compile(
    r"(option|opt|op|choice|answer|ans|sol|ending|alternative|candidate|)([a-z]|\d\d?)"
)
WRONG_CHOICE_COLUMN = re.compile(r"(?:incorrectanswer|wronganswer|distractor)\d")
# The keys, within one option or paragraph, of its own letter, its title and its text.
_LETTER_KEYS = ("label", "key", "letter", "id")
_TITLE_KEYS = ("title", "heading", "name")
_TEXT_KEYS = ("text", "paragraph_text", "content", "sentences", "value", "passage", "paragraph")
# Keys of a paragraph's metadata, which is not sent. In a record with no text, they count as data.
_ABOUT_A_PARAGRAPH = re.compile(
    r"u?id|idx|index|order|is_\w+|has_?answer|score|rank|labels?|url", re.IGNORECASE
)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_SAVED_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED})[\s,]*)*+\]")
_SAVED_ARRAY = re.compile(r"array\((\[.*?\]),\s*dtype=[^()]*\)", re.DOTALL)
_OWN_LETTER = re.compile(r"\s*(?:\(([A-Za-z])\)|([A-Za-z]) ?\)|([A-Z])[.:](?= ))\s*")
_LONGEST_SAVED = 200_000  # characters
_DEEPEST = 6


class Choice(NamedTuple):
    """One option of a multiple-choice question."""

    text: str
    name: str = ""  # what the file calls it, such as `B` or `2`
    is_right: bool = False  # set if the file marks this choice as correct


def called(keys: Sequence[str], role: str) -> list[str]:
    """Return the field names in `keys` that are commonly used for one kind of content.

    `role` is the kind, such as "context" or "label". The most likely name comes first.
    """
    return [key for name in NAMES[role] for key in keys if plain(key.rpartition(".")[2]) == name]


def parse_serialised_cell(cell: Any) -> Any:
    """Parse a list or dict that pandas or JSON serialised into a cell, or return it unchanged."""
    if not isinstance(cell, str) or cell[:1] not in ("[", "{") or len(cell) > _LONGEST_SAVED:
        return cell
    try:
        if _SAVED_LIST.fullmatch(cell):  # NumPy writes no commas, and Python would join the items
            return [ast.literal_eval(each) for each in re.findall(_QUOTED, cell)]
        saved = ast.literal_eval(_SAVED_ARRAY.sub(r"\1", cell))
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return cell
    return saved if isinstance(saved, list | dict) else cell


def option_columns(names: Sequence[str]) -> list[int]:
    """Return the indices of the columns whose names suggest multiple-choice options, or [].

    The names must form a series, such as a, b, c or option1, option2.
    """
    series: dict[str, dict[str, int]] = {}
    for at, name in enumerate(names):
        if (found := _OPTION_COLUMN.fullmatch(name)) and not name.isdecimal():
            series.setdefault(found[1], {})[found[2]] = at
    for places in series.values():
        for order in (ascii_uppercase.lower(), map(str, range(26)), map(str, range(1, 27))):
            run = []
            for mark in order:
                if mark not in places:
                    break
                run.append(places[mark])
            if len(run) > 1:
                return run
    return []


def options_of(value: Any) -> list[Choice] | None:
    """Parse a field's value into multiple-choice options, or return None for an unknown shape."""
    value = parse_serialised_cell(value)
    if isinstance(value, str):
        return _options_in_text(value)
    if isinstance(value, list):
        return _without_own_letters([_option(each) for each in value])
    if not isinstance(value, dict):
        return None
    texts = next((value[k] for k in ("text", "choices") if isinstance(value.get(k), list)), None)
    if texts is not None:
        marks = value.get("label") or value.get("labels") or [""] * len(texts)
        is_scored = "labels" in value and set(map(str, marks)) <= {"0", "1"}
        return [
            Choice(_text(text), "" if is_scored else str(mark), is_scored and str(mark) == "1")
            for text, mark in zip(texts, marks, strict=False)
        ]
    if any(isinstance(each, list | dict) for each in value.values()):
        return None
    are_numbers = all(isinstance(each, int | float) for each in value.values())
    is_lettered = "".join(map(str, value)).upper() == ascii_uppercase[: len(value)]
    if are_numbers and not is_lettered:
        best = max(value.values(), default=0)
        return [Choice(_text(text), "", score == best > 0) for text, score in value.items()]
    return [Choice(_text(text), str(name)) for name, text in value.items()]


def _option(item: Any) -> Choice | None:
    """Parse a list item into a `Choice`, or return None for a list or a dict with no text."""
    if not isinstance(item, dict):
        return None if isinstance(item, list) else Choice(_text(item))
    text = next((item[key] for key in _TEXT_KEYS if key in item), None)
    name = next((str(item[key]) for key in _LETTER_KEYS if key in item), "")
    is_right = item.get("correct") is True or item.get("is_correct") is True
    return None if text is None else Choice(_text(text), name, is_right)


def _without_own_letters(items: list[Choice | None]) -> list[Choice] | None:
    """Remove prefixes such as "A)" and "B)" from the texts of multiple-choice options.

    They are removed only if every option has one, in alphabetical order. Return None if any item is
    None, which means that it could not be parsed.
    """
    options = [each for each in items if each is not None]
    if len(options) < len(items):
        return None
    marks = [_OWN_LETTER.match(each.text) for each in options]
    letters = "".join(mark[mark.lastindex or 0].upper() for mark in marks if mark)
    if letters != ascii_uppercase[: len(options)]:
        return options
    return [each._replace(text=_OWN_LETTER.sub("", each.text, count=1)) for each in options]


def _options_in_text(text: str) -> list[Choice] | None:
    """Split a string into choices, at their letters or at a delimiter.

    Return an empty list for blank text, and None for text that cannot be split.
    """
    lettered, start = listed_options(text)
    if lettered and not text[:start].strip():
        return [Choice(each) for each in lettered.values()]
    parts = next((text.split(mark) for mark in ("\n", "|", ";", ", ") if mark in text), [])
    return [Choice(each.strip()) for each in parts] or (None if text.strip() else [])


def context_of(value: Any, depth: int = 0) -> str:
    """Render a context field of any structure as text: a paragraph per line, after its title.

    A table's cells are joined with " | ". `depth` counts the levels of recursion.
    """
    if not isinstance(value, list | dict) or depth > _DEEPEST:
        return _text(value)
    if isinstance(value, list):
        if len(value) == 2 and isinstance(value[0], str) and isinstance(value[1], list):
            return _titled(value[0], value[1], depth)
        is_row = depth > 0 and not any(isinstance(each, list | dict) for each in value)
        return (" | " if is_row else "\n").join(context_of(each, depth + 1) for each in value)
    sent = {k: v for k, v in value.items() if v not in (None, "")}
    text = next((key for key in _TEXT_KEYS if key in sent), None)
    if "table" in sent or (text and text != "value"):
        sent = {k: v for k, v in sent.items() if not _ABOUT_A_PARAGRAPH.fullmatch(k)}
    if sent.keys() == {"table"}:
        return context_of(sent["table"], depth)
    title = next((key for key in _TITLE_KEYS if key in sent), None)
    lines = []
    if title and text and isinstance(sent[title], list):  # a list of titles, beside one of texts
        pairs = zip(sent.pop(title), sent.pop(text), strict=False)
        lines += [_titled(*pair, depth) for pair in pairs]
    elif text:
        lines.append(_titled(sent.pop(title) if title else "", sent.pop(text), depth))
    return "\n".join([*lines, *(f"{k}: {context_of(v, depth + 1)}" for k, v in sent.items())])


def _titled(title: Any, text: Any, depth: int) -> str:
    """Return "title: text", or just the text if there is no title. Sentences are joined."""
    sentences = text if isinstance(text, list) else [text]
    body = " ".join(context_of(each, depth + 1) for each in sentences)
    return f"{_text(title)}: {body}" if title else body


def labels_of(value: Any) -> list[str]:
    """Return every accepted answer in a label field's value.

    A list of numbers counts as one answer, and so do the `spans` of a DROP label.
    """
    if isinstance(value, dict):
        if isinstance(value.get("spans"), list):  # DROP's
            date = value["date"] if isinstance(value.get("date"), dict) else {}
            day = " ".join(filter(None, (_text(date.get(e)) for e in ("day", "month", "year"))))
            return labels_of(", ".join(items_of(value)) or _text(value.get("number")) or day)
        inner = (value.get(key) for key in ("value", "text", "answer", "aliases"))
        return [label for each in inner if not isinstance(each, dict) for label in labels_of(each)]
    if not isinstance(value, list):
        return [text] if (text := _text(value)) else []
    if len(value) > 1 and not all(isinstance(each, str | dict) for each in value):
        return [str(value)]
    return items_of(value)


def items_of(value: Any) -> list[str]:
    """Return the answers in a list-valued label as strings, or [] if it is not a list.

    For a dict, as in the DROP data set, the list under "spans" is used.
    """
    if isinstance(value, dict):
        return list(dict.fromkeys(items_of(value.get("spans"))))
    if not isinstance(value, list):
        return []
    texts = (labels_of(each) if isinstance(each, dict) else [_text(each)] for each in value)
    return [text for each in texts for text in each if text]


def _text(value: Any) -> str:
    """Return a field's text without outer spaces, or "" if it has none."""
    return (as_text(value) or "").strip()
