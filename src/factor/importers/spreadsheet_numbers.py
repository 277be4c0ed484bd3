"""This module parses labels in spreadsheet formats: `2.468`, `2.468E+03`, `14,5` or `(21)`."""

import re
from collections.abc import Sequence
from fractions import Fraction

from factor.errors import FactorError
from factor.tasks.numbers import NUMBER, show_number

_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}(?:[\s.'][0-9]{3}){1,5}")
_EXPONENT = re.compile(r"-?[0-9](?:\.[0-9]+)?[eE]\+?[0-9]{1,2}")
_DECIMAL_COMMA = re.compile(r"-?(?:[0-9]{1,18}|[1-9][0-9]{0,2}(?:[\s.][0-9]{3}){1,5}),[0-9]{1,18}")
_BOOKED_NEGATIVE = re.compile(r"\(([0-9]{1,18})\)|([0-9]{1,18})-")
_EITHER = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")  # `1.234` may be 1234, or a decimal
_WITH_UNIT = re.compile(r"([£€$]? ?)([-0-9][-0-9.,]*[0-9])( ?[%£€$]| [^\W\d]+|)")


def as_number(label: str) -> float | Fraction | None:
    """Parse a number in a spreadsheet's format, or return None for any other text, even `12`.

    The formats are a decimal comma, an accounting negative, grouped thousands and an exponent.
    """
    if _DECIMAL_COMMA.fullmatch(label):
        return Fraction(re.sub(r"[\s.]", "", label).replace(",", "."))
    if negative := _BOOKED_NEGATIVE.fullmatch(label):
        return -int(negative[1] or negative[2])
    if _GROUPED.fullmatch(label):
        return int(re.sub(r"[^-0-9]", "", label))
    return float(label) if _EXPONENT.fullmatch(label) else None


def decimal_mark(source: str, labels: Sequence[str], delimiter: str) -> str:
    """Return the decimal mark, "." or ",", that a column of labels uses.

    It must be inferred from the labels, since a question has no computed answer to compare them
    with. An ambiguous column in a semicolon-delimited file raises an error.
    """
    numbers = [found[2] for each in labels if (found := _WITH_UNIT.fullmatch(each))]
    clear = [each for each in numbers if not _EITHER.fullmatch(each)]
    has_comma = any(map(_DECIMAL_COMMA.fullmatch, clear))
    has_point = any(re.fullmatch(r"-?[0-9,]+\.[0-9]+|-?\d+(,\d{3}){2,}", each) for each in clear)
    # Among mathematics, `2,5` is a list of two.
    if has_point or any("\\" in each for each in labels):
        return "."
    unclear = next((each for each in numbers if _EITHER.fullmatch(each)), None)
    if not has_comma and unclear and delimiter == ";":
        raise FactorError(
            f"{source}: the label {unclear!r} may have a decimal mark or a thousands separator, "
            "and no other label shows which. Write it with no separator, or with a fourth decimal."
        )
    return "," if has_comma else "."


def plain_number(label: str, mark: str) -> str:
    """Rewrite a label from a spreadsheet's number format to a plain one, keeping any unit.

    `mark` is the column's decimal mark. With ",", `1.234,5` becomes `1234.5`. A label that needs no
    conversion is returned unchanged.
    """
    before, digits, after = (
        found.groups() if (found := _WITH_UNIT.fullmatch(label)) else ("", label, "")
    )
    is_plain = "," in digits or re.fullmatch(rf"-?(?:{NUMBER})", digits)
    number = None if mark == "." and is_plain else as_number(digits)
    return (
        label
        if number is None or isinstance(number, float)
        else f"{before}{show_number(number)}{after}"
    )
