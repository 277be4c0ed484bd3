"""Finds the equalities in a line of prose, and where each side begins and ends.

A side cut out wrongly would be reported as the model's error, so a doubtful one is marked unsure.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from factor.symbolic.notation import Notation
from factor.symbolic.replies import ARROW

NAME = re.compile(r"(?<![\w\\'’])[A-Za-z](?:_?[0-9]{1,3})?(?![\w'’])")

_SAYS_EQUAL = (
    r"(?:,? (?:which|that|this) )?\b(?:(?:is )?(?:equal|equivalent) to|is|equals|gives(?: us)?"
    r"|yields|becomes|(?:evaluates|simplifies|reduces) to|results in)\b"
)
_TOKEN = re.compile(
    rf"(?P<sign>{ARROW})|(?P<says>{_SAYS_EQUAL})|(?P<part>[0-9]+(?:\.[0-9]+|(?:,[0-9]{{3}})+\b)?"
    r"|\\[a-zA-Z]+)|(?P<word>[^\W\d_]\w*(?:['’][a-z]+)?)|\S"
)
_PUNCTUATION = frozenset(".,;:?\"'`#_")
_CONJUNCTIONS = re.compile("and|so|then|because|since|where|thus|while|but|as|therefore", re.I)
# What follows these is only part of what is being worked out: "the negation of 1+0 is 0".
_TAKES_OPERAND = re.compile(
    r"(?:\b(?:by|from|negat\w+|invert\w*|flip\w*|double|twice|negative|minus|mod)"
    r"|(?<!value)(?<!result)(?<!evaluation)(?<!outcome)(?<!output) (?:of|in))\W*$",
    re.IGNORECASE,
)

_Kind = Literal["sign", "says", "part", "word", "stop"]
_LINKS = ("sign", "says")


@dataclass(frozen=True, slots=True)
class Side:
    text: str
    start: int  # in the line
    sure: bool = True


@dataclass(slots=True)
class Chain:
    """`a = b = c`. One side alone is a formula that a later line may carry on."""

    sides: list[Side] = field(default_factory=list)
    in_words: list[bool] = field(default_factory=list)  # for each side: joined on by "is"?
    continues: bool = False  # the line begins with `=`


@dataclass(slots=True)
class _Token:
    kind: _Kind
    text: str
    start: int
    end: int


def chains(
    notation: Notation, line: str, names: frozenset[str], *, asides: bool = True
) -> Iterator[Chain]:
    """With `asides`, a bracket left open at a chain's edge is the writer's: "(as 1+0 = 1)"."""
    tokens = _tokens(notation, line, names)
    chain, index = Chain(), 0
    while index < len(tokens):
        if tokens[index].kind != "part":
            index += 1
            continue
        first, index = index, _end_of_run(tokens, index)
        link = _kind(tokens, first - 1)
        joined, goes_on = link in _LINKS, _kind(tokens, index) in _LINKS
        if not (joined and chain.sides):
            chain = Chain(continues=first == 1 and link == "sign")
        first, begins_surely = (first, True) if joined else _opening(notation, line, tokens, first)
        end, ends_surely = _closing(tokens, first, index)
        if asides and end - first > 1:
            balance = _balance(tokens[first:end])
            first += not joined and balance > 0 and tokens[first].text == "("
            end -= not goes_on and balance < 0 and tokens[end - 1].text == ")"
        start = tokens[first].start
        text = line[start : tokens[end - 1].end]
        chain.sides.append(Side(text, start, begins_surely and ends_surely))
        chain.in_words.append(link == "says")
        if not (goes_on and _kind(tokens, index + 1) == "part"):
            yield chain
            chain = Chain()


def _tokens(notation: Notation, line: str, names: frozenset[str]) -> list[_Token]:
    tokens = []
    for match in _TOKEN.finditer(line):
        text = match[0]
        kind: _Kind
        if match.lastgroup in ("sign", "says"):
            kind = "sign" if match.lastgroup == "sign" else "says"
        elif match.lastgroup == "part" or notation.is_operator(text.lower()):
            kind = "part"
        elif match.lastgroup == "word":
            is_name = text in names or (text not in ("a", "A", "I") and NAME.fullmatch(text))
            kind = "part" if is_name or notation.is_value(text.lower()) else "word"
        elif text in _PUNCTUATION or not (text.isascii() or unicodedata.category(text) == "Sm"):
            kind = "stop"
        else:
            kind = "part"  # even a sign the task lacks: `10 / 2 + 3` must not be read as `2 + 3`
        tokens.append(_Token(kind, text, *match.span()))
    return tokens


def _end_of_run(tokens: list[_Token], index: int) -> int:
    """Where a formula ends. Inside brackets a comma parts arguments, and does not end it."""
    depth = 0
    while index < len(tokens):
        token = tokens[index]
        if token.kind != "part" and not (token.text == "," and depth > 0):
            break
        depth += (token.text in "([") - (token.text in ")]")
        index += 1
    return index


def _opening(notation: Notation, line: str, tokens: list[_Token], first: int) -> tuple[int, bool]:
    """Where a formula that follows words really begins, and whether that is sure."""
    token, after_word = tokens[first], _kind(tokens, first - 1) == "word"
    if token.text.lower() in ("and", "or") and _kind(tokens, first + 1) == "part":
        # A lone word before it may be a misspelt value.
        return first + 1, not after_word or _kind(tokens, first - 2) == "word"
    if not after_word:
        return first, True
    is_doubtful = (
        _links_formulas(tokens, first - 1, -1)
        or _TAKES_OPERAND.search(line[max(0, token.start - 24) : token.start])
        or line.startswith("- ", token.start)
        or (_kind(tokens, first + 1) != "part" and notation.is_value(token.text.lower()))
    )
    return first, not is_doubtful


def _closing(tokens: list[_Token], first: int, end: int) -> tuple[int, bool]:
    """Where a formula that runs into words really ends, and whether that is sure."""
    if _kind(tokens, end) != "word":
        return end, True
    last = end
    while last > first + 1 and tokens[last - 1].text.lower() in ("(", "-", "–", "and", "or", ","):
        last -= 1
    if last == end:
        return end, not _links_formulas(tokens, end, 1)
    return last, _kind(tokens, end + 1) == "word" or bool(_CONJUNCTIONS.fullmatch(tokens[end].text))


def _kind(tokens: list[_Token], index: int) -> _Kind:
    return tokens[index].kind if 0 <= index < len(tokens) else "stop"


def _links_formulas(tokens: list[_Token], word: int, direction: int) -> bool:
    """Whether a word may be an operator that the task does not know: `15 mod 10`."""
    beyond = word + direction
    if _CONJUNCTIONS.fullmatch(tokens[word].text) or _kind(tokens, beyond) == "stop":
        return False
    return tokens[beyond].kind == "part" or (direction > 0 and tokens[beyond].text == "by")


def _balance(run: list[_Token]) -> int:
    return sum((token.text == "(") - (token.text == ")") for token in run)
