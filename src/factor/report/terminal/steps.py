"""Formats checked steps with their verdicts, and quotes a model's replies."""

import re
from collections.abc import Iterator, Sequence

from factor.checking.thinking import thinking_of
from factor.errors import excerpt
from factor.records import ERRORS, SOUND, Node, Step, Working, first_error
from factor.report.formats import percent
from factor.report.terminal.lines import WIDTH, Line, Style, wrapped

_MOST_REPLY_LINES = 12
_PROSE = re.compile(r"[^\W\d]{3} [^\W\d]{2,} [^\W\d]{2}.*[.?:]")


def hanging(start: str, text: str, style: Style = "", hang: str | None = None) -> list[Line]:
    """Return `start` and `text` as lines. Prose is wrapped, but a formula stays on one line."""
    if len(start) + len(text) <= WIDTH or not _PROSE.search(text[:2_000] + "."):
        return [Line(start + text, style)]
    return wrapped(text, style, start, " " * len(start) if hang is None else hang)


def steps_lines(
    steps: Sequence[Step], indent: str = "  ", *, marks_first: bool = True
) -> Iterator[Line]:
    """Yield each step with its verdict and correction. `marks_first` points out the first error."""
    first = first_error(steps) if marks_first else None
    width = min(max((len(step.text) for step in steps), default=0), 48)
    for index, step in enumerate(steps):
        is_sound, is_error = step.verdict in SOUND and not step.leap, step.verdict in ERRORS
        mark = "✓" if is_sound else "✗" if is_error else "?"
        style: Style = "" if is_sound else "red" if is_error else "yellow"
        verdict: str = step.verdict
        if step.leap and not is_error:
            verdict = "a leap: right, but not worked out"
        elif step.operations > 1:
            verdict += f" ({step.operations} operations)"
        if index == first:
            verdict += "  <- first wrong step"
        below, text = f"{indent}    ", f"{step.text.ljust(width)}  {verdict}"
        yield from hanging(f"{indent}{mark} ", text, style, f"{indent}  ")
        if step.note and not is_sound:
            yield from hanging(below, step.note, "dim", below)
        if step.expected and not is_sound:
            yield from hanging(below, f"should be: {step.expected}", "green", below)


def checked_lines(
    steps: Sequence[Step], coverage: float | None, indent: str = ""
) -> Iterator[Line]:
    """Yield the steps, and then the share of the operations that they cover if it is not all."""
    yield from steps_lines(steps, indent)
    if steps and coverage is not None and coverage < 1:
        yield Line(f"{indent}correct steps cover {percent(coverage)} of the operations", "dim")


def thinking_lines(node: Node, checked: Working | None, indent: str) -> Iterator[Line]:
    """Yield the node's thinking, and then its steps with their verdicts if it was checked."""
    if text := thinking_of(node.reply, node.thinking):
        is_proof = checked is not None and checked.valid_proof
        yield Line(f"{indent}thinking, a valid proof" if is_proof else f"{indent}thinking", "dim")
        yield from quoted(text, indent)
    if checked is not None:
        yield from checked_lines(checked.steps, checked.coverage, indent)


def quoted(text: str, indent: str, mark: str = "|", style: Style = "") -> Iterator[Line]:
    """Yield the first 12 lines of the text, each after `mark`, and a count of any more."""
    lines = text.strip().split("\n") if text.strip() else []
    for each in lines[:_MOST_REPLY_LINES]:
        yield from hanging(f"{indent}{mark} ", excerpt(each, 400), style, f"{indent}{mark} ")
    if len(lines) > _MOST_REPLY_LINES:
        yield Line(f"{indent}... and {len(lines) - _MOST_REPLY_LINES:,} more lines", "dim")
