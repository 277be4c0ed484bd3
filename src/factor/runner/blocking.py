"""Runs a coroutine from synchronous code, even in a notebook whose event loop is running."""

import asyncio
import gc
import signal
import threading
from collections.abc import Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

T = TypeVar("T")

_OBJECTS_BETWEEN_COLLECTIONS = 300_000  # more than the attempts under way usually hold


def block_on(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run the coroutine to completion from synchronous code, and return its result.

    An interrupt cancels the coroutine, and waits while it stores results and stops its servers.
    """
    with _seldom_collecting():
        if _is_in_a_loop():
            return _on_a_thread(coroutine)
        try:
            return asyncio.run(_ending_on_signals(coroutine))
        except asyncio.CancelledError:
            raise KeyboardInterrupt from None


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Make the garbage collector run less often within the block.

    A call tree has many live objects and few cycles, so looking for cycles is mostly wasted.
    """
    usual = gc.get_threshold()
    if not 0 < usual[0] < _OBJECTS_BETWEEN_COLLECTIONS:
        yield
        return
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextmanager
def frozen_gc() -> Iterator[None]:
    """Exclude all existing objects from garbage collection within the block.

    Modules and problems outlast a run, and scanning them for cycles would stall every call.
    """
    if gc.get_freeze_count():  # the program, or another run, has already frozen them
        yield
        return
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _is_in_a_loop() -> bool:
    """Return whether an asyncio event loop is running on this thread."""
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


async def _ending_on_signals(coroutine: Coroutine[Any, Any, T]) -> T:
    """Await the coroutine, and cancel it on SIGTERM or SIGHUP unless those are already handled."""
    task = asyncio.current_task()
    if task is not None and threading.current_thread() is threading.main_thread():
        for name in ("SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number is not None and signal.getsignal(number) == signal.SIG_DFL:
                with suppress(NotImplementedError):  # on Windows
                    asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    return await coroutine


def _on_a_thread(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run the coroutine on a new thread and event loop, and block for its result.

    A KeyboardInterrupt cancels the coroutine.
    """
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)

    def drive() -> T:
        """Run the new event loop until the task ends, and return the task's result."""
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.get_loop().run_until_complete(task)

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(drive).result()
        except KeyboardInterrupt:
            loop.call_soon_threadsafe(task.cancel)
            raise
