"""A program written against a release keeps working, and no stored reply is paid for again."""

import json
from pathlib import Path

import pytest
from release import pins, surface

import factor
from factor.models.base import Host
from factor.models.providers import built_in
from factor.models.spec import parse_address
from factor.records import Model

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text("utf-8"))
PINNED = json.loads(Path(__file__).with_name("pinned.json").read_text("utf-8"))
IN_THE_CHANGELOG = {
    "python_names": [
        "/compare/parameters/strict/default was False, and is True",
        "/judge/parameters/task/default was 'nested', and is None",
    ]
}


def losses(released, now, path=""):
    """What is gone or different. Additions are no loss, unless a caller must supply them."""
    if not (isinstance(released, dict) and isinstance(now, dict)):
        # To take a flag twice, or to do without an argument, accepts all that it did before.
        is_wider = (path.rpartition("/")[2], now) in (("repeats", True), ("required", False))
        return [] if released == now or is_wider else [f"{path} was {released!r}, and is {now!r}"]
    found = [f"{path}/{key} is gone" for key in released if key not in now]
    for key, value in now.items():
        if key in released:
            found += losses(released[key], value, f"{path}/{key}")
        elif isinstance(value, dict) and value.get("required") is True:
            found.append(f"{path}/{key} is new, and required")
    return found


@pytest.mark.slow
@pytest.mark.parametrize("part", surface.PARTS, ids=lambda part: part.__name__)
def test_nothing_released_is_lost(part):
    assert RELEASED[part.__name__]
    found = losses(RELEASED[part.__name__], json.loads(json.dumps(part())))
    assert found == IN_THE_CHANGELOG.get(part.__name__, [])


@pytest.mark.slow
@pytest.mark.parametrize("case", PINNED)
def test_each_strategy_keeps_its_cache_keys_and_verdicts(case):
    assert PINNED[case]["keys"]
    assert pins.pinned(*case.split()) == PINNED[case]


def test_a_loss_would_be_seen():
    released = {"f": {"a": {"place": 0}, "b": {}}}
    assert losses(released, {"f": {"a": {"place": 1}, "c": {"required": True}, "d": {}}}) == [
        "/f/b is gone",
        "/f/a/place was 0, and is 1",
        "/f/c is new, and required",
    ]


@pytest.mark.parametrize(
    ("model", "identity"),
    [
        (
            Model("openai/gpt"),
            {
                "label": "openai/gpt",
                "provider": "openai",
                "name": "gpt",
                "endpoint": "https://api.openai.com/v1",
            },
        ),
        (
            Model("openrouter/a/b", reasoning_effort="low", extra={"top_k": 1}),
            {
                "label": "openrouter/a/b",
                "provider": "openrouter",
                "name": "a/b",
                "endpoint": "https://openrouter.ai/api/v1",
                "effort": "low",
                "extra": {"top_k": 1},
            },
        ),
        (
            Model("vllm/a/b@http://127.0.0.1:8000", format="completion"),
            {
                "label": "vllm/a/b",
                "provider": "vllm",
                "name": "a/b",
                "endpoint": "http://127.0.0.1:8000/v1",
                "format": "completion",
            },
        ),
    ],
)
def test_a_served_model_keeps_its_part_of_the_cache_key(model, identity):
    address = parse_address(model)
    backend = built_in(address.provider)(address, model, Host(None, {}, print))
    assert backend.identity() == identity


def test_a_plugin_may_not_take_a_name_that_would_mean_something_else():
    with pytest.raises(factor.FactorError, match="'self-critique' is built in"):
        factor.register_strategy("self-critique", print)
    with pytest.raises(factor.FactorError, match="'questions' is built in"):
        factor.register_task("questions", factor.Task)
