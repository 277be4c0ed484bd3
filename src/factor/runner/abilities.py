"""Rejects, before any call is made, a setting that would have no effect on its model."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import product

from factor.agents.prompter import sampling_of
from factor.errors import FactorError
from factor.models.base import Backend
from factor.records import Agent, Plan, digest, is_model_key, sweep_text
from factor.runner.backends import models_asked


def require_abilities(plan: Plan, backends: Mapping[str, Backend]) -> None:
    """Raise FactorError if a model does not support a setting of the run, such as logprobs.

    It also raises if two values in a parameter sweep make no difference to the model. It records on
    each back end which settings are swept.
    """
    for model, agent in product(plan.tested, plan.agents):
        for label in dict.fromkeys(models_asked(plan, model, agent)):
            backend = backends[label]
            backend.swept |= agent.swept.keys()
            for setting in _settings_to_heed(agent):
                backend.require(setting, sampling_of(agent))
    for model in plan.tested:
        _require_variants_to_differ(plan, model)


def _settings_to_heed(agent: Agent) -> Iterator[str]:
    """Yield the names of the features, such as "logprobs", that an agent needs from its models.

    They include every setting that a parameter sweep varies.
    """
    yield from agent.swept
    if agent.thinking_budget is not None:
        yield "thinking_budget"
    if agent.logprobs:
        yield "logprobs"
    if agent.filler_in is not None:
        yield f"filler in {agent.filler_in}"


def _require_variants_to_differ(plan: Plan, model: str) -> None:
    """Raise FactorError if two values in a sweep of a model setting configure the model alike.

    Configurations are compared on all that can change a reply, so such a sweep would have no
    effect.
    """
    identities = {each.label: digest(each.identity) for each in plan.models}
    alike: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for agent in plan.agents:
        own = {key: value for key, value in agent.swept.items() if is_model_key(key)}
        alike[identities[agent.variant_of(model)]][sweep_text(own)] = None
    for first, *others in alike.values():
        if others:
            raise FactorError(
                f"{first} and {others[0]} are the same to {model}, so the sweep would do "
                "nothing. Remove one of these values."
            )
