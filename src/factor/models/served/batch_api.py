"""Makes the Batch API requests that upload, start, find and collect a batch."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from factor.errors import FactorError, ServiceError
from factor.models.served.faults import Fault, FaultKind, printable
from factor.models.served.pool import Pool

if TYPE_CHECKING:
    from factor.models.served.connection import Connection, HttpResponse

T = TypeVar("T")

SECONDS = 60.0
FILE_SECONDS = 1800.0
FIRST_POLL = 0.1
LONGEST_POLL = 60.0
FAILED_POLLS = 5
_ENDED = ("completed", "failed", "expired", "cancelled")


@dataclass(slots=True)
class Finished:
    """The outcome of a batch that has ended."""

    lines: dict[str, Any] = field(default_factory=dict)  # by key; calls never run have none
    failure: str = ""  # why the whole batch was refused
    too_large: bool = False
    cancelled: bool = False


class BatchApi:
    def __init__(self, pool: Pool, notify: Callable[[str], None]) -> None:
        self._pool = pool
        self._notify = notify

    async def upload(self, content: bytes) -> str:
        """Upload a batch's JSONL input file, and return the file's id."""

        async def send(connection: "Connection") -> str:
            return _id(await connection.upload_batch(content, FILE_SECONDS))

        return await self._run(send)

    async def create(self, file: str, path: str) -> str:
        """Start a batch from the uploaded file id for the endpoint `path`, and return its id."""
        body = {"input_file_id": file, "endpoint": f"/v1{path}", "completion_window": "24h"}
        tried = False

        async def send(connection: "Connection") -> str:
            """Start the batch and return its id, unless an earlier try has already started it."""
            nonlocal tried
            # A request whose answer was lost may have started the batch: do not pay for two.
            if tried and (batch := await _find(connection, file)):
                return batch
            tried = True
            return _id(await connection.post("/batches", body, SECONDS))

        return await self._run(send)

    async def find(self, file: str) -> str | None:
        """Return the id of the batch started from this input file id, or None if there is none."""
        return await self._run(lambda connection: _find(connection, file))

    async def wait(self, batch: str) -> Finished:
        """Poll the batch with this id until it ends, and return its results."""
        pause, failures = FIRST_POLL, 0
        while True:
            try:
                state = await self._run(lambda connection: _state(connection, batch))
                failures = 0
            except ServiceError:
                state, failures = {"status": "unknown"}, failures + 1
                if failures >= FAILED_POLLS:
                    raise
            if state["status"] in _ENDED:
                return await self._collect(batch, state)
            await asyncio.sleep(pause)
            pause = min(LONGEST_POLL, pause * 1.3)

    async def _collect(self, batch: str, state: dict[str, Any]) -> Finished:
        """Download the results of a batch that has ended, and note any failure or cancellation."""
        finished = Finished(cancelled=state["status"] == "cancelled")
        if state["status"] == "failed":
            errors = json.dumps(state.get("errors"))
            reason = re.search(r'"message": "(.*?)(?<!\\)"', errors)
            finished.failure = f"Batch {batch} failed: {printable(reason[1] if reason else errors)}"
            finished.too_large = "token_limit_exceeded" in errors
        elif state["status"] != "completed":
            self._notify(f"batch {batch} is {state['status']}; what it finished is kept.")
        for file in (state.get("error_file_id"), state.get("output_file_id")):
            if file:
                finished.lines |= await self._run(partial(_lines, file=str(file)))
        return finished

    async def _run(self, action: Callable[["Connection"], Awaitable[T]]) -> T:
        """Run a Batch API request with retries, and raise FactorError if the server rejects it."""
        try:
            return await self._pool.run(action)
        except Fault as fault:
            raise FactorError(f"The batch was refused ({fault}). Try without --batch.") from None


def _id(answer: "HttpResponse") -> str:
    """Return the `id` field of a Batch API response.

    Raises a retryable `Fault` if the id is missing, or has characters that are unsafe in a URL
    path.
    """
    found = answer.data.get("id") if isinstance(answer.data, dict) else None
    # It goes into paths and messages.
    if not isinstance(found, str) or not re.fullmatch(r"[\w:.-]+", found):
        raise Fault(FaultKind.FLAKY, "the Batch API response has no valid id")
    return found


async def _unless_gone(getting: Awaitable[T]) -> T | None:
    """Await a request and return its result, or None if the server says "not found"."""
    try:
        return await getting
    except Fault as fault:
        if fault.kind is FaultKind.NOT_FOUND:
            return None
        raise


async def _find(connection: "Connection", file: str) -> str | None:
    """Return the id of the batch with this input file among the latest 100, or None."""
    answer = await _unless_gone(connection.get("/batches?limit=100", SECONDS))
    if answer is None:
        return None
    try:
        started = [each["id"] for each in answer.data["data"] if each["input_file_id"] == file]
    except (KeyError, TypeError):
        raise Fault(FaultKind.FLAKY, "the list of batches cannot be read") from None
    return str(started[0]) if started else None


async def _state(connection: "Connection", batch: str) -> dict[str, Any]:
    """Fetch a batch's status object. A batch that is not found counts as expired."""
    answer = await _unless_gone(connection.get(f"/batches/{batch}", SECONDS))
    if answer is None:
        return {"status": "expired"}
    if not isinstance(answer.data, dict) or "status" not in answer.data:
        raise Fault(FaultKind.FLAKY, "the Batch API response has no status")
    return answer.data


async def _lines(connection: "Connection", file: str) -> dict[str, Any]:
    """Download a batch's JSONL results file, and return its parsed lines by `custom_id`.

    That id is the call's cache key. Calls that expired or were cancelled are left out.
    """
    text = await _unless_gone(connection.download(f"/files/{file}/content", FILE_SECONDS))
    lines = {}
    try:
        for line in map(json.loads, filter(str.strip, (text or "").split("\n"))):
            if not re.search("batch_(expired|cancelled)", str(line.get("error"))):
                lines[line["custom_id"]] = line
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Fault(FaultKind.FLAKY, "the batch's results came cut off or damaged") from None
    return lines
