"""Loads a user's Python file, and fingerprints it so that no other file is run in its place."""

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import ModuleType

from factor.errors import FactorError
from factor.records import digest

_announce: ContextVar[Callable[[str], None] | None] = ContextVar("announce", default=None)


@contextmanager
def announcing(announce: Callable[[str], None]) -> Iterator[None]:
    """Within a `with` block, call `announce(name)` just before any user's Python file is run."""
    token = _announce.set(announce)
    try:
        yield
    finally:
        _announce.reset(token)


def is_in_a_file(name: str) -> bool:
    """Return whether a name has the form `FILE.py:NAME`, and so refers to code in a user's file."""
    return name.rpartition(":")[0].lower().endswith(".py")


def locate(spec: str, beside: Path) -> tuple[str, str]:
    """Find the file in `FILE.py:NAME`, in the folder `beside` or else in the current folder.

    Return the spec with its path made relative to the current folder, and the file's fingerprint.
    """
    name, _, function = spec.rpartition(":")
    path = next((each for each in (beside / name, Path(name)) if each.is_file()), None)
    if path is None:
        raise FactorError(
            f"There is no file {name}, beside the file that names it or in this folder."
        )
    return f"{Path(os.path.relpath(path)).as_posix()}:{function}", stamp(path)


def stamp(path: Path) -> str:
    """Return a fingerprint of a file's inode, times and size, or "" if it cannot be found.

    No archive or clone can forge an inode and a change time, so a matching fingerprint shows that
    the file is the same one that the user ran.
    """
    try:
        status = path.stat()
    except (OSError, ValueError):
        return ""
    return digest(status.st_ino, status.st_ctime_ns, status.st_mtime_ns, status.st_size)


@cache
def module_of(name: str, stamp: str) -> ModuleType:
    """Execute the Python file at path `name`, and return it as a module.

    `stamp` is the file's fingerprint. The result is cached, so the file runs again only if it
    changes.
    """
    if announce := _announce.get():
        announce(name)
    module = sys.modules[f"factor_own_{stamp}"] = ModuleType(f"factor_own_{stamp}")
    module.__file__ = name
    try:
        exec(compile(Path(name).read_bytes(), name, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = next((f", line {each.lineno}" for each in frames if each.filename == name), "")
        raise FactorError(
            f"{name}{line} does not load: {type(error).__name__}: {error}."
        ) from error
    return module
