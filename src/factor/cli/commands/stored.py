"""`factor list`, `factor show` and `factor replay`."""

import sys
import time
from collections.abc import Iterator
from dataclasses import asdict
from itertools import takewhile
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import factor
from factor.cli import flags
from factor.cli.results import print_result
from factor.errors import excerpt
from factor.report.terminal_text import Line, counted, wrapped, write

if TYPE_CHECKING:
    from factor.api.result import Result
    from factor.records import Run

_MOST_PROBLEMS_LISTED = 100
_MOST_FAULTS_NAMED = 10


def register(app: typer.Typer) -> None:
    app.command("list")(list_things)
    app.command()(show)
    app.command()(replay)


def list_things(
    what: Annotated[Literal["runs", "recorded", "tasks", "agents"], typer.Argument()] = "runs",
    db: flags.Db = None,
    as_json: flags.Json = False,
) -> None:
    """List the stored runs, the real runs that come with factor, the tasks, or the agents."""
    if what == "recorded":
        from factor.api.bundle import opened, recorded_runs

        entries = []
        for name, path in recorded_runs().items():
            with opened(path, None) as (_, record):
                entries.append(_run_entry(record) | {"run": name})
        lines = [line for entry in entries for line in _run_lines(entry)]
    elif what == "runs":
        entries = [_run_entry(run) for run in factor.list_runs(db=db)]
        lines = [line for entry in entries for line in _run_lines(entry)]
        if not entries and not as_json:
            flags.say("No runs yet. Make one with: factor run nested --depth 3 --k 10")
            flags.say("Or look at a real one that comes with factor: factor list recorded")
    else:
        from factor.api.extending import descriptions

        described = descriptions(what)
        entries = [{"name": name, "description": text} for name, text in described.items()]
        width = min(max(map(len, described)), 28) + 2
        lines = [
            line
            for name, text in described.items()
            for line in wrapped(text, indent=f"{name} ".ljust(width), hang=" " * width)
            or [Line(name)]
        ]
    if as_json:
        flags.print_json(entries)
    else:
        write(lines)


def show(
    run: flags.RunArgument = "latest",
    problem: Annotated[
        str | None, typer.Argument(metavar="[PROBLEM]", help="Its number from 1, or its id.")
    ] = None,
    db: flags.Db = None,
    as_json: flags.Json = False,
) -> None:
    """Show a run, or every step of its attempts at one problem."""
    result = factor.load(run, db=db)
    if problem is not None:
        print_attempts(result, problem, as_json=as_json)
    elif as_json:
        print_result(result, as_json=True)
    else:
        write(_overview(result))


def replay(run: flags.RunArgument, db: flags.Db = None, as_json: flags.Json = False) -> None:
    """Drive a run again from its stored replies, with no model.

    RUN may also be a bundle made by `factor export --format bundle`.
    """
    from factor.runner.replaying import BY_THE_CHECKER

    result = factor.replay(run, db=db)
    if as_json:
        flags.print_json(result.to_dict() | {"missing": result.missing, "changed": result.changed})
    else:
        print_result(result, as_json=False)
    for heading, faults in (("Missing", result.missing), ("Changed", result.changed)):
        lines = [Line(f"{heading}: {fault}", "red") for fault in faults[:_MOST_FAULTS_NAMED]]
        if len(faults) > len(lines):
            lines.append(Line(f"...and {len(faults) - len(lines):,} more; --json lists them all."))
        write(lines, sys.stderr)
    if any(each.endswith(f"({BY_THE_CHECKER})") for each in result.changed):
        flags.say(
            "An earlier checker judged this run. Its replies are the same, and the table shows "
            "today's verdicts on them. To store those, run the same command again: no stored reply "
            "is paid for twice.",
            "yellow",
        )
    if result.missing or result.changed or not result.complete:
        raise typer.Exit(1)
    attempts = counted(sum(row.n for row in result.totals), "attempt")
    flags.say(f"Replayed run {result.run}: {attempts}, and no verdict has changed.", "dim")


def print_attempts(result: "Result", problem: int | str, *, as_json: bool) -> None:
    from factor.report.terminal_attempts import attempts_lines

    attempts = list(result.attempts(problem))
    if as_json:
        flags.print_json({"run": result.run, "attempts": [asdict(each) for each in attempts]})
    elif attempts:
        write(attempts_lines(attempts, name_models=len(result.record.plan.tested) > 1))
    else:
        flags.say("The run ended before any attempt at this problem did.")


def _overview(result: "Result") -> Iterator[Line]:
    from factor.report.terminal_attempts import problems_lines
    from factor.report.terminal_progress import header_lines
    from factor.report.terminal_table import results_lines, working_lines

    record = result.record
    yield Line(f"Run       {record.id}, {_when(record)}, factor {record.version}, {record.status}")
    yield from header_lines(record.plan)[:-1]
    for label, details in record.served.items():
        facts = ", ".join(f"{name} {value}" for name, value in details.items())
        yield from wrapped(f"{label}: {facts}" * bool(facts), "dim")
    for notice in record.notices:
        yield from wrapped(notice, "dim")
    yield from (Line(), *results_lines(result), Line())
    if working := working_lines(result):
        yield from (*working, Line())
    yield from wrapped(
        "A mark for each attempt, in the table's order: ✓ correct, ✗ wrong, u unparsed, "
        "t truncated, o overflow, r refused, e error.",
        "dim",
    )
    first = takewhile(lambda each: each.position < _MOST_PROBLEMS_LISTED, result.attempts())
    yield from problems_lines(first)
    if (more := sum(record.plan.counts.values()) - _MOST_PROBLEMS_LISTED) > 0:
        yield Line(f"      ...and {more:,} more", "dim")
    yield Line(f"To see the steps of one: factor show {record.id} 1", "dim")


def _when(run: "Run") -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(run.started))


def _run_entry(run: "Run") -> dict[str, Any]:
    plan = run.plan
    return {
        "run": run.id,
        "started": _when(run),
        "kind": run.kind,
        "status": run.status,
        "task": plan.task,
        "depths": list(plan.counts),
        "problems": sum(plan.counts.values()),
        "models": plan.tested,
        "agents": [agent.name for agent in plan.agents],
    }


def _run_lines(entry: dict[str, Any]) -> list[Line]:
    depths = excerpt(",".join(map(str, entry["depths"])), 16)
    what = f"{entry['task']}, depth {depths}, {counted(entry['problems'], 'problem')}"
    status = {"done": "", "running": "  (running, or killed)"}.get(entry["status"])
    status = f"  ({entry['status']})" if status is None else status
    who = f"{', '.join(entry['agents'])} on {', '.join(entry['models'])}"
    first = Line(f"{entry['run']}  {entry['started']}  {what}{status}")
    return [first, *wrapped(who, "dim", indent=" " * 10)]
