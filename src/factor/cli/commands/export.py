"""Defines the `factor export` command."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import factor
from factor.cli import options as shared
from factor.cli.options import flag
from factor.cli.output import (
    say,
)
from factor.errors import FactorError
from factor.text import counted


def export(
    run: shared.RunArgument = "latest",
    kind: Annotated[
        Literal["jsonl", "csv", "tsv", "steps", "calls", "config", "bundle"] | None,
        flag("Default: as the file's suffix says, or jsonl.", None, "--format"),
    ] = None,
    output: Annotated[
        Path | None, flag("Default: standard output.", "FILE", "--output", "-o")
    ] = None,
    db: shared.Db = None,
    with_documents: Annotated[
        bool,
        flag(
            "Put all of an `ask`'s documents in its bundle, and not only what was shown.",
            None,
            "--with-documents",
        ),
    ] = False,
) -> None:
    """Export a run's attempts, or the whole run as one file.

    The formats jsonl, csv and tsv have one attempt per row, in problem order. The format steps has
    each proof with a label for every step, for training. The format calls has each call's prompt
    and reply. The format config is a file with which `factor run --config` repeats the run. The
    format bundle is a file that `factor replay FILE` can replay on any machine.
    """
    from factor.api.export import format_for

    if kind == "bundle" and output is None and sys.stdout.isatty():
        raise FactorError("A bundle is not text. Name a file, as in -o mine.bundle.")
    count = factor.export(run, output, format=kind, db=db, with_documents=with_documents)
    if output is not None:
        what = counted(count, "call" if kind == "calls" else "attempt")
        if format_for(output, kind) == "config":
            what = f"the settings of {what}"
        say(f"Wrote {what} to {output}.", "dim")
    if kind == "steps" and not count:
        say("No attempt of this run has working, so there are no steps to label.", "yellow")
