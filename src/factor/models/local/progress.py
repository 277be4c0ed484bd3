"""Prints the progress of a model download."""

import sys
from typing import Any


def download_bar(*, shown: bool) -> Any:
    """Return a tqdm class that prints a line at every 10% of a download, or nothing if not `shown`.

    Whole lines read well in a log, and above the run's own progress bar.
    """
    from tqdm import tqdm

    printed = 0  # tenths. A download has several bars for the same bytes

    class Lines(tqdm):  # type: ignore[type-arg]  # generic only in its stubs
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*args, **{**options, "disable": False, "file": _Nowhere()})

        def display(self, *args: Any, **options: Any) -> None:
            """Print a line of progress if another 10% of the download has finished."""
            nonlocal printed
            total = self.total or 0
            tenths = int(10 * self.n / total) if total else 0
            if shown and tenths > printed and total > 1e6:
                printed = tenths
                done = f"{self.n / 1e6:,.0f} of {total / 1e6:,.0f} MB"
                print(f"  downloaded {done}", file=sys.stderr, flush=True)

    return Lines


class _Nowhere:
    """A file-like object that discards all that is written to it."""

    def write(self, text: str) -> None:
        """Discard the text."""

    def flush(self) -> None:
        """Do nothing, since no text is kept."""
