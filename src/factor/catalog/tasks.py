"""Makes a task from its name, or from settings stored with a run."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from factor.catalog import plugins
from factor.catalog.files import Files, invalid, names
from factor.errors import FactorError, unknown
from factor.symbolic.families.arithmetic import ArithmeticTask
from factor.symbolic.families.functions import FunctionTask
from factor.symbolic.families.lists import ListTask
from factor.symbolic.families.tables import TableTask
from factor.symbolic.task import Task

FAMILIES: dict[str, type[Task]] = {
    "tables": TableTask,
    "arithmetic": ArithmeticTask,
    "functions": FunctionTask,
    "lists": ListTask,
}


def task_names() -> list[str]:
    return sorted({*names("tasks"), *plugins.names("tasks")})


def load_task(name: str, files: Files | None = None, **changes: Any) -> Task:
    """`name` is a task's name, the path of its TOML file, or the name of a plugin's family."""
    found = (files or Files()).settings("tasks", name)
    if found is None and plugins.find("tasks", name) is None:
        raise unknown("task", name, task_names())
    path, settings = found or (Path(name), {"family": name})
    if "operators" in settings:
        settings.setdefault("family", "tables")
    settings |= {key: value for key, value in changes.items() if value is not None}
    return make_task(path.stem if found else name, settings, origin=path)


def make_task(name: str, settings: dict[str, Any], origin: object = None) -> Task:
    origin = origin or f"The task {name}"
    family = str(settings.get("family", ""))
    kind: type[Task] | None = FAMILIES.get(family) or plugins.find("tasks", family)
    if kind is None:
        known = [*FAMILIES, *plugins.names("tasks")]
        raise FactorError(f"{origin}: {unknown('family', family, known)}")
    try:
        return kind(name, settings)
    except ValidationError as error:
        raise invalid(origin, error) from None
