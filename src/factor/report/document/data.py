"""Holds the results and statistics from which a report's plots and tables are made."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from factor.report.columns import depth_rows
from factor.results.comparisons import Comparison
from factor.results.proof_stats import ProofStats
from factor.results.rows import ResultRow
from factor.results.systems import System
from factor.results.trends import Trend, trends_of


class ProofRow(NamedTuple):
    system: System
    row: ResultRow
    stats: ProofStats


@dataclass
class ReportData:
    systems: list[System]
    comparisons: list[Comparison]
    proof_stats: defaultdict[tuple[System, int | None], ProofStats] = field(  # by depth
        default_factory=lambda: defaultdict(ProofStats)
    )

    @cached_property
    def trends(self) -> list[Trend]:
        """Return the tests of whether scores rise or fall with a swept setting."""
        return trends_of(self.systems)

    def proof_rows(self) -> list[ProofRow]:
        """Return a row for each system and depth that has written proofs."""
        rows = (
            ProofRow(s, row, self.proof_stats[s, row.depth]) for s, row in depth_rows(self.systems)
        )
        return [each for each in rows if each.stats.proofs]

    def first_errors(self) -> dict[System, Counter[str]]:
        """Return, for each system, a count of the verdicts on its proofs' first wrong steps."""
        counts: defaultdict[System, Counter[str]] = defaultdict(Counter)
        for system, _, stats in self.proof_rows():
            counts[system] += stats.error_kinds
        return counts
