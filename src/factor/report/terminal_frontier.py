"""A search for frontiers: its progress, and what it found."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import Protocol

from factor.records import INCOMPLETE, Attempt, Plan
from factor.report.terminal_text import (
    Columns,
    Line,
    counted,
    dollars,
    listed,
    percent,
    span,
    wrapped,
    write,
)
from factor.results.frontier import Edge, Search

_SECONDS_BETWEEN_LINES = 10
_HEAD = ("", "met", "share", "95% interval", "target")


class _Notified(Protocol):
    def notify(self, notice: str) -> None: ...


class SearchProgress:
    """A search does not know how long it will be, so there is no bar."""

    def __init__(self, is_shown: bool, search: Search, usual: _Notified) -> None:
        self._is_shown = is_shown
        self._search = search
        self._usual = usual
        self._done = 0
        self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES

    def begin(self, plan: Plan) -> None:
        search = self._search
        self._say(
            f"Searching {plan.task} to depth {search.max_depth}, with up to "
            f"{counted(search.most_problems, 'problem')} a depth, for "
            f"{listed([each.name for each in plan.agents])} on {listed(plan.tested)}."
        )

    def advance(self, attempt: Attempt) -> None:
        self._done += 1
        if time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            where = f"{attempt.agent} at depth {attempt.problem.depth}"
            self._say(f"{counted(self._done, 'attempt')} done; the last was {where}")

    def notify(self, notice: str) -> None:
        self._usual.notify(notice)

    def end(self) -> None:
        self._say("")

    def _say(self, text: str) -> None:
        if self._is_shown:
            write(wrapped(text, "dim") or [Line()], sys.stderr)


def frontier_lines(plan: Plan, edges: Sequence[Edge]) -> list[Line]:
    goal = f"{edges[0].target * 100:g}% {edges[0].metric.replace('_', ' ')}"
    lines = wrapped(f"Greatest depth with {goal}: {plan.task} on {listed(plan.tested)}", "bold")
    tables = [
        [
            (
                f"  depth {each.depth}",
                *(f"{each.successes}/{each.n}", percent(each.successes / each.n)),
                *(span(each.interval), each.finding),
            )
            for each in edge.probes
        ]
        for edge in edges
    ]
    columns = Columns([_HEAD, *(row for rows in tables for row in rows)])
    for edge, rows in zip(edges, tables, strict=True):
        flags = f" ({', '.join(edge.flags)})" * bool(edge.flags)
        lines += [Line(), *wrapped(f"{edge.side}{flags}: {_headline(edge)}", "bold")]
        lines += columns.lines(_HEAD, "dim") if rows else []
        lines += [line for row in rows for line in columns.lines(row)]
        lines += wrapped(" ".join(_certainty(edge)), indent="  ")
        for warning in _warnings(edge):
            lines += wrapped(warning, "yellow", indent="  ")
    return lines


def _headline(edge: Edge) -> str:
    if edge.depth is None:
        return "the search was cut short"
    if not edge.depth:
        return "under the target even at depth 1"
    return f"depth {edge.depth}" + " or more, the deepest searched" * (edge.depth == edge.max_depth)


def _certainty(edge: Edge) -> Iterator[str]:
    least, most = edge.at_least, edge.at_most
    if least == most:
        yield f"With 95% confidence, the frontier is {least}."
    elif most is not None:
        yield f"With 95% confidence, the frontier is from {least} to {most}."
    elif least:
        yield f"With 95% confidence, the frontier is at least {least}."
    else:
        yield "No depth was settled either way."
    if least != most and least < edge.max_depth and INCOMPLETE not in edge.flags:
        yield "A larger --n would narrow that."
    cost = f", for {dollars(edge.cost)}" if edge.cost else ""
    yield f"It took {counted(sum(each.n for each in edge.probes), 'problem')}"
    yield f"and {counted(edge.calls, 'call')}{cost}."


def _warnings(edge: Edge) -> Iterator[str]:
    if edge.baselines:
        rivals = listed([f"{name} ({percent(score)})" for name, score in edge.baselines.items()])
        yield (
            f"Warning: at depth {edge.depth or 1} a baseline meets this target with no working: "
            f"{rivals}. Raise --target, or use --metric valid_proofs."
        )
    if dips := [
        str(p.depth) for p in edge.probes if p.finding == "fails" and p.depth < edge.at_least
    ]:
        yield f"Warning: it fails at depth {listed(dips)}, though it holds deeper."
    if edge.depth is not None and edge.cut_off:
        yield (
            f"At depth {edge.depth + 1}, {counted(edge.cut_off, 'attempt')} hit the token cap or "
            "the context. Look at them: a reply that loops is a failure, but one that was on its "
            "way needs a higher --max-tokens."
        )
    if edge.distinct_replies and edge.distinct_replies * 2 <= edge.calls:
        replies = counted(edge.distinct_replies, "distinct reply", "distinct replies")
        yield f"Its calls rest on {replies}, so this holds for this prompt only."
