"""The default model of `factor train` over five seeds, on deep problems that a parser cuts up."""

import argparse
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import factor, print_machine, target, total

ASK = "run nested-strict --depth 3-12 --agent recursive-chunk2-multistep --k 0 --seed 2026 --json"
SEEDS = range(5)


def trial(seed, n, folder):
    """On one core. Returns the share of the problems that were solved."""
    model = Path(folder, f"seed-{seed}")
    trained = factor(f"train --seed {seed} --n 0 --json -o", model, OMP_NUM_THREADS="1")
    asked = factor(ASK, "--n", n, "--model", f"hf/{model}", OMP_NUM_THREADS="1")
    proofs = sum(round(row["valid_proofs"] * row["n"]) for row in json.loads(asked.output)["rows"])
    print(
        f"seed {seed}, trained in {json.loads(trained.output)['seconds']:.0f} s: of "
        f"{total(asked, 'n')}, {total(asked, 'correct')} are right, and {proofs} are valid proofs",
        flush=True,
    )
    return total(asked, "correct") / total(asked, "n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n", type=int, default=100, help="problems at each depth")
    parser.add_argument("--keep", help="a folder for the models, so that they are trained once")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="trainings at once")
    options = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        folder = Path(options.keep or scratch).resolve()
        solved = list(pool.map(lambda seed: trial(seed, options.n, folder), SEEDS))
    return not target("solved, at the worst seed", min(solved), at_least=0.99)


if __name__ == "__main__":
    sys.exit(main())
