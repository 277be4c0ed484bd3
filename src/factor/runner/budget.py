"""Tracks what may stop a run: its cost limit, or an error that no retry can fix."""

import asyncio
from collections.abc import Callable

from factor.errors import FactorError, ServiceError

CAP_REACHED = "not asked: --max-cost was reached"


class Budget:
    """The spending and the fatal error, if any, of one run.

    A call is sent only if its worst-case cost, with that of all calls in flight, fits the limit.
    """

    def __init__(self, limit: float | None = None) -> None:
        if limit is not None and not limit >= 0:
            raise FactorError(f"--max-cost must be 0 or more, not {limit}.")
        self.limit = limit
        self.spent = 0.0
        # The worst-case cost of requests that failed, but may have been billed.
        self.possibly_billed = 0.0
        self.is_reached = False
        self.needed = 0.0  # the worst cost of the call that did not fit
        self.fault: BaseException | None = None
        self.faulted = asyncio.Event()
        self.on_fault: list[Callable[[], None]] = []
        self._reserved = 0.0
        self._holders = 0
        self._queue = asyncio.Lock()
        self._released = asyncio.Event()

    def fail(self, fault: BaseException) -> None:
        """Stop the run: record the first fatal error, and run the `on_fault` callbacks."""
        self.fault = self.fault or fault
        self.faulted.set()
        while self.on_fault:
            self.on_fault.pop()()

    def require_running(self) -> None:
        """Raise ServiceError if a fatal error or the cost limit has stopped the run."""
        if self.fault is not None:
            raise ServiceError("not asked: the run had stopped")
        if self.is_reached:
            raise ServiceError(CAP_REACHED)

    def why_stopped(self) -> str:
        """Return the message that says the run reached `--max-cost`, and how to continue."""
        assert self.limit is not None
        cap = "a higher cap" if self.needed > self.limit else "the same or a higher cap"
        lost = (
            f", and up to ${self.possibly_billed:.4f} on failed requests"
            if self.possibly_billed
            else ""
        )
        return (
            f"Stopped at --max-cost {self.limit:g}, with ${self.spent:.4f} spent{lost}: "
            "the next call "
            f"could cost ${self.needed:.4f}. Run it again with {cap} to continue."
        )

    async def reserve(self, worst: float) -> None:
        """Reserve `worst` dollars for a call, waiting for other calls to finish if necessary.

        Raises ServiceError if the run has stopped, or if the amount does not fit even with no other
        call in flight.
        """
        assert self.limit is not None
        async with self._queue:
            while (
                not self.is_reached
                and self.spent + self.possibly_billed + self._reserved + worst > self.limit
            ):
                self.is_reached, self.needed = not self._holders, worst
                if self._holders:  # most calls cost far less than their worst
                    self._released.clear()
                    await self._released.wait()
            self.require_running()
            self._reserved += worst
            self._holders += 1

    def release(self, worst: float, cost: float | None) -> None:
        """Release a reservation of `worst` dollars, and charge `cost` (or `worst` if None)."""
        self.spent += worst if cost is None else cost
        self._holders -= 1
        self._reserved = self._reserved - worst if self._holders else 0.0
        self._released.set()
