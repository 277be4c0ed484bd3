"""Adding tasks, agents, prompts and models of one's own."""

import shutil
from pathlib import Path
from typing import Literal

from factor.agents.builtin import STRATEGIES, Strategy
from factor.catalog import plugins
from factor.catalog.agents import agent_names
from factor.catalog.files import FOLDERS, Files, bundled_root, is_bundled
from factor.catalog.tasks import FAMILIES, task_names
from factor.errors import FactorError
from factor.models.providers import PROVIDERS, Factory
from factor.options.declared import PathLike
from factor.tasks.task import Task


def init(folder: PathLike = ".") -> tuple[list[Path], list[Path]]:
    """Copy the agents, prompts and tasks into a folder. Returns the files written, and kept."""
    written: list[Path] = []
    kept: list[Path] = []
    root = bundled_root()
    for source in sorted(path for each in FOLDERS for path in (root / each).rglob("*.*")):
        target = Path(folder) / source.relative_to(root)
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
    """Every task or agent that can be named here, with what its file says of it."""
    described = {}
    for name in task_names() if folder == "tasks" else agent_names():
        try:
            found = Files().settings(folder, name)
            described[name] = str(found[1].get("description", "")) if found else "(a plugin)"
        except FactorError as error:
            described[name] = str(error)
    return described


def register_task(name: str, family: type[Task]) -> None:
    """Make a `Task` subclass runnable by this name, and usable as `family` in a task's TOML."""
    _register("tasks", name, family, taken=name in FAMILIES or is_bundled("tasks", name))


def register_strategy(name: str, strategy: Strategy) -> None:
    """Make `async (problem, ctx)` runnable as an agent, and usable as `strategy` in a TOML."""
    _register("strategies", name, strategy, taken=name in STRATEGIES or is_bundled("agents", name))


def register_model(provider: str, backend: Factory) -> None:
    """Make a `Backend` subclass serve the models called `provider/NAME`."""
    _register("models", provider, backend, taken=provider in PROVIDERS)


def _register(group: plugins.Group, name: str, plugin: object, *, taken: bool) -> None:
    if taken:
        raise FactorError(f"The name {name!r} is built in. Choose another.")
    plugins.register(group, name, plugin)
