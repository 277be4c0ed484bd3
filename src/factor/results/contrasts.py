"""Comparisons that end in a decision: which side is better, or what it would take to tell."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from factor.results.comparisons import Comparison, Metric, Side, compare_sides, problem_shares
from factor.results.lineup import Entrant
from factor.results.stats import ALPHA, paired, problems_to_settle


@dataclass(frozen=True)
class Contrast(Comparison):
    """docs/comparing.md defines each field. Pairs are for a, and for b, on the shared problems."""

    scores: tuple[float, float]
    tokens: tuple[float | None, float | None]  # in and out, for each attempt
    cost: tuple[float | None, float | None]
    verdict: str
    problems_to_settle: int | None


def contrast(
    pairs: Sequence[tuple[Entrant, Entrant]], metrics: Iterable[Metric], margin: float | None = None
) -> list[Contrast]:
    """With a margin, the verdict says whether b is worse than a by more than that."""
    sides = {each.name: each.side for pair in pairs for each in pair}
    shares = cache(problem_shares)
    contrasts = []
    for each in compare_sides([(a.side, b.side) for a, b in pairs], metrics):
        a, b = sides[each.a], sides[each.b]
        of_a, of_b = shares(a, each.metric), shares(b, each.metric)
        shared = {key for key in of_a.keys() & of_b.keys() if each.depth in (None, key[0])}
        results = [(of_a[key], of_b[key]) for key in sorted(shared)]
        verdict = _verdict(each, margin)
        is_open = verdict in ("open", "undecided")
        (tokens_a, cost_a), (tokens_b, cost_b) = _usage(a, shared), _usage(b, shared)
        contrasts.append(
            Contrast(
                **vars(each),
                scores=(fmean(pair[0] for pair in results), fmean(pair[1] for pair in results)),
                tokens=(tokens_a, tokens_b),
                cost=(cost_a, cost_b),
                verdict=verdict,
                problems_to_settle=(
                    problems_to_settle(paired(results), margin or 0) if is_open else None
                ),
            )
        )
    return contrasts


def _verdict(comparison: Comparison, margin: float | None) -> str:
    if margin is not None:
        low, high = comparison.interval
        return "worse" if low > margin else "not worse" if high < margin else "undecided"
    if comparison.p_holm >= ALPHA:
        return "open"
    return "a is better" if comparison.difference > 0 else "b is better"


def _usage(side: Side, shared: set[tuple[int, str]]) -> tuple[float | None, float | None]:
    """Tokens and cost for each attempt; None where they were not recorded."""
    scored = (each for each in side.scores if each.outcome != "error")
    usages = [each.usage for each in scored if (each.depth, each.problem) in shared]
    costs = [usage.cost for usage in usages if usage.cost is not None]
    tokens = fmean(usage.tokens_in + usage.tokens_out for usage in usages)
    return tokens or None, fmean(costs) if len(costs) == len(usages) else None
