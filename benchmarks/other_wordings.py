"""Prints deep problems, as JSON Lines, in wordings that no task and no prompt of ours has.

python benchmarks/other_wordings.py > other-wordings.jsonl
factor run questions --input other-wordings.jsonl --agent equations
"""

import json
import sys
from random import Random

DEPTH, COUNT = 8, 20
# Each setting has its names, its question, and its ways to say each relation.
SETTINGS = [
    {
        "names": "Orla Brede Tamsen Kessel Ulver Marrow Senn Dovra Quill Harth Lunne Pell Yare Cray",
        "question": "What is the length of the {x}, in kilometres?",
        "given": ["The {x} runs for {n} km.", "From source to mouth, the {x} measures {n} km."],
        "+": ["The {x} is longer than the {a} by {n} km.", "The {x} outruns the {a} by {n} km."],
        "-": ["The {x} falls {n} km short of the {a}.", "The {x} is {n} km shorter than the {a}."],
        "*": ["The {x} is {times} the length of the {a}."],
        "sum": ["Laid end to end, the {a} and the {b} would match the {x}."],
    },
    {
        "names": "Abara Lindqvist Okafor Tanaka Moreau Petrov Quispe Haddad Novak Mbeki Silva Varga",
        "question": "What is Dr {x}'s bonus, in dollars?",
        "given": ["Dr {x} was awarded a bonus of ${n}.", "The bonus paid to Dr {x} came to ${n}."],
        "+": [
            "Dr {x}'s bonus exceeds Dr {a}'s by ${n}.",
            "Dr {x} received ${n} on top of what Dr {a} received.",
        ],
        "-": ["Dr {x}'s bonus is ${n} below Dr {a}'s."],
        "*": ["Dr {x} earned {times} the bonus of Dr {a}."],
        "sum": ["Dr {x}'s bonus equals the total of Dr {a}'s and Dr {b}'s."],
    },
    {
        "names": "anvil piano statue engine anchor wardrobe boiler canoe plough bell safe loom kiln",
        "question": "How heavy is the {x}, in kilograms?",
        "given": ["The {x} weighs {n} kg.", "On the scales, the {x} shows {n} kg."],
        "+": ["The {x} outweighs the {a} by {n} kg.", "The {x} is {n} kg heavier than the {a}."],
        "-": ["The {x} is lighter than the {a} by {n} kg."],
        "*": ["The weight of the {x} is {times} that of the {a}."],
        "sum": ["The {x} exactly balances the {a} plus the {b}."],
    },
    {
        "names": "Ashby Corwen Dunmore Elgin Farlow Garth Hexley Ickham Jarrow Kelby Lydden Moffat",
        "question": "How many votes were cast in {x}?",
        "given": ["In {x}, {n} votes were cast.", "Officials in {x} counted {n} ballots."],
        "+": ["Turnout in {x} topped that in {a} by {n} votes."],
        "-": ["{x} trailed {a} by {n} votes.", "{x} recorded {n} votes under the figure for {a}."],
        "*": ["{x} polled {times} as many votes as {a} did."],
        "sum": ["The count in {x} was the sum of the counts in {a} and {b}."],
    },
]
TIMES = {2: "double", 3: "triple", 4: "four times"}


def problem(setting, rng):
    names = rng.sample(setting["names"].split(), len(setting["names"].split()))
    sentences = []

    def tell(kind, **fields):
        name = names.pop()
        sentences.append(rng.choice(setting[kind]).format(x=name, **fields))
        return name

    value = rng.randint(20, 60)
    last = tell("given", n=value)
    for left in reversed(range(DEPTH)):
        kind, number = rng.choice(["+", "-", "*", "sum"]), rng.randint(2, 19)
        if kind == "*" and value < 300:
            factor = rng.choice(list(TIMES))
            last, value = tell(kind, a=last, times=TIMES[factor]), value * factor
        elif kind == "sum" and len(names) > left + 1:
            last, value = tell(kind, a=last, b=tell("given", n=number)), value + number
        elif kind == "-" and value > number:
            last, value = tell(kind, a=last, n=number), value - number
        else:
            last, value = tell("+", a=last, n=number), value + number
    rng.shuffle(sentences)
    return {"question": " ".join([*sentences, setting["question"].format(x=last)]), "answer": value}


if __name__ == "__main__":
    generator = Random(int(sys.argv[1]) if sys.argv[1:] else 0)
    for turn in range(COUNT):
        print(json.dumps(problem(SETTINGS[turn % len(SETTINGS)], generator)))
