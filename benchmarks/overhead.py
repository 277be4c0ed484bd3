"""2,000 ten-shot calls to an instant server, 64 at a time: factor beside other harnesses."""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median

from harness import PEERS, Server, factor, print_machine, target, timed, write_prompts

BARE = "bare SDK loop"
TRIMMED = "lm-eval, trimmed"
SCRIPTS = {
    TRIMMED: "with_lm_eval.py",
    "lm-eval": "with_lm_eval.py",
    "DSPy": "with_dspy.py",
    "Inspect AI": "with_inspect.py",
}
CALLS = 2000
RUN = "run nested --depth 3 --k 10 --agent direct --concurrency 64 --json --model openai/instant"


def measure(name, python, folder, calls):
    """factor goes first, and leaves its requests in the folder for the others to send."""
    with Server(keep=True) as server:
        if name == "factor":
            timing = factor(RUN, "--n", calls, "--base-url", server.url)
            write_prompts(server.bodies, folder)
        elif name == "factor by SDK":  # the way of hosted APIs
            timing = factor(RUN, "--n", calls, OPENAI_BASE_URL=server.url, OPENAI_API_KEY="none")
        else:
            script = PEERS / SCRIPTS.get(name, "with_sdk.py")
            requests = Path(folder, "requests.json")
            timing = timed(python, script, server.url, requests, TRIMMED="1" * (name == TRIMMED))
    if server.calls != calls:
        sys.exit(f"{name} sent {server.calls} calls, not {calls}.")
    return timing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="the Python that has peers/requirements.txt installed")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print_machine()
    python, peers = options.peers or sys.executable, [*SCRIPTS] if options.peers else []
    seconds = {name: [] for name in ["factor", "factor by SDK", BARE, *peers]}
    with tempfile.TemporaryDirectory() as folder:
        for name in seconds:  # compiles the bytecode, and warms the disk's cache
            measure(name, python, folder, 16)
        for _ in range(options.rounds):  # interleaved, so that a busy spell slows all alike
            for name, times in seconds.items():
                if times and name in peers and times[0] > 3 * min(seconds[p][0] for p in peers):
                    continue  # far from the fastest: once is enough
                timing = measure(name, python, folder, CALLS)
                times.append(timing.seconds)
                used = f"{timing.cpu_seconds:.2f} s of CPU, {timing.megabytes:.0f} MB"
                print(f"  {name:16} {timing.seconds:6.2f} s ({used})", flush=True)
    medians = {name: median(times) for name, times in seconds.items()}
    for name, times in seconds.items():
        print(f"{name:16} median {medians[name]:6.2f} s ({min(times):.2f} to {max(times):.2f})")
    met = [target("factor / bare loop", medians["factor"] / medians[BARE], at_most=2)]
    if peers:
        met += [
            target(f"factor / {name}", medians["factor"] / medians[name], at_most=0.2)
            for name in peers
        ]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
