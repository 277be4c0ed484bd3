"""Prepares the process before torch and transformers are imported."""

import os
from importlib.util import find_spec

from factor.errors import FactorError


def require_libraries() -> None:
    """Set torch's OpenMP spin count, and raise FactorError if torch or transformers is missing."""
    spin_briefly()
    missing = [name for name in ("torch", "transformers") if find_spec(name) is None]
    if missing:
        raise FactorError(
            f"An hf/ model runs in this process and needs {' and '.join(missing)}. In a clone of "
            'factor, run: pip install ".[local]". Or name a model that needs no more: '
            "--model openai/NAME (add --base-url for your own server), or the simulated "
            "--model sim/oracle."
        )


def spin_briefly() -> None:
    """Make torch's idle OpenMP threads sleep soon, unless the user has set a wait policy or count.

    By default a waiting thread spins for milliseconds. Where other programs want the cores too, it
    takes the time of the thread that it waits for, and a model runs many times slower.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "2000")
