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
    r"|(?<!value)(?<!result)(?<!evaluation) (?:of|in))\W*$",
    re.IGNORECASE,
)

_Kind = Literal["sign", "says", "part", "word", "stop"]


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


def chains(notation: Notation, line: str, names: frozenset[str]) -> Iterator[Chain]:
    tokens = _tokens(notation, line, names)
    chain, index = Chain(), 0
    while index < len(tokens):
        if tokens[index].kind != "part":
            index += 1
            continue
        first, index = index, _end_of_run(tokens, index)
        joined = first > 0 and tokens[first - 1].kind in ("sign", "says")
        goes_on = index < len(tokens) and tokens[index].kind in ("sign", "says")
        if not (joined and chain.sides):
            chain = Chain(continues=first == 1 and tokens[0].kind == "sign")
        chain.sides.append(_side(notation, line, tokens, first, index, joined, goes_on))
        chain.in_words.append(joined and tokens[first - 1].kind == "says")
        if not (goes_on and index + 1 < len(tokens) and tokens[index + 1].kind == "part"):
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


def _side(
    notation: Notation,
    line: str,
    tokens: list[_Token],
    first: int,
    end: int,
    joined: bool,
    goes_on: bool,
) -> Side:
    sure = True
    run = tokens[first:end]
    if not joined:
        if run[0].text.lower() in ("and", "or") and len(run) > 1:
            del run[0]
        elif first and tokens[first - 1].kind == "word":
            before = line[max(0, run[0].start - 24) : run[0].start]
            sure = not (_links_formulas(tokens, first - 1, -1) or _TAKES_OPERAND.search(before))
            sure = sure and not (len(run) == 1 and notation.is_value(run[0].text.lower()))
        if len(run) > 1 and run[0].text == "(" and _balance(run) > 0:
            del run[0]  # an aside: "(1+0 = 1)"
    if not goes_on:
        if end < len(tokens) and tokens[end].kind == "word":
            length = len(run)
            while len(run) > 1 and run[-1].text.lower() in ("(", "-", "–", "and", "or", ","):
                run.pop()
            sure = sure and (len(run) < length or not _links_formulas(tokens, end, 1))
        if len(run) > 1 and run[-1].text == ")" and _balance(run) < 0:
            run.pop()
    return Side(line[run[0].start : run[-1].end], run[0].start, sure)


def _links_formulas(tokens: list[_Token], word: int, direction: int) -> bool:
    """Whether a word may be an operator that the task does not know: `15 mod 10`."""
    beyond = word + direction
    if _CONJUNCTIONS.fullmatch(tokens[word].text) or not 0 <= beyond < len(tokens):
        return False
    return tokens[beyond].kind == "part" or tokens[beyond].text in ("by", "with")


def _balance(run: list[_Token]) -> int:
    return sum((token.text == "(") - (token.text == ")") for token in run)
