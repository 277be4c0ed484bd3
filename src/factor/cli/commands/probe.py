"""Defines the `factor probe` command."""

from pathlib import Path
from typing import Annotated

import typer

import factor
from factor.cli import options as shared
from factor.cli.options import flag
from factor.cli.output import (
    print_result,
    say,
    say_incomplete,
)
from factor.errors import FactorError
from factor.report.saving import saving
from factor.text import counted


def probe(
    run: shared.RunArgument = "latest",
    seed: Annotated[int, flag("Chooses where each proof is changed. Default: 0.", "N")] = 0,
    error_rate: Annotated[
        str | None,
        flag("Instead, judge the next step after this share of wrong ones: 0,0.25,0.5.", "RATES"),
    ] = None,
    plot: Annotated[
        Path | None, flag("Draw the error rates, or else cut thinking: .png, .svg or .pdf.", "FILE")
    ] = None,
    max_cost: shared.MaxCost = None,
    db: shared.Db = None,
    as_json: shared.Json = False,
) -> None:
    """Test whether a model's answers depend on the reasoning steps that it writes.

    Each proof in a run is given back to its model twice, to be continued: once cut short, and once
    with a wrong step planted in it. A model's thinking also gets a planted error, and is cut at
    several points.

    With --error-rate, the command instead tests whether earlier errors cause later ones.
    """
    if plot is not None and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise FactorError(f"Cannot tell what to draw to {plot}. End it in .png, .svg or .pdf.")
    result = factor.probe(
        run, seed=seed, max_cost=max_cost, db=db, progress=True, error_rate=error_rate
    )
    print_result(result, as_json=as_json)
    say(f"Probed run {result.run}: {counted(result.calls_sent, 'call')} sent.", "dim")
    if plot is not None:
        figure = result.plot()
        with saving(plot) as out:
            figure.savefig(out, format=plot.suffix[1:].lower(), dpi=200)
    if not result.complete:
        say_incomplete("probe")
        raise typer.Exit(1)
