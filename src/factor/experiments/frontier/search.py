"""Decides which depth to test next, in the search for the greatest depth that meets a target.

The search assumes that deeper problems are no easier. A few problems per depth locate where the
score crosses the target, and more problems are spent only on the depths near that point.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import ceil, log2
from typing import Literal, NamedTuple

from factor.records import Agent, Score
from factor.results.metrics import Metric, accuracy
from factor.results.stats import ALPHA, binomial_tail, wilson

FIRST_LOOK = 10  # problems; every further look at a depth doubles them
# Shallower problems are shown shallower examples, and a model may well do worse with those.
FIRST_DEPTH = 3

Finding = Literal["holds", "fails", "open"]


class Tally(NamedTuple):
    """The number of successes among the `n` problems asked so far at one depth."""

    successes: int = 0
    n: int = 0
    is_spent: bool = False  # no more problems may be asked at this depth


@dataclass(frozen=True, slots=True)
class Probed:
    """The result at one tested depth, with its interval and whether it meets the target."""

    depth: int
    successes: int
    n: int
    interval: tuple[float, float]
    finding: Finding


@dataclass(frozen=True, slots=True)
class Frontier:
    """The greatest depth at which one model and agent meets the target, with the evidence.

    docs/reference/comparing.md defines each field.
    """

    side: str  # the name of the model and agent
    model: str
    agent: str
    metric: str
    target: float
    max_depth: int
    depth: int | None  # None if the search was cut short
    at_least: int
    at_most: int | None
    probes: list[Probed]
    baselines: dict[str, float]
    cut_off: int
    calls: int
    cost: float | None
    distinct_replies: int | None
    flags: list[str]
    horizon: float | None = None
    horizon_interval: tuple[float | None, float | None] | None = None
    horizon_level: float | None = None


@dataclass(frozen=True, slots=True)
class Search:
    """The settings and decision rules of a frontier search. Its `tallies` are keyed by depth."""

    target: float
    max_depth: int
    most_problems: int
    metric: Metric = accuracy

    def is_success(self, score: Score, agent: Agent) -> bool:
        """Return whether a scored attempt succeeds on the search's metric."""
        value = score.measures[self.metric.key]
        if value is None and agent.traits.recurses:
            # A problem within the agent's chunk is asked whole, and that one call is its proof.
            value = score.measures[accuracy.key]
        return bool(value)

    def probed(self, tallies: Mapping[int, Tally]) -> list[Probed]:
        """Return each tested depth in order, with its Wilson interval and its test result."""
        return [
            Probed(depth, *tally[:2], wilson(tally.successes, tally.n), self.finding(tally))
            for depth, tally in sorted(tallies.items())
        ]

    def finding(self, tally: Tally) -> Finding:
        """Test whether the score at one depth is significantly above or below the target.

        Return "holds" if above, "fails" if below, and otherwise "open". The test is an exact
        binomial test. Its significance level is divided among the repeated looks at a depth, and
        the depths that a search visits.
        """
        looks = 1 + max(0, ceil(log2(self.most_problems / FIRST_LOOK)))
        level = ALPHA / 2 / looks / max(1, log2(self.max_depth))
        if binomial_tail(tally.n - tally.successes, tally.n, 1 - self.target) <= level:
            return "holds"
        return "fails" if binomial_tail(tally.successes, tally.n, self.target) <= level else "open"

    def next_probe(self, tallies: Mapping[int, Tally]) -> tuple[int, int] | None:
        """Return the next depth to test, and the total number of problems that it should reach.

        Return None once the search is over.
        """
        low, high = self.crossing(tallies)
        if high - low > 1:
            depth = (low + high + 1) // 2
            if not tallies:
                depth = min(FIRST_DEPTH, self.max_depth)
            elif high > self.max_depth:
                # Deep problems cost far more, so after the first miss the strides are shorter.
                is_flawless = all(each.successes == each.n for each in tallies.values())
                depth = min(low + max(1, low // (2 if is_flawless else 4)), self.max_depth)
            return depth, min(FIRST_LOOK, self.most_problems)
        unsure = []
        for depths in (self._outwards(low, -1), self._outwards(high, 1)):
            for depth in depths:
                tally = tallies.get(depth, Tally())
                if self.finding(tally) != "open":
                    break
                if not tally.is_spent:
                    unsure.append((tally.n, depth))
                    break
        if not unsure:
            return None
        n, depth = min(unsure)
        return depth, min(max(FIRST_LOOK, 2 * n), self.most_problems)

    def crossing(self, tallies: Mapping[int, Tally]) -> tuple[int, int]:
        """Return the two depths (low, high) between which the score falls below the target.

        `high` is the first tested depth that scores under the target and is deeper than any that
        meets it with statistical significance, or `max_depth + 1`. `low` is the deepest tested
        depth before `high`, or 0.
        """
        held = self._held(tallies)
        short = (d for d, each in tallies.items() if each.successes < self.target * each.n - 1e-9)
        high = min((depth for depth in short if depth > held), default=self.max_depth + 1)
        return max((depth for depth in tallies if depth < high), default=0), high

    def bounds(self, tallies: Mapping[int, Tally]) -> tuple[int, int | None]:
        """Return 95% confidence bounds (low, high) on the greatest depth that meets the target.

        The upper bound is None if no deeper depth scores significantly below the target.
        """
        held = self._held(tallies)
        failing = [d for d, each in tallies.items() if d > held and self.finding(each) == "fails"]
        return held, min(failing) - 1 if failing else None

    def _held(self, tallies: Mapping[int, Tally]) -> int:
        """Return the greatest depth whose score is significantly above the target, or else 0."""
        return max((d for d, each in tallies.items() if self.finding(each) == "holds"), default=0)

    def _outwards(self, start: int, direction: int) -> Iterator[int]:
        """Yield depths from `start`, going up (+1) or down (-1) in strides that double.

        The growing strides let a few tests bound a slow decline.
        """
        depth, stride = start, 1
        while 1 <= depth <= self.max_depth:
            yield depth
            if depth == (1 if direction < 0 else self.max_depth):
                return
            depth = min(max(1, depth + direction * stride), self.max_depth)
            stride *= 2
