"""Prints results to standard output, and status messages to standard error."""

import json
import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING

from factor.records import Attempt, Notice, add_costs
from factor.report.formats import dollars
from factor.report.terminal.lines import (
    Line,
    Printable,
    Style,
    make_console,
    notice_lines,
    wrapped,
    write,
    write_result,
)
from factor.runner.budget import CAP_REACHED
from factor.text import counted

if TYPE_CHECKING:
    from factor.report.result import Result

NOT_REACHED = "The run ended before it reached this problem."


def print_json(data: object) -> None:
    """Print the data to standard output as indented JSON."""
    print(json.dumps(data, indent=2))


def print_result(result: Printable, *, as_json: bool) -> None:
    """Print a result to standard output, as JSON or as formatted text."""
    if as_json:
        print_json(result.to_dict())
    else:
        write_result(result)


def print_attempts(result: "Result", attempts: list[Attempt], *, as_json: bool) -> None:
    """Print attempts with their calls and verdicts, as JSON or as formatted text."""
    if as_json:
        records = [asdict(attempt) for attempt in attempts]
        for record, attempt in zip(records, attempts, strict=True):
            record["problem"]["label"] = attempt.problem.label
        print_json({"run": result.run, "attempts": records})
    elif attempts:
        from factor.report.corrections import with_right_equations
        from factor.report.terminal.traces import attempts_lines
        from factor.runner.stored import task_if_known

        task = task_if_known(result.record)
        corrected = (with_right_equations(task, each) for each in attempts)
        write(attempts_lines(corrected, result.record.plan))
    else:
        say(NOT_REACHED)


def say(text: str, style: Style = "") -> None:
    """Print a status message to standard error, wrapping long lines."""
    say_lines(wrapped(text, style))


def say_lines(lines: Iterable[Line]) -> None:
    """Print formatted lines to standard error."""
    write(lines, make_console(stderr=True))


def say_notices(notices: Iterable[Notice]) -> None:
    """Print notices and warnings to standard error."""
    say_lines(notice_lines(notices))


def say_incomplete(what: str) -> None:
    """Tell the user that the run or probe (`what`) is incomplete, and how to retry it."""
    say(f"The {what} is incomplete. Run the same command again to retry the failed calls.", "red")


def say_how_it_went(result: "Result") -> None:
    """Print a run's number of calls, time and cost to standard error.

    If the run is incomplete, also print the commonest errors and how to continue.
    """
    sent = sum(row.calls_sent for row in result.totals)
    took = f"{counted(sent, 'call')} sent in {result.record.seconds or 0:.1f} s"
    spent = add_costs(row.spent for row in result.totals)
    if spent is None:
        took += ", at an unknown cost"
    elif spent:
        took += f", for {dollars(spent)}"
    if lost := sum(row.requests_lost for row in result.totals):
        took += f"; {counted(lost, 'more request')} may have been billed"
    name = shlex.quote(result.record.plan.name or result.run)
    say(f"Run {result.run}: {took}. To look inside: factor show {name}", "dim")
    if not result.complete:
        errors = Counter(each.reason for each in result.attempts() if each.outcome == "error")
        for reason, count in errors.most_common(3):
            say(f"{counted(count, 'attempt')} not scored: {reason}", "red")
        if set(errors) == {CAP_REACHED}:
            say("The run is incomplete. Run the same command again to go on.", "red")
        else:
            say_incomplete("run")
