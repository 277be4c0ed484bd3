"""Parses model settings from flags: `VALUE` applies to every model, and `LABEL=VALUE` to one."""

import json
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from factor.errors import FactorError
from factor.models.spec import parse_address
from factor.options.declared import RoleSettings
from factor.records import Model
from factor.text import flag_of


def _price(text: str) -> tuple[float, float]:
    """Parse "IN,OUT" as the dollar prices per million input and output tokens."""
    price_in, price_out = map(float, text.replace("$", "").split(","))
    return price_in, price_out


def _format(text: str) -> str:
    """Return a `--format` value unchanged, or raise ValueError unless it is chat or completion."""
    if text not in ("chat", "completion"):
        raise ValueError(text)
    return text


def _extra(text: str) -> dict[str, Any]:
    """Parse an `--extra` value, `KEY=JSON` or a JSON object, into fields to add to a request.

    A value after `=` that is not valid JSON is kept as a string.
    """
    if text.lstrip().startswith("{"):
        return dict(json.loads(text))
    key, value = text.split("=", 1)
    try:
        return {key: json.loads(value)}
    except ValueError:
        return {key: value}


# For each field of Model: the function that parses its value, its metavar, and its help text.
SETTINGS: dict[str, tuple[Callable[[str], Any], str, str]] = {
    "api_key_env": (str, "NAME", "The environment variable that holds the server's key."),
    "format": (_format, "chat|completion", "Default: completion for hf/, chat for servers."),
    "concurrency": (int, "N", "The most calls in flight."),
    "reasoning_effort": (str, "LEVEL", "How hard a reasoning model thinks: low, high, ..."),
    "extra": (_extra, "KEY=JSON", "A field to add to every request; or a JSON object of them."),
    "price": (_price, "IN,OUT", "Dollars per million tokens in, and out."),
    "context": (int, "TOKENS", "The context length, where the server does not say."),
    "timeout": (float, "SECONDS", "How long to wait for one reply."),
    "vllm_args": (lambda text: tuple(shlex.split(text)), "ARGS", "Passed on to `vllm serve`."),
    "dtype": (str, "NAME", "For hf/: float32, bfloat16 or float16."),
    "device": (str, "NAME", "For hf/: cpu, cuda, cuda:1, mps."),
    "revision": (str, "REF", "For hf/: a branch, tag or commit."),
}
_ADDING = ("extra", "vllm_args")  # each value adds to the others, and may hold a = of its own


def values_for(
    model: Model, name: str, texts: Sequence[str], models: list[Model], labels: Sequence[str] = ()
) -> list[str]:
    """Return the values of a repeatable flag, such as `--price`, that apply to this model.

    `name` is the setting, and each of `texts` is `VALUE` for all `models`, or `LABEL=VALUE` for
    one. The values with this model's label come last, so that they take precedence.
    """
    address = parse_address(model)
    values = [scoped(name, text, labels or labels_of(models)) for text in texts]
    _require_one_value(name, values)
    # A key that is meant for the user's own server must not go to a hosted one too.
    is_other_host = not address.urls and any(parse_address(each).urls for each in models)
    scopes = [address.label] if name == "api_key_env" and is_other_host else [None, address.label]
    return [text for wanted in scopes for scope, text in values if scope == wanted]


def role_settings_in(flags: Mapping[str, Any], labels: Sequence[str]) -> RoleSettings:
    """Return the `LABEL=VALUE` model settings whose label is not in `labels`, grouped by label.

    Such a label may name a helper model that does part of an agent's work, such as splitting
    problems. That cannot be checked until the agents are loaded.
    """
    settings: dict[str, dict[str, Any]] = {}
    for name in SETTINGS:
        for scope, text in (scoped(name, text, labels) for text in flags.get(name) or ()):
            if scope is not None and scope not in labels:
                settings.setdefault(scope, {})[name] = _read(name, text)
    return settings


def _require_one_value(name: str, values: Sequence[tuple[str | None, str]]) -> None:
    """Raise FactorError if a setting is given two different values for the same label.

    Each item of `values` is a label, or None for all models, and the value's text.
    """
    seen: dict[tuple[str | None, str], Any] = {}
    if name != "vllm_args":
        for scope, text in values:
            value = _read(name, text)
            for key, part in value.items() if name == "extra" else [("", value)]:
                if seen.setdefault((scope, key), part) != part:
                    what = " ".join(filter(None, (flag_of(name), key, scope and f"for {scope}")))
                    raise FactorError(
                        f"{what} is given twice, with different values. Give one; or to compare "
                        f"them, give each --model a label, and write {flag_of(name)} LABEL=VALUE."
                    )


def labels_of(models: Sequence[Model]) -> list[str]:
    """Return each model's label, the short name that identifies it in flags and results."""
    return [parse_address(each).label for each in models]


def scoped(name: str, text: str, labels: Collection[str]) -> tuple[str | None, str]:
    """Split text such as "small=cuda:1" into a model's label and its value for the setting `name`.

    The label is None if the text has none. `labels` are the labels of the known models.
    """
    label, equals, value = text.partition("=")
    # An unknown label may name a role's model. But an API key pasted by mistake may end in "=".
    may_be_a_roles = name in SETTINGS and name not in _ADDING and value.strip("=")
    return (label, value) if equals and (label in labels or may_be_a_roles) else (None, text)


def _read(name: str, text: str) -> Any:
    """Parse the text of the model setting `name`, or raise FactorError with the expected form."""
    read, metavar, _ = SETTINGS[name]
    try:
        return read(text)
    except ValueError:
        shown = "" if name in _ADDING else f" {text!r}"  # these values may hold an API key
        raise FactorError(
            f"Cannot read {flag_of(name)}{shown}. Write {metavar}, or "
            f"LABEL={metavar} with the label of one of the models."
        ) from None


def with_values(model: Model, name: str, texts: Sequence[str]) -> Model:
    """Return a copy of the model with the setting `name` parsed from `texts`.

    The last value wins, except for `extra` and `vllm_args`, whose values accumulate.
    """
    for text in texts:
        value = _read(name, text)
        if name == "extra":
            value = model.extra | value
        elif name == "vllm_args":
            value = model.vllm_args + value
        model = replace(model, **{name: value})
    return model
