"""Loads an agent from a spec of the form `NAME[:KEY=VALUE,...]` and the flags of a run."""

from collections.abc import Mapping
from dataclasses import fields, replace
from math import inf
from pathlib import Path
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from factor.catalog import plugins
from factor.catalog.code import is_in_a_file, locate
from factor.catalog.files import KIND_TABLES, Files, invalid, names, overlaid
from factor.catalog.strategies import find_strategy
from factor.errors import FactorError, unknown
from factor.kinds import kind_of
from factor.records import ORACLE, PARSER, Agent, Role, Traits
from factor.tasks.task import Task

_TEMPLATES: dict[str, str] = {
    "answer": "direct.j2",
    "work": "multistep.j2",
    "step": "stepwise.j2",
    "split": "split.j2",
}
_RANGES = {
    "chunk": (0, 10_000),
    "filler_tokens": (0, 500_000),
    "votes": (0, 1_000),
    "max_votes": (1, 10_000),
    "retries": (0, 1_000),
    "k": (0, 10_000),
    "shot_depth": (1, 10_000),
    "temperature": (0, 100),
    "top_p": (0, 1),
    "presence_penalty": (-2, 2),
    "max_tokens": (1, 10_000_000),
    "thinking_budget": (0, 10_000_000),
    "max_depth": (1, 100),
    "max_calls": (2, 10_000),
    "rounds": (1, 100),
    "evidence_tokens": (200, 10_000_000),
}
SETTINGS = {each.name for each in fields(Agent)} - {
    "name",
    "departures",
    "traits",
    "code",
    "check",
    "swept_from",
    "swept",
    "logprobs",
}


class IdleSetting(FactorError):
    """An agent was given a setting that would have no effect on it."""


def agent_names() -> list[str]:
    """Return the sorted names of all agents: built in, in the user's folder, or from plugins."""
    return sorted({*names("agents"), *plugins.names("strategies")})


def load_agent(
    spec: str, task: Task, strategies: Mapping[str, object], files: Files, flags: Mapping[str, Any]
) -> Agent:
    """Load and validate the agent that a spec such as `recursive:chunk=2` describes.

    Settings after the colon override `flags`, which override the agent's TOML file. `strategies`
    holds the built-in strategies by name.
    """
    name, written = (spec, "") if spec in files.inline.get("agents", {}) else split_spec(spec)
    found = files.settings("agents", name)
    if found is None and plugins.find("strategies", name) is None:
        raise unknown("agent", name, agent_names())
    origin, filed = found or (name, {"strategy": name})
    is_protocol = filed.pop("protocol", False)
    for table in KIND_TABLES:
        if not isinstance(own := filed.pop(table, {}), dict):
            raise FactorError(f"{origin}: `{table}` must be a table of settings.")
        filed |= own if table in kind_of(task).agent_tables else {}
    if written:
        filed.pop("description", None)  # it may not be true of the changed settings
    given = {key: value for key, value in flags.items() if value is not None}
    settings = overlaid(filed | given, _inline_settings(spec, written))
    # A key that is not a setting may be a role that the strategy itself defines.
    others = {key: settings.pop(key) for key in settings.keys() - SETTINGS - filed.keys()}
    if strays := settings.keys() - SETTINGS:
        fault = unknown("setting", min(strays), SETTINGS)
        raise FactorError(f"{spec if written else origin}: {fault}")
    stem = files.name_of("agents", name, found[0]) if found else name
    label = f"{stem}:{written}" if written else stem
    try:
        agent = TypeAdapter(Agent).validate_python({"name": label, **settings})
    except ValidationError as error:
        raise invalid(spec if written else origin, error) from None
    try:
        if is_in_a_file(agent.strategy):
            path, code = locate(agent.strategy, Path(origin).parent)
            agent = replace(agent, strategy=path, code=code)
        traits = getattr(find_strategy(agent, strategies), "traits", Traits())
    except FactorError as error:
        raise FactorError(f"{origin}: {error}") from None
    if strays := others.keys() - {*traits.roles, *agent.roles}:
        raise FactorError(f"{spec}: {unknown('setting', min(strays), {*SETTINGS, *traits.roles})}")
    departures = _departures(agent, filed) if is_protocol else ()
    agent = replace(agent, roles=agent.roles | others, traits=traits, departures=departures)
    _check(agent)
    _check_against(task, agent)
    return replace(agent, templates=_templates(agent, task, files))


def split_spec(spec: str) -> tuple[str, str]:
    """Split an agent spec into its name or path, and the settings after the colon, if any."""
    # A path on Windows has a colon of its own.
    start = spec.lower().find(".toml")
    colon = spec.find(":", max(start, 0))
    return (spec, "") if colon < 0 else (spec[:colon], spec[colon + 1 :])


def _inline_settings(spec: str, written: str) -> dict[str, Any]:
    """Parse the `KEY=VALUE,...` text in `written` into a dict of an agent's settings.

    A key that names a role (one kind of step that the agent performs) goes into a nested dict under
    "roles". `spec` is the whole agent spec, for the error message.
    """
    settings: dict[str, Any] = {}
    for pair in filter(None, written.split(",")):
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals:
            raise FactorError(f"Cannot read the agent {spec!r}. Write it as recursive:chunk=2.")
        if key in get_args(Role):
            settings.setdefault("roles", {})[key] = value
        else:
            settings[key] = value
    return settings


def require_in_range(agent: Agent) -> None:
    """Raise FactorError if any numeric setting of the agent is outside its allowed range."""
    for key in _RANGES:
        require_setting_in_range(key, getattr(agent, key), f"{agent.name}: `{key}`")


def require_setting_in_range(key: str, value: float | None, subject: str) -> None:
    """Raise FactorError if a value is outside the allowed range of the agent setting `key`.

    `subject` is how the message names the setting. None is always accepted.
    """
    least, most = _RANGES.get(key, (-inf, inf))
    if value is not None and not least <= value <= most:
        raise FactorError(f"{subject} must be from {least} to {most:,}, not {value}.")


def _check(agent: Agent) -> None:
    """Raise FactorError if an agent's settings are out of range, conflict, or have no effect."""
    require_in_range(agent)
    traits = agent.traits
    roles = list(map(agent.role_for, traits.roles))
    for role, player in agent.roles.items():
        if role not in roles and not traits.takes_any_role:
            raise FactorError(f"{agent.name} has no role {role}; it has {', '.join(roles)}.")
        if player == PARSER and role != "split":
            raise FactorError(
                f"{agent.name}: the parser can only split. Give {role} to the oracle."
            )
    if agent.chunk and "split" not in roles:
        raise IdleSetting(f"{agent.name} does not split problems, so `chunk` would do nothing.")
    for key in ("filler_tokens", "filler_in"):
        if getattr(agent, key) is not None and agent.filler is None:
            raise IdleSetting(f"{agent.name} has `{key}`, but no `filler`.")
    if agent.thinking is False and agent.thinking_budget:
        raise IdleSetting(f"{agent.name} has a `thinking_budget`, but its `thinking` is off.")
    if agent.filler is not None and "answer" not in map(agent.form_of, roles):
        raise IdleSetting(f"{agent.name} asks for working, so it has no place for filler.")
    if agent.max_votes is not None and agent.max_votes < agent.votes:
        raise FactorError(f"{agent.name}: `max_votes` must be at least the margin, `votes`.")


def _check_against(task: Task, agent: Agent) -> None:
    """Raise FactorError if the agent cannot run on this task, or has a setting with no effect.

    For example, an agent may need an expression tree or English sentences that the task lacks.
    """
    traits = agent.traits
    for key in ("max_depth", "max_calls", "rounds"):
        if getattr(agent, key) is not None and not (traits.own_prompts or traits.takes_any_role):
            raise IdleSetting(f"On {task.name}, {agent.name} has no use for `{key}`.")
    if agent.evidence_tokens is not None and not traits.reads_evidence:
        raise IdleSetting(f"On {task.name}, {agent.name} has no use for `evidence_tokens`.")
    kind = kind_of(task)
    if traits.reads_words and not kind.is_worded:
        raise FactorError(
            f"{agent.name} reads sentences, and {task.name} has none. Try story-arithmetic."
        )
    idle = ("filler", "working", "retries") if kind.has_known_parts else ("filler", "working")
    if traits.own_prompts:
        for key in idle:
            if getattr(agent, key):
                raise IdleSetting(
                    f"{agent.name} sends prompts of its own, so `{key}` would do nothing."
                )
    helpers = set(agent.roles.values())
    lacks_splitter = kind.splitter_class is None and (traits.needs_parser or PARSER in helpers)
    if lacks_splitter or (ORACLE in helpers and not kind.has_known_parts):
        usable = dict.fromkeys((*kind.default_agents, "direct-padded", "multistep-votes"))
        raise FactorError(
            f"{agent.name} needs a problem's tree, which {task.name} does not give. Use "
            f"{', '.join(usable)} or self-critique."
        )


def _templates(agent: Agent, task: Task, files: Files) -> dict[str, str]:
    """Return the file name of each template that the agent will use on this task, by key.

    Unused templates are left out, since only the returned ones are checked and stored.
    """
    defaults = _TEMPLATES | ({"answer": "padded.j2"} if agent.filler else {})
    chosen = defaults | agent.templates
    if agent.filler and chosen["answer"] == _TEMPLATES["answer"]:
        chosen["answer"] = defaults["answer"]
    own = [key for key in agent.templates if key not in _TEMPLATES]
    if own and not (agent.traits.own_prompts or agent.traits.takes_any_role):
        raise FactorError(f"{agent.name}: {unknown('template key', own[0], _TEMPLATES)}")
    asked = [role for role in agent.asked_roles if agent.roles.get(role) != PARSER]
    kind = kind_of(task)
    forms = [form for form in map(agent.form_of, asked) if form in _TEMPLATES]
    if agent.traits.own_prompts:
        forms = [form for form in forms if form == "work" or form in agent.templates]
    else:
        forms = [form for form in forms if form in kind.forms]

    def for_task(name: str) -> str:
        """Return the version of a template for this kind of problem if one exists, else `name`."""
        special = kind.template_folder + name
        return special if files.has_template(special) else name

    return {key: for_task(chosen[key]) for key in (*forms, *own)}


def _departures(agent: Agent, filed: Mapping[str, Any]) -> tuple[str, ...]:
    """Describe each setting in which the agent differs from its published protocol.

    `filed` holds the protocol's settings, from the agent's file. An item reads like "k 4, not 10".
    """
    published = TypeAdapter(Agent).validate_python({"name": agent.name, **filed})
    return tuple(
        f"{key} {getattr(agent, key)}, not {getattr(published, key)}"
        for key in sorted(SETTINGS)
        if getattr(agent, key) != getattr(published, key)
    )
