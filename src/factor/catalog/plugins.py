"""Task families, strategies and model providers that users add, from Python or an entry point."""

from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from factor.errors import FactorError, unknown

T = TypeVar("T")

Group = Literal["tasks", "strategies", "models"]

FUNCTION = "function:"  # begins the name of a strategy that was handed over as an agent

_registered: dict[Group, dict[str, Any]] = {"tasks": {}, "strategies": {}, "models": {}}


def register(group: Group, name: str, plugin: object) -> None:
    _registered[group][name] = plugin


def registered(group: Group) -> tuple[object, ...]:
    return tuple(_registered[group].items())


def find(group: Group, name: str) -> Any:
    """The plugin of this name, or None. Only that one is imported."""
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
    """What is built in under this name, or else the plugin."""
    found: T | None = built_in.get(name) or find(group, name)
    if found is None:
        raise unknown(noun, name, [*built_in, *names(group)])
    return found


def names(group: Group) -> list[str]:
    known = {*_registered[group], *_entry_points(group)}
    return sorted(each for each in known if not each.startswith(FUNCTION))


def _entry_points(group: Group) -> dict[str, Any]:
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=f"factor.{group}")}
