"""Where to ask next, in the search for the greatest depth at which an agent meets a target.

It assumes that deeper problems are no easier. A few problems at each depth find where the score
crosses the target, and more are spent only on the depths next to that.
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
    successes: int = 0
    n: int = 0
    is_spent: bool = False  # no more problems may be asked at this depth


@dataclass(frozen=True, slots=True)
class Probed:
    depth: int
    successes: int
    n: int
    interval: tuple[float, float]
    finding: Finding


@dataclass(frozen=True, slots=True)
class Frontier:
    """One model and agent's frontier. docs/reference/comparing.md defines each field."""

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
    target: float
    max_depth: int
    most_problems: int
    metric: Metric = accuracy

    def is_success(self, score: Score, agent: Agent) -> bool:
        value = score.measures[self.metric.key]
        if value is None and agent.traits.recurses:
            # A problem within the agent's chunk is asked whole, and that one call is its proof.
            value = score.measures[accuracy.key]
        return bool(value)

    def probed(self, tallies: Mapping[int, Tally]) -> list[Probed]:
        return [
            Probed(depth, *tally[:2], wilson(tally.successes, tally.n), self.finding(tally))
            for depth, tally in sorted(tallies.items())
        ]

    def finding(self, tally: Tally) -> Finding:
        """An exact binomial test, its error shared among the looks and depths of a search."""
        looks = 1 + max(0, ceil(log2(self.most_problems / FIRST_LOOK)))
        level = ALPHA / 2 / looks / max(1, log2(self.max_depth))
        if binomial_tail(tally.n - tally.successes, tally.n, 1 - self.target) <= level:
            return "holds"
        return "fails" if binomial_tail(tally.successes, tally.n, self.target) <= level else "open"

    def next_probe(self, tallies: Mapping[int, Tally]) -> tuple[int, int] | None:
        """A depth, and how many problems it is to have had; None once the search is over."""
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
        """Of the depths past any that holds: the last tried, and the first under the target."""
        held = self._held(tallies)
        short = (d for d, each in tallies.items() if each.successes < self.target * each.n - 1e-9)
        high = min((depth for depth in short if depth > held), default=self.max_depth + 1)
        return max((depth for depth in tallies if depth < high), default=0), high

    def bounds(self, tallies: Mapping[int, Tally]) -> tuple[int, int | None]:
        """The frontier is at least the first and at most the second, with 95% confidence."""
        held = self._held(tallies)
        failing = [d for d, each in tallies.items() if d > held and self.finding(each) == "fails"]
        return held, min(failing) - 1 if failing else None

    def _held(self, tallies: Mapping[int, Tally]) -> int:
        return max((d for d, each in tallies.items() if self.finding(each) == "holds"), default=0)

    def _outwards(self, start: int, direction: int) -> Iterator[int]:
        """Ever longer strides, so that a slow decline is bounded in a few probes."""
        depth, stride = start, 1
        while 1 <= depth <= self.max_depth:
            yield depth
            if depth == (1 if direction < 0 else self.max_depth):
                return
            depth = min(max(1, depth + direction * stride), self.max_depth)
            stride *= 2
