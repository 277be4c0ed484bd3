"""Limits the requests in flight, and finds the limit that a server will bear."""

import asyncio
import math
from collections import deque

HEAD_START_SECONDS = 1.0
REFUSALS_IN_A_ROW = 3  # one or two may be chance, and each already idles its own slot


class Throttle:
    """An adaptive limit on concurrent requests, each of which holds one slot.

    The limit halves under rate limits, and grows back by about one per full set of successes. The
    first request goes alone for a moment, so that a bad key or a refused parameter costs only one
    request.
    """

    def __init__(self, ceiling: int) -> None:
        self.ceiling = ceiling
        self.limit = float(ceiling)
        self.round = 0  # counts the halvings: requests sent before one must not cause another
        self._taken = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._refusals = 0
        self._alone = True
        self._head_start: asyncio.TimerHandle | None = None

    async def acquire(self, *, first: bool = False) -> None:
        """Wait until the concurrency limit allows another request, and take a slot for it.

        With `first`, the request goes to the front of the queue, as a retry should.
        """
        if self._alone and self._head_start is None:
            self._stay_alone(HEAD_START_SECONDS)
        if self._has_free_slot() and not self._waiting:
            self._taken += 1
            return
        turn = asyncio.get_running_loop().create_future()
        (self._waiting.appendleft if first else self._waiting.append)(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # the slot arrived together with the cancellation
                self.release()
            raise

    def release(self, after: float = 0.0) -> None:
        """Free a request's concurrency slot, at once or after a delay of `after` seconds."""
        if after:
            asyncio.get_running_loop().call_later(after, self.release)
        else:
            self._taken -= 1
            self._admit()

    def succeeded(self) -> None:
        """Record a successful request, and raise the concurrency limit a little."""
        self._alone = False
        self._refusals = 0
        self.limit = min(self.ceiling, self.limit + 1 / self.limit)

    def limited(self, sent_in_round: int, wait: float) -> None:
        """Record a rate-limited request, and halve the concurrency limit after several in a row.

        `sent_in_round` is how often the limit had been halved when the request was sent; one sent
        before the last halving cannot halve it again. At the start, while only one request may run,
        this just extends that period by the backoff of `wait` seconds and a margin.
        """
        if self._alone:
            self._stay_alone(wait + HEAD_START_SECONDS)
            return
        self._refusals += 1
        if self._refusals >= REFUSALS_IN_A_ROW and sent_in_round == self.round:
            self.limit = max(1.0, self.limit / 2)
            self.round += 1

    def _has_free_slot(self) -> bool:
        """Return whether the concurrency limit allows another request now."""
        return self._taken < (1 if self._alone else math.floor(self.limit))

    def _admit(self) -> None:
        """Give free slots to the waiting requests, in queue order."""
        while self._waiting and self._has_free_slot():
            turn = self._waiting.popleft()
            if not turn.done():
                self._taken += 1
                turn.set_result(None)

    def _stay_alone(self, seconds: float) -> None:
        """Restart the timer that ends the initial period of one request at a time."""
        if self._head_start is not None:
            self._head_start.cancel()
        self._head_start = asyncio.get_running_loop().call_later(seconds, self._end_head_start)

    def _end_head_start(self) -> None:
        """End the initial period of one request at a time, and admit the waiting requests."""
        self._alone = False
        self._admit()
