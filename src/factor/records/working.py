"""Checked working: its steps, each with a verdict, and what they add up to."""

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

# Raised whenever some reply gets another verdict than it did, so that stored ones can be told.
CHECKER_VERSION = 4


@dataclass(frozen=True, slots=True)
class Step:
    text: str
    verdict: Verdict
    operations: int = 0  # how many a valid step covers
    expected: str | None = None  # what should have stood here, unless the step is sound
    note: str | None = None  # what is wrong, in words
    span: Span | None = None  # its start and end in the reply
    leap: bool = False  # it gives the value of a deep part that has not been worked


@dataclass(frozen=True, slots=True)
class Working:
    """Checked steps and their metrics. A metric is None where it does not apply."""

    steps: tuple[Step, ...]
    first_error: int | None  # an index into `steps`
    valid_proof: bool | None  # None for a question, whose reasoning cannot be checked
    exact_match: bool | None = None
    matching_steps: float | None = None
    first_departure: int | None = None  # an index into the reference proof
    departure: Departure | None = None  # that step's depth beside the reference's, or its fault
    valid_at_end: int | None = None
    malformed: bool | None = None  # the wrong number of steps, or one that does not parse
    # Unless every step rewrites the whole expression: how many equalities were written...
    equalities: int | None = None
    equalities_read: int | None = None  # ...and how many of them could be read and checked
    coverage: float | None = None  # the share of the operations done, or made needless, soundly


def first_error(steps: Sequence[Step]) -> int | None:
    return next((index for index, step in enumerate(steps) if step.verdict in ERRORS), None)
