"""Writes the config file that repeats a stored run.

An agent, template or task is only named if it equals the built-in one, and is otherwise written out
in full.
"""

import json
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import tomli_w

from factor.agents.builtin import STRATEGIES
from factor.catalog.agents import SETTINGS as AGENT_SETTINGS
from factor.catalog.agents import load_agent, split_spec
from factor.catalog.code import is_in_a_file
from factor.catalog.files import Files, leaves_its_folder
from factor.catalog.tasks import load_task, make_task, runs_code
from factor.errors import FactorError
from factor.kinds import kind_of
from factor.options.declared import AgentOverrides, TaskOverrides
from factor.options.model_flags import MODEL_FLAGS
from factor.options.model_settings import SETTINGS
from factor.records import EACH, Agent, Plan, Problem, Run
from factor.runner.backends import is_safe_from_untrusted_file
from factor.runner.problems import sample_examples
from factor.tasks.task import Task

_WITHHELD = (
    "# These come from a bundle, and name a server, a key, a price or code to run. Read them, and\n"
    "# take the # off those that you trust.\n"
)
_EXAMPLES = "# The run's worked examples came from a file, which it did not store. Name it below.\n"


def config_text(run: Run, problems: Sequence[Problem], *, is_trusted: bool) -> str:
    """Return the TOML config that repeats this run.

    Unless `is_trusted`, settings that name a server, a key, a price or code are commented out.
    """
    plan = run.plan
    if run.kind in ("score", "frontier"):
        raise FactorError(f"Run {run.id} was made by `factor {run.kind}`, which takes no config.")
    task = make_task(plan.task, plan.task_settings)
    task_flags, tasks = _task(task)
    agent_flags, agents = _agents(plan, task)
    keys = {
        "task": plan.task,
        "name": plan.name,
        **dict(_problems(plan, problems)),
        "split": plan.split,
        **{key: value for key, value in task_flags.items() if key not in plan.sweep},
        "agent": list(dict.fromkeys(each.plain_name for each in plan.agents)),
        **agent_flags,
        **dict(_sampling(plan, task)),
        **_models(plan),
        "logprobs": any(agent.logprobs for agent in plan.agents) or None,
        "sweep": plan.sweep or None,
    }
    withheld = {} if is_trusted else _take_untrusted(plan, keys, agents)
    later = {"input": keys.pop("input", None), "sweep": keys.pop("sweep", None)}
    later |= {"agents": agents, "tasks": tasks}
    later["prompts"] = {name: text for name, text in plan.templates.items() if _is_own(name, text)}
    run_id = _escaped(run.id.replace("\n", " "))
    parts = [
        f"# Repeats run {run_id}: factor run --config FILE\n"
        + (_EXAMPLES if "examples" in keys else ""),
        _toml(keys),
        withheld and _WITHHELD + "".join(f"# {e}\n" for e in _toml(withheld).splitlines()),
        _toml({key: value for key, value in later.items() if value}),
    ]
    return "\n".join(each for each in parts if each)


def _escaped(text: str) -> str:
    """Return TOML text with its unprintable characters, except newlines, as Unicode escapes.

    TOML strings may hold characters that would control a terminal, or reorder the displayed line.
    """
    return "".join(e if e.isprintable() or e == "\n" else _escape(ord(e)) for e in text)


def _escape(code: int) -> str:
    """Return the TOML escape sequence for a Unicode code point."""
    if 0xD800 <= code <= 0xDFFF:  # half of a surrogate pair, which TOML cannot hold
        code = 0xFFFD
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def _toml(keys: dict[str, Any]) -> str:
    """Return the settings as TOML, with hyphens in top-level keys and without None values."""

    def without_none(value: Any) -> Any:
        """Return the value with None entries removed from it and from nested dicts."""
        if isinstance(value, dict):
            return {str(k): without_none(each) for k, each in value.items() if each is not None}
        return value

    named = {key.replace("_", "-"): value for key, value in without_none(keys).items()}
    return _escaped(tomli_w.dumps(named, multiline_strings=True))


def _places() -> tuple[Files, Files]:
    """Return two objects that find task, agent and template files by name.

    The first also searches the user's files, and the second only the built-in ones. An exported
    config must give the same run with either.
    """
    return Files(), Files(only_bundled=True)


def _is_own(name: str, text: str) -> bool:
    """Return whether an exported config must include a prompt template's full text.

    It must if loading the template by `name` might not give `text`, as when the user edited it.
    """
    if leaves_its_folder(name):
        return True
    return any((files.template(name) or ("", None))[1] != text for files in _places())


def _task(task: Task) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the config entries for a task, as (top-level options, task definitions by name).

    The definitions are empty if the task's name and options are enough to recreate it.
    """
    stored = task.settings.model_dump(mode="json") | {"description": ""}
    flags = {key: stored[key] for key in TaskOverrides.__annotations__ if stored.get(key)}
    # To load a task with the user's own --match would run its file.
    unmatched = {key: value for key, value in flags.items() if key != "match"}
    stored |= dict.fromkeys(stored.keys() & {"match", "match_code"})
    with suppress(FactorError):
        loaded = (load_task(task.name, files, **unmatched).settings for files in _places())
        same = (each.model_dump(mode="json") | {"description": ""} == stored for each in loaded)
        is_safe = not leaves_its_folder(task.name) and not any(
            runs_code(task.name, files) for files in _places()
        )
        if is_safe and all(same):
            return flags, {}
    settings = task.settings.model_dump(mode="json", exclude={"match", "match_code", "family_code"})
    return {"match": flags.get("match")}, {task.name: settings}


def _problems(plan: Plan, problems: Sequence[Problem]) -> Iterator[tuple[str, Any]]:
    """Yield the config keys and values that recreate the run's problems.

    These are `depth` and `n` for generated problems, and otherwise the problems themselves.
    """
    if plan.source is None:
        drawn = Counter((plan.seed_at(at), each.depth) for at, each in enumerate(problems))
        yield "depth", _numbers(list(plan.counts))
        yield "n", max(drawn.values()) // len(plan.tellings)
        return
    by_seed: defaultdict[int, list[dict[str, Any]]] = defaultdict(list)
    for at, each in enumerate(problems):
        row = {"text": each.text} if each.text else {"expression": each.expression}
        extra = {"definitions": list(each.definitions) or None, "answer": each.label}
        extra |= {
            "answer_aliases": list(each.reference.aliases) or None,
            "answer_parts": list(each.reference.parts) or None,
            "passage_id": each.passage or None,
        }
        extra["group"] = each.group.name if each.group else None
        by_seed[plan.seed_at(at)].append(row | {k: v for k, v in extra.items() if v is not None})
    first, *others = by_seed.values()
    if any(each != first for each in others):
        first = [row | {"seeds": [seed]} for seed, rows in by_seed.items() for row in rows]
    yield "input", first
    yield "by", plan.by and "group"


def _sampling(plan: Plan, task: Task) -> Iterator[tuple[str, Any]]:
    """Yield the config keys and values for the run's seeds, repeats and few-shot examples file."""
    yield "seed", _numbers(plan.seeds)
    if plan.shots_per_problem:
        yield "shot_seed", EACH
    elif not plan.shots_follow_seed and list(map(str, plan.shot_seeds)) != [*map(str, plan.seeds)]:
        yield "shot_seed", _numbers(plan.shot_seeds)
    if plan.repeats > 1:
        yield "repeats", plan.repeats
    k = max(each.k for each in plan.agents)
    pool = kind_of(task).poser.own_examples()
    if pool is not None and plan.examples != sample_examples(
        pool, k, plan.example_seeds, is_per_problem=plan.shots_per_problem
    ):
        yield "examples", "examples.jsonl"


def _numbers(values: Sequence[int]) -> int | str:
    """Format sorted integers as a flag takes them: one number, a range "1-5", or "1,3,7".

    A TOML list would take a line for each number.
    """
    if len(values) == 1:
        return values[0]
    is_range = len(values) > 2 and values[-1] - values[0] == len(values) - 1 and values[0] >= 0
    return f"{values[0]}-{values[-1]}" if is_range else ",".join(map(str, values))


def _agents(plan: Plan, task: Task) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the config entries for agents, as (shared options, agent definitions by name).

    An agent gets a definition only if its name and the shared options do not recreate it.
    """
    flags: dict[str, Any] = {}
    for key in (key for key in AgentOverrides.__annotations__ if key not in plan.sweep):
        # A setting in an agent's own name outranks the flag.
        free = [e for e in plan.agents if f",{key}=" not in f",{split_spec(e.plain_name)[1]}"]
        values = {getattr(each, key) for each in free}
        if len(values) == 1 and (key == "k" or not all(_is_as_named(e, task, flags) for e in free)):
            flags[key] = values.pop()
    if flags.get("temperature") == 0:  # it is the default, unless an agent has its own
        without = flags | {"temperature": None}
        if all(_is_as_named(e, task, without) == _is_as_named(e, task, flags) for e in plan.agents):
            flags = without
    written = {
        each.plain_name: _settings(each) | {"description": each.description or None}
        for each in plan.agents
        if not _is_as_named(each, task, flags)
    }
    if any(e.swept.keys() != plan.sweep.keys() and e.plain_name in written for e in plan.agents):
        raise FactorError(
            "Cannot write a config for this run: it has a custom agent that takes no part in some "
            "of the sweep. Repeat the run with its original command instead."
        )
    return flags, written


def _settings(agent: Agent) -> dict[str, Any]:
    """Return the agent's settings that differ from the defaults, except its description."""
    own, usual = asdict(agent), asdict(Agent("", ""))
    return {k: own[k] for k in own if k in AGENT_SETTINGS - {"description"} and own[k] != usual[k]}


def _is_as_named(agent: Agent, task: Task, flags: dict[str, Any]) -> bool:
    """Return whether loading the agent by name, with these flags, gives the same settings."""
    # Loading an agent runs its strategy's file, and a stored name must not lead to that.
    if is_in_a_file(agent.strategy) or any(each in agent.plain_name for each in (".py", ".toml")):
        return False
    with suppress(FactorError):
        here, bundled = _places()
        name = split_spec(agent.plain_name)[0]
        found = (each.settings("agents", name) for each in (here, bundled))
        if "/" in name or len({repr(each and each[1]) for each in found}) > 1:
            return False
        swept = {key: value for key, value in agent.swept.items() if key in AGENT_SETTINGS}
        named = load_agent(agent.plain_name, task, STRATEGIES, bundled, flags | swept)
        return _settings(named) == _settings(agent)
    return False


def _models(plan: Plan) -> dict[str, Any]:
    """Return the config entries for the run's models and their settings.

    Each setting is written as LABEL=VALUE, so that it is dropped if `--model` replaces that model.
    """
    flags: defaultdict[str, Any] = defaultdict(list)
    for planned in (each for each in plan.models if not each.is_variant):
        model, label = planned.model, planned.label
        if planned.tested:  # an agent names the others
            flags["model"].append(model.spec)
            flags["base_url"] += [f"{label}={url}" for url in model.base_urls]
        for name in SETTINGS:
            if value := getattr(model, name):
                flags[name].append(f"{label}={_typed(name, value)}")
        if model.batch:
            flags["batch"] = True
    return {name: value for name, value in flags.items() if value}


def _typed(name: str, value: Any) -> str:
    """Return a model setting's value as a user would type it on the command line."""
    if name == "price":
        return ",".join(map(str, value))
    return (
        json.dumps(value)
        if name == "extra"
        else shlex.join(value)
        if name == "vllm_args"
        else str(value)
    )


def _take_untrusted(plan: Plan, keys: dict[str, Any], agents: dict[str, Any]) -> dict[str, Any]:
    """Remove the config entries that could choose a server or run code, and return them.

    They are removed in place from the top-level options, `keys`, and the agent definitions,
    `agents`. This is for the config of a run that came from someone else.
    """
    withheld: dict[str, Any] = {}
    if not all(is_safe_from_untrusted_file(each.model) for each in plan.models):
        withheld = {name: keys.pop(name) for name in MODEL_FLAGS if name in keys}
    if any(key.startswith("extra.") for key in plan.sweep):
        withheld["sweep"] = keys.pop("sweep")
    if keys.get("match") not in (None, "exact"):
        withheld["match"] = keys.pop("match")
    for agent in plan.agents:
        players = (agent.plain_name, *agent.roles.values())
        is_odd = any(mark in each for each in players for mark in ("://", "vllm/", ".py", ".toml"))
        if is_odd or is_in_a_file(agent.strategy):
            withheld |= {"agent": keys.pop("agent")} if "agent" in keys else {}
            if agent.plain_name in agents:
                withheld.setdefault("agents", {})[agent.plain_name] = agents.pop(agent.plain_name)
    return withheld
