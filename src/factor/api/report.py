"""Implements `factor.write_report`, which writes an HTML report, or single plots and tables."""

import os
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from factor.api.compare import load_systems, run_names
from factor.errors import FactorError, unknown
from factor.options.declared import Numbers, PathLike
from factor.report.document.data import ReportData
from factor.report.document.explorer import AttemptList
from factor.report.document.html import render_page
from factor.report.document.plots import all_plots, main_plot, plot_named
from factor.report.document.tables import all_tables
from factor.report.drawing import render
from factor.report.exchanges import Exchanges
from factor.report.grouping import with_short_names
from factor.report.pivots import pivot_name
from factor.report.result import RunName, located
from factor.report.saving import saving
from factor.report.table_files import TABLE_FORMATS
from factor.results.comparisons import compare_pairs
from factor.results.metrics import accuracy
from factor.results.pairing import Pairing, pairing_of
from factor.results.systems import is_sweep, runs_of
from factor.runner.stored import opened, task_if_known
from factor.store import runs as stored

_PAGES = (".html", ".htm")
_PLOTS = (".png", ".svg", ".pdf")
_PIVOT = pivot_name(accuracy)


def write_report(
    runs: RunName | Sequence[RunName] = "latest",
    output: PathLike = "report.html",
    *,
    only: str | None = None,
    agent: str | Sequence[str] | None = None,
    model: str | Sequence[str] | None = None,
    depth: Numbers | None = None,
    db: PathLike | None = None,
) -> list[Path]:
    """Write a report, plot or table for one or more runs, and return the paths written.

    The suffix of `output` decides what is written. .html is the whole report. .png, .svg and .pdf
    are one plot, and .md, .csv and .tex are one table. `only`, or else the file's name, chooses
    which plot or table; the default is the main one, usually accuracy against depth. A folder gets
    the report, and every plot and table in every format.
    """
    path = Path(output)
    is_folder = path.is_dir() or os.fspath(output).endswith(("/", os.sep)) or not path.suffix
    suffix = "" if is_folder else path.suffix.lower()
    if suffix not in ("", *_PAGES, *_PLOTS, *TABLE_FORMATS) or path == Path("-"):
        kinds = ", ".join((_PAGES[0], *_PLOTS, *TABLE_FORMATS))
        raise FactorError(f"Cannot tell what to write to {path}. Name a folder, or one of {kinds}.")
    if only is not None and suffix in ("", *_PAGES):
        raise FactorError("--only picks one plot or table: give -o a suffix such as .pdf or .tex.")
    systems = with_short_names(load_systems(runs, db, agent, model, depth))
    by_run = [list(group) for _, group in groupby(systems, lambda each: each.run.id)]
    pairings = [pairing_of(each) for each in (by_run if by_run[1:] else []) + [systems]]
    pairs = list(dict.fromkeys(pair for each in pairings for pair in each.pairs))
    data = ReportData(systems, compare_pairs(Pairing(pairs, sum(e.untested for e in pairings))))
    listing = AttemptList() if suffix in ("", *_PAGES) else None
    _read_attempts(run_names(runs), db, data, listing)
    written = []
    for target, content in _files(data, listing, path, suffix, only):
        with saving(target) as out:
            out.write(content.encode(errors="replace") if isinstance(content, str) else content)
        written.append(target)
    return written


def _read_attempts(
    names: Sequence[RunName], db: PathLike | None, data: ReportData, listing: AttemptList | None
) -> None:
    """Load the runs' attempts, and add each to the proof statistics in `data` and to `listing`.

    Attempts of models, agents or depths that the report leaves out are skipped.
    """
    places = {(e.run.id, e.model, e.agent.name): at for at, e in enumerate(data.systems)}
    unread = {run.id for run in runs_of(data.systems)}
    for name in names:
        with opened(*located(name, db)) as (store, record):
            task, exchanges = task_if_known(record), Exchanges(store, record)
            if record.id in unread:
                for attempt in stored.load_attempts(store, record):
                    at = places.get((record.id, attempt.model, attempt.agent))
                    if at is None or attempt.problem.level not in data.systems[at].rows:
                        continue
                    data.proof_stats[data.systems[at], attempt.problem.level].add(attempt)
                    if listing is not None:
                        listing.add(at, task, attempt, record, exchanges)
            unread.discard(record.id)


def _files(
    data: ReportData, listing: AttemptList | None, path: Path, suffix: str, only: str | None
) -> Iterator[tuple[Path, str | bytes]]:
    """Yield the path and content of each file to write: the HTML page, plots or tables.

    An empty `suffix` means that `path` is a folder, which gets all of them.
    """
    plots, tables = all_plots(data), all_tables(data)
    if listing is not None:
        yield path if suffix else path / "report.html", render_page(data, listing)
    if not suffix:
        for name, plot in plots.items():
            yield from ((path / f"{name}{each}", render(plot, each[1:])) for each in _PLOTS)
        for name, table in tables.items():
            yield from (
                (path / f"{name}{s}", as_file(table)) for s, as_file in TABLE_FORMATS.items()
            )
    elif suffix in _PLOTS:
        plot = plot_named(plots, _pick("plot", list(plots), only, path, main_plot(data.systems)))
        yield path, render(plot, suffix[1:])
    elif suffix in TABLE_FORMATS:
        usual = "summary" if suffix == ".tex" else "results"
        usual = _PIVOT if is_sweep(data.systems) and _PIVOT in tables else usual
        table = tables[_pick("table", list(tables), only, path, usual)]
        yield path, TABLE_FORMATS[suffix](table)


def _pick(kind: str, names: list[str], only: str | None, path: Path, default: str) -> str:
    """Return the name of the plot or table to write: `only`, the file's stem, or the default.

    The stem counts only if it is in `names`. `kind` is "plot" or "table", for the error message.
    """
    if only is not None and only not in names:
        raise unknown(kind, only, names)
    return only or (path.stem if path.stem in names else default)
