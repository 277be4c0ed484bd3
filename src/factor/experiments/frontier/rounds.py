"""Extends a run round by round, asking problems only at the depths that each search needs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

from factor.experiments.frontier.search import Search, Tally
from factor.records import Agent, Score
from factor.runner.jobs import Job, Jobs
from factor.runner.problems import ProblemSet
from factor.runner.session import Session
from factor.tasks.generate import problem_stream
from factor.tasks.task import Item


class Searcher:
    """Creates the jobs for each round of a frontier search.

    Problems come from the same streams that `run` draws from, so the two share cached calls.
    """

    def __init__(self, session: Session, problems: ProblemSet, search: Search) -> None:
        self._session = session
        self._problems = problems
        self._search = search
        self._streams: dict[int, Iterator[Item]] = {}
        self._positions: dict[int, list[int]] = {}  # by depth
        self._exhausted: set[int] = set()

    def rounds(self, scores: Sequence[Score]) -> Iterator[Jobs]:
        """Yield each round's jobs, by model, until the search is over for every model and agent.

        The caller adds to `scores` as it runs each round. A failed call ends the search, because
        missing results would bias it.
        """
        plan = self._session.plan
        while not any(each.outcome == "error" for each in scores):
            jobs: dict[str, list[Job]] = {model: [] for model in plan.tested}
            for model, agent in product(plan.tested, plan.agents):
                jobs[model] += self._next_jobs(model, agent, scores)
            if not any(jobs.values()):
                return
            self._session.plan = replace(plan, **self._problems.plan_fields())
            yield jobs

    def tallies(self, model: str, agent: Agent, scores: Sequence[Score]) -> dict[int, Tally]:
        """Return one model and agent's counts of successes and scored attempts, by depth."""
        own = [s for s in scores if (s.model, s.agent) == (model, agent.name)]
        counts = Counter(each.depth for each in own if each.outcome != "error")
        successes = Counter(each.depth for each in own if self._search.is_success(each, agent))
        return {
            depth: Tally(successes[depth], n, n >= self._most(depth))
            for depth, n in sorted(counts.items())
        }

    def _most(self, depth: int) -> int:
        """Return the most problems that can be asked at a depth: the limit, or all that exist."""
        is_all = depth in self._exhausted
        return len(self._positions[depth]) if is_all else self._search.most_problems

    def _next_jobs(self, model: str, agent: Agent, scores: Sequence[Score]) -> list[Job]:
        """Plan and return the next jobs for one model and agent; none if its search is over."""
        while probe := self._search.next_probe(self.tallies(model, agent, scores)):
            depth, n = probe
            asked = self._problems.attempts_planned(model, agent.name, depth)
            # If this depth turns out to have no more problems, the loop chooses another.
            if positions := self._draw(depth, n)[asked:n]:
                self._problems.plan_attempts(model, agent.name, depth, len(positions))
                seed = self._session.plan.shot_seeds[0]
                return [Job(at, self._problems.problems[at], agent, seed) for at in positions]
        return []

    def _draw(self, depth: int, n: int) -> list[int]:
        """Generate problems until a depth has `n` of them, or no more exist.

        Return the positions in the problem set of all the problems at that depth.
        """
        session, positions = self._session, self._positions.setdefault(depth, [])
        if depth not in self._streams:
            self._streams[depth] = problem_stream(session.task, depth, session.plan.seed)
        before = len(self._problems.problems)
        self._problems.add(islice(self._streams[depth], max(0, n - len(positions))))
        positions += range(before, len(self._problems.problems))
        if len(positions) < n:
            self._exhausted.add(depth)
        return positions
