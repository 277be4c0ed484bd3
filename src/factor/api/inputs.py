"""Problems from a user's file, for `run --input`; and the task that a file is of."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

from factor.api.options import RunOptions
from factor.catalog.files import names
from factor.catalog.tasks import load_task
from factor.errors import FactorError
from factor.importers.fields import Fields
from factor.importers.sources import Source, detect_task, open_source, read_entries
from factor.report.terminal_text import counted
from factor.tasks.task import Item, Task

# Of tasks that read a file equally well, the first is taken. The shapes of `nested` add nothing.
_LIKELIEST = ("nested", "nested-arithmetic", "listops", "branched", "nested-xor", "nested-polish")


def read_input(task: Task, path: Path, options: RunOptions, notices: list[str]) -> list[Item]:
    fields = Fields(options.get("problem_field"), options.get("label_field"))
    source = open_source(path, fields, replies=False)
    try:
        entries = read_entries(source, task, skip_bad=options.get("skip_bad", False))
    except FactorError as error:
        raise with_likelier_task(error, source, task, "run that task") from None
    notices += without_folder(source)
    items = [entry.item for entry in entries]
    if repeated := len(items) - len(Counter(items)):
        notices.append(
            f"{path.name} repeats an earlier problem in {counted(repeated, 'row')}. Every row is "
            "scored; intervals and tests count a problem once."
        )
    return items


def likeliest_task(source: Source) -> Task:
    """Among the usual tasks and the user's own."""
    own = [name for name in names("tasks") if Path("tasks", f"{name}.toml").is_file()]
    tasks = []
    for name in dict.fromkeys((*_LIKELIEST, *own)):
        with suppress(FactorError):  # a broken file of the user's is no concern of this one
            tasks.append(load_task(name))
    return detect_task(source, tasks or [load_task(_LIKELIEST[0])])


def with_likelier_task(error: FactorError, source: Source, task: Task, cure: str) -> FactorError:
    def share(each: Task) -> float:
        return source.readable(each, source.roles(each)["problem"])

    with suppress(FactorError):
        other = likeliest_task(source)
        if share(other) > max(0.5, share(task)):
            return FactorError(f"{error}\nThey look like problems of {other.name}: {cure}.")
    return error


def without_folder(source: Source) -> list[str]:
    """A run keeps its notices, and may be handed on: where the file lay is no part of it."""
    return [each.replace(source.name, Path(source.name).name, 1) for each in source.notices]
