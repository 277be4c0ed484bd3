"""Splits a reply to a story into statements: sentences, table rows and JSON records."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from factor.checking.reading.markup import BULLET, FILL
from factor.checking.reading.sentences import sentence_spans
from factor.checking.reading.stance import REVISION_CUES, TAKES_BACK
from factor.records import Span

_ROW = re.compile(r"^[ \t]*\|.*\|[ \t]*\r?$|\{\s*+\"[^{}]*+\}", re.MULTILINE)
_CELL = re.compile(r"(?:[^|\\]|\\.|\|\|(?= ))++")
_FIELD = re.compile(r'"([^"\n]*+)"\s*+:\s*+("[^"\n]*+"|[^,}\n]++)')
# A record with one of these keys is about one quantity, as a row is.
_NAMES_ITS_SUBJECT = re.compile(
    r"name|person|who|variable|quantity|item|object|thing|device|component|entity|statement|fact"
    r"|proposition"
)
_TICK = re.compile(r"[✅✓✔☑]|\\checkmark")
_HEADING = re.compile(r"[ \t]*(?:#|\W*(?i:step) \d)")
_BEFORE_REVISION_CUE = re.compile(r"(?:[,;—(-]|\.\.\.|…) *(?:but )?\Z")
_ASSIGNS_SEVERAL = re.compile(r"(\w++(?:, \w++)++) = (\w++(?:, \w++)++)(?: #.*)?")
_EDGES = f" \t{FILL}{BULLET}"


class Statement(NamedTuple):
    """One sentence, table row or JSON record of a reply, with its offsets."""

    text: str  # with a space wherever markup stood
    start: int
    end: int
    shown: str = ""
    cells: tuple[str, ...] = ()
    is_item: bool = False  # it begins with a list's bullet or number
    is_heading: bool = False
    signals_revision: bool = False  # it has a cue, such as "wait", that questions earlier steps
    takes_back: bool = False  # it retracts the last claim


def statements_of(reply: str, plain: str) -> Iterator[Statement]:
    """Yield the reply's sentences, table rows and JSON records, in order.

    `plain` is the reply without its markup, with every character at the same offset.
    """
    ticked, end = _with_ticks(reply, plain), 0
    for row in _ROW.finditer(reply, 0, len(plain)):
        if cells := tuple(_spaced(ticked[a:b]).strip('"') for a, b in _cells(row)):
            yield from _sentences(reply, plain, ticked, end, row.start())
            end = row.end()
            if any(map(str.isalnum, row[0])):
                text = _spaced(row[0])
                yield Statement(" | ".join(cells), *row.span(), text, cells)
    yield from _sentences(reply, plain, ticked, end, len(plain))


def _with_ticks(reply: str, plain: str) -> str:
    """Return the plain text with the reply's check marks restored, each as `✓`."""
    if not _TICK.search(reply):
        return plain
    letters = list(plain)
    for tick in _TICK.finditer(reply, 0, len(plain)):
        letters[tick.start()] = "✓"
    return "".join(letters)


def _cells(row: re.Match[str]) -> list[Span]:
    """Return the spans of a table row's cells, or of a JSON record's values.

    A JSON record counts only if it has a key, such as "name", that identifies its subject.
    """
    if row[0].lstrip().startswith("|"):
        cells = _CELL.finditer(row.string, *row.span())
        return [cell.span() for cell in cells if cell[0].strip()]
    fields = list(_FIELD.finditer(row.string, *row.span()))
    is_record = any(_NAMES_ITS_SUBJECT.fullmatch(field[1].lower()) for field in fields)
    return [field.span(2) for field in fields] if is_record else []


def _sentences(reply: str, plain: str, ticked: str, start: int, end: int) -> Iterator[Statement]:
    """Yield a statement for each sentence between the offsets, split at any self-correction.

    `plain` is the reply without markup, and `ticked` is the same with its check marks kept.
    """
    for span in sentence_spans(plain, start, end):
        is_heading = reply[span[0] - 1 : span[0]] in "\n" and bool(_HEADING.match(reply, *span))
        for begins, ends in _parted_at_revision_cue(plain, *span):
            whole = plain[begins:ends]
            if not any(map(str.isalnum, written := whole.strip(_EDGES))):
                continue
            at = begins + len(whole) - len(whole.lstrip(_EDGES))
            text = _one_by_one(_spaced(ticked[at:ends]))
            takes_back = bool(TAKES_BACK.search(text))
            yield Statement(
                text,
                at,
                at + len(written),
                " ".join(written.replace(FILL, "").split()),
                is_item=BULLET in plain[begins:at],
                is_heading=is_heading,
                signals_revision=takes_back or bool(REVISION_CUES.search(text)),
                takes_back=takes_back,
            )


def _parted_at_revision_cue(plain: str, start: int, end: int) -> list[Span]:
    """Return the sentence's span, split in two at a correction: "Faye has 17, no wait, 18"."""
    sentence = plain[start:end]
    cues = filter(None, (TAKES_BACK.search(sentence), REVISION_CUES.search(sentence)))
    at = min((cue.end() - len(cue[0].lstrip(".,:!?—- ")) for cue in cues), default=0)
    if at and _BEFORE_REVISION_CUE.search(sentence, max(0, at - 10), at):
        return [(start, start + at), (start + at, end)]
    return [(start, end)]


def _one_by_one(line: str) -> str:
    """Rewrite `a, b = 2, 3` as `a = 2; b = 3`, and return any other line unchanged."""
    several = _ASSIGNS_SEVERAL.fullmatch(line)
    names, values = (side.split(", ") for side in several.groups()) if several else ([], [""])
    is_paired = len(names) == len(values)
    return "; ".join(map("{} = {}".format, names, values)) if is_paired else line


def _spaced(text: str) -> str:
    """Return the text with each run of white space reduced to one space, and none at its ends."""
    return " ".join(text.split())
