"""Reads the models that a run's options name."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

from factor.errors import FactorError, unknown
from factor.models.spec import DEFAULT_MODEL, parse_address
from factor.options.declared import AgentOptions, RoleSettings
from factor.options.values import as_list
from factor.records import Model


class ChosenModels(list[Model]):
    """A list of the models that flags describe, plus settings for models that only play a role."""

    role_settings: RoleSettings


def model_specs(given: str | Model | Sequence[str | Model] | None) -> list[Model]:
    """Return the `model` option as a list of `Model` objects.

    If none is given, use the environment variable FACTOR_MODEL, or else the default model.
    """
    chosen: list[str | Model] = as_list(given) or [os.environ.get("FACTOR_MODEL") or DEFAULT_MODEL]
    return [Model(each) if isinstance(each, str) else each for each in chosen]


def with_base_urls(models: list[Model], urls: Sequence[str]) -> list[Model]:
    """Return the models, with `urls` given to each that has no URL of its own.

    Raise FactorError if no model needs the URLs, or if models of several providers do.
    """
    if not urls:
        return models
    without_url = [each for each in models if not parse_address(each).urls]
    providers = sorted({parse_address(each).provider for each in without_url})
    if len(providers) != 1:
        cause = f"it would serve {' and '.join(providers)}" if providers else "no model needs it"
        raise FactorError(
            f"Cannot use --base-url: {cause}. Give each model its own URL, as in "
            "--model vllm/NAME@http://localhost:8000/v1."
        )
    return [
        replace(each, base_urls=tuple(urls)) if each in without_url else each for each in models
    ]


def read_models(options: AgentOptions) -> list[Model]:
    """Return the models that the options name, after validating their settings.

    The options `base_url` and `concurrency` apply to each model that has no value of its own.
    """
    models = with_base_urls(model_specs(options.get("model")), as_list(options.get("base_url")))
    models = [
        each
        if each.concurrency is not None
        else replace(each, concurrency=options.get("concurrency"))
        for each in models
    ]
    return list(map(checked_model, models))


def checked_model(model: Model) -> Model:
    """Return the model, or raise FactorError for a bad concurrency, context, timeout or price."""
    for name in ("concurrency", "context", "timeout"):
        if (value := getattr(model, name)) is not None and not value > 0:
            raise FactorError(f"--{name} must be above 0, not {value}.")
    if model.price is not None and not all(0 <= part < 1e9 for part in model.price):
        raise FactorError("--price takes dollars per million tokens, which cannot be negative.")
    return model


def read_role_settings(options: AgentOptions) -> RoleSettings:
    """Return the settings, such as price, that the options give for helper models, by label.

    A helper is not evaluated itself, but does part of an agent's work, such as splitting problems.
    Command-line flags override the `role_settings` option. An unknown setting raises FactorError.
    """
    given, models = options.get("role_settings") or {}, options.get("model")
    if not isinstance(given, Mapping) or not all(isinstance(e, Mapping) for e in given.values()):
        raise FactorError('role_settings takes {"LABEL": {"price": (1, 4)}}, or the like.')
    known = Model.__annotations__.keys() - {"spec", "base_urls", "extra", "vllm_args", "batch"}
    if strays := {name for each in given.values() for name in each} - known:
        raise unknown("setting", min(strays), known)
    typed = models.role_settings if isinstance(models, ChosenModels) else {}
    return {label: {**given.get(label, {}), **typed.get(label, {})} for label in {**given, **typed}}
