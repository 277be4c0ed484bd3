"""`factor run` and `factor solve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import factor
from factor.cli import flags
from factor.cli.flags import flag
from factor.cli.model_flags import with_model_flags
from factor.cli.results import meets_target, print_result, say_how_it_went
from factor.errors import FactorError
from factor.report.terminal_text import write

if TYPE_CHECKING:
    from factor.api.options import RunOptions
    from factor.records import Model


def register(app: typer.Typer) -> None:
    app.command()(run)
    app.command(context_settings=flags.TAKES_EXPRESSIONS)(solve)


@with_model_flags
def run(
    models: "list[Model]",
    task: flags.TaskArgument,
    depth: Annotated[str | None, flag("3, 2-6 or 2,4,8. Default: 3.", "D")] = None,
    k: flags.Examples = None,
    n: Annotated[int | None, flag("Problems per depth. Default: 20.", "N", "--n", "-n")] = None,
    agent: flags.Agents = None,
    seed: flags.Seed = 0,
    shot_seed: Annotated[
        str | None, flag("Chooses the examples: 0, or 0-4 for five sets. Default: --seed.", "S")
    ] = None,
    shot_depth: flags.ShotDepth = None,
    repeats: Annotated[int, flag("Times to ask each problem. Default: 1.", "N")] = 1,
    temperature: flags.Temperature = None,
    max_tokens: flags.MaxTokens = None,
    min_length: flags.MinLength = None,
    max_length: flags.MaxLength = None,
    file: Annotated[Path | None, flag("Take the problems from a file.", "FILE", "--input")] = None,
    problem_field: flags.ProblemField = None,
    label_field: flags.LabelField = None,
    skip_bad: flags.SkipBad = False,
    fresh: flags.Fresh = False,
    dry_run: Annotated[
        bool, flag("Show the prompts, calls, tokens and price; send nothing.", None, "--dry-run")
    ] = False,
    max_cost: flags.MaxCost = None,
    fail_under: Annotated[
        float | None, flag("Exit 1 if any row scores less than this share, such as 0.9.", "X")
    ] = None,
    metric: Annotated[
        Literal["accuracy", "valid_proofs"], flag("The score for --fail-under. Default: accuracy.")
    ] = "accuracy",
    db: flags.Db = None,
    as_json: flags.Json = False,
) -> None:
    """Run agents on a task, and check every step.

    By default the agents are direct, direct-padded, multistep and recursive.
    """
    if fail_under is not None and not 0 <= fail_under <= 1:
        raise FactorError(f"--fail-under takes a share from 0 to 1, not {fail_under:g}.")
    options: RunOptions = {
        "depth": depth,
        "k": k,
        "n": n,
        "agent": agent,
        "model": models,
        "seed": seed,
        "shot_seed": shot_seed,
        "shot_depth": shot_depth,
        "repeats": repeats,
        "temperature": temperature,
        "max_tokens": max_tokens,
        "min_length": min_length,
        "max_length": max_length,
        "input": file,
        "problem_field": problem_field,
        "label_field": label_field,
        "skip_bad": skip_bad,
        "fresh": fresh,
        "max_cost": max_cost,
        "db": db,
        "progress": True,
    }
    if dry_run:
        from factor.report.terminal_table import forecast_lines

        forecast = factor.dry_run(task, **options)
        if as_json:
            flags.print_json(forecast.to_dict())
        else:
            write(forecast_lines(forecast))
        return
    result = factor.run(task, **options)
    print_result(result, as_json=as_json)
    say_how_it_went(result)
    is_good_enough = fail_under is None or meets_target(result, metric, fail_under)
    if not (result.complete and is_good_enough):
        raise typer.Exit(1)


@with_model_flags
def solve(
    models: "list[Model]",
    expression: Annotated[str, typer.Argument(metavar="EXPR", help="Such as '~(1+(0*~1))'.")],
    task: flags.TaskFlag = "nested",
    agent: flags.Agents = None,
    k: flags.Examples = None,
    seed: flags.Seed = 0,
    shot_depth: flags.ShotDepth = None,
    temperature: flags.Temperature = None,
    max_tokens: flags.MaxTokens = None,
    fresh: flags.Fresh = False,
    max_cost: flags.MaxCost = None,
    db: flags.Db = None,
    as_json: flags.Json = False,
) -> None:
    """Solve one problem, and show its calls with their verdicts.

    By default the agent is recursive.
    """
    from factor.cli.commands.stored import print_attempts

    flags.refuse_unknown_flags([expression])
    result = factor.solve(
        expression,
        task,
        agent=agent,
        model=models,
        k=k,
        seed=seed,
        shot_depth=shot_depth,
        temperature=temperature,
        max_tokens=max_tokens,
        fresh=fresh,
        max_cost=max_cost,
        db=db,
        progress=True,
    )
    print_attempts(result, 1, as_json=as_json)
    if not result.complete:
        raise typer.Exit(1)
