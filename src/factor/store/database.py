"""This module opens a store safely alongside other processes, and refuses files it could harm."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from factor.errors import FactorError

FORMAT = 4  # the number of migrations in schema.py
_APPLICATION_ID = 0x46414354  # "FACT"
_BUSY_SECONDS = 60
_LARGEST_CHECKED = 32_000_000  # bytes; in a larger store, damage is found when it is read

# What a record of the wrong shape raises when it is read.
MISSHAPEN = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError)

PathLike = str | os.PathLike[str]


def store_path(path: PathLike | None) -> Path:
    """Return the store's path: `path` if given, else `$FACTOR_DB`, else `runs/factor.db`."""
    return Path(path or os.environ.get("FACTOR_DB") or "runs/factor.db").expanduser()


def _is_writable(path: Path) -> bool:
    """Return whether both the store's file and its folder are writable.

    Write-ahead logging needs to create files beside the store, even to read it.
    """
    return all(os.access(each, os.W_OK) for each in (path, path.resolve().parent))


def _connect(path: Path | str, *, uri: bool = False) -> sqlite3.Connection:
    """Open an SQLite connection in autocommit mode, which waits for other processes' locks."""
    return sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, uri=uri)


def _private_copy(original: sqlite3.Connection) -> sqlite3.Connection:
    """Return a connection to a temporary copy of a database, which can safely be migrated.

    SQLite deletes the copy when it is closed.
    """
    original.backup(copy := _connect(""))
    return copy


def _copy_of(path: Path) -> sqlite3.Connection:
    """Return a connection to a temporary copy of a read-only store, including its log.

    This is for a store that SQLite cannot open where it is.
    """
    path = path.resolve()
    log = path.with_name(f"{path.name}-wal")
    with TemporaryDirectory() as folder:
        source = f"{path.as_uri()}?immutable=1"
        if log.exists():  # it holds commits that the store itself does not have yet
            for each in (path, log):
                shutil.copyfile(each, Path(folder, each.name))
            source = Path(folder, path.name).as_uri()
        with closing(_connect(source, uri=True)) as original:
            return _private_copy(original)


class Store:
    """A connection to the SQLite store. `calls.py` and `runs.py` hold the queries.

    The file is written to, or migrated, only if `create` is set.
    """

    def __init__(self, path: PathLike | None = None, *, create: bool = False) -> None:
        """Open the store at `path`, or the default one. Without `create`, it is read-only."""
        self.path = store_path(path)
        self.documents: dict[str, str] = {}  # those that have been read, by id
        try:
            if create:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            elif not self.path.exists():
                raise FactorError(
                    f"There is no store at {self.path}. Make one with `factor run nested`, or name "
                    "yours with --db."
                )
        except OSError as error:
            raise FactorError(
                f"Cannot make the store {self.path}: {error.strerror}. Name another with --db."
            ) from None
        with self.explained():
            self.sql = (
                _connect(self.path) if create or _is_writable(self.path) else _copy_of(self.path)
            )
        try:
            with self.explained():
                self._prepare(create)
        except BaseException:
            self.sql.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Close the connection, and convert any SQLite error to a `FactorError` with advice."""
        self.sql.close()
        if isinstance(error, sqlite3.DatabaseError):
            raise self.explain(error) from None

    @property
    def size(self) -> int:
        """Return the size of the database in bytes, as it will be once its log is checkpointed."""
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(self.sql.execute(query).fetchone()[0])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Run the block in a write transaction: commit on success, and roll back on an error."""
        # A deferred transaction fails at once if another process writes before it does.
        self.sql.execute("BEGIN IMMEDIATE")
        try:
            yield
            self.sql.execute("COMMIT")
        finally:
            if self.sql.in_transaction:
                self.sql.execute("ROLLBACK")

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Run the block in one read transaction, so that many reads share a single lock."""
        self.sql.execute("PRAGMA cache_size = -32000")  # kB: enough for the indexes of a large run
        self.sql.execute("BEGIN")
        try:
            yield
        finally:
            self.sql.rollback()

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """Convert a decoding error in the block to a `FactorError` that says `what` is damaged."""
        try:
            yield
        except MISSHAPEN:
            raise FactorError(
                f"Cannot read {self.path}: {what} is damaged. Nothing was changed. To make a run "
                "again from its cached replies, repeat its command."
            ) from None

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Convert any SQLite error in the block to a `FactorError` with advice for the user."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise self.explain(error) from None

    def explain(self, error: sqlite3.DatabaseError) -> FactorError:
        """Return a `FactorError` that describes an SQLite error, and says what to do about it."""
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            advice = (
                "The disk may be full. Stored replies are safe: free some space, and run it again."
            )
        elif code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            advice = (
                "It is damaged, or no SQLite file, and was left as it is. Name another with --db; "
                "sqlite3's .recover command may save its replies."
            )
        elif code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            advice = "Close the program that is writing to it, and run this again."
        else:
            advice = "Check the path and its permissions, or name another with --db."
        return FactorError(f"Cannot use the store {self.path}: {error}. {advice}")

    def _prepare(self, may_write: bool) -> None:
        """Check a newly opened store's format and integrity, and migrate it if it is old.

        Without `may_write`, only a temporary copy is migrated, and the connection is read-only.
        """
        found = self._format()
        if self.path.is_file() and self.path.stat().st_size <= _LARGEST_CHECKED:
            (verdict,) = self.sql.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                error = sqlite3.DatabaseError("database disk image is malformed")
                error.sqlite_errorname = "SQLITE_CORRUPT"
                raise error
        if found < FORMAT:
            if not may_write and _is_writable(self.path):  # an unwritable store is already a copy
                with closing(self.sql) as original:
                    self.sql = _private_copy(original)
            self._migrate()
        self.sql.execute(f"PRAGMA query_only = {not may_write}")
        # A commit then survives kill -9. A power cut may lose the last few, but damages nothing.
        self.sql.execute("PRAGMA synchronous = NORMAL")

    def _format(self) -> int:
        """Return the store's format version, which is 0 for an empty file.

        Raise `FactorError` if it is from a newer version of factor, or from another program.
        """
        application, version, tables = self.sql.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if version > FORMAT and application == _APPLICATION_ID:
            raise FactorError(
                f"The store {self.path} has format {version}, from a newer factor; this one reads "
                f"up to {FORMAT}. It was left as it is. Upgrade factor, or name another with --db."
            )
        if application != _APPLICATION_ID and (tables or application or version):
            raise FactorError(
                f"{self.path} is another program's database, and was left as it is. Name a store "
                "with --db."
            )
        return int(version)

    def _migrate(self) -> None:
        """Upgrade the store's schema to the current format, in one transaction."""
        from sqlite_utils import Database

        from factor.store.schema import migrations

        self._enable_wal()
        with self.transaction():
            if self._format() < FORMAT:  # unless another process was first
                migrations.apply(Database(self.sql, execute_plugins=False))
                self.sql.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                self.sql.execute(f"PRAGMA user_version = {FORMAT}")

    def _enable_wal(self) -> None:
        """Turn on write-ahead logging, retrying for as long as the busy timeout allows.

        SQLite itself does not wait for the lock that this takes.
        """
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self.sql.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                    raise
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
