"""Formats numbers and text in the same way for tables and for sentences."""

import re
from math import floor, log10
from typing import Any, Literal

Format = Literal[
    "text",
    "cell",  # text that lines up with numbers
    "count",
    "amount",  # a count that may be shortened, as 614k
    "mean",
    "share",
    "percentage",  # a share without its sign, for a table that holds nothing else
    "interval",  # of a share
    "rate",  # a share that may be very small
    "rates",  # the interval of one
    "points",  # a difference between shares
    "gap",  # the interval of such a difference
    "slope",  # a difference between shares for each unit of something, which may be very small
    "slopes",  # the interval of one
    "p",
    "money",
    "figure",  # as the paper prints them
]
MISSING = "-"

# Control characters, marks that reorder text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def written(value: Any, format: Format, decimals: int = 1) -> str:
    """Return the value as text in the given format. `decimals` applies to percentages."""
    if value is None:
        return MISSING
    match format:
        case "text" | "cell":
            return printable(str(value))
        case "count":
            return f"{value:,.0f}"
        case "amount":
            return amount(value)
        case "mean":
            return f"{value:,.1f}"
        case "share":
            return percent(value, decimals)
        case "percentage":
            return percent(value, decimals).removesuffix("%")
        case "interval":
            return f"{100 * value[0]:.{decimals}f}-{100 * value[1]:.{decimals}f}%"
        case "rate":
            return f"{_rate(value)}%"
        case "rates":
            return f"{_rate(value[0])}-{_rate(value[1])}%"
        case "points":
            return _points(value)
        case "gap":
            return f"{_points(value[0])} to {_points(value[1])}"
        case "slope":
            return _slope(value)
        case "slopes":
            return f"{_slope(value[0])} to {_slope(value[1])}"
        case "p":
            return "<0.001" if value < 0.001 else f"{value:.3f}"
        case "money":
            return dollars(value)
        case "figure":
            return _figure(value)


def printable(text: str) -> str:
    """Return the text with control characters and text-direction marks shown as escapes."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def decimals_for(n: int) -> int:
    """Return the decimals for a percentage of `n` attempts: one above 100 attempts, else none."""
    return 1 if n > 100 else 0


def percent(share: float | None, decimals: int = 0) -> str:
    """Return a share as a percentage that is never rounded to 0% or 100%: "<1%" is used instead."""
    if share is None:
        return MISSING
    step = 10**-decimals
    if 0 < share * 100 < step / 2 + 1e-9:
        return f"<{step:g}%"
    if 0 < (1 - share) * 100 < step / 2 + 1e-9:
        return f">{100 - step:g}%"
    return f"{share * 100:.{decimals}f}%"


def p_value(p: float, relation: str = "=") -> str:
    """Format a p-value, as in "p = 0.032" or "p < 0.001". `relation` replaces the "="."""
    return "p < 0.001" if p < 0.001 else f"p {relation} {p:.3f}"


def amount(count: int) -> str:
    """Return a count as text, shortened to a form such as "614k" or "12M" from 100,000 up."""
    if count < 100_000:
        return f"{count:,}"
    return f"{count / 1e3:,.0f}k" if count < 10_000_000 else f"{count / 1e6:,.0f}M"


def dollars(cost: float) -> str:
    """Return a cost as text. Under a dollar, it has four decimals or two significant digits."""
    if not 0 < cost < 1:
        return f"${cost:,.2f}"
    return f"${cost:.{max(4, 1 - floor(log10(cost)))}f}"


def _rate(share: float) -> str:
    """Return a share in percent, to two significant digits and without the percent sign."""
    return f"{100 * share:.{max(0, 1 - floor(log10(100 * share)))}f}" if share > 0 else "0"


def _points(difference: float) -> str:
    """Return a difference between two shares in percentage points, with its sign."""
    return f"{100 * difference:+.1f}".replace("-", "−") if round(difference, 3) else "0.0"


def _slope(difference: float) -> str:
    """Return a slope in percentage points, with its sign and to two significant digits."""
    return {1: "+", 0: "", -1: "−"}[(difference > 0) - (difference < 0)] + _rate(abs(difference))


def _figure(value: float) -> str:
    """Return an integer in full, or a float to three decimals but never rounded to 0 or 1."""
    if isinstance(value, int):
        return f"{value:,}"
    if 0 < value < 0.0005:
        return "<.001"
    return ">.999" if 0.9995 <= value < 1 - 1e-12 else f"{value:z.3f}"
