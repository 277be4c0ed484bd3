"""Defines the types of answer to look for: a task's own values, or numbers in English text."""

import re
from abc import ABC, abstractmethod
from typing import Generic, NamedTuple, TypeVar

from factor.checking.answers.quantities import (
    Quantity,
    Written,
    find_quantities,
    may_hold_a_number,
)
from factor.checking.answers.question_text import QuestionText, words_in
from factor.checking.reading.formulas import Vocabulary, name_of
from factor.checking.reading.mentions import find_mentions
from factor.checking.reading.units import ratio
from factor.records import Span
from factor.tasks.tree import Value

V = TypeVar("V")

LONGEST_SENTENCE = 2_000  # characters read, at the end of one
_LONE_VALUE = re.compile(r"[\s=]*+(-?\w{1,40})\s*+\.?\s*+")
_PLAIN_NUMBER = re.compile(r"-?\s*[\d,._]+")
# A number beside one of these is part of something longer.
_OPERATOR_BEFORE = re.compile(
    r"(?:[+*/^×÷·√_]|\\(?![lg]eq?\b|neq?\b|approx\b|sim\b)[a-z]+|\d[:.]|[\d)]\s*(?:-|x|mod)"
    r"|\b(?:times|plus|minus|(?:divided|multiplied) by|sqrt|root of|log|ln|sin|cos|tan))[\s({\[]*$"
)
_OPERATOR_AFTER = re.compile(
    r"[\s)}\]]*(?:[*/^×÷·√π²³]|[-+x]\s*[\d(\\.a-z]|\\(?!approx)[a-z]|(?:pi|mod|plus|minus)\b"
    r"|(?:times|(?:divided|multiplied) by) [\d(])|[a-zA-Z](?![a-z])|[:.][\d¬]|!\S|\x1f*\("
)
_MODIFIES = re.compile(r"\d+-[a-z]{3,} (?!(?:or|and|to|at|is|was|for|in|of)\b)[a-z]{2}")
_SPOKEN_OPERATOR = re.compile(r"\s*- [a-z]{2}")  # a dash before words
_COUNTS_NOTHING = re.compile(
    r"\b(?:the|this|that|each|every|no|any|which|those|these|other) $", re.I
)


class Answer(NamedTuple, Generic[V]):
    """A value found in a reply, with its offsets and how clearly it is given as the answer."""

    value: V | None  # None if the reply offers several values, or an unevaluated expression
    start: int
    end: int
    is_stated: bool = True  # False for a value that merely comes last
    is_marked: bool = False


class AnswerType(ABC, Generic[V]):
    """Finds one type of answer in text. It may know the question, but never the true value."""

    in_prose = True  # the answer may stand anywhere in an English sentence

    @abstractmethod
    def mentions(self, text: str, start: int, end: int) -> list[Answer[V]]:
        """Return each value in `text[start:end]`, and each expression (with the value None)."""

    def may_hold(self, text: str, start: int, end: int) -> bool:
        """Return whether `text[start:end]` may contain a value of this type."""
        return bool(self.mentions(text, start, end))

    def alone(self, text: str, start: int, end: int) -> Answer[V] | None:
        """Return the value if `text[start:end]` holds nothing else, and otherwise None.

        This is an optional shortcut, and by default returns None.
        """
        return None

    def among_words(self, text: str, span: Span, mentions: list[Answer[V]]) -> Answer[V] | None:
        """Choose which of a clause's values is the answer, when word order does not show it.

        This default chooses none, and returns None. Subclasses use the words around the values.
        """
        return None

    def is_asked(self, text: str, span: Span) -> bool:
        """Return whether the clause at `span` speaks of what the question asks for."""
        return False

    def is_clear(self, text: str, start: int, last: Answer[V]) -> bool:
        """Return whether `last` may be taken as the answer merely because it is the last value."""
        return True

    def is_same(self, one: Answer[V], other: Answer[V]) -> bool:
        """Return whether two values found in a reply mean the same."""
        return one.value == other.value


class TaskValues(AnswerType[Value]):
    """Finds the answer to a formula problem: a value of the task, or a number in any spelling."""

    in_prose = False

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    def may_hold(self, text: str, start: int, end: int) -> bool:
        """Return whether `text[start:end]` contains a number or one of the task's values."""
        vocabulary = self._vocabulary
        is_held = vocabulary.mentions_value(text[start:end])
        return is_held or (vocabulary.has_numbers and bool(_numbers(text, start, end)))

    def alone(self, text: str, start: int, end: int) -> Answer[Value] | None:
        """Return the task's value if the span holds only that, as `= 5.` does; else None."""
        found = _LONE_VALUE.fullmatch(text, start, end)
        tree = found and self._vocabulary.read_own(found[1])
        return Answer(tree.head, *found.span(1)) if found and tree and not tree.args else None

    def mentions(self, text: str, start: int, end: int) -> list[Answer[Value]]:
        """Return each value in `text[start:end]`, and each expression (with the value None)."""
        first = max(start, end - LONGEST_SENTENCE)
        found: list[Answer[Value]] = []
        for each in find_mentions(self._vocabulary, text, first, end):
            is_cut = each.is_cut_before or each.is_cut_after or (first > start and not found)
            if not name_of(each.tree):
                value = each.tree.head if each.tree and not each.tree.args and not is_cut else None
                found.append(Answer(value, each.start, each.end))
        if self._vocabulary.has_numbers:
            for number in _numbers(text, first, end):
                found = self._with_number(text, found, number)
        return found

    def _with_number(
        self, text: str, found: list[Answer[Value]], number: Answer[Quantity]
    ) -> list[Answer[Value]]:
        """Return the values `found`, with a number such as `1.8e3` in place of its fragments.

        The task's notation would read that as a 1, or as a calculation.
        """
        if number.value is None or _PLAIN_NUMBER.fullmatch(text, number.start, number.end):
            return found
        within = [each for each in found if each.end > number.start and each.start < number.end]
        if any(each.start < number.start or each.end > number.end for each in within):
            return found
        value = None if number.value.unit == "%" else number.value.value
        others = [each for each in found if each not in within]
        return sorted([*others, Answer(value, number.start, number.end)], key=lambda e: e.start)


class Numbers(AnswerType[Quantity]):
    """Finds numeric answers, with their units, in a reply to a story or a question."""

    def __init__(self, question: QuestionText, raw: str) -> None:
        self._question = question
        self._raw = raw

    def mentions(self, text: str, start: int, end: int) -> list[Answer[Quantity]]:
        """Return the numbers in `text[start:end]`, reading only the end of a long span."""
        return _numbers(text, max(start, end - LONGEST_SENTENCE), end, self._raw, self._question)

    def alone(self, text: str, start: int, end: int) -> Answer[Quantity] | None:
        """Return the number in a GSM8K-style last line such as `A: 18`, or else None."""
        found = self.mentions(text, start + 2, end) if text.startswith("A: ", start) else []
        return found[0] if len(found) == 1 and not text[found[0].end : end].strip() else None

    def among_words(
        self, text: str, span: Span, mentions: list[Answer[Quantity]]
    ) -> Answer[Quantity] | None:
        """Choose the answer among a clause's numbers, or return None if that is ambiguous.

        The number after the last `=` is preferred; then one that counts what the question asks for;
        then one that the question does not contain.
        """
        if (sign := max(text.rfind(each, *span) for each in "=≈")) >= 0:
            result = next((each for each in mentions if each.start > sign), None)
            if result is None or result.value is None:
                return None
            return result._replace(is_stated=self.is_asked(text, span))
        question = self._question
        values = {each.start: each.value for each in mentions if each.value is not None}
        if mentions[-1].value is None:
            return None
        if any(map(question.counts, values.values())):
            values = {
                at: each
                for at, each in values.items()
                if question.counts(each) or not (each.nouns or each.unit)
            }
        if len({each.value for each in values.values()}) > 1:
            values = {at: each for at, each in values.items() if not question.gives(each)}
        if len({each.value for each in values.values()}) != 1:
            return None
        chosen = next(each for each in mentions if each.start in values)
        return chosen._replace(is_stated=self.is_asked(text, span))

    def is_asked(self, text: str, span: Span) -> bool:
        """Return whether the clause repeats more than half of the question's content words."""
        asked = self._question.words
        return bool(asked) and 2 * len(asked & set(words_in(text[slice(*span)]))) > len(asked)

    def is_same(self, one: Answer[Quantity], other: Answer[Quantity]) -> bool:
        """Return whether two quantities are equal: 120 minutes and 2 hours, or 25% and 0.25."""
        if one.value is None or other.value is None:
            return False
        a, b = one.value, other.value
        if (a.unit == "%") != (b.unit == "%"):
            return a.value == 100 * b.value if a.unit == "%" else b.value == 100 * a.value
        return a.value * (ratio(a.unit, b.unit) or 1) == b.value


def _numbers(
    text: str, start: int, end: int, raw: str = "", question: QuestionText | None = None
) -> list[Answer[Quantity]]:
    """Return the numbers in `text[start:end]`, as candidates for the reply's answer.

    A number inside a calculation, or a division that is not yet done, gets the value None. A number
    in words, or one used as an adjective ("3-year average"), counts only if there is no other.
    `raw` is the text with its markup.
    """
    if not may_hold_a_number(text, start, end):
        return []
    found = list(find_quantities(text, start, end, raw))
    found = [each for each in found if not each.in_words] or [
        each for each in found if _counts(text, start, end, each)
    ]
    found = [each for each in found if not _MODIFIES.match(text, each.start, end)] or found
    mentions: list[Answer[Quantity]] = []
    for each in found:
        written = (raw or text)[each.start : each.end]
        is_undone = not each.is_simplest and (
            question is None or each.quantity.value.denominator == 1 or question.quotes(written)
        )
        is_factorial = raw[each.end : each.end + 2] in ("!}", "!$", "!\\")
        is_value = not (is_undone or is_factorial or _is_operand(text, start, end, each))
        mentions.append(Answer(each.quantity if is_value else None, each.start, each.end))
    return mentions


def _counts(text: str, start: int, end: int, word: Written) -> bool:
    """Return whether a number word is used as a number, unlike in "the two" or "one of them"."""
    is_pronoun = re.match(r" (?:of|another|can|could|must|might|may)\b", text[word.end : end])
    is_pronoun = is_pronoun if word.quantity.value.denominator == 1 else None
    return not is_pronoun and not _COUNTS_NOTHING.search(
        text[max(start, word.start - 8) : word.start]
    )


def _is_operand(text: str, start: int, end: int, number: Written) -> bool:
    """Return whether the number is next to an operator, and so belongs to a longer expression."""
    before = text[max(start, number.start - 24) : number.start]
    if (operator := _OPERATOR_BEFORE.search(before)) and (
        operator[0] != "+" or before[:-1].strip()
    ):
        return True
    is_dash = _SPOKEN_OPERATOR.match(text, number.end, end)
    return not is_dash and bool(_OPERATOR_AFTER.match(text, number.end, end))
