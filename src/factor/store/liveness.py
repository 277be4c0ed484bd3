"""Tells a run that is under way from one whose process was killed: both are marked as running.

A live run holds a lock on an empty file beside the store, and the system drops that lock however
the process ends. The lock is SQLite's, which works on every platform and within one process too.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from factor.records import digest
from factor.store.database import Store


@contextmanager
def held_live(store: Store, run: str) -> Iterator[None]:
    """Enter it before the run is stored, so that the run is never seen without its lock."""
    try:
        with closing(sqlite3.connect(_lock_file(store, run), isolation_level=None)) as lock:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
            yield
    finally:
        remove_lock(store, run)


def is_live(store: Store, run: str) -> bool:
    path = _lock_file(store, run)
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=0, uri=True)) as lock:
            lock.execute("PRAGMA schema_version")
    except sqlite3.OperationalError:
        return path.exists()
    return False


def is_any_live(store: Store) -> bool:
    marked = store.sql.execute("SELECT id FROM runs WHERE status = 'running'").fetchall()
    return any(is_live(store, run) for (run,) in marked)


def remove_lock(store: Store, run: str) -> None:
    with suppress(OSError):  # a file that nobody holds means nothing
        _lock_file(store, run).unlink()


def _lock_file(store: Store, run: str) -> Path:
    path = store.path.resolve()
    return path.with_name(f"{path.name}-live-{digest(run)[:16]}")  # a stored id may be any text
