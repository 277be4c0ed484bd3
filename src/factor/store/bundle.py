"""This module exports and imports a bundle: one run, saved as a single file.

A bundle is gzipped JSON Lines. It holds the store's own rows, and nothing executable.
"""

import gzip
import json
import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any

from factor.errors import FactorError
from factor.store import documents, runs
from factor.store.database import MISSHAPEN, PathLike, Store

SUFFIX = ".bundle"
_KIND = "factor bundle"
_VERSION = 4
_END = {"end": True}
_MOST_LINE_BYTES = 200_000_000
_MOST_BYTES = 4_000_000_000  # unpacked
_LEAST_ALLOWED = 150_000_000
_MOST_GROWTH = 300
_ROW = re.compile(rb'\[(?: ?(?:"(?:[^"\\]++|\\.)*+"|[-+.\w]++),?){1,32}+\]\s*')

_CALLS = "SELECT call FROM run_calls WHERE run = :run"
_DOCUMENTS = documents.IN_USE.format(problems="run = :run", calls=f"calls.id IN ({_CALLS})")
_SEARCHED = documents.SEARCHED.format(problems="run = :run")
_ROWS = {
    "runs": "id = :run",
    "problems": "run = :run ORDER BY position",
    "documents": f"id IN ({_DOCUMENTS}) OR (:whole AND id IN ({_SEARCHED})) ORDER BY id",
    "preambles": f"id IN (SELECT preamble FROM calls WHERE id IN ({_CALLS})) ORDER BY id",
    "calls": f"id IN ({_CALLS}) ORDER BY id",
    "run_calls": "run = :run ORDER BY call",
    "token_counts": "run = :run ORDER BY key",
    "attempts": "run = :run ORDER BY position, model, agent, shot_seed, repeat",
}


def write_bundle(store: Store, run: str, out: IO[bytes], *, with_documents: bool = False) -> int:
    """Export one run to `out` as gzipped JSON lines, and return its number of attempts.

    The same run always gives the same bytes, and no other run's calls are included. Documents that
    the run searched are included only as far as prompts quote them, unless `with_documents` is set.
    """
    with gzip.GzipFile(filename="", fileobj=out, mode="wb", compresslevel=6, mtime=0) as packed:
        for line in _lines(store, run, with_documents):
            packed.write(json.dumps(line, separators=(",", ":")).encode() + b"\n")
    return int(
        store.sql.execute("SELECT count(*) FROM attempts WHERE run = ?", (run,)).fetchone()[0]
    )


def _lines(store: Store, run: str, with_documents: bool) -> Iterator[Any]:
    """Yield the JSON values that make up a run's export file, one for each line.

    They are a header, then each database table's column names and rows, and an end marker.
    """
    yield {"kind": _KIND, "version": _VERSION}
    for table, which in _ROWS.items():
        given = {"run": run, "whole": with_documents}
        rows = store.sql.execute(f"SELECT * FROM {table} WHERE {which}", given)
        columns = [column[0] for column in rows.description]
        yield {"table": table, "columns": columns}
        yield from rows
    yield _END


def is_bundle(path: Path) -> bool:
    """Return whether the file looks like an exported run (gzip), rather than an SQLite database.

    Its contents are validated only when it is opened.
    """
    try:
        if not path.is_file() or _may_be_a_store(path):
            return False
        with path.open("rb") as file:
            return file.read(2) == b"\x1f\x8b"
    except OSError:
        return False


def _may_be_a_store(path: Path) -> bool:
    """Return False only if SQLite reports that the file is not a database.

    Only SQLite may open a store. If we opened and closed the file ourselves, this process would
    lose all its locks on it, and another process could remove the log that our connections use.
    """
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as sql:
            sql.execute("PRAGMA schema_version")
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorname != "SQLITE_NOTADB"
    return True


def run_id(path: Path) -> str:
    """Return the id of the run in an exported run file, reading only the file's first lines.

    The file is not validated, so it must be one that is known to be well formed.
    """
    with gzip.open(path) as packed:
        _, table, row = (json.loads(packed.readline()) for _ in range(3))
    return str(row[table["columns"].index("id")])


def open_store(path: PathLike | None) -> Store:
    """Open an SQLite database of runs or an exported run file, and return it as a `Store`.

    A `path` of None opens the default database.
    """
    return open_bundle(Path(path)) if path and is_bundle(Path(path)) else Store(path)


def open_bundle(path: Path) -> Store:
    """Load an exported run file into an in-memory database, validate it, and return the database.

    Its one run can be found under the name `latest`. Nothing enters the user's cache.
    """
    store = Store(":memory:", create=True)
    store.path = path
    try:
        _require_size(path)
        with gzip.open(path) as packed, store.transaction():
            _load(store, path, packed)
        run = runs.find_run(store, "latest")
        runs.require_sound(store, run)
    except (OSError, EOFError, zlib.error, sqlite3.Error, *MISSHAPEN) as error:
        store.sql.close()
        reason = getattr(error, "strerror", None) or "it is damaged, or not a bundle"
        raise FactorError(
            f"Cannot read {path}: {reason}. `factor export RUN --format bundle` makes one."
        ) from None
    except FactorError:
        store.sql.close()
        raise
    return store


def _require_size(path: Path) -> None:
    """Raise `FactorError` if a gzipped run file expands to far more than its size would suggest.

    This guards against decompression bombs, before any data is kept. A real run compresses about
    tenfold.
    """
    most = min(_MOST_BYTES, max(_LEAST_ALLOWED, _MOST_GROWTH * path.stat().st_size))
    with gzip.open(path) as packed:
        while packed.read(2**22):
            if packed.tell() > most:
                raise FactorError(
                    f"{path} unpacks to more than {most:,} bytes, "
                    "the limit for a bundle of its size."
                )


def _entry(line: bytes) -> Any:
    """Parse one line of an exported run file as JSON, and return the value.

    Raises ValueError for a line over 1,000 bytes that is not a flat list of numbers and strings, as
    a table row is. Anything nested could take gigabytes to parse.
    """
    if len(line) > 1_000 and not _ROW.fullmatch(line):
        raise ValueError("not a row")
    return json.loads(line)


def _load(store: Store, path: Path, packed: gzip.GzipFile) -> None:
    """Check the header of an exported run file, and insert the file's rows into the database.

    Raises ValueError unless the file holds exactly one run.
    """
    from factor.store.schema import move_groups_out_of_depths

    header = json.loads(packed.readline(1000))
    if header["kind"] != _KIND:
        raise ValueError(header)
    if header["version"] > _VERSION:
        raise FactorError(
            f"{path} is a bundle of format {header['version']}, from a newer factor; this one "
            f"reads up to {_VERSION}. Upgrade factor."
        )
    insert = ""
    # A file that ends early gives an empty line, which is not JSON.
    while (entry := _entry(packed.readline(_MOST_LINE_BYTES))) != _END:
        if isinstance(entry, dict):
            insert = _insert(store, entry["table"], entry["columns"])
        else:
            store.sql.execute(insert, entry)
    packed.read(1)  # reaching the end makes gzip verify its checksum
    if store.sql.execute("SELECT count(*) FROM runs").fetchone()[0] != 1:
        raise ValueError("not one run")
    if header["version"] < 3:
        move_groups_out_of_depths(store.sql)


def _insert(store: Store, table: str, columns: list[str]) -> str:
    """Return the SQL statement that inserts a row with these columns into this table.

    The names come from an untrusted file, so `ValueError` is raised unless the schema has them.
    """
    known = store.sql.execute("SELECT name FROM pragma_table_info(?)", (table,)).fetchall()
    if table not in _ROWS or not set(columns) <= {name for (name,) in known}:
        raise ValueError(table)
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
