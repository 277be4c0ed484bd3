"""Builds the Typer app from the commands, and turns errors into messages and exit codes."""

import atexit
import gc
import os
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated

import typer

from factor.catalog.code import announcing
from factor.cli.output import say_lines
from factor.cli.strict_command import StrictCommand
from factor.errors import FactorError
from factor.report.terminal.lines import Line, announce_code
from factor.version import __version__

# In the order of the help: each command's module in `commands`, and its function.
_COMMANDS = {
    "run": "run.run",
    "solve": "run.solve",
    "ask": "run.ask",
    "check": "proofs.check",
    "generate": "proofs.generate",
    "list": "listing.list_things",
    "show": "stored.show",
    "replay": "stored.replay",
    "delete": "listing.delete",
    "compare": "compare.compare",
    "frontier": "frontier.frontier",
    "probe": "probe.probe",
    "score": "score.score",
    "report": "report.report",
    "export": "export.export",
    "init": "init.init",
    "study": "study.study",
    "train": "train.train",
}
# An expression may begin with a minus, so commands that take one let unknown options through.
_TAKE_EXPRESSIONS = ("solve", "check")


def _show_version(is_wanted: bool) -> None:
    """Print the version and exit, if `--version` was given."""
    if is_wanted:
        print(f"factor {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Find where a language model's reasoning breaks on nested problems, why, and what fixes it.

    Begin with: factor run nested --depth 3 --k 10
    """


def make_app(only: str = "") -> typer.Typer:
    """Return the Typer app with its commands.

    If `only` is the name of a command, the other commands are not imported.
    """
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [only] if only in _COMMANDS else _COMMANDS:
        module, function = _COMMANDS[name].split(".")
        command = getattr(import_module(f"factor.cli.commands.{module}"), function)
        settings = {"ignore_unknown_options": name in _TAKE_EXPRESSIONS}
        app.command(name, cls=StrictCommand, context_settings=settings)(command)
    return app


def run_command() -> None:
    """Run the command in `sys.argv`, and print an expected error as a message with exit code 2.

    A broken pipe ends quietly with exit code 1.
    """
    # A run makes many small objects and few reference cycles, so collect seldom, and not at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="replace")  # a terminal that lacks ✓ is no reason to fail
    try:
        with announcing(announce_code):
            make_app(only="".join(sys.argv[1:2]))(prog_name="factor")
    except FactorError as error:
        first, *rest = str(error).split("\n")
        say_lines([Line(f"Error: {first}", "red"), *map(Line, rest)])
        sys.exit(2)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        say_lines([Line(f"Error: {error.strerror or error}{where}.", "red")])
        sys.exit(2)
