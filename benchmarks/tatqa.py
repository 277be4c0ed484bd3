"""Sets TAT-QA's arithmetic questions, and scores a run of them with rounding allowed.

    python benchmarks/tatqa.py rows dev.json held-out 100 > tatqa.jsonl
    factor run questions --input tatqa.jsonl --agent equations --agent multistep --name tatqa
    python benchmarks/tatqa.py score dev.json tatqa > answers.csv

`equations` was developed on the first 200 tables, which `rows` calls `developed`. The others are
`held-out`. Tables are drawn whole, in an order that is fixed. TAT-QA is by Zhu et al.

`score` writes a row for each answer, with TAT-QA's id in place of the question, and prints the
totals on standard error.
"""

import csv
import json
import sys
from collections import Counter
from fractions import Fraction
from itertools import islice
from pathlib import Path
from random import Random

import factor
from factor.checking.answers.labels import label_quantity

DEVELOPED_ON = 200
SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "percent": Fraction(1, 100)}


def rows_of(pages):
    for page in pages:
        text = [each["text"] for each in page["paragraphs"]]
        table = [" | ".join(row) for row in page["table"]["table"]]
        for each in page["questions"]:
            if each["answer_type"] == "arithmetic":
                context = "\n".join([*text, "", *table, ""])
                yield {
                    "uid": each["uid"],
                    "context": context,
                    "question": each["question"],
                    "answer": each["answer"],
                    "scale": each["scale"],
                }


def is_right(predicted, row):
    """Return whether an answer is the label, with or without its scale, once both are rounded.

    They are rounded to the places of whichever has fewer, but the answer keeps at least one.
    """
    if (quantity := label_quantity(predicted or "")) is None:
        return False
    label = Fraction(str(row["answer"]))
    places = len(str(row["answer"]).partition(".")[2])
    if shown := len("".join(c for c in predicted.partition(".")[2] if c.isdigit())):
        places = min(places, shown)
    values = [quantity.value / SCALES.get(row["scale"], Fraction(1))]
    if not (quantity.scale and row["scale"]):
        values.append(quantity.unscaled)
    return any(abs(value - label) <= Fraction(1, 2 * 10**places) for value in values)


def score(pages, run):
    rows = {"".join((row["context"] + row["question"]).split()): row for row in rows_of(pages)}
    right, asked = Counter(), Counter()
    answers = csv.writer(sys.stdout, lineterminator="\n")
    answers.writerow(["uid", "agent", "status", "predicted", "right"])
    for attempt in factor.load(run).attempts():
        row = rows["".join(attempt.problem.text.split())]
        is_credited = is_right(attempt.predicted, row)
        answers.writerow(
            [row["uid"], attempt.agent, attempt.status, attempt.predicted, is_credited]
        )
        for group in {(attempt.agent, "all"), (attempt.agent, attempt.status or "all")}:
            asked[group] += 1
            right[group] += is_credited
    for group in sorted(asked):
        print(f"{', '.join(group)}: {right[group]} of {asked[group]} right", file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    command, path, which, *count = sys.argv[1:]
    pages = json.loads(Path(path).read_text("utf-8"))
    if command == "score":
        score(pages, which)
    else:
        pages = {"developed": pages[:DEVELOPED_ON], "held-out": pages[DEVELOPED_ON:]}[which]
        Random(0).shuffle(pages)
        for row in islice(rows_of(pages), int(count[0]) if count else None):
            print(json.dumps({key: row[key] for key in ("context", "question", "answer")}))
