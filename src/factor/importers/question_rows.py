"""This module builds a question from one row: its context, stem, choices and labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from string import ascii_uppercase
from typing import Any

from factor.checking.answers.labels import label_quantity, read_label
from factor.checking.answers.parts import letters_in
from factor.checking.answers.question_text import listed_options
from factor.checking.answers.scales import scale_named_in
from factor.checking.reading.follow_up_questions import squashed
from factor.errors import FactorError, excerpt
from factor.importers.fields import plain
from factor.importers.rows import FileRow, as_text, earlier_turns
from factor.importers.shapes import (
    Choice,
    context_of,
    items_of,
    labels_of,
    options_of,
    parse_serialised_cell,
)
from factor.importers.spreadsheet_numbers import plain_number
from factor.records import Problem, Reference, digest, make_question
from factor.tasks.limits import MAX_STORY_BYTES, checked_text, require_short

_NAMES_A_LETTER = re.compile(r"(?:option |choice )?\(?([a-z])(?:[).:] ?(.*))?", re.IGNORECASE)
_MISSING = re.compile(r"NaN|nan|NAN|[Nn]/[Aa]|NA|<NA>|NaT|null|NULL|#N/A|#[A-Z][A-Z/0]+[!?]")
_TYPES_WITH_PARTS = ("multispan", "multispans", "spans", "list", "set", "multiselect")


@dataclass(frozen=True)
class QuestionLayout:
    """A layout says which fields hold each part of a question, and how labels are written."""

    question: str
    label: str | None = None
    aliases: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)  # one field with all, or one field per choice
    wrong_choices: list[str] = field(default_factory=list)  # to be shuffled with the label
    instructions: list[str] = field(default_factory=list)
    context: list[str] = field(default_factory=list)
    group: str | None = None
    first_choice: int | None = None  # the first choice's index (0 or 1), if labels are indices
    labels_are_texts: bool = False  # labels are choices' texts, even if they look like indices
    has_saved_labels: bool = False  # each label cell holds a serialised list or object
    decimal_mark: str | None = None  # "." or ",", if the file is a table
    parts: str | None = None  # lists the parts of the label, as `export` writes them
    scale: str | None = None  # such as "million", for a label that is a number
    answer_type: str | None = None
    lists: str | None = None  # "any" or "all", where the user has said what a list of labels means

    def sent_keys(self) -> list[str]:
        """Return the fields whose content goes into the prompt."""
        return [
            *self.instructions,
            *self.context,
            self.question,
            *self.choices,
            *self.wrong_choices,
        ]

    def used_keys(self) -> list[str]:
        """Return the fields that go into the prompt or supply the correct answers."""
        return [*self.sent_keys(), *self.aliases, *filter(None, [self.label, self.parts])]


def question_in(row: FileRow, layout: QuestionLayout) -> str:
    """Return the text of the row's question field, without context or choices from other fields."""
    return as_text(row.values.get(layout.question), "user") or ""


def read_question(row: FileRow, layout: QuestionLayout, *, as_written: bool = False) -> Problem:
    """Build a problem from a row: its instructions, context, question, choices and label.

    With `as_written`, the label is kept as it is spelled, and is not normalised.
    """
    stem = question_in(row, layout)
    if not stem.strip():
        raise FactorError(f"the field {layout.question!r} holds no problem")
    require_short(stem)
    context = [context_of(row.values.get(key)) for key in layout.context]
    before = [context_of(row.values.get(key)) for key in layout.instructions]
    before += earlier_turns(row.values.get(layout.question))
    text = "\n".join([*(each for each in (*before, *context) if each not in stem), stem])
    if options := options_in(row, layout):
        text = "\n".join([text, *_lettered(stem, options)])
    reference = reference_in(row, layout, as_written=as_written)
    passage = as_text(row.values.get("passage_id")) if not layout.context else None
    passage = passage or (digest(squashed("".join(context)))[:16] if any(context) else "")
    return replace(make_question(checked_text(text, MAX_STORY_BYTES), reference), passage=passage)


def reference_in(row: FileRow, layout: QuestionLayout, *, as_written: bool = False) -> Reference:
    """Return the row's correct answer, with its required parts and accepted alternatives.

    A multiple-choice answer is given as letters. With `as_written`, other labels are not
    normalised.
    """
    parts, options = _parts(row, layout), options_in(row, layout)
    labels = _labels(row, layout)
    aliases = [
        e for key in layout.aliases for e in labels_of(parse_serialised_cell(row.values.get(key)))
    ]
    aliases = [each for each in aliases if not _MISSING.fullmatch(each)]
    if options:
        letters = _letters(parts, labels, aliases, options, layout)
        return Reference(letters[0], tuple(letters[1:])) if letters else Reference()
    for each in parts or labels:
        require_a_label(each)
    scale = (as_text(row.values.get(layout.scale or "")) or "").lower()
    is_quote = isinstance(_label_value(row, layout), list | dict)  # such labels quote the passage

    def read(text: str) -> str:
        """Normalise one label's number format and scale, unless `as_written` is set."""
        if as_written:
            return read_label(text, as_written=True)
        text = plain_number(text, layout.decimal_mark) if layout.decimal_mark else text
        return _in_scale(read_label(text, is_quote=is_quote), scale)

    if parts := [read(each) for each in parts]:
        return Reference(", ".join(parts), tuple(map(read, aliases)), tuple(parts))
    label, *others = dict.fromkeys(map(read, [*labels, *aliases])) or [None]
    return Reference(label, tuple(filter(None, others)))


def require_a_label(text: str) -> None:
    """Raise an error if a label is a placeholder for a missing value, such as `NaN` or `#N/A`.

    No model should be graded against such a label.
    """
    if _MISSING.fullmatch(text):
        raise FactorError(
            f"the label {text!r} stands for a missing value. If it is the answer, write it as "
            f"`#### {text}`"
        )


def _in_scale(label: str, scale: str) -> str:
    """Append a scale to a numeric answer: "155" with "thousand" gives "155 (thousand)".

    The scale may also be "percent". Nothing is appended if the label is not a number, or already
    has a scale.
    """
    named = "%" if scale in ("%", "percent") else scale_named_in(f"({scale})")
    if not named:
        return label
    label = re.sub(r"^\(([\d,.]+)\)$", r"-\1", label)  # in accounts, that is a negative
    quantity = label_quantity(label)
    if quantity is None or quantity.scale or quantity.nouns or quantity.unit == "%":
        return label
    if named == "%":
        return label if quantity.unit else f"{label}%"
    return label if quantity.implied_scale else f"{label} ({named})"


def _parts(row: FileRow, layout: QuestionLayout) -> list[str]:
    """Return the parts of a row's correct answer, if it is a list that a reply must give in full.

    Return an empty list for a single answer, or for a list of alternative answers.
    """
    if exported := items_of(parse_serialised_cell(row.values.get(layout.parts or ""))):
        return exported
    value = _label_value(row, layout)
    answer_type = plain(as_text(row.values.get(layout.answer_type or "")) or "")
    is_all = answer_type in _TYPES_WITH_PARTS or (isinstance(value, dict) and "spans" in value)
    items = items_of(value) if (layout.lists == "all" if layout.lists else is_all) else []
    return items if len(items) > 1 else []


def _letters(
    parts: list[str],
    labels: list[str],
    aliases: list[str],
    options: list[Choice],
    layout: QuestionLayout,
) -> list[str]:
    """Return each accepted answer to a multiple-choice question, as letters.

    An answer is one letter, or several that must all be given, such as "A, C".
    """
    if scored := [ascii_uppercase[at] for at, each in enumerate(options) if each.is_right]:
        return [", ".join(scored)] if layout.lists == "all" else scored
    if parts:
        return [", ".join(sorted({_letter_of(each, options, layout) for each in parts}))]

    def letters_of(label: str) -> str:
        """Return the letter of the choice that a label names, or several, such as "A, C"."""
        several = [] if is_its_text(label, options) else letters_in(label, len(options))
        return ", ".join(several) or _letter_of(label, options, layout)

    if len(own := dict.fromkeys(map(letters_of, labels))) > 1 and layout.lists is None:
        raise FactorError(
            f"its label lists the choices {', '.join(own)}. Give --labels all if a reply must "
            "name them all, or --labels any if one will do"
        )
    return list(dict.fromkeys([*own, *map(letters_of, aliases)]))


def options_in(row: FileRow, layout: QuestionLayout, *, quietly: bool = False) -> list[Choice]:
    """Return the row's multiple-choice options, or an empty list if it has none.

    Options that cannot be parsed raise an error, or give an empty list if `quietly` is set.
    """
    values = [row.values.get(key) for key in layout.choices]
    options: list[Choice] | None
    if layout.wrong_choices:
        wrong = (parse_serialised_cell(row.values.get(key)) for key in layout.wrong_choices)
        options = [Choice(text) for each in wrong for text in labels_of(each)]
        options += [Choice(text, is_right=True) for text in _labels(row, layout)[:1] if options]
        # Shuffle by hash, so that the correct choice is not always in the same position.
        options.sort(key=lambda option: digest(question_in(row, layout), option.text))
    elif len(values) == 1:
        options = [] if values[0] is None else options_of(values[0])
    else:
        options = options_of(values)
    while options and not options[-1].text:
        options.pop()
    if options is not None and len(options) != 1 and len(options) <= len(ascii_uppercase):
        return options
    if quietly:
        return []
    raise FactorError(
        f"the field {(layout.choices or layout.wrong_choices)[0]!r} holds no list of 2 to 26 "
        "choices. Name another with --choices-field, or give --choices-field none"
    )


def is_its_text(label: str, options: Sequence[Choice]) -> bool:
    """Return whether a label equals the text of one of the choices, after normalising both."""
    return any(squashed(label) == squashed(each.text) for each in options)


def _label_value(row: FileRow, layout: QuestionLayout) -> Any:
    """Return the row's raw label, deserialised if the layout says that it may be a list."""
    value = row.values.get(layout.label or "")
    is_listed = layout.lists or as_text(row.values.get(layout.answer_type or ""))
    return parse_serialised_cell(value) if layout.has_saved_labels or is_listed else value


def _labels(row: FileRow, layout: QuestionLayout) -> list[str]:
    """Return the accepted answers in the row's label field. Raise an error for an unknown shape."""
    value = _label_value(row, layout)
    labels = (layout.lists == "any" and items_of(value)) or labels_of(value)
    if value not in (None, "", []) and not labels and not isinstance(value, str):
        raise FactorError(f"the field {layout.label!r} holds no answer. See --label-field")
    return labels


def _lettered(stem: str, options: Sequence[Choice]) -> list[str]:
    """Return a line such as `(A) text` for each choice, or none if `stem` already lists them."""
    listed = [squashed(each).rstrip(".?") for each in listed_options(stem)[0].values()]
    if listed == [squashed(each.text).rstrip(".?") for each in options]:
        return []
    pairs = zip(ascii_uppercase, options, strict=False)
    return [f"({letter}) {option.text}".rstrip() for letter, option in pairs]


def _letter_of(label: str, options: Sequence[Choice], layout: QuestionLayout) -> str:
    """Return the letter of the choice that a label gives by name, index, letter or text.

    Raise an error if the label does not clearly identify one choice.
    """
    texts = [each.text for each in options]
    same = [at for at, text in enumerate(texts) if text == label]
    same = same or [at for at, text in enumerate(texts) if squashed(text) == squashed(label)]
    named = [at for at, each in enumerate(options) if each.name.casefold() == label.casefold()]
    letter = _NAMES_A_LETTER.fullmatch(label)
    at = None
    if named and not layout.labels_are_texts:
        at = named[0]
    elif layout.first_choice is not None and label.isdecimal():
        at = int(label) - layout.first_choice
    elif letter and not (same and (letter[2] or layout.labels_are_texts or label.islower())):
        at = ascii_uppercase.index(letter[1].upper())
        at = at if not letter[2] or is_its_text(letter[2], options[at : at + 1]) else None
    elif same and (layout.labels_are_texts or not label.isdecimal() or int(label) > len(texts)):
        at = same[0]
    if at is None or not 0 <= at < len(texts) or not texts[at]:
        raise FactorError(
            f"the label {excerpt(label, 30)!r} does not clearly match one of its choices. "
            "Give its letter"
        )
    return ascii_uppercase[at]
