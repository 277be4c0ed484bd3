"""This module decides which field holds a file's labels, and their format. It never guesses."""

import re
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace

from factor.checking.answers.labels import label_quantity
from factor.checking.answers.text import tokens_of
from factor.errors import FactorError, excerpt
from factor.importers.fields import may_be_the_label, plain
from factor.importers.question_rows import QuestionLayout, is_its_text, options_in, reference_in
from factor.importers.rows import FileRow, Sheet, as_text
from factor.importers.shapes import LETTER, called, labels_of, parse_serialised_cell
from factor.importers.spreadsheet_numbers import decimal_mark
from factor.records import NoticeKind

Notify = Callable[[str, NoticeKind], None]


def other_labels(rows: Sequence[FileRow], free: list[str]) -> list[str]:
    """Return the unused fields (`free`) whose names suggest a correct answer, as `answer_key` does.

    Only the less common names for a label are looked for. A field called `correct` is left out if
    it holds only true or false values.
    """

    def is_a_mark(key: str) -> bool:
        """Return whether the field is called `correct`, and holds only true or false values."""
        values = {str(row.values.get(key)).lower() for row in rows}
        return plain(key) == "correct" and values <= {"true", "false", "0", "1", "none", ""}

    return [key for key in called(free, "label") if not is_a_mark(key)]


def worked_label(rows: Sequence[FileRow], free: list[str]) -> str | None:
    """Return the name of the `solution` field if it can supply the correct answers, or else None.

    It can if every row's solution marks its final answer with a LaTeX box or `####`. `free` lists
    the fields that are not yet used for anything else.
    """
    solution = next((key for key in free if plain(key) == "solution"), "")
    texts = [as_text(row.values.get(solution)) or "" for row in rows]
    is_marked = texts and all("\\boxed" in each or "####" in each for each in texts)
    return solution if is_marked else None


def require_one_label(
    source: str, sheet: Sheet, rows: Sequence[FileRow], layout: QuestionLayout, unused: list[str]
) -> None:
    """Raise an error if it is unclear which of two fields holds the correct answers.

    That is so if an `unused` field is also named like a label, and differs from the chosen label
    field in some row.
    """
    for key in dict.fromkeys([*filter(may_be_the_label, unused), *other_labels(rows, unused)]):
        bare = QuestionLayout(layout.question, key, choices=layout.choices, scale=layout.scale)
        rival = with_label_forms(source, sheet, rows, replace(bare, lists="any"), lambda *_: None)
        for row in rows:
            ours = _meanings(row, replace(layout, lists="any", wrong_choices=[]))
            if ours and (theirs := _meanings(row, rival)) and ours.isdisjoint(theirs):
                first, second = (
                    excerpt(str(row.values[each or ""]), 30) for each in (layout.label, key)
                )
                raise FactorError(
                    f"{source}: both {layout.label!r} and {key!r} could be the label, and they "
                    f"differ ({row.place}: {first!r} and {second!r}). Name one with --label-field."
                )


def _meanings(row: FileRow, layout: QuestionLayout) -> set[Hashable]:
    """Return the row's accepted answers, normalised so that two spellings of one are equal."""
    labels: list[str] = []
    with suppress(FactorError):
        reference = reference_in(row, layout)
        labels = [*filter(None, [reference.answer]), *reference.aliases]
    return {
        quantity.value if (quantity := label_quantity(each)) else tuple(tokens_of(each))
        for each in labels
    }


def with_label_forms(
    source: str, sheet: Sheet, rows: Sequence[FileRow], layout: QuestionLayout, notify: Notify
) -> QuestionLayout:
    """Return `layout` with the format of the labels filled in, inferred from the whole column.

    The format covers the decimal mark, whether cells hold serialised lists, and whether a label
    gives a choice by its text or by its index (from 0 or from 1).
    """
    values = [row.values.get(layout.label or "") for row in rows]
    if sheet.is_table:
        saved = [parse_serialised_cell(each) for each in values if each]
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
        are_letters = all(LETTER.fullmatch(label) for label, _, _ in chosen)
        return replace(layout, labels_are_texts=are_texts and not are_letters)
    starts = {0 for place, _ in places if place == 0} | {1 for place, n in places if place == n}
    are_integers = all(is_integer for _, _, is_integer in chosen)
    if are_texts and (len(starts) == 2 or (len(chosen) > 9 and not are_integers)):
        return replace(layout, labels_are_texts=True)
    if len(starts) != 1 or (are_texts and not are_integers):
        return layout
    notify(f"the labels number the choices from {min(starts)}", "info")
    return replace(layout, first_choice=min(starts))
