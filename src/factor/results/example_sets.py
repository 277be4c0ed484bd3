"""Intervals and tests for which the few-shot examples are a sample too.

Every attempt under one set of examples shares that set's luck, so a few sets are little evidence
however many problems there are.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from math import fsum, sqrt
from statistics import fmean, variance
from typing import NamedTuple

from factor.results import methods
from factor.results.stats import (
    Z_POWER,
    Estimate,
    Interval,
    Paired,
    Z,
    mean_interval,
    student_p,
    student_t,
)

# By set of examples, and then by problem: a share, or a difference between two.
Cells = Mapping[int, Mapping[Hashable, float]]
Passages = Mapping[Hashable, Hashable]  # the cluster of each problem that has one

_MOST_SETS = 1_000


class SetVariance(NamedTuple):
    """The variance of a mean over several sets of examples, by its source."""

    sets: int
    between_sets: float  # with the noise within each
    of_problems: float  # that more sets do not lessen, since each is asked the same problems

    def margin(self, sets: int | None = None) -> float:
        """Return half the width of a 95% interval, or what it would be with this many sets."""
        sets = sets or self.sets
        return sqrt(student_t(sets - 1) ** 2 * self._of_sets(sets) + Z**2 * self.of_problems)

    def p(self, difference: float) -> float:
        if not (margin := self.margin()):
            return float(not difference)
        return student_p(abs(difference) / margin * student_t(self.sets - 1), self.sets - 1)

    def widened(self, interval: Interval, mean: float, least: float) -> Interval:
        low, high = mean - self.margin(), mean + self.margin()
        return max(least, min(interval[0], low)), min(1.0, max(interval[1], high))

    def sets_to_settle(self, gap: float) -> int | None:
        """Return the sets needed for 80% power, or None if the problems are too few for any."""
        for sets in range(self.sets + 1, _MOST_SETS + 1):
            if self.margin(sets) + Z_POWER * sqrt(self._of_sets(sets) + self.of_problems) <= gap:
                return sets
        return None

    def _of_sets(self, sets: int) -> float:
        return self.between_sets * self.sets / sets


def share_over_sets(share: Estimate, mean: float, cells: Cells, passages: Passages) -> Estimate:
    """Return a share's interval, widened if its cells are of several sets of examples."""
    if (spread := set_variance(cells, passages)) is None:
        return share
    method = methods.widened_for_sets(share.method, spread.sets)
    return Estimate(spread.widened(share.interval, mean, 0.0), method)


def paired_over_sets(test: Paired, spread: SetVariance | None) -> Paired:
    """Return a paired test, made more cautious if it is of several sets of examples."""
    if spread is None:
        return test
    return replace(
        test,
        interval=spread.widened(test.interval, test.difference, -1.0),
        p=max(test.p, spread.p(test.difference)),
        interval_method=methods.widened_for_sets(test.interval_method, spread.sets),
        test_method=methods.widened_for_sets(test.test_method, spread.sets),
    )


def interval_of_cells(
    cells: Cells, passages: Passages, mean: float, *, is_varied: bool
) -> Estimate:
    """Return the interval of a mean of values from 0 to 1.

    `is_varied` says that the sets show different examples.
    """
    clusters: dict[Hashable, tuple[float, int]] = {}
    for problem, value in (cell for each in cells.values() for cell in each.items()):
        total, size = clusters.get(cluster := passages.get(problem, problem), (0.0, 0))
        clusters[cluster] = (total + value, size + 1)
    share = Estimate(mean_interval(list(clusters.values())), methods.WILSON_OF_MEANS)
    return share_over_sets(share, mean, cells, passages) if is_varied else share


def set_variance(cells: Cells, passages: Passages) -> SetVariance | None:
    """Return the variance of the cells' mean, or None unless there are several sets."""
    means = [fmean(each.values()) for each in cells.values() if each]
    if len(means) < 2:
        return None
    # Residuals of one problem under two sets go together. Their products measure how much.
    clusters: dict[Hashable, dict[int, float]] = {}
    for seed, each in cells.items():
        mean = fmean(each.values()) if each else 0.0
        for problem, value in each.items():
            own = clusters.setdefault(passages.get(problem, problem), {})
            own[seed] = own.get(seed, 0.0) + (value - mean) / len(each)
    shared = fsum(
        fsum(own.values()) ** 2 - fsum(each**2 for each in own.values())
        for own in clusters.values()
    )
    count = len(means)
    return SetVariance(count, variance(means) / count, max(0.0, shared / (count * (count - 1))))


def variance_of_difference(
    a: Cells, b: Cells, problems: Sequence[Hashable], passages: Passages
) -> SetVariance | None:
    """Return the variance of a minus b on these problems. A side with no examples has one set."""
    shared = set(problems)
    a, b = (
        {
            seed: own
            for seed, each in side.items()
            if (own := {p: each[p] for p in each if p in shared})
        }
        for side in (a, b)
    )
    if len(a) < len(b):
        a, b = b, a
    if len(b) == 1:
        b = dict.fromkeys(a, next(iter(b.values())))
    if a.keys() == b.keys():
        gaps = {seed: {p: a[seed][p] - b[seed][p] for p in a[seed] if p in b[seed]} for seed in a}
        return set_variance(gaps, passages)
    sides = [each for side in (a, b) if (each := set_variance(side, passages))]
    between, of_problems = (fsum(each[at] for each in sides) for at in (1, 2))
    return SetVariance(len(b), between, of_problems)
