"""Spreads requests over a model's replicas, retries them, and knows when to give up."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from factor.errors import FactorError, ServiceError
from factor.models.base import Reservation
from factor.models.served.faults import VERDICTS, Fault, FaultKind
from factor.models.served.throttle import Throttle

if TYPE_CHECKING:
    from tenacity import RetryCallState

    from factor.models.served.connection import Connection

T = TypeVar("T")

# With a third of all requests failing, one call in 400 million fails 18 times running.
TRIES = 18
TIMEOUTS = 3
FIRST_WAIT = 0.05
LONGEST_WAIT = 2.0
FIRST_LIMITED_WAIT = 0.25
LONGEST_LIMITED_WAIT = 15.0
LONGEST_RETRY_AFTER = 600.0
UNREACHABLE_AT_START = 1.5  # seconds
UNREACHABLE_LATER = 10.0
LAST_CHANCE = 5.0  # seconds in which a server that seems dead still gets one try at each call
BENCH = 2.0  # seconds between tries of a failing replica, while another one works


@dataclass(eq=False, slots=True)
class _Replica:
    """One server of a model, with its current load and its recent failures."""

    connection: "Connection"
    busy: int = 0
    failures: int = 0  # in a row
    benched_until: float = 0.0
    reached: bool = False
    answered: bool = False


@dataclass(slots=True)
class _Call:
    """The retry state of one call."""

    reservation: Reservation | None
    goes_first: bool
    failed_on: _Replica | None = None
    failures: int = 0
    strikes: int = 0  # the failures that count towards giving up
    timeouts: int = 0
    first_failure: float = 0.0
    last_failure: float = 0.0


class _Retry(Exception):
    """Raised when one try has failed and the call should be retried."""

    def __init__(self, fault: Fault, url: str, sent_in_round: int) -> None:
        self.fault, self.url, self.sent_in_round = fault, url, sent_in_round


class Pool:
    """The connections to a model's replicas, with load balancing, throttling and retries."""

    def __init__(
        self, connections: list["Connection"], concurrency: int, notify: Callable[[str], None]
    ) -> None:
        self.connections = connections
        self.throttle = Throttle(concurrency)
        self._replicas = [_Replica(each) for each in connections]
        self._notify = notify
        self._last_success = 0.0
        self._fatal: str | None = None
        # Set when a call runs out of tries while nothing else succeeds; any success clears it.
        self._outage: str | None = None
        self._outage_failures: list[float] = []
        self._outage_is_final = False

    async def run(
        self,
        action: Callable[["Connection"], Awaitable[T]],
        reservation: Reservation | None = None,
        *,
        first: bool = False,
    ) -> T:
        """Run `action` on a replica's connection, with retries, and return its result.

        A `Fault` is raised only if a retry cannot help (see `VERDICTS`). Each try that may be
        billed counts against `reservation`. With `first`, the call goes to the front of the queue.
        """
        call = _Call(reservation, first)
        try:
            return await self._try(action, call)
        except _Retry as retry:
            failed = [retry]
        # tenacity costs about as much as the request itself, so only failed calls pay for it.
        import tenacity

        async def next_try() -> T:
            """Make the next try, or on first use re-raise the failure of the try already made."""
            if failed:
                raise failed.pop()  # so that the try above counts as tenacity's first
            return await self._try(action, call)

        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(_Retry),
            wait=_back_off,
            before_sleep=self._slow_down,
            stop=tenacity.stop_never,  # `_try` raises something else when it is time to stop
            reraise=True,
        )
        return await retrying(next_try)

    def healthiest_first(self) -> list["Connection"]:
        """Return the connections, those with the fewest consecutive failures first."""
        return [each.connection for each in sorted(self._replicas, key=lambda each: each.failures)]

    def halt(self) -> None:
        """Make every later request raise FactorError. Requests in flight are left to finish."""
        self._fatal = self._fatal or "The run has stopped."

    async def close(self) -> None:
        for connection in self.connections:
            await connection.close()

    async def _try(self, action: Callable[["Connection"], Awaitable[T]], call: _Call) -> T:
        """Reserve budget, wait for a slot, and run `action` once on the best replica.

        Raises `_Retry` if the try failed and the call should be retried.
        """
        if call.reservation is not None:
            await call.reservation.reserve()
        await self.throttle.acquire(first=call.goes_first or call.failures > 0)
        replica = self._choose(call)
        replica.busy += 1
        sent_in_round, keeps_slot = self.throttle.round, False
        try:
            if self._fatal:
                raise FactorError(self._fatal)
            if self._outage_is_final:
                raise ServiceError(self._outage)
            result = await action(replica.connection)
        except Fault as fault:
            replica.reached |= fault.kind is not FaultKind.UNREACHABLE
            if fault.may_be_billed and call.reservation is not None:
                call.reservation.mark_possibly_billed()
            if fault.kind in VERDICTS:
                raise
            self._failed(fault, call, replica)
            keeps_slot = fault.kind is FaultKind.LIMITED  # until `_slow_down` frees it
            raise _Retry(fault, replica.connection.url, sent_in_round) from None
        else:
            self._succeeded(replica)
            return result
        finally:
            replica.busy -= 1
            if not keeps_slot:
                self.throttle.release()

    def _slow_down(self, state: "RetryCallState") -> None:
        """If a request hit a rate limit, reduce the concurrency before it is retried.

        The limiter is told of the error, and the request's concurrency slot stays unused during the
        backoff.
        """
        retry, wait = _retry_of(state), state.upcoming_sleep
        if retry.fault.kind is FaultKind.LIMITED:
            self.throttle.limited(retry.sent_in_round, wait)
            self.throttle.release(after=wait)
            if wait >= 5:
                self._notify(f"{retry.url} limits the rate of calls, so factor is slowing down.")

    def _choose(self, call: _Call) -> _Replica:
        """Return the least busy replica, avoiding failing ones and the call's last failed one."""
        if len(self._replicas) == 1:
            return self._replicas[0]
        now = time.monotonic()
        replica = min(
            self._replicas,
            key=lambda each: (each.benched_until > now, each is call.failed_on, each.busy),
        )
        if replica.benched_until:
            replica.benched_until = now + BENCH  # one trial at a time
        self._replicas.remove(replica)
        self._replicas.append(replica)  # ties are broken round-robin
        return replica

    def _succeeded(self, replica: _Replica) -> None:
        """Record that a request to this server succeeded.

        This resets the server's failure count, ends any recorded outage, and lets the concurrency
        limit grow.
        """
        replica.reached = replica.answered = True
        replica.failures, replica.benched_until = 0, 0.0
        self._last_success = time.monotonic()
        self._outage, self._outage_is_final = None, False
        self.throttle.succeeded()

    def _failed(self, fault: Fault, call: _Call, replica: _Replica) -> None:
        """Record that a request to a server failed, and raise if it should not be retried.

        ServiceError gives up on this call only. FactorError stops the whole run.
        """
        now, url = time.monotonic(), replica.connection.url
        call.first_failure = call.first_failure or now
        self._fatal = self._fatal or self._reason_to_stop(fault, replica, now - call.first_failure)
        if self._fatal:
            raise FactorError(self._fatal)
        replica.failures += 1
        if len(self._replicas) > 1 and (
            fault.kind is FaultKind.UNREACHABLE or replica.failures >= 8
        ):
            replica.benched_until = now + BENCH
            self._notify(f"{url} is failing, so the other servers take its share for now.")
        # A rate limit does not use up a call's tries while other calls succeed.
        call.strikes += (
            fault.kind is not FaultKind.LIMITED or self._last_success < call.last_failure
        )
        call.timeouts += fault.kind is FaultKind.TIMEOUT
        call.failures += 1
        call.failed_on, call.last_failure = replica, now
        self._give_up_if_due(fault, call, f"{url}: {fault}")

    def _give_up_if_due(self, fault: Fault, call: _Call, message: str) -> None:
        """Raise ServiceError if the call has run out of retries, or the server is in an outage.

        An outage begins when a call gives up and no other has succeeded since its first failure.
        """
        now = call.last_failure
        if self._outage:
            self._outage_failures.append(now)
            self._outage_is_final = fault.kind is FaultKind.LIMITED or (
                len(self._outage_failures) > 2 * self.throttle.ceiling + 8
                and now - self._outage_failures[0] > LAST_CHANCE
            )
            raise ServiceError(message)
        silent = self._last_success < call.first_failure
        gone = fault.kind is FaultKind.UNREACHABLE and now - call.first_failure > UNREACHABLE_LATER
        if call.strikes >= TRIES or call.timeouts >= TIMEOUTS or (gone and silent):
            if silent:
                self._outage, self._outage_failures = message, []
            raise ServiceError(message)

    def _reason_to_stop(self, fault: Fault, replica: _Replica, failing_for: float) -> str | None:
        """Return the error message if this fault must stop the whole run, or else None.

        `failing_for` is the number of seconds since the call first failed.
        """
        url = replica.connection.url
        resume = "Then run the same command again: finished calls are kept."
        if fault.kind is FaultKind.BAD_KEY:
            if replica.connection.has_key:
                return f"{url} refused the key ({fault}). Check the key and what it may use."
            return f"{url} wants a key ({fault}). Name its variable with --api-key-env."
        if fault.kind is FaultKind.NO_CREDIT:
            return (
                f"The quota at {url} is spent ({fault}). Add credit, or raise the limit. {resume}"
            )
        if fault.kind is FaultKind.NOT_FOUND and not replica.answered:
            return (
                f"{url} has no such model or path ({fault}). Check the model's name, --format, "
                "and the URL, which usually ends in /v1."
            )
        if (fault.wait or 0) > LONGEST_RETRY_AFTER:
            return f"{url} asks for a pause of {fault.wait:.0f} s ({fault}). Wait. {resume}"
        if failing_for > UNREACHABLE_AT_START and not any(each.reached for each in self._replicas):
            # Another replica may be slow to give its first reply.
            waiting = any(each.busy and not each.failures for each in self._replicas)
            if len(self._replicas) == 1 or not waiting:
                urls = ", ".join(each.url for each in self.connections)
                return f"Cannot reach {urls}: {fault}. Start the server, or correct its URL."
        return None


def _retry_of(state: "RetryCallState") -> _Retry:
    """Return the `_Retry` exception that the last try raised."""
    retry = state.outcome and state.outcome.exception()
    assert isinstance(retry, _Retry)
    return retry


def _back_off(state: "RetryCallState") -> float:
    """Return the seconds to wait before a retry: exponential backoff, half of it jitter.

    The wait is never shorter than the server's Retry-After.
    """
    from tenacity import wait_exponential, wait_random_exponential

    fault = _retry_of(state).fault
    is_limited = fault.kind is FaultKind.LIMITED and not fault.wait
    first = FIRST_LIMITED_WAIT if is_limited and fault.wait is None else FIRST_WAIT
    longest = LONGEST_LIMITED_WAIT if is_limited else LONGEST_WAIT
    half = {"multiplier": first / 2, "max": longest / 2, "exp_base": 1.5}
    wait = wait_exponential(**half) + wait_random_exponential(**half)
    return max(wait(state), fault.wait or 0.0)
