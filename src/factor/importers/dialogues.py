"""This module parses plain text with replies: `Q:` and `A:` turns, or `problem = reply` lines."""

import re

from factor.importers.rows import FileRow, Sheet
from factor.records import Notice

_ASKS = re.compile(r"[ \t*#]*(?:Q|Question|Problem|Prompt|User|Human)[ \d*]*:\**", re.IGNORECASE)
_ANSWERS = re.compile(r"[ \t*#]*(?:A|Answer|Reply|Response|Assistant|Model)[ \d*]*:\**", re.I)
# The `=` of a definition, as in `f(x) = x + 1`, does not separate a problem from its reply.
_EQUALS = re.compile(r"(?<!\([a-z]\))(?<!\([a-z]\) )(?:=>?|->|→)")


def read_dialogue(text: str) -> Sheet | None:
    """Parse text with `Q:` and `A:` markers (or `User:`, `Assistant:` and so on) into rows.

    A reply runs until the next question. Return None unless both kinds of marker begin some line.
    """
    lines = text.split("\n")
    if not (any(map(_ASKS.match, lines)) and any(map(_ANSWERS.match, lines))):
        return None
    sheet = Sheet([])
    turns: list[tuple[int, dict[str, list[str]]]] = []
    for number, line in enumerate(lines, 1):
        if mark := _ASKS.match(line):
            turns.append((number, {"question": [line[mark.end() :]]}))
        elif not turns:
            if line.strip():
                sheet.notices.append(Notice(f"line {number} was taken for a heading", "info"))
        elif "answer" not in (turn := turns[-1][1]) and (mark := _ANSWERS.match(line)):
            turn["answer"] = [line[mark.end() :]]
        else:
            turn.get("answer", turn["question"]).append(line)
    for number, turn in turns:
        texts = {role: "\n".join(said).strip() for role, said in turn.items()}
        sheet.rows.append(FileRow(f"line {number}", texts))
    return sheet


def split_at_equals(sheet: Sheet) -> Sheet:
    """Split a one-column sheet of `problem = reply` lines into two columns, in place.

    Each line is split at its first equals sign or arrow. The sheet is returned unchanged if it has
    a header, or unless most of its lines have text after such a sign.
    """
    if sheet.has_names or any(len(row.values) != 1 for row in sheet.rows):
        return sheet
    parts = [_EQUALS.split(str(row.values.get("1", "")), maxsplit=1) for row in sheet.rows]
    if 2 * sum(len(each) == 2 and bool(each[1].strip()) for each in parts) > len(parts):
        for row, each in zip(sheet.rows, parts, strict=True):
            row.values = dict(zip(("1", "2"), map(str.strip, each), strict=False))
    return sheet
