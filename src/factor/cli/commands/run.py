"""Defines the `factor run`, `factor solve` and `factor ask` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import factor
from factor.cli import options as shared
from factor.cli.model_options import MODEL_OPTIONS, with_model_options
from factor.cli.options import (
    AGENT_OPTIONS,
    declared_options,
    flag,
    flag_for,
    metric_flag,
    with_options,
)
from factor.cli.output import (
    print_attempts,
    print_json,
    print_result,
    say,
    say_how_it_went,
)
from factor.errors import FactorError
from factor.options.declared import FLAGS
from factor.options.model_flags import models_of
from factor.records import Model
from factor.report.formats import percent
from factor.report.terminal.lines import write
from factor.results.metrics import Metric, compared_metric

if TYPE_CHECKING:
    from factor.report.result import Result
    from factor.results.forecast import Forecast

DryRun = Annotated[
    bool, flag("Show the prompts, calls, tokens and price; send nothing.", None, "--dry-run")
]


@with_options(MODEL_OPTIONS, into="model_flags")
@with_options(declared_options("depth", "n", "agent", "k", *FLAGS))
def run(
    *,
    task: Annotated[str | None, typer.Argument(metavar="TASK", help=shared.TASK_HELP)] = None,
    options: dict[str, Any],
    dry_run: DryRun = False,
    fail_under: Annotated[
        float | None, flag("Exit 1 if any row scores less than this, such as 0.9 for 90%.", "X")
    ] = None,
    metric: Annotated[
        str | None, metric_flag("The score for --fail-under. Default: accuracy.")
    ] = None,
    as_json: shared.Json = False,
    model_flags: dict[str, Any],
) -> None:
    """Ask a model generated problems in several ways, and check every step.

    Each way of asking is an agent. The default agents are direct (the answer alone), direct-padded
    (the answer after filler tokens), multistep (chain of thought) and recursive (one operation per
    call). For the task `questions` they are direct, multistep, least-to-most and factored.
    """
    from factor.options.config import read_config

    filed = read_config(options.get("config"))
    if (task := task or filed.task) is None:
        raise FactorError("Name a task, as in `factor run nested`, or set `task` in a --config.")
    as_json = as_json or filed.command.get("json", False)
    fail_under = filed.command.get("fail_under") if fail_under is None else fail_under
    if fail_under is not None and not 0 <= fail_under <= 1:
        raise FactorError(f"--fail-under takes a share from 0 to 1, not {fail_under:g}.")
    gate = compared_metric(metric or filed.command.get("metric", "accuracy"))
    models = models_of(model_flags, filed.model_flags)
    options |= {"model": models, "progress": True}
    if fail_under is not None and not filed.options.get("fresh"):
        options.setdefault("fresh", "unpinned")  # a server may have gone bad under the same name
    if dry_run or filed.command.get("dry_run"):
        _print_forecast(factor.dry_run(task, **options), as_json=as_json)
        return
    result = factor.run(task, **options)
    print_result(result, as_json=as_json)
    say_how_it_went(result)
    is_good_enough = fail_under is None or _meets_target(result, gate, fail_under)
    if not (result.complete and is_good_enough):
        raise typer.Exit(1)


def _print_forecast(forecast: "Forecast", *, as_json: bool) -> None:
    """Print a dry run's estimate of prompts, calls, tokens and price, as JSON or as text."""
    from factor.report.terminal.dry_run import forecast_lines

    if as_json:
        print_json(forecast.to_dict())
    else:
        write(forecast_lines(forecast))


def _meets_target(result: "Result", metric: Metric, target: float) -> bool:
    """Return whether every row of results reaches the target, and print each row that does not.

    A row that lacks the metric counts as scoring 0.
    """
    from factor.report.columns import depth_rows

    rows = depth_rows(result.systems)
    misses = [each for each in rows if (getattr(each.row, metric.name) or 0) < target - 1e-12]
    for system, row in misses:
        place = result.record.plan.depth_name(row.depth)
        where = f"{system.agent.name} on {row.model}{place and f' at {place}'}"
        score = f"{metric.title.lower()} {percent(getattr(row, metric.name), 1)}"
        say(f"Under the target of {target * 100:g}%: {where}, with {score}.", "red")
    return not misses


@with_model_options
@with_options(AGENT_OPTIONS, without=("repeats", "shot_seed", "examples"))
def solve(
    *,
    expression: shared.ExpressionArgument,
    task: shared.TaskFlag = "nested",
    options: dict[str, Any],
    as_json: shared.Json = False,
    models: list[Model],
) -> None:
    """Solve one problem, and show its calls with their verdicts.

    By default the agent is recursive.
    """
    shared.refuse_unknown_flags([expression])
    result = factor.solve(expression, task, model=models, progress=True, **options)
    print_attempts(result, list(result.attempts()), as_json=as_json)
    if not result.complete:
        raise typer.Exit(1)


@with_model_options
@with_options(AGENT_OPTIONS, without=("repeats", "shot_seed", "shot_depth"))
def ask(
    *,
    question: Annotated[str, typer.Argument(help="In English, in quotes; - is stdin.")],
    document: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A file or a folder that it is about. Repeatable."),
    ] = None,
    encoding: Annotated[str | None, flag_for("encoding")] = None,
    options: dict[str, Any],
    dry_run: DryRun = False,
    as_json: shared.Json = False,
    models: list[Model],
) -> None:
    """Answer one question in English, and show the reasoning steps, sources and cost.

    The default agent is equations: the model names quantities and writes equations between them,
    and factor looks up the numbers and computes the answer. The exit code is 1 if the answer is
    disputed, is not found, or fails a check.
    """
    if question == "-":
        from factor.decoding import decode
        from factor.importers.text import read_bytes

        question, _ = decode(Path("-"), read_bytes(Path("-")))
    options |= {"model": models, "progress": True, "encoding": encoding}
    if dry_run:
        from factor.api.ask import forecast_ask

        _print_forecast(forecast_ask(question, document, **options), as_json=as_json)
        return
    asked = factor.ask(question, document=document, **options)
    print_result(asked, as_json=as_json)
    say(f"To see every reply: factor show {asked.run} 1", "dim")
    if asked.status not in ("checked", "unchecked"):
        raise typer.Exit(1)
