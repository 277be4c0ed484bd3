"""Parses operations in words, such as "the smallest of 7 and 3" or "subtract 2 from 9"."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from factor.checking.reading.formulas import KEY, NAME_MARK, Vocabulary
from factor.tasks.tree import Expr

# By an operator's name: the nouns and verbs that speak of it.
_WORDS = {
    "+": r"sum|total|add(?:ing)?",
    "-": r"subtract(?:ing)?",
    "*": r"product|multiply(?:ing)?",
    "/": r"quotient|divid(?:e|ing)",
    "neg": r"negat(?:ive|ion|e|ing)|opposite",
    "not": r"negat(?:ion|es?|ing)|opposite|complement|invert(?:s|ing)?",
    "and": r"conjunction",
    "or": r"disjunction",
    "MIN": r"min(?:imum)?|smallest|smaller|lowest|least",
    "MAX": r"max(?:imum)?|largest|larger|greatest|highest|biggest",
    "MED": r"med(?:ian)?|middle",
    "SM": r"sm|last digit",
}
_QUOTE = r"[\"'`\x1f]*"
_SPACE = r"[ \x1f]+"
_MODULO = re.compile(r",? (?:mod|modulo|%) 10\b", re.IGNORECASE)


class Phrases(NamedTuple):
    """The regular expressions that find operations written in words, for one task."""

    pattern: re.Pattern[str]  # finds a phrase
    hint: re.Pattern[str]  # a quick filter: every phrase contains a match of this
    naming: re.Pattern[str]  # finds the words for operators; group `o3` is the fourth of `names`
    names: tuple[str, ...]
    operand: re.Pattern[str]


@lru_cache(maxsize=256)
def phrases_of(vocabulary: Vocabulary) -> Phrases:
    """Build and cache the patterns that find phrases such as "the sum of 2 and 3" for a task."""
    own = vocabulary.notation.operators
    names = (*own, *(("+",) if vocabulary.is_lists else ()))
    # "and" is the operator only in quotes, in capitals, or before the word "operator".
    spellings = [
        (f"(?:{_WORDS[name]})\\b|" if name in _WORDS else "")
        + rf"(?<=[\"'`]){re.escape(name)}(?=[\"'`])|{re.escape(name)}(?= operat)"
        + (rf"|(?-i:{re.escape(name.upper())})\b" if name.isalpha() else "")
        for name in names
    ]
    naming = "|".join(rf"(?P<o{at}>(?<!\w)(?:{each}))" for at, each in enumerate(spellings))
    word = rf"(?<!\w)(?:{'|'.join(spellings)})"
    value = rf"-?{vocabulary.number}|\b(?:{vocabulary.value_word})\b"
    value += rf"|{KEY}[a-z]+" if vocabulary.is_arithmetic else ""
    operand = rf"{_QUOTE}(?:\((?:{value})\)|{value}){_QUOTE}"
    between = rf"(?:,?{_SPACE}(?:and|with|by|to|from){_SPACE}|,[ \x1f]*)"
    several = rf"[(\[{{]?{operand}(?:{between}{operand}){{0,40}}+[)\]}}]?"
    spare = "the|operator|operation|applied|value|operand|number|element|digit"
    filler = rf"(?: (?:{spare})s?){{0,2}}"
    last_digit = f"(?:{_MODULO.pattern})?+" if vocabulary.is_lists else ""
    pattern = (
        rf"(?:[\"'`]?{word}{_QUOTE}{filler}(?: (?:of|among|between|to|on))?"
        rf"{filler}{_SPACE}{several}{last_digit}"
        rf"|\bcombining {several} (?:using|with) (?:the )?{_QUOTE}{word}{_QUOTE}{filler})"
        r"(?![ \x1f]*+(?:[-+*/×÷^%(]|\\|(?:or|mod|modulo|plus|minus|times|from|by|with"
        r"|(?:to|and)(?! (?:get|give|obtain|make|reach)\b))\b))"
    )
    flags = re.IGNORECASE
    hint = (
        rf"(?:{value}){_QUOTE}(?:,|{_SPACE}(?:and|with|by|to|from)\b)"
        rf"|(?:of|to|on|ing|ate)\b{filler}{_SPACE}{_QUOTE}\(?(?:{value})"
    )
    return Phrases(
        re.compile(pattern, flags),
        re.compile(hint, flags),
        re.compile(naming, flags),
        names,
        re.compile(value, flags),
    )


def find_phrases(
    vocabulary: Vocabulary, text: str, start: int, end: int
) -> Iterator[re.Match[str]]:
    """Yield a match for each operation in words, such as "add 2 and 3", in `text[start:end]`."""
    phrases = phrases_of(vocabulary)
    if phrases.hint.search(text, start, end):
        yield from phrases.pattern.finditer(text, start, end)


def operators_named(vocabulary: Vocabulary, text: str) -> list[str]:
    """Return the operators that the text mentions, in order: "product" gives `*`."""
    phrases = phrases_of(vocabulary)
    found = phrases.naming.finditer(text)
    return [phrases.names[int(str(each.lastgroup)[1:])] for each in found]


def read_phrase(vocabulary: Vocabulary, text: str) -> Expr | None:
    """Parse a phrase such as "subtract 2 from 9" into an expression.

    Return None if it names no operator, or if the operands do not suit the operator, as in "add 5".
    """
    text, is_last_digit = _MODULO.subn("", text) if vocabulary.is_lists else (text, 0)
    named = operators_named(vocabulary, text)
    leaves = [
        Expr(NAME_MARK + each) if each.startswith(KEY) else vocabulary.read_text(each)
        for each in phrases_of(vocabulary).operand.findall(text)
    ]
    operands = [each for each in leaves if each is not None]
    if not named or len(operands) < len(leaves):
        return None
    name, words = named[0], text.lower()
    if is_last_digit:
        return Expr("SM", tuple(operands)) if name in ("+", "SM") and len(operands) > 1 else None
    arity = getattr(vocabulary.notation.operators.get(name), "arity", 2)
    if name == "-":
        return Expr(name, tuple(operands[::-1])) if len(operands) == 2 and "from" in words else None
    is_list = not (vocabulary.has_numbers and re.search(" (?:to|by) ", words))
    if arity == 2 and len(operands) > 2 and name != "/" and is_list:
        first, *rest = operands
        for each in rest:
            first = Expr(name, (first, each))
        return first
    is_suited = len(operands) == arity or (arity is None and len(operands) > 1)
    return Expr(name, tuple(operands)) if is_suited and "from" not in words else None
