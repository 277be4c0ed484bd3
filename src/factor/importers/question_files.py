"""This module decides which fields of a file hold each part of its questions.

It raises an error if some part of a question might be left out.
"""

import re
from itertools import pairwise

from factor.errors import FactorError
from factor.importers.fields import (
    Fields,
    is_bookkeeping,
    keys_named,
    may_be_the_label,
    plain,
)
from factor.importers.question_labels import (
    Notify,
    other_labels,
    require_one_label,
    with_label_forms,
    worked_label,
)
from factor.importers.question_rows import QuestionLayout
from factor.importers.rows import Sheet, as_text
from factor.importers.shapes import (
    LETTER,
    NAMES,
    WRONG_CHOICE_COLUMN,
    called,
    option_columns,
)
from factor.importers.unsent_fields import require_choices, require_context

_OF_THE_ANSWER = re.compile(
    r"answer(?!s?(?:choice|option|candidate))|solution|rationale|explanation|justification"
    r"|derivation|retrieved|^gold|^original|^program"
)
_COMMANDS = ("Name", "Give", "Find", "Compute", "Calculate", "List", "Solve", "Explain", "Write")


def choice_columns(source: str, sheet: Sheet, keys: list[str], fields: Fields) -> list[str]:
    """Return the names of the columns that hold a file's multiple-choice options.

    They are the columns that the user named, or else a series such as A, B, C. These are found
    before any other field, so that a column called A is not taken for the answer.
    """
    if fields.choices is not None:
        return keys_named(source, keys, "choices", fields.choices)
    if sheet.has_names:
        free = [key for key in keys if "." not in key and key not in fields.named().values()]
        return [free[at] for at in option_columns([plain(key) for key in free])]
    # As MMLU's files have it: the question, its options, and a letter.
    lasts = (as_text(row.values.get(keys[-1])) or "" for row in sheet.rows)
    return keys[1:-1] if len(keys) > 3 and all(map(LETTER.fullmatch, lasts)) else []


def is_within_a_part(key: str) -> bool:
    """Return whether a dotted key is nested in a field of choices, context or metadata.

    For example, `choices.label` is the label of a choice, and not the label of the record.
    """
    parts = {*NAMES["choices"], *NAMES["context"], *NAMES["other"]}
    return any(plain(parent) in parts for parent in key.split(".")[:-1])


def layout_of(
    source: str,
    sheet: Sheet,
    keys: list[str],
    fields: Fields,
    roles: dict[str, str],
    notify: Notify,
    *,
    is_sent: bool,
) -> QuestionLayout:
    """Work out which fields hold the label, choices and context of a file's questions.

    Raise an error if the label is ambiguous, or if the model might not see part of a question.
    `roles` maps the roles found so far, such as "problem", to field names. `is_sent` is false if no
    model will see the questions, as when the file already has the replies.
    """
    if not sheet.has_names:
        _require_whole_questions(source, sheet)
    roles, rows = dict(roles), [row for row in sheet.rows if row.fault is None]
    if fields.label is None and _marks_wrong_steps(sheet, roles):
        notify(
            f"{roles.pop('label')!r} holds the index of a wrong step, so it is not the label",
            "warning",
        )
    choices = choice_columns(source, sheet, keys, fields)
    free = _beside(roles["problem"], keys, [*roles.values(), *choices])
    label = roles.get("label")
    if label is None or ("." in label and fields.label is None):
        label = next(iter(other_labels(rows, free)), None) or worked_label(rows, free) or label
    if fields.choices is None and not choices:
        choices = called(free, "choices")[:1]
    wrong = called(free, "wrong choices")
    wrong += [key for key in free if WRONG_CHOICE_COLUMN.fullmatch(plain(key))]
    named = None if fields.context is None else keys_named(source, keys, "context", fields.context)
    layout = QuestionLayout(
        question=roles["problem"],
        label=label,
        aliases=called(free, "aliases"),
        choices=choices,
        wrong_choices=wrong if is_sent and not choices and fields.choices is None else [],
        instructions=called(free, "instruction") if named is None else [],
        context=called(free, "context") if named is None else named,
        group=roles.get("group"),
        parts=next(iter(called(free, "parts")), None),
        scale=next(iter(called(free, "scale")), None),
        answer_type=next(iter(called(free, "answer type")), None),
        lists=fields.labels,
    )
    layout = with_label_forms(source, sheet, rows, layout, notify)
    unused = [key for key in free if key not in layout.used_keys()]
    if fields.label is None and label is not None:
        require_one_label(source, sheet, rows, layout, unused)
    unused = [key for key in unused if not (_is_other(key) or may_be_the_label(key))]
    if fields.choices is None:
        require_choices(source, rows, layout, unused, is_sent=is_sent)
    if named != [] and is_sent:
        require_context(source, rows, layout, unused)
    return layout


def _beside(question: str, keys: list[str], taken: list[str]) -> list[str]:
    """Return the unused field names that are top-level, or nested next to the field `question`.

    A field is unused if neither it nor a field inside it is in `taken`. Nested names are dotted,
    such as `item.question`.
    """
    parent = question.rpartition(".")[0]
    return [
        key
        for key in keys
        if key.rpartition(".")[0] in ("", parent) and key not in taken
        if not any(each.startswith(f"{key}.") for each in taken)
    ]


def _is_other(key: str) -> bool:
    """Return whether a field's name marks it as metadata or a solution, and not question text."""
    name = plain(key.rpartition(".")[2])
    return name in NAMES["other"] or is_bookkeeping(key) or _OF_THE_ANSWER.search(name) is not None


def _marks_wrong_steps(sheet: Sheet, roles: dict[str, str]) -> bool:
    """Return whether the `label` field holds the index of a wrong step, and not an answer.

    ProcessBench's does, with -1 for no wrong step.
    """
    if plain(roles.get("label", "")) != "label" or "steps" not in roles:
        return False
    rows = [(row.values.get(roles["label"]), row.values.get(roles["steps"])) for row in sheet.rows]
    is_index = all(isinstance(steps, list) and at in range(-1, len(steps)) for at, steps in rows)
    is_marked = any(at == -1 for at, _ in rows) or "final_answer_correct" in sheet.rows[0].values
    return is_index and is_marked


def _require_whole_questions(name: str, sheet: Sheet) -> None:
    """Raise an error if a question in a file with no header seems to be cut in two.

    A comma or a line break inside a question would have that effect.
    """
    texts = [(row, (as_text(row.values.get("1")) or "").strip()) for row in sheet.rows]
    for row, text in texts:
        if "?" not in text and "?" in (as_text(row.values.get("2")) or ""):
            raise FactorError(
                f"{name}, {row.place}: the question seems to go on in the second column. Put "
                "quotes round each question, or add a header such as `question,answer`."
            )
    asking = sum("?" in text for _, text in texts)
    if len(sheet.rows[0].values) == 1:
        for (row, text), (following, more) in pairwise(texts):
            is_next_line = (
                row.place.startswith("line") and _number(following.place) == _number(row.place) + 1
            )
            is_open = "?" not in text and (
                not text.endswith((".", "!")) or 3 * asking >= len(texts)
            )
            if is_next_line and is_open and asking and not text.startswith(_COMMANDS):
                raise FactorError(
                    f"{name}, {row.place} asks nothing, and may go on in {more[:30]!r}. Write each "
                    "question on one line, or use CSV or JSON Lines with a field called `question`."
                )


def _number(place: str) -> int:
    """Return the number at the end of a row's location, such as 3 for "line 3"."""
    return int(place.rpartition(" ")[2])
