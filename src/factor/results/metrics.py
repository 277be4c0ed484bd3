"""Each metric, defined once: rows, comparisons and studies all take it from here.

A metric is the mean of a measure over the scored attempts to which it applies.
"""

from collections.abc import Callable, Iterable

from factor.records import Score

Measure = Callable[[Score], float | None]  # None where it does not apply


def _has_written_proof(score: Score) -> bool:
    """Asked for working, whatever came back. A call tree has no proof to lay beside a reference."""
    return score.valid_proof is not None and score.call_errors is None


def _exact_match(score: Score) -> float | None:
    return bool(score.exact_match) if _has_written_proof(score) else None


def _matching_steps(score: Score) -> float | None:
    if score.matching_steps is None and score.exact_match is not None:
        return None  # the reference is too long to go through
    return (score.matching_steps or 0.0) if _has_written_proof(score) else None


MEASURES: dict[str, Measure] = {
    "accuracy": lambda score: score.outcome == "correct",
    "valid_proofs": lambda score: score.valid_proof,
    "right_for_wrong_reason": lambda score: score.right_for_wrong_reason,
    "coverage": lambda score: score.coverage,
    "exact_match": _exact_match,
    "matching_steps": _matching_steps,
    "malformed": lambda score: score.malformed,
    "thinking_valid_proofs": lambda score: score.thinking_valid_proof,
    "thinking_errors": lambda score: score.thinking_has_error,
    "cut": lambda score: score.outcome in ("truncated", "overflow"),
}


def measure(metric: str, score: Score) -> float | None:
    """None where the metric does not apply, or the service failed."""
    return None if score.outcome == "error" else MEASURES[metric](score)


def mean(metric: str, scores: Iterable[Score]) -> float | None:
    known = [value for each in scores if (value := measure(metric, each)) is not None]
    return sum(known) / len(known) if known else None
