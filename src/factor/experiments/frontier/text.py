"""Formats the progress and the results of a frontier search for the terminal."""

from collections.abc import Iterator, Sequence

from factor.experiments.frontier.search import Frontier, Probed, Search
from factor.records import INCOMPLETE, Attempt, Plan
from factor.report.caveats import system_caveats
from factor.report.curves import horizon_text
from factor.report.formats import dollars, percent
from factor.report.tables import Column, make_table
from factor.report.terminal.lines import Line, wrapped
from factor.report.terminal.progress import Progress
from factor.report.terminal.tables import table_lines
from factor.results import methods
from factor.results.horizon import Horizon
from factor.results.metrics import METRICS
from factor.results.summary import Summary
from factor.text import counted, listed

_FINDINGS = {"holds": "met", "fails": "missed", "open": "unsure"}
_COLUMNS: list[Column[Probed]] = [
    Column("", "text", lambda each: f"  depth {each.depth}"),
    Column("Passed", "cell", lambda each: f"{each.successes}/{each.n}"),
    Column("Score", "share", lambda each: each.successes / each.n),
    Column("95% interval", "interval", lambda each: each.interval),
    Column("Target", "cell", lambda each: _FINDINGS[each.finding]),
]


class SearchProgress(Progress):
    """Shows a search's progress as lines of text, with no bar, since its length is not known."""

    seconds_between_lines = 10

    def __init__(self, is_shown: bool, search: Search) -> None:
        super().__init__(is_shown)
        self._search = search

    def begin(self, plan: Plan) -> None:
        """Print what will be searched: the task, the limits, the agents and the models."""
        search = self._search
        text = (
            f"Searching {plan.task} to depth {search.max_depth}, with up to "
            f"{counted(search.most_problems, 'problem')} a depth, for "
            f"{listed(each.name for each in plan.agents)} on {listed(plan.tested)}."
        )
        self.show(wrapped(text, "dim"))

    def status(self, last: Attempt) -> str:
        """Return a progress line with the number of attempts done, and the last agent and depth."""
        where = f"{last.agent} at depth {last.problem.depth}"
        return f"{counted(self._done, 'attempt')} done; the last was {where}"

    def end(self) -> None:
        """Print a blank line to end the progress output."""
        self.show([Line()])


def frontier_lines(summary: Summary, frontiers: Sequence[Frontier]) -> list[Line]:
    """Return the terminal report on the greatest depth at which each agent meets the target.

    It has each agent's result and table, and then caveats.
    """
    plan = summary.record.plan
    goal = f"{frontiers[0].target * 100:g}% {METRICS[frontiers[0].metric].title.lower()}"
    lines = wrapped(f"Greatest depth with {goal}: {plan.task} on {listed(plan.tested)}", "bold")
    for each in frontiers:
        name = f"{each.side} ({', '.join(each.flags)})" if each.flags else each.side
        lines += [Line(), *wrapped(f"{name}: {_headline(each)}", "bold")]
        if each.probes:
            table = make_table("", _COLUMNS, each.probes, beside=lambda _: {"decimals": 0})
            lines += table_lines(table)
        lines += wrapped(" ".join(_certainty(each)), indent="  ")
        for warning in _warnings(each):
            lines += wrapped(warning, "yellow", indent="  ")
    note = (
        f'Intervals: {methods.WILSON}; for a horizon, {methods.PROFILE_LIKELIHOOD}. "met" and '
        f'"missed" take a stricter test ({methods.EXACT_BINOMIAL}), as several depths are tried.'
    )
    lines += [Line(), *wrapped(note, "dim")]
    caveats = [each.text for each in system_caveats(summary.systems) if not each.repeats_table]
    caveats += dict.fromkeys(_baseline_warning(each) for each in frontiers if each.baselines)
    return lines + [line for each in caveats for line in wrapped(each, "yellow")]


def _headline(frontier: Frontier) -> str:
    """Return a phrase that states the depth found, such as "depth 5", or why there is none."""
    if frontier.depth is None:
        return "the search was cut short"
    if not frontier.depth:
        return "under the target even at depth 1"
    if frontier.depth == frontier.max_depth:
        return f"depth {frontier.depth} or more, the deepest searched"
    return f"depth {frontier.depth}"


def _certainty(frontier: Frontier) -> Iterator[str]:
    """Yield sentences on how certain the depth found by a search is, and what the search cost.

    The pieces are to be joined with spaces. They give the 95% confidence bounds, and also the depth
    estimated from a fitted curve, if there is one.
    """
    least, most = frontier.at_least, frontier.at_most
    if least == most:
        yield f"With 95% confidence, that depth is {least}."
    elif most is not None:
        yield f"With 95% confidence, that depth is from {least} to {most}."
    elif least:
        yield f"With 95% confidence, that depth is at least {least}."
    else:
        yield "No depth was settled either way."
    if least != most and least < frontier.max_depth and INCOMPLETE not in frontier.flags:
        yield "A larger --n would narrow that."
    if frontier.horizon_interval and (level := frontier.horizon_level):
        text = horizon_text(Horizon(frontier.horizon, frontier.horizon_interval, level))
        yield f"Its horizon, where a fitted curve falls to {percent(level)}, is {text}."
    cost = f", for {dollars(frontier.cost)}" if frontier.cost else ""
    yield f"It took {counted(sum(each.n for each in frontier.probes), 'problem')}"
    yield f"and {counted(frontier.calls, 'call')}{cost}."


def _baseline_warning(frontier: Frontier) -> str:
    """Return a warning that names the guessing baselines that also meet the target."""
    rivals = listed(f"{name} ({percent(score)})" for name, score in frontier.baselines.items())
    return (
        f"Warning: at depth {frontier.depth or 1} a baseline meets this target by guessing: "
        f"{rivals}. Raise --target, or use --metric valid_proofs."
    )


def _warnings(frontier: Frontier) -> Iterator[str]:
    """Yield warnings about a missed target at a shallower depth, and about replies cut off."""
    if dips := [
        str(p.depth)
        for p in frontier.probes
        if p.finding == "fails" and p.depth < frontier.at_least
    ]:
        yield f"Warning: it misses the target at depth {listed(dips)}, though it meets it deeper."
    if frontier.depth is not None and frontier.cut_off:
        yield (
            f"At depth {frontier.depth + 1}, {counted(frontier.cut_off, 'attempt')} looped, or hit "
            "the token cap or the context. Look at them: a loop is a failure, but a reply that was "
            "on its way needs a higher --max-tokens."
        )
