"""This module checks that an equation uses only the numbers and names in its source text.

The text may give a number without digits, as "twice" does.
"""

import re
from fractions import Fraction
from itertools import permutations

from factor.checking.reading.amounts import NUMBER_WORDS
from factor.checking.reading.units import ratio, unit_named
from factor.errors import excerpt
from factor.lookup.documents.numbers import decimal_mark_of, quantities_in
from factor.lookup.words import key_of, words_of
from factor.lookup.worksheet.formulas import Equation
from factor.lookup.worksheet.values import BadLine
from factor.tasks.numbers import NUMBER, Number, read_number, show_number

_NUMBER = re.compile(rf"(?<![\w.])(?:{NUMBER})")
_IN_WORDS = {"twice": 2, "double": 2, "half": 2, "pair": 2, "both": 2, "couple": 2, "thrice": 3}
_IN_WORDS |= {"triple": 3, "treble": 3, "third": 3, "quarter": 4, "quadruple": 4, "fourth": 4}
_IN_WORDS |= {"fifth": 5, "sixth": 6, "seventh": 7, "eighth": 8, "tenth": 10, "dozen": 12}


def require_stated(equation: Equation, sentence: str) -> None:
    """Raise `BadLine` if an equation uses a number or a name that the sentence does not give."""
    stated, present = numbers_in(sentence), set(words_of(sentence))
    stated |= {each.value for each in quantities_in(sentence, decimal_mark_of(sentence))}
    for number in equation.numbers:
        if number not in stated:
            raise not_in_the_text(show_number(number))
    for name in equation.names:
        reject_self_reference(name, equation)
        # The sentence may omit words shared with the equation's name, as "rain" in "Keld rain".
        spelled = set(key_of(name).split())
        telling = spelled - set(words_of(equation.name)) or spelled
        if not (telling and telling <= present):
            raise BadLine(f"{name} is not in the text. Use its own words as names.")


def reject_self_reference(name: str, equation: Equation) -> None:
    """Raise `BadLine` if an equation defines a quantity in terms of itself, as in `x = x + 1`.

    `name` is one of the names on the equation's right-hand side.
    """
    if key_of(name) == key_of(equation.name):
        raise BadLine(f"Do not use {name} in its own formula.")


def not_in_the_text(number: str) -> BadLine:
    """Return the error that tells the model that a number it wrote is not in the text."""
    return BadLine(f"The number {excerpt(number, 30)} is not in the text. Use those that are.")


def require_a_number(equation: Equation, sentence: str) -> None:
    """Raise BadLine if the sentence has a number in digits, and the equation has none."""
    if not equation.numbers and (number := _NUMBER.search(sentence)):
        raise BadLine(f"The text gives the number {number[0]}. Use it.")


def numbers_in(text: str) -> set[Number]:
    """Return every number that an equation based on this text may use.

    These are 0, 1, the text's numbers in digits or words, their reciprocals, the forms of a
    percentage (such as 0.2, 1.2 and 0.8 for 20%), and unit conversion factors.
    """
    words = (e if e in NUMBER_WORDS else e.removesuffix("s") for e in set(words_of(text)))
    found: set[Number] = {read_number(each) for each in _NUMBER.findall(text) if len(each) < 40}
    found |= {value for word in words if (value := _IN_WORDS.get(word) or NUMBER_WORDS.get(word))}
    shares: set[Number] = {Fraction(1) / number for number in found if number}
    if re.search("%|percent", text):
        hundredths = {Fraction(number) / 100 for number in found}
        shares |= {100, *hundredths, *(1 + e for e in hundredths), *(1 - e for e in hundredths)}
    return {0, 1, *found, *shares, *conversions_in(text)}


def conversions_in(text: str) -> set[Fraction]:
    """Return the conversion factors between a text's units, such as 60 for hours and minutes."""
    words = {*re.findall(r"[^\W\d_]{2,}|(?<=\d )[^\W\d_]|\$", text)} - {"in"}
    units = {unit_named(word) or unit_named(word.removesuffix("ly")) for word in words}
    sizes = (ratio(*pair) for pair in permutations(filter(None, units), 2))
    return {size for size in sizes if size}
