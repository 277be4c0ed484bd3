"""Implements `factor.frontier`, which searches for the greatest depth that meets a target score."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Unpack

from factor.errors import FactorError
from factor.experiments.frontier.rounds import Searcher
from factor.experiments.frontier.search import Frontier, Search, Tally
from factor.experiments.frontier.text import SearchProgress, frontier_lines
from factor.options.declared import AgentOptions
from factor.options.validation import checked, require_known, require_no_sweep
from factor.records import INCOMPLETE, Agent
from factor.records.copies import as_json
from factor.report.result import Result
from factor.report.terminal.lines import Line
from factor.results.baselines import CHANCE, Baselines
from factor.results.horizon import horizon_of
from factor.results.metrics import Metric, accuracy, compared_metric, cut, valid_proofs
from factor.results.systems import System
from factor.runner.blocking import block_on
from factor.runner.planning import RunSettings, read_settings
from factor.runner.problems import ProblemSet, require_amount
from factor.runner.recording import record_run
from factor.runner.setup import new_session
from factor.tasks.generate import problem_stream
from factor.tasks.task import Task

_WITH_WORKING = ("multistep", "recursive")
_DEEPEST = 16  # by default
_BASELINE_PROBLEMS = 200


@dataclass(frozen=True, repr=False)
class Frontiers(Result):
    """The result of `factor.frontier`: the run that the search made, plus `frontiers`.

    `frontiers` holds what the search found for each model and agent.
    """

    frontiers: list[Frontier] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the dictionary that `factor frontier --json` prints."""
        return super().to_dict() | as_json({"frontiers": self.frontiers})

    def _lines(self) -> list[Line]:
        """Return the terminal lines that `factor frontier` prints."""
        return frontier_lines(self, self.frontiers)


def frontier(
    task: str = "nested",
    *,
    target: float = 0.9,
    metric: str | None = None,
    max_depth: int | None = None,
    n: int = 160,
    **options: Unpack[AgentOptions],
) -> Frontiers:
    """Search for the greatest problem depth at which each agent scores at least `target`.

    The default metric is valid proofs, or accuracy if an agent writes no reasoning steps. `n` is
    the maximum number of problems at one depth. The other options are the same as for `run`. The
    search assumes that deeper problems are no easier.
    """
    if not 0 < target < 1:
        raise FactorError(
            f"--target takes a share between 0 and 1, such as 0.9, not {target:g}. No number of "
            "problems could show that an agent never fails."
        )
    asked = None if metric is None else compared_metric(metric)
    if asked not in (None, accuracy, valid_proofs):
        raise FactorError(f"A search counts successes, so it cannot use {metric}.")
    for name, value in (("n", n), ("max-depth", max_depth)):
        if value is not None and value < 1:
            raise FactorError(f"--{name} must be 1 or more, not {value}.")
    require_known(options, AgentOptions)
    if asked is not accuracy:
        options["agent"] = options.get("agent") or _WITH_WORKING
    options = checked(options)
    require_no_sweep(options, "frontier")
    settings = read_settings(task, options)
    if len(settings.shot_seeds) * settings.repeats > 1:
        raise FactorError("A search asks each problem once: drop repeats and extra shot seeds.")
    deepest = max_depth or _default_depth(settings.task)
    require_amount(settings.task, [deepest], n)
    search = Search(target, deepest, n, _metric(settings.agents, asked))
    return block_on(_run_search(search, settings, options))


async def _run_search(search: Search, settings: RunSettings, options: AgentOptions) -> Frontiers:
    """Search for the greatest depth at which each model and agent meets the target score.

    The attempts are stored as a run, and the results are returned.
    """
    problems = ProblemSet(settings.task)
    progress = SearchProgress(options.get("progress", False), search)
    depths = range(1, search.max_depth + 1)
    with new_session(settings, problems, options, progress, later_depths=depths) as session:
        searcher = Searcher(session, problems, search)
        result = Frontiers.of(await record_run(session, "frontier", searcher.rounds), session.store)
    frontiers = [
        _frontier_of(each, search, searcher.tallies(each.model, each.agent, each.scores), settings)
        for each in result.systems
    ]
    return replace(result, frontiers=frontiers)


def _frontier_of(
    system: System, search: Search, tallies: dict[int, Tally], settings: RunSettings
) -> Frontier:
    """Summarise one model and agent's search for the greatest depth that meets the target.

    The result has the depth found, its confidence bounds, and the cost. `tallies` holds the counts
    of successes by depth.
    """
    row = system.total
    low, high = search.crossing(tallies)
    is_over = search.next_probe(tallies) is None and row.n == row.planned
    at_least, at_most = search.bounds(tallies)
    chance = row.baselines.get(CHANCE, 0.0) if search.metric is accuracy else 0.0
    horizon = horizon_of({depth: tally[:2] for depth, tally in tallies.items()}, chance)
    return Frontier(
        horizon=horizon.depth if horizon else None,
        horizon_interval=horizon.interval if horizon else None,
        horizon_level=horizon.level if horizon else None,
        side=system.name,
        model=row.model,
        agent=row.agent,
        metric=search.metric.name,
        target=search.target,
        max_depth=search.max_depth,
        depth=low if is_over else None,
        at_least=at_least,
        at_most=at_most,
        probes=search.probed(tallies),
        baselines=_baselines_meeting(settings, search, low or 1),
        cut_off=sum(bool(each.measures[cut.key]) for each in system.scores if each.depth == high),
        calls=row.calls,
        cost=row.cost,
        distinct_replies=row.distinct_replies,
        flags=row.flags if is_over else sorted({*row.flags, INCOMPLETE}),
    )


def _metric(agents: Sequence[Agent], asked: Metric | None) -> Metric:
    """Return the metric for the depth search: `asked`, or by default the share of valid proofs.

    If an agent writes no reasoning steps, the default is accuracy, and asking for valid proofs is
    an error.
    """
    bare = [each.name for each in agents if not each.shows_working]
    if bare and asked is valid_proofs:
        raise FactorError(
            f"{bare[0]} shows no working, so it has no proofs. Use --metric accuracy."
        )
    return asked or (accuracy if bare else valid_proofs)


def _default_depth(task: Task) -> int:
    """Return the default maximum depth of a search: the deepest whose problems are not too big.

    It is the greatest depth, from 1 to 16, whose expected number of operations is within the task's
    limit.
    """
    fitting = (
        d for d in range(_DEEPEST, 0, -1) if task.expected_operations(d) <= task.most_operations
    )
    return next(fitting, 1)


def _baselines_meeting(settings: RunSettings, search: Search, depth: int) -> dict[str, float]:
    """Return the accuracy of each guessing baseline that meets the target at this depth, by name.

    The result is empty unless the metric is accuracy. Guessing needs no model calls, so it is
    scored on more problems than the agent may have had.
    """
    if search.metric is not accuracy:
        return {}
    baselines = Baselines(settings.task)
    for item in islice(problem_stream(settings.task, depth, settings.seeds[0]), _BASELINE_PROBLEMS):
        baselines.add(item, depth)
    scores = baselines.accuracies().get(depth, {})
    return {name: score for name, score in scores.items() if score >= search.target}
