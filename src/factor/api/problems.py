"""Parses a single problem from typed text or from a row of data."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from factor.catalog.files import Files
from factor.catalog.tasks import USUAL_TASKS, load_task, remembered_task, runs_code
from factor.errors import FactorError
from factor.importers.english import FOR_QUESTIONS, is_english
from factor.kinds import kind_of
from factor.records import Problem, make_problem
from factor.tasks.families.questions import QuestionTask
from factor.tasks.notation import ParseError
from factor.tasks.task import Item, Task


def typed_problem(task: Task, text: str) -> tuple[Problem, Item | None]:
    """Parse text as a problem of the task, and return the problem and its parsed expression.

    The second item is None for a free-text question, which has no expression.
    """
    if not kind_of(task).is_worded:
        item = _read_formula(task, text)
        return make_problem(task, item), item
    try:
        return kind_of(task).loader.load(text)
    except ParseError as error:
        raise ParseError(f"{error} {FOR_QUESTIONS}" if is_english(text) else error) from None


def problem_of_row(task: Task, given: Mapping[str, Any]) -> tuple[Problem, Item | None]:
    """Parse a row as a problem of the task, and return the problem and its parsed expression.

    The row comes from `generate`, or for the task `questions` has `question` and `answer`. The
    second item is None for a question.
    """
    row = given if isinstance(given, Mapping) else {}
    if row and isinstance(task, QuestionTask):
        from factor.importers.fields import Fields
        from factor.importers.sources import read_entries, source_of_rows

        (entry,) = read_entries(source_of_rows("The problem", [row], Fields()), task, is_sent=False)
        return entry.problem, None
    return typed_problem(task, text_of_row(task, row))


def task_column(row: Mapping[str, Any]) -> str | None:
    """Return the name in a row's `task` column, or None if it has none."""
    name = row.get("task")
    return name if isinstance(name, str) and name else None


def task_from_data(name: str, caller: str) -> Task:
    """Load a task that a data set names, or raise FactorError if that would run a Python file.

    A data set may be someone else's, and must not choose what code is run. `caller` is the function
    that the user called, for the error message.
    """
    try:
        if runs_code(name, Files()):
            raise FactorError(
                "It is Python code, which is never run on a data set's word. Pass it to "
                f"{caller}, or register it with factor.register_task."
            )
        return remembered_task(name)
    except FactorError as error:
        raise FactorError(f"The column `task` names {name!r:.80}. {error}") from None


def text_of_row(task: Task, row: Mapping[str, Any]) -> str:
    """Return the problem in a row of `generate`, as a person would type it."""
    keys = kind_of(task).row_fields
    text = next((row[key] for key in keys if isinstance(row.get(key), str) and row[key]), None)
    if text is None:
        raise FactorError(f"The problem must be its {keys[0]}, or a row with the key `{keys[0]}`.")
    if "text" not in keys and as_list(row.get("text")) and as_list(row.get("quantities")):
        raise FactorError(f"This row is a story, but the task is {task.name}. Name its own task.")
    return ";".join([*as_list(row.get("definitions")), text])


def as_list(cell: Any) -> list[Any]:
    """Return the items in a table's cell. A string or a mapping is one item.

    After Parquet and pandas, a list is a NumPy array, and a missing one is None or NaN.
    """
    if isinstance(cell, str | Mapping):
        return [cell]
    return list(cell) if isinstance(cell, Iterable) else []


def _read_formula(task: Task, expression: str) -> Item:
    """Parse an expression of the task, tolerating small extras such as a trailing `=`.

    On failure, raise ParseError, with a hint if the text is a problem of another task.
    """
    try:
        return task.read_problem(expression)
    except ParseError as error:
        from factor.importers.questions import find_problem

        with suppress(FactorError):  # `34(9)`, or a trailing `=`
            return find_problem(task, expression)[0]
        advice = f" {FOR_QUESTIONS}" if is_english(expression) else ""
        if len(expression) < 10000:
            for other in USUAL_TASKS:
                with suppress(FactorError):
                    load_task(other).read_problem(expression)
                    advice = f" It is a problem of {other}: add --task {other}."
                    break
        raise ParseError(f"{error}{advice}") from None
