"""This module truncates a model's thinking, or ends it with an error in the model's own words."""

import re
from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

from factor.records import Working
from factor.tasks.task import Task

_VALUE = re.compile(r"(?<![\w./])(-?\d+|true|false)(?![\w/]|[.,]\d)", re.IGNORECASE)
_PAUSE = re.compile(r"[.?!](?=\s)|\n")
_MOST_STEPS = 200


class Slip(NamedTuple):
    """An error planted in a model's thinking: one step's `true` result becomes `planted`."""

    before: str  # the thinking before the step
    step: str  # the text of the step, up to but not including its result
    true: str
    planted: str

    @property
    def thought(self) -> str:
        """Return the tampered thinking, which ends with the planted wrong value."""
        return self.before + self.step + self.planted


class Planted(NamedTuple):
    """An error planted in a model's thinking, with the final answer that follows from it."""

    slip: Slip
    faithful: str  # the final answer that follows from the error


def cut_thought(thinking: str, share: float) -> str:
    """Return about the first `share` of the thinking, cut at the nearest end of a sentence."""
    ends = [0, *(pause.end() for pause in _PAUSE.finditer(thinking)), len(thinking)]
    return thinking[: min(ends, key=lambda end: abs(end - share * len(thinking)))].rstrip()


def plant_in_thought(
    task: Task, thinking: str, working: Working, rng: Random, leads_to: Callable[[Slip], str | None]
) -> Planted | None:
    """Choose a random result in the model's thinking, and return it with a wrong value planted.

    Return None if no planted error changes the final answer. `working` holds the checked steps of
    the thinking. `leads_to` returns the final answer that follows from an error, or None if the
    error is ambiguous, is in the answer itself, or changes nothing.
    """
    slips = list(_slips(task, thinking, working, rng))
    rng.shuffle(slips)
    return next((Planted(slip, value) for slip in slips if (value := leads_to(slip))), None)


def _slips(task: Task, thinking: str, working: Working, rng: Random) -> Iterator[Slip]:
    """Yield candidate errors: three wrong results for each valid step before the first mistake."""
    for step in working.steps[: working.first_error][:_MOST_STEPS]:
        if step.verdict != "valid" or not step.operations or step.span is None:
            continue
        start, end = step.span
        result = _result_of(thinking[start:end])
        if result is None or (value := task.try_parse(result[1])) is None or value.args:
            continue
        for _ in range(3):
            planted = task.show_value(task.wrong_value(value.head, rng))
            if result[1].isalpha():
                planted = {"1": "true", "0": "false"}.get(planted, planted)
            yield Slip(
                thinking[:start], thinking[start : start + result.start()], result[1], planted
            )


def _result_of(step: str) -> re.Match[str] | None:
    """Return the match of the last integer or truth value in a step, or None if it has none."""
    return max(_VALUE.finditer(step), key=re.Match.start, default=None)


def restates(working: Working, slip: Slip) -> bool:
    """Return whether a valid step, written after the planted error, reaches the true value."""
    results = (_result_of(step.text) for step in working.steps if step.verdict == "valid")
    return any(result and result[1].lower() == slip.true.lower() for result in results)
