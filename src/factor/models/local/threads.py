"""How torch's threads wait for each other on a CPU."""

import os


def spin_briefly() -> None:
    """Call this before torch is imported. The user's own setting stays.

    By default a waiting thread spins for milliseconds. Where other programs want the cores too, it
    takes the time of the thread that it waits for, and a model runs many times slower.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "2000")
