"""Finds the part of a wrong step that differs from what it should have been."""

import re
from difflib import SequenceMatcher
from itertools import takewhile

from factor.tasks.task import Task

Marked = list[str]  # pieces of a text: plain, highlighted, plain, and so on
_Token = tuple[str, int, int]  # what it means, and where it starts and ends

_MOST_ALIGNED = 400  # tokens; between more, all from the first difference to the last is marked
_CONTEXT = 300  # characters kept on each side of a highlight in a long step
_CLOSING = re.compile(r" *\)")
_WORDS = re.compile(r"\w+|\S")


def highlighted(task: Task | None, written: str, expected: str) -> tuple[Marked, Marked]:
    """Spaces, spelling (`True` for `1`) and brackets are no difference, unless nothing else is."""
    ours, theirs = _tokens(task, written), _tokens(task, expected)
    bare = [[token for token in each if token[0] not in "()"] for each in (ours, theirs)]
    if [token[0] for token in bare[0]] != [token[0] for token in bare[1]]:
        ours, theirs = bare
    changes = _changes([token[0] for token in ours], [token[0] for token in theirs])
    return (
        _marked(written, [ours[a:b] for a, b, _, _ in changes]),
        _marked(expected, [theirs[a:b] for _, _, a, b in changes]),
    )


def shortened(text: str, most: int) -> str:
    if len(text) <= most + 100:
        return text
    return f"{text[: most // 2]} …{len(text) - most:,} characters… {text[-(most // 2) :]}"


def _tokens(task: Task | None, text: str) -> list[_Token]:
    lowered = text.lower()
    if task is None or len(lowered) != len(text):
        return [(match[0], *match.span()) for match in _WORDS.finditer(text)]
    notation = task.notation
    meanings = {
        spelling.lower(): operator.symbol
        for operator in notation.operators.values()
        for spelling in (operator.symbol, *operator.reads)
    }
    tokens, end = [], 0
    for token in notation.tokens(text):
        start = lowered.index(token, end)
        end = start + len(token)
        leaf = None if token.isdigit() else notation.leaf(token)
        tokens.append((task.show(leaf).lower() if leaf else meanings.get(token, token), start, end))
    return tokens


def _changes(ours: list[str], theirs: list[str]) -> list[tuple[int, int, int, int]]:
    start = _same_start(ours, theirs)
    same_end = _same_start(ours[start:][::-1], theirs[start:][::-1])
    a, b = ours[start : len(ours) - same_end], theirs[start : len(theirs) - same_end]
    if len(a) == len(b):
        differing = [at for at, pair in enumerate(zip(a, b, strict=True)) if pair[0] != pair[1]]
        if len(differing) <= 3:
            return [(start + at, start + at + 1) * 2 for at in differing]
    if max(len(a), len(b)) > _MOST_ALIGNED:
        return [(start, start + len(a), start, start + len(b))]
    return [
        (start + i, start + j, start + k, start + m)
        for kind, i, j, k, m in SequenceMatcher(None, a, b, autojunk=False).get_opcodes()
        if kind != "equal"
    ]


def _same_start(ours: list[str], theirs: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, ours, theirs)))


def _marked(text: str, stretches: list[list[_Token]]) -> Marked:
    cuts: list[int] = []
    for each in filter(None, stretches):
        start, end = each[0][1], each[-1][2]
        if each[0][0] not in "()":  # take in the brackets that close what it opens
            unclosed = text.count("(", start, end) - text.count(")", start, end)
            while unclosed > 0 and (closing := _CLOSING.match(text, end)):
                end, unclosed = closing.end(), unclosed - 1
        cuts += (start, end)
    ends = zip([0, *cuts], [*cuts, len(text)], strict=True)
    return [shortened(text[start:end], 2 * _CONTEXT) for start, end in ends]
