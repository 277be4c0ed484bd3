"""Builds models from command-line flags and a config file, with the flags taking precedence.

A setting in the config file applies only to the model or server that it was written for.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from factor.errors import FactorError
from factor.models.spec import parse_address
from factor.options.declared import RoleSettings
from factor.options.model_settings import (
    SETTINGS,
    labels_of,
    role_settings_in,
    scoped,
    values_for,
    with_values,
)
from factor.options.models import ChosenModels, model_specs, with_base_urls
from factor.records import Model

MODEL_FLAGS = ("model", "base_url", *SETTINGS, "batch")
_OF_THE_SERVER = ("api_key_env", "concurrency", "timeout")


def models_of(given: Mapping[str, Any], filed: Mapping[str, Any] | None = None) -> ChosenModels:
    """Return the models that the command-line flags in `given` describe, with their settings.

    `filed` holds the same flags from a config file, which have lower precedence.
    """
    filed = filed or {}
    models = model_specs(given.get("model") or filed.get("model"))
    originals = _filed_models(filed, models)
    models = _served(models, given.get("base_url") or (), filed.get("base_url", ()), originals)
    if not filed.keys() & {"model", "base_url"}:  # then there is nothing for a flag to replace
        originals = models
    filed_labels = labels_of([*originals, *models])
    for index, model in enumerate(models):
        for name in SETTINGS:
            typed = given.get(name) or ()
            kept = _not_replaced(name, filed.get(name, ()), typed, filed_labels)
            values = _inherited(model, name, kept, originals, filed_labels)
            values += values_for(model, name, typed, models)
            models[index] = with_values(models[index], name, values)
    can_batch = [parse_address(each).provider == "openai" for each in models]
    wants_batch = [
        given.get("batch") or (filed.get("batch") and _originals_of(each, originals))
        for each in models
    ]
    batches = [bool(wants and can) for wants, can in zip(wants_batch, can_batch, strict=True)]
    if any(wants_batch) and not any(batches):
        raise FactorError("--batch needs an openai/ model.")
    chosen = ChosenModels(replace(e, batch=b) for e, b in zip(models, batches, strict=True))
    chosen.role_settings = role_settings_in(given, labels_of(models))
    return chosen


def filed_role_settings(filed: Mapping[str, Any], models: Sequence[Model]) -> RoleSettings:
    """Return a config file's settings for helper models, by model label.

    A helper is not evaluated itself, but does part of an agent's work, such as splitting problems.
    `filed` holds the file's model flags. The result is empty if any of the evaluated `models` is
    not on one of the file's servers, since a helper may have moved with it.
    """
    originals = _filed_models(filed, models) if filed.keys() & {"model", "base_url"} else models
    if not all(any(_is_on_server_of(model, each) for each in originals) for model in models):
        return {}
    return role_settings_in(filed, labels_of([*originals, *models]))


def _filed_models(filed: Mapping[str, Any], chosen: Sequence[Model]) -> list[Model]:
    """Return the models that the config file's settings were written for, with the file's URLs.

    If the file (`filed`) names no model, they are the `chosen` models that have no URL in their
    spec.
    """
    if "model" in filed:
        models = model_specs(filed["model"])
    else:
        models = [Model(each.spec) for each in chosen if not parse_address(Model(each.spec)).urls]
    return _with_urls(models, filed.get("base_url", ())) if models else []


def _with_urls(models: list[Model], texts: Sequence[str]) -> list[Model]:
    """Return the models with the `--base-url` values in `texts` applied.

    `LABEL=URL` applies to one model, and a plain URL to the models that have none.
    """
    labels = labels_of(models)
    urls = [scoped("base_url", text, labels) for text in texts]
    models = [
        replace(model, base_urls=tuple(url for scope, url in urls if scope == label))
        for label, model in zip(labels, models, strict=True)
    ]
    return with_base_urls(models, [url for scope, url in urls if scope is None])


def _served(
    models: list[Model], typed: Sequence[str], filed: Sequence[str], originals: list[Model]
) -> list[Model]:
    """Return the models with their server URLs, from the flags (`typed`) or the config (`filed`).

    `originals` are the config file's own models. A URL from the file is used only for models of the
    provider that it was written for.
    """
    labels = labels_of([*originals, *models])
    urls = [scoped("base_url", e, labels) for e in _not_replaced("base_url", filed, typed, labels)]
    served = []
    for model in _with_urls(models, typed):
        address = parse_address(model)
        alike = [e for e in originals if parse_address(e).provider == address.provider]
        known = {url for each in alike for url in each.base_urls}
        own = [url for scope, url in urls if scope == address.label and url in known]
        shared = [url for scope, url in urls if scope is None and url in known]
        served.append(model if address.urls else replace(model, base_urls=tuple(own or shared)))
    return served


def _not_replaced(
    name: str, filed: Sequence[str], typed: Sequence[str], labels: Sequence[str]
) -> list[str]:
    """Return the config file's values for a setting that no command-line value overrides.

    `filed` is from the file, and `typed` from the flags. A plain flag value overrides the file's
    values for all models, and `LABEL=VALUE` overrides only the value with that label.
    """
    scopes = {scoped(name, text, labels)[0] for text in typed}
    if None in scopes:
        return []
    return [text for text in filed if scoped(name, text, labels)[0] not in scopes]


def _inherited(
    model: Model, name: str, filed: Sequence[str], originals: list[Model], labels: list[str]
) -> list[str]:
    """Return the config file's values (`filed`) of the setting `name` that apply to this model.

    `originals` are the file's own models. Most settings apply only to the same model on the same
    server. The API key, concurrency and timeout apply to any model on the same server.
    """
    same = _originals_of(model, originals)
    for original in same:
        if parse_address(original).label == parse_address(model).label:
            return values_for(original, name, filed, originals, labels)
    if name in _OF_THE_SERVER:
        same = [each for each in originals if _is_on_server_of(model, each)]
    shared = [text for text in filed if scoped(name, text, labels)[0] is None]
    return values_for(same[0], name, shared, originals, labels) if same else []


def _originals_of(model: Model, originals: Sequence[Model]) -> list[Model]:
    """Return those of `originals` that are the same model on the same server, under any label."""
    name = parse_address(model).name
    return [e for e in originals if parse_address(e).name == name and _is_on_server_of(model, e)]


def _is_on_server_of(model: Model, other: Model) -> bool:
    """Return whether `model` has the same provider as `other`, and only URLs that `other` has.

    A model with no URL matches only another with no URL.
    """
    own, theirs = parse_address(model), parse_address(other)
    is_among = set(own.urls) <= set(theirs.urls) if own.urls else not theirs.urls
    return own.provider == theirs.provider and is_among
