"""This module compares several readings of a question, and rates how reliable the answer is.

A reading is an answer, with its sources, that came from one way of asking the model.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from factor.checking.answers.labels import label_quantity
from factor.checking.answers.matching import ballot_of
from factor.errors import excerpt
from factor.records import Status
from factor.records.sources import Source


class Computed(NamedTuple):
    """One line of a solved worksheet, formatted for display: a named quantity and its value."""

    name: str
    equation: str
    value: str
    sources: tuple[Source, ...]
    remark: str | None = None


@dataclass(frozen=True)
class Reading:
    """An answer that came from one way of asking the model, with its sources and caveats."""

    answer: str
    sources: tuple[Source, ...] = ()
    caveats: tuple[str, ...] = ()  # each is a reason why it cannot be called `checked`
    lines: tuple[Computed, ...] = ()
    reply: str | None = None  # if the answer is read from prose, and not computed


class Try(NamedTuple):
    """The result of one way of asking: its answer and any alternatives, or why it gave none."""

    readings: Sequence[Reading] = ()
    fault: str | None = None
    is_not_found: bool = False


@dataclass
class Agreement:
    """The readings that give one answer."""

    readings: list[Reading] = field(default_factory=list)
    tries: set[int] = field(default_factory=set)  # indices of the tries that gave this answer

    @property
    def best(self) -> Reading:
        """Return the solution to show the user, among several that reached the same answer.

        One computed from equations is preferred to one that the model only stated, and then the one
        with the fewest caveats.
        """
        return min(self.readings, key=lambda each: (each.reply is not None, len(each.caveats)))


class Conclusion(NamedTuple):
    """The verdict on a question: its status, its distinct answers, and why it is not `checked`."""

    status: Status
    answers: list[Agreement]  # the best supported first
    reason: str | None


def conclusion_of(tries: Sequence[Try]) -> Conclusion:
    """Combine several tries at one question into ranked answers and an overall status.

    The status is `checked` if the tries agree on a computed answer with no caveat, `unchecked` if
    the one answer has a caveat, and `disputed` if they disagree. With no answer it is `not_found`
    or `failed`. The answers are ranked by how many tries gave them, and then by how many sources
    they cite.
    """
    answers = _agreements(tries)
    answers.sort(key=lambda each: (-len(each.tries), -len(each.best.sources)))
    missing = next((each.fault for each in tries if each.is_not_found), None)
    faults = list(dict.fromkeys(each.fault for each in tries if each.fault))
    if not answers:
        return Conclusion("not_found" if missing else "failed", [], missing or "; ".join(faults))
    if answers[1:] or missing:
        values = [excerpt(each.best.answer) for each in answers]
        if missing:
            values.append("not found")
        has_one_cause = all(each.tries == answers[0].tries for each in answers) and not missing
        differing = (
            "one quantity has several values, which give"
            if has_one_cause
            else "the readings differ:"
        )
        return Conclusion("disputed", answers, f"{differing} {', '.join(values)}")
    (answer,) = answers
    caveats = list(answer.best.caveats)
    if answer.best.reply is not None:
        caveats.append("it was not computed")
    if len(answer.tries) == 1 and faults:
        caveats.append(f"another reading failed ({faults[0]})")
    elif len(answer.tries) == 1:
        caveats.append("there was no second reading")
    return Conclusion("unchecked" if caveats else "checked", answers, "; ".join(caveats) or None)


def are_the_same(first: str, second: str) -> bool:
    """Return whether two answers are equal, to the decimal places of the one that shows fewer."""
    one, other = label_quantity(first), label_quantity(second)
    if one is None or other is None:
        return ballot_of("", first) == ballot_of("", second)
    if one.scale and other.scale and one.scale != other.scale:
        return one.value == other.value
    places = [len(found[1]) for each in (first, second) if (found := re.search(r"\.(\d+)", each))]
    is_rounded = places and one.unscaled.denominator > 1 and other.unscaled.denominator > 1
    margin = Fraction(1, 2 * 10 ** min(places)) if is_rounded else 0
    return one.value == other.value or -margin <= one.unscaled - other.unscaled <= margin


def _agreements(tries: Sequence[Try]) -> list[Agreement]:
    """Group the candidate answers from several tries at a question, so equal ones are together.

    Each group is an `Agreement`, which also records which tries gave that answer.
    """
    answers: list[Agreement] = []
    for place, each in enumerate(tries):
        for reading in each.readings:
            same = (a for a in answers if are_the_same(a.readings[0].answer, reading.answer))
            if (agreement := next(same, None)) is None:
                answers.append(agreement := Agreement())
            agreement.readings.append(reading)
            agreement.tries.add(place)
    return answers
