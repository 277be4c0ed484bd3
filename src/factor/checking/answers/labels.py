"""Extracts a question's label from a data file's text, and decides what type of label it is."""

import re
from functools import lru_cache
from typing import Literal

from factor.checking.answers.choices import YES_OR_NO
from factor.checking.answers.quantities import Quantity, find_quantities, singular, unit_at
from factor.checking.answers.scales import scale_named_in
from factor.checking.answers.written import unwrapped, without_text_commands
from factor.checking.reading.markup import plain_text, squeezed
from factor.checking.reading.sentences import sentence_spans
from factor.errors import FactorError, excerpt

LabelType = Literal["number", "yes or no", "choice", "mathematics", "text"]

_LAST_LINE = re.compile(r"(?:.*####|A:)(.*)")  # of GSM8K's working
_WITH_ITS_REASON = re.compile(
    r"(yes|no|true|false)[.,] (?=.* (?-i:[a-z]+) \w+)(?!\d)", re.IGNORECASE
)
_LETTER = re.compile(r"\(([A-Za-z])\)|([A-Z])[).]?")
_BRACKETED_UNIT = re.compile(r" ?\(([^()]*(?:[^\W\d]{2}|[%$°])[^()]*|[a-zA-Z])\)\.?")
_LATEX = re.compile(r"\\[a-zA-Z]|\\\{|[√π∞^²³≤≥]")
_FUNCTIONS = re.compile(r"\\[a-zA-Z]+|\{[a-z]*matrix\}|sqrt|sin|cos|tan|log|ln|exp|pi")
_ONLY_SIGNS = re.compile(r"(?:[A-Za-z]{1,3}+(?![A-Za-z])|[\d\s.,+*/=<>!|()\[\]{}×·-])++")
_COMPUTES = re.compile(
    r"[+*=<>,×·]|[\d)]!|[a-z)] ?[-/] ?[\da-z(]|\d ?[a-z(]|\d ?[-/] ?[a-z(]|^-[a-z]"
    r"|\b[A-Z] ?[-/] ?[a-z]\b|\b[a-z] ?[-/] ?[A-Z]\b"
)
# 007, 7th and Seven; and 2.50 and 4.3 billion, which show how far they were rounded.
_WRITTEN_WITH_MEANING = re.compile(r"^0\d|\d[a-z]{2}$|^[A-Za-z]|\.\d*0%?$|\d [a-z]+$")
_NO_NUMBER = re.compile(r"0\d{3,}$|\d+[a-zB]$")  # a code, unlike 045; or a product, such as 4t
_LONGEST_WORKING = 200  # characters of a label that has several sentences


def read_label(text: str, *, as_written: bool = False, is_quote: bool = False) -> str:
    """Return the label in a data file's text, normalised in the same way as answers.

    The text may be a worked solution that ends with the label. With `as_written`, the label is not
    normalised. A long label raises `FactorError`, unless `is_quote` says that it quotes a passage.
    """
    text = text.strip()
    if last := _LAST_LINE.fullmatch(text.rpartition("\n")[2]):
        text = last[1].strip()
    elif "\\boxed" in text or "<answer>" in text:
        text = next(
            (text[slice(*span)] for span in reversed(plain_text(text).marked)), text
        ).strip()
    if as_written:
        return text
    if word := _WITH_ITS_REASON.match(text[:2_000]):
        return YES_OR_NO[word[1].lower()]
    is_long = len(text) > _LONGEST_WORKING and len(list(sentence_spans(text))) > 1
    if not is_quote and (is_long or ("\n" in text and not text.startswith("\\begin"))):
        raise FactorError(
            f"the label {excerpt(text, 30)!r} is not a short answer. If it holds working, end it "
            "with a line such as `#### 18`; or name another field with --label-field"
        )
    bare = unwrapped(without_text_commands(unwrapped(text))) if len(text) < 40 else ""
    if word_alone := YES_OR_NO.get(bare.lower()):
        return word_alone
    if letter := _LETTER.fullmatch(bare):
        return (letter[1] or letter[2]).upper()
    quantity = label_quantity(text)
    is_plain = quantity and quantity.unit in ("", "%") and not quantity.nouns
    is_plain = is_plain and not _WRITTEN_WITH_MEANING.search(text)
    return (
        quantity.shown
        if quantity and is_plain and not quantity.implied_scale
        else " ".join(text.split())
    )


def label_type(label: str) -> LabelType:
    """Classify a normalised label, which decides how answers are compared with it."""
    if label in ("yes", "no"):
        return "yes or no"
    if re.fullmatch("[A-J]", label):
        return "choice"
    if label_quantity(label) is not None:
        return "number"
    return "mathematics" if is_mathematics(label) else "text"


@lru_cache(maxsize=1024)
def label_quantity(label: str) -> Quantity | None:
    """Parse text that is one number, perhaps with its unit or noun; or else return None."""
    if len(label) > 1_200 or _NO_NUMBER.match(label):
        return None
    raw = "= " + unwrapped(label)  # so that its start is not taken for a bullet
    text = plain_text(raw).text
    first = next(find_quantities(text, 2, len(text), raw), None)
    if first is None or text[2 : first.start].strip():
        return None
    quantity, rest = first.quantity, squeezed(text[first.end :])
    if bracketed := _BRACKETED_UNIT.fullmatch(rest):
        if scale := scale_named_in(f"({bracketed[1]})"):
            return quantity._replace(implied_scale=scale)
        unit, _ = unit_at(raw[raw.rindex("(") + 1 :], 0, len(bracketed[1]) + 1)
        unit = "dollar" if "$" in raw[raw.rindex("(") :] else unit
        nouns = () if unit else tuple(map(singular, re.findall(r"\w+", bracketed[1])))
        return quantity._replace(unit=unit or quantity.unit, nouns=nouns)
    is_counted = (
        re.fullmatch(r"[a-z]{2,}(?:[ /-][a-z]{2,}){0,2}", rest) and text[first.end].isspace()
    )
    is_counted = is_counted and not first.in_words and not _FUNCTIONS.fullmatch(rest)
    return quantity if not rest or (is_counted and (quantity.nouns or quantity.unit)) else None


def is_mathematics(text: str) -> bool:
    """Return whether the text is a mathematical expression, to be compared by its value.

    `3-1`, `12/25/2020` and `B-52` are not: if evaluated, they would equal other texts.
    """
    text = split_unit(unwrapped(text[:2_000]))[0]
    without_names = _FUNCTIONS.sub("f", without_text_commands(text))
    if _LATEX.search(without_text_commands(text)):
        return not re.search(r"[A-Za-z]{4,}", re.sub(r"\\[a-zA-Z]+|\{[a-z]+\}", "", text))
    is_name = re.search(
        r"[A-Z][a-z]|[A-Z]{2}|[a-z]{2} [a-z]|[a-z]{2},|\d[A-Z]|\d{3}0s|[+*]$", without_names
    )
    has_value = re.search(r"[\w]", text)
    return (
        bool(has_value and _ONLY_SIGNS.fullmatch(without_names) and _COMPUTES.search(without_names))
        and not is_name
    )


def split_unit(text: str) -> tuple[str, str]:
    """Split an expression from the unit of measure after it. The unit is "" if there is none."""
    found = re.search(
        r"\\(?:text|mbox|mathrm) ?\{[^{}]*\}(?:\^\{?\d\}?)?$| [a-z]{2,}[a-z /^23²³]*$", text
    )
    if found is None or not found.start():
        return text, ""
    words = without_text_commands(found[0]).strip()
    unit, _ = unit_at(words, 0, len(words))
    is_unit = unit or re.fullmatch(r"(?:square |cubic )?units?", words)
    return (text[: found.start()].rstrip(" \\,~"), unit) if is_unit else (text, "")
