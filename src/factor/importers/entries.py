"""This module turns a file's row into an `InputRow`: a problem, with any label and reply."""

import json
import re
from ast import literal_eval
from dataclasses import dataclass, replace
from typing import Any

from factor.checking.pipeline import read_answer
from factor.errors import FactorError, excerpt
from factor.importers.json_files import looks_like_json
from factor.importers.question_rows import QuestionLayout, read_question, require_a_label
from factor.importers.questions import find_problem
from factor.importers.rows import FileRow, as_text, as_thinking
from factor.importers.spreadsheet_numbers import as_number
from factor.kinds import kind_of
from factor.records import Finish, Outcome, Problem, Reply, make_problem
from factor.tasks.families.questions import QuestionTask
from factor.tasks.limits import MAX_REPLY_CHARS
from factor.tasks.task import Item, Task

_LONGEST_TRIED = 200_000  # characters
_DATE = re.compile(r"(?:19|20)\d\d([-/])[01]\d\1[0-3]\d|[0-3]?\d/[0-3]?\d/(?:19|20)\d\d")
_FINISHES: dict[str, Finish] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "overflow",
    "overflow": "overflow",
    "content_filter": "refused",
    "refusal": "refused",
    "refused": "refused",
}


@dataclass(frozen=True, slots=True)
class InputRow:
    """A problem parsed from one row of an input file, with the row's label and reply, if any."""

    place: str
    problem: Problem
    item: Item | None  # None for a question
    written: str  # the expression, as the file spells it
    label: str | None = None
    reply: Reply | None = None  # None where none was asked for, or the service had failed
    steps: tuple[str, ...] = ()
    is_epoch: bool = False  # the file says that its problems are attempted several times
    model: str | None = None  # the model and the agent that the row names
    agent: str | None = None
    ending: tuple[Outcome, str] | None = None  # an outcome that the log gives, and its reason
    group: str | None = None  # the row's value in the field that --by names


def is_problem(task: Task, row: FileRow, key: str) -> bool:
    """Return whether the row's field `key` can be parsed as a problem of the task."""
    if (
        len(text := as_text(row.values.get(key), "user") or "") > _LONGEST_TRIED
        and not kind_of(task).is_worded
    ):
        return _begins_like_a_problem(task, text)
    try:
        problem_entry(task, row, {"problem": key, "definitions": "definitions"})
    except FactorError:
        return False
    return True


def _begins_like_a_problem(task: Task, text: str) -> bool:
    """Return whether the start of a text has only the task's values, operators and brackets.

    This stands in for parsing a very long text once for each candidate task, which would take
    minutes.
    """
    notation = task.notation
    tokens = notation.tokens(text[:_LONGEST_TRIED])[:-1]
    return all(notation.is_value(e) or notation.is_operator(e) or e in "()[]," for e in tokens)


def problem_entry(task: Task, row: FileRow, roles: dict[str, str]) -> InputRow:
    """Parse a row into a problem of the task, with its label and group, or raise `FactorError`.

    `roles` maps each role, such as "problem" or "label", to the name of the field that holds it.
    """
    text = as_text(row.values.get(roles["problem"]), "user")
    if not text or not text.strip():
        raise FactorError(f"the field {roles['problem']!r} holds no problem")
    label = (as_text(row.values.get(roles.get("label", ""))) or "").strip() or None
    require_a_label(label or "")
    group = group_name(row.values.get(roles.get("group", "")))
    if kind_of(task).is_worded:
        problem, item = kind_of(task).loader.load(text)
        return InputRow(row.place, problem, item, problem.text, label, group=group)
    if _DATE.fullmatch(text.strip()):
        raise FactorError(
            f"{text.strip()!r} is a date. A spreadsheet may have turned a problem into it"
        )
    definitions = _texts(row.values.get(roles.get("definitions", "")))
    item, written = find_problem(task, "\n".join([*definitions, text]))
    return InputRow(row.place, make_problem(task, item), item, written, label, group=group)


def question_entry(task: QuestionTask, row: FileRow, layout: QuestionLayout) -> InputRow:
    """Parse a row into a natural-language question, with its label and group."""
    problem = read_question(row, layout, as_written=task.settings.match not in (None, "rounded"))
    label = as_text(row.values.get(layout.label or ""))
    group = group_name(row.values.get(layout.group or ""))
    return InputRow(row.place, problem, None, problem.text, label, group=group)


def with_replies(entry: InputRow, row: FileRow, roles: dict[str, str]) -> list[InputRow]:
    """Return a copy of `entry` for each model reply in the row, with that reply attached.

    A list of several replies counts as repeated attempts. `roles` maps each role, such as "reply",
    to the name of the field that holds it.
    """
    key = roles.get("reply", "")
    replies = row.values.get(key)
    if not (isinstance(replies, list) and replies[1:] and all(isinstance(e, str) for e in replies)):
        return [_with_reply(entry, row, roles)]
    rows = (replace(row, values=row.values | {key: reply, "epoch": 0}) for reply in replies)
    return [_with_reply(entry, each, roles) for each in rows]


def _with_reply(entry: InputRow, row: FileRow, roles: dict[str, str]) -> InputRow:
    """Return a copy of `entry` with the model's reply from this row of a file attached.

    The reply's steps, token usage, model and agent are attached too. `roles` maps each kind of
    content, such as "reply", to its field's name. The reply is None if the row says that the call
    failed.
    """
    found = {role: row.values[key] for role, key in roles.items() if key in row.values}
    if not {"reply", "steps"} & found.keys():
        raise FactorError(f"it has no field {roles.get('reply') or roles['steps']!r}")
    steps, text = _texts(found.get("steps")), as_text(found.get("reply"))
    if text is None and found.get("reply"):
        raise FactorError(
            f"the field {roles['reply']!r} does not hold one reply's text. See --reply-field"
        )
    text = text or "\n".join(steps)
    if max(len(text), sum(map(len, steps))) > MAX_REPLY_CHARS:
        raise FactorError(f"its reply exceeds the limit of {MAX_REPLY_CHARS:,} characters")
    finish = str(found.get("finish")).lower()
    counts = (_number(found.get(role)) for role in ("tokens_in", "tokens_out", "tokens_thinking"))
    read, written, thought = (int(each or 0) for each in counts)
    apart = found.get("thinking")
    thinking = (as_text(apart) if isinstance(apart, str) else "") or as_thinking(found.get("reply"))
    cost = _number(found.get("cost"))
    reply = Reply(text, _FINISHES.get(finish, "stop"), read, written, thought, thinking, cost)
    return replace(
        entry,
        reply=None if finish == "error" else reply,
        steps=steps,
        is_epoch="epoch" in row.values,
        model=group_name(found.get("model")),
        agent=group_name(found.get("agent")),
        ending=row.ending,
    )


def group_name(value: Any) -> str | None:
    """Return a field's value as a one-line name, or None if it is empty, a list or an object."""
    return (
        None if isinstance(value, dict | list) else " ".join((as_text(value) or "").split()) or None
    )


def _texts(value: Any) -> tuple[str, ...]:
    """Return the strings in a field that holds a list, a list as text, or one item per line."""
    if isinstance(value, str):
        try:
            if value.startswith("['"):  # pandas writes Python lists
                listed = literal_eval(value)
            else:
                listed = json.loads(value) if looks_like_json(value) else None
        except (ValueError, SyntaxError, RecursionError):
            listed = None
        value = [line for line in value.split("\n") if line.strip()] if listed is None else listed
    return tuple(as_text(each) or "" for each in value) if isinstance(value, list) else ()


def _number(value: Any) -> float | None:
    """Parse a token count or a cost. Return None unless it is a number from 0 to below 1e15."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 <= number < 1e15 else None


def label_fault(task: Task, entry: InputRow) -> str | None:
    """Return a message if the entry's label differs from the computed answer, and otherwise None.

    A natural-language question has no computed answer, so it always gives None.
    """
    if entry.item is None:
        return None
    task = task.scoped(entry.item.definitions)
    truth = task.evaluate(entry.item.expr)
    if truth in (read_answer(task, entry.label or ""), as_number(entry.label or "")):
        return None
    label, value = excerpt(entry.label or "", 30), excerpt(task.show_value(truth), 30)
    return f"the label is {label!r}, but {excerpt(entry.written)} comes to {value}"
