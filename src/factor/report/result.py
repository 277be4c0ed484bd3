"""What a run returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from factor.errors import FactorError
from factor.records import Attempt, Notice
from factor.report.terminal.lines import Line, Printable
from factor.report.terminal.run import results_lines
from factor.results.summary import Summary
from factor.store import runs
from factor.store.bundle import open_store
from factor.store.database import PathLike, Store


@dataclass(frozen=True, repr=False)
class Result(Summary, Printable):
    """A run's `rows`, `totals` and `comparisons`. Printed, it is the table."""

    db: Path
    # Of a replay: the calls that are not stored, and the verdicts that have changed.
    missing: list[Notice] = field(default_factory=list)
    changed: list[Notice] = field(default_factory=list)

    @classmethod
    def of(cls, summary: Summary, store: Store) -> Self:
        parts = (summary.record, summary.rows, summary.totals, summary.comparisons)
        return cls(*parts, store.path.absolute(), systems=summary.systems)

    def attempts(self, problem: int | str | None = None) -> Iterator[Attempt]:
        """In problem order. `problem` picks one: its number from 1, or the start of its id."""
        with open_store(self.db) as store:
            position = None if problem is None else self._position(store, str(problem))
            yield from runs.load_attempts(store, self.record, position)

    def _lines(self) -> list[Line]:
        return results_lines(self)

    def _position(self, store: Store, problem: str) -> int:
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
    """A result knows its own store."""
    return (run.run, run.db) if isinstance(run, Result) else (run, db)
