"""Validates a run's options one by one, so that an error names the option and not a TOML file."""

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
# Pydantic validates options of these types. Other options have their own parsers.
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
    """Validate a run's options, and return them normalised and without those that are None.

    Numbers given as text become numbers, and several values of `k` become part of the sweep.
    """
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
        given["name"] = normalize("NFC", given["name"])  # macOS may split a letter and its accent
        _require_name(given["name"])
    return cast(RunOptions, given)


def require_known(options: Mapping[str, object], group: type) -> None:
    """Raise FactorError for any option that the TypedDict `group` does not declare."""
    if strays := sorted(options.keys() - group.__annotations__):
        raise unknown("option", strays[0], group.__annotations__)


def require_split(split: object) -> None:
    """Raise FactorError unless `split` is "train", "test" or None."""
    if split is not None and split not in SPLITS:
        raise unknown("split", str(split), SPLITS)


def require_no_sweep(options: RunOptions, command: str) -> None:
    """Raise FactorError if the options give several values to try for a setting or the seed.

    `command` is the name of a command that takes only one value, for the error message.
    """
    swept = list(sweep_of(options))
    if isinstance(options.get("seed"), list):
        swept.append("seed")
    if swept:
        raise FactorError(f"`{command}` takes one {flag_of(swept[0])}. To sweep, use `run`.")


def _validated(name: str, value: Any) -> Any:
    """Check an option's value against its declared type, and return it, converted if a number."""
    try:
        valid = _adapter(TYPES[name]).validate_python(value)
    except ValidationError:
        raise _wrong(name, _WANTED[TYPES[name]], value) from None
    return valid if isinstance(valid, int | float) else value


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    """Return a cached pydantic validator for a type."""
    return TypeAdapter(annotation)


def _sweep(name: str, value: Any) -> Any:
    """Parse the option `k` or `seed`, and return one number, or a list if there are several.

    A single seed that was given as a string, such as "7", stays a string.
    """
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
    """Return the `input` option as a list, after checking that each item is a text or a mapping."""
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
    """Raise FactorError if a run's name is reserved, such as "latest", or has an invalid form."""
    if name in RELATIVE_NAMES:
        raise FactorError(f"`{name}` already means a run. Choose another --name.")
    if not RUN_NAME.fullmatch(name) or name.endswith(SUFFIX):
        raise FactorError(
            f"Cannot call a run {excerpt(name)!r}. A --name has up to 64 letters, digits, spaces "
            f"and . + = @ _ -, begins and ends with a letter or digit, and does not end in "
            f"{SUFFIX}."
        )


def _wrong(name: str, wanted: str, value: object) -> FactorError:
    """Return an error saying that the option `name` takes `wanted`, and not this value."""
    return FactorError(f"{flag_of(name)} takes {wanted}, not {excerpt(repr(value))}.")
