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
    """Hold the lock exclusively, as for loading a model, once all other model work has paused."""
    with _door:
        with _idle:
            _idle.wait_for(lambda: not _working)
        yield


@contextmanager
def beside_others() -> Iterator[None]:
    """Hold the lock in shared mode, as for a decoding step, once no model is being loaded."""
    global _working
    with _door, _idle:
        _working += 1
    try:
        yield
    finally:
        with _idle:
            _working -= 1
            _idle.notify_all()
