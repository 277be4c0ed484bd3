"""Writes an output file atomically, and refuses to overwrite a database."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from factor.errors import FactorError

_DATABASE = b"SQLite format 3\0"


@contextmanager
def saving(path: Path | None) -> Iterator[IO[bytes]]:
    """Yield a binary stream that writes to `path`, or to standard output if that is None or "-"."""
    if path is None or path == Path("-"):
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    try:
        if path.exists() and not path.is_file():  # a pipe or a device; a folder fails here
            with path.open("wb") as out:
                yield out
        else:
            with _replacing(path.resolve()) as out:
                yield out
    except BrokenPipeError:
        raise
    except OSError as error:
        raise FactorError(f"Cannot write {path}: {error.strerror}. Name another with -o.") from None


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """Yield a temporary file that replaces `path` once it has been written without an error."""
    if path.exists():
        with path.open("rb") as old:
            if old.read(len(_DATABASE)) == _DATABASE:
                raise FactorError(f"{path.name} is a database, and was left as it is. See -o.")
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".factor-{os.getpid()}.part")
    try:
        with unfinished.open("wb") as out:
            yield out
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
