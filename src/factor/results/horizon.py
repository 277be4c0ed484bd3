"""This module estimates a horizon: the problem depth at which the score falls to a given level.

The shape of the curve of score against depth is unknown. So several are fitted by maximum
likelihood, and the interval holds every depth at which any of them could cross the level and still
fit nearly as well as the best.
"""

from collections.abc import Mapping
from math import hypot, log
from typing import Any, NamedTuple

from factor.results.stats import student_t

LEAST_DEPTHS = 3
HIGH_LEVEL = 0.8  # the score that defines the second, stricter horizon
_PLACES = 200  # candidate horizons that are tried between the least depth and the greatest
_CURVE_POINTS = 60
_STEPS = 22  # iterations of the search for the best slope at each candidate
_SLOPES = (-7.0, 6.0)  # the range of slopes to search, as natural logarithms
_GOLDEN = 0.618034


class Horizon(NamedTuple):
    """The depth at which the fitted score falls to `level`, with its 95% interval and the curve."""

    depth: float | None  # None if it lies outside the depths that were run
    interval: tuple[float | None, float | None]  # likewise for each end
    level: float
    curve: tuple[tuple[float, float], ...] = ()  # depths and scores along the one that fits best


class HorizonGap(NamedTuple):
    """The difference between two horizons. A value is None if the depths run do not settle it."""

    difference: float | None
    interval: tuple[float | None, float | None]


def gap_between(a: Horizon, b: Horizon) -> HorizonGap:
    """Return the difference a minus b between two estimated depths, with a confidence interval.

    Each is a horizon: the problem depth at which a score falls to a set level. The interval is
    built from their own two intervals. The method is Zou and Donner's MOVER. It treats the two as
    independent, which is conservative if they were measured on the same problems.
    """
    least, negated_most = _least_gap(a, b), _least_gap(b, a)
    difference = None if a.depth is None or b.depth is None else round(a.depth - b.depth, 3)
    return HorizonGap(difference, (least, None if negated_most is None else -negated_most))


def _least_gap(a: Horizon, b: Horizon) -> float | None:
    """Return the lower confidence bound of estimated depth `a` minus estimated depth `b`.

    Return None if the difference has no lower bound.
    """
    low, high = a.interval[0], b.interval[1]
    if low is None or high is None:
        return None
    if a.depth is None or b.depth is None:
        return round(low - high, 3)
    return round(a.depth - b.depth - hypot(a.depth - low, high - b.depth), 3)


def level_for(chance: float) -> float:
    """Return the score threshold for estimating the problem depth at which a model starts to fail.

    It is normally 50%. If `chance`, the accuracy of guessing, is over 30%, a score may never fall
    that far, so the threshold is halfway between `chance` and 100%.
    """
    return (1 + chance) / 2 if chance > 0.3 else 0.5


def horizon_of(
    tallies: Mapping[int, tuple[float, float]],
    chance: float = 0.0,
    design_effect: float = 1.0,
    level: float | None = None,
) -> Horizon | None:
    """Estimate the depth at which the score falls to `level`, with a profile likelihood interval.

    `tallies` maps each depth to (successes, attempts); with fewer than three depths, return None.
    `chance` is the accuracy of guessing. The counts are divided by `design_effect`, to allow for
    correlated attempts. The default `level` is that of `level_for`.
    """
    tallies = {depth: tally for depth, tally in sorted(tallies.items()) if tally[1] and depth > 0}
    if len(tallies) < LEAST_DEPTHS:
        return None
    import numpy as np

    depths, level = np.array(list(tallies), float), level or level_for(chance)
    hits, tries = np.array(list(tallies.values()), float).T / design_effect
    least, most = depths[0], depths[-1]
    further = np.geomspace(1.01, 1e4, 30)
    places = np.concatenate(
        [least / further[::-1], np.geomspace(least, most, _PLACES), most * further]
    )

    def fit(chances: Any) -> Any:
        """Return the binomial log-likelihood of the counts, given a success rate at each depth."""
        chances = chances.clip(1e-9, 1 - 1e-9)
        return np.log(chances) @ hits + np.log1p(-chances) @ (tries - hits)

    shapes = [
        _Shape(floor, is_logistic, level)
        for floor in {0.0, chance}
        for is_logistic in (True, False)
    ]
    slopes = [_best_slopes(shape, fit, depths, places) for shape in shapes]
    # The log-likelihoods, indexed by curve shape, by how difficulty grows with depth, and by
    # candidate horizon.
    fits = np.array(
        [fit(s.scores(own, depths, places)) for s, own in zip(shapes, slopes, strict=True)]
    )
    profile = fits.max(axis=(0, 1))
    # If no curve fits well, the counts are overdispersed, so the interval is widened to match.
    freedom = len(depths) - 2
    deviance = 2 * (fit(hits / tries) - profile.max())
    is_misfit = deviance > freedom + 2 * (2 * freedom) ** 0.5
    least_limit = student_t(max(2, round(tries.sum()) - 2)) ** 2
    limit = max(least_limit, deviance / freedom * min(student_t(freedom), 3) ** 2 * is_misfit)
    kept = np.flatnonzero(2 * (profile.max() - profile) <= limit)
    low, high = places[max(0, kept[0] - 1)], places[min(len(places) - 1, kept[-1] + 1)]
    # A step from all right to all wrong fits equally well anywhere between two depths.
    best = float(np.median(places[profile >= profile.max() - 1e-3]))
    at = int(np.abs(np.log(places / best)).argmin())
    shape, growth = np.unravel_index(fits[..., at].argmax(), fits.shape[:2])
    along = np.geomspace(least, most, _CURVE_POINTS)
    curve = shapes[shape].scores(slopes[shape][:, [at]], along, places[[at]])[growth, 0]
    return Horizon(
        round(best, 3) if least <= best <= most else None,
        (
            None if low < least * 0.995 else round(float(min(low, most)), 3),
            None if high > most * 1.005 else round(float(max(high, least)), 3),
        ),
        level,
        tuple(zip(along.tolist(), curve.tolist(), strict=True)),
    )


class _Shape(NamedTuple):
    """A family of curves of score against depth, which fall from 1 to `floor` through `level`."""

    floor: float
    # If false, the curve is Weibull, as independent errors give when a problem's steps grow with
    # its depth.
    is_logistic: bool
    level: float

    def scores(self, slopes: Any, depths: Any, places: Any) -> Any:
        """Return the score that each candidate curve of score against depth predicts at `depths`.

        The array is indexed by growth model, candidate and depth. `places` holds the candidate
        depths at which the score falls to the target level. In the three growth models, difficulty
        grows as a power of the depth, exponentially, or like the steps of a tree: exponentially,
        from none at depth 0. `slopes` holds the logarithm of a slope for each model and each
        candidate.
        """
        import numpy as np

        ahead, here = depths / depths[-1], places[:, None] / depths[-1]
        log_ratio, difference = np.log(ahead / here), ahead - here
        power, rate, branching = np.exp(slopes)[..., None]
        from_none = np.log(np.expm1(-branching * ahead) / np.expm1(-branching * here))
        logs = [power * log_ratio, rate * difference, branching * difference + from_none]
        burden = np.exp(np.clip(logs, -50, 50))
        share = (self.level - self.floor) / (1 - self.floor)
        fall = (
            1 / (1 + (1 / share - 1) * burden) if self.is_logistic else np.exp(log(share) * burden)
        )
        return self.floor + (1 - self.floor) * fall


def _best_slopes(shape: _Shape, fit: Any, depths: Any, places: Any) -> Any:
    """Fit the slope of each candidate curve of score against depth, and return the log slopes.

    The slopes maximise the likelihood function `fit`. There is a curve for each of three growth
    models and each value in `places`, the candidate depths at which the score falls to the target
    level. One golden-section search covers all of them at once.
    """
    import numpy as np

    low, high = (np.full((3, len(places)), end) for end in _SLOPES)
    for _ in range(_STEPS):
        left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
        of_left, of_right = (fit(shape.scores(each, depths, places)) for each in (left, right))
        is_left = of_left >= of_right
        low, high = np.where(is_left, low, left), np.where(is_left, right, high)
    return low
