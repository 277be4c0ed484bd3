"""What may stop a run: its cap on cost, or a fault that no retry can fix."""

import asyncio
from collections.abc import Callable

from factor.errors import FactorError, ServiceError

CAP_REACHED = "not asked: --max-cost was reached"


class Budget:
    """A call goes out only if its worst cost, with that of all in flight, fits under the cap."""

    def __init__(self, limit: float | None = None) -> None:
        if limit is not None and not limit >= 0:
            raise FactorError(f"--max-cost must be 0 or more, not {limit}.")
        self.limit = limit
        self.spent = 0.0
        self.possibly_billed = (
            0.0  # the worst cost of requests that failed, but may have been billed
        )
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
        self.fault = self.fault or fault
        self.faulted.set()
        while self.on_fault:
            self.on_fault.pop()()

    def require_running(self) -> None:
        if self.fault is not None:
            raise ServiceError("not asked: the run had stopped")
        if self.is_reached:
            raise ServiceError(CAP_REACHED)

    def why_stopped(self) -> str:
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
        self.spent += worst if cost is None else cost
        self._holders -= 1
        self._reserved = self._reserved - worst if self._holders else 0.0
        self._released.set()
