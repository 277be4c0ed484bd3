"""This module finds the settings and templates in which compared systems differ."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from difflib import unified_diff
from typing import Any

from factor.records import EACH, digest
from factor.results.systems import System

_NOT_SETTINGS = ("name", "description", "departures", "templates", "traits", "swept_from", "swept")
# A task's value tables, wordings and examples, which a hash tells apart well enough.
_BULKY = ("operators", "sentences", "settings", "names", "states", "qualifiers", "examples")


def differences(systems: Sequence[System]) -> dict[str, dict[str, Any]]:
    """Return the settings that differ between the compared systems (model and agent pairs).

    The result is {setting: {system name: value}}.
    """
    settings = {each.name: _settings(each) for each in systems}
    names = dict.fromkeys(name for each in settings.values() for name in each)
    # The prompt settings of imported replies are unknown, so they do not count as differences.
    unknown = {each.name for each in systems if each.agent.is_imported}
    values = {
        name: {
            system: own.get(name)
            for system, own in settings.items()
            if name in own or system not in unknown
        }
        for name in names
    }
    return {name: each for name, each in values.items() if len(set(map(repr, each.values()))) > 1}


def template_diffs(pairs: Iterable[tuple[System, System]]) -> list[str]:
    """Return the lines of a unified diff of each prompt template that differs between two runs."""
    lines: list[str] = []
    for old, new in {(a.run.id, b.run.id): (a.run, b.run) for a, b in pairs}.values():
        for name in sorted(old.plan.templates.keys() & new.plan.templates.keys()):
            before, after = (each.plan.templates[name].split("\n") for each in (old, new))
            places = (f"{name} in run {each.plan.name or each.id}" for each in (old, new))
            lines += unified_diff(before, after, next(places), next(places), n=1, lineterm="")
    return lines


def _settings(system: System) -> dict[str, Any]:
    """Return every setting behind one model and agent's results, as a flat dict.

    It covers the task, the agent, the templates, the model and the server.
    """
    run, agent = system.run, system.agent
    plan = run.plan
    attempts = plan.attempts_by_depth(system.model, agent.name)
    settings: dict[str, Any] = {
        "task": plan.task,
        **_dotted("task.", plan.task_settings),
        "problems": ", ".join(
            f"{n // plan.tries} at {plan.depth_name(d)}".removesuffix(" at ")
            for d, n in attempts.items()
        ),
        "source": plan.source,
        "split": plan.split,
        "model": system.model,
        "agent": agent.plain_name,
        "prompts": "not known" if agent.is_imported else "stored",
        "factor": run.version,
    }
    if agent.is_imported:
        return settings
    label = agent.variant_of(system.model)
    planned = next(each for each in plan.models if each.label == label)
    own = {key: value for key, value in asdict(agent).items() if key not in _NOT_SETTINGS}
    # Identify a template by a hash of its text, since an edited file keeps its name.
    texts = {name: f"{name} #{digest(text)[:6]}" for name, text in plan.templates.items()}
    main = {name for each in plan.agents for name in each.templates.values()}
    templates = {str(form): texts.get(name) for form, name in agent.templates.items()}
    templates["included"] = ", ".join(
        text for name, text in sorted(texts.items()) if name not in main
    )
    return settings | {
        "seed": plan.seeds if plan.problems_by_seed else plan.seed,
        "shot_seeds": EACH if plan.shots_per_problem else plan.example_seeds,
        "repeats": plan.repeats,
        **_dotted("", own | {"filler_in": system.total.filler_in or agent.filler_in}),
        **{f"task.{key}": value for key, value in agent.telling.items()},
        **_dotted("template.", templates),
        **_dotted("model.", asdict(planned.model) | planned.identity),
        **_dotted("server.", run.served.get(label, {})),
    }


def _dotted(prefix: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Flatten nested settings into one dict, with dotted keys that begin with `prefix`.

    Bulky task settings are replaced by a short hash. Descriptions, labels, specs and the
    fingerprints of users' match rules and families are left out.
    """
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if key in _BULKY and prefix == "task.":
            flat[prefix + key] = f"#{digest(value)[:6]}"
        elif isinstance(value, dict):
            flat |= _dotted(f"{prefix}{key}.", value)
        elif key not in ("description", "label", "spec", "match_code", "family_code"):
            flat[prefix + key] = (list(value) or None) if isinstance(value, tuple) else value
    return flat


def setting_text(value: Any) -> str:
    """Return a setting's value for display: a string as it is, "unset" if absent, or else JSON."""
    if value is None or isinstance(value, str):
        return value or "unset"
    return json.dumps(value, ensure_ascii=False)
