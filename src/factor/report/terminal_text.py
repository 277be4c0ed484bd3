"""Lines for a terminal, and the numbers in them. Whatever a user or model wrote stays text."""

import os
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TextIO

WIDTH = 80
Style = Literal["", "bold", "dim", "red", "green", "yellow"]

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33}
# Control characters, marks that reorder text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Line(NamedTuple):
    text: str = ""
    style: Style = ""


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def plain(lines: Iterable[Line]) -> str:
    return "\n".join(printable(line.text) for line in lines)


def write(lines: Iterable[Line], file: TextIO | None = None) -> None:
    file = file or sys.stdout
    is_coloured = (
        file.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )
    for text, style in lines:
        shown = printable(text)
        print(f"\x1b[{_CODES[style]}m{shown}\x1b[0m" if style and is_coloured else shown, file=file)
    file.flush()


def wrapped(text: str, style: Style = "", indent: str = "", hang: str | None = None) -> list[Line]:
    pieces = textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent if hang is None else hang,
        break_on_hyphens=False,
    )
    return [Line(piece, style) for piece in pieces]


class Columns:
    """A name on the left, and figures to its right. A long name gets a line of its own."""

    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self._widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)][1:]
        longest = max(len(printable(row[0])) for row in rows)
        self._name = min(longest, WIDTH - sum(self._widths))

    def lines(self, row: Sequence[str], style: Style = "") -> list[Line]:
        name = printable(row[0])
        cells = "".join(map(str.rjust, row[1:], self._widths))
        if len(name) <= self._name:
            return [Line((name.ljust(self._name) + cells).rstrip(), style)]
        return [*wrapped(name, style), Line((" " * self._name + cells).rstrip(), style)]


def table(head: Sequence[Sequence[str]], body: Sequence[Sequence[str]]) -> list[Line]:
    columns = Columns([*head, *body])
    lines = [line for row in head for line in columns.lines(row, "dim")]
    return lines + [line for row in body for line in columns.lines(row)]


def percent(share: float | None, n: int = 100) -> str:
    """Only all is 100%, and only none is 0%."""
    if share is None:
        return "-"
    digits = 1 if n > 100 else 0
    step = 10**-digits
    if 0 < share * 100 < step / 2 + 1e-9:
        return f"<{step:g}%"
    if 0 < (1 - share) * 100 < step / 2 + 1e-9:
        return f">{100 - step:g}%"
    return f"{share * 100:.{digits}f}%"


def span(interval: tuple[float, float] | None, n: int = 100) -> str:
    digits = 1 if n > 100 else 0
    return (
        "-"
        if interval is None
        else "{:.{d}f}-{:.{d}f}%".format(*(100 * x for x in interval), d=digits)
    )


def amount(count: int) -> str:
    if count < 100_000:
        return f"{count:,}"
    return f"{count / 1e3:,.0f}k" if count < 10_000_000 else f"{count / 1e6:,.0f}M"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    if 0 < cost < 0.00005:
        return "<$0.0001"
    return f"${cost:,.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
