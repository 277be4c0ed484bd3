"""Finds agent, prompt and task files: first in the current folder, and then among the built-ins."""

import tomllib
from copy import deepcopy
from pathlib import Path, PurePath
from typing import Any

from pydantic import ValidationError

from factor.catalog.code import is_in_a_file
from factor.decoding import decode
from factor.errors import FactorError, unknown

FOLDERS = ("agents", "prompts", "tasks")
KIND_TABLES = ("english", "questions")  # of an agent: settings for some kinds of problem only
# Definitions in a config file that replace files, by folder and then by name. Each is a template's
# text, or the settings of an agent or task.
Inline = dict[str, dict[str, Any]]
# The built-in files stand inside the package, so that in a clone they are apart from the user's.
BUNDLED = Path(__file__).resolve().parents[1] / "bundled"


def is_bundled(folder: str, name: str) -> bool:
    """Return whether factor ships a TOML file of this name in `folder`, "agents" or "tasks"."""
    return (BUNDLED / folder / f"{name}.toml").is_file()


def names(folder: str) -> list[str]:
    """Return the sorted names of the user's and the built-in TOML files in `folder`."""
    roots = (Path(), BUNDLED)
    return sorted({path.stem for root in roots for path in (root / folder).glob("*.toml")})


def leaves_its_folder(name: str) -> bool:
    """Return whether a file name is absolute or contains "..".

    A name that is stored with a run may come from anyone, and must not make factor read arbitrary
    files.
    """
    return bool(PurePath(name).anchor) or ".." in PurePath(name).parts


class Files:
    """Reads agent, prompt and task files by name, preferring the user's to the built-in ones.

    It lists the user's files that it read in `own`, for the run's header.
    """

    def __init__(self, *, only_bundled: bool = False) -> None:
        self.own: list[str] = []
        self.opened: list[Path] = []
        self.inline: Inline = {}
        self._roots = (BUNDLED,) if only_bundled else (Path(), BUNDLED)

    def find(self, folder: str, filename: str, skip: tuple[Path, ...] = ()) -> Path | None:
        """Return the path of the user's or else the built-in file, or None if neither exists.

        Files whose resolved paths are in `skip` are ignored.
        """
        for root in self._roots:
            path = root / folder / filename
            if path.is_file() and path.resolve() not in skip:
                return path
        return None

    def template(self, name: str) -> tuple[object, str] | None:
        """Return a template's location, for messages, and its text, or None if it is not found."""
        if name in self.inline.get("prompts", {}):
            return f"[prompts] {name}", self.inline["prompts"][name]
        path = self.find("prompts", name)
        return None if path is None else (path, self.read(path))

    def has_template(self, name: str) -> bool:
        """Return whether a prompt template of this name exists, in a file or in the config."""
        return name in self.inline.get("prompts", {}) or self.find("prompts", name) is not None

    def read(self, path: Path) -> str:
        """Return a file's decoded text with Unix line endings, and record that it was read."""
        try:
            data = path.read_bytes()
        except OSError as error:
            raise FactorError(f"Cannot read {path}: {error.strerror}.") from None
        self.opened.append(path)
        resolved = path.resolve()
        if any(resolved.is_relative_to(BUNDLED / each) for each in FOLDERS):
            text = data.decode()
        else:
            text, encoding = decode(path, data)
            shown = path.name if path.is_absolute() else path.as_posix()
            if encoding is not None:
                shown += f" (read as {encoding})"
            if shown not in self.own:
                self.own.append(shown)
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def settings(self, folder: str, name: str) -> tuple[Path, dict[str, Any]] | None:
        """Return the path and settings of an agent or task, given its name or TOML path.

        The settings are merged over those that it `extends`. Return None for an unknown name.
        """
        if name in self.inline.get(folder, {}):
            path, written = Path(f"[{folder}.{name}]"), deepcopy(self.inline[folder][name])
        else:
            is_path = name.lower().endswith(".toml")
            if (found := Path(name) if is_path else self.find(folder, f"{name}.toml")) is None:
                return None
            path, written = found, self.toml(found)
        settings = self._extended(folder, path, written, ())
        _require_no_code_if_built_in(folder, name, path, settings)
        return path, settings

    def name_of(self, folder: str, name: str, path: Path) -> str:
        """Return the display name of an agent or task that `settings` found at `path`.

        That is `name` if a config file defines it inline, and otherwise the file's stem.
        """
        return name if name in self.inline.get(folder, {}) else path.stem

    def toml(self, path: Path) -> dict[str, Any]:
        """Read and parse a TOML file, raising FactorError if it is not valid."""
        try:
            return tomllib.loads(self.read(path))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise FactorError(f"{path} is not valid TOML: {error}.") from None

    def _extended(
        self, folder: str, path: Path, settings: dict[str, Any], seen: tuple[Path, ...]
    ) -> dict[str, Any]:
        """Return a file's settings merged over those of the file that it `extends`, recursively.

        `seen` holds the files already in the chain.
        """
        base = settings.pop("extends", None)
        if base is None:
            return settings
        # Skipping what has been read lets a user's file extend factor's own of the same name.
        seen = (*seen, path.resolve())
        parent = self.find(folder, f"{base}.toml", seen)
        if parent is None and base in names(folder):
            raise FactorError(f"{path} extends {base}, which leads back to it.")
        if parent is None:
            raise FactorError(f"{path}: {unknown(folder[:-1], str(base), names(folder))}")
        inherited = self._extended(folder, parent, self.toml(parent), seen)
        _require_no_code_if_built_in(folder, str(base), parent, inherited)
        inherited.pop("description", None)  # it would not be true of the changed settings
        # An inherited table for a kind of problem must not override a setting of this file.
        for name in KIND_TABLES:
            if isinstance(table := inherited.get(name), dict):
                inherited[name] = {key: table[key] for key in table if key not in settings}
        return overlaid(inherited, settings)


def _require_no_code_if_built_in(
    folder: str, name: str, path: Path, settings: dict[str, Any]
) -> None:
    """Raise FactorError if an agent or task with a built-in name would run a user's Python file.

    Someone who names a built-in agent or task, or accepts a default, has not agreed to run other
    code.
    """
    if not is_bundled(folder, name):
        return
    key, noun = ("strategy", "agent") if folder == "agents" else ("family", "task")
    for table in (settings, *settings.values()):
        if isinstance(table, dict) and is_in_a_file(code := str(table.get(key))):
            raise FactorError(
                f"{path} would run {code} under the built-in name {name}, so it was not run. "
                f"If you trust that code, rename the {noun}, and ask for it by that name."
            )


def overlaid(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of `base` with `changes` applied, merging nested dictionaries recursively."""
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = overlaid(base[key], value) if both_tables else value
    return merged


def invalid(subject: object, error: ValidationError) -> FactorError:
    """Convert a pydantic validation error to a FactorError that lists its first three faults.

    `subject` names the file or setting at fault, and begins the message.
    """
    faults = []
    for each in error.errors()[:3]:
        key = ".".join(str(part) for part in each["loc"] if part != "[key]")
        if each["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            faults.append(f"`{key}` is not a setting")
        elif each["type"] == "missing":
            faults.append(f"`{key}` is missing")
        else:
            message = each["msg"].removeprefix("Value error, ").replace("Input should", "must")
            faults.append(f"`{key}` {message}" if key else message)
    return FactorError(f"{subject}: {'; '.join(faults)}.")
