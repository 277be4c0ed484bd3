"""`factor compare`."""

from typing import Annotated, Literal

import typer

import factor
from factor.cli import flags
from factor.cli.flags import flag
from factor.report.terminal_text import write

OnlyAgents = Annotated[list[str] | None, flag("Only these agents, in this order.", "NAME")]
OnlyModels = Annotated[list[str] | None, flag("Only these models, in this order.", "LABEL")]
OnlyDepths = Annotated[str | None, flag("Only these depths: 3, 2-6 or 2,4,8.", "D")]


def register(app: typer.Typer) -> None:
    app.command()(compare)


def compare(
    runs: flags.RunsArgument,
    metric: Annotated[
        Literal["accuracy", "valid_proofs"] | None, flag("Default: both; with --margin, accuracy.")
    ] = None,
    margin: Annotated[
        float | None,
        flag("Is the later side worse by more than this share, such as 0.02? If so, exit 1.", "X"),
    ] = None,
    agent: OnlyAgents = None,
    model: OnlyModels = None,
    depth: OnlyDepths = None,
    all_pairs: Annotated[
        bool, flag("Pair every side with every other, not like with like.", None, "--all-pairs")
    ] = False,
    db: flags.Db = None,
    as_json: flags.Json = False,
) -> None:
    """Compare runs, models or agents, paired on the problems they share.

    With one run, its agents and models are compared with one another. With several, each side is
    compared with its like in the other runs.
    """
    from factor.report.terminal_comparison import comparison_lines

    found = factor.compare(
        runs,
        metric=metric,
        margin=margin,
        agent=agent,
        model=model,
        depth=depth,
        all_pairs=all_pairs,
        db=db,
    )
    if as_json:
        flags.print_json(found.to_dict())
        for notice in found.notices:
            flags.say(notice, "yellow")
    else:
        parts = (found.entrants, found.comparisons, found.differences, margin, found.notices)
        write(comparison_lines(*parts))
    is_worse = any(each.depth is None and each.verdict == "worse" for each in found.comparisons)
    if is_worse or not found.comparisons or not found.complete:
        raise typer.Exit(1)
