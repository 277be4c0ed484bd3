"""Infers from a model's name the behaviour that its server does not report."""

import re
from dataclasses import replace
from typing import Any

from factor.models.served.providers import PROVIDERS, Provider
from factor.models.spec import Address

# An alias such as `gemini-flash-latest` has no version, and stands for the newest model.
_NEWEST = (99, 0)
_VERSION = re.compile(r"-(\d{1,2})(?:[.-](\d))?(?!\d)")


def provider_for(address: Address) -> Provider:
    """Return the provider's settings, adjusted for the family and version of the named model."""
    provider, name = PROVIDERS[address.provider], address.name.lower().rpartition("/")[2]
    is_hosted = provider.key_env is not None
    if is_hosted and name.startswith("gemini-") and _version(name) >= (3, 5):
        return replace(provider, ignores=(*provider.ignores, "temperature", "top_p"))
    if address.provider == "gemini" and _version(name) == (2, 5):
        return replace(provider, thinking_budget=_gemini_budget)
    if address.provider == "anthropic":
        return _claude(provider, name)
    if is_hosted and "claude-" in name:
        return replace(provider, hides_thinking=True)
    # Not `gpt-oss`, nor Azure's `gpt-35-turbo`.
    if address.provider == "openai" and re.match(r"gpt-\d\b", name):
        return replace(provider, needs_cache_breakpoint=_version(name) >= (5, 6))
    if address.provider == "vllm" and ignores_prefill(name):
        return replace(provider, prefill=None)
    return provider


def ignores_prefill(name: str) -> bool:
    """Return whether vLLM ignores an assistant prefill for the model with this name.

    vLLM closes gpt-oss's last turn and begins another, even when told to continue it.
    """
    return "gpt-oss" in name.lower()


def _gemini_budget(tokens: int) -> dict[str, Any]:
    """Return the request fields that set Gemini's thinking budget."""
    return {"extra_body": {"google": {"thinking_config": {"thinking_budget": tokens}}}}


def _claude(provider: Provider, name: str) -> Provider:
    """Return the provider's settings, with the thinking and effort options of this Claude model."""
    version, shown = _version(name), {"thinking": {"type": "adaptive", "display": "summarized"}}
    if version >= (4, 6):
        provider = replace(provider, thinking_on=shown)
    elif not ("opus" in name and version == (4, 5)):
        provider = replace(provider, takes_effort=False)
    if version >= (4, 7):
        provider = replace(provider, thinking_budget=None)
    if version < (5, 0):
        return provider
    # Some of these refuse to stop thinking, which their first request shows.
    off = "between_tools" if "sonnet" in name and version == (5, 5) else "disabled"
    return replace(
        provider,
        thinks_by_default=True,
        always=shown,
        thinking_off={"thinking": {"type": off}},
    )


def _version(name: str) -> tuple[int, int]:
    """Return the (major, minor) version in a model's name. A name with none counts as newest."""
    found = _VERSION.search(name)
    return (int(found[1]), int(found[2] or 0)) if found else _NEWEST
