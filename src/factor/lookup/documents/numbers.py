"""This module parses the numbers in a document, such as `$(28.4)`, `1.2 billion` and `8.400 €`."""

import re
from fractions import Fraction
from typing import Literal

from factor.checking.answers.quantities import Quantity, find_quantities
from factor.lookup.words import UNSPACED
from factor.tasks.numbers import NUMBER, read_number, show_number, simplest

DecimalMark = Literal[".", ",", ""]  # empty where the document does not show which it uses

SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}
_LONGEST = 40  # characters of a number
_DIGITS = re.compile(r"\d(?:[.,'\u00a0\u202f]?\d)*+")
_WITH_DECIMAL_COMMA = re.compile(r"(?:\d+|\d{1,3}(?:\.\d{3})+)(?:,\d+)?")
_SHOWS_COMMA = re.compile(
    r"(?<![\d.,])(?:\d{1,3}(?:\.\d{3})+,\d+|\d{1,3}(?:\.\d{3}){2,}|\d+,\d\d?)(?![.,]?\d)"
)
_SHOWS_POINT = re.compile(
    r"(?<![\d.,])(?:\d{1,3}(?:,\d{3})+\.\d+|\d{1,3}(?:,\d{3}){2,}|\d+\.\d\d?)(?![.,]?\d)"
)
_EITHER_WAY = re.compile(r"(?<![\d.,])[1-9]\d{0,2}\.\d{3}(?![.,]?\d)")
# English puts the currency first, so a number that comes before it has a decimal comma.
_CURRENCY_AFTER = re.compile(r"\s?(?:€|EUR\b|Euro\b|kr\b|zł|Kč)(?!\s?\d)")
_IN_BRACKETS = re.compile(
    r"(?P<before>[$€£¥]?) ?\( ?(?P<after>[$€£¥]?) ?(?P<digits>\d[\d.,]*)(?: ?[%€])?\)"
)
_BESIDE_A_DIGIT = re.compile(rf"(?<=[{UNSPACED}])(?=\d)")
_PLAIN_SIGNS = str.maketrans("−０１２３４５６７８９．％", "-0123456789.%")
_NIL = re.compile(r"[$€£¥]? ?[-–—]+ ?%?")
_FOOTNOTE = re.compile(r"(?<=[\d%)]) ?(?:\(\w\)|\[\w\]|\*+)$")
_ONE_NUMBER = re.compile(
    r"[A-Z]{0,3}[\W_]{0,4}\d(?:[., ]?\d)*+[\W_]{0,3}(?:[^\W\d]{1,12}\.? ?){0,2}"
)
_OTHER_SCALES = {"Tsd": "thousand", "Mio": "million", "Million": "million"}
_OTHER_SCALES |= {"Mrd": "billion", "Milliarde": "billion"}
_OTHER_SCALE = re.compile(rf"(?<=\d) ?({'|'.join(_OTHER_SCALES)})(?:e?n)?\b\.?")
_MYRIADS = re.compile(rf"({NUMBER}) ?([万萬亿億])")
_RANGE = re.compile(
    rf"([$€£¥]\d{{1,3}}(?:\.\d+)?)(?= ?(?:to|and|-|–) ?[$€£¥]?\d[\d.]* ({'|'.join(SCALES)})\b)"
)


def decimal_mark_of(text: str) -> DecimalMark:
    """Return the decimal mark, "." or ",", that more of a text's numbers use, or "" for a tie."""
    commas, points = (len(each.findall(text)) for each in (_SHOWS_COMMA, _SHOWS_POINT))
    return "" if commas == points else "," if commas > points else "."


def quantities_in(text: str, mark: DecimalMark) -> list[Quantity]:
    """Return the numbers of a sentence, in digits or in words, each with its scale and unit."""
    text = _in_english(text, mark, is_cell=False)
    found = _quantities(text)
    # "3/4" and "2 hours 30 minutes" are each one quantity, but a formula may use their parts.
    known = {abs(each.unscaled) for each in found}
    parts = (read_number(each) for each in re.findall(NUMBER, text) if len(each) < _LONGEST)
    return found + [Quantity(part) for part in dict.fromkeys(parts) if part not in known]


def quantity_of(cell: str, mark: DecimalMark) -> Quantity | None:
    """Parse a table cell that holds exactly one number, or return None for any other cell.

    Parentheses make the number negative, and a dash means zero. `mark` is the decimal mark.
    """
    if _NIL.fullmatch(cell):
        return Quantity(0)
    text = _in_english(_FOOTNOTE.sub("", cell), mark, is_cell=True)
    text = re.sub(r"^([\d.,]+)-$", r"-\1", text)  # as some accounting programs write it
    if re.fullmatch(r"-?\d(?:\.\d{1,20})?E[-+]\d\d", text):
        return Quantity(simplest(Fraction(text)))
    if len(text) > _LONGEST or not _ONE_NUMBER.fullmatch(text):
        return None
    found = _quantities(re.sub(r"^[A-Z]{1,3}(?=[$€£¥ ])", "", text))
    return found[0] if len(found) == 1 else None


def is_ambiguous(text: str, mark: DecimalMark) -> bool:
    """Return whether the text has a number such as 8.400, which could mean 8.4 or 8400.

    That is only possible if `mark`, the document's decimal mark, is unknown ("").
    """
    found = () if mark else _EITHER_WAY.finditer(text)
    return any(not _CURRENCY_AFTER.match(text, each.end()) for each in found)


def with_scale(quantity: Quantity, scale: str) -> Quantity:
    """Multiply a number by a scale such as "million", unless it has its own or is a percentage."""
    if not scale or quantity.scale or quantity.unit == "%":
        return quantity
    return quantity._replace(value=simplest(Fraction(quantity.value * SCALES[scale])), scale=scale)


def _quantities(text: str) -> list[Quantity]:
    """Return the quantities in a text that `_in_english` has already normalised."""
    plain = text.replace("$", " ")
    found = (each.quantity for each in find_quantities(plain, 0, len(plain), text))
    return [each._replace(unit="%") if each.unit.startswith("%/") else each for each in found]


def _in_english(text: str, mark: DecimalMark, *, is_cell: bool) -> str:
    """Rewrite a text's numbers in plain English notation, which `find_quantities` can parse.

    This converts decimal commas, accounting negatives and foreign scale words such as "Mio". `mark`
    is the document's decimal mark, and `is_cell` says that the text is a table cell.
    """

    def with_point(found: re.Match[str]) -> str:
        """Return the matched number with any decimal comma changed to a point."""
        digits = re.sub("['\u00a0\u202f]", "", found[0])
        has_comma = mark == "," or (not mark and _CURRENCY_AFTER.match(found.string, found.end()))
        if has_comma and _WITH_DECIMAL_COMMA.fullmatch(digits):
            return digits.replace(".", "").replace(",", ".")
        return digits

    def in_full(found: re.Match[str]) -> str:
        """Return a number written with 万 (10^4) or 亿 (10^8) as plain digits."""
        size = 10**4 if found[2] in "万萬" else 10**8
        return show_number(simplest(read_number(found[1][:_LONGEST]) * size))

    def negative(found: re.Match[str]) -> str:
        """Rewrite a number in parentheses with a minus sign, in a cell or after a currency sign."""
        # In a sentence, "(5)" or "($5)" is only a remark in parentheses, and is not negative.
        if not (is_cell or found["before"]):
            return found[0]
        return f"-{found['digits']}" + ("%" if "%" in found[0] else "")

    text = _BESIDE_A_DIGIT.sub(" ", text.translate(_PLAIN_SIGNS))
    text = re.sub(r"([$€£¥]) +", r"\1", _IN_BRACKETS.sub(negative, _DIGITS.sub(with_point, text)))
    text = _RANGE.sub(r"\1 \2", _OTHER_SCALE.sub(lambda word: f" {_OTHER_SCALES[word[1]]}", text))
    text = _MYRIADS.sub(in_full, text)
    return re.sub(r"^[-–] ?\$?", "-", text) if is_cell else text.replace("-$", "-")
