"""2,000 ten-shot calls to an instant server, 64 at a time: factor beside other harnesses."""

import argparse
import sys
import tempfile
from statistics import median

from harness import PEERS, Server, factor, print_machine, target, timed, write_prompts

SCRIPTS = {
    "lm-eval": "with_lm_eval.py",
    "DSPy": "with_dspy.py",
    "Inspect AI": "with_inspect.py",
    "bare SDK loop": "with_sdk.py",
}
CALLS = 2000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="the Python that has peers/requirements.txt installed")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print_machine()
    names = [*SCRIPTS] if options.peers else ["bare SDK loop"]
    seconds = {name: [] for name in ["factor", *names]}
    run = f"run nested --depth 3 --k 10 --n {CALLS} --agent direct --concurrency 64 --json"
    for _ in range(options.rounds):  # interleaved, so that a busy spell slows all alike
        with tempfile.TemporaryDirectory() as folder:
            for name in seconds:
                with Server(keep=True) as server:
                    if name == "factor":
                        timing = factor(run, "--model", f"openai/instant@{server.url}")
                        prompts = write_prompts(server.bodies, folder)
                    else:
                        python = options.peers or sys.executable
                        timing = timed(python, PEERS / SCRIPTS[name], server.url, prompts)
                if server.calls != CALLS:
                    sys.exit(f"{name} sent {server.calls} calls, not {CALLS}.")
                seconds[name].append(timing.seconds)
                used = f"{timing.cpu_seconds:.2f} s of CPU, {timing.megabytes:.0f} MB"
                print(f"  {name:14} {timing.seconds:6.2f} s ({used})", flush=True)
    medians = {name: median(times) for name, times in seconds.items()}
    for name, times in seconds.items():
        print(f"{name:14} median {medians[name]:6.2f} s ({min(times):.2f} to {max(times):.2f})")
    ours, bare = medians.pop("factor"), medians.pop("bare SDK loop")
    met = [target("factor / bare loop", ours / bare, at_most=2)]
    if medians:
        met.append(target("factor / fastest peer", ours / min(medians.values()), at_most=0.2))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
