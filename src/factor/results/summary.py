"""This module gathers a run's result rows, totals and comparisons into one summary."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from factor.records import Problem, Run, Score
from factor.records.copies import as_json
from factor.results.comparisons import Comparison, compare_pairs
from factor.results.pairing import pairing_of
from factor.results.rows import ResultRow
from factor.results.systems import System, make_systems
from factor.results.trends import Trend, trends_of
from factor.tasks.task import Task


@dataclass(frozen=True, repr=False)
class Summary:
    """The results of one run: rows by depth, totals, and comparisons between its systems."""

    record: Run
    rows: list[ResultRow]
    totals: list[ResultRow]
    comparisons: list[Comparison]
    systems: list[System] = field(default_factory=list, kw_only=True, compare=False)

    @property
    def run(self) -> str:
        """Return the run's id."""
        return self.record.id

    @cached_property
    def trends(self) -> list[Trend]:
        """Return the main metric's slope over each swept numeric setting, by model and agent."""
        return trends_of(self.systems)

    @property
    def complete(self) -> bool:
        """Return whether every planned attempt was made, and none ended in a service error."""
        return all(row.made == row.planned for row in self.totals)

    def to_dict(self) -> dict[str, Any]:
        """Return the summary as the dict that `--json` prints."""
        record = self.record
        return as_json(
            {
                "run": self.run,
                "rows": self.rows,
                "totals": self.totals,
                "comparisons": self.comparisons,
                "trends": self.trends,
                "complete": self.complete,
                "notices": [
                    *record.plan.notices,
                    *record.notices,
                    *filter(None, [pairing_of(self.systems).notice]),
                ],
                "versions": {"factor": record.version, "models": record.served},
            }
        )


def summarise(
    run: Run, task: Task | None, problems: Sequence[Problem], scores: Sequence[Score]
) -> Summary:
    """Aggregate a run's scores into result rows, totals and paired comparisons."""
    systems = make_systems(run, task, problems, scores)
    return Summary(
        record=run,
        rows=[s.rows[depth] for depth in run.plan.counts for s in systems if depth in s.rows],
        totals=[each.total for each in systems],
        comparisons=compare_pairs(pairing_of(systems)),
        systems=systems,
    )
