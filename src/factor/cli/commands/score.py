"""Defines the `factor score` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

import factor
from factor.cli import options as shared
from factor.cli.options import flag, flag_for
from factor.cli.output import (
    print_result,
    say,
    say_notices,
)
from factor.report.terminal.lines import write
from factor.text import counted


@shared.with_options(shared.FILE_OPTIONS)
def score(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Each counts as one agent; - is stdin.")
    ],
    task: Annotated[str | None, flag("Default: found from the problems.", "NAME")] = None,
    model: Annotated[str | None, flag("Who wrote the replies, for the tables.", "NAME")] = None,
    reply_field: Annotated[str | None, flag("The field that holds the reply.", "NAME")] = None,
    steps_field: Annotated[str | None, flag("The field that lists the steps.", "NAME")] = None,
    *,
    options: dict[str, Any],
    name: Annotated[str | None, flag_for("name")] = None,
    db: shared.Db = None,
    as_json: shared.Json = False,
) -> None:
    """Check replies that were recorded elsewhere, and store them as a run.

    A file is CSV, TSV, JSON, JSON Lines, xlsx, Parquet or Arrow, or a log of lm-eval, Inspect AI
    or Reasoning Gym. Fields are found by their usual names. Two files get a paired comparison.
    """
    from factor.report.terminal.comparison import paired_lines

    result = factor.score(
        files,
        task=task,
        model=model,
        reply_field=reply_field,
        steps_field=steps_field,
        db=db,
        name=name,
        **options,
    )
    say_notices(result.record.plan.notices)
    print_result(result, as_json=as_json)
    if not as_json and len(result.totals) > 1:
        write(paired_lines(result.run, result.comparisons))
    scored = counted(
        sum(row.n + row.outcomes["unscored"] for row in result.totals), "reply", "replies"
    )
    say(f"Run {result.run}: {scored}. To look inside: factor show {result.run}", "dim")
    if failed := sum(row.outcomes["error"] for row in result.totals):
        say(f"Incomplete: {counted(failed, 'call')} had failed, and cannot be scored.", "red")
        raise typer.Exit(1)
