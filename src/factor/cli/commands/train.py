"""Defines the `factor train` command."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import factor
from factor.cli import options as shared
from factor.cli.options import flag, flag_for
from factor.cli.output import (
    print_json,
    say,
)
from factor.report.terminal.lines import write

if TYPE_CHECKING:
    from factor.paper.train import Training

Device = Annotated[str | None, flag("cpu, cuda, cuda:1 or mps. Default: the best here.", "NAME")]
Size = int | None


def train(
    output: Annotated[Path, flag("The model's folder.", "DIR", "--output", "-o")],
    task: Annotated[str, flag("Such as nested-polish. Default: nested.", "NAME")] = "nested",
    kind: Annotated[
        Literal["causal", "seq2seq", "encoder", "rewriter"] | None,
        flag("GPT-2, T5, RoBERTa, or one that marks characters. Default: the base's, or causal."),
    ] = None,
    base: Annotated[str | None, flag("A model to fine-tune: Hub name or folder.", "NAME")] = None,
    random_weights: Annotated[
        bool, flag("Take only the base's architecture.", None, "--random-weights")
    ] = False,
    tokenizer: Annotated[
        Literal["characters", "pretrained"] | None,
        flag("Default: pretrained with --base, or else characters."),
    ] = None,
    stepwise: Annotated[
        bool, flag("Teach it to write one step a call.", None, "--stepwise")
    ] = False,
    depth: Annotated[int, flag("The deepest training problems: 2 (default) or 3.", "D")] = 2,
    paper_split: Annotated[
        bool,
        flag("As in the paper: no extra easy problems; GPT-2's own start.", None, "--paper-split"),
    ] = False,
    problems: Annotated[Size, flag("Train on at most this many of each depth.", "N")] = None,
    max_length: Annotated[int | None, flag_for("max_length")] = None,
    layers: Annotated[Size, flag("Default: 3; 2 for a rewriter; or the base's.", "N")] = None,
    width: Annotated[Size, flag("Default: 96; 64 for a rewriter; or the base's.", "N")] = None,
    heads: Annotated[Size, flag("Default: 4, or the base's.", "N")] = None,
    feed_forward: Annotated[
        Size, flag("Default: 4 times the width; twice for a rewriter; or the base's.", "N")
    ] = None,
    steps: Annotated[Size, flag("Default: 3,000.", "N")] = None,
    epochs: Annotated[Size, flag("Passes over the data, instead of --steps.", "N")] = None,
    batch_size: Annotated[Size, flag("Default: 32, or 16 with --base.", "N")] = None,
    learning_rate: Annotated[
        float | None, flag("Default: 0.003; 0.0005 for an encoder; 0.0001 with --base.", "X")
    ] = None,
    schedule: Annotated[
        Literal["cosine", "constant"], flag("How the learning rate changes. Default: cosine.")
    ] = "cosine",
    seed: Annotated[int, flag("Chooses the split, weights and batches. Default: 0.", "N")] = 0,
    window: Annotated[
        Size,
        flag("A rewriter's layers see this far to each side; 0 is all. Default: just enough.", "N"),
    ] = None,
    positions: Annotated[
        Literal["rotary", "absolute"] | None, flag("A rewriter's. Default: rotary.")
    ] = None,
    dropout: Annotated[float | None, flag("A rewriter's. Default: 0.1.", "X")] = None,
    weight_decay: Annotated[float | None, flag("A rewriter's. Default: 0.1.", "X")] = None,
    n: Annotated[
        int, flag("Held-out problems per depth; 0 for none. Default: 1,000.", "N", "--n", "-n")
    ] = 1000,
    device: Device = None,
    devices: shared.Devices = None,
    dtype: Annotated[
        str | None, flag("float32 or bfloat16. Default: bfloat16 where it is native.", "NAME")
    ] = None,
    db: shared.Db = None,
    as_json: shared.Json = False,
) -> None:
    """Train a model on shallow problems, and test it on deeper ones.

    With no flag other than -o, a small GPT-2 learns proofs up to depth 2 in minutes, on a CPU. Run
    the same command again to continue from the last checkpoint.
    """
    options = dict(locals())
    del options["as_json"]
    done = factor.train(**options, progress=True)
    if as_json:
        facts = {name: getattr(done, name) for name in ("model", "parameters", "steps", "seconds")}
        validation = done.validation and done.validation.to_dict()
        facts |= {"recipe": asdict(done.recipe), "losses": done.losses, "validation": validation}
        print_json(facts)
    else:
        from factor.paper.studies.new_model import validation_table
        from factor.report.terminal.tables import table_lines

        if done.validation is not None:
            write(table_lines(validation_table(done.recipe, done.validation)))
    _say_what_next(done)


def _say_what_next(done: "Training") -> None:
    """Print the training time and loss, and the command that evaluates the trained model."""
    from factor.paper.train import agent_for

    recipe, model = done.recipe, shlex.quote(done.model)
    if done.validation is not None:
        say(f"To read the replies: factor show {done.validation.run}")
    losses = f"from {done.losses[0][1]:.4f} to {done.losses[-1][1]:.4f}"
    say(f"Trained for {done.seconds:,.0f} s; the loss went {losses}. To use the model:")
    agents = f"--agent {agent_for(recipe)}"
    if not recipe.stepwise:
        agents += f" --agent recursive:chunk={recipe.depth}"
    typer.echo(f"  factor run {shlex.quote(recipe.task)} --model {model} {agents}", err=True)
