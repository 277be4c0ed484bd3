"""Finds an agent's strategy: built in, a plugin, or a function in a file of the user's own."""

from collections.abc import Callable, Mapping
from inspect import iscoroutinefunction, signature
from pathlib import Path
from typing import Any

from factor.catalog import plugins
from factor.catalog.code import is_in_a_file, module_of, stamp
from factor.errors import FactorError, excerpt, unknown
from factor.records import Agent
from factor.records.sources import Source

_checks: dict[str, Callable[..., Any]] = {}


def register_function(function: Any) -> tuple[str, dict[str, str]]:
    """Register a function passed as `agent=` as a strategy; return the agent's name and settings.

    The first line of the function's docstring becomes the agent's description.
    """
    name = getattr(function, "__name__", "")
    if not (iscoroutinefunction(function) and name):
        raise FactorError(
            "agent= takes a name, or a function defined as `async def NAME(problem, ctx)`; not "
            f"{excerpt(repr(function))}."
        )
    plugins.register("strategies", plugins.FUNCTION + name, function)
    description = (function.__doc__ or "").strip().partition("\n")[0]
    return name, {"strategy": plugins.FUNCTION + name, "description": description}


def register_check(function: Any) -> str:
    """Register the user's `check=` function, and return the name under which it can be found."""
    if not callable(function) or iscoroutinefunction(function):
        raise FactorError(
            "check= takes a function of the answer, which returns None or what is wrong; not "
            f"{excerpt(repr(function))}."
        )
    name = f"{getattr(function, '__name__', 'check')} {id(function):x}"
    _checks[name] = function
    return name


def objection_of(agent: Agent, answer: str, sources: list[Source]) -> str | None:
    """Run the user's check on an answer, and return its message, or None if the answer passes.

    The check is given `sources` if it has a parameter of that name.
    """
    name, check = agent.check.rpartition(" ")[0], _checks[agent.check]
    try:
        verdict = check(answer, sources=sources) if _takes_sources(check) else check(answer)
    except Exception as error:
        raise FactorError(
            f"The check {name} failed on the answer {excerpt(answer, 30)!r}: "
            f"{type(error).__name__}: {error}."
        ) from error
    if verdict is None or isinstance(verdict, str):
        return verdict or None
    raise FactorError(
        f"The check {name} must return None or a message, not {excerpt(repr(verdict))}."
    )


def _takes_sources(check: Callable[..., Any]) -> bool:
    """Return whether the user's check function has a parameter called `sources`."""
    try:
        return "sources" in signature(check).parameters
    except ValueError:  # some built-in functions have no signature
        return False


def is_function(strategy: str) -> bool:
    """Return whether a strategy's name refers to a Python function passed directly as an agent."""
    return strategy.startswith(plugins.FUNCTION)


def is_runnable(agent: Agent) -> bool:
    """Return whether the agent's strategy and check function are available and safe to run.

    A function must be registered in this process. A strategy in a file must be the same, unchanged
    file that the user ran. Any other strategy is assumed to be installed.
    """
    if agent.check and agent.check not in _checks:
        return False
    if is_function(agent.strategy):
        return plugins.find("strategies", agent.strategy) is not None
    return not is_in_a_file(agent.strategy) or (
        bool(agent.code) and stamp(Path(agent.strategy.rpartition(":")[0])) == agent.code
    )


def find_strategy(agent: Agent, built_in: Mapping[str, Any]) -> Any:
    """Return an agent's strategy function: built in, from a plugin, or from the user's file.

    Raise FactorError if it is not found, or if its file has changed since the agent was loaded.
    """
    if agent.strategy.lower().endswith(".py"):
        raise FactorError(f'Name the function too, as in strategy = "{agent.strategy}:solve".')
    if not is_in_a_file(agent.strategy):
        return plugins.require("strategies", agent.strategy, built_in, "strategy")
    name, _, function = agent.strategy.rpartition(":")
    if not is_runnable(agent):
        raise FactorError(
            f"{name} is missing, or is not the file that it was when the run began. factor runs no "
            "code just because a stored run names it. Repeat the run with `factor run`."
        )
    found = vars(module_of(name, agent.code))
    strategies = [key for key, each in found.items() if iscoroutinefunction(each)]
    if function not in found and strategies:
        raise FactorError(f"{name}: {unknown('function', function, strategies)}")
    if function not in strategies:
        raise FactorError(f"{name} must define `async def {function}(problem, ctx)`.")
    return found[function]
