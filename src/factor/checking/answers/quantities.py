"""Parses numbers as answers write them: `$1,200`, `2½`, `eighteen`, `2 hours 30 minutes`."""

import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from factor.checking.reading.amounts import NUMBER_WORDS
from factor.checking.reading.units import ratio, unit_named
from factor.tasks.numbers import NUMBER, Number, show_number, simplest

_TENS = "thirty forty fifty sixty seventy eighty ninety"
_WORDS = NUMBER_WORDS | {word: 10 * at for at, word in enumerate(_TENS.split(), 3)}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
SCALES |= {"trillion": 10**12, "lakh": 10**5, "crore": 10**7}
_SHORT_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}
_PARTS = {"half": 2, "halves": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "tenth": 10}
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_LONGEST = 1_000  # digits

# These are matched against plain text, in which markup has become white space.
_WORD = rf"(?:{'|'.join(sorted(_WORDS, key=len, reverse=True))})\b"
_SCALE = rf"(?:{'|'.join(SCALES)})\b"
_PART = rf"(?:{'|'.join(_PARTS)})s?\b"
_DIGITS = (
    r"\d{1,2}(?:,\d\d)+,\d{3}(?!\d)|[1-9]\d{0,2}(?: \d{3})+(?![\d/])(?:\.\d+)?"
    rf"|{NUMBER}|\.\d+"
)
_NUMBER = re.compile(
    r"(?:(?P<sign>-|(?:negative|minus)\b)\s{0,4})?(?:(?P<currency>[£€¥₹])\s?(?P<late_sign>-)?)?"
    r"(?:(?:(?P<whole>\d{1,18})(?:\s{1,4}(?:and )?|-|(?=\D)))?"
    r"(?:(?P<top>\d{1,18})[/⁄](?P<bottom>[1-9]\d{0,17})(?![\d/]|\.\d)|(?P<glyph>[¼-¾⅐-⅞])"
    r"|\(\((?P<latex_top>-?\d{1,18})\)/\((?P<latex_bottom>[1-9]\d{0,17})\)\)"
    r"|\\[dt]?frac ?(?P<top_digit>\d) ?(?P<bottom_digit>[1-9]))"
    rf"|(?P<digits>(?>{_DIGITS}))(?:e(?P<power>[-+]?\d{{1,3}})\b"
    r"|\s*(?:[×x*·]|\\times|\\cdot)\s*10(?:\^[{(]?(?P<tens>[-+]?\d{1,3})(?!\d)[})]?"
    r"|(?P<raised>⁻?[⁰¹²³⁴-⁹]{1,3}))|(?P<ordinal>st|nd|rd|th)\b"
    r"| (?P<places>tenth|hundredth|thousandth)s?\b)?"
    rf"|\b(?P<share>(?:{_WORD}|an?)[ -]{_PART}|half\b)"
    rf"|\b(?P<words>(?:{_WORD}|a(?= {_SCALE}))"
    rf"(?:[ -](?:{_SCALE}(?: and(?= {_WORD}))?|{_WORD})){{0,12}}))"
    r"(?P<and_a_half> and a half\b)?"
    rf"(?:\s?(?P<scale>{_SCALE})|(?P<short_scale>k|bn|(?-i:[MB]))\b)?",
    re.IGNORECASE,
)
_MAY_BEGIN = re.compile(rf"[\d¼-¾⅐-⅞]|\b(?:{_WORD}|half\b|a (?:{_SCALE}|{_PART}))", re.IGNORECASE)
_UNIT = re.compile(
    r"\s{0,12}(?:-(?=[a-z]{3}))?(?:(?:more|extra|whole|full|additional) )?"
    r"(?:(?P<power>square|sq\.?|cubic) )?"
    r"(?:(?P<degree>°|\^\{?\\circ\}?|degrees?\b)(?:\s{0,8}(?P<of>C|F|[Cc]elsius|[Ff]ahrenheit)\b)?"
    r"|(?P<name>per ?cent\b|[%¢£€¥₹]|[^\W\d_²³]+))"
    r"(?:\s{0,2}(?P<raised>[²³]|\^\{?[23]\}?))?"
    r"(?:(?:\s?/\s?| per )(?P<per>[^\W\d_²³]+)(?P<per_raised>²|\^\{?2\}?)?)?"
)
_NO_NOUN = (
    "a|an|and|or|so|then|is|are|was|were|be|which|that|who|because|since|as|if|but|thus|has|have"
    "|had|than|in|on|at|of|to|for|from|by|with|per|each|every|the|left|remains?|remaining|total"
    "|altogether|overall|exactly|only|now|not|will|would|can|do|does|did|when|after|before|too"
    "|also|again|back|away|long|wide|high|tall|old|ago|there|here|it|he|she|they|we|x|plus|minus"
)
_NOUNS = re.compile(
    rf"(?:(?:\s{{1,12}}|-)(?:(?:more|fewer|less)\b|(?!(?:{_NO_NOUN})\b)[^\W\d_]{{2,}}+)){{1,3}}",
    re.IGNORECASE,
)
_AFTER_A_BRACKET = re.compile(rf" ?(?:(?P<scale>{_SCALE})|%|per ?cent\b)", re.IGNORECASE)
_BOOKED_UNITS = ("dollar", "euro", "£", "yen", "rupee", "%")
_AND = re.compile(r",?\s{1,12}(?:and )?")
_MAY_PRECEDE_A_SIGN = re.compile(r"(?:^|[=:(\[,]|\b(?:is|be|get|equals|to))\s*$")


class Quantity(NamedTuple):
    """A number, with its unit, its scale and what it counts."""

    value: Number
    unit: str = ""  # of measure, such as `hour`, `%`, `mile/hour` or `meter^2`
    nouns: tuple[str, ...] = ()  # the words after it that may say what is counted
    scale: str = ""  # such as `million`, which `value` includes
    least_unit: str = ""  # of `2 hours 30 minutes`, the minute
    implied_scale: str = ""  # of the label `155 (thousand)`, which an answer may leave unsaid

    @property
    def shown(self) -> str:
        """Return the value as text, with a `%` sign if it is a percentage."""
        return show_number(self.value) + ("%" if self.unit == "%" else "")

    @property
    def unscaled(self) -> Number:
        """Return the value without its scale word: 4.3 for "4.3 million"."""
        return Fraction(self.value, SCALES.get(self.scale, 1))


class Written(NamedTuple):
    """A quantity found in text, with its offsets and how it was written."""

    quantity: Quantity
    start: int
    end: int  # after its unit of measure
    in_words: bool
    is_simplest: bool  # unlike 6/8, which may be a division that was never done


def find_quantities(text: str, start: int, end: int, raw: str = "") -> Iterator[Written]:
    """Yield each number in `text[start:end]`, with its unit and offsets.

    `text` has no markup. `raw` is the same text with markup, which shows where a dollar sign stood.
    """
    if not may_hold_a_number(text, start, end):
        return
    while found := _NUMBER.search(text, start, end):
        if found["sign"] and not _is_sign(text, found):
            start = found.end("sign")
        elif (written := _with_unit(text, found, end, raw)) is None:
            start = found.end()
        else:
            written = _as_booked(text, written, end, raw) or written
            yield (written := _with_smaller_units(text, written, end))
            start = written.end


def may_hold_a_number(text: str, start: int = 0, end: int | None = None) -> bool:
    """Return whether the span has a digit, a fraction sign or a number word (a quick filter)."""
    return _MAY_BEGIN.search(text, start, len(text) if end is None else end) is not None


def unit_at(text: str, start: int, end: int) -> tuple[str, int]:
    """Return the unit of measure that begins at `start` and its end offset, or ("", start)."""
    found = _UNIT.match(text, start, end)
    if found is None:
        return "", start
    name = found["name"] or (f"°{found['of'][0]}" if found["of"] else "°")
    unit = unit_named(name.replace(" ", "")) or ("unit" if name in ("unit", "units") else None)
    is_preposition = name == "in" and re.match(r"\s*\w", text[found.end() : end])
    if unit is None or is_preposition or (unit == "unit" and not found["power"]):
        return "", start
    if power := (found["raised"] or "").translate(_RAISED).strip("^{}") or found["power"]:
        unit += "^3" if power in ("3", "cubic") else "^2"
    if per := found["per"]:
        unit += f"/{unit_named(per) or singular(per)}" + ("^2" if found["per_raised"] else "")
    return unit, found.end()


def singular(word: str) -> str:
    """Return a stem that is equal for a noun and its plural, though it may not be a real word."""
    return re.sub(r"(?<=\w\w)(?:ies|y|es|e|(?<!s)s)$", "", word.casefold())


def _is_sign(text: str, found: re.Match[str]) -> bool:
    """Return whether the matched `-` or "minus" is a sign, not a hyphen, dash or subtraction."""
    before = text[max(0, found.start() - 12) : found.start()]
    if found["sign"] != "-":
        return found["sign"].lower() == "negative" or bool(_MAY_PRECEDE_A_SIGN.search(before))
    if text[found.end("sign")] == " ":
        return bool(_MAY_PRECEDE_A_SIGN.search(before.rpartition("\n")[2]))
    return not (before[-1:].isalnum() or before.rstrip(" \x1f")[-1:] in tuple("0123456789)"))


def _with_unit(text: str, found: re.Match[str], end: int, raw: str) -> Written | None:
    """Return the matched number as a quantity, with its sign, scale, unit and following nouns.

    Return None for digits within a name, such as `H2O` or `B-52`, for a decade, or if it is too
    long.
    """
    start, before = found.start(), text[max(0, found.start() - 2) : found.start()]
    is_in_a_name = re.search(r"(?:[^\W\dx]|#|[^\W\d]-)\Z", before) and found["digits"]
    if (is_in_a_name and not found["sign"]) or len(found[0]) > _LONGEST:
        return None
    if re.fullmatch(r"\d{3}0s", text[start : found.end() + 1]):  # a decade
        return None
    value, is_simplest = _value(found)
    currency = unit_named(found["currency"] or _dollar_sign(raw, found) or "?")
    unit, unit_end = unit_at(text, found.end(), end)
    scale = (found["scale"] or _SHORT_SCALES.get((found["short_scale"] or "").lower(), "")).lower()
    if currency and unit == "meter" and unit_end == found.end() + 1:  # $5m
        scale, unit = "million", ""
    if currency and not unit and (rate := re.match(r"(?:/| per )(\w+)", text[unit_end:end])):
        currency, unit_end = (
            f"{currency}/{unit_named(rate[1]) or singular(rate[1])}",
            unit_end + rate.end(),
        )
    value *= SCALES.get(scale, 1) * (-1 if found["sign"] or found["late_sign"] else 1)
    nouns = _NOUNS.match(text, unit_end, end)
    words = re.findall(r"\w+", nouns[0]) if nouns and not unit and not currency else ()
    counted = tuple(singular(each) for each in words if each not in ("more", "fewer", "less"))
    quantity = Quantity(simplest(value), unit or currency or "", counted, scale)
    start -= raw[start - 1 : start] == "$" and bool(currency)
    return Written(quantity, start, unit_end, bool(found["words"] or found["share"]), is_simplest)


def _as_booked(text: str, number: Written, end: int, raw: str) -> Written | None:
    """Return the negative that accountants mean by `$(420)`, `($420)` or `(4.2) million`.

    Return None for other brackets, such as those of `(420)` and of "the rent ($420)".
    """
    opening, quantity = number.start - 1, number.quantity
    is_bracketed = text[opening : number.start] == "(" and text[number.end : end][:1] == ")"
    if not is_bracketed or number.in_words or quantity.value <= 0:
        return None
    sign = (raw or text)[max(0, opening - 2) : opening].rstrip()[-1:]
    is_latex = sign == "$" and not _is_dollar_sign(raw, raw.rfind("$", 0, opening) + 1)
    currency = unit_named(sign) if sign and sign in "$£€¥₹" and not is_latex else None
    after = _AFTER_A_BRACKET.match(text, number.end + 1, end)
    is_amount = quantity.unit in _BOOKED_UNITS and _MAY_PRECEDE_A_SIGN.search(
        text[max(0, opening - 12) : opening]
    )
    if not (currency or after or is_amount):
        return None
    scale = (after["scale"] or "").lower() if after else ""
    negative = quantity._replace(
        value=-quantity.value * SCALES.get(scale, 1),
        unit="%" if after and not scale else currency or quantity.unit,
        scale=scale or quantity.scale,
    )
    start = (raw or text).rfind(sign, 0, opening) if currency else opening
    return number._replace(
        quantity=negative, start=start, end=after.end() if after else number.end + 1
    )


def _dollar_sign(raw: str, found: re.Match[str]) -> str | None:
    """Return "$" if a currency sign (not a LaTeX `$`) precedes the matched digits; else None."""
    at = found.start("digits")
    return "$" if at > 0 and raw[at - 1 : at] == "$" and _is_dollar_sign(raw, at) else None


def _is_dollar_sign(raw: str, at: int) -> bool:
    """Return whether the `$` that ends at `at` is money: `$18` and `\\$18` are, `$18$` is not."""
    closing = re.search(r"\$(?!\(?\d)", raw[at : at + 200].partition("\n")[0])
    return closing is None or raw[max(0, at - 2) : at] == "\\$"


def _with_smaller_units(text: str, first: Written, end: int) -> Written:
    """Return the quantity with any smaller units after it added in, as in `2 hours 30 minutes`."""
    unit = last = first.quantity.unit
    while unit and (gap := _AND.match(text, first.end, end)):
        found = _NUMBER.match(text, gap.end(), end)
        more = _with_unit(text, found, end, "") if found and not found["sign"] else None
        size = ratio(more.quantity.unit, unit) if more else None
        if more is None or size is None or size >= (ratio(last, unit) or 1):
            break
        value, last = (
            simplest(first.quantity.value + more.quantity.value * size),
            more.quantity.unit,
        )
        first = first._replace(quantity=Quantity(value, unit, least_unit=last), end=more.end)
    return first


def _value(found: re.Match[str]) -> tuple[Number, bool]:
    """Return the matched number without its sign and scale, and whether it is in simplest form."""
    half = Fraction(1, 2) if found["and_a_half"] else 0
    if digits := found["digits"]:
        power = found["power"] or found["tens"] or (found["raised"] or "0").translate(_RAISED)
        exponent = int(power) - ("", "tenth", "hundredth", "thousandth").index(
            (found["places"] or "").lower()
        )
        return Fraction(re.sub("[ ,_]", "", digits)) * Fraction(10) ** exponent + half, True
    if found["words"]:
        return _of_words(found["words"].lower()) + half, True
    if found["share"]:
        *count, part = re.split("[ -]", found["share"].lower())
        size = _PARTS.get(part) or _PARTS[part.removesuffix("s")]
        top_in_words = _WORDS.get("".join(count), 1)
        are_coins = size == 4 and top_in_words >= size  # as in "six quarters"
        return Fraction(top_in_words, 1 if are_coins else size), True
    if found["glyph"]:
        top, bottom = unicodedata.normalize("NFKC", found["glyph"]).split("⁄")
    else:
        top = found["top"] or found["latex_top"] or found["top_digit"]
        bottom = found["bottom"] or found["latex_bottom"] or found["bottom_digit"]
    fraction = Fraction(int(top), int(bottom))
    return int(found["whole"] or 0) + fraction, fraction.denominator == int(bottom) > 1


def _of_words(words: str) -> int:
    """Return the integer that English words spell: 205 for "two hundred and five"."""
    total = group = 0
    for word in re.split("[ -]", words):
        if word in ("hundred", "dozen"):
            group = (group or 1) * SCALES[word]
        elif word in SCALES:
            total, group = total + (group or 1) * SCALES[word], 0
        else:
            group += _WORDS.get(word, 0)
    return total + group
