"""Grows a run round by round, asking only where the search for each frontier needs it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

from factor.records import Agent, Problem, Score
from factor.results.baselines import Baselines
from factor.results.frontier import Search, Tally
from factor.runner.executor import Job
from factor.runner.problems import make_problem
from factor.runner.running import Setup
from factor.tasks.generate import problem_stream
from factor.tasks.task import Item


class Searcher:
    """Problems come from the streams that `run` draws on, so the two share their calls."""

    def __init__(self, setup: Setup, search: Search) -> None:
        self._setup = setup
        self._search = search
        self._problems: list[Problem] = []
        self._streams: dict[int, Iterator[Item]] = {}
        self._positions: dict[int, list[int]] = {}  # by depth
        self._exhausted: set[int] = set()
        self._baselines = Baselines(setup.task)
        self._asked: dict[tuple[str, str], Counter[int]] = {}
        setup.problems, setup.plan = self._problems, replace(setup.plan, counts={}, planned={})

    def rounds(self, scores: Sequence[Score]) -> Iterator[dict[str, list[Job]]]:
        """`scores` fills as rounds are run. A failed call ends the search: holes would bias it."""
        plan = self._setup.plan
        while not any(each.outcome == "error" for each in scores):
            jobs: dict[str, list[Job]] = {model: [] for model in plan.tested}
            for model, agent in product(plan.tested, plan.agents):
                jobs[model] += self._next_jobs(model, agent, scores)
            if not any(jobs.values()):
                return
            self._setup.plan = replace(
                plan,
                counts={depth: len(each) for depth, each in sorted(self._positions.items())},
                baselines=self._baselines.accuracies(),
                planned={" ".join(side): dict(each) for side, each in self._asked.items()},
            )
            yield jobs

    def tallies(self, model: str, agent: Agent, scores: Sequence[Score]) -> dict[int, Tally]:
        own = [s for s in scores if (s.model, s.agent) == (model, agent.name)]
        counts = Counter(each.depth for each in own if each.outcome != "error")
        successes = Counter(each.depth for each in own if self._search.is_success(each, agent))
        return {
            depth: Tally(successes[depth], n, n >= self._most(depth))
            for depth, n in sorted(counts.items())
        }

    def _most(self, depth: int) -> int:
        is_all = depth in self._exhausted
        return len(self._positions[depth]) if is_all else self._search.most_problems

    def _next_jobs(self, model: str, agent: Agent, scores: Sequence[Score]) -> list[Job]:
        asked = self._asked.setdefault((model, agent.name), Counter())
        while probe := self._search.next_probe(self.tallies(model, agent, scores)):
            depth, n = probe
            # Where the stream turns out to have ended, the depth is spent: choose again.
            if positions := self._draw(depth, n)[asked[depth] : n]:
                asked[depth] += len(positions)
                seed = self._setup.plan.shot_seeds[0]
                return [Job(at, self._problems[at], agent, seed) for at in positions]
        return []

    def _draw(self, depth: int, n: int) -> list[int]:
        task, positions = self._setup.task, self._positions.setdefault(depth, [])
        if depth not in self._streams:
            self._streams[depth] = problem_stream(task, depth, self._setup.plan.seed)
        for item in islice(self._streams[depth], max(0, n - len(positions))):
            positions.append(len(self._problems))
            self._problems.append(make_problem(task, item))
            self._baselines.add(item, depth)
        if len(positions) < n:
            self._exhausted.add(depth)
        return positions
