"""One row as a whole question: its context, its stem and its options; and its labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from string import ascii_uppercase

from factor.checking.answers.asking import listed_options
from factor.checking.answers.labels import read_label
from factor.checking.reading.further import squashed
from factor.errors import FactorError, excerpt
from factor.importers.rows import FileRow, as_text, earlier_turns
from factor.importers.shapes import Option, as_saved, context_of, labels_of, options_of
from factor.importers.spreadsheet_numbers import plain_number
from factor.records import Problem, digest, make_question
from factor.tasks.limits import MAX_STORY_BYTES, checked_text, require_short

_NAMES_A_LETTER = re.compile(r"(?:option |choice )?\(?([a-z])(?:[).:] ?(.*))?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """The fields of a file that hold each part, and how its labels are written."""

    question: str
    label: str | None = None
    aliases: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)  # one field of them all, or a field each
    wrong_choices: list[str] = field(default_factory=list)  # to be shuffled with the label
    instructions: list[str] = field(default_factory=list)
    context: list[str] = field(default_factory=list)
    group: str | None = None
    first_choice: int | None = None  # where labels number the choices
    labels_are_texts: bool = False  # of the choices, though they may look like places
    has_saved_labels: bool = False  # each cell holds a list of them
    decimal_mark: str | None = None  # of a spreadsheet

    def used_keys(self) -> list[str]:
        sent = [
            *self.instructions,
            *self.context,
            self.question,
            *self.choices,
            *self.wrong_choices,
        ]
        return [*sent, *self.aliases, *filter(None, [self.label])]


def question_in(row: FileRow, layout: Layout) -> str:
    return as_text(row.values.get(layout.question), "user") or ""


def read_question(row: FileRow, layout: Layout, *, as_written: bool = False) -> Problem:
    """With `as_written`, a label is not put into the form of answers."""
    stem = question_in(row, layout)
    if not stem.strip():
        raise FactorError(f"the field {layout.question!r} holds no problem")
    require_short(stem)
    context = [context_of(row.values.get(key)) for key in layout.context]
    before = [context_of(row.values.get(key)) for key in layout.instructions]
    before += earlier_turns(row.values.get(layout.question))
    text = "\n".join([*(each for each in (*before, *context) if each not in stem), stem])
    labels, options = _labels(row, layout), options_in(row, layout)
    if options:
        text = "\n".join([text, *_lettered(stem, options)])
        scored = [
            letter for letter, each in zip(ascii_uppercase, options, strict=False) if each.is_right
        ]
        labels = scored or [_letter_of(each, options, layout) for each in labels]
    elif layout.decimal_mark and not as_written:
        labels = [plain_number(each, layout.decimal_mark) for each in labels]
    label, *aliases = dict.fromkeys(read_label(e, as_written=as_written) for e in labels) or [None]
    passage = as_text(row.values.get("passage_id")) if not layout.context else None
    passage = passage or (digest(squashed("".join(context)))[:16] if any(context) else "")
    question = make_question(
        checked_text(text, MAX_STORY_BYTES), label, tuple(filter(None, aliases))
    )
    return replace(question, passage=passage)


def options_in(row: FileRow, layout: Layout, *, quietly: bool = False) -> list[Option]:
    """Options that cannot be read are an error, or `quietly`, none."""
    values = [row.values.get(key) for key in layout.choices]
    options: list[Option] | None
    if layout.wrong_choices:
        wrong = (as_saved(row.values.get(key)) for key in layout.wrong_choices)
        options = [Option(text) for each in wrong for text in labels_of(each)]
        options += [Option(text, is_right=True) for text in _labels(row, layout)[:1] if options]
        # The right one must not always stand in the same place.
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


def is_its_text(label: str, options: Sequence[Option]) -> bool:
    return any(squashed(label) == squashed(each.text) for each in options)


def _labels(row: FileRow, layout: Layout) -> list[str]:
    value = row.values.get(layout.label or "")
    labels = labels_of(as_saved(value) if layout.has_saved_labels else value)
    if value not in (None, "", []) and not labels and not isinstance(value, str):
        raise FactorError(f"the field {layout.label!r} holds no answer. See --label-field")
    return labels + [e for key in layout.aliases for e in labels_of(as_saved(row.values.get(key)))]


def _lettered(stem: str, options: Sequence[Option]) -> list[str]:
    """No lines, if the stem lists these options itself."""
    listed = [squashed(each).rstrip(".?") for each in listed_options(stem)[0].values()]
    if listed == [squashed(each.text).rstrip(".?") for each in options]:
        return []
    pairs = zip(ascii_uppercase, options, strict=False)
    return [f"({letter}) {option.text}".rstrip() for letter, option in pairs]


def _letter_of(label: str, options: Sequence[Option], layout: Layout) -> str:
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
            f"the label {excerpt(label, 30)!r} is not surely one of its choices. Give its letter"
        )
    return ascii_uppercase[at]
