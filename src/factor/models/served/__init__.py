"""This package calls models through HTTP APIs. `providers.py` lists the supported servers."""

from factor.errors import FactorError
from factor.models.base import Backend, Host
from factor.models.served.backend import ServedBackend
from factor.models.served.batch import BatchBackend
from factor.models.served.extras import require_harmless
from factor.models.served.openrouter import OpenRouterBackend
from factor.models.served.selfhosted import LlamaCppBackend, OllamaBackend
from factor.models.served.vllm import StartedVllmBackend, VllmBackend
from factor.models.spec import Address
from factor.records import Model


def create(address: Address, model: Model, host: Host) -> Backend:
    """Return the back end for a served model, after checking that its options suit the provider."""
    provider, starts = address.provider, address.provider == "vllm" and not address.urls
    if model.batch and provider != "openai":
        raise FactorError(f"--batch is for openai/ models, and {address.label} is not one.")
    if model.vllm_args and not starts:
        raise FactorError(
            f"--vllm-args is for a vllm/ model with no URL, whose server factor starts, and "
            f"{address.label} is not one. Leave it out, or scope it as LABEL=ARGS."
        )
    require_harmless(model.extra)
    if starts:
        return StartedVllmBackend(address, model, host)
    if model.batch:
        return BatchBackend(address, model, host)
    kinds: dict[str, type[ServedBackend]] = {
        "vllm": VllmBackend,
        "llamacpp": LlamaCppBackend,
        "ollama": OllamaBackend,
    }
    kinds["openrouter"] = OpenRouterBackend
    return kinds.get(provider, ServedBackend)(address, model, host)
