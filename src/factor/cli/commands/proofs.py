"""`factor check` and `factor generate`."""

import json
from typing import Annotated

import typer

import factor
from factor.cli import flags
from factor.cli.flags import flag
from factor.report.terminal_text import Line, percent, wrapped, write


def register(app: typer.Typer) -> None:
    app.command(context_settings=flags.TAKES_EXPRESSIONS)(check)
    app.command()(generate)


def check(
    expression: Annotated[str, typer.Argument(metavar="EXPR", help="Such as '~(1+(0*~1))'.")],
    steps: Annotated[
        list[str] | None, typer.Argument(metavar="[STEP]...", help="The proof, a step each.")
    ] = None,
    task: flags.TaskFlag = "nested",
    as_json: flags.Json = False,
) -> None:
    """Check a proof; with no steps, print the reference one."""
    from factor.report.terminal_attempts import steps_lines

    flags.refuse_unknown_flags([expression, *(steps or ())])
    checked = factor.check(expression, steps or (), task=task)
    question = Line(f"  {checked.expression}", "bold")
    if as_json:
        flags.print_json(checked.to_dict())
    elif not steps:
        write([question, *(Line(f"= {step}") for step in checked.reference or ())])
    else:
        if checked.first_error is not None:
            verdict = f"Step {checked.first_error + 1} is the first that is wrong."
        elif checked.valid_proof:
            verdict = (
                "A valid proof" + ", and exactly the reference" * bool(checked.exact_match) + "."
            )
        else:
            verdict = "No step is wrong, but this is no proof: that takes valid steps to a value."
        figures = (
            f"The value is {checked.answer}. Matching steps: {percent(checked.matching_steps)}."
        )
        write([question, *steps_lines(checked.steps, ""), *wrapped(f"{verdict} {figures}")])
    if checked.first_error is not None:
        raise typer.Exit(1)


def generate(
    task: flags.TaskArgument,
    depth: Annotated[str, flag("3, 2-6 or 2,4,8. Default: 3.", "D")] = "3",
    n: Annotated[int, flag("Problems per depth. Default: 20.", "N", "--n", "-n")] = 20,
    seed: flags.Seed = 0,
    min_length: flags.MinLength = None,
    max_length: flags.MaxLength = None,
    no_proof: Annotated[bool, flag("Leave the proofs out.", None, "--no-proof")] = False,
) -> None:
    """Print problems, with answers and proofs, as JSON Lines."""
    notices: list[str] = []
    problems = factor.generate(
        task,
        depth=depth,
        n=n,
        seed=seed,
        proof=not no_proof,
        min_length=min_length,
        max_length=max_length,
        notices=notices,
    )
    for problem in problems:
        print(json.dumps(problem))
    for notice in notices:
        flags.say(notice, "yellow")
