"""Reads a user's file, and tells which task it is of."""

from contextlib import suppress
from pathlib import Path

from factor.catalog.files import names
from factor.catalog.tasks import USUAL_TASKS, load_task
from factor.errors import FactorError
from factor.importers.entries import Entry
from factor.importers.fields import Fields
from factor.importers.sources import Source, detect_task, open_source, read_entries
from factor.records import Notice
from factor.runner.options import RunOptions
from factor.tasks.task import Item, Task
from factor.text import counted


def read_input(task: Task, path: Path, options: RunOptions) -> tuple[list[Item], list[Notice]]:
    fields = Fields(options.get("problem_field"), options.get("label_field"))
    source = open_source(path, fields, replies=False)
    entries = entries_of(source, task, options.get("skip_bad", False), "run that task")
    items = [entry.item for entry in entries]
    if repeated := len(items) - len(set(items)):
        source.notify(
            f"an earlier problem comes again in {counted(repeated, 'row')}. Every row is scored; "
            "intervals and tests count a problem once",
            "warning",
        )
    return items, source.notices


def entries_of(source: Source, task: Task, skip_bad: bool, if_other_task: str) -> list[Entry]:
    """Where another task reads the file better, the error names it, and says what to do."""

    def share(each: Task) -> float:
        return source.readable(each, source.roles(each)["problem"])

    try:
        return read_entries(source, task, skip_bad=skip_bad)
    except FactorError as error:
        message = str(error)
    with suppress(FactorError):
        other = likeliest_task(source)
        if share(other) > max(0.5, share(task)):
            message += f"\nThey look like problems of {other.name}: {if_other_task}."
    raise FactorError(message)


def likeliest_task(source: Source) -> Task:
    """Among the usual tasks and the user's own."""
    own = [name for name in names("tasks") if Path("tasks", f"{name}.toml").is_file()]
    tasks = []
    for name in dict.fromkeys((*USUAL_TASKS, *own)):
        with suppress(FactorError):  # a broken file of the user's is no concern of this one
            tasks.append(load_task(name))
    return detect_task(source, tasks or [load_task(USUAL_TASKS[0])])
