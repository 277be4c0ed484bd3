"""Defines the `factor study` command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import factor
from factor.cli import options as shared
from factor.cli.model_options import with_model_options
from factor.cli.options import flag
from factor.cli.output import (
    print_json,
    print_result,
    say,
)
from factor.errors import ServiceError
from factor.records import Model
from factor.report.terminal.lines import Line, write


@with_model_options
def study(
    *,
    context_: typer.Context,
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Leave it out to list the studies.")
    ] = None,
    scale: Annotated[
        Literal["small", "paper"], flag("small (default) suits a laptop; paper needs GPUs.")
    ] = "small",
    output: Annotated[
        Path, flag("For models, tables and plots. Default: runs/studies.", "DIR", "--output", "-o")
    ] = Path("runs/studies"),
    n: Annotated[
        int | None, flag("Problems per depth. Default: 100; 1,000 for paper.", "N", "--n", "-n")
    ] = None,
    steps: Annotated[int | None, flag("Cut every training to this many steps.", "N")] = None,
    seed: Annotated[int, flag("Chooses the splits, weights and samples. Default: 0.", "N")] = 0,
    trials: Annotated[
        int | None, flag("For grid: train only this many models of each kind.", "N")
    ] = None,
    ray: Annotated[
        str | None, flag("For grid: train on Ray; `local`, or HOST:PORT.", "WHERE")
    ] = None,
    devices: shared.Devices = None,
    max_cost: shared.MaxCost = None,
    db: shared.Db = None,
    as_json: shared.Json = False,
    models: list[Model],
) -> None:
    """Run one of the paper's experiments, and compare the results with the paper's.

    Studies share their trained models, and an interrupted study continues when you run it again.
    --model is for the studies few-shot and decomposition. --device and --dtype also apply to
    training.
    """
    from factor.paper.studies.running import STUDIES

    if name is None:
        about = {each: entry.about for each, entry in STUDIES.items()}
        if as_json:
            print_json(about)
        else:
            write(Line(f"{each:16}{text}") for each, text in about.items())
        return
    # Only few-shot has a use for the default model.
    is_chosen = name == "few-shot" or bool(context_.params["model"])
    try:
        done = factor.study(
            name,
            scale=scale,
            output=output,
            n=n,
            steps=steps,
            seed=seed,
            model=models if is_chosen else None,
            max_cost=max_cost,
            trials=trials,
            ray=ray,
            device=models[0].device,
            devices=devices,
            dtype=models[0].dtype,
            db=db,
            progress=True,
        )
    except ServiceError as error:
        say(str(error), "red")
        raise typer.Exit(1) from None
    print_result(done, as_json=as_json)
    say(f"Tables and plots are in {done.files[0].parent}.", "dim")
