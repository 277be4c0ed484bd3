"""Extracts the answer to a question in the way that suits its label, and compares the two."""

import re
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from factor.checking.answers.choices import Letters, YesOrNo
from factor.checking.answers.expressions import ASKS_FOR_ORDER, expression_in, is_same_expression
from factor.checking.answers.extraction import find_answer
from factor.checking.answers.forms import Answer, Numbers
from factor.checking.answers.labels import is_mathematics, label_quantity, label_type
from factor.checking.answers.numbers import is_same_quantity, rounding_of
from factor.checking.answers.parts import letters_in, listings_of, names_all
from factor.checking.answers.quantities import Quantity, find_quantities
from factor.checking.answers.question_text import QuestionText, asking
from factor.checking.answers.text import (
    HEDGES,
    SPOILS,
    is_same_text,
    mentions_label,
    readings,
    token_f1,
    tokens_of,
)
from factor.checking.answers.written import find_phrase, unwrapped
from factor.checking.reading.markup import Plain, squeezed
from factor.checking.reading.sentences import plain_english
from factor.records import Reference

Rule = Callable[[str, str], bool]  # of an answer as it was written, and a label

_CALCULATOR = re.compile(r"<<[^<>\n]*>>")  # GSM8K repeats each `<<a*b=c>>` in prose
_MORE_THAN_A_SUM = re.compile(r"sqrt|pi|[√π^!]|\d[a-z]\b|\\(?![dt]?frac|times|cdot|div)[a-z]")
_BRACKETED_UNIT = re.compile(r"(?<=\d) \(([^()\d]+)\)$")


class Matched(NamedTuple):
    """The answer extracted from a reply, and how it compares with the label."""

    predicted: str | None  # None if no one answer can be read, or it cannot be compared
    is_right: bool = False
    f1: float | None = None  # where a label is text
    is_right_if_rounded: bool = False  # and wrong as it stands


_UNREAD = Matched(None)


class _Reply(NamedTuple):
    raw: str
    plain: Plain
    question: QuestionText
    may_round: bool = False  # a number matches a label that it rounds to


def match_reply(
    question: str,
    reply: str,
    reference: Reference,
    rule: Rule | None = None,
    *,
    may_round: bool = False,
) -> Matched:
    """Extract a visible reply's answer, and score it against the reference's label and aliases.

    It is right if any of them accepts it. `rule` is a custom comparison of (answer, label). With
    `may_round`, a number matches a label that it rounds to.
    """
    read = _read(question, reply)._replace(may_round=may_round)
    labels = (reference.answer or "", *reference.aliases)
    if rule is not None:
        results = [_by_rule(read, each, rule) for each in labels]
    else:
        first = _as_parts(read, reference.parts) if reference.parts else _by_type(read, labels[0])
        results = [first, *(_by_type(read, each) for each in reference.aliases)]
    best = max(results, key=lambda each: (each.is_right, each.predicted is not None))
    pairs = zip(results, labels, strict=True)
    scores = [each.f1 for each, label in pairs if each.f1 is not None and re.search(r"\w", label)]
    return best._replace(f1=max(float(best.is_right), *scores) if scores else None)


def is_exactly(answer: str, label: str) -> bool:
    """Return whether the label is the answer, perhaps plus a full stop (`--match exact`)."""
    return label in (answer, f"{answer}.")


def open_answer(question: str, reply: str) -> str | None:
    """Extract the answer from a reply when no label gives its type, or return None if it is empty.

    The result is a marked answer, or the number that was asked for, as it was written; or else all
    of the prose.
    """
    read = _read(question, reply)
    if (phrase := find_phrase(reply, read.plain)) is None:
        return None
    text = unwrapped(phrase.passage, keeps_stop=not phrase.is_outright)
    number = find_answer(Numbers(read.question, reply), read.plain)
    is_sum = "=" in phrase.text and number and number.end > read.plain.text.rfind("=")
    is_given = phrase.is_marked and phrase.is_outright and not is_sum
    if number and number.value and not is_given and (is_sum or read.question.wants_a_number):
        written = _as_written(read, number)
        return written if label_quantity(written) else number.value.shown
    return re.sub(r"\\(?=[$%])", "", text)


def answers_at_once(question: str, reply: str, opening: str) -> bool:
    """Return whether `opening`, the start of a reply, already gives the reply's answer.

    It must contain no calculation, other than one copied from the question.
    """
    read = _read(question, reply)
    phrase, (left, sign, right) = find_phrase(reply, read.plain), opening.partition("=")
    if phrase is None or (sign and ("=" in right or not read.question.quotes(left))):
        return False
    numbers = [
        find_answer(Numbers(read.question, e), _read(question, e).plain) for e in (opening, reply)
    ]
    if numbers[1] is not None and read.question.wants_a_number:
        return numbers[0] is not None and numbers[0].value == numbers[1].value
    return unwrapped(phrase.text) in opening or phrase.text.startswith(opening)


def ballot_of(question: str, answer: str) -> Hashable:
    """Return a key for majority voting, which is equal for answers that mean the same."""
    read = _read(question, answer)
    if read.question.options and (choice := _choice(read)):
        return choice
    if quantity := label_quantity(answer):
        return quantity.value, "" if quantity.unit == "dollar" else quantity.unit
    word = find_answer(YesOrNo(), read.plain)
    return word.value if word and word.value and word.is_stated else tuple(tokens_of(answer))


def _read(question: str, reply: str) -> _Reply:
    """Return the reply with its plain text and its parsed question, ready for matching."""
    plain = plain_english(reply, question)
    if "<<" in plain.text:
        plain = plain._replace(text=_CALCULATOR.sub(lambda sum_: "\x1f" * len(sum_[0]), plain.text))
    return _Reply(reply, plain, asking(question))


def _by_rule(read: _Reply, label: str, rule: Rule) -> Matched:
    """Extract the answer as it was written, and compare it with the label by a custom rule."""
    if (phrase := find_phrase(read.raw, read.plain)) is None:
        return _UNREAD
    answer = unwrapped(phrase.passage)
    is_right = rule(answer, label) or (rule is is_exactly and phrase.passage == label)
    return Matched(
        answer, is_right, token_f1(answer, label) if label_type(label) == "text" else None
    )


def _by_type(read: _Reply, label: str) -> Matched:
    """Extract and score the answer as a choice, number, expression or text, to suit the label."""
    options, kind = read.question.options, label_type(label)
    letters = [letter for letter in options if letter == label.upper()]
    letters = letters or [letter for letter, text in options.items() if is_same_text(text, label)]
    if not letters and (several := letters_in(label, len(options))):
        return _as_letters(read, several)
    if letters or kind == "choice":
        choice = _choice(read)
        if letters or choice or options:
            return Matched(choice, choice in (letters or [label]))
    if kind == "yes or no":
        word = find_answer(YesOrNo(), read.plain)
        return Matched(word.value, word.value == label) if word else _UNREAD
    if kind == "number":
        return _as_number(read, label)
    if "; " in label and all(parts := [label_quantity(each) for each in label.split("; ")]):
        return _as_numbers(read, [each for each in parts if each])
    if kind == "mathematics":
        return _as_mathematics(read, label)
    return _as_text(read, label) if kind == "text" else _UNREAD


def _choice(read: _Reply) -> str | None:
    """Return the letter of the option that the reply chooses, or None if that is unclear.

    If the options are numbers and the reply gives a different number, return that number as text.
    """
    options = read.question.options
    numbers = {letter: label_quantity(text) for letter, text in options.items()}
    are_numbers = 2 * sum(map(bool, numbers.values())) > len(numbers)
    letter = find_answer(Letters(options, read.plain.text, by_text=not are_numbers), read.plain)
    if are_numbers and not (letter and letter.is_stated):
        number = find_answer(Numbers(read.question, read.raw), read.plain)
        if number is None:
            letter = find_answer(Letters(options, read.plain.text), read.plain)
        elif (said := number.value) is not None:
            same = [
                k
                for k, each in numbers.items()
                if each and is_same_quantity(said, each, read.question)
            ]
            return same[0] if len(same) == 1 else None if same or letter else said.shown
    return letter.value if letter else None


def _as_letters(read: _Reply, wanted: list[str]) -> Matched:
    """Compare the set of options that the reply chooses with the correct letters, `wanted`."""
    phrase = find_phrase(read.raw, read.plain)
    if phrase is None or HEDGES.search(phrase.text):
        return _UNREAD
    options = read.question.options
    for listing in listings_of(phrase.text):
        chosen = letters_in("".join(listing), len(options)) or [
            _choice(_item(read, piece)) or "" for piece in listing[::2]
        ]
        if set(chosen) <= options.keys() and not SPOILS.search(" ".join(listing[::2])):
            return Matched(", ".join(sorted(set(chosen))), set(chosen) == set(wanted))
    return _UNREAD


def _as_parts(read: _Reply, parts: Sequence[str]) -> Matched:
    """Score a reply against a label that has several items, all of which it must give.

    Their order matters only if the question asks for an order.
    """
    if (phrase := find_phrase(read.raw, read.plain)) is None:
        return _UNREAD
    answer, label = unwrapped(phrase.text), ", ".join(parts)
    f1 = token_f1(answer, label) if "text" in map(label_type, parts) else None
    if HEDGES.search(answer) and not HEDGES.search(label):
        return Matched(None, f1=f1)

    def is_same(item: str, part: str) -> bool:
        """Return whether one item of the answer matches one item of the label."""
        return _by_type(_item(read, item), part).is_right

    is_ordered = ASKS_FOR_ORDER.search(read.question.sentence) is not None
    listings = listings_of(answer)
    is_right = any(names_all(each, parts, is_same, is_ordered=is_ordered) for each in listings)
    return Matched(answer if is_right or phrase.is_outright else None, is_right, f1)


def _item(read: _Reply, text: str) -> _Reply:
    """Wrap one item of a listed answer as a reply of its own, so that it can be scored alone."""
    return _read(read.question.text, f"Answer: {text}")._replace(may_round=read.may_round)


def _as_number(read: _Reply, label: str) -> Matched:
    """Extract the reply's numeric answer, and compare it with a label that is a number."""
    wanted = label_quantity(label)
    answer = find_answer(Numbers(read.question, read.raw), read.plain)
    if wanted is None or answer is None or answer.value is None:
        phrase = find_phrase(read.raw, read.plain)
        text = expression_in(phrase.text) if phrase and phrase.is_marked else None
        is_algebra = text and is_mathematics(text) and _MORE_THAN_A_SUM.search(text)
        is_one = text and not re.search(r"\\pm|[±<>≤≥,]|\\[lgn]e", text)
        return _as_mathematics(read, wanted.shown) if wanted and is_algebra and is_one else _UNREAD
    given, written = answer.value, _as_written(read, answer)
    is_same = is_same_quantity(
        given, wanted, read.question, rounding_of(label) if read.may_round else 0
    )
    if is_same is None or (
        is_same and given.value != wanted.value and read.question.quotes(written)
    ):
        return _UNREAD  # the second case only repeats the number that was to be converted
    has_unit = (wanted.unit not in ("", "%") and given.unit) or given.least_unit
    return Matched(written if has_unit else given.shown, is_same)


def _as_numbers(read: _Reply, wanted: Sequence[Quantity]) -> Matched:
    """Compare the answer's numbers, in order, with those of a label like `5 (boys); 7 (girls)`."""
    phrase = find_phrase(read.raw, read.plain)
    text = unwrapped(phrase.text) if phrase else ""
    given = [each.quantity for each in find_quantities(text, 0, len(text), text)]
    if len(given) != len(wanted) or HEDGES.search(text):
        return _UNREAD
    same = [is_same_quantity(*pair, read.question) for pair in zip(given, wanted, strict=True)]
    return _UNREAD if None in same else Matched(text, all(same))


def _as_written(read: _Reply, answer: Answer[Quantity]) -> str:
    """Return the numeric answer as the reply wrote it, but without any LaTeX commands."""
    raw = read.raw[answer.start : answer.end]
    return squeezed(raw if "\\" not in raw else read.plain.text[answer.start : answer.end])


def _as_mathematics(read: _Reply, label: str) -> Matched:
    """Extract the reply's answer as an expression, and compare its value with the label's."""
    phrase = find_phrase(read.raw, read.plain)
    answer = expression_in(phrase.text) if phrase else None
    is_same = None if answer is None else is_same_expression(answer, label, read.question)
    return _UNREAD if is_same is None else Matched(answer, is_same)


def _as_text(read: _Reply, label: str) -> Matched:
    """Compare the reply's answer with a text label, and compute the token F1.

    There is no prediction if the reply hedges, or only mentions the label among other words.
    """
    if (phrase := find_phrase(read.raw, read.plain)) is None:
        return Matched(None, f1=0.0)
    answer = unwrapped(phrase.text)
    # `3:30 (p.m.)` may be answered with its unit, or without.
    units = () if "(" in answer else (r" \1", "")
    spellings = dict.fromkeys([label, *(_BRACKETED_UNIT.sub(each, label) for each in units)])
    for reading in readings(answer, read.question):
        if any(is_same_text(reading, each) for each in spellings):
            return Matched(reading, True, 1.0)
    is_open = HEDGES.search(answer) or mentions_label(phrase.passage[-20_000:], label)
    return Matched(None if is_open else answer, False, token_f1(answer, label))
