"""Rewrites amounts such as `£5`, `five` and `5 eggs` as bare numbers, keeping every offset."""

import re

from factor.checking.reading.formulas import KEY
from factor.checking.reading.markup import FILL

_UP_TO_TWENTY = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
)
NUMBER_WORDS = {word: number for number, word in enumerate(_UP_TO_TWENTY.split())}
SPACE = r"[ \x1f]"
_NO_UNIT = (
    "and|or|so|then|is|are|was|were|be|which|that|because|since|if|but|thus|has|have|than|x|times"
    "|plus|minus|divided|multiplied|equals?|mod|modulo|by|gives?|gets?|results?|we|step|negative"
)
# The words after a number that may say what it counts, as in `60 miles/hour` or `2-year-olds`.
UNIT = (
    rf"(?:(?:{SPACE}*+/{SPACE}*+|{SPACE}++|-(?=[a-z]{{3}})|(?<=\d)(?=[a-z]{{2}}))"
    rf"(?!(?:{_NO_UNIT})\b)(?:[a-z][a-z']++|a(?= [a-z]))){{1,5}}+"
)
_OPERAND = rf"{SPACE}*+[-(\d.{KEY}]"
_OPERATOR = (
    r"[+*/×÷·=≈]|- |-(?<=[a-z]-)|\\(?:times|cdot|div)|(?:x|times|plus|minus|equals|\w+ed by)\b"
)
_UNIT_IN_A_SUM = re.compile(
    rf"(?<=[\d%)])(?:{UNIT}(?={SPACE}*+(?:\)|(?:{_OPERATOR}){_OPERAND}))"
    rf"|{SPACE}\([a-z][^()\d=]*+\)(?={SPACE}*+(?:{_OPERATOR}){_OPERAND}))",
    re.IGNORECASE,
)
_RATE = re.compile(rf"(?<=\d){SPACE}?/{SPACE}?[a-z]{{2,}}")  # on a right-hand side: `= 12/hour`
CALCULATOR_NOTE = re.compile(r"<<([^<>\n]*+)>>")  # GSM8K's note of a sum, before its result
_CURRENCY = str.maketrans("£€¥₹", FILL * 4)
_SPACED_THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}(?: \d{3})+(?![\d/])")
_ROUGHLY = re.compile(r"\\approx|= ?~")
_TIMES = re.compile(
    rf"(?<=[\d%)]){SPACE}*+x(?={SPACE}{{2,4}}[\d(.]| ?\.\d)"
    rf"|(?<=[\d%)])(?:{SPACE}{{2,}}+|(?<=%) ?)x(?={SPACE}*+[\d(.])"
    rf"|(?<=\d) (?=\([\d.]+\) ?=)",
    re.IGNORECASE,
)
_WORD = rf"\b(?:{'|'.join(NUMBER_WORDS)})\b(?!-|{SPACE}(?:hundred|thousand|million|of|third|half))"
_OPERATES = "plus|minus|times|more|fewer|less|divided|multiplied"
_NUMBER_WORD = re.compile(
    rf"{_WORD}(?= (?:{_OPERATES})\b)|(?:(?<=\bis )|(?<=\bof )|(?<=\bby )|(?<=[=:] )|(?<=\bthan )"
    rf"|(?<=\bplus )|(?<=\bminus )|(?<=\btimes )|(?<=\bequals )){_WORD}(?= ?(?:[.,;=]|is\b|$))",
    re.IGNORECASE | re.MULTILINE,
)


def with_bare_numbers(text: str) -> str:
    """Return text of the same length in which calculations have only numbers and operators.

    Currency signs and units are blanked out, and number words become digits.
    """
    if "<<" in text:
        text = CALCULATOR_NOTE.sub(_without_note, text)
    if not text.isascii():
        text = text.translate(_CURRENCY)
    text = _SPACED_THOUSANDS.sub(lambda number: number[0].replace(" ", "_"), text)
    text = _ROUGHLY.sub(lambda sign: padded("≈", sign), text)
    text = _NUMBER_WORD.sub(lambda word: padded(str(NUMBER_WORDS[word[0].lower()]), word), text)
    text = _UNIT_IN_A_SUM.sub(lambda unit: " " * len(unit[0]), text)
    text = _RATE.sub(lambda unit: " " * len(unit[0]), text)
    return _TIMES.sub(lambda sign: padded("*", sign), text)


def padded(text: str, replaced: re.Match[str]) -> str:
    """Return `text`, padded with `FILL` characters to the length of the match that it replaces."""
    return text.ljust(len(replaced[0]), FILL)


def _without_note(note: re.Match[str]) -> str:
    """Return text of the same length to replace a GSM8K calculator note such as `<<2*3=6>>`.

    A note after an equals sign is blanked out. Any other keeps its calculation: `<<2*3=6>>6`
    becomes `2*3=6`.
    """
    follows_a_sign = note.string[max(0, note.start() - 4) : note.start()].rstrip().endswith("=")
    is_followed = re.match(r"[-\d.]", note.string[note.end() : note.end() + 1])
    sum_, sign, _ = note[1].rpartition("=")
    return f"  {'' if follows_a_sign else sum_ + sign if is_followed else note[1]}".ljust(
        len(note[0])
    )
