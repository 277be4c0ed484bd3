"""Checks a run's options one by one, so that a bad one is blamed, and not some TOML file."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, cast
from unicodedata import normalize

from factor.catalog.agents import require_setting_in_range
from factor.errors import FactorError, excerpt
from factor.records import Model
from factor.runner.options import (
    RUN_NAME,
    AgentOverrides,
    RunOptions,
    as_list,
    read_numbers,
    require_known,
)
from factor.runner.problems import require_split
from factor.store.bundle import SUFFIX
from factor.store.runs import RELATIVE_NAMES
from factor.text import flag_of

_MOST_SWEPT = {"k": 100, "seed": 1_000}
_WHOLE: tuple[str, ...] = ("n", "repeats", "shot_depth", "max_tokens", "concurrency")
_WHOLE += ("min_length", "max_length", "distractors")
_REAL = ("temperature", "max_cost")
_PATH = (str, os.PathLike)
# What each may be; and whether a list of those will do too.
_KINDS: dict[str, tuple[Any, bool, str]] = {
    "model": ((str, Model), True, "a name, a factor.Model, or a list of those"),
    "base_url": (str, True, "a URL, or a list of them"),
    **dict.fromkeys(("db", "examples", "config"), (_PATH, False, "a file's path")),
    **dict.fromkeys(("by", "name"), (str, False, "text")),
    **{
        f"{role}_field": (str, False, "text") for role in ("problem", "label", "choices", "context")
    },
}


def checked(options: Mapping[str, Any]) -> RunOptions:
    """With each number as a number, and without those that are None."""
    require_known(options, RunOptions)
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name in _WHOLE or name in _REAL:
            given[name] = _number(name, value)
        elif name in _MOST_SWEPT:
            given[name] = _sweep(name, value)
        elif name in _KINDS:
            kinds, may_be_list, wanted = _KINDS[name]
            if not all(isinstance(e, kinds) for e in (as_list(value) if may_be_list else [value])):
                raise _wrong(name, wanted, value)
    for name in given.keys() & AgentOverrides.__annotations__:
        for value in as_list(given[name]):
            require_setting_in_range(name, value, flag_of(name))
    if "input" in given and not isinstance(given["input"], _PATH):
        given["input"] = _problems(given["input"])
    require_split(given.get("split"))
    if "name" in given:
        given["name"] = normalize("NFC", given["name"])  # macOS may part a letter from its accent
        _require_name(given["name"])
    return cast(RunOptions, given)


def require_no_sweep(options: RunOptions, command: str) -> None:
    for name in _MOST_SWEPT:
        if len(as_list(options.get(name))) > 1:
            raise FactorError(f"`{command}` takes one {flag_of(name)}. To sweep, use `run`.")


def _number(name: str, value: Any) -> float:
    try:
        number = float(value) if isinstance(value, str) else value
        if name in _REAL:
            return float(number)
        if number == int(number):
            return int(number)
    except (TypeError, ValueError, OverflowError):
        pass
    raise _wrong(name, "a number" if name in _REAL else "a whole number", value)


def _sweep(name: str, value: Any) -> Any:
    """One number, or a list of several."""
    numbers = read_numbers(value, flag_of(name))
    if len(numbers) > _MOST_SWEPT[name]:
        raise FactorError(
            f"A sweep takes at most {_MOST_SWEPT[name]:,} values of {flag_of(name)}, not "
            f"{len(numbers):,}."
        )
    # A seed is part of the keys of stored samples, so "7" must stay as it was written.
    is_kept = name == "seed" and (isinstance(value, int) or value == str(numbers[0]))
    return numbers if numbers[1:] else value if is_kept else numbers[0]


def _problems(given: Any) -> Sequence[Any]:
    wanted = "a file's path, or a list of problems"
    try:
        problems = list(given)
    except TypeError:
        raise _wrong("input", wanted, given) from None
    for each in problems:
        if not isinstance(each, str | Mapping):
            raise _wrong("input", wanted, each)
    return problems


def _require_name(name: str) -> None:
    if name in RELATIVE_NAMES:
        raise FactorError(f"`{name}` already means a run. Choose another --name.")
    if not RUN_NAME.fullmatch(name) or name.endswith(SUFFIX):
        raise FactorError(
            f"Cannot call a run {excerpt(name)!r}. A --name has up to 64 letters, digits, spaces "
            f"and . + = @ _ -, begins and ends with a letter or digit, and is no {SUFFIX}."
        )


def _wrong(name: str, wanted: str, value: object) -> FactorError:
    return FactorError(f"{flag_of(name)} takes {wanted}, not {excerpt(repr(value))}.")
