"""A run's rows, totals and comparisons."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations, product
from typing import Any

from factor.records import Plan, Problem, Run, Score, Traffic
from factor.results.comparisons import Comparison, Side, compare_sides
from factor.results.rows import Row, make_row
from factor.tasks.task import Task


@dataclass(frozen=True, repr=False)
class Summary:
    record: Run
    rows: list[Row]
    totals: list[Row]
    comparisons: list[Comparison]

    @property
    def run(self) -> str:
        return self.record.id

    @property
    def complete(self) -> bool:
        return all(row.n == row.planned for row in self.totals)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        record = self.record
        whole = {
            "run": self.run,
            "rows": [asdict(row) for row in self.rows],
            "totals": [asdict(row) for row in self.totals],
            "comparisons": [asdict(each) for each in self.comparisons],
            "complete": self.complete,
            "notices": [*record.plan.notices, *record.notices],
            "versions": {"factor": record.version, "models": record.served},
        }
        plain: dict[str, Any] = json.loads(json.dumps(whole))  # lists in the place of tuples
        return plain


def summarise(
    run: Run, task: Task | None, problems: Sequence[Problem], scores: Sequence[Score]
) -> Summary:
    sides = make_sides(run, task, problems, scores)
    pairs = [
        (sides[first], sides[second])
        for first, second in combinations(sides, 2)
        # One thing differs at a time; but files are scored together in order to be compared.
        if first[0] == second[0] or first[1] == second[1] or run.kind == "score"
    ]
    return Summary(
        record=run,
        rows=[
            s.rows[depth] for depth in run.plan.counts for s in sides.values() if depth in s.rows
        ],
        totals=[side.rows[None] for side in sides.values()],
        comparisons=compare_sides(pairs),
    )


def make_sides(
    run: Run, task: Task | None, problems: Sequence[Problem], scores: Sequence[Score]
) -> dict[tuple[str, str], Side]:
    """By model and agent, in the plan's order."""
    plan = run.plan
    grouped: defaultdict[tuple[str, str, int], list[Score]] = defaultdict(list)
    # Sums of floats, and simulations, must not depend on the order in which replies came.
    for each in sorted(scores, key=lambda each: (each.position, each.shot_seed, each.repeat)):
        grouped[each.model, each.agent, each.depth].append(each)
    known = {(each.model, each.agent, each.depth): each for each in run.traffic}
    sides = {}
    for model, agent in product(plan.tested, plan.agents):
        if not (depths := plan.attempts_by_depth(model, agent.name)):
            continue
        everything = [each for depth in depths for each in grouped[model, agent.name, depth]]
        rows: dict[int | None, Row] = {}
        for depth in (*depths, None):
            if depth is None and len(depths) == 1:
                rows[None] = replace(next(iter(rows.values())), depth=None)
                continue
            own = everything if depth is None else grouped[model, agent.name, depth]
            traffic = known.get((model, agent.name, depth)) or Traffic(model, agent.name, depth)
            rows[depth] = make_row(plan, task, problems, agent, own, traffic)
        if len(depths) > 1:
            predicted = _pooled_prediction([rows[depth] for depth in depths])
            rows[None] = replace(rows[None], predicted_accuracy=predicted)
        sides[model, agent.name] = Side(side_name(plan, model, agent.name), everything, rows)
    return sides


def _pooled_prediction(rows: Sequence[Row]) -> float | None:
    """Each depth has its own prompts and error rates, so one pooled rate would mispredict."""
    scored = [row for row in rows if row.n]
    if not scored or any(row.predicted_accuracy is None for row in scored):
        return None
    return sum((row.predicted_accuracy or 0) * row.n for row in scored) / sum(r.n for r in scored)


def side_name(plan: Plan, model: str, agent: str) -> str:
    if len(plan.tested) == 1:
        return agent
    return model if len(plan.agents) == 1 else f"{model} {agent}"
