"""This module tests whether a score rises or falls with a numeric setting that was swept.

A least-squares slope is a difference between two weighted means: of the scores above the mean of
the swept values, and of those below it. Each problem gives both means, so a slope is tested as any
paired difference is, with the problem as the unit of evidence.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import fsum
from statistics import fmean
from typing import NamedTuple

from factor.records import sweep_text
from factor.results.example_sets import Cells, Passages, paired_over_sets, set_variance
from factor.results.metrics import passages_of
from factor.results.stats import Interval, holm, paired
from factor.results.systems import System, main_metric, named, swept_keys

LEAST_VALUES = 3  # the fewest swept values that get a trend; two are just a pair

Line = Mapping[float, Cells]  # the scores at each swept value, with all else held fixed


@dataclass(frozen=True)
class Slope:
    """A least-squares slope of score against a swept value, with its interval and its test."""

    slope: float  # the change in the score for each unit of what was swept
    interval: Interval
    p: float
    n: int  # problems that were scored at every value
    seeds: int  # sets of few-shot examples
    interval_method: str
    test_method: str


@dataclass(frozen=True)
class Trend(Slope):
    """The slope of a score over one swept key. docs/reference/results.md defines each field."""

    key: str
    model: str
    agent: str
    name: str  # of the model and agent, as findings call them
    metric: str
    values: list[float]
    p_holm: float


class _Means(NamedTuple):
    """The weighted mean scores at the swept values above, and below, the mean swept value."""

    high: float
    low: float


def slope_of(lines: Sequence[Line], passages: Passages, *, has_sets: bool) -> Slope | None:
    """Estimate how much the score changes per unit of a swept setting, with interval and p-value.

    The slope is pooled over `lines`. Each line maps the same values of the setting to scores, by
    few-shot example set and problem. `has_sets` says that the sets show different examples. Return
    None if no problem is scored at every value of a line.
    """
    values = sorted(lines[0])
    offsets = {value: value - fmean(values) for value in values}
    by_set: defaultdict[int, defaultdict[Hashable, list[_Means]]] = defaultdict(
        lambda: defaultdict(list)
    )
    by_problem: defaultdict[Hashable, list[_Means]] = defaultdict(list)
    for line in lines:
        for seed, scores in line[values[0]].items():
            for problem in scores:
                if all(problem in line[value].get(seed, ()) for value in values):
                    means = _weighted_means({v: line[v][seed][problem] for v in values}, offsets)
                    by_set[seed][problem].append(means)
                    by_problem[problem].append(means)
    if not by_problem:
        return None
    clusters = [passages.get(problem, problem) for problem in by_problem] if passages else None
    test = paired(list(map(_mean, by_problem.values())), clusters)
    gaps = {
        seed: {problem: _mean(means).high - _mean(means).low for problem, means in own.items()}
        for seed, own in by_set.items()
    }
    spread = set_variance(gaps, passages) if has_sets else None
    test = paired_over_sets(test, spread)
    span = _weighted_means({value: value for value in values}, offsets)
    low, high = (end / (span.high - span.low) for end in test.interval)
    return Slope(
        slope=test.difference / (span.high - span.low),
        interval=(low, high),
        p=test.p,
        n=test.n,
        seeds=spread.sets if spread else 1,
        interval_method=test.interval_method,
        test_method=test.test_method,
    )


def _weighted_means(scores: Mapping[float, float], offsets: Mapping[float, float]) -> _Means:
    """Return two weighted mean scores: at the high, and at the low, values of a swept setting.

    Both mappings are keyed by the setting's value. `offsets` gives each value minus the mean value:
    its sign says high or low, and its size is the weight. The two means are used to compute a
    slope.
    """
    total = fsum(offset for offset in offsets.values() if offset > 0)
    high = fsum(scores[value] * offset for value, offset in offsets.items() if offset > 0)
    low = fsum(scores[value] * -offset for value, offset in offsets.items() if offset < 0)
    # Rounding keeps a problem that scores alike at every value from showing a slope.
    return _Means(round(high / total, 12), round(low / total, 12))


def _mean(means: Sequence[_Means]) -> _Means:
    """Return the average of several (high, low) pairs, taken separately for each side."""
    return _Means(fmean(each.high for each in means), fmean(each.low for each in means))


def trends_of(systems: Sequence[System]) -> list[Trend]:
    """Return the slope of the main metric over each swept numeric setting, by model and agent.

    Each is pooled over any other swept settings, and the p-values are Holm-adjusted together.
    """
    metric, trends = main_metric(systems), []
    for key in swept_keys(systems):
        groups: defaultdict[tuple[str, str, str], list[System]] = defaultdict(list)
        for each in systems:
            if type(each.agent.swept.get(key)) in (int, float):
                groups[each.run.id, each.model, each.agent.plain_name].append(each)
        plain = [
            replace(e, agent=replace(e.agent, name=e.agent.plain_name)) for e, *_ in groups.values()
        ]
        for whole, variants in zip(named(plain), groups.values(), strict=True):
            values = sorted({each.agent.swept[key] for each in variants})
            if len(values) < LEAST_VALUES:
                continue
            lines: defaultdict[str, dict[float, Cells]] = defaultdict(dict)
            for each in variants:
                others = {name: v for name, v in each.agent.swept.items() if name != key}
                lines[sweep_text(others)][each.agent.swept[key]] = metric.by_example_set(
                    each.scores
                )
            complete = [line for line in lines.values() if len(line) == len(values)]
            has_sets = any(each.has_several_sets for each in variants)
            passages = passages_of(whole.scores)
            if complete and (slope := slope_of(complete, passages, has_sets=has_sets)):
                trends.append(
                    Trend(
                        **vars(slope),
                        key=key,
                        model=whole.model,
                        agent=whole.agent.name,
                        name=whole.name,
                        metric=metric.name,
                        values=values,
                        p_holm=slope.p,
                    )
                )
    adjusted = holm([each.p for each in trends])
    return [replace(each, p_holm=p) for each, p in zip(trends, adjusted, strict=True)]
