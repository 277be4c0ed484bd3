"""Defines the `factor frontier` command."""

from typing import Annotated, Any

import typer

import factor
from factor.cli import options as shared
from factor.cli.model_options import with_model_options
from factor.cli.options import AGENT_OPTIONS, flag, metric_flag, with_options
from factor.cli.output import print_result, say_how_it_went
from factor.records import Model


@with_model_options
@with_options(AGENT_OPTIONS, without=("repeats",))
def frontier(
    *,
    task: shared.TaskArgument,
    target: Annotated[
        float, flag("The score that an agent must reach. Default: 0.9, for 90%.", "X")
    ] = 0.9,
    metric: Annotated[
        str | None, metric_flag("Default: valid_proofs, or accuracy if an agent shows no working.")
    ] = None,
    max_depth: Annotated[
        int | None, flag("Default: 16, or less where problems pass 1,000 operations.", "D")
    ] = None,
    n: Annotated[int, flag("The most problems at a depth. Default: 160.", "N", "--n", "-n")] = 160,
    options: dict[str, Any],
    as_json: shared.Json = False,
    models: list[Model],
) -> None:
    """Find the greatest depth at which each agent reaches a target score.

    The search asks ten problems at a few depths, and then more at the depths where the score is
    near the target. The default agents are multistep and recursive. With --metric accuracy, they
    are the default agents of `factor run`.
    """
    options |= {"model": models, "progress": True}
    result = factor.frontier(
        task, target=target, metric=metric, max_depth=max_depth, n=n, **options
    )
    print_result(result, as_json=as_json)
    say_how_it_went(result)
    if not result.complete:
        raise typer.Exit(1)
