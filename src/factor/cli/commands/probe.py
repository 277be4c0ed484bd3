"""`factor probe`."""

from typing import Annotated

import typer

import factor
from factor.cli import flags
from factor.report.terminal_text import counted, write


def register(app: typer.Typer) -> None:
    app.command()(probe)


def probe(
    run: flags.RunArgument = "latest",
    seed: Annotated[int, flags.flag("Chooses where to cut and plant. Default: 0.", "N")] = 0,
    max_cost: flags.MaxCost = None,
    db: flags.Db = None,
    as_json: flags.Json = False,
) -> None:
    """Test whether a model's answers depend on its working.

    Each stored proof is cut short, and has one wrong step planted in it. The model goes on.
    """
    from factor.report.terminal_probe import probe_lines

    result = factor.probe(run, seed=seed, max_cost=max_cost, db=db, progress=True)
    if as_json:
        flags.print_json(result.to_dict())
    else:
        write(probe_lines(result.rows))
    flags.say(f"Probed run {result.run}: {counted(result.calls_sent, 'call')} sent.", "dim")
    if not result.complete:
        flags.say("The probe is incomplete. The same command again fills the holes.", "red")
        raise typer.Exit(1)
