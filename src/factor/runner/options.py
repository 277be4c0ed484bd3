"""The options of a run, named after its flags, and how each may be written."""

import operator
import os
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, Literal, TypedDict, TypeVar

from factor.catalog.rules import Match
from factor.errors import FactorError, excerpt, unknown
from factor.models.spec import DEFAULT_MODEL, parse_address
from factor.records import Model
from factor.store.database import PathLike as PathLike

T = TypeVar("T")
Numbers = int | str | Iterable[int]  # 3, "2-6", "2,4,8" or range(2, 7)
AgentSpec = str | Callable[..., Awaitable[Any]]  # a name, or a strategy
RoleSettings = Mapping[str, Mapping[str, Any]]  # fields of `Model`, by the label of a role's model
Fresh = bool | Literal["unpinned"]  # ask again: every model, or those whose weights may change

RUN_NAME = re.compile(r"\w(?:[\w .+=@-]{0,62}\w)?")
DEFAULT_DEPTH = 3
DEFAULT_N = 20
MOST_ATTEMPTS = 10_000_000  # by one model
_MOST_NUMBERS = 10_000


class ChosenModels(list[Model]):
    """The models that flags describe, and what the flags set for models that only have a role."""

    role_settings: RoleSettings


class AgentOverrides(TypedDict, total=False):
    """Each replaces the setting of this name in every agent. None leaves it as it is."""

    k: Numbers | None  # several make a sweep
    shot_depth: int | None
    temperature: float | None
    max_tokens: int | None
    thinking_budget: int | None


class TaskOverrides(TypedDict, total=False):
    """Each replaces the task's setting of this name."""

    min_length: int | None
    max_length: int | None
    distractors: int | None
    position: str | None
    match: Match


class AgentOptions(AgentOverrides, total=False):
    """Who answers, and how. None stands for the default."""

    agent: AgentSpec | Sequence[AgentSpec] | None
    model: str | Model | Sequence[str | Model] | None
    base_url: str | Sequence[str] | None
    concurrency: int | None
    role_settings: RoleSettings | None
    seed: Numbers
    shot_seed: Numbers | None  # or "each"
    repeats: int
    fresh: Fresh
    max_cost: float | None
    db: PathLike | None
    progress: bool
    examples: PathLike | None
    check: Callable[..., str | None] | None  # of an answer and its `sources`: None, or a fault
    encoding: str | None  # of the user's text files
    name: str | None
    sweep: Mapping[str, Any] | str | Sequence[str] | None  # {"temperature": [0, 1]}, or as its flag


class RunOptions(AgentOptions, TaskOverrides, total=False):
    """And on which problems."""

    depth: Numbers | None
    n: int | None
    input: PathLike | Sequence[str | Mapping[str, Any]] | None
    problem_field: str | None
    label_field: str | None
    choices_field: str | None
    context_field: str | None
    ignore_field: str | None
    labels: str | None  # "any" or "all"
    sheet: str | None
    trust_computed: bool
    skip_bad: bool
    by: str | None
    split: str | None
    config: PathLike | None
    logprobs: bool


def require_known(options: Mapping[str, object], kind: type) -> None:
    for name in options.keys() - kind.__annotations__:
        raise unknown("option", name, kind.__annotations__)


def options_in(options: Mapping[str, object], group: type) -> dict[str, Any]:
    return {name: options.get(name) for name in group.__annotations__}


def as_list(given: T | Sequence[T] | None) -> list[T]:
    if given is None:
        return []
    return list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given]


def read_numbers(given: Numbers, flag: str) -> list[int]:
    """Sorted, and each once."""
    numbers: set[int] = set()
    if not isinstance(given, str):
        for each in islice(given, _MOST_NUMBERS + 1) if isinstance(given, Iterable) else [given]:
            numbers.update(
                read_numbers(each, flag) if isinstance(each, str) else _whole(each, flag)
            )
    for piece in given.split(",") if isinstance(given, str) else ():
        match = re.fullmatch(r"\s*(-?\d{1,30})\s*(?:[-–]\s*(\d{1,30})\s*)?", piece)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span:
            raise FactorError(f"Cannot read {flag} {excerpt(piece)!r}. Write 3, 2-6 or 2,4,8.")
        numbers.update(span[: _MOST_NUMBERS + 1])
    if not 0 < len(numbers) <= _MOST_NUMBERS:
        raise FactorError(f"{flag} takes from 1 to {_MOST_NUMBERS:,} numbers.")
    if any(not -(2**63) <= each < 2**63 for each in numbers):
        raise FactorError(f"{flag} is too large: it must be below {2**63:,}.")
    return sorted(numbers)


def _whole(number: Any, flag: str) -> list[int]:
    try:
        return [
            operator.index(int(number) if type(number) is float and number.is_integer() else number)
        ]
    except TypeError:
        raise FactorError(f"{flag} takes whole numbers, not {excerpt(repr(number))}.") from None


def read_fresh(options: AgentOptions) -> Fresh:
    fresh = options.get("fresh") or False
    if fresh not in (True, False, "unpinned"):
        raise FactorError(f'fresh takes True, False or "unpinned", not {excerpt(repr(fresh))}.')
    return fresh


def model_specs(given: str | Model | Sequence[str | Model] | None) -> list[Model]:
    chosen: list[str | Model] = as_list(given) or [os.environ.get("FACTOR_MODEL") or DEFAULT_MODEL]
    return [Model(each) if isinstance(each, str) else each for each in chosen]


def with_base_urls(models: list[Model], urls: Sequence[str]) -> list[Model]:
    """`--base-url` serves the models that have no URL of their own."""
    if not urls:
        return models
    without_url = [each for each in models if not parse_address(each).urls]
    providers = sorted({parse_address(each).provider for each in without_url})
    if len(providers) != 1:
        cause = f"it would serve {' and '.join(providers)}" if providers else "no model needs it"
        raise FactorError(
            f"Cannot use --base-url: {cause}. Give each model its own URL, as in "
            "--model vllm/NAME@http://localhost:8000/v1."
        )
    return [
        replace(each, base_urls=tuple(urls)) if each in without_url else each for each in models
    ]


def read_models(options: AgentOptions) -> list[Model]:
    models = with_base_urls(model_specs(options.get("model")), as_list(options.get("base_url")))
    models = [
        each
        if each.concurrency is not None
        else replace(each, concurrency=options.get("concurrency"))
        for each in models
    ]
    return list(map(checked_model, models))


def checked_model(model: Model) -> Model:
    for name in ("concurrency", "context", "timeout"):
        if (value := getattr(model, name)) is not None and not value > 0:
            raise FactorError(f"--{name} must be above 0, not {value}.")
    if model.price is not None and not all(0 <= part < 1e9 for part in model.price):
        raise FactorError("--price takes dollars per million tokens, which cannot be negative.")
    return model


def read_role_settings(options: AgentOptions) -> RoleSettings:
    given, models = options.get("role_settings") or {}, options.get("model")
    if not isinstance(given, Mapping) or not all(isinstance(e, Mapping) for e in given.values()):
        raise FactorError('role_settings takes {"LABEL": {"price": (1, 4)}}, or the like.')
    known = Model.__annotations__.keys() - {"spec", "base_urls", "extra", "vllm_args", "batch"}
    for name in {name for each in given.values() for name in each} - known:
        raise unknown("setting", name, known)
    typed = models.role_settings if isinstance(models, ChosenModels) else {}
    return {label: {**given.get(label, {}), **typed.get(label, {})} for label in {**given, **typed}}
