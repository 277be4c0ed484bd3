"""This script runs a command, and kills it and its children once standard input closes.

`factor` holds the other end, which closes however `factor` exits, `kill -9` included. So no server
is ever left holding a GPU.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

GRACE_SECONDS = 20.0


def main(command: list[str]) -> int:
    """Run the command until it exits, stdin closes or SIGTERM comes, and return its exit status.

    The command's whole process group is then killed.
    """
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    stop = threading.Event()

    def wait_for_parent() -> None:
        """Block until the parent process closes our standard input, and then signal a stop."""
        os.read(0, 1)
        stop.set()

    threading.Thread(target=wait_for_parent, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    while server.poll() is None and not stop.is_set():
        time.sleep(0.05)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(server.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            server.wait(GRACE_SECONDS)
        os.killpg(server.pid, signal.SIGKILL)  # workers may outlive the server
    status = server.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
