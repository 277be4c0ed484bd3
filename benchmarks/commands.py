"""`compare` and `show` as the systems grow tenfold, and the rows a second that `score` reads."""

import sys
import tempfile
from pathlib import Path
from statistics import median

from harness import factor, print_machine, target

ROWS = 10_000


def seconds(words, *more):
    return median(factor(words, *more).seconds for _ in range(3))


def compare_and_show(store, systems):
    models = [f"--model=m{each}=sim/noisy:{each / systems / 5}" for each in range(systems)]
    factor("run nested --agent multistep --k 0 --db", store, *models)
    found = [seconds(f"{command} latest --db", store) for command in ("compare", "show")]
    print(f"{systems} models: compare {found[0]:.2f} s, show {found[1]:.2f} s", flush=True)
    return found


def score(folder):
    store, replies = Path(folder, "score.db"), Path(folder, "replies.jsonl")
    run = f"run nested-arithmetic --depth 4 --n {ROWS} --k 0 --agent multistep"
    factor(run, "--model", "sim/noisy:0.05", "--db", store)
    factor("export latest --db", store, "-o", replies)
    print(f"score: {ROWS / seconds('score', replies):,.0f} rows a second")


def main():
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        few, many = (compare_and_show(Path(folder, f"{size}.db"), size) for size in (20, 200))
        score(folder)
    met = [
        target(f"{command}, 200 models / 20", large / small, at_most=12)
        for command, small, large in zip(("compare", "show"), few, many, strict=True)
    ]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
