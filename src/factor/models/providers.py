"""Maps each built-in provider name to the back end that serves it."""

from collections.abc import Callable

from factor.models.base import Backend, Host
from factor.models.spec import Address
from factor.records import Model

Factory = Callable[[Address, Model, Host], Backend]

SERVED = ("openai", "vllm", "ollama", "llamacpp", "openrouter", "anthropic", "gemini", "deepseek")
PROVIDERS = ("hf", "sim", *SERVED)


def built_in(provider: str) -> Factory | None:
    """Return the factory for a built-in provider's back end, or None if it is not built in.

    Only the requested back end is imported.
    """
    if provider == "sim":
        from factor.models.simulated import SimulatedBackend

        return SimulatedBackend
    if provider == "hf":
        from factor.models import local

        return local.create
    if provider in SERVED:
        from factor.models import served

        return served.create
    return None
