"""`factor.judge` beside Math-Verify, and on replies of a megabyte that are made to be slow."""

import argparse
import json
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from random import Random
from statistics import median

from harness import PEERS, print_machine, target, timed

import factor

SUMS, PROOFS, SIZE = "nested-arithmetic", 1_000, 1_000_000
SUM, BOOLEAN = "((-1 + 2 + 9 * 5) - (-2 + -4 + -4 * -7))", "~((1*0)+~(0+(1*1)))"
PROSE = """First, let us work out what is inside the first pair of brackets.
1. Multiply first: 9 * 5 = 45.
2. Then add from left to right: -1 + 2 + 45 = 46.
Now for the second pair, where the product again comes before the sums.
3. Two negative numbers make a positive one, so -4 * -7 = 28.
4. That leaves -2 + -4 + 28 = 22.
Putting the two together, we get 46 - 22 = 24. Let me go through it once more.
"""


def beside_math_verify(peer):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "replies.jsonl")
        with path.open("w") as file:
            for row in factor.generate(SUMS, depth=8, n=PROOFS):
                reply = "= " + "\n= ".join(row["proof"]) + f"\nThe answer is {row['answer']}."
                print(json.dumps(row | {"reply": reply}), file=file)
        commands = {
            "factor.judge": (sys.executable, PEERS.resolve() / "with_factor_judge.py", path),
            "Math-Verify": (peer, PEERS.resolve() / "with_math_verify.py", path),
        }
        rounds = [{name: timed(*each) for name, each in commands.items()} for _ in range(7)]
    whole, loop = [], []
    for name in commands:
        if any(int(each[name].output.split()[1]) != PROOFS for each in rounds):
            sys.exit(f"{name} did not accept every reply.")
        whole.append(median(each[name].seconds for each in rounds))
        loop.append(median(float(each[name].output.split()[0]) for each in rounds))
        print(f"{name}: {whole[-1]:.2f} s from start to exit, {loop[-1]:.2f} s without start-up")
    return [
        target("factor / Math-Verify, from start to exit", whole[0] / whole[1], at_most=0.5),
        target("factor / Math-Verify, without start-up", loop[0] / loop[1], at_most=0.5),
    ]


def repeated(text):
    return text * (SIZE // len(text))


def hard_replies():
    rng = Random(0)
    numbers = iter(lambda: rng.randint(1, 99), None)
    sums = ("So {} * {} + 2 = {}.\n".format(*islice(numbers, 3)) for _ in range(50_000))
    others = factor.generate("nested", depth=4, n=20_000, proof=False)
    names = (f"A{i % 999} = A{(i + 1) % 999} + A{(i + 2) % 999} = 3\n" for i in range(50_000))
    arithmetic = {
        "a loop of one sum": repeated("1+1=2\n"),
        "a loop of growing sums": "\n".join("1+" * i + "2" for i in range(1, 1000)),
        "a loop of doubts": repeated("9 * 5 = 44. Wait. "),
        "false sums, all different": "".join(sums),
        "names that lead to each other": "".join(names),
        "one endless product": repeated("9*")[:-5] + " = 3",
        "one endless chain": repeated("1="),
        "open brackets": repeated("("),
        "deep brackets": "(1+" * (SIZE // 4 - 1) + "1" + ")" * (SIZE // 4 - 1),
        "minus signs": repeated("-")[:-1] + "1",
        "open boxes": repeated("\\boxed{"),
        "open fractions": repeated("\\frac{1}{"),
        "answers": repeated("The answer is "),
        "thinking tags": repeated("<think>1+1=2</think>"),
        "digits": repeated("1"),
        "spaces": repeated(" "),
    }
    yield from ((name, SUM, reply, SUMS) for name, reply in arithmetic.items())
    yield "a truth table, recited", BOOLEAN, repeated("1*0 = 0 and 0+1 = 1, "), "nested"
    yield "other problems", BOOLEAN, "".join(f"= {e['expression']}\n" for e in others), "nested"


def seconds(problem, reply, task):
    start = time.perf_counter()
    factor.judge(problem, reply[:SIZE], task)
    return time.perf_counter() - start


def megabytes():
    (row,) = factor.generate(SUMS, depth=600, n=1)
    chain = seconds(row["expression"], "\n= ".join(row["proof"]), SUMS)
    prose = seconds(SUM, repeated(PROSE), SUMS)
    print(f"{chain:5.1f} s  ordinary: a long proof\n{prose:5.1f} s  ordinary: prose")
    slowest = 0.0
    for name, *case in hard_replies():
        slowest = max(slowest, taken := seconds(*case))
        print(f"{taken:5.1f} s  {name}", flush=True)
    return target("slowest / the quicker ordinary one", slowest / min(chain, prose), at_most=10)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="the Python of the peers' environment")
    arguments = parser.parse_args()
    print_machine()
    met = beside_math_verify(arguments.peers) if arguments.peers else []
    sys.exit(not all([*met, megabytes()]))
