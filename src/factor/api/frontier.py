"""The greatest depth at which each agent holds a target."""

from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from typing import Any, Unpack, cast

from factor import __version__
from factor.api.blocking import block_on
from factor.api.options import AgentOptions, RunOptions
from factor.api.result import Result
from factor.api.setup import prepared
from factor.errors import FactorError, unknown
from factor.records import INCOMPLETE, Plan
from factor.report.terminal_frontier import SearchProgress, frontier_lines
from factor.report.terminal_text import plain
from factor.results.baselines import Baselines
from factor.results.comparisons import METRICS, Metric
from factor.results.frontier import Edge, Search, Tally
from factor.results.rows import Row
from factor.results.summary import side_name, summarise
from factor.runner.problems import require_amount
from factor.runner.running import Setup, execute
from factor.runner.searching import Searcher
from factor.tasks.generate import problem_stream
from factor.tasks.task import Task

_WITH_WORKING = ("multistep", "recursive")
_DEEPEST = 16  # by default...
_MOST_OPERATIONS = 1_000  # ...and no deeper than problems of this mean size
_BASELINE_PROBLEMS = 200


@dataclass(frozen=True, repr=False)
class Frontiers(Result):
    """The run that the search made, and in `frontiers`, what it found for each model and agent."""

    frontiers: list[Edge] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"frontiers": [asdict(each) for each in self.frontiers]}

    def __repr__(self) -> str:
        return plain(frontier_lines(self.record.plan, self.frontiers))


def frontier(
    task: str = "nested",
    *,
    target: float = 0.9,
    metric: Metric | None = None,
    max_depth: int | None = None,
    n: int = 160,
    **options: Unpack[AgentOptions],
) -> Frontiers:
    """Search for the greatest depth at which each agent scores at least `target`.

    The metric is valid proofs, or accuracy if an agent shows no working. `n` is the most problems
    at one depth. The other options are those of `run`. Deeper problems are taken to be no easier.
    """
    if not 0 < target < 1:
        raise FactorError(
            f"--target takes a share between 0 and 1, such as 0.9, not {target:g}. No number of "
            "problems could show that an agent never fails."
        )
    if metric is not None and metric not in METRICS:
        raise unknown("metric", metric, METRICS)
    for name, value in (("n", n), ("max-depth", max_depth)):
        if value is not None and value < 1:
            raise FactorError(f"--{name} must be 1 or more, not {value}.")
    for name in options.keys() - AgentOptions.__annotations__:
        raise unknown("option", name, AgentOptions.__annotations__)
    return block_on(_frontier(task, target, metric, max_depth, n, cast(RunOptions, options)))


async def _frontier(
    task: str,
    target: float,
    metric: Metric | None,
    max_depth: int | None,
    n: int,
    options: RunOptions,
) -> Frontiers:
    if metric != "accuracy":
        options["agent"] = options.get("agent") or _WITH_WORKING
    # These depths between them draw the examples of every depth.
    options |= {"depth": range(1, 1 + min(3, max_depth or 3)), "n": 1}
    with prepared(task, options) as setup:
        if setup.plan.tries > 1:
            raise FactorError("A search asks each problem once: drop repeats and extra shot seeds.")
        deepest = max_depth or _default_depth(setup.task)
        require_amount(setup.task, [deepest], n)
        search = Search(target, deepest, n, _metric(setup.plan, metric))
        setup.watcher = SearchProgress(options.get("progress", False), search, setup.watcher)
        searcher = Searcher(setup, search)
        fresh, max_cost = options.get("fresh", False), options.get("max_cost")
        record, scores = await execute(
            setup, "frontier", __version__, fresh=fresh, max_cost=max_cost, rounds=searcher.rounds
        )
        result = Frontiers.of(summarise(record, setup.task, setup.problems, scores), setup.store)
    agents = {each.name: each for each in record.plan.agents}
    edges = [
        _edge(setup, search, result, row, searcher.tallies(row.model, agents[row.agent], scores))
        for row in result.totals
    ]
    return replace(result, frontiers=edges)


def _edge(
    setup: Setup, search: Search, result: Result, row: Row, tallies: dict[int, Tally]
) -> Edge:
    low, high = search.crossing(tallies)
    past = (r for r in result.rows if (r.model, r.agent, r.depth) == (row.model, row.agent, high))
    cut_off = sum(each.outcomes["truncated"] + each.outcomes["overflow"] for each in past)
    is_over = search.next_probe(tallies) is None and row.n == row.planned
    at_least, at_most = search.bounds(tallies)
    return Edge(
        side=side_name(setup.plan, row.model, row.agent),
        model=row.model,
        agent=row.agent,
        metric=search.metric,
        target=search.target,
        max_depth=search.max_depth,
        depth=low if is_over else None,
        at_least=at_least,
        at_most=at_most,
        probes=search.probed(tallies),
        baselines=_baselines_meeting(setup, search, low or 1),
        cut_off=cut_off,
        calls=row.calls,
        cost=row.cost,
        distinct_replies=row.distinct_replies,
        flags=row.flags if is_over else sorted({*row.flags, INCOMPLETE}),
    )


def _metric(plan: Plan, metric: Metric | None) -> Metric:
    bare = [each.name for each in plan.agents if each.strategy == "single" and not each.working]
    if bare and metric == "valid_proofs":
        raise FactorError(
            f"{bare[0]} shows no working, so it has no proofs. Use --metric accuracy."
        )
    return metric or ("accuracy" if bare else "valid_proofs")


def _default_depth(task: Task) -> int:
    fitting = (d for d in range(_DEEPEST, 0, -1) if task.expected_operations(d) <= _MOST_OPERATIONS)
    return next(fitting, 1)


def _baselines_meeting(setup: Setup, search: Search, depth: int) -> dict[str, float]:
    """Guessing needs no calls, so it is scored on more problems than the agent may have had."""
    if search.metric != "accuracy":
        return {}
    baselines = Baselines(setup.task)
    for item in islice(problem_stream(setup.task, depth, setup.plan.seed), _BASELINE_PROBLEMS):
        baselines.add(item, depth)
    scores = baselines.accuracies().get(depth, {})
    return {name: score for name, score in scores.items() if score >= search.target}
