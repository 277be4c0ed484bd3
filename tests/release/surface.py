"""Describes all that a program may rely on: names, parameters, flags, JSON keys and cache keys.

`released.json` is what this printed at the last release, when run in an empty folder. It holds only
the names that that release's docs show. Write it again only at a release, and only if it loses
nothing.
"""

import contextlib
import dataclasses
import inspect
import io
import json
import re
import sqlite3
import typing
from importlib.metadata import distribution
from pathlib import Path

import typer

import factor
from factor.cli.app import make_app

NOISY = ("--model", "sim/noisy:0.3")
JSON_COMMANDS = {
    "run": ("run", "nested", "--depth", "2-3", "--n", "4", *NOISY, "--json"),
    "show": ("show", "latest", "--json"),
    "show problem": ("show", "latest", "1", "--json"),
    "replay": ("replay", "latest", "--json"),
    "compare": ("compare", "latest", "--json"),
    "probe": ("probe", "latest", "--json"),
    "export": ("export", "latest"),
    "export steps": ("export", "latest", "--format", "steps"),
    "list": ("list", "--json"),
    "list tasks": ("list", "tasks", "--json"),
    "dry run": ("run", "nested", "--n", "2", *NOISY, "--dry-run", "--json"),
    "solve": ("solve", "~(1+0)*1", *NOISY, "--json"),
    "check": ("check", "~(1+0)", "~1", "1", "--json"),
    "generate": ("generate", "branched", "--depth", "1", "--n", "1"),
    "frontier": ("frontier", "nested", "--agent", "multistep", "--max-depth=3", *NOISY, "--json"),
    "score": ("score", "replies.csv", "--json"),
}


def python_names():
    """Each public name, and what can be reached from a call's result."""
    results = [factor.check("1+0", ["1"]), factor.run(model="sim/oracle", n=1, depth=2)]
    attempt = next(each for each in results[1].attempts() if each.working)
    results += [results[0].steps[0], results[1].rows[0], results[1].comparisons[0]]
    results += [results[1].record, attempt.working, attempt.nodes[0], attempt.usage]
    found = {name: _described(getattr(factor, name)) for name in factor.__all__}
    return found | {f"result {at}": _members(type(each)) for at, each in enumerate(results)}


def _described(thing):
    return {"parameters": _parameters(thing)} | (_members(thing) if inspect.isclass(thing) else {})


def _members(kind):
    inherited = {
        name for base in (tuple, Exception) if issubclass(kind, base) for name in dir(base)
    }
    names = [name for name in dir(kind) if not name.startswith("_") and name not in inherited]
    if dataclasses.is_dataclass(kind):
        names += [each.name for each in dataclasses.fields(kind)]
    members = {name: getattr(kind, name, None) for name in sorted(names)}
    return {
        name: {"parameters": _parameters(member)} if inspect.isfunction(member) else {}
        for name, member in members.items()
    }


def _parameters(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # an exception with no constructor of its own
        return {}
    found = {}
    for place, each in enumerate(parameters):
        if each.kind is each.VAR_KEYWORD:
            for options in typing.get_args(each.annotation):
                found |= {name: {"required": False} for name in options.__annotations__}
        elif each.kind is not each.VAR_POSITIONAL:
            found[each.name] = {"required": each.default is each.empty}
            if isinstance(each.default, str | int | float | None):
                found[each.name]["default"] = each.default
            if each.kind is not each.KEYWORD_ONLY:
                found[each.name]["place"] = place
    return found


def command_line():
    found = {}
    for name, command in typer.main.get_command(make_app()).commands.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        options = [each for each in command.params if each not in arguments]
        found[name] = {f"argument {at}": _option(each) for at, each in enumerate(arguments)}
        found[name] |= {flag: _option(each) for each in options for flag in each.opts}
    return found


def _option(option):
    takes_value = not getattr(option, "is_flag", False)
    return {"required": option.required, "takes a value": takes_value, "repeats": option.multiple}


def entry_points():
    return {
        e.name: e.value
        for e in distribution("factor-llm").entry_points.select(group="console_scripts")
    }


def json_keys():
    Path("replies.csv").write_text("problem,reply\n(2+3)*4,2+3 = 5 and 5*4 = 20\n")
    found = {}
    for name, arguments in JSON_COMMANDS.items():
        printed = io.TextIOWrapper(io.BytesIO(), write_through=True)
        with contextlib.redirect_stdout(printed), contextlib.suppress(SystemExit):
            make_app()(list(arguments))
        text = printed.buffer.getvalue().decode()
        documents = [text] if "--json" in arguments else text.splitlines()
        found[name] = _keys([json.loads(each) for each in documents])
    return found


def _keys(value, keys=None):
    """The keys of nested objects, merged over the items of each list."""
    keys = {} if keys is None else keys
    if isinstance(value, list):
        for item in value:
            _keys(item, keys)
    elif isinstance(value, dict):
        for key, item in value.items():
            _keys(item, keys.setdefault(key, {}))
    return keys


def cache_keys():
    """By task and agent, the keys under which one small run stores its replies."""
    found = {}
    for task, agent in (
        ("nested", "direct"),
        ("nested", "direct-padded"),
        ("nested", "paper"),
        ("nested-words", "multistep-votes"),
        ("nested-arithmetic", "multistep"),
        ("nested-arithmetic", "stepwise"),
        ("listops", "recursive"),
        ("branched", "factored"),
    ):
        path = f"{task}-{agent}.db"
        factor.run(task, agent=agent, model="sim/oracle", depth=1, n=1, k=2, db=path)
        with contextlib.closing(sqlite3.connect(path)) as store:
            keys = sorted(key for (key,) in store.execute("SELECT key FROM calls"))
        found[f"{task} {agent}"] = keys
    return found


PARTS = (python_names, command_line, entry_points, json_keys, cache_keys)


def documented(surface, root):
    """Without the attributes, constructors and JSON keys that no doc shows in code."""
    pages = [root / "README.md", *root.glob("docs/**/*.md"), *root.glob("docs/*.ipynb")]
    text = "\n".join(each.read_text("utf-8") for each in pages)
    code = "\n".join(re.findall(r"```.*?```|`[^`\n]+`|\"source\": \[.*?\n   \]", text, re.DOTALL))
    words = set(re.findall(r"\w+", code))

    def shown(keys):
        return {key: shown(inner) for key, inner in keys.items() if key in words}

    names = {}
    for name, members in surface["python_names"].items():
        names[name] = {k: v for k, v in members.items() if k in words and k != "parameters"}
        if "parameters" in members and (name.islower() or f"{name}(" in code):
            names[name]["parameters"] = members["parameters"]
    keys = {command: shown(each) for command, each in surface["json_keys"].items()}
    return surface | {"python_names": names, "json_keys": keys}


if __name__ == "__main__":
    found = {part.__name__: part() for part in PARTS}
    print(json.dumps(documented(found, Path(__file__).parents[2]), indent=1))
