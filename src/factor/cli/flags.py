"""Arguments and flags that several commands share, and how they print."""

import json
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from factor.errors import FactorError
from factor.report.terminal_text import Style, wrapped, write


def flag(text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


_RUN_HELP = "An id or a prefix of one, `latest`, a bundle, or a name from `factor list recorded`."
TaskArgument = Annotated[
    str, typer.Argument(metavar="TASK", help="A name from `factor list tasks`, or a TOML file.")
]
RunArgument = Annotated[str, typer.Argument(metavar="RUN", help=_RUN_HELP)]
RunsArgument = Annotated[list[str], typer.Argument(metavar="RUN...", help=_RUN_HELP)]
TaskFlag = Annotated[str, flag("The task that the expression is of. Default: nested.", "NAME")]
Agents = Annotated[
    list[str] | None,
    flag(
        "From `factor list agents`; repeat it for several. Settings may follow: "
        "recursive:chunk=2,votes=3.",
        "NAME",
    ),
]
Examples = Annotated[
    int | None, flag("Worked examples in each prompt. Default: 8.", "N", "--k", "-k")
]
Seed = Annotated[int, flag("Chooses the problems and samples. Default: 0.", "N")]
ShotDepth = Annotated[
    int | None, flag("Depth of the examples. Default: the problem's, up to 3.", "D")
]
Temperature = Annotated[float | None, flag("Default: the agent's, which is mostly 0.", "T")]
MaxTokens = Annotated[int | None, flag("Cap on a reply. Default: room for a right one.", "N")]
MinLength = Annotated[int | None, flag("Only problems of at least this many characters.", "N")]
MaxLength = Annotated[int | None, flag("Only problems of at most this many characters.", "N")]
ProblemField = Annotated[str | None, flag("The file's field that holds the problem.", "NAME")]
LabelField = Annotated[str | None, flag("The field that holds the file's own answer.", "NAME")]
SkipBad = Annotated[bool, flag("Leave bad rows out, naming each.", None, "--skip-bad")]
Fresh = Annotated[bool, flag("Ask anew, though replies are stored.", None, "--fresh")]
MaxCost = Annotated[float | None, flag("Spend no more than this, then stop resumably.", "USD")]
Db = Annotated[Path | None, flag("The store. Default: FACTOR_DB, or runs/factor.db.", "FILE")]
Json = Annotated[bool, flag("Print JSON.", None, "--json")]

# An expression may begin with a minus, so commands that take one let unknown options through.
TAKES_EXPRESSIONS = {"ignore_unknown_options": True}


def refuse_unknown_flags(arguments: Iterable[str]) -> None:
    for argument in arguments:
        if re.fullmatch(r"--[a-z][a-z-]+(=.*)?", argument):
            raise FactorError(f"There is no option {argument}. See --help.")


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2))


def say(text: str, style: Style = "") -> None:
    """A line about the work, as against its result: to stderr."""
    write(wrapped(text, style), sys.stderr)
