"""This module converts records to and from JSON, through pydantic.

A record may gain new fields, as long as they have defaults.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from typing import Any

from pydantic import TypeAdapter

from factor.records import IMPORTED, Attempt, Model, Plan, Problem, Score, Traffic, Traits
from factor.records.problems import LEAST_DOCUMENT
from factor.store.documents import with_marks, without_marks

# These are columns of their own, and so are left out of the JSON.
_KEY = {"problem", "position", "model", "agent", "shot_seed", "repeat"}
_ATTEMPT_COLUMNS = _KEY | {"answer", "predicted", "outcome"}
_SCORE_COLUMNS = _KEY | {"depth", "outcome", "predicted"}
_SCORE_FIELDS = {each.name for each in fields(Score)}

# The first release stored no traits. These are those of the strategies that it came with.
_FIRST_TRAITS = {
    "single": Traits(("answer",), shows_working=False, continues=True),
    "stepwise": Traits(("step",), continues=True, needs_parser=True),
    "controller": Traits(
        ("split", "answer", "combine"), builds_tree=True, recurses=True, needs_parser=True
    ),
    "recorded": IMPORTED,
}

# Unlike pydantic's encoder, this one accepts a lone surrogate, which a file's name may contain.
to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


_PLAN, _SCORE, _ATTEMPT = TypeAdapter(Plan), TypeAdapter(Score), TypeAdapter(Attempt)
_TRAFFIC = TypeAdapter(tuple[Traffic, ...])


def encode_plan(plan: Plan) -> str:
    """Return a plan as JSON, including the fields that have their default values.

    Defaults may change between versions, but a stored run's settings must not.
    """
    data = _PLAN.dump_python(plan, warnings=False)
    data["casting"] = data.pop("role_models")
    return to_json(data)


def decode_plan(text: str) -> Plan:
    """Parse a stored plan from JSON, filling in the fields that older versions did not store."""
    data = json.loads(text)
    data["role_models"] = data.pop("casting", {})
    for agent in data["agents"]:
        agent.setdefault("traits", _FIRST_TRAITS.get(agent["strategy"], Traits()))
        if agent.get("swept_from") and "swept" not in agent:  # format 2 could sweep only k
            agent["swept"] = {"k": agent["k"]}
            ks = data.setdefault("sweep", {}).get("k", [])
            data["sweep"]["k"] = sorted({*ks, agent["k"]})
    # A seed and a model's settings are stored as a Python caller gave them, of whatever type, and
    # must come back so.
    for each in data["models"]:
        given = each["model"].items()
        settings: dict[str, Any] = {k: tuple(v) if type(v) is list else v for k, v in given}
        each["model"] = Model(**settings)
    seed = data.pop("seed")
    return replace(_PLAN.validate_python(data), seed=seed)


def encode_traffic(traffic: tuple[Traffic, ...]) -> str:
    """Return a run's request counts and costs as JSON, omitting default values."""
    return to_json(_TRAFFIC.dump_python(traffic, exclude_defaults=True))


def decode_traffic(text: str) -> tuple[Traffic, ...]:
    """Parse a run's request counts and costs from JSON."""
    return _TRAFFIC.validate_python(json.loads(text))


def encode_score(score: Score) -> str:
    """Return a score as flat JSON, omitting defaults and the fields that have their own columns."""
    data = _SCORE.dump_python(score, exclude=_SCORE_COLUMNS, exclude_defaults=True)
    return to_json(data.pop("measures") | data)


def decode_score(columns: dict[str, Any], text: str) -> Score:
    """Rebuild a `Score` from its database columns and the JSON `text` of its other fields."""
    data = json.loads(text)
    measures = {key: value for key, value in data.items() if key not in _SCORE_FIELDS}
    return _SCORE.validate_python(data | columns | {"measures": measures})


def encode_attempt(attempt: Attempt) -> str:
    """Return an attempt as JSON, omitting defaults and the fields that have their own columns.

    Where it quotes one of the problem's long texts, a short placeholder is stored instead.
    """
    attempt = _with_texts(attempt, with_marks, attempt.problem.documents)
    options: dict[str, Any] = {"exclude": _ATTEMPT_COLUMNS, "exclude_defaults": True}
    try:
        return _ATTEMPT.dump_json(attempt, **options).decode()  # a third of the time of `to_json`
    except ValueError:
        return to_json(_ATTEMPT.dump_python(attempt, **options))


def decode_attempt(problem: Problem, columns: dict[str, Any], text: str) -> Attempt:
    """Rebuild an `Attempt` from its problem, its database columns and its JSON `text`.

    Placeholders for long texts are replaced by the texts themselves.
    """
    attempt = _ATTEMPT.validate_python(json.loads(text) | columns | {"problem": problem})
    # Format 3 marked a question together with its documents, as one text.
    marked = (*problem.documents, problem.text) if len(problem.text) >= LEAST_DOCUMENT else ()
    return _with_texts(attempt, without_marks, tuple(dict.fromkeys(marked or problem.documents)))


def _with_texts(
    attempt: Attempt, change: Callable[[str, Iterable[str]], str], documents: tuple[str, ...]
) -> Attempt:
    """Return a copy of the attempt with `change` applied to the texts of its recorded model calls.

    These are the texts that may quote the problem. `change(text, documents)` either replaces long
    documents by short placeholders for storage, or restores them.
    """
    if not documents:
        return attempt
    nodes = [
        replace(
            node,
            question=node.question and change(node.question, documents),
            text=node.text and change(node.text, documents),
            about=node.about and change(node.about, documents),
        )
        for node in attempt.nodes
    ]
    return replace(attempt, nodes=tuple(nodes))
