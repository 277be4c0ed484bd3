"""The header and the progress of a run, on stderr."""

import sys
import time
from typing import TYPE_CHECKING

from factor.records import Attempt, Notice, Plan
from factor.report.facts import plan_facts
from factor.report.terminal.lines import Line, make_console, notice_lines, wrapped, write

if TYPE_CHECKING:
    import rich.progress


class Progress:
    seconds_between_lines = 30  # where there is no bar

    def __init__(self, is_shown: bool) -> None:
        self.total: int | None = None  # of attempts, where that is not the plan's own number
        self._is_shown = is_shown
        self._bar: rich.progress.Progress | None = None
        self._done = 0
        self._next_line = time.monotonic() + self.seconds_between_lines

    def begin(self, plan: Plan) -> None:
        if self._is_shown:
            self.show([*header_lines(plan), Line()])
        self.total = plan.attempts if self.total is None else self.total
        if self._is_shown and sys.stderr.isatty():
            self._bar = _make_bar(self.total)
            self._bar.start()

    def advance(self, attempt: Attempt) -> None:
        self._done += 1
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=self._done)
        elif time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + self.seconds_between_lines
            self.show([Line(self.status(attempt))])

    def status(self, last: Attempt) -> str:
        return f"{self._done:,} of {self.total:,} attempts done"

    def notify(self, notice: str) -> None:
        self.show(notice_lines([notice if isinstance(notice, Notice) else Notice(notice)]))

    def end(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    def show(self, lines: list[Line]) -> None:
        if self._is_shown:  # through the bar's own console, which draws the bar again below
            write(lines, self._bar.console if self._bar else make_console(stderr=True))


def header_lines(plan: Plan) -> list[Line]:
    lines = [
        line
        for name, text in plan_facts(plan)
        for line in wrapped(text, indent=name.ljust(10), hang=" " * 12)
    ]
    return lines + notice_lines(plan.notices)


def _make_bar(total: int) -> "rich.progress.Progress":
    from rich import progress

    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        "attempts",
        progress.TimeElapsedColumn(),
        console=make_console(stderr=True),
        transient=True,
        refresh_per_second=4,
    )
    bar.add_task("", total=total)
    return bar
