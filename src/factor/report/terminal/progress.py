"""Prints a run's header and its progress to stderr."""

import sys
import time
from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from factor.records import OUTCOMES, Attempt, Notice, Plan
from factor.report.facts import plan_facts
from factor.report.terminal.lines import Line, make_console, notice_lines, wrapped, write

if TYPE_CHECKING:
    import rich.progress

_QUICK_RUN_SECONDS = 2.0


class Progress:
    """Shows a progress bar in a terminal, and an occasional line of progress elsewhere."""

    seconds_between_lines = 30  # where there is no bar

    def __init__(self, is_shown: bool, *, shows_scores: bool = True) -> None:
        self._shows_scores = is_shown and shows_scores
        self.total: int | None = None  # of attempts, where that is not the plan's own number
        self._is_shown = is_shown
        self._bar: rich.progress.Progress | None = None
        self._done = 0
        self._began = time.monotonic()
        self._plan: Plan | None = None  # unless rows cannot be foreseen, as in a search or a probe
        self._rows: defaultdict[tuple[str, str, int], Counter[str]] = defaultdict(Counter)
        self._next_line = time.monotonic() + self.seconds_between_lines

    def begin(self, plan: Plan) -> None:
        """Print the plan's header, and start the bar if stderr is a terminal."""
        if self._is_shown:
            self.show([*header_lines(plan), Line()])
        self._plan = plan if self._shows_scores and self.total is None and plan.attempts else None
        self.total = plan.attempts if self.total is None else self.total
        if self._is_shown and sys.stderr.isatty():
            self._bar = _make_bar(self.total)
            self._bar.start()

    def advance(self, attempt: Attempt) -> None:
        """Count one finished attempt, and update the display."""
        self._done += 1
        if self._plan is not None:
            self._count(self._plan, attempt)
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=self._done)
        elif time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + self.seconds_between_lines
            self.show([Line(self.status(attempt))])

    def _count(self, plan: Plan, attempt: Attempt) -> None:
        """Count the attempt, and print its agent's score once all attempts at its depth are done.

        Nothing is printed if the run is very quick or has just ended, since the full table follows.
        """
        depth = attempt.problem.level
        row = self._rows[attempt.model, attempt.agent, depth]
        row[attempt.outcome] += 1
        is_complete = row.total() == plan.counts[depth] * plan.tries
        seconds = time.monotonic() - self._began
        if is_complete and self._done < plan.attempts and seconds > _QUICK_RUN_SECONDS:
            who = f"{attempt.agent} on {attempt.model}" if plan.tested[1:] else attempt.agent
            where = plan.depth_name(depth) if len(plan.counts) > 1 else ""
            n = row.total() - row["error"] - row["unscored"]
            right = [f"{row['correct']:,}/{n:,} right"] if n else []
            others = [
                f"{row[e]:,} {e}" for e in OUTCOMES if row[e] and e not in ("correct", "wrong")
            ]
            name = ", ".join(filter(None, (who, where)))
            self.show(wrapped(f"{name}: {', '.join(right + others)} ({seconds:,.0f} s)", hang="  "))

    def status(self, last: Attempt) -> str:
        """Return the line of progress that is printed when there is no bar."""
        return f"{self._done:,} of {self.total:,} attempts done"

    def notify(self, notice: str) -> None:
        """Print a notice above the progress bar."""
        self.show(notice_lines([notice if isinstance(notice, Notice) else Notice(notice)]))

    def end(self) -> None:
        """Remove the progress bar, if one is showing."""
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    def show(self, lines: list[Line]) -> None:
        """Print lines to standard error above the progress bar, unless progress is turned off."""
        if self._is_shown:  # through the bar's own console, which draws the bar again below
            write(lines, self._bar.console if self._bar else make_console(stderr=True))


def header_lines(plan: Plan) -> list[Line]:
    """Return the terminal lines that describe a run before it starts, with its notices."""
    lines = [
        line
        for name, text in plan_facts(plan)
        for line in wrapped(text, indent=name.ljust(10), hang=" " * 12)
    ]
    return lines + notice_lines(plan.notices)


def _make_bar(total: int) -> "rich.progress.Progress":
    """Return a progress bar on standard error that counts `total` attempts."""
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
