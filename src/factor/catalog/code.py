"""Runs a Python file of the user's own, and tells that very file from any other."""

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
    """Within it, `announce` is given each file's name before any of that file runs."""
    token = _announce.set(announce)
    try:
        yield
    finally:
        _announce.reset(token)


def is_in_a_file(name: str) -> bool:
    return name.rpartition(":")[0].lower().endswith(".py")


def locate(spec: str, beside: Path) -> tuple[str, str]:
    """`FILE.py:FUNCTION` as seen from the current folder, and `Agent.code` for that file."""
    name, _, function = spec.rpartition(":")
    path = next((each for each in (beside / name, Path(name)) if each.is_file()), None)
    if path is None:
        raise FactorError(
            f"There is no file {name}, beside the file that names it or in this folder."
        )
    return f"{Path(os.path.relpath(path)).as_posix()}:{function}", stamp(path)


def stamp(path: Path) -> str:
    """No archive or clone can forge a file's inode and time of change, so a match is the user's."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return ""
    return digest(status.st_ino, status.st_ctime_ns, status.st_mtime_ns, status.st_size)


@cache
def module_of(name: str, stamp: str) -> ModuleType:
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
