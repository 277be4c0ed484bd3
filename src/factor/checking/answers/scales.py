"""Finds the scale that a caption or a header gives its numbers: "(in millions)", "£m", "$'000"."""

import re
from collections.abc import Iterator

# Not any three capitals, or the headings "ITEM 7" and "FORM 10-K" would name millions.
_CURRENCY = (
    "AED|ARS|AUD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|ISK|JPY|KES|KRW|"
    "MXN|MYR|NGN|NIS|NOK|NTD|NZD|PHP|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
_SCALE = re.compile(
    r"(?:\b[Ii]n |[$€£¥(] ?|^|[A-Z]{3} )(?P<word>(?i:thousand|million|billion))s?\b"
    r"(?! of (?:U\.?S\.? )?+(?!(?i:dollar|euro|pound|yen|franc|kron|rupee|share|tonne)|[A-Z]))"
    rf"|(?:[$€£¥]|\b(?:{_CURRENCY})) ?"
    r"(?:(?P<thousand>['’]?000s?)|(?P<million>[mM]n?)|(?P<billion>bn))\b"
)


def scales_named_in(text: str) -> Iterator[str]:
    """Yield "thousand", "million" or "billion" for each place that names one."""
    return ((each["word"] or each.lastgroup or "").lower() for each in _SCALE.finditer(text))


def scale_named_in(label: str) -> str:
    """Return the first scale that a label names, or else an empty text."""
    return next(scales_named_in(label), "")
