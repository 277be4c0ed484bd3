"""This module counts where and how proofs fail, for the paper's Table 3 and Figures 3 and 4."""

from collections import Counter
from dataclasses import dataclass, field

from factor.records import Attempt
from factor.results.metrics import step_errors

MOST_POSITIONS = 40  # steps up to this position are counted individually


@dataclass(slots=True)
class ProofStats:
    """Error counts for the proofs of one model and agent at one depth. Positions count from 1."""

    proofs: int = 0
    error_kinds: Counter[str] = field(default_factory=Counter)  # the verdict on the first error
    error_positions: Counter[int] = field(default_factory=Counter)
    steps_at: Counter[int] = field(default_factory=Counter)
    valid_at: Counter[int] = field(default_factory=Counter)
    # Counts of steps, keyed by (position rounded up to a power of two, whether an error came
    # before, whether the step is wrong).
    hazards: Counter[tuple[int, bool, bool]] = field(default_factory=Counter)
    longest: int = 0  # the most such steps in one proof
    # These count only chains of expressions, since prose cannot be aligned with the reference
    # proof.
    chains: int = 0
    departure_kinds: Counter[str] = field(default_factory=Counter)
    departure_positions: Counter[int] = field(default_factory=Counter)
    valid_at_end: int = 0
    # These count only proofs that are written in prose.
    equalities: int = 0
    equalities_read: int = 0

    def add(self, attempt: Attempt) -> None:
        """Add an attempt's steps and errors to the counts, unless it has no written-out proof."""
        working = attempt.working
        # A call tree has no positions; and a proof that was never asked for has no steps.
        if working is None or attempt.method == "tree" or attempt.outcome == "overflow":
            return
        self.proofs += 1
        if working.first_error is not None:
            self.error_kinds[working.steps[working.first_error].verdict] += 1
            self.error_positions[working.first_error + 1] += 1
        for position, step in enumerate(working.steps[:MOST_POSITIONS], 1):
            if step.verdict not in ("repeat", "unread"):
                self.steps_at[position] += 1
                self.valid_at[position] += step.verdict == "valid"
        has_erred = False
        for before, is_wrong in enumerate(step_errors(attempt)):
            self.hazards[1 << before.bit_length(), has_erred, is_wrong] += 1
            has_erred |= is_wrong
            self.longest = max(self.longest, before + 1)
        self.equalities += working.equalities or 0
        self.equalities_read += working.equalities_read or 0
        if working.equalities is None:
            self.chains += 1
            self.valid_at_end += working.valid_at_end or 0
            if working.departure is not None and working.first_departure is not None:
                self.departure_kinds[working.departure] += 1
                self.departure_positions[working.first_departure + 1] += 1
