"""Parses `--sweep`, and makes a variant of each agent for each combination of swept values.

If a model setting is swept, each agent variant calls a matching variant of the model. If the task's
`distractors` or `position` is swept, each variant gets the problems worded with its values.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

from factor.catalog.agents import SETTINGS, IdleSetting, require_setting_in_range
from factor.errors import FactorError, excerpt, unknown
from factor.options.model_settings import with_values
from factor.options.values import as_list, read_numbers
from factor.records import MODEL_KEYS, TELLING_KEYS, Agent, Model, is_model_key, sweep_text
from factor.text import flag_of

Sweep = dict[str, list[Any]]

_AGENT_KEYS = SETTINGS - {"description", "strategy", "templates", "roles", "options"}
_KEYS = {*_AGENT_KEYS, *MODEL_KEYS, *TELLING_KEYS}
_OWN_FLAGS = ("depth", "seed", "shot_seed", "model", "agent")
_MOST_VALUES, _MOST_COMBINATIONS = 100, 1_000
_FORM = "Write KEY=A,B, as in temperature=0,0.5,1."


def read_sweep(given: Any) -> Sweep:
    """Parse a sweep from `KEY=A,B` strings or a mapping, and return the values of each key."""
    if isinstance(given, Mapping):
        pairs = [
            pair
            for key, values in given.items()
            for pair in (
                [(f"{key}.{name}", own) for name, own in values.items()]
                if isinstance(values, Mapping)
                else [(str(key), values)]
            )
        ]
    else:
        pairs = [_pair(text) for text in as_list(given)]
    sweep: Sweep = {}
    for written, values in pairs:
        key = _key(written.strip())
        if key in sweep:
            raise FactorError(f"{key} is swept twice. Give all its values at once.")
        sweep[key] = _values(key, values)
    if (count := prod(map(len, sweep.values()))) > _MOST_COMBINATIONS:
        raise FactorError(
            f"A sweep has at most {_MOST_COMBINATIONS:,} combinations of values, not {count:,}."
        )
    return sweep


def sweep_of(options: Mapping[str, Any]) -> Sweep:
    """Return a copy of the `sweep` option, which maps each setting to the values to try, or {}.

    The options must already have been normalised by `validation.checked`.
    """
    return dict(options.get("sweep") or {})


def _pair(text: Any) -> tuple[str, str]:
    """Split a `KEY=A,B` string into its key and the text of its values."""
    key, equals, values = str(text).partition("=")
    if not equals or not isinstance(text, str):
        raise FactorError(f"Cannot read --sweep {excerpt(repr(text))}. {_FORM}")
    return key, values


def _key(written: str) -> str:
    """Normalise the name of a setting in `--sweep`, as from "--top-p" to "top_p".

    Raises FactorError if it is not a setting that can be swept.
    """
    if re.fullmatch(r"extra\.[\w-]+", written):
        return written
    key = written.lstrip("-").replace("-", "_")
    if key in _OWN_FLAGS:
        raise FactorError(f"{flag_of(key)} takes several values itself, so it needs no --sweep.")
    if key not in _KEYS:
        raise unknown("key to sweep", excerpt(written), {*_KEYS, "extra.FIELD"})
    return key


def _values(key: str, given: Any) -> list[Any]:
    """Parse and validate the values to sweep for a key, and return them without duplicates.

    They are sorted if they are all numbers.
    """
    listed = list(given[: _MOST_VALUES + 1]) if isinstance(given, range) else as_list(given)
    values = [
        value
        for each in listed
        for piece in (each.split(",") if isinstance(each, str) else [each])
        for value in _read(key, piece)
    ]
    if not values or not all(isinstance(v, str | int | float) and v != "" for v in values):
        raise FactorError(f"Cannot read the values of {key} to sweep. {_FORM}")
    values = list(dict.fromkeys(values))
    if len(values) > _MOST_VALUES:
        raise FactorError(
            f"A sweep takes at most {_MOST_VALUES:,} values of {flag_of(key)}, not {len(values):,}."
        )
    if any(isinstance(value, str) for value in values):
        return values
    for value in values:
        require_setting_in_range(key, value, flag_of(key))
    return sorted(values)


def _read(key: str, piece: Any) -> list[Any]:
    """Parse one comma-separated item of a sweep into a list of values; "2-6" gives several.

    Values of model settings stay as text.
    """
    if key in MODEL_KEYS:
        return [str(piece).strip()]
    if not isinstance(piece, str):
        return [piece]
    if re.fullmatch(r"\s*\d+\s*[-–]\s*\d+\s*", piece):
        return read_numbers(piece, flag_of(key))
    with suppress(ValueError):
        return [json.loads(re.sub(r"^\s*\.", "0.", piece.lower()))]
    return [piece.strip()]


def variants_of(load: Callable[[Mapping[str, Any]], Agent], sweep: Sweep) -> list[Agent]:
    """Return a named variant of an agent for each combination of the sweep's values.

    `load` builds the agent with some settings changed. A key is left out of this agent's sweep if
    the agent has no use for it, or if the agent's spec sets it.
    """
    keys = [key for key in sweep if key not in _AGENT_KEYS or _is_affected_by(load, key, sweep)]
    variants = []
    for values in product(*(sweep[key] for key in keys)):
        swept = dict(zip(keys, values, strict=True))
        own = {key: value for key, value in swept.items() if key in _AGENT_KEYS}
        agent = load(own)
        if swept:
            name = f"{agent.name}{',' if ':' in agent.name else ':'}{sweep_text(swept)}"
            swept |= {key: getattr(agent, key) for key in own}
            agent = replace(agent, name=name, swept_from=agent.name, swept=swept)
        variants.append(agent)
    return variants


def _is_affected_by(load: Callable[[Mapping[str, Any]], Agent], key: str, sweep: Sweep) -> bool:
    """Return whether sweeping the setting `key` over its values has an effect on an agent.

    It does if the agent uses that setting, and ends up with a different value each time. `load`
    builds the agent with some settings changed.
    """
    others = {"filler": sweep["filler"][0]} if "filler" in sweep else {}
    try:
        found = {getattr(load(others | {key: value}), key) for value in sweep[key]}
    except IdleSetting:
        return False
    return len(found) == len(sweep[key])


def require_swept(agents: Sequence[Agent], sweep: Sweep) -> None:
    """Raise FactorError if a setting in the parameter sweep has no effect on any of the agents."""
    for key in sweep:
        if not any(key in agent.swept for agent in agents):
            raise FactorError(
                f"A sweep of {key} would do nothing: each agent sets it itself, or has no use "
                "for it. Name another --agent."
            )


def model_variants(tested: Mapping[str, Model], agents: Sequence[Agent]) -> dict[str, Model]:
    """Return a copy of each evaluated model for each swept value of its settings, by label.

    The agents carry the values, such as a reasoning effort. Each copy keeps the spec of its
    original model, so it shares cached replies with a separate run that has the same settings.
    """
    variants = {}
    for (label, model), agent in product(tested.items(), agents):
        for key, value in agent.swept.items():
            name, dot, field = key.partition(".")
            if is_model_key(key):
                text = f"{field}={json.dumps(value)}" if dot else value
                model = variants[agent.variant_of(label)] = with_values(model, name, [text])
    return variants
