"""The arguments and options that commands share. Each is declared here, and only here."""

import functools
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from factor.errors import FactorError
from factor.results.metrics import compared_metrics

Command = Callable[..., None]


def flag(text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


def metric_flag(text: str) -> Any:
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
_DEPTH_HELP = "How deeply problems nest: 3, 2-6 or 2,4,8. Default: 3."
Depths = Annotated[str | None, flag(_DEPTH_HELP, "D")]
Count = Annotated[
    int | None, flag("Problems per depth. Default: 20, or all of a file's.", "N", "--n", "-n")
]
Seed = Annotated[int, flag("Chooses the problems and samples. Default: 0.", "N")]
MinLength = Annotated[int | None, flag("Only problems of at least this many characters.", "N")]
MaxLength = Annotated[int | None, flag("Only problems of at most this many characters.", "N")]
ProblemField = Annotated[str | None, flag("The file's field that holds the problem.", "NAME")]
LabelField = Annotated[str | None, flag("The field that holds the file's own answer.", "NAME")]
_CHOICES_HELP = "The field that holds a question's options; several, with commas; or none."
ChoicesField = Annotated[str | None, flag(_CHOICES_HELP, "NAME")]
_CONTEXT_HELP = "The field to put before each question; several, with commas; or none."
ContextField = Annotated[str | None, flag(_CONTEXT_HELP, "NAME")]
_IGNORE_HELP = "A field to leave out, as if the file did not have it; several, with commas."
_LABELS_HELP = "Whether a reply must name any item of a label that is a list, or all of them."
_TRUST_HELP = "Where a label differs from the computed value, use that value and go on."
_MATCH_HELP = "How an answer is held to a question's label. Default: auto, by the label's type."
MatchFlag = Annotated[str | None, flag(_MATCH_HELP, "auto|rounded|exact|FILE.py:NAME", "--match")]
Name = Annotated[
    str | None, flag("A name for the run, to use in place of its id.", "NAME", "--name")
]
By = Annotated[str | None, flag("Give a row for each value of this field of the file.", "FIELD")]
Position = Annotated[
    str | None,
    flag("Where the needed sentences stand: start, middle, end or spread (the default).", "PLACE"),
]
Distractors = Annotated[int | None, flag("True but needless sentences in each problem.", "N")]
SplitFlag = Annotated[
    str | None, flag("Only these problems. No seed puts one in both.", "train|test", "--split")
]
Encoding = Annotated[
    str | None, flag("Of your text files, such as cp1251. Default: it is detected.", "NAME")
]
SkipBad = Annotated[bool, flag("Skip rows that cannot be read, naming each.", None, "--skip-bad")]
MaxCost = Annotated[
    float | None, flag("Stop before spending more than this. Run again to continue.", "USD")
]
OnlyAgents = Annotated[list[str] | None, flag("Only these agents, in this order.", "NAME")]
OnlyModels = Annotated[list[str] | None, flag("Only these models, in this order.", "LABEL")]
OnlyDepths = Annotated[str | None, flag("Only these depths: 3, 2-6 or 2,4,8.", "D")]
Devices = Annotated[int | None, flag("How many devices to train on. Default: every GPU.", "N")]
Db = Annotated[
    Path | None,
    flag("The SQLite file of runs and replies. Default: FACTOR_DB, or runs/factor.db.", "FILE"),
]
Json = Annotated[bool, flag("Print JSON.", None, "--json")]


class Option(NamedTuple):
    annotation: Any
    default: Any = None


# The keys are those of `runner.options`, which get these values as they are.
FILE_OPTIONS = {
    "problem_field": Option(ProblemField),
    "label_field": Option(LabelField),
    "choices_field": Option(ChoicesField),
    "context_field": Option(ContextField),
    "ignore_field": Option(Annotated[str | None, flag(_IGNORE_HELP, "NAME")]),
    "labels": Option(Annotated[str | None, flag(_LABELS_HELP, "any|all")]),
    "match": Option(MatchFlag),
    "trust_computed": Option(Annotated[bool, flag(_TRUST_HELP, None, "--trust-computed")], False),
    "skip_bad": Option(SkipBad, False),
    "sheet": Option(Annotated[str | None, flag("The sheet of a workbook to read.", "NAME")]),
    "encoding": Option(Encoding),
    "by": Option(By),
}
PROBLEM_OPTIONS = {
    "depth": Option(Annotated[list[str] | None, flag(_DEPTH_HELP, "D")]),
    "n": Option(Count),
    "min_length": Option(MinLength),
    "max_length": Option(MaxLength),
    "input": Option(Annotated[Path | None, flag("Take the problems from a file.", "FILE")]),
    **FILE_OPTIONS,
    "split": Option(SplitFlag),
    "distractors": Option(Distractors),
    "position": Option(Position),
}
_AGENT_HELP = (
    "A way of asking, from `factor list agents`; repeat it for several. Settings may follow: "
    "recursive:chunk=2,votes=3."
)
_K_HELP = "Few-shot examples in each prompt. Default: 8. With `run`, 0,2,10 sweeps."
_SEED_HELP = "Chooses the problems and samples. Default: 0. With `run`, 0-4 sweeps."
_SHOT_SEED_HELP = (
    "Chooses the few-shot examples: 0, or 0-4 for five sets, or `each` for a set of its own for "
    "every problem. Default: --seed."
)
_SHOT_DEPTH_HELP = "Depth of the few-shot examples. Default: the problem's, up to 3."
_MAX_TOKENS_HELP = "The most tokens in a reply. Default: enough for a right one."
AGENT_OPTIONS = {
    "agent": Option(Annotated[list[str] | None, flag(_AGENT_HELP, "NAME")]),
    "k": Option(Annotated[list[str] | None, flag(_K_HELP, "N", "--k", "-k")]),
    "seed": Option(Annotated[list[str] | None, flag(_SEED_HELP, "N")]),
    "shot_seed": Option(Annotated[list[str] | None, flag(_SHOT_SEED_HELP, "S")]),
    "shot_depth": Option(Annotated[int | None, flag(_SHOT_DEPTH_HELP, "D")]),
    "examples": Option(
        Annotated[Path | None, flag("Worked examples for questions, with their answers.", "FILE")]
    ),
    "repeats": Option(Annotated[int | None, flag("Times to ask each problem. Default: 1.", "N")]),
    "temperature": Option(
        Annotated[float | None, flag("Default: the agent's own, which is 0 for most.", "T")]
    ),
    "max_tokens": Option(Annotated[int | None, flag(_MAX_TOKENS_HELP, "N")]),
    "thinking_budget": Option(
        Annotated[int | None, flag("The most tokens of thinking before a reply; 0 is none.", "N")]
    ),
    "fresh": Option(
        Annotated[bool, flag("Ask again, even if replies are cached.", None, "--fresh")], False
    ),
    "max_cost": Option(MaxCost),
    "name": Option(Name),
    "db": Option(Db),
}


_SWEEP_HELP = (
    "Vary a setting of the agents or the models, such as thinking_budget=0,256 or "
    "reasoning_effort=low,high. Repeat it for a grid."
)
_LOGPROBS_HELP = "Give direct agents the probability of the right answer, as p_correct."
RUN_OPTIONS = {
    "sweep": Option(Annotated[list[str] | None, flag(_SWEEP_HELP, "KEY=A,B")]),
    "logprobs": Option(Annotated[bool, flag(_LOGPROBS_HELP, None, "--logprobs")], False),
}


def _given(values: dict[str, Any]) -> dict[str, Any]:
    """Without the flags that were not typed, so that a config file can supply those."""
    return {name: each for name, each in values.items() if each is not None and each is not False}


def with_options(
    options: Mapping[str, Option],
    *,
    without: Iterable[str] = (),
    into: str = "options",
    read: Callable[[dict[str, Any]], object] = _given,
) -> Callable[[Command], Command]:
    """Give a command these options instead of its parameter `into`, which gets their values."""
    chosen = {name: each for name, each in options.items() if name not in without}
    kind = inspect.Parameter.KEYWORD_ONLY
    added = [
        inspect.Parameter(name, kind, default=each.default, annotation=each.annotation)
        for name, each in chosen.items()
    ]

    def decorate(command: Command) -> Command:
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
    """For a command that lets them through, since an expression may begin with a minus."""
    for argument in arguments:
        if re.fullmatch(r"--[a-z][a-z-]+(=.*)?", argument):
            raise FactorError(f"There is no option {argument}. See --help.")
