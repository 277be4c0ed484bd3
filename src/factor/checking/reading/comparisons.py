"""Rewrites phrases such as "4 more than 14" as arithmetic, `(14 + 4)`, keeping every offset."""

import re
from collections.abc import Callable
from functools import partial

from factor.checking.reading.amounts import SPACE, padded
from factor.checking.reading.formulas import KEY
from factor.checking.reading.markup import FILL
from factor.tasks.numbers import NUMBER, read_number

_MULTIPLES = {"twice": 2, "double": 2, "thrice": 3, "triple": 3, "quadruple": 4}
_SHARES = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5}

_NUMBER = rf"(?<![\w.,])(?>{NUMBER})"
_NAME = rf"{KEY}[a-z]++"
_ONE = rf"(?:{_NAME}|{_NUMBER}(?![%\w]|:\d)|\((?:[^()\n]|\([^()\n]{{0,80}}+\)){{1,200}}+\))"
_TERM = rf"{_ONE}(?:{SPACE}*+[*/×÷]{SPACE}*+{_ONE}){{0,9}}+"
_NOUN = r"(?: (?!than|as\b)[a-z]++)?"
_AS = rf"(?: as (?:many|much){_NOUN}(?: as)?| that(?: of)?| what| of)"
# In "half of 10 - 4", the half may be of either.
_OPERAND = rf"({_ONE})(?!(?<=\d){SPACE}*+[-+]{SPACE}*+\d)"
_GAP = rf"{SPACE}++"
_AFTER_AN_OPERATOR = r"(?<![-+*/×÷])(?<![-+*/×÷] )"


def _difference(found: re.Match[str]) -> str:
    """Return the text `a - b` for the two matched numbers, with the larger number first."""
    return "{} - {}".format(*sorted(found.groups(), key=read_number, reverse=True))


# Each pattern, with the sum that it stands for. Those that bind more tightly come first.
_SUMS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (
        rf"(?:as many{_NOUN} as|same(?: number)? as|combined){_GAP}({_NAME}) and ({_NAME})"
        r"(?: together| combined)?",
        r"\1+\2",
    ),
    (rf"({_ONE}) and ({_ONE})(?: together| combined|(?= makes? \d))", r"\1+\2"),
    (rf"(?:the )?(?:difference|gap) between{_GAP}({NUMBER}) and{_GAP}({NUMBER})", _difference),
    (
        rf"(?:\b(?:a|one)[ -]|\b(?=half))({'|'.join(_SHARES)})"
        rf"(?:{_AS}{_GAP}|{_GAP}(?={KEY})){_OPERAND}",
        lambda found: f"{found[2]}/{_SHARES[found[1].lower()]}",
    ),
    (
        rf"\b({'|'.join(_MULTIPLES)}){_AS}?{_GAP}{_OPERAND}",
        lambda found: f"{found[2]}*{_MULTIPLES[found[1].lower()]}",
    ),
    (rf"({_NUMBER}){_GAP}times(?:{_AS}{_GAP}|{_GAP}(?={KEY}))({_ONE})", r"\2*\1"),
    (rf"\bhalving{_GAP}{_OPERAND}", r"\1/2"),
    (rf"\bdoubling{_GAP}{_OPERAND}", r"\1*2"),
    (rf"({_NUMBER}){_GAP}(?:lots|groups) of{_GAP}{_OPERAND}", r"\1*\2"),
    (rf"({_TERM}){_GAP}increased by{_GAP}{_OPERAND}", r"\1+\2"),
    (rf"({_TERM}){_GAP}(?:decreased|reduced) by{_GAP}{_OPERAND}", r"\1-\2"),
    (rf"\btak(?:e|ing){_GAP}({_NUMBER})(?: away)? from{_GAP}{_OPERAND}", r"\2-\1"),
    (rf"{_AFTER_AN_OPERATOR}({_ONE}){_GAP}added to{_GAP}({_TERM})", r"\2+\1"),
    (rf"{_AFTER_AN_OPERATOR}({_NUMBER}){_GAP}more{_NOUN} than{_GAP}({_TERM})", r"\2+\1"),
    (rf"{_AFTER_AN_OPERATOR}({_NUMBER}){_GAP}(?:fewer|less){_NOUN} than{_GAP}({_TERM})", r"\2-\1"),
]
_PATTERNS = [(re.compile(pattern, re.IGNORECASE), sum_) for pattern, sum_ in _SUMS]
_HINT = re.compile(
    r"than|times|added|togeth|combin|between| as | make|halving|doubling|lots of|groups of|ed by"
    rf"| from |{'|'.join([*_MULTIPLES, *_SHARES])}"
)
_SHARE_OF = re.compile(
    rf"(?:(?<=%)|(?<=\d/\d)|(?<=\d/\d\d)|(?<=\d\)\))){SPACE}*+(?:of|as many as)"
    rf"(?={_GAP}[\d(.{KEY}])"
)
_TAKE_AWAY = re.compile(rf"(?<=\d ) *take away(?={_GAP}\d)")


def with_comparisons_as_sums(text: str) -> str:
    """Return the text with phrases such as "half of 10" rewritten as arithmetic: `(10/2)`.

    Each replacement is padded to the length of its phrase, so offsets do not change.
    """
    text = _SHARE_OF.sub(lambda words: padded(" *", words), text)
    text = _TAKE_AWAY.sub(lambda words: padded("-", words), text)
    if _HINT.search(text.lower()):
        for pattern, sum_ in _PATTERNS:
            text = pattern.sub(partial(_bracketed, sum_), text)
    return text


def _bracketed(sum_: str | Callable[[re.Match[str]], str], found: re.Match[str]) -> str:
    """Return the arithmetic for a matched phrase, in brackets and padded to the phrase's length.

    `sum_` is a regex replacement template, or a function that builds the text from the match.
    """
    written = sum_(found) if callable(sum_) else found.expand(sum_)
    return f"({written.ljust(len(found[0]) - 2, FILL)})"
