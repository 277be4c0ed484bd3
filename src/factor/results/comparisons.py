"""This module compares pairs of systems, with paired tests on the problems that they share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from statistics import fmean

from factor.records import Score, Usage
from factor.results.example_sets import Cells, paired_over_sets, variance_of_difference
from factor.results.horizon import HorizonGap, gap_between
from factor.results.metrics import Metric, accuracy, compared_metrics, passages_of
from factor.results.pairing import Pair, Pairing
from factor.results.stats import ALPHA, Interval, holm, paired, problems_to_settle
from factor.results.systems import System

_Problem = tuple[int, str]  # its depth and id


@dataclass(frozen=True)
class Comparison:
    """A paired comparison of two systems on one metric. See docs/reference/results.md."""

    a: str
    b: str
    metric: str
    depth: int | None  # None: pooled
    n: int  # problems that both have scored
    only_a: int
    only_b: int
    difference: float  # a minus b
    interval: Interval
    p: float
    # Holm-adjusted within one metric, with pooled and per-depth tests as separate families.
    p_holm: float
    # For a, and for b.
    structure: tuple[str | None, str | None]
    distinct_replies: tuple[int | None, int | None]
    flags: tuple[list[str], list[str]]
    scores: tuple[float, float]  # on the shared problems, as are the next two
    tokens: tuple[float | None, float | None]  # in and out, for each attempt
    cost: tuple[float | None, float | None]
    verdict: str
    problems_to_settle: int | None
    group: str | None = None  # of questions, in place of a depth
    seeds: int = 1  # sets of few-shot examples
    seeds_to_settle: int | None = None
    interval_method: str = ""
    test_method: str = ""
    # This and its interval are set only for pooled accuracy.
    horizon_difference: float | None = None
    horizon_difference_interval: tuple[float | None, float | None] | None = None


def compare_pairs(
    pairing: Pairing, metrics: Iterable[Metric] = (), margin: float | None = None
) -> list[Comparison]:
    """Run a paired significance test for each pair of evaluated systems, on each metric.

    A system is one model with one agent. The default is every metric that has paired tests. For
    each metric, the pooled comparisons come first, and then those at each depth. With a `margin`,
    the verdict says whether b is worse than a by more than that.
    """
    shares, usages = cache(_shares), cache(_usages)
    cells, passages = cache(_cells), cache(lambda *which: passages_of(_scores(*which)))

    def compare(pair: Pair, metric: Metric, depth: int | None, on: list[_Problem]) -> Comparison:
        """Compare two systems on the shared problems `on`. A `depth` of None means pooled.

        The verdict and the adjusted p-value are placeholders, which `_decided` fills in.
        """
        is_mixed = _have_different_groups(pair)
        both_shares = [shares(each, metric, is_mixed) for each in pair]
        of_a, of_b = ([each[problem] for problem in on] for each in both_shares)
        used_a, used_b = (
            [u for problem in on for u in each[problem]]
            for each in (usages(pair[0], is_mixed), usages(pair[1], is_mixed))
        )
        row_a, row_b = (each.rows[depth] for each in pair)
        known = passages(pair[0], is_mixed) or passages(pair[1], is_mixed)
        clusters = [known.get(problem, problem) for problem in on] if known else None
        test = paired(list(zip(of_a, of_b, strict=True)), clusters)
        to_settle, seeds_to_settle = problems_to_settle(test, margin or 0), None
        spread = None
        if any(each.has_several_sets for each in pair):
            cells_a, cells_b = (cells(each, metric, is_mixed) for each in pair)
            spread = variance_of_difference(cells_a, cells_b, on, known)
        test = paired_over_sets(test, spread)
        if spread is not None:
            gap = abs(test.difference - (margin or 0))
            seeds_to_settle = spread.sets_to_settle(gap)
            # More problems cannot reduce the variance that comes from having few example sets.
            if seeds_to_settle or gap <= spread._replace(of_problems=0.0).margin():
                to_settle = None
        horizons = _horizon_gap(pair) if metric is accuracy and depth is None else None
        return Comparison(
            a=pair[0].name,
            b=pair[1].name,
            metric=metric.name,
            depth=depth,
            n=test.n,
            only_a=test.only_a,
            only_b=test.only_b,
            difference=test.difference,
            interval=test.interval,
            p=test.p,
            p_holm=test.p,
            structure=(row_a.structure, row_b.structure),
            distinct_replies=(row_a.distinct_replies, row_b.distinct_replies),
            flags=(row_a.flags, row_b.flags),
            scores=(fmean(of_a), fmean(of_b)),
            tokens=(_mean_tokens(used_a), _mean_tokens(used_b)),
            cost=(_mean_cost(used_a), _mean_cost(used_b)),
            verdict="open",
            problems_to_settle=to_settle,
            seeds=spread.sets if spread else 1,
            seeds_to_settle=seeds_to_settle,
            group=row_a.group,
            interval_method=test.interval_method,
            test_method=test.test_method,
            horizon_difference=horizons.difference if horizons else None,
            horizon_difference_interval=horizons.interval if horizons else None,
        )

    comparisons = []
    for metric in metrics or compared_metrics().values():
        pooled, by_depth = [], []
        for a, b in pairing.pairs:
            is_mixed = _have_different_groups((a, b))
            shared = sorted(shares(a, metric, is_mixed).keys() & shares(b, metric, is_mixed).keys())
            if shared and _are_scored((a, b), metric, None):
                pooled.append(compare((a, b), metric, None, shared))
            for depth, problems in groupby([] if is_mixed else shared, lambda problem: problem[0]):
                if _are_scored((a, b), metric, depth):
                    by_depth.append(compare((a, b), metric, depth, list(problems)))
        for family in (pooled, by_depth):
            untested = pairing.untested * len(family) // max(1, len(pooled))
            comparisons += _decided(family, margin, untested)
    return comparisons


def _are_scored(pair: Pair, metric: Metric, depth: int | None) -> bool:
    """Return whether both compared results have a value of the metric at this depth.

    A `depth` of None means all depths together.
    """
    return all(getattr(each.rows[depth], metric.name) is not None for each in pair)


def _have_different_groups(pair: Pair) -> bool:
    """Return whether the two runs being compared group their questions differently (`--by`).

    Such a pair is compared only over all questions together.
    """
    a, b = (each.run.plan for each in pair)
    return (a.by, a.groups) != (b.by, b.groups)


def _scores(system: System, without_groups: bool) -> Sequence[Score]:
    """Return the scores of all attempts by one model and agent.

    With `without_groups`, each score's depth is set to 0, so that they all fall in one group.
    """
    return [replace(each, depth=0) for each in system.scores] if without_groups else system.scores


def _shares(system: System, metric: Metric, without_groups: bool) -> dict[_Problem, float]:
    """Return the metric's mean over each problem's scored attempts, keyed by (depth, problem id).

    With `without_groups`, every depth is 0.
    """
    tallies = metric.by_problem(_scores(system, without_groups))
    return {problem: successes / attempts for problem, (successes, attempts) in tallies.items()}


def _horizon_gap(pair: Pair) -> HorizonGap | None:
    """Return the difference between the horizons of two compared models or agents.

    A horizon is the problem depth at which accuracy falls to a set level, such as 50%. Return None
    unless both have one, at the same level.
    """
    a, b = (each.horizon for each in pair)
    return gap_between(a, b) if a and b and a.level == b.level else None


def _cells(system: System, metric: Metric, without_groups: bool) -> Cells:
    """Return the metric's mean on each problem, keyed by few-shot example set and then problem.

    If only one set of examples was used, its key is 0.
    """
    if system.has_several_sets:
        return metric.by_example_set(_scores(system, without_groups))
    return {0: dict(_shares(system, metric, without_groups).items())}


def _usages(system: System, without_groups: bool) -> dict[_Problem, list[Usage]]:
    """Return the token usage of each attempt, grouped by problem, omitting service errors."""
    usages = defaultdict(list)
    for each in _scores(system, without_groups):
        if each.outcome != "error":
            usages[each.depth, each.problem].append(each.usage)
    return usages


def _mean_tokens(usages: Sequence[Usage]) -> float | None:
    """Return the mean of input plus output tokens for an attempt, or None if none were recorded."""
    return fmean(each.tokens_in + each.tokens_out for each in usages) or None


def _mean_cost(usages: Sequence[Usage]) -> float | None:
    """Return the mean cost of an attempt, or None if any cost is unknown."""
    costs = [each.cost for each in usages if each.cost is not None]
    return fmean(costs) if len(costs) == len(usages) else None


def _decided(family: Sequence[Comparison], margin: float | None, untested: int) -> list[Comparison]:
    """Return a family of comparisons with their Holm-adjusted p-values and verdicts filled in.

    `untested` is the number of further comparisons that the adjustment must allow for.
    """
    decided = []
    for each, p_holm in zip(family, holm([each.p for each in family], untested), strict=True):
        verdict = _verdict(each, p_holm, margin)
        if verdict not in ("open", "undecided"):
            each = replace(each, problems_to_settle=None, seeds_to_settle=None)
        decided.append(replace(each, p_holm=p_holm, verdict=verdict))
    return decided


def _verdict(comparison: Comparison, p_holm: float, margin: float | None) -> str:
    """Return a comparison's verdict: "a is better", "b is better", or "open" if not significant.

    With a `margin`, it is a non-inferiority test of b instead, decided by the interval: "worse",
    "not worse" or "undecided".
    """
    if margin is not None:
        low, high = comparison.interval
        return "worse" if low > margin else "not worse" if high < margin else "undecided"
    if p_holm >= ALPHA:
        return "open"
    return "a is better" if comparison.difference > 0 else "b is better"
