"""Checks a run's options one by one, so that a bad one is blamed, and not some TOML file."""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, cast
from unicodedata import normalize

from pydantic import TypeAdapter, ValidationError

from factor.catalog.agents import require_setting_in_range
from factor.errors import FactorError, excerpt, unknown
from factor.options.declared import RUN_NAME, TYPES, AgentOverrides, PathLike, RunOptions
from factor.options.sweeps import read_sweep, sweep_of
from factor.options.values import read_numbers
from factor.records import SPLITS
from factor.store.bundle import SUFFIX
from factor.store.runs import RELATIVE_NAMES
from factor.text import flag_of

_MOST_SWEPT = {"k": 100, "seed": 1_000}
_PATH = (str, os.PathLike)
# Pydantic holds these to their types. The rest have readers of their own.
_WANTED = {
    int: "a whole number",
    int | None: "a whole number",
    float | None: "a number",
    str | None: "text",
    PathLike | None: "a file's path",
    TYPES["model"]: "a name, a factor.Model, or a list of those",
    TYPES["base_url"]: "a URL, or a list of them",
}


def checked(options: Mapping[str, Any]) -> RunOptions:
    """With each number as a number, and without those that are None."""
    require_known(options, RunOptions)
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name in _MOST_SWEPT:
            given[name] = _sweep(name, value)
        elif TYPES[name] in _WANTED:
            given[name] = _validated(name, value)
    sweep = read_sweep(given.pop("sweep", {}))
    if both := sweep.keys() & given.keys():
        raise FactorError(f"{flag_of(min(both))} is both set and swept. Leave one out.")
    if isinstance(given.get("k"), list):
        sweep = read_sweep({"k": given.pop("k")} | sweep)
    given |= {"sweep": sweep} if sweep else {}
    for name in given.keys() & AgentOverrides.__annotations__:
        require_setting_in_range(name, given[name], flag_of(name))
    if "input" in given and not isinstance(given["input"], _PATH):
        given["input"] = _problems(given["input"])
    require_split(given.get("split"))
    if "name" in given:
        given["name"] = normalize("NFC", given["name"])  # macOS may part a letter from its accent
        _require_name(given["name"])
    return cast(RunOptions, given)


def require_known(options: Mapping[str, object], group: type) -> None:
    """Refuse an option that this group does not declare."""
    if strays := sorted(options.keys() - group.__annotations__):
        raise unknown("option", strays[0], group.__annotations__)


def require_split(split: object) -> None:
    if split is not None and split not in SPLITS:
        raise unknown("split", str(split), SPLITS)


def require_no_sweep(options: RunOptions, command: str) -> None:
    swept = list(sweep_of(options))
    if isinstance(options.get("seed"), list):
        swept.append("seed")
    if swept:
        raise FactorError(f"`{command}` takes one {flag_of(swept[0])}. To sweep, use `run`.")


def _validated(name: str, value: Any) -> Any:
    try:
        valid = _adapter(TYPES[name]).validate_python(value)
    except ValidationError:
        raise _wrong(name, _WANTED[TYPES[name]], value) from None
    return valid if isinstance(valid, int | float) else value


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)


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
