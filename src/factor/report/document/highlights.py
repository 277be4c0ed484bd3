"""Finds the part of a wrong step that differs from what it should have been."""

import re
from difflib import SequenceMatcher
from itertools import takewhile

from factor.checking.reading.amounts import NUMBER_WORDS
from factor.tasks.task import Task

Marked = list[str]  # pieces of a text: plain, highlighted, plain, and so on
_Token = tuple[str, int, int]  # what it means, and where it starts and ends

_MOST_ALIGNED = 400  # tokens; between more, all from the first difference to the last is marked
_CONTEXT = 300  # characters kept on each side of a highlight in a long step
_CLOSING = re.compile(r" *\)")
_VALUES = re.compile(
    rf"\d+(?:[.,]\d+)*|\b(?:not|yes|no|true|false|{'|'.join(NUMBER_WORDS)})\b", re.IGNORECASE
)
_WORDS = re.compile(r"\w+|\S")


def highlighted(task: Task | None, written: str, expected: str) -> tuple[Marked, Marked]:
    """Spaces, spelling (`True` for `1`) and brackets are no difference, unless nothing else is."""
    if task is None:
        return _wrong_values(written, expected), _wrong_values(expected, written)
    ours, theirs = _tokens(task, written), _tokens(task, expected)
    bare = [[token for token in each if token[0] not in "()"] for each in (ours, theirs)]
    if [token[0] for token in bare[0]] != [token[0] for token in bare[1]]:
        ours, theirs = bare
    changes = _changes([token[0] for token in ours], [token[0] for token in theirs])
    return (
        _marked(written, [ours[a:b] for a, b, _, _ in changes]),
        _marked(expected, [theirs[a:b] for _, _, a, b in changes]),
    )


def highlighted_split(task: Task, split: str, question: str) -> Marked:
    """Where it miscopies the question. If it only leaves something out, the sign beside the gap."""
    ours, theirs = (
        [t for t in _tokens(task, text) if t[0] not in "()[]{}"] for text in (split, question)
    )
    changes = _changes([token[0] for token in ours], [token[0] for token in theirs])
    stretches = [ours[a:b] or ours[max(0, a - 1) : a + 1][:1] for a, b, _, _ in changes]
    marks = [
        [token] for token in _tokens(task, split) if token[0] in "[]{}"
    ]  # then those are wrong
    return _marked(split, stretches or marks)


def _wrong_values(text: str, other: str) -> Marked:
    """In English the wording is free, so only numbers can be wrong, or a yes or a no."""
    ours, theirs = ([(m[0].lower(), *m.span()) for m in _VALUES.finditer(t)] for t in (text, other))
    known = {token[0] for token in theirs}
    wrong = [token for token in ours if token[0] not in known]
    if ours and theirs and ours[-1][0] != theirs[-1][0] and ours[-1] not in wrong:
        wrong.append(ours[-1])
    last_word = [(m[0], *m.span()) for m in re.finditer(r"\w+(?=\W*\Z)", text)]
    return _marked(text, [[token] for token in wrong or ours[-1:] or last_word])


def shortened(text: str, most: int) -> str:
    if len(text) <= most + 100:
        return text
    return f"{text[: most // 2]} …{len(text) - most:,} characters… {text[-(most // 2) :]}"


def _tokens(task: Task, text: str) -> list[_Token]:
    lowered = text.lower()
    if len(lowered) != len(text):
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
        start, end = max([each[0][1], *cuts[-1:]]), each[-1][2]
        if each[0][0] not in "()":  # take in the brackets that close what it opens
            unclosed = text.count("(", start, end) - text.count(")", start, end)
            while unclosed > 0 and (closing := _CLOSING.match(text, end)):
                end, unclosed = closing.end(), unclosed - 1
        cuts += (start, end)
    ends = zip([0, *cuts], [*cuts, len(text)], strict=True)
    return [shortened(text[start:end], 2 * _CONTEXT) for start, end in ends]
