"""Finds the scale that a caption or a header gives its numbers: "(in millions)", "£m", "$'000"."""

import re
from collections.abc import Iterator

_SCALE = re.compile(
    r"(?:\b[Ii]n |[$€£¥(] ?|^|[A-Z]{3} )(?P<word>(?i:thousand|million|billion))s?\b"
    r"(?! of (?:U\.?S\.? )?+(?!(?i:dollar|euro|pound|yen|franc|kron|rupee|share|tonne)|[A-Z]))"
    r"|(?:[$€£¥]|\b[A-Z]{3}) ?(?:(?P<thousand>['’]?000s?)|(?P<million>[mM]n?)|(?P<billion>bn))\b"
)


def scales_named_in(text: str) -> Iterator[str]:
    """Yield "thousand", "million" or "billion" for each place that names one."""
    return ((each["word"] or each.lastgroup or "").lower() for each in _SCALE.finditer(text))


def scale_named_in(label: str) -> str:
    """Return the first scale that a label names, or else an empty text."""
    return next(scales_named_in(label), "")
