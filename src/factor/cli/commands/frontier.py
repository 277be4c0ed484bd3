"""`factor frontier`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

import factor
from factor.cli import flags
from factor.cli.flags import flag
from factor.cli.model_flags import with_model_flags
from factor.cli.results import say_how_it_went
from factor.report.terminal_text import write

if TYPE_CHECKING:
    from factor.records import Model


def register(app: typer.Typer) -> None:
    app.command()(frontier)


@with_model_flags
def frontier(
    models: "list[Model]",
    task: flags.TaskArgument,
    target: Annotated[float, flag("The share to hold. Default: 0.9.", "X")] = 0.9,
    metric: Annotated[
        Literal["accuracy", "valid_proofs"] | None,
        flag("Default: valid_proofs, or accuracy if an agent shows no working."),
    ] = None,
    max_depth: Annotated[
        int | None, flag("Default: 16, or less where problems pass 1,000 operations.", "D")
    ] = None,
    n: Annotated[int, flag("The most problems at a depth. Default: 160.", "N", "--n", "-n")] = 160,
    agent: flags.Agents = None,
    k: flags.Examples = None,
    seed: flags.Seed = 0,
    shot_seed: Annotated[int | None, flag("Chooses the examples. Default: --seed.", "S")] = None,
    shot_depth: flags.ShotDepth = None,
    temperature: flags.Temperature = None,
    max_tokens: flags.MaxTokens = None,
    fresh: flags.Fresh = False,
    max_cost: flags.MaxCost = None,
    db: flags.Db = None,
    as_json: flags.Json = False,
) -> None:
    """Find the greatest depth at which each agent holds a target.

    It asks ten problems at a few depths, and more only beside the crossing. By default the agents
    are multistep and recursive; with --metric accuracy, those of `factor run`.
    """
    from factor.report.terminal_frontier import frontier_lines

    result = factor.frontier(
        task,
        target=target,
        metric=metric,
        max_depth=max_depth,
        n=n,
        model=models,
        agent=agent,
        k=k,
        seed=seed,
        shot_seed=shot_seed,
        shot_depth=shot_depth,
        temperature=temperature,
        max_tokens=max_tokens,
        fresh=fresh,
        max_cost=max_cost,
        db=db,
        progress=True,
    )
    if as_json:
        flags.print_json(result.to_dict())
    else:
        write(frontier_lines(result.record.plan, result.frontiers))
    say_how_it_went(result)
    if not result.complete:
        raise typer.Exit(1)
