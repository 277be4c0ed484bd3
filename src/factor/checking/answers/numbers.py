"""Compares a numeric answer with a numeric label, allowing for scale, unit and rounding."""

import re
from fractions import Fraction

from factor.checking.answers.labels import label_quantity
from factor.checking.answers.quantities import SCALES, Quantity, singular
from factor.checking.answers.question_text import QuestionText
from factor.checking.reading.units import ratio
from factor.tasks.numbers import Number, absolute, is_decimal, show_number

_DECIMAL = re.compile(r"[^\d\\]*?(?:\d[\d,]*|(?=\.))(?:\.(\d+))?\D*")
_FLOAT_NOISE = Fraction(1, 10**13)
_FEWEST_PLACES = 6  # of a rounded decimal that stands for a fraction, as in Math-Verify


def rounding_of(label: str) -> Number:
    """Return the rounding tolerance of a label: half a unit in its last place.

    The tolerance is 0 for a fraction or a power, which is exact.
    """
    written, quantity = _DECIMAL.fullmatch(label), label_quantity(label)
    if written is None or quantity is None:
        return 0
    return Fraction(SCALES.get(quantity.scale, 1), 2 * 10 ** len(written[1] or ""))


def is_same_quantity(
    given: Quantity, wanted: Quantity, question: QuestionText, rounding: Number = 0
) -> bool | None:
    """Return whether the answer `given` equals the label `wanted`, to within `rounding`.

    Units, scales and percentages are converted. Return None if the numbers agree, but may count
    different things.
    """

    def is_within_rounding(value: Number) -> bool:
        """Return whether the value is within the rounding tolerance of the label."""
        return absolute(value - wanted.value) <= rounding

    values = _in_scale_of(wanted, given, question)
    if not (wanted.unit or wanted.nouns) and given.unit and ratio(given.unit, question.unit):
        wanted = wanted._replace(unit=question.unit)
    if "%" in (given.unit, wanted.unit):
        if given.unit != wanted.unit and ((given.unit and wanted.unit) or wanted.nouns):
            return False
        if given.unit != wanted.unit:  # 25% is both 25 and 0.25
            values.append(given.value * (Fraction(1, 100) if given.unit else 100))
            # 60% is no rounded 1, though 0.6 is.
            if given.unit and rounding >= Fraction(1, 2):
                return is_within_rounding(given.value) or values[-1] == wanted.value
    elif given.unit and wanted.unit:
        (unit, _, per), (other, _, other_per) = (
            given.unit.partition("/"),
            wanted.unit.partition("/"),
        )
        size = ratio(unit, other)
        is_understood = not (per and other_per) and singular(per or other_per) in question.words
        if size is None or (per != other_per and not is_understood and other != "dollar"):
            return False
        values = [each * size for each in values]
    elif given.least_unit:
        values.append(given.value * (ratio(given.unit, given.least_unit) or 1))
    if not any(_is_equal(e, wanted.value) or is_within_rounding(e) for e in values):
        return False
    if wanted.unit and given.nouns:
        return not question.words.isdisjoint(given.nouns)
    said = given.nouns or ((singular(given.unit),) if given.unit else ())
    if wanted.nouns and said and not {*wanted.nouns, *question.words}.intersection(said):
        return None
    return True


def _in_scale_of(wanted: Quantity, given: Quantity, question: QuestionText) -> list[Number]:
    """Return each value that the answer may have in the label's scale, such as millions.

    A label with no scale of its own may be in one that the question or its table names.
    """
    if wanted.scale:
        return [given.value]
    if wanted.implied_scale:
        scaled = Fraction(given.value, SCALES[wanted.implied_scale])
        return [scaled] if given.scale else [given.value, scaled]
    scales = set() if "%" in (given.unit, wanted.unit) else set(question.scales)
    if given.scale and singular(given.scale) in {*question.words, *wanted.nouns}:
        scales.add(given.scale)  # "How many million…?"
    return [given.value, *(Fraction(given.value, SCALES[scale]) for scale in scales)]


def _is_equal(one: Number, other: Number) -> bool:
    """Return whether two numbers are equal, allowing for floating-point noise.

    A decimal with six or more significant places also equals a fraction that rounds to it.
    """
    for exact, written in ((one, other), (other, one)):
        if exact != written and is_decimal(written) and written.denominator > 1:
            whole, _, places = show_number(written).partition(".")
            gap = absolute(exact - written)
            if len((whole + places).lstrip("-0")) >= 15 and gap <= absolute(exact) * _FLOAT_NOISE:
                return True
            if not is_decimal(exact) and len(places.lstrip("0")) >= _FEWEST_PLACES:
                return gap <= Fraction(1, 2 * 10 ** len(places))
    return one == other
