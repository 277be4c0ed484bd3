"""How `recursive` grows with the size of one problem, in a chain and in a full tree."""

import sys

from harness import factor, print_machine, target, total

DEPTHS = {"nested-chain": (1_000, 10_000), "nested-balanced": (11, 14)}


def solve(task, depth):
    """Operations, seconds of CPU and megabytes: the best of three runs."""
    run = f"run {task} --depth {depth} --n 1 --agent recursive --model sim/oracle --json"
    timings = [factor(run) for _ in range(3)]
    if total(timings[0], "correct") != 1:
        sys.exit(f"{task} at depth {depth} was not solved.")
    seconds = min(each.cpu_seconds for each in timings)
    return total(timings[0], "calls"), seconds, min(each.megabytes for each in timings)


def main():
    print_machine()
    met = []
    for task, depths in DEPTHS.items():
        start, small, large = (solve(task, depth) for depth in (3, *depths))
        for depth, (operations, seconds, megabytes) in zip(
            (3, *depths), (start, small, large), strict=True
        ):
            print(
                f"{task} {depth:,}: {operations:,} operations, {seconds:.2f} s, {megabytes:.0f} MB"
            )
        for index, name in ((1, "time"), (2, "memory")):
            # Start-up would hide the growth, so it is taken off.
            growth = (large[index] - start[index]) / (small[index] - start[index])
            growth *= 10 / (large[0] / small[0])
            met.append(target(f"{task}: {name} for 10 times the operations", growth, at_most=12))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
