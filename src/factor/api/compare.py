"""Any runs, models or agents, paired on the problems that they share."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations, product
from typing import Any

from factor.errors import FactorError, unknown
from factor.records import Notice, Run
from factor.records.copies import as_json
from factor.report.result import RunName, located
from factor.report.terminal.comparison import comparison_lines
from factor.report.terminal.lines import Line, Printable
from factor.results.comparisons import Comparison, compare_pairs, pairs_to_compare
from factor.results.metrics import accuracy, compared_metric
from factor.results.settings import differences
from factor.results.systems import System, make_systems, named, runs_of
from factor.runner.options import Numbers, PathLike, as_list, read_numbers
from factor.runner.stored import load_scores, older_checker, opened, task_if_known
from factor.store.runs import load_problems


@dataclass(frozen=True, repr=False)
class Compared(Printable):
    """Printed, it is what `factor compare` prints."""

    systems: list[System]
    comparisons: list[Comparison]
    differences: dict[str, dict[str, Any]]  # by setting, and then by system
    margin: float | None
    notices: list[Notice]

    @property
    def complete(self) -> bool:
        return all(each.total.n == each.total.planned for each in self.systems)

    @property
    def entrants(self) -> list[System]:
        """The released name of `systems`."""
        return self.systems

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        rows = [
            asdict(row) | {"run": each.run.id, "side": each.name}
            for each in self.systems
            for row in each.rows.values()
        ]
        return as_json(
            {
                "run": self.systems[0].run.id,
                "runs": [each.id for each in runs_of(self.systems)],
                "rows": [row for row in rows if row["depth"] is not None],
                "totals": [row for row in rows if row["depth"] is None],
                "comparisons": self.comparisons,
                "differences": self.differences,
                "margin": self.margin,
                "complete": self.complete,
                "notices": self.notices,
            }
        )

    def _lines(self) -> Iterable[Line]:
        return comparison_lines(
            self.systems, self.comparisons, self.differences, self.margin, self.notices
        )


def compare(
    runs: RunName | Sequence[RunName],
    *,
    metric: str | None = None,
    margin: float | None = None,
    agent: str | Sequence[str] | None = None,
    model: str | Sequence[str] | None = None,
    depth: Numbers | None = None,
    all_pairs: bool = False,
    db: PathLike | None = None,
) -> Compared:
    """Compare the models and agents of one run or several, per depth and pooled.

    By default accuracy and valid proofs are both compared, and each model and agent is paired with
    the same one in the other runs. `agent`, `model` and `depth` keep only those. With a `margin`,
    the verdict says whether the later of each pair is worse than the earlier by more than that
    share, on accuracy unless `metric` says otherwise.
    """
    metrics = [compared_metric(metric)] if metric else [] if margin is None else [accuracy]
    if margin is not None and not 0 <= margin < 1:
        raise FactorError(f"--margin takes a share from 0 to 1, such as 0.02, not {margin:g}.")
    systems = load_systems(runs, db, agent, model, depth)
    if metric not in (None, accuracy.name):
        systems = [each for each in systems if getattr(each.total, metrics[0].name) is not None]
        if len(systems) < 2:
            raise FactorError(
                f"Fewer than two models or agents have working, so {metric} cannot be compared."
            )
    if len(systems) < 2:
        raise FactorError(
            f"There is only one model and agent, {systems[0].agent.name} on {systems[0].model} in "
            f"run {systems[0].run.id}. Name another run to compare it with."
        )
    pairs = list(combinations(systems, 2)) if all_pairs else pairs_to_compare(systems)
    comparisons = compare_pairs(pairs, metrics, margin)
    compared = {(each.a, each.b) for each in comparisons}
    notices = [_why_not(a, b) for a, b in pairs if (a.name, b.name) not in compared]
    paired = [each for each in systems if any(each in pair for pair in pairs)]
    if unpaired := ", ".join(each.name for each in systems if each not in paired):
        notices.append(Notice(f"Not compared, for lack of a match: {unpaired}. See --all-pairs."))
    stale = (notice for each in systems for notice in older_checker(each.run, each.scores))
    notices += dict.fromkeys(stale)
    return Compared(systems, comparisons, differences(paired), margin, notices)


def load_systems(
    names: RunName | Sequence[RunName],
    db: PathLike | None,
    agent: str | Sequence[str] | None = None,
    model: str | Sequence[str] | None = None,
    depth: Numbers | None = None,
) -> list[System]:
    """In the order of the runs; within one, in the order in which models and agents are named."""
    agents: list[str] = as_list(agent)
    models: list[str] = as_list(model)
    depths = None if depth is None else set(read_numbers(depth, "--depth"))
    found: dict[str, list[System]] = {}
    for name in run_names(names):
        with opened(*located(name, db)) as (store, run):
            problems, scores = load_problems(store, run.id), load_scores(store, run)
        run = run if depths is None else _at_depths(run, depths)
        found[run.id] = make_systems(run, task_if_known(run), problems, scores)
    keys = [(each.model, each.agent.name) for systems in found.values() for each in systems]
    if not keys:
        raise FactorError("No run has problems of that --depth.")
    for kind, wanted, at in (("model", models, 0), ("agent", agents, 1)):
        for each in set(wanted) - {key[at] for key in keys}:
            raise unknown(kind, each, {key[at] for key in keys})
    chosen = [each for systems in found.values() for each in _in_order(systems, models, agents)]
    if not chosen:
        raise FactorError("No run has that --agent on that --model.")
    return named(chosen, short_models=True)


def _in_order(systems: list[System], models: list[str], agents: list[str]) -> list[System]:
    """Those of one run that are named. Naming no model, or no agent, keeps them all."""
    if not systems:
        return []
    plan = systems[0].run.plan
    by_key = {(each.model, each.agent.name): each for each in systems}
    order = product(models or plan.tested, agents or [each.name for each in plan.agents])
    return [by_key[key] for key in dict.fromkeys(order) if key in by_key]


def run_names(names: RunName | Sequence[RunName]) -> list[RunName]:
    listed: list[RunName] = [names] if isinstance(names, os.PathLike) else as_list(names)
    if not listed:
        raise FactorError("Name at least one run.")
    return listed


def _at_depths(run: Run, depths: set[int]) -> Run:
    def kept(counts: dict[int, int]) -> dict[int, int]:
        return {depth: count for depth, count in counts.items() if depth in depths}

    plan = run.plan
    planned = plan.planned and {key: kept(each) for key, each in plan.planned.items()}
    traffic = tuple(each for each in run.traffic if each.depth in depths)  # and so, no totals
    plan = replace(plan, counts=kept(plan.counts), planned=planned)
    return replace(run, plan=plan, traffic=traffic)


def _why_not(a: System, b: System) -> Notice:
    if accuracy.by_problem(a.scores).keys() & accuracy.by_problem(b.scores).keys():
        return Notice(f"{a.name} and {b.name} do not both have working on any one problem.")
    return Notice(
        f"{a.name} and {b.name} share no problems, so they cannot be paired. Run both with the "
        "same task, --seed and --depth, or the same --input."
    )
