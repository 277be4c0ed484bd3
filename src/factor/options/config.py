"""Reads a run's options from a TOML config file, whose keys are the names of the flags."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from factor.catalog.agents import split_spec
from factor.catalog.files import FOLDERS, Files
from factor.errors import FactorError, excerpt, unknown
from factor.options.declared import FLAGS, PathLike, RunOptions
from factor.options.model_flags import MODEL_FLAGS, filed_role_settings, models_of
from factor.options.models import model_specs
from factor.options.sweeps import sweep_of
from factor.options.validation import checked
from factor.options.values import as_list, read_numbers
from factor.records import EACH, Model

_COMMAND_KEYS = ("dry_run", "fail_under", "metric", "json")  # only the command line has these
_SWITCHES = {"batch", "dry_run", "json", *(name for name in FLAGS if FLAGS[name].metavar is None)}
_PATHS = [name for name in FLAGS if FLAGS[name].metavar == "FILE"]
_OPTION_KEYS = RunOptions.__annotations__.keys() - {
    "config",
    "progress",
    "role_settings",
    *MODEL_FLAGS,
}
_KEYS = {"task", *_OPTION_KEYS, *MODEL_FLAGS, *_COMMAND_KEYS, *FOLDERS}


@dataclass(frozen=True)
class Config:
    """The contents of a config file, divided by where each key is used."""

    task: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    model_flags: dict[str, Any] = field(default_factory=dict)  # as they would be typed
    command: dict[str, Any] = field(default_factory=dict)
    files: Files = field(default_factory=Files)  # has the file's inline agents, prompts and tasks

    def under(self, options: Mapping[str, Any]) -> RunOptions:
        """Merge the config file's options with `options`, and return the validated result.

        A value in `options` overrides the file's. The file's model settings are not applied to a
        `Model` object, which has its own already.
        """
        given = checked(options)
        kept = {key: each for key, each in sweep_of(self.options).items() if key not in given}
        merged = {key: each for key, each in self.options.items() if key not in sweep_of(given)}
        merged |= {**given, "sweep": kept | sweep_of(given)}
        if self.model_flags and not any(isinstance(e, Model) for e in as_list(merged.get("model"))):
            flags = {n: as_list(merged.pop(n, None)) for n in ("model", "base_url", "concurrency")}
            typed = {name: list(map(str, values)) for name, values in flags.items()}
            merged["model"] = models_of(typed, self.model_flags)
        # Another agent may give the label of a role's model to another model, or another server.
        if self.model_flags and as_list(merged.get("agent")) == self.options.get("agent", []):
            filed = filed_role_settings(self.model_flags, model_specs(merged["model"]))
            merged.setdefault("role_settings", filed)
        return checked(merged)


def read_config(path: PathLike | None) -> Config:
    """Read and validate a TOML config file. If `path` is None, return an empty config."""
    if path is None:
        return Config()
    if not isinstance(path, str | os.PathLike):
        raise FactorError(f"--config takes a file's path, not {excerpt(repr(path))}.")
    files, path = Files(), Path(path)
    written = files.toml(path)
    try:
        return _config(_by_option(written), path.parent, files)
    except FactorError as error:
        raise FactorError(f"{path}: {error}") from None


def _by_option(written: Mapping[str, Any]) -> dict[str, Any]:
    """Return a config file's values keyed by option name, with hyphens turned into underscores.

    Raise FactorError for an unknown or repeated key, a misplaced boolean, or an empty list.
    """
    values: dict[str, Any] = {}
    for key, value in written.items():
        name = key.replace("-", "_")
        if name in FOLDERS and not isinstance(value, dict):  # `agents = [...]`, for `agent`
            raise unknown("key", key, {each.replace("_", "-") for each in _KEYS - {name}})
        if name not in _KEYS:
            raise unknown("key", key, {each.replace("_", "-") for each in _KEYS})
        if name in values:
            raise FactorError(f"`{key}` is there twice, with - and with _.")
        if (name in _SWITCHES) != isinstance(value, bool):
            verb = "must" if name in _SWITCHES else "cannot"
            raise FactorError(f"`{key}` {verb} be true or false.")
        if value == []:
            raise FactorError(f"`{key}` is an empty list. Fill it in, or leave it out.")
        values[name] = value
    return values


def _config(values: dict[str, Any], folder: Path, files: Files) -> Config:
    """Validate a config file's values, and return them as a `Config`.

    Relative paths are resolved against `folder`. Inline agents, prompts and tasks are added to
    `files`.
    """
    for name in values.keys() & FOLDERS:
        kind, wanted = (str, "its text") if name == "prompts" else (dict, "a table of settings")
        if bad := [key for key, each in values[name].items() if not isinstance(each, kind)]:
            raise FactorError(
                f"In [{name}], `{bad[0]}` must be {wanted}. Put a name with a dot in quotes, and "
                "the run's own keys above the first table."
            )
        files.inline[name] = values[name]
    for name in ("task", "metric", "agent"):
        given = as_list(values.get(name))
        if not all(isinstance(each, str) for each in given) or (name != "agent" and given[1:]):
            raise FactorError(f"`{name}` takes a name, not {excerpt(repr(values[name]))}.")
        if given and name != "agent":
            values[name] = given[0]
    if not isinstance(values.get("fail_under", 0), int | float):
        raise FactorError("`fail-under` takes a share from 0 to 1, such as 0.9.")
    options: dict[str, Any] = dict(checked({n: v for n, v in values.items() if n in _OPTION_KEYS}))
    for name in options.keys() & {"depth", "shot_seed"}:
        if (name, options[name]) != ("shot_seed", EACH):
            read_numbers(options[name], f"`{name}`")
    if isinstance(options.get("seed"), str):  # as on the command line
        options["seed"] = int(options["seed"])
    # Paths are relative to the config file, so that it works from any folder.
    for name in _PATHS:
        if isinstance(options.get(name), str):
            options[name] = folder / Path(options[name]).expanduser()
    if ".py:" in str(options.get("match")):
        options["match"] = str(folder / options["match"])
    if "agent" in options:
        options["agent"] = [_beside(folder, each) for each in as_list(options["agent"])]
    return Config(
        task=values.get("task") and _beside(folder, values["task"]),
        options=options,
        model_flags={n: _as_typed(n, values[n]) for n in MODEL_FLAGS if n in values},
        command={name: values[name] for name in _COMMAND_KEYS if name in values},
        files=files,
    )


def _beside(folder: Path, spec: str) -> str:
    """Return an agent or task `spec` with its TOML file path, if any, joined to `folder`.

    For example, "mine.toml:k=3" becomes "FOLDER/mine.toml:k=3". A name such as "direct" is
    unchanged.
    """
    name = split_spec(spec)[0]
    return f"{folder / name}{spec[len(name) :]}" if name.lower().endswith(".toml") else spec


def _as_typed(name: str, value: Any) -> Any:
    """Convert a model setting from a config file to the list of strings that its flag would give.

    The boolean `batch` is returned unchanged.
    """
    if name == "batch":
        return value
    if name == "price" and isinstance(value, list) and not isinstance(value[0], str):
        return [",".join(map(str, value))]
    if name != "extra" and any(isinstance(each, dict | list) for each in as_list(value)):
        raise FactorError(f"`{name}` is written as its flag is, or as a list of such values.")
    return [json.dumps(e, default=str) if isinstance(e, dict) else str(e) for e in as_list(value)]
