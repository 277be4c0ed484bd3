"""Implements `factor.export`, which writes a run for other programs or for another machine."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from factor.errors import FactorError, unknown
from factor.options.declared import PathLike
from factor.records import Run
from factor.report.exchanges import Exchanges
from factor.report.exports import WRITERS, call_records, delimited_lines
from factor.report.result import RunName, located
from factor.report.saving import saving
from factor.runner.config_writing import config_text
from factor.runner.stored import opened
from factor.store import runs
from factor.store.bundle import SUFFIX, is_bundle, write_bundle
from factor.store.database import Store

_BY_SUFFIX = {".csv": "csv", ".tsv": "tsv", SUFFIX: "bundle", ".toml": "config"}
_DELIMITERS = {".csv": ",", ".tsv": "\t"}
FORMATS = (*WRITERS, "calls", "config", "bundle")
# These suffixes are refused, because a file with one of them should not hold JSON Lines.
_OTHER_SUFFIXES = re.compile(
    r"\.(xls[xm]?|ods|parquet|arrow|feather|gz|zip|html|pdf|xml|ya?ml|pkl)"
)


def export(
    run: RunName = "latest",
    output: PathLike | None = None,
    *,
    format: str | None = None,
    db: PathLike | None = None,
    with_documents: bool = False,
) -> int:
    """Write a run to a file or to standard output, and return the number of attempts written.

    `format` is jsonl, csv, tsv, steps, calls, config or bundle (one file from which the run can be
    replayed). By default the suffix of `output` decides, falling back to jsonl. `steps` leaves out
    attempts that have no reasoning steps. For `calls`, the number of calls is returned.

    From the documents that `ask` searched, only the passages shown to a model are written. To
    include the whole documents, write a bundle with `with_documents=True`.
    """
    path = None if output is None else Path(output)
    suffix = path.suffix.lower() if path else ""
    if format in (None, "calls") and _OTHER_SUFFIXES.fullmatch(suffix):
        raise FactorError(
            f"`export` cannot write {suffix}. Name a file that ends in .jsonl, .csv, .tsv or "
            f"{SUFFIX}. A spreadsheet opens .csv and .tsv."
        )
    format = format_for(path, format)
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if with_documents and format != "bundle":
        raise FactorError("--with-documents is only for a bundle.")
    with opened(*located(run, db)) as (store, record), saving(path) as out:
        if format == "bundle":
            return write_bundle(store, record.id, out, with_documents=with_documents)
        if format == "config":
            problems = runs.load_problems(store, record.id)
            if any(each.files for each in problems):
                raise FactorError(
                    "A config file cannot hold documents. Repeat the `factor ask` command, or make "
                    "a bundle --with-documents."
                )
            text = config_text(record, problems, is_trusted=not is_bundle(store.path))
            out.write(text.encode(errors="replace"))
            return record.plan.attempts
        count = 0
        for line in _lines(store, record, format, suffix):
            out.write(line.encode(errors="replace"))
            count += 1
        return count


def format_for(path: Path | None, format: str | None) -> str:
    """Return `format` if it is given, else the format for the path's suffix, else "jsonl"."""
    return format or _BY_SUFFIX.get(path.suffix.lower() if path else "", "jsonl")


def _lines(store: Store, run: Run, format: str, suffix: str) -> Iterator[str]:
    """Return the lines of a run's export in a text format.

    For the format "calls", the output file's `suffix` chooses CSV, TSV or JSON Lines.
    """
    attempts = runs.load_attempts(store, run)
    if format != "calls":
        return WRITERS[format](run, attempts)
    records = call_records(run, attempts, Exchanges(store, run), is_flat=suffix in _DELIMITERS)
    if suffix in _DELIMITERS:
        return delimited_lines(records, _DELIMITERS[suffix])
    return (json.dumps(each) + "\n" for each in records)
