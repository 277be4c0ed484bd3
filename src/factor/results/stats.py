"""95% intervals and paired tests. The unit of evidence is always the problem, not the attempt."""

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
Z_POWER = 0.8416212335729143  # ...and of 80% power

_SHARE_UNIT = 720_720  # divisible by 1 to 16, so shares of up to 16 repeats become whole numbers
_EXACT_WORK = 300_000  # additions spent on an exact distribution before the normal one will do


class Estimate(NamedTuple):
    interval: Interval
    method: str  # one of those in `methods`


@dataclass(frozen=True, slots=True)
class Paired:
    """Two sets of results, a and b, compared on the same problems."""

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
    """Wilson's score interval. With no trials, anything is possible."""
    if n <= 0:
        return 0.0, 1.0
    centre = (successes + z * z / 2) / (n + z * z)
    half = z * sqrt(max(0.0, successes * (n - successes)) / n + z * z / 4) / (n + z * z)
    return (0.0 if successes <= 0 else centre - half, 1.0 if successes >= n else centre + half)


def clustered_interval(clusters: Sequence[tuple[int, int]]) -> Interval:
    """Wilson's interval at the effective sample size, from each problem's (successes, attempts).

    That size lies between the number of problems (repeats always agree, as at temperature 0) and
    the number of attempts (repeats are as good as new problems), after Korn and Graubard.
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
        # The scatter is itself estimated from the problems: allow for that as Student's t does.
        scatter *= problems / (problems - 1) * (student_t(problems - 1) / Z) ** 2
        estimated = share * (1 - share) * attempts**2 / scatter if scatter else attempts
        effective = max(effective, min(attempts, estimated))
    return wilson(share * effective, effective)


def share_estimate(clusters: Sequence[tuple[int, int]], *, by_passage: bool = False) -> Estimate:
    """Return `clustered_interval` with its method, which is plain Wilson if nothing is repeated."""
    is_plain = all(attempts <= 1 for _, attempts in clusters)
    method = methods.clustered(methods.WILSON, by_passage=by_passage)
    return Estimate(clustered_interval(clusters), methods.WILSON if is_plain else method)


def mean_interval(clusters: Sequence[tuple[float, int]]) -> Interval:
    """Return the interval of a mean of values from 0 to 1, from each problem's (sum, count).

    It is a Wilson interval, with an effective sample size taken from the variance between problems.
    The quarter is as in `paired`.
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
    """Return the interval of a rate of events among steps, from each problem's (events, steps)."""
    if any(events for events, _ in clusters):
        return share_estimate(clusters)
    # With no event, nothing can have made them cluster.
    return Estimate(wilson(0, sum(steps for _, steps in clusters)), methods.WILSON_OF_STEPS)


def paired(
    pairs: Sequence[tuple[float, float]], clusters: Sequence[Hashable] | None = None
) -> Paired:
    """Compare one (share of a, share of b) per problem.

    The test flips the sign of each problem's difference, which for shares of 0 and 1 is exactly
    McNemar's. The interval is Tango's; with repeats, at the effective sample size. Problems
    of one of the `clusters` count as one in both.
    """
    n = len(pairs)
    if not n:
        return Paired(0, 0, 0, 0.0, (-1.0, 1.0), 1.0, 0.0)
    gaps = Counter(a - b for a, b in pairs)
    gained = fsum(gap * count for gap, count in gaps.items() if gap > 0)
    lost = fsum(-gap * count for gap, count in gaps.items() if gap < 0)
    mean = (gained - lost) / n
    scatter = fsum((gap - mean) ** 2 * count for gap, count in gaps.items())
    # How much less the shares scatter than single attempts with the same totals would. The
    # quarter keeps a few problems that happen to agree from passing for certainty.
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
    """Each cluster's total difference; and how many problems are worth one that stands alone."""
    members: defaultdict[Hashable, list[float]] = defaultdict(list)
    for cluster, gap in zip(clusters, gaps, strict=True):
        members[cluster].append(gap)
    count, mean = len(members), fsum(gaps) / len(gaps)
    effect = sum(len(each) ** 2 for each in members.values()) / len(gaps)  # if all in one agree
    if count > 1 and scatter:
        between = fsum((fsum(each) - mean * len(each)) ** 2 for each in members.values())
        between *= count / (count - 1) * (student_t(count - 1) / Z) ** 2
        effect = min(effect, max(1.0, between / scatter))
    return Counter(map(fsum, members.values())), effect


def mcnemar(only_a: int, only_b: int) -> float:
    """The exact two-sided p of so uneven a split between the problems that a and b differ on."""
    if abs(only_a - only_b) <= 1:
        return 1.0
    return min(1.0, 2 * binomial_tail(min(only_a, only_b), only_a + only_b, 0.5))


def binomial_tail(k: int, n: int, chance: float) -> float:
    """Return the probability of at most k successes in n trials.

    Every table with a comparison needs this, and to import SciPy would slow each of them.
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
    """Holm's adjustment for testing them all, in the order given; and some more that were not."""
    adjusted = [0.0] * len(ps)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        highest = max(highest, min(1.0, (len(ps) + untested - rank) * ps[index]))
        adjusted[index] = highest
    return adjusted


def problems_to_settle(result: Paired, against: float = 0.0) -> int | None:
    """How many problems would tell the difference from `against` four times in five.

    It takes the difference seen for the true one (Connor's formula, with Fleiss's correction for
    an exact test). None if the two are equal, since then no number would.
    """
    gap = abs(result.difference - against)
    if gap < 1e-12 or not result.n:
        return None
    root = Z * sqrt(result.variance + gap * gap) + Z_POWER * sqrt(result.variance)
    return max(result.n + 1, ceil((root / gap) ** 2 + 1 / gap))


def student_p(t: float, freedom: int) -> float:
    """Return the two-sided p of Student's t."""
    from scipy.special import stdtr

    return float(2 * stdtr(freedom, -abs(t)))


@cache
def student_t(freedom: int) -> float:
    """Return the quantile of Student's t for a two-sided 95% interval."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - ALPHA / 2))


def _tango_upper(gained: float, lost: float, n: float) -> float:
    """The greatest difference that Tango's score test does not reject, by bisection."""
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
    """The chance of so large a total if each difference were as likely to have the other sign."""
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
