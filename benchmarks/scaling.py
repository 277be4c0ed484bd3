"""How `recursive` grows with the size of one problem, in a chain and in a bushy tree."""

import resource
import sys
import time
from statistics import median

from harness import print_machine, target, timed

SIZES = (1_000, 10_000)  # levels of two operations each


def chain(size):
    return "~(" * size + "1" + "*1)" * size


def bush(size):
    return f"~({bush(size // 2)}*{bush(size - 1 - size // 2)})" if size else "1"


def solve(expression):
    import factor

    (row,) = factor.solve(expression, model="sim/oracle").rows
    if row.valid_proofs != 1:
        sys.exit("The problem was not solved.")


def usage():
    unit = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit


def measure(shape, size):
    """Start-up would hide the growth, so a small problem pays for it first."""
    make = {"chain": chain, "bush": bush}[shape]
    solve(make(5))
    before = usage()
    solve(make(int(size)))
    print(*(after - start for after, start in zip(usage(), before, strict=True)))


def main():
    print_machine()
    met = []
    for shape in ("chain", "bush"):
        # Interleaved medians: the best of a few would favour the short run on a noisy machine.
        runs = {size: [] for size in SIZES}
        for size in SIZES * 5:
            output = timed(sys.executable, __file__, shape, size).output
            runs[size].append(map(float, output.split()))
        medians = [[*map(median, zip(*runs[size], strict=True))] for size in SIZES]
        for size, (seconds, megabytes) in zip(SIZES, medians, strict=True):
            print(f"{shape}, {2 * size:,} operations: {seconds:.2f} s, {megabytes:.0f} MB")
        for name, small, large in zip(("time", "memory"), *medians, strict=True):
            met.append(target(f"{shape}: growth of {name}", large / small, at_most=12))
    return not all(met)


if __name__ == "__main__":
    sys.exit(measure(*sys.argv[1:]) if sys.argv[1:] else main())
