"""Lines for a terminal. Whatever a user or a model wrote stays text."""

import sys
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from factor.records.notices import Notice
from factor.report.formats import printable

if TYPE_CHECKING:
    from rich.console import Console

WIDTH = 80
Style = Literal["", "bold", "dim", "red", "green", "yellow"]


class Line(NamedTuple):
    text: str = ""
    style: Style = ""


class Printable(ABC):
    """A result whose `repr` is what its command prints."""

    @abstractmethod
    def _lines(self) -> Iterable[Line]: ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    def __repr__(self) -> str:
        return "\n".join(printable(line.text) for line in self._lines())


def write_result(result: Printable) -> None:
    write(result._lines())


def make_console(*, stderr: bool = False) -> "Console":
    from rich.console import Console  # `--help` has no need of it

    return Console(file=sys.stderr if stderr else sys.stdout, force_jupyter=False)


def write(lines: Iterable[Line], console: "Console | None" = None) -> None:
    """By default to standard output."""
    from rich.segment import Segment, Segments
    from rich.style import Style as RichStyle

    segments = []
    for text, style in lines:
        segments += [Segment(printable(text), RichStyle.parse(style or "none")), Segment.line()]
    (console or make_console()).print(Segments(segments), crop=False)


def wrapped(text: str, style: Style = "", indent: str = "", hang: str | None = None) -> list[Line]:
    pieces = textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent if hang is None else hang,
        break_on_hyphens=False,
    )
    return [Line(piece, style) for piece in pieces]


def notice_lines(notices: Iterable[Notice]) -> list[Line]:
    styled = (wrapped(each, "dim" if each.kind == "info" else "yellow") for each in notices)
    return [line for lines in styled for line in lines]
