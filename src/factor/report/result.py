"""Defines `Result`, the object that `factor.run` and `factor.load` return."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from factor.errors import FactorError, unknown
from factor.records import Attempt, Notice
from factor.records.copies import field_values
from factor.report.facts import run_title
from factor.report.terminal.lines import Line, Printable
from factor.report.terminal.run import results_lines
from factor.report.terminal.traces import ShownAttempt
from factor.results.summary import Summary
from factor.store import runs
from factor.store.bundle import open_store
from factor.store.database import PathLike, Store
from factor.text import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Result(Summary, Printable):
    """A run's `rows`, `totals` and `comparisons`. Printing it shows the table of results."""

    db: Path
    # Of a replay: the calls that are not stored, and the verdicts that have changed.
    missing: list[Notice] = field(default_factory=list)
    changed: list[Notice] = field(default_factory=list)

    @classmethod
    def of(cls, summary: Summary, store: Store) -> Self:
        """Return the summary as a result that reads its attempts from `store`."""
        parts = (summary.record, summary.rows, summary.totals, summary.comparisons)
        return cls(*parts, store.path.absolute(), systems=summary.systems)

    def attempts(self, problem: int | str | None = None) -> Iterator[Attempt]:
        """Yield the run's attempts in the order of their problems.

        `problem` keeps only one problem: give its number, counted from 1, or the start of its id.
        """
        with open_store(self.db) as store:
            position = None if problem is None else self._position(store, str(problem))
            for each in runs.load_attempts(store, self.record, position):
                yield ShownAttempt(*field_values(each))

    def to_pandas(self, what: Literal["rows", "totals", "attempts", "calls"] = "rows") -> Any:
        """Return a flat DataFrame. "attempts" and "calls" have the same columns as `export`."""
        from factor.report.exchanges import Exchanges
        from factor.report.exports import call_records, flat_record
        from factor.report.frames import data_frame, flat_row

        if what in ("rows", "totals"):
            return data_frame(flat_row(row, self.record.plan) for row in getattr(self, what))
        if what == "attempts":
            return data_frame(flat_record(self.record, each) for each in self.attempts())
        if what != "calls":
            raise unknown("table", str(what), ("rows", "totals", "attempts", "calls"))
        with open_store(self.db) as store:
            exchanges = Exchanges(store, self.record)
            return data_frame(call_records(self.record, self.attempts(), exchanges, is_flat=True))

    def plot(self, name: str | None = None) -> "Figure":
        """Return one of the report's plots as a matplotlib figure, by default the main one."""
        from factor.report.document.data import ReportData
        from factor.report.document.plots import all_plots, main_plot, plot_named
        from factor.report.drawing import make_figure

        name = name or main_plot(self.systems)
        data = ReportData(self.systems, self.comparisons)
        if name not in all_plots(data):  # the others need every step
            systems = {(each.model, each.agent.name): each for each in self.systems}
            for each in self.attempts():
                data.proof_stats[systems[each.model, each.agent], each.problem.level].add(each)
        return make_figure(plot_named(all_plots(data), name))

    def _summary(self) -> str:
        """Return one line with the run's id, its task and its number of attempts."""
        attempts = counted(sum(sum(row.outcomes.values()) for row in self.totals), "attempt")
        ending = "" if self.complete else ", incomplete"
        return f"run {run_title(self.record)}, {self.record.plan.task}, {attempts}{ending}"

    def _lines(self) -> list[Line]:
        """Return the results table and the findings, as lines for the terminal."""
        return results_lines(self)

    def _position(self, store: Store, problem: str) -> int:
        """Return the index of the problem that has this number, or whose id starts with it."""
        ids = [each.id for each in runs.load_problems(store, self.run)]
        if problem.isdecimal() and len(problem) < 10 and 1 <= int(problem) <= len(ids):
            return int(problem) - 1
        found = {each for each in ids if len(problem) >= 4 and each.startswith(problem)}
        if len(found) != 1:
            raise FactorError(
                f"Run {self.run} has no single problem that matches {problem!r}. Give a number "
                f"from 1 to {len(ids):,}, or at least four characters of an id."
            )
        return ids.index(found.pop())


RunName = Result | PathLike


def located(run: RunName, db: PathLike | None) -> tuple[PathLike, PathLike | None]:
    """Return the run's name and its store's path. A `Result` supplies its own store, not `db`."""
    return (run.run, run.db) if isinstance(run, Result) else (run, db)
