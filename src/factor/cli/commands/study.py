"""`factor study`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import factor
from factor.cli import flags
from factor.cli.commands.train import Devices
from factor.cli.flags import flag
from factor.cli.model_flags import with_model_flags
from factor.errors import ServiceError
from factor.report.terminal_text import Line, write

if TYPE_CHECKING:
    from factor.records import Model


def register(app: typer.Typer) -> None:
    app.command()(study)


@with_model_flags
def study(
    models: "list[Model]",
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
    trials: Annotated[int | None, flag("grid: a sample of this many of each kind.", "N")] = None,
    ray: Annotated[str | None, flag("grid: train on Ray; `local`, or HOST:PORT.", "WHERE")] = None,
    devices: Devices = None,
    max_cost: flags.MaxCost = None,
    db: flags.Db = None,
    as_json: flags.Json = False,
) -> None:
    """Run one of the paper's experiments, and set its figures beside the paper's.

    Studies share their trained models, and the same command again goes on from where it stopped.
    --model is for few-shot and decomposition. --device and --dtype also apply to training.
    """
    from factor.paper.studies.running import STUDIES
    from factor.paper.studies.text import study_lines

    if name is None:
        about = {each: entry.about for each, entry in STUDIES.items()}
        if as_json:
            flags.print_json(about)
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
        flags.say(str(error), "red")
        raise typer.Exit(1) from None
    if as_json:
        flags.print_json(done.to_dict())
    else:
        write(study_lines(done))
    flags.say(f"Tables and plots are in {done.files[0].parent}.", "dim")
