"""Memory and rate at 100,000 calls, and `factor --help`."""

import sys
import tempfile
from pathlib import Path
from statistics import median

from harness import Server, factor, print_machine, target


def run(calls, store):
    """Calls a second once started, and the whole process."""
    words = f"run nested --depth 3 --k 10 --n {calls} --agent direct --concurrency 64"
    with Server() as server:
        model = f"openai/instant@{server.url}"
        sending = factor(words, "--model", model, "--db", store)
    if server.calls != calls:
        sys.exit(f"{server.calls} calls were sent, not {calls}.")
    print(
        f"{store.stem}, {calls:,} calls: {sending.seconds:.1f} s in {sending.megabytes:.0f} MB, "
        f"{calls / server.busy_seconds:,.0f} a second once started; "
        f"store {store.stat().st_size / 1e6:.0f} MB",
        flush=True,
    )
    return calls / server.busy_seconds, sending


def main():
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        small_rate, _ = run(10_000, Path(folder, "small.db"))
        large_rate, large = run(100_000, Path(folder, "large.db"))
    help_seconds = median(factor("--help").seconds for _ in range(7))
    met = [
        target("MB at 100,000 calls", large.megabytes, at_most=400),
        target("rate at 100,000 / rate at 10,000", large_rate / small_rate, at_least=0.8),
        target("seconds for --help", help_seconds, at_most=0.4),
    ]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
