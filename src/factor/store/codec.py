"""Records as JSON, and back, through pydantic. A record may gain fields that have a default."""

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

# Unlike pydantic's own, this takes half of a surrogate pair, which a file's name may hold.
to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


_PLAN, _SCORE, _ATTEMPT = TypeAdapter(Plan), TypeAdapter(Score), TypeAdapter(Attempt)
_TRAFFIC = TypeAdapter(tuple[Traffic, ...])


def encode_plan(plan: Plan) -> str:
    """With its defaults: they may change, and a stored run's settings may not."""
    data = _PLAN.dump_python(plan, warnings=False)
    data["casting"] = data.pop("role_models")
    return to_json(data)


def decode_plan(text: str) -> Plan:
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
    return to_json(_TRAFFIC.dump_python(traffic, exclude_defaults=True))


def decode_traffic(text: str) -> tuple[Traffic, ...]:
    return _TRAFFIC.validate_python(json.loads(text))


def encode_score(score: Score) -> str:
    data = _SCORE.dump_python(score, exclude=_SCORE_COLUMNS, exclude_defaults=True)
    return to_json(data.pop("measures") | data)


def decode_score(columns: dict[str, Any], text: str) -> Score:
    data = json.loads(text)
    measures = {key: value for key, value in data.items() if key not in _SCORE_FIELDS}
    return _SCORE.validate_python(data | columns | {"measures": measures})


def encode_attempt(attempt: Attempt) -> str:
    attempt = _with_texts(attempt, with_marks, attempt.problem.documents)
    options: dict[str, Any] = {"exclude": _ATTEMPT_COLUMNS, "exclude_defaults": True}
    try:
        return _ATTEMPT.dump_json(attempt, **options).decode()  # a third of the time of `to_json`
    except ValueError:
        return to_json(_ATTEMPT.dump_python(attempt, **options))


def decode_attempt(problem: Problem, columns: dict[str, Any], text: str) -> Attempt:
    attempt = _ATTEMPT.validate_python(json.loads(text) | columns | {"problem": problem})
    # Format 3 marked a question together with its documents, as one text.
    marked = (*problem.documents, problem.text) if len(problem.text) >= LEAST_DOCUMENT else ()
    return _with_texts(attempt, without_marks, tuple(dict.fromkeys(marked or problem.documents)))


def _with_texts(
    attempt: Attempt, change: Callable[[str, Iterable[str]], str], documents: tuple[str, ...]
) -> Attempt:
    """For the fields of its nodes that may quote the problem."""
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
