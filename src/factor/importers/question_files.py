"""Decides where a file holds each part of its questions. If a part may be missed, it stops."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from factor.checking.answers.asking import listed_options
from factor.errors import FactorError, excerpt
from factor.importers.fields import NONE, Fields, is_bookkeeping, keys_named, plain
from factor.importers.question_rows import Layout, is_its_text, options_in, question_in
from factor.importers.rows import FileRow, Sheet, as_text
from factor.importers.shapes import (
    NAMES,
    WRONG_CHOICE_COLUMN,
    as_saved,
    context_of,
    labels_of,
    option_columns,
)
from factor.importers.spreadsheet_numbers import decimal_mark
from factor.records import NoticeKind

Notify = Callable[[str, NoticeKind], None]

_SAMPLE = 200  # rows in which unused fields are looked at
_LETTER = re.compile(r"\(?[A-J]\)?")
_LIKE_CONTEXT = re.compile("context|passage|paragraph|document|article|excerpt")
_LIKE_CHOICES = re.compile("choice|option|alternative|candidate")
_COMMANDS = ("Name", "Give", "Find", "Compute", "Calculate", "List", "Solve", "Explain", "Write")


def choice_columns(source: str, sheet: Sheet, keys: list[str], fields: Fields) -> list[str]:
    """Known before any other field, since a column called A is then no answer."""
    if fields.choices is not None:
        return keys_named(source, keys, "choices", fields.choices)
    if sheet.has_names:
        free = [key for key in keys if "." not in key and key not in fields.named().values()]
        return [free[at] for at in option_columns([plain(key) for key in free])]
    # As MMLU's files have it: the question, its options, and a letter.
    lasts = (as_text(row.values.get(keys[-1])) or "" for row in sheet.rows)
    return keys[1:-1] if len(keys) > 3 and all(map(_LETTER.fullmatch, lasts)) else []


def is_within_a_part(key: str) -> bool:
    """The `label` and the `text` in `choices` are those of an option, and not of the record."""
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
) -> Layout:
    """`is_sent` is false where the replies are at hand, so that no model will see the questions."""
    if not sheet.has_names:
        _require_whole_questions(source, sheet)
    roles, rows = dict(roles), [row for row in sheet.rows if row.fault is None]
    if fields.label is None and _marks_wrong_steps(sheet, roles):
        notify(f"{roles.pop('label')!r} numbers a wrong step, so it is no answer", "warning")
    choices = choice_columns(source, sheet, keys, fields)
    free = _beside(roles["problem"], keys, [*roles.values(), *choices])
    label = roles.get("label")
    if label is None or ("." in label and fields.label is None):
        label = _other_label(rows, free) or label
    if fields.choices is None and not choices:
        choices = _called(free, "choices")[:1]
    wrong = _called(free, "wrong choices")
    wrong += [key for key in free if WRONG_CHOICE_COLUMN.fullmatch(plain(key))]
    named = None if fields.context is None else keys_named(source, keys, "context", fields.context)
    layout = Layout(
        question=roles["problem"],
        label=label,
        aliases=_called(free, "aliases"),
        choices=choices,
        wrong_choices=wrong if is_sent and not choices and fields.choices is None else [],
        instructions=_called(free, "instruction") if named is None else [],
        context=_called(free, "context") if named is None else named,
        group=roles.get("group"),
    )
    layout = _with_label_forms(source, sheet, rows, layout, notify)
    unused = [key for key in free if key not in layout.used_keys() and not _is_other(key)]
    if fields.choices is None:
        _require_choices(source, rows[:_SAMPLE], layout, unused, is_sent=is_sent)
    if fields.context is None and is_sent:
        _require_context(source, rows[:_SAMPLE], layout, unused)
    return layout


def _beside(question: str, keys: list[str], taken: list[str]) -> list[str]:
    """The free fields at the top of a record, and those in the same object as its question."""
    parent = question.rpartition(".")[0]
    return [
        key
        for key in keys
        if key.rpartition(".")[0] in ("", parent) and key not in taken
        if not any(each.startswith(f"{key}.") for each in taken)
    ]


def _called(keys: list[str], role: str) -> list[str]:
    return [key for name in NAMES[role] for key in keys if plain(key.rpartition(".")[2]) == name]


def _is_other(key: str) -> bool:
    return plain(key.rpartition(".")[2]) in NAMES["other"] or is_bookkeeping(key)


def _other_label(rows: Sequence[FileRow], free: list[str]) -> str | None:
    """Under a name that in other files says whether a reply was right, or holds working."""
    for key in _called(free, "label"):
        values = {str(row.values.get(key)).lower() for row in rows}
        if plain(key) != "correct" or not values <= {"true", "false", "0", "1", "none", ""}:
            return key
    solution = next((key for key in free if plain(key) == "solution"), "")
    texts = [as_text(row.values.get(solution)) or "" for row in rows]
    return (
        solution if texts and all("\\boxed" in each or "####" in each for each in texts) else None
    )


def _with_label_forms(
    source: str, sheet: Sheet, rows: Sequence[FileRow], layout: Layout, notify: Notify
) -> Layout:
    """What only the whole column shows: how numbers are written, and how choices are named."""
    values = [row.values.get(layout.label or "") for row in rows]
    if sheet.is_table:
        saved = [as_saved(each) for each in values if each]
        are_lists = all(isinstance(e, dict) or labels_of(e) == e for e in saved)
        texts = [each for each in values if isinstance(each, str)]
        mark = decimal_mark(source, texts, sheet.delimiter)
        layout = replace(layout, decimal_mark=mark, has_saved_labels=bool(saved) and are_lists)
    chosen = [
        (labels[0], options, isinstance(value, int))
        for row, value in zip(rows, values, strict=True)
        if (labels := labels_of(value)) and (options := options_in(row, layout, quietly=True))
    ]
    if not chosen or layout.wrong_choices:
        return layout
    are_texts = all(is_its_text(label, options) for label, options, _ in chosen)
    places = [
        (int(label), len(options)) for label, options, _ in chosen if re.fullmatch(r"\d\d?", label)
    ]
    if len(places) < len(chosen) or any(place > count for place, count in places):
        are_letters = all(_LETTER.fullmatch(label) for label, _, _ in chosen)
        return replace(layout, labels_are_texts=are_texts and not are_letters)
    starts = {0 for place, _ in places if place == 0} | {1 for place, n in places if place == n}
    are_integers = all(is_integer for _, _, is_integer in chosen)
    if are_texts and (len(starts) == 2 or (len(chosen) > 9 and not are_integers)):
        return replace(layout, labels_are_texts=True)
    if len(starts) != 1 or (are_texts and not are_integers):
        return layout
    notify(f"the labels number the choices from {min(starts)}", "info")
    return replace(layout, first_choice=min(starts))


def _require_choices(
    source: str, rows: Sequence[FileRow], layout: Layout, unused: list[str], *, is_sent: bool
) -> None:
    bare = [row for row in rows if not options_in(row, layout, quietly=True)]
    bare = [row for row in bare if not listed_options(question_in(row, layout))[0]]
    labels = [label for row in bare for label in labels_of(row.values.get(layout.label or ""))[:1]]
    filled = [
        key for key in unused if any(row.values.get(key) not in (None, "", []) for row in bare)
    ]
    likely = [key for key in filled if _LIKE_CHOICES.search(plain(key))]
    are_letters = 2 * sum(bool(_LETTER.fullmatch(each)) for each in labels) > len(rows)
    if labels and all(re.fullmatch(r"\d", each) for each in labels):
        likely += [key for key in filled if isinstance(as_saved(bare[0].values.get(key)), list)]
    if are_letters and is_sent:
        likely = likely or filled
    if likely:
        raise FactorError(
            f"{source}: {_some(likely)} may hold the choices, which the model would not see. Name "
            f"them with --choices-field, or give --choices-field {NONE}."
        )
    if are_letters and is_sent and len(labels) > 1:
        raise FactorError(
            f"{source}: the labels in {layout.label!r} are letters, but no choices were found. Add "
            f"them, or name their field with --choices-field. If the letters are the answers "
            f"themselves, give --choices-field {NONE}."
        )


def _require_context(
    source: str, rows: Sequence[FileRow], layout: Layout, unused: list[str]
) -> None:
    for key in unused:
        name = plain(key.rpartition(".")[2])
        is_named_so = name in NAMES["doubtful"] or _LIKE_CONTEXT.search(name)
        for text in _unsent(rows, layout, key):
            words = len(text.split())
            is_prose = words >= 12 or (words >= 4 and re.search(r"[.?!]", text))
            if is_prose or (is_named_so and words > 1):
                raise FactorError(
                    f"{source}: the field {key!r} looks like part of the question "
                    f"({excerpt(text, 40)!r}), and the model would not see it. Send it with "
                    f"--context-field {','.join([*layout.context, key])}, or leave it out with "
                    f"--context-field {','.join(layout.context) or NONE}."
                )


def _unsent(rows: Sequence[FileRow], layout: Layout, key: str) -> Iterator[str]:
    """The field's text, in rows where it says something that the rest of the question does not."""
    for row in rows:
        text = " ".join(context_of(row.values.get(key)).split())
        sent = (context_of(row.values.get(k)) for k in layout.used_keys() if k != layout.label)
        if text and _words(text) - _words(" ".join(sent)):
            yield text


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _some(keys: Sequence[Any]) -> str:
    return f"the field{'s' * (len(keys) > 1)} {', '.join(map(repr, keys[:6]))}"


def _marks_wrong_steps(sheet: Sheet, roles: dict[str, str]) -> bool:
    """As ProcessBench's `label` does: the index of a step, or -1 for none."""
    if plain(roles.get("label", "")) != "label" or "steps" not in roles:
        return False
    rows = [(row.values.get(roles["label"]), row.values.get(roles["steps"])) for row in sheet.rows]
    is_index = all(isinstance(steps, list) and at in range(-1, len(steps)) for at, steps in rows)
    is_marked = any(at == -1 for at, _ in rows) or "final_answer_correct" in sheet.rows[0].values
    return is_index and is_marked


def _require_whole_questions(name: str, sheet: Sheet) -> None:
    """With no header, a comma or a line break within a question would cut it in two."""
    texts = [(row, (as_text(row.values.get("1")) or "").strip()) for row in sheet.rows]
    for row, text in texts:
        if "?" not in text and "?" in (as_text(row.values.get("2")) or ""):
            raise FactorError(
                f"{name}, {row.place}: the question seems to go on in the second column. Put "
                "quotes round each question, or add a header such as `question,answer`."
            )
    asking = sum("?" in text for _, text in texts)
    for (row, text), (following, more) in pairwise(texts) if len(sheet.rows[0].values) == 1 else ():
        is_next_line = (
            row.place.startswith("line") and _number(following.place) == _number(row.place) + 1
        )
        is_open = "?" not in text and (not text.endswith((".", "!")) or 3 * asking >= len(texts))
        if is_next_line and is_open and asking and not text.startswith(_COMMANDS):
            raise FactorError(
                f"{name}, {row.place} asks nothing, and may go on in {more[:30]!r}. Write each "
                "question on one line, or use CSV or JSON Lines with a field called `question`."
            )


def _number(place: str) -> int:
    return int(place.rpartition(" ")[2])
