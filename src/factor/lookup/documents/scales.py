"""This module decides which cells of a table are in the thousands or millions of its caption."""

import re
from collections.abc import Iterable

from factor.checking.answers.scales import scale_named_in
from factor.checking.reading.units import unit_named
from factor.lookup.documents.numbers import SCALES
from factor.lookup.words import words_of

_EXCEPTION = re.compile(r"\bexcept\b([^)]*)", re.IGNORECASE)
# Many tables mix rates and counts with money, and their captions do not list these as exceptions.
_NO_AMOUNT = re.compile(
    r"(?i:\bper\b|\bnumber of\b|\bratio\b|^(?:average )?(?:employees|headcount)\b)|\bEPS\b"
)
_PERCENT = re.compile(r"(?<![\d ])\s?%|^%|[^\W\d] %")


def is_in_percent(label: str) -> bool:
    """Return whether a label marks its values as percentages: "Growth (%)" but not "5% notes"."""
    return _PERCENT.search(label) is not None


def scale_of(own: Iterable[str], around: Iterable[str]) -> str:
    """Return the scale word, such as "million", that applies to a table cell's number, or "".

    `own` holds the cell's row, column and section labels, and a scale in the first of them wins.
    Otherwise the scale comes from the first label in `around` (such as the caption) that names one,
    unless the cell is a rate, a count, in another unit, or listed after "except".
    """
    own = [_EXCEPTION.sub("", label) if scale_named_in(label) else label for label in own]
    if scale := next(filter(None, map(scale_named_in, own[:1])), ""):
        return scale
    if any(_NO_AMOUNT.search(label) or _names_a_unit(label) for label in own):
        return ""
    for label in around:
        if (scale := scale_named_in(label)) in SCALES:
            excepted = _EXCEPTION.search(label)
            is_excepted = excepted is not None and _is_among(excepted[1], " ".join(own))
            return scale_named_in(excepted[1]) if excepted and is_excepted else scale
    return ""


def _names_a_unit(label: str) -> bool:
    """Return whether a label gives its own unit: a percent sign, or one such as "(tonnes)"."""
    bracketed = re.findall(r"\((?:in )?(\w{3,})\)", label)
    return is_in_percent(label) or any(unit_named(e) or e.lower() == "pence" for e in bracketed)


def _is_among(exceptions: str, label: str) -> bool:
    """Return whether a table row's label is named in the "except ..." part of a scale note.

    For "in millions, except shares and per share data", `exceptions` is the text after "except",
    and the label "Earnings per share" gives True.
    """
    words = {word.removesuffix("s") for word in re.findall(r"[\w-]+", label.lower())}
    for each in re.split(r",|\band\b|\bor\b", exceptions):
        named = {word.removesuffix("s") for word in words_of(each)} - {"data", "amount", "for"}
        if named and named <= words:
            return True
    return False
