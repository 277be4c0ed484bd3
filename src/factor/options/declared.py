"""Declares each option of a run once: its name, its type in Python, and its flag.

The command line, config files and the checks on values are all made from these declarations. The
flags of a model are in `model_settings.py`.
"""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, get_args, get_type_hints

from factor.catalog.rules import Match
from factor.records import Model
from factor.store.database import PathLike as PathLike

Numbers = int | str | Iterable[int]  # 3, "2-6", "2,4,8" or range(2, 7)
AgentSpec = str | Callable[..., Awaitable[Any]]  # a name, or a strategy
RoleSettings = Mapping[str, Mapping[str, Any]]  # fields of `Model`, by the label of a role's model
Fresh = bool | Literal["unpinned"]  # skip the cache for all models, or only for unpinned ones

RUN_NAME = re.compile(r"\w(?:[\w .+=@-]{0,62}\w)?")
DEFAULT_DEPTH = 3
DEFAULT_N = 20
MOST_ATTEMPTS = 10_000_000  # by one model


class Flag(NamedTuple):
    """The help text and spelling of an option's command-line flag."""

    help: str
    metavar: str | None = None  # None for a switch, and "FILE" for a path
    is_repeatable: bool = False
    short: str | None = None


class AgentOverrides(TypedDict, total=False):
    """Options that replace the setting of the same name in every agent. None changes nothing."""

    k: Annotated[
        Numbers | None,
        Flag(
            "Few-shot examples in each prompt. Default: 8. With `run`, 0,2,10 sweeps.",
            "N",
            is_repeatable=True,
            short="-k",
        ),
    ]
    shot_depth: Annotated[
        int | None, Flag("Depth of the few-shot examples. Default: the problem's, up to 3.", "D")
    ]
    temperature: Annotated[
        float | None, Flag("Default: the agent's own, which is 0 for most.", "T")
    ]
    max_tokens: Annotated[
        int | None, Flag("The most tokens in a reply. Default: enough for a right one.", "N")
    ]
    thinking_budget: Annotated[
        int | None, Flag("The most tokens of thinking before a reply; 0 is none.", "N")
    ]


class TaskOverrides(TypedDict, total=False):
    """Options that replace the task's setting of the same name."""

    min_length: Annotated[int | None, Flag("Only problems of at least this many characters.", "N")]
    max_length: Annotated[int | None, Flag("Only problems of at most this many characters.", "N")]
    distractors: Annotated[int | None, Flag("True but needless sentences in each problem.", "N")]
    position: Annotated[
        str | None,
        Flag(
            "Where the needed sentences stand: start, middle, end or spread (the default).", "PLACE"
        ),
    ]
    match: Annotated[
        Match,
        Flag(
            "How an answer is compared with its label. Default: auto, by the label's type.",
            "auto|rounded|exact|FILE.py:NAME",
        ),
    ]


class ProblemOptions(TypedDict, total=False):
    """Options that choose which problems are asked."""

    depth: Annotated[
        Numbers | None,
        Flag("How deeply problems nest: 3, 2-6 or 2,4,8. Default: 3.", "D", is_repeatable=True),
    ]
    n: Annotated[
        int | None, Flag("Problems per depth. Default: 20, or all of a file's.", "N", short="-n")
    ]
    input: Annotated[
        PathLike | Sequence[str | Mapping[str, Any]] | None,
        Flag("Take the problems from a file.", "FILE"),
    ]
    split: Annotated[
        str | None, Flag("Only this split. The two never overlap, whatever the seed.", "train|test")
    ]


class FileOptions(TypedDict, total=False):
    """Options that say how a file of problems is read."""

    problem_field: Annotated[str | None, Flag("The file's field that holds the problem.", "NAME")]
    label_field: Annotated[str | None, Flag("The field that holds the file's own answer.", "NAME")]
    choices_field: Annotated[
        str | None,
        Flag("The field that holds a question's options; several, with commas; or none.", "NAME"),
    ]
    context_field: Annotated[
        str | None,
        Flag("The field to put before each question; several, with commas; or none.", "NAME"),
    ]
    ignore_field: Annotated[
        str | None,
        Flag("A field to leave out, as if the file did not have it; several, with commas.", "NAME"),
    ]
    labels: Annotated[
        str | None,
        Flag(
            "Whether a reply must name any item of a label that is a list, or all of them.",
            "any|all",
        ),
    ]
    trust_computed: Annotated[
        bool, Flag("Where a label differs from the computed value, use that value and go on.")
    ]
    skip_bad: Annotated[bool, Flag("Skip rows that cannot be read, naming each.")]
    sheet: Annotated[str | None, Flag("The sheet of a workbook to read.", "NAME")]
    by: Annotated[str | None, Flag("Give a row for each value of this field of the file.", "FIELD")]


class AgentOptions(AgentOverrides, total=False):
    """Options that choose the models and agents, and how they are run. None means the default."""

    agent: Annotated[
        AgentSpec | Sequence[AgentSpec] | None,
        Flag(
            "A way of asking, from `factor list agents`; repeat it for several. Settings may "
            "follow: recursive:chunk=2,votes=3.",
            "NAME",
            is_repeatable=True,
        ),
    ]
    model: str | Model | Sequence[str | Model] | None
    base_url: str | Sequence[str] | None
    concurrency: int | None
    role_settings: RoleSettings | None
    seed: Annotated[
        Numbers,
        Flag(
            "Chooses the problems and samples. Default: 0. With `run`, 0-4 sweeps.",
            "N",
            is_repeatable=True,
        ),
    ]
    shot_seed: Annotated[
        Numbers | None,
        Flag(
            "Chooses the few-shot examples: 0, or 0-4 for five sets, or `each` for a set of its "
            "own for every problem. Default: --seed.",
            "S",
            is_repeatable=True,
        ),
    ]
    examples: Annotated[
        PathLike | None, Flag("Worked examples for questions, with their answers.", "FILE")
    ]
    repeats: Annotated[int, Flag("Times to ask each problem. Default: 1.", "N")]
    fresh: Annotated[Fresh, Flag("Ask again, even if replies are cached.")]
    max_cost: Annotated[
        float | None, Flag("Stop before spending more than this. Run again to continue.", "USD")
    ]
    name: Annotated[str | None, Flag("A name for the run, to use in place of its id.", "NAME")]
    db: Annotated[
        PathLike | None,
        Flag("The SQLite file of runs and replies. Default: FACTOR_DB, or runs/factor.db.", "FILE"),
    ]
    progress: bool
    # Takes an answer, and optionally its `sources`. Returns what is wrong with it, or None.
    check: Callable[..., str | None] | None
    encoding: Annotated[
        str | None, Flag("Encoding of your files, such as cp1251. Default: detected.", "NAME")
    ]
    sweep: Annotated[
        Mapping[str, Any] | str | Sequence[str] | None,  # {"temperature": [0, 1]}, or as its flag
        Flag(
            "Vary a setting of the agents or the models, such as thinking_budget=0,256 or "
            "reasoning_effort=low,high. Repeat it for a grid.",
            "KEY=A,B",
            is_repeatable=True,
        ),
    ]


class RunOptions(ProblemOptions, TaskOverrides, FileOptions, AgentOptions, total=False):
    """All the options of `run`."""

    logprobs: Annotated[
        bool, Flag("Give direct agents the probability of the right answer, as p_correct.")
    ]
    config: Annotated[
        PathLike | None,
        Flag("A TOML file of these options, with `task`. Flags override it.", "FILE"),
    ]


TYPES = get_type_hints(RunOptions)
FLAGS: dict[str, Flag] = {
    name: get_args(declared)[1]
    for name, declared in RunOptions.__annotations__.items()
    if hasattr(declared, "__metadata__")
}


def options_in(options: Mapping[str, object], group: type) -> dict[str, Any]:
    """Return the entries of `options` for the keys that the TypedDict `group` declares.

    A key that is missing from `options` gets None.
    """
    return {name: options.get(name) for name in group.__annotations__}
