"""Defines the arguments that commands share, and builds flags from a run's declared options."""

import functools
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from factor.errors import FactorError
from factor.options.declared import FLAGS, TYPES, AgentOptions, FileOptions
from factor.results.metrics import compared_metrics
from factor.text import flag_of

Command = Callable[..., None]

_NUMBER_TYPES: dict[Any, type] = {int: int, int | None: int, float | None: float}


def flag(text: str, metavar: str | None = None, *names: str) -> Any:
    """Return a Typer option with `text` as its help. `names` are its spellings, such as "-n"."""
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


def metric_flag(text: str) -> Any:
    """Return a command-line (Typer) option for choosing a metric, with `text` as its help.

    The help also lists the names of the metrics that can be compared.
    """
    return flag(text, "|".join(compared_metrics()))


_RUN_HELP = (
    "A run's name, its id or a prefix of that, `latest`, `previous`, a bundle, or a name from "
    "`factor list recorded`."
)
TASK_HELP = "A name from `factor list tasks`, or a TOML file."
TaskArgument = Annotated[str, typer.Argument(metavar="TASK", help=TASK_HELP)]
ExpressionArgument = Annotated[str, typer.Argument(metavar="EXPR", help="Such as '~(1+(0*~1))'.")]
RunArgument = Annotated[str, typer.Argument(metavar="RUN", help=_RUN_HELP)]
RunsArgument = Annotated[list[str], typer.Argument(metavar="RUN...", help=_RUN_HELP)]
TaskFlag = Annotated[str, flag("The task that the expression belongs to. Default: nested.", "NAME")]
OnlyAgents = Annotated[list[str] | None, flag("Only these agents, in this order.", "NAME")]
OnlyModels = Annotated[list[str] | None, flag("Only these models, in this order.", "LABEL")]
OnlyDepths = Annotated[str | None, flag("Only these depths: 3, 2-6 or 2,4,8.", "D")]
Devices = Annotated[int | None, flag("How many devices to train on. Default: every GPU.", "N")]
Json = Annotated[bool, flag("Print JSON.", None, "--json")]


def flag_for(name: str) -> Any:
    """Return the command-line (Typer) option for a run setting, such as `--depth` for "depth".

    Its help text and short spelling come from the table `FLAGS`.
    """
    declared = FLAGS[name]
    spellings = filter(None, (flag_of(name), declared.short))
    return flag(declared.help, declared.metavar, *spellings)


Db = Annotated[Path | None, flag_for("db")]
MaxCost = Annotated[float | None, flag_for("max_cost")]


class Option(NamedTuple):
    """The type annotation and default value of a parameter to add to a command."""

    annotation: Any
    default: Any = None


def declared_options(*names: str) -> dict[str, Option]:
    """Return {name: type annotation and default} for adding these run settings as CLI flags.

    Names that have no command-line flag are left out.
    """
    return {name: _option(name) for name in names if name in FLAGS}


def _option(name: str) -> Option:
    """Return the type annotation and default value of the CLI flag for the run setting `name`."""
    declared = FLAGS[name]
    if declared.metavar is None:
        return Option(Annotated[bool, flag_for(name)], False)
    typed: Any = Path if declared.metavar == "FILE" else _NUMBER_TYPES.get(TYPES[name], str)
    if declared.is_repeatable:
        typed = list[str]
    return Option(Annotated[typed | None, flag_for(name)])


FILE_OPTIONS = declared_options(*FileOptions.__annotations__, "match", "encoding")
AGENT_OPTIONS = declared_options(
    "agent", *(name for name in AgentOptions.__annotations__ if name not in ("encoding", "sweep"))
)


def _given(values: dict[str, Any]) -> dict[str, Any]:
    """Return only the flags that the user typed, by dropping values that are None or False.

    A config file can then supply the others.
    """
    return {name: each for name, each in values.items() if each is not None and each is not False}


def with_options(
    options: Mapping[str, Option],
    *,
    without: Iterable[str] = (),
    into: str = "options",
    read: Callable[[dict[str, Any]], object] = _given,
) -> Callable[[Command], Command]:
    """Return a decorator that adds these options to a command as flags, except those `without`.

    The flags replace the command's parameter named `into`. When the command runs, their values are
    collected in a dict and passed through `read`, and that parameter gets the result.
    """
    chosen = {name: each for name, each in options.items() if name not in without}
    kind = inspect.Parameter.KEYWORD_ONLY
    added = [
        inspect.Parameter(name, kind, default=each.default, annotation=each.annotation)
        for name, each in chosen.items()
    ]

    def decorate(command: Command) -> Command:
        """Return the command wrapped, with the new flags in the signature that Typer reads."""

        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            values = read({name: arguments.pop(name) for name in chosen})
            command(**arguments, **{into: values})

        parameters = []
        for name, each in inspect.signature(command).parameters.items():
            parameters += added if name == into else [each.replace(kind=kind)]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
        return wrapper

    return decorate


def refuse_unknown_flags(arguments: Iterable[str]) -> None:
    """Raise FactorError if a positional argument looks like a `--flag`.

    Commands that take an expression let unknown flags through the parser, since an expression may
    begin with a minus.
    """
    for argument in arguments:
        if re.fullmatch(r"--[a-z][a-z-]+(=.*)?", argument):
            raise FactorError(f"There is no option {argument}. See --help.")
