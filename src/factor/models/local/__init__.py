"""This package runs `hf/NAME` and `hf/PATH` models in this process, with transformers."""

from factor.models.base import Backend, Host
from factor.models.local.backend import LocalBackend
from factor.models.spec import Address
from factor.records import Model


def create(address: Address, model: Model, host: Host) -> Backend:
    """Return the back end for a local Hugging Face model. Its weights are loaded later."""
    return LocalBackend(address, model, host)
