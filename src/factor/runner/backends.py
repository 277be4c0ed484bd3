"""Creates the back ends of a run, and decides which model plays each of an agent's roles."""

import asyncio
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product

from factor.catalog import plugins
from factor.errors import FactorError, unknown
from factor.models.base import Backend, Host
from factor.models.providers import PROVIDERS, built_in
from factor.models.spec import parse_address
from factor.options.declared import Fresh, RoleSettings
from factor.options.models import checked_model
from factor.records import ORACLE, PARSER, Agent, Model, Notice, Plan, PlannedModel, Sampling
from factor.store.calls import StoredMemory
from factor.store.database import Store
from factor.tasks.task import Task
from factor.text import flag_of, listed

_SECRET_OPTION = re.compile(r"--(?:api[-_]key|hf[-_]token)(?==|$)")


def by_label(models: Sequence[Model]) -> dict[str, Model]:
    """Return the models keyed by label, and raise FactorError if two have the same label."""
    labelled: dict[str, Model] = {}
    for model in models:
        label = parse_address(model).label
        if label in labelled:
            raise FactorError(
                f"Two models are called {label}. Give each a label of its own, as in "
                f"--model first={model.spec.rpartition('=')[2]}."
            )
        labelled[label] = model
    return labelled


def assign_roles(
    tested: Mapping[str, Model], agents: Sequence[Agent], settings: RoleSettings
) -> tuple[dict[str, Model], dict[str, str]]:
    """Find which model does each part of each agent's work, and return two dicts.

    A part, or role, is a kind of call, such as "split" for dividing a problem, and an agent may
    give it to a helper model. The first dict holds every model by label, including the helpers. The
    second, `Plan.role_models`, maps "MODEL AGENT ROLE" to the label of the model that is called.
    """
    models, role_models = dict(tested), {}
    for (label, model), agent in product(tested.items(), agents):
        for role, name in agent.roles.items():
            if name in (PARSER, ORACLE, "model"):
                continue
            if name not in tested and (name not in models or "/" in name):  # a spec, not a label
                second = _second_model(name, model)
                name = parse_address(second).label
                _require_same(models.setdefault(name, second), second, role)
            role_models[f"{label} {agent.name} {role}"] = name
    for label, own in settings.items():
        if label in tested:
            raise FactorError(
                f"{label} is a model under test, so role_settings does not apply to it. Give "
                "its settings in a factor.Model."
            )
        if label not in models:
            flags = listed(map(flag_of, own or ["role_settings"]))
            raise FactorError(f"{flags}: {unknown('model', label, models)}")
        models[label] = checked_model(replace(models[label], **own))
    return models, role_models


def make_backend(
    model: Model,
    task: Task,
    store: Store,
    notify: Callable[[str], None],
    *,
    keep: bool,
    fresh: Fresh,
) -> Backend:
    """Create the object that sends requests to this model, without loading or connecting to it.

    It comes from a built-in provider or a plugin. `keep` says whether what it learns about the
    model, such as refused parameters, is saved in the database. `fresh` is the `--fresh` option,
    which bypasses the cache.
    """
    address = parse_address(model)
    factory = built_in(address.provider) or plugins.find("models", address.provider)
    if factory is None:
        error = unknown("provider", address.provider, [*PROVIDERS, *plugins.names("models")])
        raise FactorError(f"{error} A model of the Hugging Face Hub is written hf/{model.spec}.")
    name = f"{address.label}={address.provider}/{address.name}"
    own, shared = (StoredMemory(store, e, keep=keep) for e in (name, name.partition("=")[2]))
    host = Host(task, own, notify, fresh is True, model_memory=shared)
    backend = factory(address, model, host)
    if fresh == "unpinned" and not backend.is_pinned:  # which only the back end can tell
        return factory(address, model, replace(host, is_fresh=True))
    return backend


async def close_backends(backends: Iterable[Backend]) -> None:
    """Close all the back ends, even if the task is cancelled or one of them fails."""
    if closing := [each.close() for each in backends]:
        await asyncio.shield(asyncio.gather(*closing, return_exceptions=True))


def planned_model(label: str, model: Model, backend: Backend, *, tested: bool) -> PlannedModel:
    """Return the description of a model that is saved with a run's settings.

    It holds the model's settings and the values that go into its cache keys. API keys and tokens
    are removed from its vLLM flags.
    """
    model = replace(model, vllm_args=_without_secrets(model.vllm_args))
    return PlannedModel(
        label,
        model,
        backend.identity(),
        backend.simulated,
        tested,
        backend.replicas(),
        is_pinned=backend.is_pinned,
    )


def is_safe_from_untrusted_file(model: Model) -> bool:
    """Return whether the model's settings are safe to take from an untrusted file.

    They are safe if they do not choose where API keys go, what is run, or what a call costs.
    """
    chosen = (model.api_key_env, model.vllm_args, model.extra, model.price)
    address = parse_address(model)
    return not (address.urls or address.provider == "vllm" or any(chosen))  # vllm/ starts a server


def require_sampling_for_votes(plan: Plan, backends: dict[str, Backend]) -> None:
    """Raise FactorError if an agent votes over several samples from a deterministic model."""
    for model, agent in product(plan.tested, plan.agents):
        if agent.votes:
            for label in models_asked(plan, model, agent):
                if not backends[label].is_stochastic(Sampling(agent.temperature)):
                    raise FactorError(
                        f"{agent.name} samples several replies, but at temperature 0 {label} gives "
                        "the same one every time. Give a --temperature above 0."
                    )


def _greedy(plan: Plan, backends: dict[str, Backend]) -> list[str]:
    """Return the name of each model and agent that always gives the same reply to a prompt."""
    return [
        f"{agent.name} on {model}"
        for model, agent in product(plan.tested, plan.agents)
        if not any(
            backends[label].is_stochastic(Sampling(agent.temperature))
            for label in models_asked(plan, model, agent)
        )
    ]


def require_sampling_for_seeds(plan: Plan, backends: dict[str, Backend]) -> None:
    """Raise FactorError if nothing samples, in a run whose seeds all send the same prompts.

    Identical results would otherwise show as a score that does not vary between seeds.
    """
    if len(_greedy(plan, backends)) == len(plan.tested) * len(plan.agents):
        raise FactorError(
            "Every seed would ask the same problems with the same examples, and get the same "
            "replies. Give one --seed, or a --temperature above 0."
        )


def require_sampling_for_repeats(plan: Plan, backends: dict[str, Backend]) -> list[Notice]:
    """Raise FactorError if `--repeats` is above 1 but every model and agent is deterministic.

    If only some are deterministic, return a notice that names them.
    """
    if plan.repeats == 1:
        return []
    greedy = _greedy(plan, backends)
    if len(greedy) == len(plan.tested) * len(plan.agents):
        raise FactorError(
            f"--repeats {plan.repeats} would pay for the same replies again, since nothing in "
            "this run samples. Give a --temperature above 0, or leave --repeats out."
        )
    if not greedy:
        return []
    text = f"Greedy, so that each repeat pays for the same reply again: {listed(greedy)}."
    return [Notice(f"{text} A --temperature above 0 makes them sample.")]


def models_asked(plan: Plan, model: str, agent: Agent) -> list[str]:
    """Return the labels of the models that the agent calls when `model` is being evaluated.

    There is one label for each kind of call, such as splitting or answering, so labels may repeat.
    Work that code does instead of a model is skipped.
    """
    return [
        plan.label_asked(model, agent, role)
        for role in agent.asked_roles
        if agent.roles.get(role) not in (PARSER, ORACLE)
    ]


def _require_same(known: Model, second: Model, role: str) -> None:
    """Raise FactorError if two models with one label differ in provider, name or server.

    A label stands for one model on one server, in tables and in the cache.
    """
    address, wanted = parse_address(known), parse_address(second)
    if address != wanted:
        first, other = (
            f"{each.provider}/{each.name}" + "".join(f"@{url}" for url in each.urls[:1])
            for each in (address, wanted)
        )
        raise FactorError(
            f"Two models are called {address.label}: {first} and {other}. Give the one for {role} "
            f"a label of its own and one server, as in {role}=second={other}."
        )


def _second_model(spec: str, first: Model) -> Model:
    """Return a helper model, named by `spec`, that an agent calls besides the evaluated `first`.

    If it has the same provider and no URL of its own, it inherits the server settings of `first`.
    """
    own, other = parse_address(Model(spec)), parse_address(first)
    if own.urls or own.provider != other.provider:
        return Model(spec)
    return Model(spec, other.urls, first.api_key_env, first.format, first.concurrency)


def _without_secrets(args: tuple[str, ...]) -> tuple[str, ...]:
    """Return vLLM's command-line arguments with the values of API keys and tokens removed."""
    kept, is_secret = [], False
    for arg in args:
        if arg.startswith("--"):
            is_secret = bool(_SECRET_OPTION.match(arg))
            kept.append(arg.partition("=")[0] if is_secret else arg)
        else:
            kept.append("..." if is_secret else arg)
    return tuple(kept)
