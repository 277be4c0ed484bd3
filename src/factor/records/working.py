"""This module defines checked reasoning: its steps, their verdicts, and the metrics on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Verdict = Literal[
    "ill-formed",
    "repeat",
    "valid",
    "miscalculated",
    "miscopied",
    "unjustified",
    "unread",
    "retracted",
]
ERRORS: tuple[Verdict, ...] = ("ill-formed", "miscalculated", "miscopied")
SOUND: tuple[Verdict, ...] = ("valid", "repeat")
Departure = Literal["lower", "same", "higher", "ill-formed", "missing"]
Span = tuple[int, int]
NOTHING_TO_CHECK = "nothing to check"  # the note on a listed step that holds no mathematics
NOT_ASSERTED = "it is supposed, asked or denied, and not asserted"

# Increase this whenever any reply's verdict changes, so that verdicts stored by an older checker
# can be recognised.
CHECKER_VERSION = 4


@dataclass(frozen=True, slots=True)
class Step:
    """One step of a model's reasoning, with the checker's verdict on it."""

    text: str
    verdict: Verdict
    operations: int = 0  # how many a valid step covers
    expected: str | None = None  # what should have stood here, unless the step is sound
    note: str | None = None  # what is wrong, in words
    span: Span | None = None  # its start and end in the reply
    leap: bool = False  # it states the value of a deep subexpression without working it out


@dataclass(frozen=True, slots=True)
class Working:
    """The checked steps of a reply, and their metrics. A metric is None if it does not apply."""

    steps: tuple[Step, ...]
    first_error: int | None  # an index into `steps`
    valid_proof: bool | None  # None for a question, whose reasoning cannot be checked
    exact_match: bool | None = None
    matching_steps: float | None = None
    first_departure: int | None = None  # an index into the reference proof
    # How that step's depth compares with the reference step's, or else its fault.
    departure: Departure | None = None
    valid_at_end: int | None = None
    malformed: bool | None = None  # the wrong number of steps, or one that does not parse
    # The number of equalities that were written. It is None if every step rewrites the whole
    # expression.
    equalities: int | None = None
    equalities_read: int | None = None  # how many of them could be parsed and checked
    coverage: float | None = None  # the share of the operations done, or made needless, soundly


def first_error(steps: Sequence[Step]) -> int | None:
    """Return the index of the first step whose verdict is an error, or None if there is none."""
    return next((index for index, step in enumerate(steps) if step.verdict in ERRORS), None)
