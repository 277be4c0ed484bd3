"""Prints deep problems, as JSON Lines, in wordings that no task of ours has.

The agent was mended on the first four settings. `held-out` prints the other four, two of whose
words ("shorter" and "behind") are in its examples too.

python benchmarks/other_wordings.py held-out > other-wordings.jsonl
factor run questions --input other-wordings.jsonl --agent equations
"""

import argparse
import json
from random import Random

DEPTH, COUNT = 8, 12
# Each setting has its names, its question, and its ways to say each relation.
SETTINGS = [
    {
        "names": "Kestrel Osprey Merlin Petrel Fulmar Gannet Tern Skua Puffin Curlew Plover Heron",
        "question": "How many passengers are aboard the {x}?",
        "given": ["The {x} sailed with {n} passengers.", "There are {n} people aboard the {x}."],
        "+": ["The {x} took on {n} passengers more than the {a} did."],
        "-": ["The {x} has {n} passengers fewer aboard than the {a}."],
        "*": ["Aboard the {x} there are {times} as many people as on the {a}."],
        "sum": ["The {x} carries as many as the {a} and the {b} do between them."],
    },
    {
        "names": "Ibarra Kowalczyk Nakagawa Oyelaran Fairweather Duval Ostrow Rahimi Teague Voss",
        "question": "How old is Professor {x}?",
        "given": ["Professor {x} is {n} years old.", "Professor {x} has just turned {n}."],
        "+": ["Professor {x} is {n} years older than Professor {a}."],
        "-": ["Professor {x} is younger than Professor {a} by {n} years."],
        "*": ["Professor {x} is {times} the age of Professor {a}."],
        "sum": ["Professor {x}'s age is that of Professor {a} added to that of Professor {b}."],
    },
    {
        "names": "atlas memoir thriller cookbook almanac diary manual anthology thesis primer "
        "fable",
        "question": "How many pages does the {x} have?",
        "given": ["The {x} is {n} pages long.", "The {x} runs to {n} pages."],
        "+": ["The {x} is thicker than the {a} by {n} pages."],
        "-": ["The {x} comes in {n} pages under the {a}."],
        "*": ["The page count of the {x} is {times} that of the {a}."],
        "sum": ["Bound as one, the {a} and the {b} would be exactly as long as the {x}."],
    },
    {
        "names": "Arden Belmont Calder Denholm Eskdale Fenwick Glaisdale Hartley Irton Keld Linton",
        "question": "How much rain fell at {x}, in millimetres?",
        "given": ["The gauge at {x} read {n} mm.", "{x} had {n} mm of rain."],
        "+": [
            "{x} was wetter than {a} by {n} mm.",
            "Rainfall at {x} surpassed that at {a} by {n} mm.",
        ],
        "-": ["{x} saw {n} mm less rain than {a}."],
        "*": ["{x} got {times} the rain that fell at {a}."],
        "sum": ["The rainfall at {x} equalled the totals of {a} and {b} summed."],
    },
]
HELD_OUT = [
    {
        "names": "Aldous Brisa Cato Dagny Emeric Fenna Gideon Halla Isidor Jorun Kasimir Liv",
        "question": "How many votes did {x} receive?",
        "given": ["{x} polled {n} votes.", "The count gave {x} {n} votes."],
        "+": ["{x} finished {n} votes ahead of {a}.", "{x} won {n} more votes than {a}."],
        "-": ["{x} finished {n} votes behind {a}.", "{x} drew {n} fewer votes than {a}."],
        "*": ["{x} collected {times} the votes cast for {a}."],
        "sum": ["{x} got as many votes as {a} and {b} got in all."],
    },
    {
        "names": "kiln boiler freezer dryer heater pump lathe furnace mixer router compressor",
        "question": "How many watts does the {x} draw?",
        "given": ["The {x} draws {n} watts.", "The {x} is rated at {n} watts."],
        "+": ["The {x} needs {n} watts on top of what the {a} needs."],
        "-": ["The {x} uses {n} watts less than the {a}."],
        "*": ["The {x} consumes {times} the power of the {a}."],
        "sum": ["The {x} draws the same as the {a} plus the {b}."],
    },
    {
        "names": "Avon Brathay Cocker Derwent Eden Frome Glaze Hodder Idle Kennet Lune Medway",
        "question": "How long is the {x}, in kilometres?",
        "given": ["The {x} flows for {n} km.", "From source to mouth the {x} measures {n} km."],
        "+": [
            "The {x} is longer than the {a} by {n} km.",
            "The {x} runs {n} km further than the {a}.",
        ],
        "-": ["The {x} is {n} km shorter than the {a}."],
        "*": ["The {x} has {times} the length of the {a}."],
        "sum": ["Laid end to end, the {a} and the {b} would match the {x}."],
    },
    {
        "names": "January February March April June July August September October November "
        "December",
        "question": "How many orders came in during {x}?",
        "given": ["{x} brought {n} orders.", "The shop logged {n} orders in {x}."],
        "+": ["{x} topped {a} by {n} orders.", "In {x} there were {n} more orders than in {a}."],
        "-": ["{x} was quieter than {a} by {n} orders."],
        "*": ["Orders in {x} were {times} those in {a}."],
        "sum": ["{x} matched the total of {a} and {b}."],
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", nargs="?", choices=["held-out"])
    generator, settings = Random(0), HELD_OUT if parser.parse_args().which else SETTINGS
    for turn in range(COUNT):
        print(json.dumps(problem(settings[turn % len(settings)], generator)))
