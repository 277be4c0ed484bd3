"""Records as JSON, and back. Defaults are left out, so a record may gain fields that have one."""

import json
from dataclasses import MISSING, fields
from functools import cache
from typing import Any

from factor.records import (
    Agent,
    Attempt,
    Model,
    Node,
    Plan,
    PlannedModel,
    Problem,
    Score,
    Step,
    Usage,
    Working,
)

_KEYED_ELSEWHERE = ("problem", "position", "model", "agent", "shot_seed", "repeat")
_COLUMNS = (*_KEYED_ELSEWHERE, "answer", "predicted", "outcome")


@cache
def _stored_fields(kind: type) -> list[tuple[str, Any]]:
    skipped = {Attempt: _COLUMNS, Score: (*_KEYED_ELSEWHERE, "depth", "outcome")}.get(kind, ())
    # Settings are written in full: their defaults may change, and a stored run's may not.
    in_full = kind in (Plan, PlannedModel, Agent, Model)
    return [
        (each.name, MISSING if in_full else each.default)
        for each in fields(kind)
        if each.name not in skipped
    ]


def _as_dict(record: Any) -> dict[str, Any]:
    return {
        name: value
        for name, default in _stored_fields(type(record))  # type: ignore[arg-type]
        if (value := getattr(record, name)) != default
    }


encode = json.JSONEncoder(default=_as_dict, separators=(",", ":"), check_circular=False).encode


def _build(kind: Any, data: dict[str, Any], **given: Any) -> Any:
    plain = {name: tuple(each) if type(each) is list else each for name, each in data.items()}
    return kind(**plain | given)


def decode_plan(text: str) -> Plan:
    data = json.loads(text)
    if data.get("planned") is not None:
        data["planned"] = {side: _by_depth(each) for side, each in data["planned"].items()}
    plan: Plan = _build(
        Plan,
        data,
        models=tuple(
            _build(PlannedModel, each, model=_build(Model, each["model"]))
            for each in data["models"]
        ),
        agents=tuple(_build(Agent, each) for each in data["agents"]),
        counts=_by_depth(data["counts"]),
        baselines=_by_depth(data["baselines"]),
    )
    return plan


def _by_depth(data: dict[str, Any]) -> dict[int, Any]:
    return {int(depth): value for depth, value in data.items()}


def decode_score(row: tuple[Any, ...]) -> Score:
    position, problem, depth, model, agent, shot_seed, repeat, outcome, text = row
    data = json.loads(text)
    data["usage"] = Usage(**data["usage"])
    data["flags"] = tuple(data["flags"])
    data["call_errors"] = _call_errors(data)
    return Score(position, problem, depth, model, agent, shot_seed, repeat, outcome, **data)


def decode_attempt(problem: Problem, columns: dict[str, Any], text: str) -> Attempt:
    data = json.loads(text)
    attempt: Attempt = _build(
        Attempt,
        data | columns,
        problem=problem,
        nodes=tuple(_build(Node, each, steps=_steps(each)) for each in data.get("nodes", ())),
        usage=Usage(**data["usage"]),
        working=_working(data.get("working")),
        thinking=_working(data.get("thinking")),
        call_errors=_call_errors(data),
    )
    return attempt


def _working(data: dict[str, Any] | None) -> Working | None:
    return _build(Working, data, steps=_steps(data)) if data else None


def _steps(data: dict[str, Any]) -> tuple[Step, ...]:
    return tuple(_build(Step, each) for each in data.get("steps", ()))


def _call_errors(data: dict[str, Any]) -> dict[str, Any] | None:
    errors = data.get("call_errors")
    return errors and {role: tuple(counts) for role, counts in errors.items()}
