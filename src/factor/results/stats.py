"""This module computes 95% confidence intervals and paired tests.

The unit of evidence is always the problem, not the attempt.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil, erfc, exp, fsum, gcd, lgamma, log, sqrt
from typing import NamedTuple

from factor.results import methods

Interval = tuple[float, float]

ALPHA = 0.05
Z = 1.959963984540054  # the normal quantile of a two-sided 95% interval
Z_POWER = 0.8416212335729143  # the normal quantile for 80% power

_SHARE_UNIT = 720_720  # divisible by 1 to 16, so shares of up to 16 repeats become whole numbers
# The most additions for an exact distribution; past this, a normal approximation is used.
_EXACT_WORK = 300_000


class Estimate(NamedTuple):
    """A 95% confidence interval, with the name of the method that computed it."""

    interval: Interval
    method: str  # one of those in `methods`


@dataclass(frozen=True, slots=True)
class Paired:
    """The result of a paired test between two systems, a and b, on the same problems."""

    n: int
    only_a: int  # problems on which a did better
    only_b: int
    difference: float  # a minus b
    interval: tuple[float, float]
    p: float  # two-sided
    variance: float  # of one problem's difference
    interval_method: str = methods.TANGO
    test_method: str = methods.MCNEMAR


def wilson(successes: float, n: float, z: float = Z) -> tuple[float, float]:
    """Return the Wilson score interval for a proportion, or (0, 1) if there are no trials."""
    if n <= 0:
        return 0.0, 1.0
    centre = (successes + z * z / 2) / (n + z * z)
    half = z * sqrt(max(0.0, successes * (n - successes)) / n + z * z / 4) / (n + z * z)
    return (0.0 if successes <= 0 else centre - half, 1.0 if successes >= n else centre + half)


def clustered_interval(clusters: Sequence[tuple[int, int]]) -> Interval:
    """Return a Wilson interval for clustered data, from each problem's (successes, attempts).

    It uses an effective sample size, after Korn and Graubard. That lies between the number of
    problems (repeats always agree, as at temperature 0) and the number of attempts (repeats are as
    good as new problems).
    """
    kinds = Counter(cluster for cluster in clusters if cluster[1])
    problems = kinds.total()
    attempts = sum(size * count for (_, size), count in kinds.items())
    successes = sum(hits * count for (hits, _), count in kinds.items())
    if attempts == problems:
        return wilson(successes, attempts)
    share = successes / attempts
    effective = attempts**2 / sum(size * size * count for (_, size), count in kinds.items())
    if problems > 1 and 0 < successes < attempts:
        scatter = fsum((hits - share * size) ** 2 * count for (hits, size), count in kinds.items())
        # The variance is itself estimated from the problems, so inflate it as Student's t does.
        scatter *= problems / (problems - 1) * (student_t(problems - 1) / Z) ** 2
        estimated = share * (1 - share) * attempts**2 / scatter if scatter else attempts
        effective = max(effective, min(attempts, estimated))
    return wilson(share * effective, effective)


def share_estimate(clusters: Sequence[tuple[int, int]], *, by_passage: bool = False) -> Estimate:
    """Return a success rate's 95% interval and method, from each cluster's (successes, attempts).

    It is a clustered Wilson interval, or plain Wilson if nothing is repeated. `by_passage` says
    that the clusters are passages rather than problems, and changes only the method's name.
    """
    is_plain = all(attempts <= 1 for _, attempts in clusters)
    method = methods.clustered(methods.WILSON, by_passage=by_passage)
    return Estimate(clustered_interval(clusters), methods.WILSON if is_plain else method)


def mean_interval(clusters: Sequence[tuple[float, int]]) -> Interval:
    """Return a 95% interval for a mean of values from 0 to 1, from each problem's (sum, count).

    It is a Wilson interval, with an effective sample size taken from the variance between problems.
    Adding 0.25 keeps a few problems that happen to agree from giving a variance of zero.
    """
    count, size = len(clusters), sum(size for _, size in clusters)
    mean = fsum(total for total, _ in clusters) / size
    effective = size**2 / sum(own * own for _, own in clusters)
    if count > 1:
        scatter = fsum(((total - mean * own) * count / size) ** 2 for total, own in clusters)
        scatter *= count / (count - 1) * (student_t(count - 1) / Z) ** 2
        effective = max(effective, count * (mean * (1 - mean) * count + 0.25) / (scatter + 0.25))
    return wilson(mean * effective, effective)


def rate_estimate(clusters: Sequence[tuple[int, int]]) -> Estimate:
    """Return a per-step rate's 95% interval and method, from each problem's (events, steps)."""
    if any(events for events, _ in clusters):
        return share_estimate(clusters)
    # With no events there is no clustering to estimate, so steps count as independent.
    return Estimate(wilson(0, sum(steps for _, steps in clusters)), methods.WILSON_OF_STEPS)


def paired(
    pairs: Sequence[tuple[float, float]], clusters: Sequence[Hashable] | None = None
) -> Paired:
    """Return a paired test and interval for a minus b, from each problem's two success rates.

    The test is a sign-flip permutation test, which for rates of 0 and 1 is exactly McNemar's. The
    interval is Tango's, at the effective sample size if there are repeats. `clusters` labels each
    problem, and both methods treat problems with the same label as one unit.
    """
    n = len(pairs)
    if not n:
        return Paired(0, 0, 0, 0.0, (-1.0, 1.0), 1.0, 0.0)
    gaps = Counter(a - b for a, b in pairs)
    gained = fsum(gap * count for gap, count in gaps.items() if gap > 0)
    lost = fsum(-gap * count for gap, count in gaps.items() if gap < 0)
    mean = (gained - lost) / n
    scatter = fsum((gap - mean) ** 2 * count for gap, count in gaps.items())
    # The effective sample size grows by the ratio of the variance of single attempts to that of the
    # per-problem rates. Adding 0.25 keeps a few problems that happen to agree from giving a
    # variance of zero.
    scale = max(1.0, (gained + lost - n * mean * mean + 0.25) / (scatter + 0.25))
    totals, interval_method, test_method = gaps, methods.TANGO, methods.MCNEMAR
    if not gaps.keys() <= {-1, 0, 1}:
        interval_method, test_method = methods.clustered(methods.TANGO), methods.SIGN_FLIP
    if clusters is not None and len(set(clusters)) < n:
        totals, effect = _by_cluster([a - b for a, b in pairs], clusters, scatter)
        scale, scatter = scale / effect, scatter * effect
        interval_method = methods.clustered(methods.TANGO, by_passage=True)
        test_method = methods.SIGN_FLIP_BY_PASSAGE
    return Paired(
        n=n,
        only_a=sum(count for gap, count in gaps.items() if gap > 0),
        only_b=sum(count for gap, count in gaps.items() if gap < 0),
        difference=mean,
        interval=(
            0.0 - _tango_upper(lost * scale, gained * scale, n * scale),
            _tango_upper(gained * scale, lost * scale, n * scale),
        ),
        p=_sign_flip(totals),
        variance=scatter / n,
        interval_method=interval_method,
        test_method=test_method,
    )


def _by_cluster(
    gaps: Sequence[float], clusters: Sequence[Hashable], scatter: float
) -> tuple[Counter[float], float]:
    """Sum paired differences within each cluster, and return (count of each sum, design effect).

    `gaps` holds each problem's difference, and `scatter` is their sum of squared deviations. The
    design effect is the number of clustered problems that are worth one independent problem.
    """
    members: defaultdict[Hashable, list[float]] = defaultdict(list)
    for cluster, gap in zip(clusters, gaps, strict=True):
        members[cluster].append(gap)
    count, mean = len(members), fsum(gaps) / len(gaps)
    effect = sum(len(each) ** 2 for each in members.values()) / len(gaps)  # if each is unanimous
    if count > 1 and scatter:
        between = fsum((fsum(each) - mean * len(each)) ** 2 for each in members.values())
        between *= count / (count - 1) * (student_t(count - 1) / Z) ** 2
        effect = min(effect, max(1.0, between / scatter))
    return Counter(map(fsum, members.values())), effect


def mcnemar(only_a: int, only_b: int) -> float:
    """Return McNemar's exact two-sided p-value, from the problems only a or only b got right."""
    if abs(only_a - only_b) <= 1:
        return 1.0
    return min(1.0, 2 * binomial_tail(min(only_a, only_b), only_a + only_b, 0.5))


def binomial_tail(k: int, n: int, chance: float) -> float:
    """Return the probability of at most k successes in n trials, each with probability `chance`.

    Every table with a comparison needs this, and importing SciPy would slow each of them.
    """
    if not 0 <= k < n:
        return float(k >= n)
    if k > n * chance:  # the sum below starts from its largest term
        return 1 - binomial_tail(n - k - 1, n, 1 - chance)
    ways = lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
    term = exp(ways + k * log(chance) + (n - k) * log(1 - chance))
    tail = 0.0
    for successes in range(k, -1, -1):
        tail += term
        term *= successes / (n - successes + 1) * (1 - chance) / chance
        if term <= tail * 1e-17:
            break
    return tail


def holm(ps: Sequence[float], untested: int = 0) -> list[float]:
    """Return Holm-adjusted p-values, in the order given.

    `untested` is the number of further hypotheses in the family, which have no p-value here.
    """
    adjusted = [0.0] * len(ps)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        highest = max(highest, min(1.0, (len(ps) + untested - rank) * ps[index]))
        adjusted[index] = highest
    return adjusted


def problems_to_settle(result: Paired, against: float = 0.0) -> int | None:
    """Return how many problems would distinguish the difference from `against` with 80% power.

    It takes the observed difference to be the true one (Connor's formula, with Fleiss's correction
    for an exact test). Return None if the two are equal, since then no number would do, or if there
    is no data.
    """
    gap = abs(result.difference - against)
    if gap < 1e-12 or not result.n:
        return None
    root = Z * sqrt(result.variance + gap * gap) + Z_POWER * sqrt(result.variance)
    return max(result.n + 1, ceil((root / gap) ** 2 + 1 / gap))


def student_p(t: float, freedom: int) -> float:
    """Return the two-sided p-value of a t statistic with `freedom` degrees of freedom."""
    from scipy.special import stdtr

    return float(2 * stdtr(freedom, -abs(t)))


@cache
def student_t(freedom: int) -> float:
    """Return the critical t value for a two-sided 95% interval, at these degrees of freedom."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - ALPHA / 2))


def _tango_upper(gained: float, lost: float, n: float) -> float:
    """Return the upper end of Tango's 95% score interval for a paired difference, by bisection.

    Of the `n` pairs, `gained` favour the first system and `lost` favour the second.
    """
    low, high = (gained - lost) / n, 1.0
    for _ in range(50):
        delta = (low + high) / 2
        linear = (2 * n - gained + lost) * delta - gained - lost
        root = sqrt(max(0.0, linear**2 + 8 * n * lost * delta * (1 - delta)))
        variance = (root - linear) / (2 * n) + delta * (1 - delta)
        if n * delta - gained + lost < Z * sqrt(max(0.0, n * variance)):
            low = delta
        else:
            high = delta
    return high


def _sign_flip(gaps: Counter[float]) -> float:
    """Return the two-sided p-value of a sign-flip permutation test on paired differences.

    `gaps` counts how often each difference occurs. The test is exact unless that would take too
    long, and then a normal approximation is used.
    """
    signed: Counter[int] = Counter()
    for gap, count in gaps.items():
        signed[round(gap * _SHARE_UNIT)] += count
    del signed[0]
    if len({abs(gap) for gap in signed}) <= 1:
        size = abs(next(iter(signed), 1))
        return mcnemar(signed[size], signed[-size])
    observed = abs(sum(gap * count for gap, count in signed.items()))
    chances, work = {0: 1.0}, 0
    for gap in signed.elements():
        work += len(chances)
        if work > _EXACT_WORK:
            spread = sqrt(2 * sum(gap * gap * count for gap, count in signed.items()))
            return erfc(max(0, observed - gcd(*signed)) / spread)
        following = {total + gap: chance / 2 for total, chance in chances.items()}
        for total, chance in chances.items():
            following[total - gap] = following.get(total - gap, 0.0) + chance / 2
        chances = following
    # Rounding may have moved a total that ties with the observed one by a unit a problem.
    least = observed - signed.total()
    return min(1.0, fsum(chance for total, chance in chances.items() if abs(total) >= least))
