"""Defines the `factor report` command."""

from typing import Annotated

import factor
from factor.cli import options as shared
from factor.cli.options import flag
from factor.cli.output import (
    say,
)


def report(
    runs: shared.RunsArgument,
    output: Annotated[
        str, flag("A file, or a folder. Default: report.html.", "FILE", "--output", "-o")
    ] = "report.html",
    only: Annotated[
        str | None, flag("The plot or table, such as valid-proofs or departures.", "NAME")
    ] = None,
    agent: shared.OnlyAgents = None,
    model: shared.OnlyModels = None,
    depth: shared.OnlyDepths = None,
    db: shared.Db = None,
) -> None:
    """Write a report as one HTML file that works offline.

    With -o FILE.png, .svg or .pdf, write one plot instead. With -o FILE.md, .csv or .tex, write one
    table. With -o FOLDER/, write the report and every plot and table in every format.
    """
    paths = factor.write_report(
        runs, output, only=only, agent=agent, model=model, depth=depth, db=db
    )
    beside = f", and {len(paths) - 1} files of plots and tables beside it" if paths[1:] else ""
    say(f"Wrote {paths[0]}{beside}.", "dim")
