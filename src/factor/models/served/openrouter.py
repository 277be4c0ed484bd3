"""Pins OpenRouter calls to one upstream host, since hosts quantise the same model differently."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from factor.errors import AskAgain
from factor.models.base import Host
from factor.models.served.backend import ServedBackend
from factor.models.served.dialect import ApiRequest
from factor.models.served.faults import Fault, FaultKind
from factor.models.served.replies import ApiReply
from factor.models.served.wires import mapping
from factor.models.spec import Address
from factor.records import Model, ModelInfo

if TYPE_CHECKING:
    from factor.models.served.connection import Connection

_HOST = "host"


class OpenRouterBackend(ServedBackend):
    """An OpenRouter model that is pinned to the upstream host that answers first.

    The host is stored, so that later runs do not mix in replies from other hosts.
    """

    def __init__(self, address: Address, model: Model, host: Host) -> None:
        super().__init__(address, model, host)
        routing = mapping(model.extra.get("provider"))
        listed = routing.get("order") if routing.get("allow_fallbacks") is False else None
        self._is_users_choice = len(routing.get("only") or listed or ()) == 1
        self._memory = host.model_memory or host.memory
        self._pinned: str | None = None
        self._details: dict[str, str] = {}
        self._first_call = asyncio.Lock()
        self._has_replied = False

    async def open(self) -> ModelInfo:
        """Set up the connection to OpenRouter, and return the model's details.

        If an earlier run chose one of OpenRouter's upstream providers, calls keep going to that
        one.
        """
        info = await super().open()
        self._details = info.details
        if not self._is_users_choice and (known := self._memory.get(_HOST)):
            self._pinned = self._details[_HOST] = known
        return info

    async def exchange(
        self, write: Callable[[], ApiRequest], key: str, *, is_again: bool
    ) -> ApiReply:
        """Send the request that `write` builds to OpenRouter, and return the parsed response.

        The upstream provider that answers first is used for all later calls, so until then only one
        call is sent at a time.
        """
        if not (self._pinned or self._has_replied or self._is_users_choice):
            async with self._first_call:  # the others wait to learn its host
                if not self._has_replied:
                    return self._on_one_host(await super().exchange(write, key, is_again=is_again))
        return self._on_one_host(await super().exchange(write, key, is_again=is_again))

    def _on_one_host(self, received: ApiReply) -> ApiReply:
        """Make later calls use the upstream provider that gave this reply, and return the reply.

        Nothing changes if a provider is already chosen. Raises AskAgain, to retry the call, if
        another model or process has just chosen a different one.
        """
        self._has_replied = True
        if received.host and self._is_users_choice:
            self._details[_HOST] = received.host
        elif received.host and self._pinned is None:
            # Another model of the same sweep, or another process, may have been answered first.
            self._pinned = self._details[_HOST] = self._memory.get(_HOST) or received.host
            self._memory.set(_HOST, self._pinned)
            self.notify(f"every call goes to the host {self._pinned}, which answered first.")
            if self._pinned != received.host:
                raise AskAgain(self._prices.of(received), sent=True)
        return received

    async def _post(self, connection: "Connection", sent: ApiRequest) -> ApiReply:
        """POST the request once, restricted to the pinned upstream host if there is one."""
        if self._pinned is None:
            return await super()._post(connection, sent)
        pin = {"only": [self._pinned], "allow_fallbacks": False}
        body = sent.body | {"provider": mapping(sent.body.get("provider")) | pin}
        try:
            return await super()._post(connection, replace(sent, body=body))
        except Fault as fault:
            if fault.kind is not FaultKind.NOT_FOUND:
                raise
            advice = """choose another with --extra '{"provider": {"only": ["NAME"]}}'"""
            text = f"{fault}; if the host {self._pinned} has dropped this model, {advice}"
            raise Fault(fault.kind, text) from None
