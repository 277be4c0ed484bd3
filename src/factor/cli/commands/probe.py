"""`factor probe`."""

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
from factor.text import counted


def probe(
    run: shared.RunArgument = "latest",
    seed: Annotated[int, flag("Chooses where each proof is changed. Default: 0.", "N")] = 0,
    max_cost: shared.MaxCost = None,
    db: shared.Db = None,
    as_json: shared.Json = False,
) -> None:
    """Test whether a model's answers depend on its working.

    Each proof of a run is handed back to its model twice, to be continued: once cut short, and once
    with a wrong step planted in it.
    """
    result = factor.probe(run, seed=seed, max_cost=max_cost, db=db, progress=True)
    print_result(result, as_json=as_json)
    say(f"Probed run {result.run}: {counted(result.calls_sent, 'call')} sent.", "dim")
    if not result.complete:
        say_incomplete("probe")
        raise typer.Exit(1)
