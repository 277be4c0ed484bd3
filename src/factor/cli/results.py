"""Prints a run's result, and says how the run went."""

from collections import Counter
from typing import TYPE_CHECKING

from factor.cli.flags import print_json, say
from factor.report.terminal_text import counted, dollars, percent, write

if TYPE_CHECKING:
    from factor.api.result import Result


def print_result(result: "Result", *, as_json: bool) -> None:
    from factor.report.terminal_table import results_lines

    if as_json:
        print_json(result.to_dict())
    else:
        write(results_lines(result))


def say_how_it_went(result: "Result") -> None:
    from factor.records import add_costs

    sent = sum(row.calls_sent for row in result.totals)
    spent = add_costs(row.spent for row in result.totals)
    cost = ", at an unknown cost" if spent is None else f", for {dollars(spent)}" * (spent > 0)
    took = f"{counted(sent, 'call')} sent in {result.record.seconds or 0:.1f} s{cost}"
    say(f"Run {result.run}: {took}. To look inside: factor show {result.run}", "dim")
    if not result.complete:
        errors = Counter(each.reason for each in result.attempts() if each.outcome == "error")
        for reason, count in errors.most_common(3):
            say(f"{counted(count, 'attempt')} not scored: {reason}", "red")
        say("The run is incomplete. The same command again fills the holes.", "red")


def meets_target(result: "Result", metric: str, target: float) -> bool:
    """Whether every row reaches the target. A row that lacks the metric does not."""
    misses = [row for row in result.rows if (getattr(row, metric) or 0) < target - 1e-12]
    for row in misses:
        score = percent(getattr(row, metric), 1000)
        where = f"{row.agent} on {row.model} at depth {row.depth}"
        say(f"Under the target of {target * 100:g}%: {where}, with {metric} {score}.", "red")
    return not misses
