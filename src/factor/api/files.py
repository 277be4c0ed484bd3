"""Reads a user's file of problems or examples, and detects which task its problems belong to."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from factor.api.problems import task_column, task_from_data
from factor.catalog.files import Files, names
from factor.catalog.tasks import USUAL_TASKS, load_task, runs_code
from factor.errors import FactorError
from factor.importers.english import FOR_QUESTIONS, is_english
from factor.importers.entries import InputRow
from factor.importers.fields import Fields, is_generated
from factor.importers.rows import as_text
from factor.importers.sources import (
    InputFile,
    detect_task,
    open_source,
    read_entries,
    source_of_rows,
)
from factor.kinds import kind_of
from factor.options.declared import RunOptions
from factor.records import Notice
from factor.tasks.families.graphs import StoryTask
from factor.tasks.limits import MAX_QUESTION_BYTES
from factor.tasks.solved import solved_question
from factor.tasks.task import Task
from factor.text import counted

_STORY_TASKS = ("story-arithmetic", "story-logic", "story-variables", "variables")
_WORKING = ("solution", "rationale", "explanation")
_LAST_LINE = re.compile(r"\s*(?:####|^A:|The answer is)[^\n]*\s*\Z", re.MULTILINE)


def read_input(
    task: Task, given: Path | Sequence[Mapping[str, Any]], options: RunOptions
) -> tuple[list[InputRow], list[Notice]]:
    """Read problems from a file or a list of records, and return them with any notices.

    Records are read in the same way as a file's rows.
    """
    fields = Fields.of(options)
    if not isinstance(given, Path):
        source = source_of_rows("input", given, fields)
        return read_entries(source, task), []
    source = open_source(given, fields, replies=False)
    entries = entries_of(source, task, options.get("skip_bad", False), "run that task")
    if repeated := len(entries) - len({(each.problem.id, each.problem.text) for each in entries}):
        source.notify(
            f"an earlier problem comes again in {counted(repeated, 'row')}. Every row is scored; "
            "intervals and tests count a problem once",
            "warning",
        )
    return entries, source.notices


def read_examples(task: Task, path: Path) -> tuple[list[list[str]], list[Notice]]:
    """Read few-shot examples from a file, and return them with any notices about the file.

    Each example is `[question, reasoning steps, answer]`. The steps are one string, which may be
    empty.
    """
    source = open_source(path, Fields(), replies=False)
    working_key = source.roles(task).get("steps") or source.roles(task).get("reply")
    working_key = working_key or next((k for k in source.keys if k.lower() in _WORKING), None)
    examples = []
    for entry, row in zip(read_entries(source, task), source.sheet.rows, strict=True):
        if entry.problem.label is None:
            raise FactorError(f"{path}, {entry.place}: a worked example needs its answer.")
        working = row.values.get(working_key or "")
        working = "\n".join(map(str, working)) if isinstance(working, list) else as_text(working)
        working = _LAST_LINE.sub(
            "", working or (entry.label if "\n" in (entry.label or "") else "") or ""
        )
        examples.append([entry.problem.text, working, entry.problem.label])
    solved = [solved_question(*each) for each in examples]
    if not all(each.steps for each in solved):
        source.notify(
            "not all have working, so only `direct` shows them; others use ours", "warning"
        )
    elif not all(each.parts for each in solved):
        text = "not all name their sub-questions, so `factored` and `least-to-most` show ours"
        source.notify(text, "info")
    return examples, source.notices


def entries_of(source: InputFile, task: Task, skip_bad: bool, if_other_task: str) -> list[InputRow]:
    """Parse a file's rows as problems of the task, and return them.

    If that fails and another task fits the file better, the error names that task, and adds the
    advice in `if_other_task`.
    """

    def share(each: Task) -> float:
        """Return the share of the file's rows that this task can parse."""
        return source.readable(each, source.roles(each)["problem"])

    try:
        return read_entries(source, task, skip_bad=skip_bad)
    except FactorError as error:
        message = str(error)
    cells = (value for row in source.sheet.rows for value in row.values.values())
    if any(isinstance(each, str) and len(each) > MAX_QUESTION_BYTES for each in cells):
        raise FactorError(message)  # trying every task on so large a cell would be slow
    with suppress(FactorError):
        other = likeliest_task(source)
        if share(other) > max(0.5, share(task)):
            message += f"\nThey look like problems of {other.name}: {if_other_task}."
        elif share(task) <= 0.5 and _holds_english(source):
            message += f"\n{FOR_QUESTIONS}"
    raise FactorError(message)


def _holds_english(source: InputFile) -> bool:
    """Return whether any cell in the file's first five rows looks like English prose."""
    rows = source.sheet.rows[:5]
    return any(is_english(as_text(value) or "") for row in rows for value in row.values.values())


def _share_told(source: InputFile, task: StoryTask) -> float:
    """Return the fraction of the file's rows that parse as word problems of this task.

    Return 0 if none of the first five rows is phrased like the word problems that the task
    generates.
    """
    key = source.roles(task)["problem"]
    is_told = any(task.is_told(as_text(row.values.get(key)) or "") for row in source.sheet.rows[:5])
    return source.readable(task, key) if is_told else 0.0


def _task_of_generated_rows(source: InputFile) -> Task | None:
    """Return the task that rows from `factor generate` name, or None if they name none to load."""
    if not is_generated(source.keys):
        return None
    named = {task_column(row.values) for row in source.sheet.rows if not row.fault}
    if len(named) == 1 and (name := named.pop()):
        with suppress(FactorError):
            return task_from_data(name, "factor.score")
    return None


def likeliest_task(source: InputFile) -> Task:
    """Guess which task a file's problems belong to, and return that task.

    Rows from `factor generate` name their task. For other files, the common built-in tasks and the
    user's own are tried, and the one that parses the rows best wins. The task `questions` is never
    chosen, because it would accept any text.
    """
    if (named := _task_of_generated_rows(source)) is not None:
        return named
    own = [name for name in names("tasks") if Path("tasks", f"{name}.toml").is_file()]
    tasks = []
    for name in dict.fromkeys((*USUAL_TASKS, *own, *_STORY_TASKS)):
        with suppress(FactorError):  # an unrelated broken task file must not stop detection
            if not runs_code(name, Files()):
                tasks.append(load_task(name))
    # Stories go first: a row may also hold its expression, which a symbolic task would parse.
    told = {task: _share_told(source, task) for task in tasks if isinstance(task, StoryTask)}
    if told and told[best := max(told, key=told.__getitem__)] > 0.5:
        return best
    formulas = [each for each in tasks if not kind_of(each).is_worded]
    return detect_task(source, formulas or [load_task(USUAL_TASKS[0])])
