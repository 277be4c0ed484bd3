"""The header and the progress of a run, on stderr."""

import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from factor.records import Attempt, Notice, Plan
from factor.report.terminal.lines import Line, make_console, notice_lines, wrapped, write
from factor.text import counted, listed

if TYPE_CHECKING:
    import rich.progress

_MOST_FILES_NAMED = 8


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
        for name, text in _facts(plan)
        for line in wrapped(text, indent=name.ljust(10), hang=" " * 12)
    ]
    return lines + notice_lines(plan.notices)


def _facts(plan: Plan) -> Iterator[tuple[str, str]]:
    yield "Task", f"{plan.task}, depth {_depths(plan)}; {_problems(plan)}"
    if plan.templates:  # replies that were recorded elsewhere have none
        yield "Prompts", "; ".join(_prompts(plan))
    for number, agent in enumerate(plan.agents):
        about = f"{agent.name}: {agent.description}" if agent.description else agent.name
        yield "" if number else "Agents", about
    for model in plan.models:
        about = model.label
        if endpoint := model.identity.get("endpoint"):
            about += f" at {endpoint}"
        if model.simulated:
            about += " (simulated)"
        yield "Model", about if model.tested else f"{about}, only to help another model"
    if plan.own_files:
        named = ", ".join(plan.own_files[:_MOST_FILES_NAMED])
        more = len(plan.own_files) - _MOST_FILES_NAMED
        yield "Your own", f"{named} and {more} more" if more > 0 else named


def _depths(plan: Plan) -> str:
    depths = list(plan.counts)
    is_range = len(depths) > 3 and depths[-1] - depths[0] == len(depths) - 1
    return f"{depths[0]} to {depths[-1]}" if is_range else listed(depths)


def _problems(plan: Plan) -> str:
    if plan.source is not None:
        return f"{counted(sum(plan.counts.values()), 'problem')} from {plan.source}"
    most = counted(max(plan.counts.values()), "problem")
    return f"n = {most if plan.planned is None else f'up to {most}'} per depth, seed {plan.seed}"


def _prompts(plan: Plan) -> Iterator[str]:
    yield f"k = {listed(dict.fromkeys(agent.k for agent in plan.agents))} worked examples in each"
    if len(plan.shot_seeds) > 1:
        yield f"{len(plan.shot_seeds)} sets of them"
    if plan.repeats > 1:
        yield f"each asked {plan.repeats} times"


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
