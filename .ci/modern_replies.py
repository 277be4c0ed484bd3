"""How well the checker reads public replies of recent models, and finds slips planted in them.

    python .ci/modern_replies.py ../shared/data

Every third problem of each file is counted apart. Those were held out when the checker was first
written, but later work on it has used them too.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

import factor
from factor.api.judge import Judgement

DATA = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data")
SHORTEST_WORKING = 40  # characters; a shorter reply is a bare answer
_TRUTH = r"(?:not|and|or) \(? ?(?:True|False)[ )`'\"]*"
_ITEM_NUMBER = re.compile(r"(?m)^\d+\) ")
# A slip is planted in each of these places in turn: the group is the value to change.
PLACES = {
    "nested-arithmetic": {
        "a result": r"(?<=\d|\))(?: *\\?\))? *= *\(?(-?\d[\d,]*\d|-?\d)"
        r"(?![\d,.]*\d)(?! *[-+*/×(x\\])",
        "an operand": r"(?<![\w.,])(?<!tep )(?<!art )(\d+)(?![\d,.]*\d)"
        r"(?=[-+*/() \d]*[\d)] *= *[-(\d])",
        "a line with no sign": r"(?m)^[-+*() \d]*?(?<!\d)(\d+) [-+*] [-+*() \d]+$",
    },
    "nested": {
        "a truth value after a sign": _TRUTH + r"= [`'\"]?(True|False)(?! and| or)",
        "a truth value after words": _TRUTH
        + r",? (?:which )?(?:is|equals|evaluates to|results in|becomes) "
        + r"[`'\"]?(True|False)(?! and| or| if| only)",
    },
}


class Reply(NamedTuple):
    task: str
    problem: str
    text: str
    is_held_out: bool

    def judged(self) -> Judgement:
        return factor.judge(self.problem, self.text, self.task)


def replies() -> Iterator[Reply]:
    for path in sorted((DATA / "modern").glob("*.json*")):
        task = "nested" if "boolean" in path.name else "nested-arithmetic"
        if path.suffix == ".jsonl":
            rows = map(json.loads, path.read_text("utf-8").splitlines())
            problems = [(row["input"], [row.get("output") or row["reasoning"]]) for row in rows]
        else:
            problems = [
                (row["question"], [each["full_model_response"] for each in row["completions"]])
                for row in json.loads(path.read_text("utf-8"))["results"]
            ]
        for index, (problem, texts) in enumerate(problems):
            yield from (Reply(task, problem, text, index % 3 == 2) for text in texts)


def findings(reply: Reply, rng: Random) -> Iterator[tuple[str, bool]]:
    judged = reply.judged()
    yield "unparsed", judged.predicted is None
    if judged.predicted is None or len(reply.text) < SHORTEST_WORKING:
        return
    if judged.correct:
        yield "right, and a valid proof", judged.valid_proof
        yield "right, and accused", judged.first_error is not None
    else:
        yield "wrong, and found above the answer", is_found_above_answer(reply.text, judged)
    for kind, pattern in PLACES[reply.task].items() if judged.valid_proof else ():
        for place in re.finditer(pattern, reply.text):
            if _ITEM_NUMBER.match(reply.text, place.start(1)):
                continue
            is_found = is_planted_slip_found(reply, place, rng)
            yield f"planted in {kind}", is_found
            yield "planted, in all", is_found


def is_found_above_answer(text: str, judged: Judgement) -> bool:
    if judged.first_error is None:
        return False
    step = judged.steps[judged.first_error]
    last_line = text.rstrip().rstrip('"').rstrip().rfind("\n")
    return step.span[0] < last_line and "answer" not in step.text.lower()


def is_planted_slip_found(reply: Reply, place: re.Match[str], rng: Random) -> bool:
    wrong = {"True": "False", "False": "True"}.get(place[1])
    wrong = wrong or str(int(place[1].replace(",", "")) + rng.choice([1, 2, 3, 10]))
    at = place.start(1)
    text = reply.text[:at] + wrong + reply.text[place.end(1) :]
    judged = reply._replace(text=text).judged()
    if judged.first_error is None:
        return False
    start, end = judged.steps[judged.first_error].span
    return start < (text + "\n").find("\n", at) and end > text.rfind("\n", 0, at) + 1


def main() -> int:
    counts: Counter[tuple[str, bool, bool]] = Counter()
    rng = Random(0)
    for reply in replies():
        counts.update((name, reply.is_held_out, holds) for name, holds in findings(reply, rng))
    shares = {}
    print(f"{'':40}{'two thirds':>14}{'last third':>14}{'all':>8}")
    for name in sorted({name for name, _, _ in counts}):
        parts = [(counts[name, held, True], counts[name, held, False]) for held in (False, True)]
        shares[name] = sum(yes for yes, _ in parts) / sum(map(sum, parts))
        cells = "".join(f"{f'{yes}/{yes + no}':>14}" for yes, no in parts)
        print(f"{name:40}{cells}{shares[name]:>8.1%}")
    targets = {
        "at most 1% unparsed": shares["unparsed"] <= 0.01,
        "at least 90% valid": shares["right, and a valid proof"] >= 0.9,
        "at most 2% accused": shares["right, and accused"] <= 0.02,
        "at least 90% found": shares["wrong, and found above the answer"] >= 0.9,
        "at least 98% of planted slips found": shares["planted, in all"] >= 0.98,
    }
    for target, is_met in targets.items():
        print("ok  " if is_met else "FAIL", target)
    return int(not all(targets.values()))


if __name__ == "__main__":
    sys.exit(main())
