"""How many replies a second the reward scores, and what a reply that only guesses can earn.

GRPO samples a group of replies to each problem, so the problem is loaded once for all of them.
"""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from random import Random
from statistics import fmean

from harness import print_machine
from judging import SIZE, hard_replies

import factor
from factor.catalog.tasks import load_task
from factor.kinds import kind_of

DEPTHS = {
    "nested": 4,
    "nested-arithmetic": 4,
    "listops": 3,
    "branched": 2,
    "variables": 6,
    "story-arithmetic": 4,
    "story-logic": 3,
}
GUESSED = [
    ("nested", 3),
    ("nested", 5),
    ("nested-strict", 3),
    ("story-logic", 3),
    ("listops", 2),
    ("nested-arithmetic", 2),
]
PROBLEMS, GROUPS, BATCH = 400, (8, 1), 64


def reply_to(row, rows, rng):
    """Half are proofs. A wrong line is taken from the proof of another problem."""
    lines, at, chance = list(row["proof"]), rng.randrange(len(row["proof"])), rng.random()
    if chance < 0.25:
        del lines[at + 1 :]
    elif chance < 0.5:
        other = rng.choice(rows)["proof"]
        lines[at] = other[min(at, len(other) - 1)]
    return ("\n" if "text" in row else "\n= ").join(lines)


def batches(task, depth, group, seed):
    rng, rows = Random(seed), list(factor.generate(task, depth=depth, n=PROBLEMS, seed=seed))
    pairs = [(row, reply_to(row, rows, rng)) for row in rows for _ in range(group)]
    for start in range(0, len(pairs), BATCH):
        some = pairs[start : start + BATCH]
        columns = {key: [row[key] for row, _ in some] for key in rows[0]}
        yield columns | {"completions": [reply for _, reply in some]}


def replies_a_second(task, depth, group, seed):
    prepared = list(batches(task, depth, group, seed))
    # In a new process, so that nothing is remembered from generating the problems.
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(timed, task, prepared).result()


def timed(task, prepared):
    reward = factor.reward(task)
    reward(**prepared.pop())  # it imports what it needs
    start = time.perf_counter()
    scored = sum(len(reward(**batch)) for batch in prepared)
    return scored / (time.perf_counter() - start)


def seconds_a_megabyte(problem, reply, task):
    start = time.perf_counter()
    factor.reward(task)([reply], expression=[problem])
    return (time.perf_counter() - start) * SIZE / len(reply)


def print_long_replies():
    """Time is linear if a megabyte takes as long in a long proof as in a short one."""
    for task, depths in (("nested-balanced", (5, 8)), ("nested-arithmetic", (60, 600))):
        for row in factor.generate(task, depth=depths, n=1):
            reply = "\n= ".join(row["proof"])
            seconds = seconds_a_megabyte(row["expression"], reply, task)
            print(f"{seconds:5.2f} s a megabyte: a proof of {task} in {len(reply):,} characters")
    slowest = max(seconds_a_megabyte(p, reply[:SIZE], t) for _, p, reply, t in hard_replies())
    print(f"{slowest:5.2f} s a megabyte: the slowest of the replies that are made to be slow")


def best_guesses(name, depth):
    """Each reply keeps to the format, and gives every operation the same value."""
    task, rows = load_task(name), list(factor.generate(name, depth=depth, n=1_000))
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    scores = []
    for value in task.values or range(10):
        guesser = task.calculating_with(lambda operator, values, value=value: value)
        asked = (row.get("text") or row["expression"] for row in rows)
        replies = [kind_of(task).solver.ideal("work", each, writer=guesser) for each in asked]
        rewards = factor.reward(name)(replies, **columns)
        scores.append((fmean(rewards), rewards.count(1) / len(rows)))
    return max(scores)


if __name__ == "__main__":
    print("The best constant guess: its mean reward, and its share of proofs")
    for task, depth in GUESSED:
        print(f"{task:18} depth {depth}", *(f"{each:8.3f}" for each in best_guesses(task, depth)))
    print_machine()
    print("Replies a second, best of three, in groups of", " and of ".join(map(str, GROUPS)))
    for task, depth in DEPTHS.items():
        rates = (max(replies_a_second(task, depth, g, seed) for seed in range(3)) for g in GROUPS)
        print(f"{task:18} depth {depth}", *(f"{rate:8,.0f}" for rate in rates), flush=True)
    print_long_replies()
