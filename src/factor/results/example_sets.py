"""This module widens intervals and tests to allow for the random choice of few-shot examples.

All attempts that use one set of examples share that set's effect, so a few sets are little
evidence, however many problems there are.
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

# Scores keyed by example set and then by problem. Each is a success rate, or a difference between
# two.
Cells = Mapping[int, Mapping[Hashable, float]]
Passages = Mapping[Hashable, Hashable]  # the cluster of each problem that has one

_MOST_SETS = 1_000


class SetVariance(NamedTuple):
    """The variance of a mean over several sets of few-shot examples, broken down by source."""

    sets: int
    between_sets: float  # due to the sets, including the noise within each
    # Due to the problems; more sets do not reduce it, since all get the same ones.
    of_problems: float

    def margin(self, sets: int | None = None) -> float:
        """Return the half-width of a 95% interval, for the actual number of sets or for `sets`."""
        sets = sets or self.sets
        return sqrt(student_t(sets - 1) ** 2 * self._of_sets(sets) + Z**2 * self.of_problems)

    def p(self, difference: float) -> float:
        """Return the two-sided p-value of a mean difference, by Student's t over example sets."""
        if not (margin := self.margin()):
            return float(not difference)
        return student_p(abs(difference) / margin * student_t(self.sets - 1), self.sets - 1)

    def widened(self, interval: Interval, mean: float, least: float) -> Interval:
        """Return `interval` extended to cover `mean` plus or minus this variance's 95% margin.

        The result is clipped to the range from `least` to 1.
        """
        low, high = mean - self.margin(), mean + self.margin()
        return max(least, min(interval[0], low)), min(1.0, max(interval[1], high))

    def sets_to_settle(self, gap: float) -> int | None:
        """Return how many example sets would detect a difference of `gap` with 80% power.

        Return None if 1,000 sets would not be enough, as when there are too few problems.
        """
        for sets in range(self.sets + 1, _MOST_SETS + 1):
            if self.margin(sets) + Z_POWER * sqrt(self._of_sets(sets) + self.of_problems) <= gap:
                return sets
        return None

    def _of_sets(self, sets: int) -> float:
        """Return the variance of the mean score that the choice of few-shot examples causes.

        `sets` is the number of example sets to assume; more sets give less variance.
        """
        return self.between_sets * self.sets / sets


def share_over_sets(share: Estimate, mean: float, cells: Cells, passages: Passages) -> Estimate:
    """Return a success rate's interval, widened for the variance between few-shot example sets.

    `cells` holds the scores by set and problem, and `passages` maps problems to clusters. With only
    one set, `share` is returned unchanged.
    """
    if (spread := set_variance(cells, passages)) is None:
        return share
    method = methods.widened_for_sets(share.method, spread.sets)
    return Estimate(spread.widened(share.interval, mean, 0.0), method)


def paired_over_sets(test: Paired, spread: SetVariance | None) -> Paired:
    """Return a paired test with its interval and p-value widened for variance between sets.

    `spread` is the variance due to few-shot example sets. If it is None, the test is unchanged.
    """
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
    """Return a 95% interval for the mean of scores from 0 to 1, given by example set and problem.

    Scores are clustered by problem, or by passage where `passages` gives one. If `is_varied` says
    that the sets show different examples, the interval also allows for variance between sets.
    """
    clusters: dict[Hashable, tuple[float, int]] = {}
    for problem, value in (cell for each in cells.values() for cell in each.items()):
        total, size = clusters.get(cluster := passages.get(problem, problem), (0.0, 0))
        clusters[cluster] = (total + value, size + 1)
    share = Estimate(mean_interval(list(clusters.values())), methods.WILSON_OF_MEANS)
    return share_over_sets(share, mean, cells, passages) if is_varied else share


def set_variance(cells: Cells, passages: Passages) -> SetVariance | None:
    """Return the variance of the mean score, broken down into example sets and problems.

    `cells` holds the scores by set and problem. Return None if there are fewer than two sets.
    """
    means = [fmean(each.values()) for each in cells.values() if each]
    if len(means) < 2:
        return None
    # The residuals of one problem under two sets are correlated. Their products estimate the
    # covariance.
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
    """Return the variance of the mean of a minus b on these problems, allowing for example sets.

    A side with a single set, such as a zero-shot agent, is paired with every set of the other.
    Return None if both sides have a single set.
    """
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
