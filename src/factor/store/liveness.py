"""This module tells a run that is in progress from one whose process was killed.

Both are marked as running in the store. A connection with runs in progress holds a lock on an empty
file beside the store, and the system drops that lock however the process ends. The lock is
SQLite's, which works on every platform and within one process too.
"""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from factor.records import digest
from factor.store.database import Store


@dataclass
class _Lock:
    """A held lock file, with the number of runs in progress that share it."""

    name: str
    sql: sqlite3.Connection
    runs: int = 0


_held: dict[Store, _Lock] = {}


@contextmanager
def held_live(store: Store) -> Iterator[str]:
    """Hold, during the block, the lock that shows a run is in progress, and yield its name.

    The caller stores the name with the run, so the run is never seen without its lock.
    """
    if store not in _held:
        name = secrets.token_hex(8)
        sql = sqlite3.connect(_lock_file(store, name), isolation_level=None)
        sql.execute("PRAGMA journal_mode = OFF")
        sql.execute("BEGIN EXCLUSIVE")
        _held[store] = _Lock(name, sql)
    lock = _held[store]
    lock.runs += 1
    try:
        yield lock.name
    finally:
        lock.runs -= 1
        if not lock.runs:
            _held.pop(store).sql.close()
            _remove(_lock_file(store, lock.name))


def is_live(store: Store, run: str) -> bool:
    """Return whether the run is in progress: marked as running, with its lock still held."""
    query = "SELECT 1 FROM runs WHERE id = ? AND status = 'running'"
    is_marked = store.sql.execute(query, (run,)).fetchone() is not None
    return is_marked and _is_locked(_lock_of(store, run))


def is_any_live(store: Store) -> bool:
    """Return whether any run in the store is in progress, in this process or another."""
    marked = store.sql.execute("SELECT id FROM runs WHERE status = 'running'").fetchall()
    return any(is_live(store, run) for (run,) in marked)


def remove_lock(store: Store, run: str) -> None:
    """Remove the lock file that a killed run left behind, unless other runs still hold it."""
    if not _is_locked(path := _lock_of(store, run)):
        _remove(path)


def _is_locked(path: Path) -> bool:
    """Return whether the lock file exists, and some connection holds its lock."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=0, uri=True)) as lock:
            lock.execute("PRAGMA schema_version")
    except sqlite3.OperationalError:
        return path.exists()
    return False


def _remove(path: Path) -> None:
    """Delete a lock file, ignoring any failure."""
    with suppress(OSError):  # a leftover file that nobody has locked is harmless
        path.unlink()


def _lock_of(store: Store, run: str) -> Path:
    """Return the path of a run's lock file. In format 3 or earlier, it is named by the run's id."""
    row = store.sql.execute("SELECT lock FROM runs WHERE id = ?", (run,)).fetchone()
    return _lock_file(store, (row and row[0]) or run)


def _lock_file(store: Store, name: str) -> Path:
    """Return the path of the lock file with this name, which lies beside the store."""
    path = store.path.resolve()
    return path.with_name(f"{path.name}-live-{digest(name)[:16]}")  # a stored name may be any text
