"""This module finds the documents in a folder, and leaves out files that may be private."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from factor.lookup.documents.formats import SUFFIXES


class Skipped(NamedTuple):
    """A file or folder that was left out, with the reason."""

    file: str
    reason: str


class _Ignored(NamedTuple):
    """The patterns of one `.gitignore`, and the folder that they are relative to."""

    folder: Path
    patterns: Any


def files_in(folder: Path) -> Iterator[Path | Skipped]:
    """Yield the path of each document under a folder, and a `Skipped` for each entry left out."""
    pending = [(folder, _inherited(folder.resolve()))]
    while pending:
        current, rules = pending.pop()
        rules = [*rules, *_rules_of(current.resolve(), current / ".gitignore")]
        folders = []
        for path in sorted(current.iterdir()):
            if (reason := _why_skipped(path, rules)) is not None:
                yield Skipped(path.as_posix(), reason)
            elif path.is_dir():
                folders.append((path, rules))
            else:
                yield path
        pending += reversed(folders)


def _why_skipped(path: Path, rules: list[_Ignored]) -> str | None:
    """Return the reason to leave a file or folder out, or None if it should be read."""
    if path.name.startswith((".", "~$")):
        return "hidden"
    if path.is_symlink():
        return "a link"
    if _is_ignored(path, rules):
        return "in .gitignore"
    is_a_document = path.is_file() and path.suffix.lower() in SUFFIXES
    return None if is_a_document or path.is_dir() else "not a document"


def _is_ignored(path: Path, rules: list[_Ignored]) -> bool:
    """Return whether `.gitignore` rules exclude a path. As in git, the nearest match decides."""
    for folder, patterns in reversed(rules):
        relative = path.resolve().relative_to(folder).as_posix() + ("/" if path.is_dir() else "")
        if (verdict := patterns.check_file(relative).include) is not None:
            return bool(verdict)
    return False


def _inherited(folder: Path) -> list[_Ignored]:
    """Return the git ignore rules that a folder inherits, up to its repository's root, if any."""
    upwards = [folder, *folder.parents]
    top = next((each for each in upwards if os.path.lexists(each / ".git")), upwards[-1])
    above = reversed(upwards[1 : upwards.index(top) + 1])
    files = [(top, top / ".git/info/exclude"), *((each, each / ".gitignore") for each in above)]
    return [rule for base, file in files for rule in _rules_of(base, file, named=folder)]


def _rules_of(folder: Path, file: Path, named: Path | None = None) -> list[_Ignored]:
    """Parse an ignore file whose patterns are relative to `folder`, or return [] if it is missing.

    `named` is the folder that the user asked for. Patterns that would exclude that folder itself
    are dropped.
    """
    from pathspec import GitIgnoreSpec

    if not os.path.isfile(file):  # noqa: PTH113 (a folder that cannot be entered is no error here)
        return []
    lines = file.read_text("utf-8-sig", errors="replace").splitlines()
    if named is not None and named != folder:
        own = f"{named.relative_to(folder).as_posix()}/"
        lines = [line for line in lines if not GitIgnoreSpec.from_lines([line]).match_file(own)]
    return [_Ignored(folder, GitIgnoreSpec.from_lines(lines))]
