"""This module computes pass@k and majority@k from repeated attempts at each problem."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from math import comb
from statistics import fmean
from typing import Any, NamedTuple

from factor.checking.answers.matching import ballot_of
from factor.records import Problem, Score
from factor.results.example_sets import interval_of_cells
from factor.results.metrics import passages_of

_MOST_VOTERS = 64


class Votes(NamedTuple):
    """The number of times that each answer was given, in the repeated attempts at one problem."""

    tries: int
    right: tuple[int, ...]  # how often each right answer was given...
    wrong: tuple[int, ...]  # ...and each wrong one. The other tries gave none


def pass_at(votes: Votes, k: int) -> float:
    """Return pass@k for one problem, by the unbiased estimator of Chen et al. (2021)."""
    return 1 - comb(votes.tries - sum(votes.right), k) / comb(votes.tries, k)


@lru_cache(maxsize=2**16)
def majority_at(votes: Votes, k: int) -> float:
    """Return the probability that the commonest answer among k of a problem's attempts is right.

    It is averaged exactly over every choice of k attempts. A tie is broken at random, and an
    attempt with no answer casts no vote.
    """
    wins = 0.0
    for at, count in enumerate(votes.right):
        rivals = (*votes.right[:at], *votes.right[at + 1 :], *votes.wrong)
        for own in range(1, min(count, k) + 1):
            strong = tuple(sorted(rival for rival in rivals if rival >= own))
            harmless = votes.tries - count - sum(strong)
            wins += comb(count, own) * sum(
                ways * comb(harmless, k - own - used) / (1 + ties)
                for (used, ties), ways in _ways_not_to_win(strong, own).items()
                if used <= k - own
            )
    return min(1.0, wins / comb(votes.tries, k))


@lru_cache(maxsize=2**12)
def _ways_not_to_win(rivals: tuple[int, ...], most: int) -> Counter[tuple[int, int]]:
    """Count the ways to choose votes for rival answers so that none gets more than `most`.

    `rivals` holds the votes available for each answer. The counts are keyed by (total votes chosen,
    number of rivals with exactly `most`).
    """
    ways = Counter({(0, 0): 1})
    for count in rivals:
        before, ways = ways, Counter()
        for (used, ties), number in before.items():
            for taken in range(min(most, _MOST_VOTERS - used) + 1):
                ways[used + taken, ties + (taken == most)] += number * comb(count, taken)
    return ways


def repeat_fields(
    scores: Sequence[Score], problems: Sequence[Problem], *, shows_examples: bool
) -> tuple[dict[str, Any], dict[str, str]]:
    """Return a result row's pass@k and majority@k fields, and the method of each one's intervals.

    Both dicts are empty if no problem was repeated. `shows_examples` says that prompts include
    few-shot examples, whose variance the intervals then allow for.
    """
    if not any(score.repeat for score in scores):
        return {}, {}
    repeats: defaultdict[tuple[int, int], list[Score]] = defaultdict(list)
    for score in scores:
        repeats[score.shot_seed, score.position].append(score)
    tallied = [(own[0], _votes(own, problems[own[0].position])) for own in repeats.values()]
    most, passages = max(votes.tries for _, votes in tallied), passages_of(scores)
    ks = [k for k in range(1, most + 1) if k <= 10 or k in (most, 100, 1000) or k.bit_count() == 1]
    fields: dict[str, Any] = {}
    methods: dict[str, str] = {}
    estimators: list[Callable[[Votes, int], float]] = [pass_at, majority_at]
    for name, estimate in zip(("pass_at", "majority_at"), estimators, strict=True):
        fields[name], fields[f"{name}_interval"] = {}, {}
        for k in (k for k in ks if estimate is pass_at or k <= _MOST_VOTERS):
            values = [(first, estimate(votes, k)) for first, votes in tallied if votes.tries >= k]
            cells: defaultdict[int, dict[Hashable, float]] = defaultdict(dict)
            for first, value in values:
                cells[first.shot_seed][first.depth, first.problem] = value
            mean = fields[name][k] = fmean(value for _, value in values)
            fields[f"{name}_interval"][k], methods[f"{name}_interval"] = interval_of_cells(
                cells, passages, mean, is_varied=shows_examples
            )
    return fields, methods


def _votes(repeats: Sequence[Score], problem: Problem) -> Votes:
    """Tally how often each right and each wrong answer was given in attempts at one problem."""
    ballots: dict[str, Counter[Hashable]] = {"correct": Counter(), "wrong": Counter()}
    for score in repeats:
        if score.outcome in ballots:
            answer = score.predicted or ""
            ballot = answer if problem.expression else ballot_of(problem.text, answer)
            ballots[score.outcome][ballot] += 1
    right, wrong = (tuple(sorted(counts.values())) for counts in ballots.values())
    return Votes(len(repeats), right, wrong)
