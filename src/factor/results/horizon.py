"""The depth at which a curve, fitted to the score at each depth, crosses a level.

Nobody knows the curve's shape. So several are fitted by maximum likelihood, and the interval holds
every depth at which any of them could cross and still fit nearly as well as the best.
"""

from collections.abc import Mapping
from math import log
from typing import Any, NamedTuple

from factor.results.stats import student_t

LEAST_DEPTHS = 3
_PLACES = 200  # that are tried between the least depth and the greatest
_STEPS = 22  # of the search for the best slope at each
_SLOPES = (-7.0, 6.0)  # their natural logarithms
_GOLDEN = 0.618034


class Horizon(NamedTuple):
    depth: float | None  # None if it lies outside the depths that were run
    interval: tuple[float | None, float | None]  # likewise for each end
    level: float


def level_for(chance: float) -> float:
    """Where a guess is often right, a score never falls through 50%. Take half of the way down."""
    return (1 + chance) / 2 if chance > 0.3 else 0.5


def horizon_of(
    tallies: Mapping[int, tuple[float, float]], chance: float = 0.0, design_effect: float = 1.0
) -> Horizon | None:
    """From the successes and attempts at each depth. `design_effect` attempts are worth one."""
    tallies = {depth: tally for depth, tally in sorted(tallies.items()) if tally[1] and depth > 0}
    if len(tallies) < LEAST_DEPTHS:
        return None
    import numpy as np

    depths, level = np.array(list(tallies), float), level_for(chance)
    hits, tries = np.array(list(tallies.values()), float).T / design_effect
    least, most = depths[0], depths[-1]
    further = np.geomspace(1.01, 1e4, 30)
    places = np.concatenate(
        [least / further[::-1], np.geomspace(least, most, _PLACES), most * further]
    )

    def fit(chances: Any) -> Any:
        chances = chances.clip(1e-9, 1 - 1e-9)
        return np.log(chances) @ hits + np.log1p(-chances) @ (tries - hits)

    profile = _profile(fit, depths, places, level, chance)
    # If no curve fits, the counts scatter more than chance would have them, and so do the ends.
    freedom = len(depths) - 2
    deviance = 2 * (fit(hits / tries) - profile.max())
    is_misfit = deviance > freedom + 2 * (2 * freedom) ** 0.5
    least_limit = student_t(max(2, round(tries.sum()) - 2)) ** 2
    limit = max(least_limit, deviance / freedom * min(student_t(freedom), 3) ** 2 * is_misfit)
    kept = np.flatnonzero(2 * (profile.max() - profile) <= limit)
    low, high = places[max(0, kept[0] - 1)], places[min(len(places) - 1, kept[-1] + 1)]
    # A step from all right to all wrong fits equally well anywhere between two depths.
    best = float(np.median(places[profile >= profile.max() - 1e-3]))
    return Horizon(
        round(best, 3) if least <= best <= most else None,
        (
            None if low < least * 0.995 else round(float(min(low, most)), 3),
            None if high > most * 1.005 else round(float(max(high, least)), 3),
        ),
        level,
    )


def _profile(fit: Any, depths: Any, places: Any, level: float, chance: float) -> Any:
    """For each place: the best log-likelihood of a curve that crosses the level there."""
    import numpy as np

    ahead, here = depths / depths[-1], places[:, None] / depths[-1]
    log_ratio, difference = np.log(ahead / here), ahead - here

    def falls(slopes: Any) -> Any:
        """Each depth's burden over each place's. It grows as a power of the depth, exponentially,
        or as the steps of a tree do: exponentially, from none at depth 0."""
        power, rate, branching = np.exp(slopes)[..., None]
        from_none = np.log(np.expm1(-branching * ahead) / np.expm1(-branching * here))
        logs = [power * log_ratio, rate * difference, branching * difference + from_none]
        return np.exp(np.clip(logs, -50, 50))

    def fits(slopes: Any, floor: float, is_logistic: bool) -> Any:
        share, fall = (level - floor) / (1 - floor), falls(slopes)
        # The second is what independent errors give, where a problem's steps grow with its depth.
        curve = 1 / (1 + (1 / share - 1) * fall) if is_logistic else np.exp(log(share) * fall)
        return fit(floor + (1 - floor) * curve)

    best = []
    for floor in {0.0, chance}:
        for is_logistic in (True, False):
            low, high = (np.full((3, len(places)), end) for end in _SLOPES)
            for _ in range(_STEPS):
                left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
                is_left = fits(left, floor, is_logistic) >= fits(right, floor, is_logistic)
                low, high = np.where(is_left, low, left), np.where(is_left, right, high)
            best.append(fits(low, floor, is_logistic).max(axis=0))
    return np.max(best, axis=0)
