"""Memory and rate at 100,000 calls, the rate of replay, and the time of `factor --help`."""

import sys
import tempfile
from pathlib import Path
from statistics import median

from harness import Server, factor, print_machine, target


def run_and_replay(calls):
    run = f"run nested --depth 3 --k 10 --n {calls} --agent direct --concurrency 64"
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "factor.db")
        with Server() as server:
            sending = factor(run, "--model", f"openai/instant@{server.url}", "--db", store)
        if server.calls != calls:
            sys.exit(f"{server.calls} calls were sent, not {calls}.")
        replay = factor("replay latest --db", store)
        print(
            f"{calls:,} calls: {sending.seconds:.1f} s in {sending.megabytes:.0f} MB, "
            f"{calls / server.busy_seconds:,.0f} a second once started; "
            f"replay {replay.seconds:.1f} s in {replay.megabytes:.0f} MB; "
            f"store {store.stat().st_size / 1e6:.0f} MB"
        )
    return calls / server.busy_seconds, sending, replay


def main():
    print_machine()
    small_rate, _, _ = run_and_replay(10_000)
    large_rate, large, replay = run_and_replay(100_000)
    help_seconds = median(factor("--help").seconds for _ in range(7))
    met = [
        target("MB at 100,000 calls", large.megabytes, at_most=400),
        target("rate at 100,000 / rate at 10,000", large_rate / small_rate, at_least=0.8),
        target("calls replayed a second", 100_000 / replay.seconds, at_least=5000),
        target("seconds for --help", help_seconds, at_most=0.4),
    ]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
