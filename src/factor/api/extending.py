"""Lets users add their own tasks, agents, prompts and models."""

import shutil
from pathlib import Path
from typing import Literal

from factor.agents.builtin import STRATEGIES, Strategy
from factor.catalog import plugins
from factor.catalog.agents import agent_names
from factor.catalog.files import BUNDLED, FOLDERS, Files, is_bundled
from factor.catalog.tasks import FAMILIES, task_names
from factor.errors import FactorError
from factor.models.providers import PROVIDERS, Factory
from factor.options.declared import PathLike
from factor.tasks.task import Task


def init(folder: PathLike = ".") -> tuple[list[Path], list[Path]]:
    """Copy the built-in agent, prompt and task files into a folder, for editing.

    Return two lists: the files written, and the files that already existed and were left unchanged.
    """
    written: list[Path] = []
    kept: list[Path] = []
    for source in sorted(path for each in FOLDERS for path in (BUNDLED / each).rglob("*.*")):
        target = Path(folder) / source.relative_to(BUNDLED)
        if target.exists():
            kept.append(target)
            continue
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
        except OSError as error:
            raise FactorError(f"Cannot write {target}: {error.strerror}.") from None
        written.append(target)
    return written, kept


def descriptions(folder: Literal["tasks", "agents"]) -> dict[str, str]:
    """Return the description of every available task or agent, by name.

    A file that cannot be read has its error message as its description.
    """
    described = {}
    for name in task_names() if folder == "tasks" else agent_names():
        try:
            found = Files().settings(folder, name)
            described[name] = str(found[1].get("description", "")) if found else "(a plugin)"
        except FactorError as error:
            described[name] = str(error)
    return described


def register_task(name: str, family: type[Task]) -> None:
    """Register a `Task` subclass, to be run by this name or used as `family` in a task's TOML."""
    _register("tasks", name, family, taken=name in FAMILIES or is_bundled("tasks", name))


def register_strategy(name: str, strategy: Strategy) -> None:
    """Register an `async (problem, ctx)` function as a strategy under this name.

    It can then be run as an agent, or used as `strategy` in an agent's TOML file.
    """
    _register("strategies", name, strategy, taken=name in STRATEGIES or is_bundled("agents", name))


def register_model(provider: str, backend: Factory) -> None:
    """Register a `Backend` subclass to serve the models that are named `provider/NAME`."""
    _register("models", provider, backend, taken=provider in PROVIDERS)


def _register(group: plugins.Group, name: str, plugin: object, *, taken: bool) -> None:
    """Register a plugin, or raise FactorError if `taken` says that its name is built in."""
    if taken:
        raise FactorError(f"The name {name!r} is built in. Choose another.")
    plugins.register(group, name, plugin)
