"""Defines the `factor show` and `factor replay` commands."""

from collections.abc import Iterator
from itertools import takewhile
from typing import TYPE_CHECKING, Annotated

import typer

import factor
from factor.cli import options as shared
from factor.cli.output import (
    NOT_REACHED,
    print_attempts,
    print_json,
    print_result,
    say,
    say_lines,
    say_notices,
)
from factor.errors import FactorError
from factor.records import Attempt
from factor.report.facts import server_facts, started
from factor.report.terminal.lines import Line, notice_lines, wrapped, write
from factor.text import counted

if TYPE_CHECKING:
    from factor.report.result import Result

_MOST_PROBLEMS_LISTED = 100
_MOST_FAULTS_NAMED = 10


def show(
    run: shared.RunArgument = "latest",
    problem: Annotated[
        str | None, typer.Argument(metavar="[PROBLEM]", help="Its number from 1, or its id.")
    ] = None,
    prompts: Annotated[
        bool,
        shared.flag(
            "Print each call at that problem: all that was sent, and received.", None, "--prompts"
        ),
    ] = False,
    agent: Annotated[
        list[str] | None, shared.flag("At that problem, only these agents.", "NAME")
    ] = None,
    model: Annotated[
        list[str] | None, shared.flag("At that problem, only these models.", "LABEL")
    ] = None,
    db: shared.Db = None,
    as_json: shared.Json = False,
) -> None:
    """Show a run, or every step of its attempts at one problem."""
    if problem is None and (prompts or agent or model):
        flag = "--prompts" if prompts else "--agent" if agent else "--model"
        raise FactorError(f"{flag} needs a problem, as in: factor show {run} 1 {flag}")
    result = factor.load(run, db=db)
    if problem is not None:
        from factor.results.systems import chosen_systems

        systems = chosen_systems([result.systems], model or [], agent or [])
        wanted = {(each.model, each.agent.name) for each in systems}
        attempts = [each for each in result.attempts(problem) if (each.model, each.agent) in wanted]
        (_print_calls if prompts else print_attempts)(result, attempts, as_json=as_json)
    elif as_json:
        print_result(result, as_json=True)
    else:
        write(_overview(result))


def replay(run: shared.RunArgument, db: shared.Db = None, as_json: shared.Json = False) -> None:
    """Repeat a run from its stored replies, with no model.

    RUN may also be a bundle made by `factor export --format bundle`.
    """
    result = factor.replay(run, db=db)
    if as_json:
        print_json(result.to_dict() | {"missing": result.missing, "changed": result.changed})
    else:
        print_result(result, as_json=False)
    for heading, faults in (("Missing", result.missing), ("Changed", result.changed)):
        lines = [Line(f"{heading}: {fault}", "red") for fault in faults[:_MOST_FAULTS_NAMED]]
        if len(faults) > len(lines):
            lines.append(Line(f"...and {len(faults) - len(lines):,} more; --json lists them all."))
        say_lines(lines)
    if any(each.kind == "checker changed" for each in result.changed):
        say(
            "An earlier checker judged this run. Its replies are the same, and the table shows "
            "today's verdicts on them. To store those, repeat the command that made the run: "
            "cached replies cost nothing.",
            "yellow",
        )
    if result.missing or result.changed or not result.complete:
        raise typer.Exit(1)
    say_notices(each for each in result.record.notices if each.kind == "not driven")
    attempts = counted(sum(sum(row.outcomes.values()) for row in result.totals), "attempt")
    say(f"Replayed run {result.run}: {attempts}, and no verdict has changed.", "dim")


def _print_calls(result: "Result", attempts: list[Attempt], *, as_json: bool) -> None:
    """Print the full prompt and reply of every call in these attempts, as JSON or as text."""
    from factor.report.exchanges import Exchanges
    from factor.report.exports import call_records
    from factor.report.terminal.prompts import prompts_lines
    from factor.store.bundle import open_store

    with open_store(result.db) as store:
        exchanges = Exchanges(store, result.record)
        if as_json:
            calls = list(call_records(result.record, attempts, exchanges))
            print_json({"run": result.run, "calls": calls})
        else:
            write(prompts_lines(attempts, exchanges))
    if not attempts:
        say(NOT_REACHED)


def _overview(result: "Result") -> Iterator[Line]:
    """Yield the lines of `factor show`: a run's settings, results, and outcomes by problem."""
    from factor.report.columns import outcomes_of
    from factor.report.terminal.progress import header_lines
    from factor.report.terminal.run import other_metrics_lines, results_lines
    from factor.report.terminal.traces import problems_lines

    record = result.record
    yield Line(
        f"Run       {record.id}, {started(record)}, factor {record.version}, {record.status}"
    )
    yield from header_lines(record.plan)
    for label, facts in server_facts(record):
        yield from wrapped(f"{label}: {facts}", "dim")
    yield from notice_lines(record.notices)
    yield from (Line(), *results_lines(result), Line(), *other_metrics_lines(result))
    marks = ", ".join(
        f"{each.mark} {outcome}" for outcome, each in outcomes_of(result.systems).items()
    )
    yield from wrapped(f"A mark for each attempt, in the table's order: {marks}.", "dim")
    first = takewhile(lambda each: each.position < _MOST_PROBLEMS_LISTED, result.attempts())
    yield from problems_lines(first, [(each.model, each.agent.name) for each in result.systems])
    if (more := sum(record.plan.counts.values()) - _MOST_PROBLEMS_LISTED) > 0:
        yield Line(f"      ...and {more:,} more", "dim")
    yield Line(f"To see the steps of one: factor show {record.id} 1", "dim")
