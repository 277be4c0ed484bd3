"""Keeps the task families, strategies and model providers added from Python or by entry points."""

from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from factor.errors import FactorError, unknown

T = TypeVar("T")

Group = Literal["tasks", "strategies", "models"]

FUNCTION = "function:"  # the name prefix of a strategy function that was passed as an agent

_registered: dict[Group, dict[str, Any]] = {"tasks": {}, "strategies": {}, "models": {}}


def register(group: Group, name: str, plugin: object) -> None:
    """Register a plugin under a name for this process, replacing any of the same name."""
    _registered[group][name] = plugin


def registered(group: Group) -> tuple[object, ...]:
    """Return the (name, plugin) pairs that were registered from Python, without entry points."""
    return tuple(_registered[group].items())


def find(group: Group, name: str) -> Any:
    """Return the registered or installed plugin of this name, or None if there is none.

    No other plugin is imported.
    """
    if name in _registered[group]:
        return _registered[group][name]
    entry = _entry_points(group).get(name)
    if entry is None:
        return None
    try:
        return entry.load()
    except Exception as error:
        raise FactorError(
            f"The plugin {name} ({entry.value}) does not load: {type(error).__name__}: {error}. "
            "Fix or reinstall its package."
        ) from error


def require(group: Group, name: str, built_in: Mapping[str, T], noun: str) -> T:
    """Return the built-in or else the plugin of this name, or raise FactorError if neither exists.

    `noun` says what is being looked for, in the error message.
    """
    found: T | None = built_in.get(name) or find(group, name)
    if found is None:
        raise unknown(noun, name, [*built_in, *names(group)])
    return found


def names(group: Group) -> list[str]:
    """Return the sorted names of a group's plugins, except functions passed directly as agents."""
    known = {*_registered[group], *_entry_points(group)}
    return sorted(each for each in known if not each.startswith(FUNCTION))


def _entry_points(group: Group) -> dict[str, Any]:
    """Return the installed entry points of `factor.GROUP` by name, without loading any."""
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=f"factor.{group}")}
