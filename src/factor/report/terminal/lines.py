"""Prints styled lines, and escapes control characters so that no text can drive the terminal."""

import html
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
_CSS = {  # legible on white and on black
    "bold": "font-weight:bold",
    "dim": "opacity:.65",
    "red": "color:#d55e00",
    "green": "color:#009e73",
    "yellow": "color:#b8860b",
}


class Line(NamedTuple):
    text: str = ""
    style: Style = ""


class Printable(ABC):
    """A result whose `str` is what its command prints. A notebook shows the same, in colour."""

    @abstractmethod
    def _lines(self) -> Iterable[Line]: ...

    @abstractmethod
    def _summary(self) -> str:
        """Return a few words that describe the result in its `repr`."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    def __str__(self) -> str:
        return as_plain_text(self._lines())

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {printable(self._summary())}>"

    def _repr_html_(self) -> str:
        """Return the result as HTML, for a notebook to display."""
        return as_html(self._lines())


def as_plain_text(lines: Iterable[Line]) -> str:
    """Join terminal lines into one string, without styles or control characters."""
    return "\n".join(printable(line.text) for line in lines)


def as_html(lines: Iterable[Line]) -> str:
    """Return terminal lines as an escaped HTML block that keeps their styles."""
    spans = (
        f'<span style="{_CSS.get(style, "")}">{html.escape(printable(text))}</span>'
        for text, style in lines
    )
    # The classes keep a notebook from reading what lies between two $ signs as a formula.
    opening = '<pre class="tex2jax_ignore mathjax_ignore" style="line-height:1.35">'
    return opening + "\n".join(spans) + "</pre>"


def write_result(result: Printable) -> None:
    """Print a result's lines to standard output."""
    write(result._lines())


def make_console(*, stderr: bool = False) -> "Console":
    """Return a Rich console that writes to standard output, or to standard error."""
    from rich.console import Console  # `--help` has no need of it

    return Console(file=sys.stderr if stderr else sys.stdout, force_jupyter=False)


def write(lines: Iterable[Line], console: "Console | None" = None) -> None:
    """Print the lines to `console`, or by default to standard output."""
    from rich.segment import Segment, Segments
    from rich.style import Style as RichStyle

    segments = []
    for text, style in lines:
        segments += [Segment(printable(text), RichStyle.parse(style or "none")), Segment.line()]
    (console or make_console()).print(Segments(segments), crop=False)


def announce_code(path: str) -> None:
    """Print the path of a user's code file to stderr, before that code is run."""
    write([Line(f"Code      {path}")], make_console(stderr=True))


def wrapped(text: str, style: Style = "", indent: str = "", hang: str | None = None) -> list[Line]:
    """Return the text wrapped to 80 columns. `hang` replaces `indent` after the first line."""
    pieces = textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent if hang is None else hang,
        break_on_hyphens=False,
    )
    return [Line(piece, style) for piece in pieces]


def notice_lines(notices: Iterable[Notice]) -> list[Line]:
    """Return notices as wrapped terminal lines, dim for information and yellow for the rest."""
    styled = (wrapped(each, "dim" if each.kind == "info" else "yellow") for each in notices)
    return [line for lines in styled for line in lines]
