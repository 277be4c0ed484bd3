"""Makes an agent from `NAME[:KEY=VALUE,...]` and a run's flags."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from factor.catalog import plugins
from factor.catalog.files import Files, invalid, names, overlaid
from factor.errors import FactorError, unknown
from factor.records import PARSER, Agent, Form, Role, Traits

DEFAULT_AGENTS = ("direct", "direct-padded", "multistep", "recursive")

_TEMPLATES: dict[Form, str] = {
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
}
_KEYS = {each.name for each in fields(Agent)} - {"name", "departures", "traits"}


def agent_names() -> list[str]:
    return sorted({*names("agents"), *plugins.names("strategies")})


def load_agent(
    spec: str, strategies: Mapping[str, object], files: Files, flags: Mapping[str, Any]
) -> Agent:
    """Settings after the colon override flags, which override the agent's file."""
    name, written = _split_spec(spec)
    found = files.settings("agents", name)
    if found is None and plugins.find("strategies", name) is None:
        raise unknown("agent", name, agent_names())
    origin, filed = found or (name, {"strategy": name})
    is_protocol = filed.pop("protocol", False)
    if written:
        filed.pop("description", None)  # it may not be true of the changed settings
    given = {key: value for key, value in flags.items() if value is not None}
    settings = overlaid(filed | given, _inline_settings(spec, written))
    for key in settings.keys() - _KEYS:
        raise FactorError(f"{spec if written else origin}: {unknown('setting', key, _KEYS)}")
    label = (found[0].stem if found else name) + (f":{written}" if written else "")
    try:
        agent = TypeAdapter(Agent).validate_python({"name": label, **settings})
    except ValidationError as error:
        raise invalid(spec if written else origin, error) from None
    try:
        strategy = plugins.require("strategies", agent.strategy, strategies, "strategy")
    except FactorError as error:
        raise FactorError(f"{origin}: {error}") from None
    departures = _departures(agent, filed) if is_protocol else ()
    agent = replace(agent, traits=getattr(strategy, "traits", Traits()), departures=departures)
    _check(agent)
    return replace(agent, templates=_templates(agent))


def _split_spec(spec: str) -> tuple[str, str]:
    # A path on Windows has a colon of its own.
    start = spec.lower().find(".toml")
    colon = spec.find(":", max(start, 0))
    return (spec, "") if colon < 0 else (spec[:colon], spec[colon + 1 :])


def _inline_settings(spec: str, written: str) -> dict[str, Any]:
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


def _check(agent: Agent) -> None:
    for key, (least, most) in _RANGES.items():
        value = getattr(agent, key)
        if value is not None and not least <= value <= most:
            raise FactorError(
                f"{agent.name}: `{key}` must be from {least} to {most:,}, not {value}."
            )
    roles = agent.asked_roles
    for role, player in agent.roles.items():
        if role not in roles:
            raise FactorError(f"{agent.name} has no role {role}; it has {', '.join(roles)}.")
        if player == PARSER and role != "split":
            raise FactorError(
                f"{agent.name}: the parser can only split. Give {role} to the oracle."
            )
    if agent.chunk and "split" not in roles:
        raise FactorError(f"{agent.name} does not split problems, so `chunk` would do nothing.")
    if agent.filler_tokens is not None and agent.filler is None:
        raise FactorError(f"{agent.name} has `filler_tokens`, but no `filler`.")
    if agent.filler is not None and "answer" not in map(agent.form_of, roles):
        raise FactorError(f"{agent.name} asks for working, so it has no place for filler.")
    if agent.max_votes is not None and agent.max_votes < agent.votes:
        raise FactorError(f"{agent.name}: `max_votes` must be at least the margin, `votes`.")


def _templates(agent: Agent) -> dict[Form, str]:
    """The templates that will be used, and no others: only those are checked and stored."""
    defaults = _TEMPLATES | ({"answer": "padded.j2"} if agent.filler else {})
    chosen = defaults | agent.templates
    if agent.filler and chosen["answer"] == _TEMPLATES["answer"]:
        chosen["answer"] = defaults["answer"]
    asked = [role for role in agent.asked_roles if agent.roles.get(role) != PARSER]
    return {form: chosen[form] for form in map(agent.form_of, asked)}


def _departures(agent: Agent, filed: Mapping[str, Any]) -> tuple[str, ...]:
    published = TypeAdapter(Agent).validate_python({"name": agent.name, **filed})
    return tuple(
        f"{key} {getattr(agent, key)}, not {getattr(published, key)}"
        for key in sorted(_KEYS)
        if getattr(agent, key) != getattr(published, key)
    )
