"""How generating, running and judging grow with a graph's quantities, and with its distractors."""

import sys
from statistics import median

from harness import print_machine, target, timed
from scaling import usage

CASES = {
    "variables": ("depth", (1_000, 10_000), {}),
    "story-variables": ("distractors", (5_000, 50_000), {"depth": 20}),
}
JOBS = ("generate", "multistep", "recursive", "judge")


def prepared(job, task, options):
    """The job as a function, with whatever it needs made beforehand."""
    import factor

    if job == "generate":
        return lambda: len(list(factor.generate(task, n=1, **options))) == 1
    if job == "judge":
        (row,) = factor.generate(task, n=1, **options)
        return lambda: factor.judge(row, "\n".join(row["proof"]), task).valid_proof
    options = {"n": 1, "agent": job, "model": "sim/oracle", **options}
    return lambda: factor.run(task, **options).rows[0].valid_proofs == 1


def measure(task, job, size):
    """Start-up would hide the growth, so a small problem pays for it first."""
    setting, _, options = CASES[task]
    prepared(job, task, options | {setting: 5})()
    before = usage()
    work = prepared(job, task, options | {setting: int(size)})
    start, _ = usage()
    if not work():
        sys.exit("The problem was not solved.")
    end, memory = usage()
    print(end - start, memory - before[1])


def main():
    print_machine()
    met = []
    for task, (setting, sizes, _) in CASES.items():
        for job in JOBS:
            runs = {size: [] for size in sizes}
            for size in sizes * 3:
                output = timed(sys.executable, __file__, task, job, size).output
                runs[size].append(map(float, output.split()))
            medians = [[*map(median, zip(*runs[size], strict=True))] for size in sizes]
            for size, (seconds, megabytes) in zip(sizes, medians, strict=True):
                print(f"{task}, {job}, {setting} {size:,}: {seconds:.2f} s, {megabytes:.1f} MB")
            for name, small, large in zip(("time", "memory"), *medians, strict=True):
                met.append(target(f"{task}, {job}: growth of {name}", large / small, at_most=12))
    return not all(met)


if __name__ == "__main__":
    sys.exit(measure(*sys.argv[1:]) if sys.argv[1:] else main())
