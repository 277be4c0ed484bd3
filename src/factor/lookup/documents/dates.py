"""This module finds and parses the dates in a text."""

import re
from contextlib import suppress
from datetime import date

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
DATE = re.compile(
    rf"\b(?:\d{{4}}(?:-\d\d-\d\d|/\d\d?/\d\d?)|\d\d?(?P<mark>[./])\d\d?(?P=mark)\d{{4}}"
    rf"|{_MONTH} {_DAY},? \d{{4}}|{_DAY} (?:of )?{_MONTH},? \d{{4}})\b",
    re.IGNORECASE,
)


def readings_of(printed: str) -> set[date]:
    """Return every date that a written date may mean: two for 03/04/2024, none for 31 June.

    `printed` is text that the pattern `DATE` matched.
    """
    from dateutil import parser

    days = set()
    orders = (False,) if printed[:4].isdecimal() else (True,) if "." in printed else (False, True)
    for is_day_first in orders:
        with suppress(ValueError):
            days.add(parser.parse(printed, dayfirst=is_day_first).date())
    return days
