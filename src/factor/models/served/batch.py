"""Collects waiting calls, and sends them together as one file to OpenAI's Batch API."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

from factor.errors import AskAgain, FactorError, ServiceError
from factor.models.base import Host
from factor.models.served import wires
from factor.models.served.backend import ServedBackend
from factor.models.served.batch_api import BatchApi, Finished
from factor.models.served.dialect import ApiRequest
from factor.models.served.faults import VERDICTS, Fault, FaultKind, read_fault
from factor.models.served.pending_batches import PendingBatches
from factor.models.served.replies import ApiReply, read_reply
from factor.models.spec import Address
from factor.records import Model, Reply, Request, digest

MOST_LINES = 50_000
MOST_BYTES = 190_000_000  # the API takes 200 MB
QUIET_SECONDS = 0.3
TRIES = 4  # the most batches that one call is tried in


@dataclass(slots=True)
class _Waiting:
    """A call that is waiting for its result from a batch."""

    key: str
    sent: ApiRequest
    line: "asyncio.Future[Any]"  # its line of the results, or None if it was never run


class BatchBackend(ServedBackend):
    may_overspend = False  # its pilot call finds out first whether the model thinks

    def __init__(self, address: Address, model: Model, host: Host) -> None:
        super().__init__(address, model, host)
        if len(self.urls) > 1:
            raise FactorError("--batch works with only one server. Give a single --base-url.")
        self.window = MOST_LINES
        self._pending = PendingBatches(host.memory, f"batches {digest(self.identity())}")
        self._queue: list[_Waiting] = []
        self._most_lines = MOST_LINES
        self._taking_turns = asyncio.Lock()  # serialises batches once the provider's queue is full
        self._resumed: dict[str, asyncio.Task[Finished]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._piloting = asyncio.Lock()
        self._pilot: str | None = None  # the cache key of the pilot call in flight

    def is_batched(self, *, worst: bool) -> bool:
        """Return whether to price a call at the discounted Batch API rates.

        It is False only for a worst-case estimate (`worst`) before the model's first reply, since
        the first call is sent outside a batch, at the full price.
        """
        return not worst or self._answered

    async def exchange(
        self, write: Callable[[], ApiRequest], key: str, *, is_again: bool
    ) -> ApiReply:
        """Send the request that `write` builds through the Batch API, and return its reply.

        If an earlier run already submitted this call, that batch's result is used. Only a first
        call that tests new settings is sent directly. A call that fails or expires is put in
        another batch.
        """
        if key == self._pilot:
            return await super().exchange(write, key, is_again=is_again)
        if (received := await self._from_earlier_run(write, key)) is not None:
            return received
        reason = "its batch expired"
        for _ in range(TRIES):
            waiting = _Waiting(key, write(), asyncio.get_running_loop().create_future())
            self._queue.append(waiting)
            if len(self._queue) == 1:
                self._spawn(self._submit_when_quiet())
            try:
                if (line := await waiting.line) is not None:
                    return _read_line(line, waiting.sent)
            except Fault as fault:
                self._pending.settle(key)
                if fault.kind in VERDICTS:
                    raise
                if fault.kind in (FaultKind.NO_CREDIT, FaultKind.BAD_KEY, FaultKind.NOT_FOUND):
                    raise FactorError(
                        f"The batch was refused ({fault}). Check the model, the key and the quota."
                    ) from None
                reason = str(fault)
        raise ServiceError(f"No reply in {TRIES} batches: {reason}")

    async def complete(self, request: Request, key: str) -> Reply:
        """Return the model's reply to the request, normally through the Batch API.

        If no request with these sampling settings has succeeded yet, it is sent directly as a test.
        """
        if not (self.dialect.has_answered(request.sampling) or self._pending.find(key)):
            return await self._as_pilot(request, key)
        try:
            return await super().complete(request, key)
        except AskAgain as again:
            if again.sent:
                self._pending.settle(key)  # or else the same useless reply would be picked up again
            raise

    async def _as_pilot(self, request: Request, key: str) -> Reply:
        """Send one test request outside a batch, and return its reply.

        It shows which parameters the model refuses, and whether it thinks. Other calls wait for it,
        and then raise AskAgain so that they are retried in a batch.
        """
        if reservation := self.host.reservations.get(key):
            # Release the budget, or waiting calls could hold all of it and block the pilot call.
            reservation.settle(0.0)
        async with self._piloting:
            if self.dialect.has_answered(request.sampling):
                raise AskAgain
            self._pilot = key
            try:
                return await super().complete(request, key)
            finally:
                self._pilot = None

    def committed(self, key: str) -> None:
        """Remove the call from the pending batches, now that its reply is safely stored."""
        self._pending.settle(key)

    async def close(self) -> None:
        """Stop polling, and save the unfinished batches so that a later run can collect them."""
        if self._tasks and self._pending:
            self.notify("its batches go on running. Run the same command again to collect them.")
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        try:
            self._pending.save()
        finally:
            await super().close()

    async def _from_earlier_run(self, write: Callable[[], ApiRequest], key: str) -> ApiReply | None:
        """Return the call's reply from a batch that an earlier run sent, or None if it has none."""
        if (entry := self._pending.find(key)) is None:
            return None
        if entry.file not in self._resumed:
            self._resumed[entry.file] = self._spawn(self._resume(entry.file))
        line = (await asyncio.shield(self._resumed[entry.file])).lines.get(key)
        if line is not None:
            try:
                return _read_line(line, replace(write(), cap=entry.cap, dropped=entry.dropped))
            except Fault:
                pass  # a failed line is not billed, so it is simply sent again
        self._pending.settle(key)
        return None

    async def _resume(self, file: str) -> Finished:
        """Wait for the batch that was started from this input file id, and return its results."""
        api = BatchApi(self.pool, self.notify)
        batch = self._pending.batch_of(file) or await api.find(file)
        if batch is None:
            return Finished()
        self.notify(f"picking up batch {batch}.")
        return await api.wait(batch)

    async def _submit_when_quiet(self) -> None:
        """Wait until calls stop arriving, and then submit the queued calls as batches."""
        seen = 0
        while seen < len(self._queue):
            seen = len(self._queue)
            await asyncio.sleep(QUIET_SECONDS)
        queue, self._queue = self._queue, []
        for path in {each.sent.path for each in queue}:
            self._submit([each for each in queue if each.sent.path == path])

    def _submit(self, calls: list[_Waiting]) -> None:
        """Split the calls into as few batch files as size limits allow, and start each batch."""
        part: list[_Waiting] = []
        content = bytearray()
        for call in (each for each in calls if not each.line.done()):
            line = _write_line(call)
            if part and (len(part) >= self._most_lines or len(content) + len(line) > MOST_BYTES):
                self._spawn(self._deliver(part, bytes(content)))
                part, content = [], bytearray()
            part.append(call)
            content += line
        if part:
            self._spawn(self._deliver(part, bytes(content)))

    async def _deliver(self, calls: list[_Waiting], content: bytes) -> None:
        """Run one batch, and give each waiting call its result line or the batch's error.

        A batch that is too large for the provider's queue is split and resubmitted.
        """
        failure: Exception | None = None
        try:
            async with self._taking_turns if self._most_lines < MOST_LINES else nullcontext():
                finished = await self._run(calls, content)
            if finished.too_large and len(calls) > 1:
                self.notify("the provider's queue is full, so smaller batches go one at a time.")
                self._most_lines = min(self._most_lines, (len(calls) + 1) // 2)
                return self._submit(calls)
            if finished.failure:
                raise FactorError(f"{finished.failure} Fix that, or leave out --batch.")
            if finished.cancelled:
                failure = ServiceError("Its batch was cancelled.")
        except Exception as error:  # passed on to the calls, which raise it
            finished, failure = Finished(), error
        for call in (each for each in calls if not each.line.done()):
            if call.key in finished.lines or failure is None:
                call.line.set_result(finished.lines.get(call.key))
            else:
                call.line.set_exception(failure)

    async def _run(self, calls: list[_Waiting], content: bytes) -> Finished:
        """Upload `content`, start its batch, record it as pending, and wait for its results."""
        api = BatchApi(self.pool, self.notify)
        file = await api.upload(content)
        # Recorded before the batch exists, so that no crash can leave one paid for but unknown.
        self._pending.add(file, {call.key: call.sent for call in calls})
        batch = await api.create(file, calls[0].sent.path)
        self._pending.name(file, batch)
        self.notify(f"sent {len(calls):,} calls as batch {batch}; it may take up to 24 hours.")
        finished = await api.wait(batch)
        for call in calls:
            if call.key not in finished.lines:
                self._pending.settle(call.key)
        return finished

    def _spawn(self, work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
        """Start a background task, and keep track of it so that `close` can cancel it."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _write_line(call: _Waiting) -> bytes:
    """Return the call as one JSONL line of a batch input file."""
    sent = call.sent
    line = {"custom_id": call.key, "method": "POST", "url": f"/v1{sent.path}"}
    return (
        json.dumps(
            line | {"body": wires.outgoing(sent.path, sent.body)}, separators=(",", ":")
        ).encode()
        + b"\n"
    )


def _read_line(line: dict[str, Any], sent: ApiRequest) -> ApiReply:
    """Parse one line of a batch's results into a reply, or raise `Fault` if it is an error."""
    response = line.get("response")
    if not isinstance(response, dict):
        raise read_fault(500, line, json.dumps(line), {})
    body, status = response.get("body"), response.get("status_code")
    raw = json.dumps(body)
    if status != 200 or (isinstance(body, dict) and body.get("error")):
        fault = read_fault(status if isinstance(status, int) else 500, body, raw, {})
        raise wires.with_chat_parameter_names(sent.path, fault, sent.body)
    return replace(read_reply(body, raw, sent), is_batched=True)
