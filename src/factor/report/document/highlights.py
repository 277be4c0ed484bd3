"""Finds the part of a wrong step that differs from what it should have been."""

import re
from difflib import SequenceMatcher
from itertools import takewhile

from factor.checking.reading.amounts import NUMBER_WORDS
from factor.tasks.task import Task

Marked = list[str]  # pieces of a text: plain, highlighted, plain, and so on
_Token = tuple[str, int, int]  # what it means, and where it starts and ends
_TokenPair = tuple[list[_Token], list[_Token]]  # of what was written, and of its correction

_MOST_ALIGNED = 400  # tokens; between more, all from the first difference to the last is marked
_CONTEXT = 300  # characters kept on each side of a highlight in a long step
_CLOSING = re.compile(r" *\)")
# A minus sign belongs to a number unless it stands between that number and another operand.
_NUMBER = r"(?:(?<![\w)])(?<![\d)] )[-−–]\$?)?\d+(?:[.,]\d+)*"
_VALUES = re.compile(
    rf"{_NUMBER}|\b(?:not|yes|no|true|false|{'|'.join(NUMBER_WORDS)})\b", re.IGNORECASE
)
_SUM_PARTS = re.compile(rf"{_NUMBER}|(?<=[\d) ])[-−–+*×/÷](?=[\d( ])")
_EQUATION_PARTS = re.compile(rf"{_NUMBER}(?!\w)|\w+|\S")
_CONDITION = re.compile(r"\bthe ([\w -]{1,40}?) is ((?:not )?\w+)", re.IGNORECASE)
_PLAIN_SIGNS = str.maketrans("−–×÷", "--*/", "$,")
_WORDS = re.compile(r"\w+|\S")


def highlighted(task: Task | None, written: str, expected: str) -> tuple[Marked, Marked]:
    """Return a wrong step and its correction, with the parts that differ highlighted.

    Spaces and spelling (`True` for `1`) are ignored, and so are brackets unless nothing else
    differs. If `task` is None, both texts are treated as English.
    """
    if task is None:
        return _highlighted_prose(written, expected)
    ours, theirs = _tokens(task, written), _tokens(task, expected)
    bare = [[token for token in each if token[0] not in "()"] for each in (ours, theirs)]
    if [token[0] for token in bare[0]] != [token[0] for token in bare[1]]:
        ours, theirs = bare
    return _marked_changes(written, ours, expected, theirs)


def highlighted_split(task: Task, split: str, question: str) -> Marked:
    """Return a model's split of `question`, highlighted where it miscopies the question.

    If the split only leaves something out, the symbol next to the gap is highlighted.
    """
    ours, theirs = (
        [t for t in _tokens(task, text) if t[0] not in "()[]{}"] for text in (split, question)
    )
    changes = _changes([token[0] for token in ours], [token[0] for token in theirs])
    stretches = [ours[a:b] or ours[max(0, a - 1) : a + 1][:1] for a, b, _, _ in changes]
    marks = [
        [token] for token in _tokens(task, split) if token[0] in "[]{}"
    ]  # then those are wrong
    return _marked(split, stretches or marks)


def highlighted_equations(written: str, expected: str) -> tuple[Marked, Marked]:
    """Return both equations, with the names, numbers and signs that differ highlighted."""
    if "=" not in written:  # it is in words, so no part of it lines up with the equation
        left, sign, right = expected.partition("= ")
        return [shortened(written, 2 * _CONTEXT)], [left + sign, right, ""]
    ours, theirs = (_found(_EQUATION_PARTS, text) for text in (written, expected))
    return _marked_changes(written, ours, expected, theirs)


def _highlighted_prose(written: str, expected: str) -> tuple[Marked, Marked]:
    """Return both sentences, with their differing values highlighted. Wording is no difference."""
    ours, theirs = (
        _differing_conditions(written, expected)
        or _differing_sums(written, expected)
        or _differing_values(written, expected)
    )
    return _marked(written, [[e] for e in ours]), _marked(expected, [[e] for e in theirs])


def _differing_conditions(written: str, expected: str) -> _TokenPair | None:
    """Return each text's state, such as "not lit", of the thing that `expected` names last."""
    right = list(_CONDITION.finditer(expected))
    if not right or any(map(str.isdigit, expected)):
        return None
    thing = right[-1][1].lower()
    said = [each for each in _CONDITION.finditer(written) if each[1].lower() == thing]
    wrong = [(e[2], *e.span(2)) for e in said if e[2].lower() != right[-1][2].lower()]
    return wrong[-1:], [(right[-1][2], *right[-1].span(2))]


def _differing_sums(written: str, expected: str) -> _TokenPair | None:
    """Return the numbers and operators that differ, if both texts hold sums of the same length."""
    ours, theirs = _found(_SUM_PARTS, written), _found(_SUM_PARTS, expected)
    if len(ours) != len(theirs) or "=" not in written or "=" not in expected:
        return None
    pairs = [(a, b) for a, b in zip(ours, theirs, strict=True) if a[0] != b[0]]
    return ([a for a, _ in pairs], [b for _, b in pairs]) if pairs else None


def _differing_values(written: str, expected: str) -> _TokenPair:
    """Return the values that only one text has, and the last value of each if those differ."""
    ours, theirs = _found(_VALUES, written), _found(_VALUES, expected)
    results_differ = bool(ours and theirs) and ours[-1][0] != theirs[-1][0]

    def differing(own: list[_Token], other: list[_Token]) -> list[_Token]:
        known = {token[0] for token in other}
        return [e for e in own if e[0] not in known or (results_differ and e is own[-1])]

    return differing(ours, theirs), differing(theirs, ours)


def _found(pattern: re.Pattern[str], text: str) -> list[_Token]:
    """Return each match of the pattern as a token, in lower case and with ASCII signs."""
    return [(m[0].lower().translate(_PLAIN_SIGNS), *m.span()) for m in pattern.finditer(text)]


def _marked_changes(
    written: str, ours: list[_Token], expected: str, theirs: list[_Token]
) -> tuple[Marked, Marked]:
    """Return both texts, highlighted where their tokens `ours` and `theirs` differ."""
    changes = _changes([token[0] for token in ours], [token[0] for token in theirs])
    return (
        _marked(written, [ours[a:b] for a, b, _, _ in changes]),
        _marked(expected, [theirs[a:b] for _, _, a, b in changes]),
    )


def shortened(text: str, most: int) -> str:
    """Return the text cut to about `most` characters, with a count in place of its middle."""
    if len(text) <= most + 100:
        return text
    return f"{text[: most // 2]} …{len(text) - most:,} characters… {text[-(most // 2) :]}"


def _tokens(task: Task, text: str) -> list[_Token]:
    """Return the text's tokens in the task's notation, each with its standard spelling."""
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
    return _with_signs_joined(text, tokens) if notation.integers else tokens


def _with_signs_joined(text: str, tokens: list[_Token]) -> list[_Token]:
    """Return the tokens, with each negative number's sign and digits made into one token."""
    negatives = {start for value, start, _ in _found(_VALUES, text) if value.startswith("-")}
    joined: list[_Token] = []
    for token in tokens:
        if joined and joined[-1][1] in negatives and token[1] == joined[-1][1] + 1:
            joined[-1] = (f"-{token[0]}", joined[-1][1], token[2])
        else:
            joined.append(token)
    return joined


def _changes(ours: list[str], theirs: list[str]) -> list[tuple[int, int, int, int]]:
    """Return each range in which two lists differ: start and end in `ours`, then in `theirs`."""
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
    """Return the length of the common prefix of two lists."""
    return sum(takewhile(bool, map(str.__eq__, ours, theirs)))


def _marked(text: str, stretches: list[list[_Token]]) -> Marked:
    """Return the text cut into plain and highlighted pieces, with a highlight for each stretch."""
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
