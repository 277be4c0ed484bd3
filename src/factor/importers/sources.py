"""This module opens an input file of any format, detects its task, and parses all its rows.

If some rows cannot be parsed, the error says which.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from factor.checking.pipeline import read_answer
from factor.errors import FactorError
from factor.importers import harnesses
from factor.importers.authorship import require_the_models_work
from factor.importers.binary_tables import read_binary_table
from factor.importers.delimited import read_delimited
from factor.importers.dialogues import read_dialogue, split_at_equals
from factor.importers.entries import (
    InputRow,
    is_problem,
    label_fault,
    problem_entry,
    question_entry,
    with_replies,
)
from factor.importers.fields import (
    NONE,
    Fields,
    choose,
    is_bookkeeping,
    is_named_answer,
    is_usual,
    keys_named,
    listing,
    plain,
)
from factor.importers.json_files import looks_like_json, read_json
from factor.importers.nested_questions import unnested
from factor.importers.own_exports import with_exported_outcomes
from factor.importers.question_files import choice_columns, is_within_a_part, layout_of
from factor.importers.question_rows import QuestionLayout
from factor.importers.rows import FileRow, Sheet, as_text, flattened
from factor.importers.shapes import NAMES
from factor.importers.text import read_bytes, text_of
from factor.kinds import kind_of
from factor.records import Notice, NoticeKind
from factor.tasks.families.questions import QuestionTask
from factor.tasks.task import Task

_SAMPLE = 40  # rows tried when looking for the task, or for the column of problems
_OF_A_STORY = ("story", "question", "problem", "input", "prompt", "query", "text")
_NAMED_IN_FULL = 5  # how many bad rows or labels an error lists; the rest are only counted


@dataclass(slots=True)
class InputFile:
    """A file that has been opened, before its task is known."""

    name: str
    sheet: Sheet
    fields: Fields
    replies: bool
    keys: list[str]
    notices: list[Notice] = field(default_factory=list)

    @property
    def short_name(self) -> str:
        """Return the file's name without its folder, for use in notices.

        Notices are stored with a run, which may be shared, so they must not reveal local paths.
        """
        return Path(self.name).name

    def notify(self, text: str, kind: NoticeKind) -> None:
        """Record a notice for the user, prefixed with the file's name."""
        self.notices.append(Notice(f"{self.short_name}: {text}.", kind))

    def roles(self, task: Task) -> dict[str, str]:
        """Return which field of the file holds what, such as {"problem": "question"}.

        Columns with no recognised name are identified by their content.
        """
        keys, is_text = self.keys, kind_of(task).is_worded
        if is_text and "text" in keys:  # `export` numbers its rows in a field called `problem`
            keys = [key for key in keys if plain(key) != "problem"]
        if is_question := isinstance(task, QuestionTask):
            columns = choice_columns(self.name, self.sheet, self.keys, self.fields)
            keys = [key for key in keys if key not in columns and not is_within_a_part(key)]
        names = NAMES["question"] if is_question else _OF_A_STORY if is_text else ()
        roles = choose(self.name, keys, self.fields, replies=self.replies, texts=names)
        if is_question and "problem" not in roles:
            return self._roles_of_unnamed(keys, roles)
        if "problem" not in roles:
            free = [key for key in self.keys if key not in roles.values()] or self.keys
            is_plain = len(free) == 1
            roles["problem"] = free[0] if is_plain else max(free, key=partial(self.readable, task))
        others = [key for key in keys if key not in roles.values() and self.is_used(key)]
        role = "reply" if self.replies else "label"
        if not self.sheet.has_names and len(others) == 1:
            roles.setdefault(role, others[0])
        return roles

    def _roles_of_unnamed(self, keys: list[str], roles: dict[str, str]) -> dict[str, str]:
        """Guess which field holds the questions, when no field's name shows it.

        Return `roles`, which maps contents such as "problem" to field names, with the guess added.
        Any text could be a question, so this raises an error unless there is just one candidate, or
        two columns with no header. The second of those is then the label or the reply.
        """
        free = [key for key in keys if key not in roles.values() and self.is_used(key)]
        if not free or (len(free) > 1 and (self.sheet.has_names or len(free) > 2)):
            raise FactorError(
                f"{self.name}: which field holds the questions? Name it with --problem-field. "
                f"{listing(self.keys)}"
            )
        names = ("problem", "reply" if self.replies else "label")
        return dict(zip(names, free, strict=False)) | roles

    def readable(self, task: Task, key: str) -> float:
        """Return the fraction of sampled rows whose field `key` parses as a problem of the task."""
        rows = self.sheet.rows
        sample = rows[:: math.ceil(len(rows) / _SAMPLE)]
        return sum(is_problem(task, row, key) for row in sample) / len(sample)

    def is_used(self, key: str) -> bool:
        """Return whether the field `key` has a value in any of the first rows."""
        return any(row.values.get(key) not in (None, "") for row in self.sheet.rows[:_SAMPLE])


def open_source(path: Path, fields: Fields, *, replies: bool, english: bool = False) -> InputFile:
    """Open a file of any supported format, and parse it into raw rows.

    `replies` says that the file should hold model replies too. `english` says that its problems are
    in English, so lines are not split into a problem and a reply at `=`.
    """
    sheet = _read_sheet(path, fields)
    if replies:
        sheet = with_exported_outcomes(str(path), sheet if english else split_at_equals(sheet))
    return _source(str(path), sheet, fields, replies=replies)


def source_of_rows(name: str, rows: Sequence[Mapping[str, Any]], fields: Fields) -> InputFile:
    """Build an `InputFile` from records that were passed in Python or listed in a config file."""
    numbered = enumerate(rows, 1)
    sheet = Sheet(
        [FileRow(f"row {at}", {str(k): v for k, v in row.items()}) for at, row in numbered]
    )
    return _source(name, sheet, fields, replies=False)


def _source(path: str, sheet: Sheet, fields: Fields, *, replies: bool) -> InputFile:
    """Build an `InputFile` from raw rows, flattening nested data and hiding ignored fields."""
    sheet.rows = unnested(sheet.rows, fields.problem)
    for row in sheet.rows:
        row.values = flattened(row.values)
    keys = list(dict.fromkeys(key for row in sheet.rows for key in row.values))
    ignored = keys_named(path, keys, "ignore", fields.ignored or NONE)
    keys = [key for key in keys if not any(f"{key}.".startswith(f"{each}.") for each in ignored)]
    if not keys:
        fault = next((f", {row.place}: {row.fault}" for row in sheet.rows if row.fault), None)
        raise FactorError(f"{path}{fault or ' holds no problems'}.")
    source = InputFile(path, sheet, fields, replies, keys)
    if sheet.encoding is not None:
        source.notify(f"read as {sheet.encoding}, since it is not UTF-8", "warning")
    for notice in sheet.notices:
        source.notify(notice, notice.kind)
    return source


def _read_sheet(path: Path, fields: Fields) -> Sheet:
    """Read a file, detect whether it is an archive, a binary table or text, and parse its rows."""
    data = read_bytes(path)
    if data.startswith(b"PK") and (sheet := harnesses.read_inspect_archive(path, data)):
        return sheet
    if (sheet := read_binary_table(path, data, fields)) is not None:
        return sheet
    text, encoding = text_of(path, data, fields.encoding)
    try:
        sheet = _read_text(path, text, fields)
    except FactorError as error:
        raise FactorError(f"{error} It was read as {encoding}.") if encoding else error from None
    sheet.encoding = encoding
    return sheet


def _read_text(path: Path, text: str, fields: Fields) -> Sheet:
    """Parse a text file into rows, as JSON, an evaluation log, a Q/A dialogue or a table."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if not (looks_like_json(text) or (suffix in (".json", ".jsonl") and text.strip())):
        # A table's cells may hold a dialogue too, but then its first line names its columns.
        first = re.split(r"[\t,;|]", text.lstrip().partition("\n")[0])
        is_table = suffix in (".csv", ".tsv") or (len(first) > 1 and any(map(is_usual, first)))
        dialogue = None if is_table else read_dialogue(text)
        return dialogue or read_delimited(str(path), text, suffix, fields)
    sheet, document = read_json(str(path), text)
    if harnesses.is_inspect(document):
        return harnesses.from_inspect(document, document.get("samples") or ())
    sheet.has_names = not any("1" in row.values for row in sheet.rows[:1])
    if harnesses.is_reasoning_gym(sheet):
        return harnesses.from_reasoning_gym(sheet)
    return harnesses.from_lm_eval(sheet) if harnesses.is_lm_eval(sheet) else sheet


def detect_task(source: InputFile, tasks: Sequence[Task]) -> Task:
    """Return the task that can parse the largest share of the file's rows.

    A tie goes to the task whose answers agree with the most labels, and then to the earlier task.
    """
    shares = [source.readable(task, source.roles(task)["problem"]) for task in tasks]
    best = [task for task, share in zip(tasks, shares, strict=True) if share == max(shares)]
    return max(best, key=lambda task: _labels_agreeing(source, task)) if len(best) > 1 else best[0]


def _labels_agreeing(source: InputFile, task: Task) -> int:
    """Count the rows, among the first few, whose label equals the answer that the task computes."""
    roles = source.roles(task)
    rows = [row for row in source.sheet.rows[:_SAMPLE] if is_problem(task, row, roles["problem"])]
    agreeing = 0
    for row in rows:
        with suppress(FactorError):
            entry = problem_entry(task, row, roles)
            agreeing += entry.label is not None and label_fault(task, entry) is None
    return agreeing


def read_entries(
    source: InputFile, task: Task, *, skip_bad: bool = False, is_sent: bool = True
) -> list[InputRow]:
    """Parse every row of the file as a problem of the task, or raise an error naming bad rows.

    With `skip_bad`, bad rows are left out instead. Notices are added to `source.notices`. Pass
    `is_sent=False` if no model will see the problems, even though the file has no replies.
    """
    if isinstance(task, QuestionTask):
        return _read_questions(source, task, skip_bad=skip_bad, is_sent=is_sent)
    roles = source.roles(task)
    _require_problems(source, task, roles)
    if source.replies:
        _require_replies(source, roles)
        is_named = source.fields.reply or source.fields.steps
        if not is_named and "reply" in roles and "label" not in roles:
            _require_no_label_as_reply(source, task, roles)
        _say_fields_read(source, roles, None)
    read = partial(problem_entry, task, roles=roles)
    entries = _read_rows(source, task, roles, read, skip_bad, partial(_is_heading, source, task))
    _check_labels(source, task, entries)
    return entries


def _read_questions(
    source: InputFile, task: QuestionTask, *, skip_bad: bool, is_sent: bool
) -> list[InputRow]:
    """Parse every row as a natural-language question. The flags are those of `read_entries`."""
    roles = source.roles(task)
    layout = layout_of(
        *(source.name, source.sheet, source.keys, source.fields, roles, source.notify),
        is_sent=is_sent and not source.replies,
    )
    if source.replies:
        _require_replies(source, roles)
    _say_fields_read(source, roles, layout)
    read = partial(question_entry, task, layout=layout)
    entries = _read_rows(source, task, roles, read, skip_bad, lambda row: False)
    if unlabelled := sum(entry.problem.label is None for entry in entries):
        source.notify(f"{unlabelled:,} of {len(entries):,} questions have no label", "warning")
    return _clustered(source, entries)


def _read_rows(
    source: InputFile,
    task: Task,
    roles: dict[str, str],
    read: Callable[[FileRow], InputRow],
    skip_bad: bool,
    is_heading: Callable[[FileRow], bool],
) -> list[InputRow]:
    """Parse each row with `read`, and attach its replies if the file has them.

    Bad rows raise one error that lists them, or are left out with a notice if `skip_bad` is set. A
    leading row that fails to parse is skipped if `is_heading` accepts it.
    """
    entries: list[InputRow] = []
    faults: list[str] = []
    for row in source.sheet.rows:
        try:
            if row.fault is not None:
                raise FactorError(row.fault)
            entry = read(row)
            entries += with_replies(entry, row, roles) if source.replies else [entry]
        except FactorError as error:
            if not entries and not faults and is_heading(row):
                source.notify(f"{row.place} was taken for a heading", "info")
            else:
                faults.append(f"{row.place}: {str(error).rstrip('.')}.")
    if not entries or (faults and not skip_bad):
        advice = "Fix them, or leave them out with --skip-bad." if entries else "See --task."
        count = f"{len(faults):,} of {len(source.sheet.rows):,} rows"
        summary = f"{count} cannot be read as {task.name}. {advice}"
        if source.sheet.encoding is not None:
            summary += f" The file was read as {source.sheet.encoding}, since it is not UTF-8."
        raise FactorError(
            "\n".join([*_first_few([f"{source.name}, {each}" for each in faults]), summary])
        )
    if source.replies:
        require_the_models_work(source.name, source.keys, source.fields, roles, task, entries)
    source.notices += [Notice(f"Left out: {source.short_name}, {fault}") for fault in faults]
    return entries


def _clustered(source: InputFile, entries: list[InputRow]) -> list[InputRow]:
    """Return the entries, and tell the user if several questions are about the same passage.

    Confidence intervals and tests then count each passage once. If all share one passage, its id is
    cleared: that passage is the subject of the whole file, and not a sample from many passages.
    """
    passages = {each.problem.id: each.problem.passage for each in entries}
    if len(set(passages.values())) == 1:
        return [replace(each, problem=replace(each.problem, passage="")) for each in entries]
    shared = [each for each in passages.values() if each]
    if len(set(shared)) < len(shared):
        text = f"{len(shared):,} questions share {len(set(shared)):,} passages"
        source.notify(f"{text}, and intervals and tests count each passage once", "info")
    return entries


def _check_labels(source: InputFile, task: Task, entries: list[InputRow]) -> None:
    """Raise an error if any label differs from the computed answer, or warn if --trust-computed."""
    labelled = [(each.place, label_fault(task, each)) for each in entries if each.label]
    wrong = [f"{source.name}, {place}: {fault}." for place, fault in labelled if fault]
    summary = f"{len(wrong):,} of {len(labelled):,} labels differ from the computed value"
    if wrong and not source.fields.trust_computed:
        advice = (
            f"{summary}. If the labels are wrong, give --trust-computed. If they are right, the "
            f"file asks something that {task.name} does not, such as a value modulo 100: use the "
            "task questions, which holds each reply to its label. See also --label-field."
        )
        raise FactorError("\n".join([*_first_few(wrong), advice]))
    if wrong:
        source.notify(f"{summary}, which counts, as --trust-computed says", "warning")
    elif labelled:
        source.notify(f"all {len(labelled):,} labels equal the computed value", "info")


def _require_problems(source: InputFile, task: Task, roles: dict[str, str]) -> None:
    """Raise an error if a file has several fields, and none of them seems to hold the problems.

    A field seems to if it has a usual name, such as `question`, or if its values parse as problems
    of the task.
    """
    usual = choose(source.name, source.keys, source.fields, replies=False)
    if (
        len(source.keys) > 1
        and "problem" not in usual
        and not source.readable(task, roles["problem"])
    ):
        raise FactorError(
            f"{source.name}: no field holds problems of {task.name}. Name the task with --task, "
            f"or the field with --problem-field. {listing(source.keys)}"
        )


def _require_replies(source: InputFile, roles: dict[str, str]) -> None:
    """Raise an error if no field holds model replies or steps.

    If the problem's field is a chat that ends with a reply, set it as `roles["reply"]` instead.
    """
    if not {"reply", "steps"} & roles.keys():
        first = _first(source, roles["problem"])
        if not (isinstance(first, list) and len(first) > 1 and as_text(first)):
            raise FactorError(
                f"{source.name} has no field of replies. Name one with --reply-field, or have a "
                f"model answer its problems with `factor run TASK --input`. {listing(source.keys)}"
            )
        roles["reply"] = roles["problem"]  # a conversation holds both


def _say_fields_read(
    source: InputFile, roles: dict[str, str], layout: QuestionLayout | None
) -> None:
    """Add a notice that tells the user which fields were read as problem, label, reply, etc."""
    shown = ("problem", "label", "reply", "steps", "group", "thinking", "model")
    keys = {role: [roles[role]] for role in shown[: None if source.replies else 1] if role in roles}
    if layout is not None:
        keys["label"] = [*filter(None, [layout.label]), *layout.aliases]
        keys["scale"] = [*filter(None, [layout.scale])]
        keys["context"] = [*layout.instructions, *layout.context]
        keys["choices"] = [*layout.choices, *layout.wrong_choices]
    filled = {role: list(filter(source.is_used, each)) for role, each in keys.items()}
    used = [f"{role} {' + '.join(map(repr, each))}" for role, each in filled.items() if each]
    source.notify(f"fields read: {', '.join(used)}", "info")


def _require_no_label_as_reply(source: InputFile, task: Task, roles: dict[str, str]) -> None:
    """Warn if the field chosen as the model's replies seems to hold the correct answers instead.

    That is so if it is called `answer` (or `a`) and is right in every sampled row. If another field
    could hold the replies, raise an error instead.
    """
    key = roles["reply"]
    rows = [row for row in source.sheet.rows[:_SAMPLE] if is_problem(task, row, roles["problem"])]
    if not is_named_answer(key) or not rows:
        return
    entries = [
        replace(problem_entry(task, row, roles), label=as_text(row.values.get(key)) or None)
        for row in rows
    ]
    if any(each.label is None or "\n" in each.label or label_fault(task, each) for each in entries):
        return
    others = [
        each
        for each in source.keys
        if each not in roles.values() and not is_bookkeeping(each)
        if any(read_answer(task, as_text(row.values.get(each)) or "") is not None for row in rows)
    ]
    if others:
        raise FactorError(
            f"{source.name}: {key!r} holds the true value in every row tried, so it may be the "
            f"label, and {others[0]!r} the reply. Name the replies with --reply-field."
        )
    source.notify(
        f"{key!r} was taken for the replies, but it may hold labels: it is right in every row "
        "tried",
        "warning",
    )


def _first(source: InputFile, key: str) -> Any:
    """Return the value of the field `key` in the first row that has it, or None."""
    return next((row.values[key] for row in source.sheet.rows if key in row.values), None)


def _is_heading(source: InputFile, task: Task, row: FileRow) -> bool:
    """Return whether a row that failed to parse may be an unrecognised header.

    That is so if the file has several rows and no known header, and the row has no formula.
    """
    if source.sheet.has_names or len(source.sheet.rows) == 1:
        return False
    tokens = task.notation.tokens(" ".join(map(str, row.values.values())))
    is_formula = any(map(task.notation.is_value, tokens)) and any(
        task.notation.is_operator(token) or token in "([" for token in tokens
    )
    return not is_formula


def _first_few(lines: list[str]) -> list[str]:
    """Shorten a long list of messages to the first few, and a count of the rest."""
    rest = len(lines) - _NAMED_IN_FULL
    return lines if rest <= 1 else [*lines[:_NAMED_IN_FULL], f"…and {rest:,} more."]
