"""Defines the `factor compare` command."""

from typing import Annotated

import typer

import factor
from factor.cli import options as shared
from factor.cli.options import flag, metric_flag
from factor.cli.output import (
    print_result,
    say_notices,
)


def compare(
    runs: shared.RunsArgument,
    metric: Annotated[str | None, metric_flag("Default: all; with --margin, accuracy.")] = None,
    margin: Annotated[
        float | None,
        flag("Exit 1 if the later of a pair is worse by more than this, such as 0.02.", "X"),
    ] = None,
    baseline: Annotated[
        str | None, flag("The model, agent or run that the others are held against.", "LABEL")
    ] = None,
    strict: Annotated[
        bool,
        flag(
            "With --margin: exit 1 on an undecided verdict too. Default: on.",
            None,
            "--strict/--no-strict",
        ),
    ] = True,
    agent: shared.OnlyAgents = None,
    model: shared.OnlyModels = None,
    depth: shared.OnlyDepths = None,
    all_pairs: Annotated[
        bool, flag("Compare every model and agent with every other.", None, "--all-pairs")
    ] = False,
    db: shared.Db = None,
    as_json: shared.Json = False,
) -> None:
    """Compare runs, models or agents, paired on the problems they share.

    With one run, its agents and models are compared with one another. With several, each model and
    agent is compared with the same one in the other runs.
    """
    found = factor.compare(
        runs,
        metric=metric,
        margin=margin,
        agent=agent,
        model=model,
        depth=depth,
        all_pairs=all_pairs,
        baseline=baseline,
        strict=strict,
        db=db,
    )
    print_result(found, as_json=as_json)
    if as_json:
        say_notices(found.notices)
    if not found.passed:
        raise typer.Exit(1)
