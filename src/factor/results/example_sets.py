"""Intervals and tests where the few-shot examples are a sample too.

Every attempt under one set of examples shares that set's luck, so a few sets are little evidence
however many problems there are.
"""

from collections.abc import Hashable, Mapping, Sequence
from math import fsum, sqrt
from statistics import fmean, variance
from typing import NamedTuple

from factor.results.stats import Z_POWER, Interval, Z, mean_interval, student_p, student_t

# By set of examples, and then by problem: a share, or a difference between two.
Cells = Mapping[int, Mapping[Hashable, float]]

# A few sets may agree by luck, as good ones do, and t then trusts them too far. So no margin is
# less than this over the degrees of freedom: enough for two kinds of set, 60 points apart.
_LEAST_MARGIN = 0.7
_MOST_SETS = 1_000


class Doubt(NamedTuple):
    """The variance of a mean, by its source."""

    sets: int
    between_sets: float  # with the noise within each
    of_problems: float  # that more sets do not lessen, since each is asked the same problems
    reach: float = 1.0  # how far apart two problems' values lie at most

    def margin(self, sets: int | None = None) -> float:
        """Half the width of a 95% interval; or what it would be with this many sets."""
        sets = sets or self.sets
        seen = sqrt(student_t(sets - 1) ** 2 * self._of_sets(sets) + Z**2 * self.of_problems)
        return max(seen, self.reach * _LEAST_MARGIN / (sets - 1), 1e-12)

    def p(self, difference: float) -> float:
        return student_p(abs(difference) / self.margin() * student_t(self.sets - 1), self.sets - 1)

    def widened(self, interval: Interval, mean: float, least: float) -> Interval:
        low, high = mean - self.margin(), mean + self.margin()
        return max(least, min(interval[0], low)), min(1.0, max(interval[1], high))

    def sets_to_settle(self, gap: float) -> int | None:
        """For 80% power. None if the problems are too few for any number to do."""
        for sets in range(self.sets + 1, _MOST_SETS + 1):
            if self.margin(sets) + Z_POWER * sqrt(self._of_sets(sets) + self.of_problems) <= gap:
                return sets
        return None

    def _of_sets(self, sets: int) -> float:
        return self.between_sets * self.sets / sets


def interval_of_cells(
    cells: Cells,
    passages: Mapping[Hashable, Hashable],
    mean: float,
    *,
    is_varied: bool,
    is_continuous: bool = False,
) -> Interval:
    """Of values from 0 to 1. `is_varied` says that the sets show different examples."""
    clusters: dict[Hashable, tuple[float, int]] = {}
    for problem, value in (cell for each in cells.values() for cell in each.items()):
        total, size = clusters.get(cluster := passages.get(problem, problem), (0.0, 0))
        clusters[cluster] = (total + value, size + 1)
    interval = mean_interval(list(clusters.values()))
    doubt = doubt_of(cells, passages, is_continuous=is_continuous) if is_varied else None
    return interval if doubt is None else doubt.widened(interval, mean, 0.0)


def doubt_of(
    cells: Cells,
    passages: Mapping[Hashable, Hashable] | None = None,
    *,
    is_continuous: bool = False,
) -> Doubt | None:
    """None unless there are several sets. `passages` are the clusters of problems that have one."""
    means = [fmean(each.values()) for each in cells.values() if each]
    if len(means) < 2:
        return None
    # Residuals of one problem under two sets go together. Their products measure how much.
    clusters: dict[Hashable, dict[int, float]] = {}
    for seed, each in cells.items():
        mean = fmean(each.values()) if each else 0.0
        for problem, value in each.items():
            own = clusters.setdefault((passages or {}).get(problem, problem), {})
            own[seed] = own.get(seed, 0.0) + (value - mean) / len(each)
    shared = fsum(
        fsum(own.values()) ** 2 - fsum(each**2 for each in own.values())
        for own in clusters.values()
    )
    count = len(means)
    values = [value for each in cells.values() for value in each.values()]
    reach = min(1.0, max(values) - min(values)) if is_continuous else 1.0
    return Doubt(count, variance(means) / count, max(0.0, shared / (count * (count - 1))), reach)


def doubt_of_difference(
    a: Cells,
    b: Cells,
    problems: Sequence[Hashable],
    passages: Mapping[Hashable, Hashable],
    *,
    is_continuous: bool = False,
) -> Doubt | None:
    """On the problems that both have. A side that shows no examples has one set."""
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
        return doubt_of(gaps, passages, is_continuous=is_continuous)
    doubts = [each for side in (a, b) if (each := doubt_of(side, passages))]
    between, of_problems = (fsum(each[at] for each in doubts) for at in (1, 2))
    return Doubt(len(b), between, of_problems)
