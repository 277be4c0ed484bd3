"""A run's attempts, for other programs; or the whole run, for another machine."""

from pathlib import Path

from factor.errors import unknown
from factor.report.exports import WRITERS
from factor.report.result import RunName, located
from factor.report.saving import saving
from factor.runner.options import PathLike
from factor.runner.stored import opened
from factor.store import runs
from factor.store.bundle import SUFFIX, write_bundle

_BY_SUFFIX = {".csv": "csv", SUFFIX: "bundle"}


def export(
    run: RunName = "latest",
    output: PathLike | None = None,
    *,
    format: str | None = None,
    db: PathLike | None = None,
) -> int:
    """Write a run to a file, or to standard output, and return the number of attempts written.

    `format` is jsonl, csv, steps or bundle. By default the file's suffix decides, and else jsonl.
    `steps` leaves out the attempts that have no working.
    """
    path = None if output is None else Path(output)
    format = format or _BY_SUFFIX.get(path.suffix.lower() if path else "", "jsonl")
    if format != "bundle" and format not in WRITERS:
        raise unknown("format", format, [*WRITERS, "bundle"])
    with opened(*located(run, db)) as (store, record), saving(path) as out:
        if format == "bundle":
            return write_bundle(store, record.id, out)
        count = 0
        for line in WRITERS[format](record, runs.load_attempts(store, record)):
            out.write(line.encode(errors="replace"))
            count += 1
        return count
