"""Any runs, models or agents, paired on the problems that they share."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import Any

from factor.api.bundle import opened
from factor.api.options import Numbers, PathLike, as_list, read_numbers
from factor.api.result import RunName, located
from factor.api.stored import older_checker, task_if_known
from factor.errors import FactorError, unknown
from factor.records import Run
from factor.report.terminal_comparison import comparison_lines
from factor.report.terminal_text import plain
from factor.results.comparisons import METRICS, Metric
from factor.results.contrasts import Contrast, contrast
from factor.results.lineup import Entrant, differences, line_up, pairs_to_compare
from factor.results.summary import make_sides
from factor.store import runs as stored


@dataclass(frozen=True, repr=False)
class Compared:
    """Printed, it is what `factor compare` prints."""

    entrants: list[Entrant]
    comparisons: list[Contrast]
    differences: dict[str, dict[str, Any]]  # by setting, and then by side
    margin: float | None
    notices: list[str]

    @property
    def complete(self) -> bool:
        return all((row := each.side.rows[None]).n == row.planned for each in self.entrants)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        rows = [
            asdict(row) | {"run": each.run.id, "side": each.name}
            for each in self.entrants
            for row in each.side.rows.values()
        ]
        whole = {
            "run": self.entrants[0].run.id,
            "runs": list(dict.fromkeys(each.run.id for each in self.entrants)),
            "rows": [row for row in rows if row["depth"] is not None],
            "totals": [row for row in rows if row["depth"] is None],
            "comparisons": [asdict(each) for each in self.comparisons],
            "differences": self.differences,
            "margin": self.margin,
            "complete": self.complete,
            "notices": self.notices,
        }
        return dict(json.loads(json.dumps(whole)))  # lists in the place of tuples

    def __repr__(self) -> str:
        parts = (self.entrants, self.comparisons, self.differences, self.margin, self.notices)
        return plain(comparison_lines(*parts))


def compare(
    runs: RunName | Sequence[RunName],
    *,
    metric: Metric | None = None,
    margin: float | None = None,
    agent: str | Sequence[str] | None = None,
    model: str | Sequence[str] | None = None,
    depth: Numbers | None = None,
    all_pairs: bool = False,
    db: PathLike | None = None,
) -> Compared:
    """Compare the models and agents of one run or several, per depth and pooled.

    By default both metrics are compared, and like is paired with like. `agent`, `model` and `depth`
    keep only those. With a `margin`, the verdict says whether the later side of each pair is worse
    than the earlier by more than that share, on accuracy unless `metric` says otherwise.
    """
    if metric is not None and metric not in METRICS:
        raise unknown("metric", metric, METRICS)
    if margin is not None and not 0 <= margin < 1:
        raise FactorError(f"--margin takes a share from 0 to 1, such as 0.02, not {margin:g}.")
    entrants = load_entrants(runs, db, agent, model, depth)
    if metric == "valid_proofs":
        entrants = [each for each in entrants if each.side.rows[None].valid_proofs is not None]
        if len(entrants) < 2:
            raise FactorError("Fewer than two sides have working, so no proofs can be compared.")
    if len(entrants) < 2:
        raise FactorError(
            f"There is only one side, {entrants[0].agent.name} on {entrants[0].model} in run "
            f"{entrants[0].run.id}. Name another run to compare it with."
        )
    pairs = list(combinations(entrants, 2)) if all_pairs else pairs_to_compare(entrants)
    metrics = [metric] if metric else METRICS[:1] if margin is not None else METRICS
    contrasts = contrast(pairs, metrics, margin)
    compared = {(each.a, each.b) for each in contrasts}
    notices = [_why_not(a, b) for a, b in pairs if (a.name, b.name) not in compared]
    paired = [each for each in entrants if any(each in pair for pair in pairs)]
    if unpaired := [each.name for each in entrants if each not in paired]:
        notices.append(f"With no like side to pair: {', '.join(unpaired)}. See --all-pairs.")
    stale = (line for each in entrants for line in older_checker(each.run, each.side.scores))
    notices += dict.fromkeys(stale)
    return Compared(entrants, contrasts, differences(paired), margin, notices)


def load_entrants(
    names: RunName | Sequence[RunName],
    db: PathLike | None,
    agent: str | Sequence[str] | None = None,
    model: str | Sequence[str] | None = None,
    depth: Numbers | None = None,
) -> list[Entrant]:
    """In the order of the runs; within one, in the order in which models and agents are named."""
    agents: list[str] = as_list(agent)
    models: list[str] = as_list(model)
    depths = None if depth is None else set(read_numbers(depth, "--depth"))
    found = {}
    for name in run_names(names):
        with opened(*located(name, db)) as (store, record):
            problems = stored.load_problems(store, record.id)
            scores = stored.load_scores(store, record.id)
        record = record if depths is None else _at_depths(record, depths)
        found[record.id] = (record, make_sides(record, task_if_known(record), problems, scores))
    keys = [key for _, sides in found.values() for key in sides]
    if not keys:
        raise FactorError("No run has problems of that --depth.")
    for kind, wanted, at in (("model", models, 0), ("agent", agents, 1)):
        for each in set(wanted) - {key[at] for key in keys}:
            raise unknown(kind, each, {key[at] for key in keys})
    chosen = []
    for record, sides in found.values():
        order = [
            (each, other)
            for each in models or record.plan.tested
            for other in agents or [own.name for own in record.plan.agents]
        ]
        chosen.append((record, {key: sides[key] for key in order if key in sides}))
    if not (entrants := line_up(chosen)):
        raise FactorError("No run has that --agent on that --model.")
    return entrants


def run_names(names: RunName | Sequence[RunName]) -> list[RunName]:
    listed: list[RunName] = [names] if isinstance(names, os.PathLike) else as_list(names)
    if not listed:
        raise FactorError("Name at least one run.")
    return listed


def _at_depths(run: Run, depths: set[int]) -> Run:
    def kept(counts: dict[int, int]) -> dict[int, int]:
        return {depth: count for depth, count in counts.items() if depth in depths}

    plan = run.plan
    planned = plan.planned and {side: kept(each) for side, each in plan.planned.items()}
    traffic = tuple(each for each in run.traffic if each.depth in depths)  # and so, no totals
    plan = replace(plan, counts=kept(plan.counts), planned=planned)
    return replace(run, plan=plan, traffic=traffic)


def _why_not(a: Entrant, b: Entrant) -> str:
    of_a, of_b = ({s.problem for s in e.side.scores if s.outcome != "error"} for e in (a, b))
    if of_a & of_b:
        return f"{a.name} and {b.name} do not both have working, so no valid proofs to compare."
    return (
        f"{a.name} and {b.name} share no problems, so they cannot be paired. Run both with the "
        "same task, --seed and --depth, or the same --input."
    )
