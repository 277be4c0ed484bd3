"""The header and the progress of a run, on stderr."""

import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from factor.records import Attempt, Plan
from factor.report.terminal_text import Line, counted, listed, wrapped, write

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LINES = 30  # where stderr is a log, and not a terminal
_MOST_FILES_NAMED = 8


class Progress:
    def __init__(self, is_shown: bool, total: int | None = None) -> None:
        """`total` counts the attempts, where they are not the plan's own."""
        self._is_shown = is_shown
        self._bar: rich.progress.Progress | None = None
        self._done, self._total = 0, total
        self._next_line = 0.0

    def begin(self, plan: Plan) -> None:
        if not self._is_shown:
            return
        write(header_lines(plan), sys.stderr)
        self._total = plan.attempts if self._total is None else self._total
        self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
        if sys.stderr.isatty():
            self._bar = _make_bar(self._total)
            self._bar.start()

    def advance(self, attempt: Attempt) -> None:
        self._done += 1
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=self._done)
        elif self._is_shown and time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            write([Line(f"{self._done:,} of {self._total:,} attempts done")], sys.stderr)

    def notify(self, notice: str) -> None:
        if self._is_shown:
            write(wrapped(notice, "yellow"), sys.stderr)

    def end(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None


def header_lines(plan: Plan) -> list[Line]:
    lines = [
        line
        for name, text in _facts(plan)
        for line in wrapped(text, indent=name.ljust(10), hang=" " * 10)
    ]
    return [*lines, *(line for each in plan.notices for line in wrapped(each, "yellow")), Line()]


def _facts(plan: Plan) -> Iterator[tuple[str, str]]:
    depths = list(plan.counts)
    is_range = len(depths) > 3 and depths[-1] - depths[0] == len(depths) - 1
    written = f"{depths[0]} to {depths[-1]}" if is_range else listed([str(each) for each in depths])
    total = sum(plan.counts.values())
    if plan.source is None:
        most = "up to " * (plan.planned is not None) + counted(max(plan.counts.values()), "problem")
        each = f"n = {most} per depth, seed {plan.seed}"
    else:
        each = f"{counted(total, 'problem')} from {plan.source}"
    yield "Task", f"{plan.task}, depth {written}; {each}"
    ks = listed([str(k) for k in dict.fromkeys(agent.k for agent in plan.agents)])
    extras = [f"{len(plan.shot_seeds)} sets of them"] * (len(plan.shot_seeds) > 1)
    extras += [f"each asked {plan.repeats} times"] * (plan.repeats > 1)
    if plan.templates:  # replies that were recorded elsewhere have none
        yield "Prompts", "; ".join([f"k = {ks} worked examples in each", *extras])
    yield "Agents", ", ".join(agent.name for agent in plan.agents)
    for model in plan.models:
        endpoint = model.identity.get("endpoint")
        notes = f" at {endpoint}" * bool(endpoint) + " (simulated)" * model.simulated
        yield "Model", model.label + notes + ", in a role only" * (not model.tested)
    if plan.own_files:
        more = len(plan.own_files) - _MOST_FILES_NAMED
        named = ", ".join(plan.own_files[:_MOST_FILES_NAMED])
        yield "Your own", named + f" and {more} more" * (more > 0)


def _make_bar(total: int) -> "rich.progress.Progress":
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        "attempts",
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
    )
    bar.add_task("", total=total)
    return bar
