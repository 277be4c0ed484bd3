"""Paired comparisons, on the problems that two sides share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from factor.records import Score
from factor.results.metrics import measure
from factor.results.rows import Interval, Row
from factor.results.stats import holm, paired

Metric = Literal["accuracy", "valid_proofs"]
METRICS: tuple[Metric, ...] = ("accuracy", "valid_proofs")


@dataclass(frozen=True, eq=False)
class Side:
    """One model and agent of one run."""

    name: str
    scores: Sequence[Score]
    rows: dict[int | None, Row]  # by depth; None for the total


@dataclass(frozen=True)
class Comparison:
    a: str
    b: str
    metric: Metric
    depth: int | None  # None: pooled
    n: int  # problems that both sides have scored
    only_a: int
    only_b: int
    difference: float  # a minus b
    interval: Interval
    p: float
    p_holm: float  # adjusted among those of the same metric that are pooled, or that are not
    # For a, and for b.
    structure: tuple[str | None, str | None]
    distinct_replies: tuple[int | None, int | None]
    flags: tuple[list[str], list[str]]


def compare_sides(
    pairs: Sequence[tuple[Side, Side]], metrics: Iterable[Metric] = METRICS
) -> list[Comparison]:
    """For each metric: every pair pooled, then every pair at each depth."""
    comparisons = []
    shares = cache(problem_shares)
    for metric in metrics:
        pooled, by_depth = [], []
        for a, b in pairs:
            of_a, of_b = shares(a, metric), shares(b, metric)
            shared: defaultdict[int, list[tuple[float, float]]] = defaultdict(list)
            for (depth, problem), share in of_a.items():
                if (depth, problem) in of_b:
                    shared[depth].append((share, of_b[depth, problem]))
            if shared:
                everything = [pair for each in shared.values() for pair in each]
                pooled.append(_compare(a, b, metric, None, everything))
            by_depth += [_compare(a, b, metric, depth, shared[depth]) for depth in sorted(shared)]
        for family in (pooled, by_depth):
            adjusted = holm([each.p for each in family])
            comparisons += [replace(c, p_holm=p) for c, p in zip(family, adjusted, strict=True)]
    return comparisons


def problem_shares(side: Side, metric: Metric) -> dict[tuple[int, str], float]:
    """The share of each problem's scored attempts that succeeded, by depth and problem id."""
    tallies: dict[tuple[int, str], tuple[int, int]] = {}
    for each in side.scores:
        if (is_success := measure(metric, each)) is not None:
            successes, attempts = tallies.get((each.depth, each.problem), (0, 0))
            tallies[each.depth, each.problem] = (successes + bool(is_success), attempts + 1)
    return {key: successes / attempts for key, (successes, attempts) in tallies.items()}


def _compare(
    a: Side, b: Side, metric: Metric, depth: int | None, pairs: list[tuple[float, float]]
) -> Comparison:
    result = paired(pairs)
    row_a, row_b = a.rows[depth], b.rows[depth]
    return Comparison(
        *(a.name, b.name, metric, depth, result.n, result.only_a, result.only_b),
        *(result.difference, result.interval, result.p, result.p),
        structure=(row_a.structure, row_b.structure),
        distinct_replies=(row_a.distinct_replies, row_b.distinct_replies),
        flags=(row_a.flags, row_b.flags),
    )
