"""Loads a task from its name, or from the settings stored with a run."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from factor.catalog import plugins
from factor.catalog.code import is_in_a_file, locate, module_of, stamp
from factor.catalog.files import Files, invalid, names
from factor.catalog.rules import BUILT_IN_MATCHES, match_settings, own_rule
from factor.errors import FactorError, unknown
from factor.tasks.families.arithmetic import ArithmeticTask
from factor.tasks.families.counts import CountTask
from factor.tasks.families.functions import FunctionTask
from factor.tasks.families.lists import ListTask
from factor.tasks.families.questions import QuestionTask
from factor.tasks.families.stories import CountStoryTask, LogicStoryTask
from factor.tasks.families.tables import TableTask
from factor.tasks.families.variables import VariablesTask, VariableStoryTask
from factor.tasks.task import Task
from factor.text import flag_of, listed

FAMILIES: dict[str, type[Task]] = {
    "tables": TableTask,
    "arithmetic": ArithmeticTask,
    "functions": FunctionTask,
    "lists": ListTask,
    # With a prefix, since a user's plugin may have any other name.
    "factor:counts": CountTask,
    "factor:count-stories": CountStoryTask,
    "factor:logic-stories": LogicStoryTask,
    "factor:variables": VariablesTask,
    "factor:variable-stories": VariableStoryTask,
    "factor:questions": QuestionTask,
}
# These tasks are tried on text whose task is unknown. If several parse it as well, the first wins.
USUAL_TASKS = ("nested", "nested-arithmetic", "listops", "branched", "nested-xor", "nested-polish")
_remembered: dict[object, tuple[Task, list[str], list[tuple[int, int] | None]]] = {}


def task_names() -> list[str]:
    """Return the sorted names of all tasks: built in, in the user's folder, or from plugins."""
    return sorted({*names("tasks"), *plugins.names("tasks")})


def load_task(name: str, files: Files | None = None, **changes: Any) -> Task:
    """Load a task, and override its settings with any `changes` that are not None.

    `name` is a task's name, the path of its TOML file, a plugin's family, or FILE.py:Class.
    """
    files = files or Files()
    if name.lower().endswith(".py"):
        raise FactorError(f"Name the class too, as in {name}:MyTask.")
    found = None if is_in_a_file(name) else files.settings("tasks", name)
    if found is None and not is_in_a_file(name) and plugins.find("tasks", name) is None:
        raise unknown("task", name, task_names())
    path, settings = found or (Path(name), {"family": name})
    if "operators" in settings:
        settings.setdefault("family", "tables")
    if is_in_a_file(family := str(settings.get("family"))):
        settings["family"], settings["family_code"] = locate(
            family, path.parent if found else Path()
        )
        files.opened.append(Path(settings["family"].rpartition(":")[0]))
    name = files.name_of("tasks", name, path) if found else name.rpartition(".py:")[2]
    changes = {key: value for key, value in changes.items() if value is not None}
    flags = listed(map(flag_of, changes)) if changes else None
    if "match" in changes:
        if settings.get("family") != "factor:questions":
            raise FactorError("--match is only for the task questions.")
        changes |= match_settings(changes["match"])
    try:
        return make_task(name, settings | changes, f"{flags} on {name}" if flags else path)
    except FactorError:
        make_task(name, settings, path)  # unless this fails too, the flags are to blame
        raise


def with_settings(task: Task, changes: Mapping[str, Any]) -> Task:
    """Return the same task with some settings changed."""
    if not changes:
        return task
    return type(task)(task.name, {**task.settings.model_dump(mode="json"), **changes})


def runs_code(name: str, files: Files) -> bool:
    """Return whether loading this task would execute a user's Python file.

    Such a task is loaded only where the user has named it explicitly.
    """
    if is_in_a_file(name):
        return True
    _, settings = files.settings("tasks", name) or (None, {})
    return is_in_a_file(str(settings.get("family")))


def remembered_task(name: str) -> Task:
    """Return a task from a cache, loading it again only if its files have changed.

    It is for callers that judge many replies one after another.
    """
    key = (name, os.getcwd(), plugins.registered("tasks"))  # noqa: PTH109 (pathlib is slow)
    task, paths, stamps = _remembered.get(key) or (None, [], [])
    if task is None or stamps != [*map(_stamp, paths)]:
        files = Files()
        task = load_task(name, files)
        # A file of the same name in the user's folder would take the place of each.
        paths = list(
            {str(each) for path in files.opened for each in (path, Path("tasks", path.name))}
        )
        _remembered[key] = task, paths, [*map(_stamp, paths)]
    return task


def _stamp(path: str) -> tuple[int, int] | None:
    """Return a file's modification time in nanoseconds and its size, or None if it is missing."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _family(name: str, code: str | None) -> type[Task]:
    """Return the `Task` subclass that a family name means: built in, a plugin, or FILE.py:Class.

    For a file, `code` must match the file's current fingerprint, or FactorError is raised.
    """
    if not is_in_a_file(name):
        return plugins.require("tasks", name, FAMILIES, "family")
    file, _, wanted = name.rpartition(":")
    if not code or stamp(Path(file)) != code:
        raise FactorError(
            f"{file} is missing, or is not the file that it was when the run began. factor runs no "
            "code just because a stored run names it. Repeat the run with `factor run`."
        )
    families = {
        key: value
        for key, value in vars(module_of(file, code)).items()
        if isinstance(value, type) and issubclass(value, Task) and value is not Task
    }
    if wanted not in families:
        advice = (
            unknown("class", wanted, families) if families else "It has no subclass of factor.Task."
        )
        raise FactorError(f"{file}: {advice}")
    family = families[wanted]
    lacking = sorted(family.__abstractmethods__)
    if not hasattr(family, "notation") and family.__init__ is Task.__init__:
        lacking.append("notation")
    if lacking:
        raise FactorError(f"{file}: {wanted} must define {listed(lacking)}.")
    return family


def make_task(name: str, settings: dict[str, Any], origin: object = None) -> Task:
    """Build a task from its settings, whose `family` key chooses the `Task` subclass.

    `origin` says where the settings came from, for error messages.
    """
    origin = origin or f"The task {name}"
    try:
        family = _family(str(settings.get("family", "")), settings.get("family_code"))
    except FactorError as error:
        raise FactorError(f"{origin}: {error}") from None
    try:
        task = family(name, settings)
    except ValidationError as error:
        raise invalid(origin, error) from None
    if isinstance(task, QuestionTask) and task.settings.match not in (None, *BUILT_IN_MATCHES):
        task.own_rule = own_rule(task.settings.match, task.settings.match_code)
    return task
