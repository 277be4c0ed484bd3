"""This module reduces a judged attempt to the small record that tables need."""

from functools import lru_cache

from factor.records import ERRORS, LOOP_STOPPED, Attempt, Measure, Score
from factor.results.metrics import METRICS


def score(attempt: Attempt) -> Score:
    """Reduce a judged attempt to a `Score`: its outcome, metrics and usage, without its replies."""
    steps = attempt.working.steps if attempt.working else ()
    is_cut = attempt.outcome == "truncated"
    repeats = is_cut and any(step.text == steps[-1].text for step in steps[:-1])
    return Score(
        position=attempt.position,
        problem=attempt.problem.id,
        depth=attempt.problem.level,
        model=attempt.model,
        agent=attempt.agent,
        shot_seed=attempt.shot_seed,
        repeat=attempt.repeat,
        outcome=attempt.outcome,
        measures=measures(attempt),
        steps=len(steps),
        wrong_steps=sum(step.verdict in ERRORS for step in steps),
        usage=attempt.usage,
        flags=attempt.flags,
        reason=attempt.reason,
        blame=attempt.blame,
        call_errors=attempt.call_errors,
        is_looping=is_cut and (LOOP_STOPPED in attempt.flags or repeats),
        checker=attempt.checker,
        passage=attempt.problem.passage,
        predicted=attempt.predicted,
    )


def measures(attempt: Attempt) -> dict[str, Measure]:
    """Return the attempt's value of each metric, by key. After a service error, all are None."""
    is_made = attempt.outcome != "error"
    return _shared(*(each.measure(attempt) if is_made else None for each in METRICS.values()))


def has_every_metric(stored: Score) -> bool:
    """Return whether a stored score has an entry for every metric that is now defined."""
    return all(each.key in stored.measures for each in METRICS.values())


@lru_cache(maxsize=4096, typed=True)
def _shared(*values: Measure) -> dict[str, Measure]:
    """Return a cached dict of these metric values by key, which callers must not modify.

    Most attempts have the same values, and a million of them must fit in memory.
    """
    return {each.key: value for each, value in zip(METRICS.values(), values, strict=True)}
