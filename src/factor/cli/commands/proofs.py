"""Defines the `factor check` and `factor generate` commands."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

import factor
from factor.cli import options as shared
from factor.cli.options import flag, flag_for
from factor.cli.output import (
    print_result,
    say,
)
from factor.errors import FactorError
from factor.report.terminal.lines import write


def check(
    expression: shared.ExpressionArgument,
    steps: Annotated[
        list[str] | None,
        typer.Argument(metavar="[STEP]...", help="The steps of a proof, one an argument."),
    ] = None,
    task: shared.TaskFlag = "nested",
    reply: Annotated[
        Path | None, flag("Judge a model's whole reply, instead of steps; - is stdin.", "FILE")
    ] = None,
    as_json: shared.Json = False,
) -> None:
    """Check the steps of a proof, or a model's reply.

    With neither steps nor --reply, print the reference proof.
    """
    shared.refuse_unknown_flags([expression, *(steps or ())])
    if reply is not None:
        if steps:
            raise FactorError("Give either steps or --reply, not both.")
        _check_reply(expression, reply, task, as_json=as_json)
        return
    checked = factor.check(expression, steps or (), task=task)
    print_result(checked, as_json=as_json)
    if checked.first_error is not None:
        raise typer.Exit(1)


def _check_reply(expression: str, path: Path, task: str, *, as_json: bool) -> None:
    """Judge the reply in a file and print the verdicts. Exit 1 if a step or the answer is wrong."""
    from factor.decoding import decode
    from factor.importers.text import read_bytes
    from factor.report.terminal.steps import hanging

    text, encoding = decode(path, read_bytes(path))
    if encoding is not None:
        say(f"{path}: read as {encoding}, since it is not UTF-8.", "yellow")
    judged = factor.judge(expression, text, task)
    if not as_json:
        write(hanging("  ", expression, "bold"))
    print_result(judged, as_json=as_json)
    if judged.first_error is not None or judged.correct is False:
        raise typer.Exit(1)


def generate(
    task: shared.TaskArgument,
    depth: Annotated[str | None, flag_for("depth")] = None,
    n: Annotated[int | None, flag_for("n")] = None,
    seed: Annotated[int, flag("Chooses the problems. Default: 0.", "N")] = 0,
    min_length: Annotated[int | None, flag_for("min_length")] = None,
    max_length: Annotated[int | None, flag_for("max_length")] = None,
    distractors: Annotated[int | None, flag_for("distractors")] = None,
    position: Annotated[str | None, flag_for("position")] = None,
    no_proof: Annotated[bool, flag("Leave the proofs out.", None, "--no-proof")] = False,
    split: Annotated[str | None, flag_for("split")] = None,
    kind: Annotated[
        Literal["problems", "prompts", "sft"], flag("Default: problems.", None, "--format")
    ] = "problems",
    agent: Annotated[str | None, flag("Whose prompts. Default: multistep.", "NAME")] = None,
    k: Annotated[
        int | None, flag("Few-shot examples in each prompt. Default: 8.", "N", "--k", "-k")
    ] = None,
    chat: Annotated[bool, flag("Write each prompt as chat messages.", None, "--chat")] = False,
) -> None:
    """Print problems, with answers and proofs, as JSON Lines.

    Two other formats are for training a model. --format prompts adds each problem's prompt.
    --format sft gives the prompt and the correct completion of each call, with no few-shot examples
    unless --k asks for them.
    """
    from factor.options.declared import DEFAULT_DEPTH, DEFAULT_N

    notices: list[str] = []
    problems = factor.generate(
        task,
        depth=DEFAULT_DEPTH if depth is None else depth,
        n=DEFAULT_N if n is None else n,
        seed=seed,
        proof=not no_proof,
        min_length=min_length,
        max_length=max_length,
        notices=notices,
        distractors=distractors,
        position=position,
        split=split,
        format=kind,
        agent=agent,
        k=k,
        chat=chat,
    )
    for problem in problems:
        print(json.dumps(problem))
    for notice in notices:
        say(notice, "yellow")
