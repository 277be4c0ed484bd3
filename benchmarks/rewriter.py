"""The rewriter over five training seeds, on fresh problems far deeper than it was trained on."""

import argparse
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import factor, print_machine, target

FRESH = 2026  # the seed of the problems; no setting was chosen on them
ASK = f"--agent stepwise --k 0 --seed {FRESH} --json"
SEEDS = range(5)


def trial(recipe, problems, folder):
    """On one core. Returns the rows of its runs."""
    model = Path(folder, "".join(recipe.split()))
    train = f"train --kind rewriter --task {recipe} --n 0 --json -o"
    seconds = json.loads(factor(train, model, OMP_NUM_THREADS="1").output)["seconds"]
    runs = [
        factor(f"run {each} {ASK} --model", f"hf/{model}", OMP_NUM_THREADS="1") for each in problems
    ]
    rows = [row for each in runs for row in json.loads(each.output)["rows"]]
    scores = ", ".join(f"{r['depth']}: {round(r['valid_proofs'] * r['n'])}/{r['n']}" for r in rows)
    print(f"{recipe}, trained in {seconds:.0f} s. Valid proofs by depth: {scores}", flush=True)
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n", type=int, default=100, help="problems at each depth")
    parser.add_argument("--keep", help="a folder for the models, so that they are trained once")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="trainings at once")
    options = parser.parse_args()
    print_machine()
    deep = [f"nested-strict --depth 3,6,12 --n {options.n}", "nested-strict --depth 20 --n 10"]
    xor = [f"nested-xor --depth 3,6,12 --n {options.n}"]
    trials = [(f"nested --seed {seed}", deep) for seed in SEEDS]
    trials += [(f"nested-xor --seed {seed}", xor) for seed in SEEDS]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        folder = Path(options.keep or scratch).resolve()
        results = list(pool.map(lambda each: trial(*each, folder), trials))
    worst = min(row["valid_proofs"] for rows in results for row in rows)
    return not target("valid proofs, at the worst seed and depth", worst, at_least=0.99)


if __name__ == "__main__":
    sys.exit(main())
