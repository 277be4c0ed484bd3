"""This module defines a system: one model with one agent, in one run.

Systems are what tables list and what tests compare.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product

from factor.errors import FactorError, unknown
from factor.records import FLAGS_SAID_APART, Agent, Problem, Run, Score, Traffic
from factor.results import methods
from factor.results.baselines import CHANCE
from factor.results.horizon import HIGH_LEVEL, Horizon, horizon_of
from factor.results.metrics import Metric, accuracy, p_correct
from factor.results.rows import ResultRow, make_row
from factor.results.stats import wilson
from factor.tasks.task import Task


@dataclass(frozen=True, eq=False, repr=False)
class System:
    """One model with one agent in one run, with its scores and its rows of results."""

    name: str
    run: Run
    model: str
    agent: Agent
    scores: Sequence[Score]
    rows: dict[int | None, ResultRow]  # by depth; None for the total
    alias: str = ""  # a short name for an agent whose own is long
    horizon: Horizon | None = None

    @property
    def has_several_sets(self) -> bool:
        """Return whether the attempts were made with more than one set of few-shot examples."""
        plan = self.run.plan
        return self.agent.k > 0 and (plan.shots_follow_seed or len(plan.shot_seeds) > 1)

    @property
    def agent_title(self) -> str:
        """Return the agent's name for display, using its short alias if it has one."""
        agent = self.agent
        return self.alias + agent.name.removeprefix(agent.plain_name) if self.alias else agent.name

    @property
    def total(self) -> ResultRow:
        """Return the row of results that is pooled over all depths."""
        return self.rows[None]

    @property
    def by_depth(self) -> dict[int, ResultRow]:
        """Return the row of results for each depth, without the total."""
        return {depth: row for depth, row in self.rows.items() if depth is not None}

    @property
    def flagged_name(self) -> str:
        """Return the display name of this model and agent, with any warning flags in brackets."""
        return f"{self.name} ({', '.join(self.shown_flags)})" if self.shown_flags else self.name

    @property
    def shown_flags(self) -> list[str]:
        """Return the warning flags to print beside this model and agent's name in a table.

        Flags that are explained in a note under the table are left out.
        """
        return [each for each in self.total.flags if each not in FLAGS_SAID_APART]


def make_systems(
    run: Run, task: Task | None, problems: Sequence[Problem], scores: Sequence[Score]
) -> list[System]:
    """Group a run's scores by model and agent, and return a `System` of results for each pair.

    They are in the order of the run's plan.
    """
    plan = run.plan
    grouped: defaultdict[tuple[str, str, int], list[Score]] = defaultdict(list)
    # Sums of floats, and simulations, must not depend on the order in which replies came.
    for each in sorted(scores, key=lambda each: (each.position, each.shot_seed, each.repeat)):
        grouped[each.model, each.agent, each.depth].append(each)
    known = {(each.model, each.agent, each.depth): each for each in run.traffic}

    def row_of(model: str, agent: Agent, depth: int | None, own: list[Score]) -> ResultRow:
        """Return the result row for these scores of a model and agent. Depth None is the total."""
        traffic = known.get((model, agent.name, depth)) or Traffic(model, agent.name, depth)
        return make_row(plan, task, problems, agent, own, traffic)

    systems = []
    for model, agent in product(plan.tested, plan.agents):
        if not (depths := plan.attempts_by_depth(model, agent.name)):
            continue
        rows = [row_of(model, agent, d, grouped[model, agent.name, d]) for d in sorted(depths)]
        everything = [each for depth in depths for each in grouped[model, agent.name, depth]]
        total = rows[0] if len(rows) == 1 else row_of(model, agent, None, everything)
        total = replace(total, depth=None, group=None, predicted_accuracy=_pooled_prediction(rows))
        total, horizon = _with_horizons(total, rows) if plan.is_by_depth else (total, None)
        by_depth = {row.depth: row for row in (*rows, total)}
        systems.append(System("", run, model, agent, everything, by_depth, horizon=horizon))
    return named(systems)


def named(systems: Sequence[System], *, short_models: bool = False) -> list[System]:
    """Return copies of the systems (model and agent pairs) with short, distinct display names.

    A name includes the task, the model and the agent only where those differ between the systems,
    plus the run if two names would still be equal. With `short_models`, model labels lose their
    provider and owner.
    """
    labels = {each.model: each.model for each in systems}
    labels = short_names(labels) if short_models else labels
    parts = [(each.run.plan.task, labels[each.model], each.agent_title) for each in systems]
    varying = [at for at in range(3) if len({each[at] for each in parts}) > 1] or [2]
    names = [" ".join(each[at] for at in varying) for each in parts]
    counts = Counter(names)
    given = {run.id: run.plan.name for run in runs_of(systems)}
    uses = Counter(given.values())
    called = {run: name if name and uses[name] == 1 else run for run, name in given.items()}
    return [
        replace(each, name=name if counts[name] == 1 else f"{name} {called[each.run.id]}")
        for each, name in zip(systems, names, strict=True)
    ]


def chosen_systems(
    by_run: Sequence[list[System]], models: list[str], agents: list[str]
) -> list[System]:
    """Return the results of the models and agents that `--model` and `--agent` select.

    `by_run` has one list for each run, and each run's results follow the order given. An agent's
    base name selects all of its sweep variants. Raise `FactorError` if a name is unknown, or if
    nothing is selected.
    """
    everything = [each for systems in by_run for each in systems]
    known_agents = {name for e in everything for name in (e.agent.name, e.agent.plain_name)}
    for kind, wanted, known in (
        ("model", models, {each.model for each in everything}),
        ("agent", agents, known_agents),
    ):
        if strays := set(wanted) - known:
            raise unknown(kind, min(strays), known)
    chosen = [each for systems in by_run for each in _in_order(systems, models, agents)]
    if not chosen:
        raise FactorError("No run has that --agent on that --model. Change or remove one of them.")
    return chosen


def _in_order(systems: list[System], models: list[str], agents: list[str]) -> list[System]:
    """Filter one run's results to the named models and agents, and sort them in that order.

    An empty list of models, or of agents, matches them all.
    """
    if not systems:
        return []
    plan, by_name = systems[0].run.plan, defaultdict(list)
    for each in systems:
        for name in {each.agent.name, each.agent.plain_name}:
            by_name[each.model, name].append(each)
    order = product(models or plan.tested, agents or [each.name for each in plan.agents])
    chosen = (each for names in order for each in by_name[names])
    return list(dict.fromkeys(chosen))


def short_names(models: Iterable[str]) -> dict[str, str]:
    """Return a short name for each model label, such as `Name` for `hf/Owner/Name`.

    If two short names would be equal, every label is kept in full.
    """
    short = {each: each.rpartition("/")[2] if each.count("/") > 1 else each for each in models}
    return short if len(set(short.values())) == len(short) else {each: each for each in short}


def swept_keys(systems: Sequence[System]) -> list[str]:
    """Return the names of the settings that a parameter sweep varies in these results."""
    return list(dict.fromkeys(key for each in systems for key in each.agent.swept))


def main_metric(systems: Sequence[System]) -> Metric:
    """Return the metric for trends and the first plot: P(correct) or accuracy.

    P(correct), the model's probability of the right answer, is chosen if every result has it.
    """
    return p_correct if all(each.total.p_correct is not None for each in systems) else accuracy


def is_sweep(systems: Sequence[System]) -> bool:
    """Return whether any of these results comes from a sweep over settings or seeds."""
    return any(each.agent.swept or each.run.plan.problems_by_seed for each in systems)


def runs_of(systems: Sequence[System]) -> list[Run]:
    """Return the distinct runs that these results come from, in order of first appearance."""
    return list({each.run.id: each.run for each in systems}.values())


def _with_horizons(total: ResultRow, rows: Sequence[ResultRow]) -> tuple[ResultRow, Horizon | None]:
    """Estimate the depths at which accuracy falls to the default level (often 50%) and to 80%.

    Return the `total` row with these horizons filled in, and the default one. If there is too
    little data, return the row unchanged and None.
    """
    if not total.n:
        return total, None
    # Repeats and example sets widen the interval of accuracy. Apply the same design effect to the
    # horizon.
    (low, top), (plain_low, plain_top) = total.interval, wilson(total.correct, total.n)
    effect = max(1.0, (top - low) / (plain_top - plain_low)) ** 2
    tallies = {row.depth or 0: (row.correct, row.n) for row in rows}
    chance = total.baselines.get(CHANCE, 0.0)
    if (found := horizon_of(tallies, chance, effect)) is None:
        return total, None
    high = horizon_of(tallies, chance, effect, HIGH_LEVEL) if chance < HIGH_LEVEL else None
    keys = ["horizon_interval", "horizon_80_interval"] if high else ["horizon_interval"]
    total = replace(
        total,
        horizon=found.depth,
        horizon_interval=found.interval,
        horizon_level=found.level,
        horizon_80=high.depth if high else None,
        horizon_80_interval=high.interval if high else None,
        methods=total.methods | dict.fromkeys(keys, methods.PROFILE_LIKELIHOOD),
    )
    return total, found


def _pooled_prediction(rows: Sequence[ResultRow]) -> float | None:
    """Return the mean of the rows' predicted accuracies, weighted by attempts, or None if missing.

    Each depth has its own prompts and error rates, so one pooled rate would mispredict.
    """
    if len(rows) == 1:
        return rows[0].predicted_accuracy
    scored = [row for row in rows if row.n]
    if not scored or any(row.predicted_accuracy is None for row in scored):
        return None
    return sum((row.predicted_accuracy or 0) * row.n for row in scored) / sum(r.n for r in scored)
