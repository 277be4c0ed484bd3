"""Reads a model's formula with our own notation, and holds it to the words that it came from."""

import re
from fractions import Fraction
from typing import NamedTuple

from factor.agents.search import words_of
from factor.checking.answers.quantities import NUMBER_WORDS
from factor.errors import FactorError
from factor.tasks.families.arithmetic import ArithmeticTask
from factor.tasks.graph import leaves, substituted
from factor.tasks.infix import Infix
from factor.tasks.notation import Operator
from factor.tasks.numbers import NUMBER, Number, read_number
from factor.tasks.tree import Expr, Value

_LONGEST = 400  # characters
_LOGIC = Infix(
    [
        Operator("or", "or", precedence=1),
        Operator("and", "and", precedence=2),
        Operator("not", "not", arity=1),
    ],
    {"yes": ["yes", "true"], "no": ["no", "false"]},
)
_WORD = r"[^\W\d_][\w'’]*(?:-[A-Z]\w*)?"
_NAME = re.compile(rf"{_WORD}(?: (?:{_WORD}|\d+\b))*")
_CONNECTIVE = re.compile(r"(\b(?:and|or)\b|[()])", re.IGNORECASE)
_LINKING = re.compile(r"(?:the|is|are|not)", re.IGNORECASE)
_NUMBER = re.compile(rf"(?<![\w.])(?:{NUMBER})")
_SIGNS = str.maketrans({"×": "*", "·": "*", "÷": "/", "−": "-", "$": "", "`": "", "_": " "})
_IN_WORDS = {"twice": 2, "double": 2, "half": 2, "pair": 2, "both": 2, "couple": 2, "thrice": 3}
_IN_WORDS |= {"triple": 3, "treble": 3, "third": 3, "quarter": 4, "quadruple": 4, "fourth": 4}
_IN_WORDS |= {"fifth": 5, "sixth": 6, "seventh": 7, "eighth": 8, "tenth": 10, "dozen": 12}
_CONSTANTS = {
    "percent|%|cent|dollar": (100,),
    "hour|minute|second": (60,),
    "hour|day": (24,),
    "week": (7, 5, 4, 52),
    "year|month|annual|inch|feet|foot": (12,),
    "year": (365,),
    "kilo|gram|litre|liter|metre|meter|thousand|k[gm]": (1000,),
}


class Unsound(Exception):
    """A formula fails a check. The message is fit to be sent back to the model."""


class Equation(NamedTuple):
    name: str  # as it was first written
    formula: Expr  # a leaf of text is a name, but for yes and no
    text: str

    @property
    def names(self) -> list[str]:
        found = (leaf for leaf in leaves(self.formula) if isinstance(leaf, str))
        return [name for name in dict.fromkeys(found) if name not in ("yes", "no")]

    @property
    def numbers(self) -> list[Number]:
        found = (leaf for leaf in leaves(self.formula) if not isinstance(leaf, str))
        return [-number if number < 0 else number for number in found]


def key_of(name: str) -> str:
    """Equal for two spellings of one name."""
    return " ".join(words_of(re.sub(r"(?i)^the |['’]s\b", "", name)))


def read_equation(name: str, reply: str, *, is_logic: bool) -> Equation:
    """`reply` is what follows `name =`. If it goes on to a result, we work that out ourselves."""
    line = next((line for line in reply.translate(_SIGNS).splitlines() if line.strip()), "")
    sides = [side.strip(" .*") for side in line.partition("#")[0].split("=")]
    written = sides[1] if len(sides) > 1 and key_of(sides[0]) in ("", key_of(name)) else sides[0]
    written = _as_a_formula(name, written) if is_logic else written
    names: dict[Value, Expr] = {}

    def symbol(leaf: Value) -> str:
        names[f"q{len(names)}"] = Expr(leaf)
        return f"q{len(names) - 1}"

    def condition(words: str) -> str:
        """ "The tram is not late" is the negation of "tram late"."""
        name = " ".join(word for word in words.split() if not _LINKING.fullmatch(word))
        is_named = name.lower() not in ("", "yes", "no", "true", "false")
        return "not " * words.lower().split().count("not") + (
            symbol(name) if is_named else name.lower()
        )

    try:
        if len(written) > _LONGEST:
            raise FactorError("too long")
        if is_logic:
            pieces = _CONNECTIVE.split(written)
            pieces[::2], pieces[1::2] = map(condition, pieces[::2]), map(str.lower, pieces[1::2])
            tree = _LOGIC.with_names.parse(" ".join(pieces))
        else:
            text = re.sub(r"([\d.]+) ?%", r"(\1 / 100)", written)
            text = _NAME.sub(lambda name: symbol(name[0]), text)
            text = _NUMBER.sub(lambda number: symbol(read_number(number[0])), text)
            tree = ArithmeticTask.notation.with_names.parse(text)
    except FactorError:
        signs = "and, or, not" if is_logic else "+ - * /"
        raise Unsound(f"Write a formula with only names, numbers and {signs}.") from None
    return Equation(name, substituted(tree, names), f"{name} = {written}")


def _as_a_formula(name: str, written: str) -> str:
    """Small models copy better than they negate, so they write "not held if the road is wet"."""
    state, _, conditions = re.sub(r"(?i) ?\(or both\)|[,;].*", "", written).partition(" if ")
    words = set(words_of(state))
    if not words - {"not"} or not words <= {"the", "is", "not", *words_of(name)}:
        return written
    if not conditions:
        return "no" if "not" in words else "yes"
    return f"not ({conditions})" if "not" in words else conditions


def require_stated(equation: Equation, words: str, *, known: set[str] | None = None) -> None:
    """Its numbers are in the words, or are common constants. Its names are too, or are `known`."""
    stated, present = numbers_in(words), set(words_of(words))
    for number in equation.numbers:
        if number not in stated:
            raise Unsound(f"The number {float(number):g} is not in the text. Use those that are.")
    for name in equation.names:
        if key_of(name) == key_of(equation.name):
            raise Unsound(f"Do not use {name} in its own formula.")
        if known is not None and key_of(name) not in known:
            raise Unsound(f"{name} has no equation. Give it one.")
        # What it shares with the equation's own name, as "Keld rain" does, may go unsaid.
        spelled = set(key_of(name).split())
        telling = spelled - set(words_of(equation.name)) or spelled
        if known is None and not (telling and telling <= present):
            raise Unsound(f"{name} is not in the text. Use its own words as names.")


def require_a_number(equation: Equation, sentence: str) -> None:
    """If its sentence has one in digits."""
    if not equation.numbers and (number := _NUMBER.search(sentence)):
        raise Unsound(f"The text gives the number {number[0]}. Use it.")


def numbers_in(text: str) -> set[Number]:
    """In digits or in words; as the shares that they may stand for; and those that units imply."""
    words = [
        word.removesuffix("s") if word not in NUMBER_WORDS else word for word in words_of(text)
    ]
    found: set[Number] = {
        read_number(number) for number in _NUMBER.findall(text) if len(number) < 40
    }
    found |= {value for word in words if (value := _IN_WORDS.get(word) or NUMBER_WORDS.get(word))}
    shares = {Fraction(1) / number for number in found if number}
    if re.search("%|percent", text):
        hundredths = {Fraction(number) / 100 for number in found}
        shares |= hundredths | {1 + each for each in hundredths} | {1 - each for each in hundredths}
    units = (numbers for unit, numbers in _CONSTANTS.items() if re.search(unit, text, re.I))
    return {0, 1, *found, *shares, *(number for numbers in units for number in numbers)}
