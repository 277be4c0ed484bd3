"""This module defines the result of a study, and formats it as text, JSON or Markdown."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from factor.records.copies import as_json
from factor.report.plots import Plot
from factor.report.table_files import as_markdown
from factor.report.tables import Table
from factor.report.terminal.lines import Line, Printable, wrapped
from factor.report.terminal.tables import table_lines

Exhibits = list[Table | Plot]


@dataclass(frozen=True, repr=False)
class Study(Printable):
    """A finished study. `runs` are the ids of the stored runs that its figures come from."""

    name: str
    scale: str
    tables: list[Table]
    notes: list[str]
    runs: list[str]
    models: list[Path]
    files: list[Path]

    def to_dict(self) -> dict[str, Any]:
        """Return the study as the JSON-ready dictionary that `--json` prints."""
        keys = ("title", "columns", "rows", "notes")
        tables = [{key: getattr(table, key) for key in keys} for table in self.tables]
        return as_json(vars(self) | {"tables": tables})

    def _summary(self) -> str:
        """Return a one-line description of the study: its name and scale."""
        return f"{self.name}, at the {self.scale} scale"

    def _lines(self) -> Iterator[Line]:
        """Yield the study's tables and notes as lines for the terminal."""
        for table in self.tables:
            yield from (*table_lines(table), Line())
        for note in self.notes:
            yield from wrapped(note)


def study_markdown(study: Study) -> str:
    """Return a Markdown page with the study's tables, notes and links to its plots."""
    parts = [f"# {study.name}, at the {study.scale} scale"]
    parts += [f"## {table.title}\n\n{as_markdown(table).rstrip()}" for table in study.tables]
    parts += study.notes
    parts += [f"![{file.stem}]({file.name})" for file in study.files if file.suffix == ".png"]
    return "\n\n".join(parts) + "\n"
