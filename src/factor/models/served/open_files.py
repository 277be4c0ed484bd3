"""Raises the limit on open files, which may start at 256, since each call holds a socket."""

import sys
from contextlib import suppress

_WANTED = 10_240  # the most that macOS grants
_SPARE = 64  # for the store, and whatever else the process holds


def most_sockets() -> int:
    """Raise this process's limit on open files if possible, and return how many sockets fit."""
    if sys.platform == "win32":
        return _WANTED
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return sys.maxsize
    wanted = _WANTED if hard == resource.RLIM_INFINITY else min(_WANTED, hard)
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    return max(1, resource.getrlimit(resource.RLIMIT_NOFILE)[0] - _SPARE)
