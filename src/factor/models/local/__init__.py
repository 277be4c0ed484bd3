"""`hf/NAME` and `hf/PATH`: transformers in this process."""

from factor.models.base import Backend, Host
from factor.models.local.backend import LocalBackend
from factor.models.spec import Address
from factor.records import Model


def create(address: Address, model: Model, host: Host) -> Backend:
    return LocalBackend(address, model, host)
