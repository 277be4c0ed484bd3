"""Provides a readers-writer lock that keeps model loading apart from all other model work.

While it loads, transformers changes torch's default precision and its initialisers, for all
threads.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_door = threading.Lock()  # held by a load, and passed through by all else
_idle = threading.Condition()
_working = 0


@contextmanager
def alone() -> Iterator[None]:
    """Run the block with exclusive hold of the lock that all local model threads share.

    It first waits until the other threads have paused their work. Loading a model uses this.
    """
    with _door:
        with _idle:
            _idle.wait_for(lambda: not _working)
        yield


@contextmanager
def beside_others() -> Iterator[None]:
    """Run the block with shared hold of the lock that all local model threads use.

    Several threads may hold it at once, as for decoding steps. It waits while a model is loading.
    """
    global _working
    with _door, _idle:
        _working += 1
    try:
        yield
    finally:
        with _idle:
            _working -= 1
            _idle.notify_all()
