"""Runs a local model on a thread of its own, so that the event loop stays free."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, Queue
from typing import TYPE_CHECKING, Any, TypeVar

from factor.errors import FactorError
from factor.models.local import turns
from factor.records import Reply, Request

if TYPE_CHECKING:
    from factor.models.local.engine import Engine
    from factor.models.local.rewriting import Rewriter

T = TypeVar("T")

_GATHER_SECONDS = 0.003  # an idle model waits this long for the rest of a wave of requests
_EXIT_SECONDS = 3.0  # a download cannot be interrupted, so the wait for the thread has an end


class _ClosedError(BaseException):
    """Raised inside a forward pass to end the worker's thread after `close`."""


class Worker:
    """The thread that runs one model, with async methods that hand it work."""

    def __init__(self) -> None:
        self.engine: Engine | Rewriter | None = None
        self._loop = asyncio.get_running_loop()
        # Not a SimpleQueue: on a busy machine, its wait of a few milliseconds can last for ever.
        self._inbox: Queue[Callable[[], None]] = Queue()
        self._pending: set[asyncio.Future[Any]] = set()
        self._failure: BaseException | None = None
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="factor-model", daemon=True)
        self._thread.start()

    async def call(self, function: Callable[[], T]) -> T:
        """Run `function` on the model's thread, and return its result."""
        future: asyncio.Future[T] = self._loop.create_future()
        return await self._wait(future, lambda: self._resolve(future, function()))

    async def complete(self, request: Request, key: str, cap: Callable[[], int]) -> Reply:
        """Queue a request on the model's thread, and return its reply.

        `key` seeds the sampling. `cap` returns the token cap, and is called on that thread.
        """
        from factor.models.local.engine import GenerationJob

        future: asyncio.Future[Reply] = self._loop.create_future()

        def add() -> None:
            """Queue the request on the engine. This runs on the model's thread."""
            assert self.engine is not None, "open the back end first"
            deliver = partial(self._resolve, future)
            self.engine.add(GenerationJob(request, key, cap(), lambda: not future.done(), deliver))

        return await self._wait(future, add)

    def on_loop(self, function: Callable[..., object], *arguments: object) -> None:
        """Schedule a call on the event loop from any thread, unless the loop has closed."""
        with suppress(RuntimeError):  # the loop has closed, so nobody is waiting
            self._loop.call_soon_threadsafe(function, *arguments)

    def check(self) -> None:
        """Raise `_ClosedError` if the worker has been closed.

        This is called often from inside the model, so that Ctrl-C ends a long forward pass.
        """
        if self._closed:
            raise _ClosedError

    def close(self) -> None:
        """Fail all pending calls, tell the model's thread to stop, and wait briefly for it."""
        self._closed = True
        self._inbox.put(self.check)
        self._fail(FactorError("The model was closed."))
        self._thread.join(_EXIT_SECONDS)

    async def _wait(self, future: asyncio.Future[T], task: Callable[[], None]) -> T:
        """Queue `task` for the model's thread, and return the result that it gives to `future`."""
        if self._failure is not None:
            raise self._failure
        self._pending.add(future)
        self._inbox.put(task)
        try:
            return await future
        finally:
            self._pending.discard(future)

    def _resolve(self, future: asyncio.Future[T], result: T) -> None:
        """Set the future's result from the model's thread, unless the future is already done."""
        self.on_loop(lambda: None if future.done() else future.set_result(result))

    def _fail(self, error: BaseException) -> None:
        """Make all pending and later calls raise this error, or an earlier one if there was any."""
        self._failure = self._failure or error
        for future in self._pending:
            if not future.done():
                future.set_exception(self._failure)

    def _run(self) -> None:
        """Run the thread's main loop, and pass any error that ends it to the waiting callers."""
        try:
            self._serve()
        except _ClosedError:
            pass
        except BaseException as error:
            self.on_loop(self._fail, _explained(error))
        finally:
            self.engine = None

    def _serve(self) -> None:
        """Import torch, and then alternate between queued tasks and decoding steps until closed."""
        try:
            with turns.alone():  # transformers imports lazily, which two threads cannot do at once
                import torch

                from factor.models.local.loading import quietly
        except (ImportError, OSError) as error:
            raise FactorError(
                f"torch or transformers does not import ({error}). In a clone of factor, run: "
                'pip install ".[local]"'
            ) from error
        with torch.inference_mode(), quietly():
            while True:
                self.check()
                if self.engine is not None and self.engine.decoder.is_busy:
                    self._drain(0)
                    with turns.beside_others():
                        self.engine.decoder.step()
                else:
                    self._inbox.get()()
                    if self.engine is not None and self.engine.decoder.is_busy:
                        self._drain(_GATHER_SECONDS)

    def _drain(self, patience: float) -> None:
        """Run queued tasks until none arrives within `patience` seconds."""
        with suppress(Empty):
            while True:
                self._inbox.get(timeout=patience)()


def _explained(error: BaseException) -> BaseException:
    """Return a FactorError with advice for an out-of-memory error, or any other error unchanged."""
    text = str(error).lower()
    if isinstance(error, MemoryError) or "out of memory" in text or "allocate memory" in text:
        return FactorError(
            "The model ran out of memory. Use a smaller model, fewer examples (--k) or a lower "
            "--max-tokens. The replies so far are kept."
        )
    return error
