"""Reproduces each result that the README of a folder of reference data states, by the commands.

    python .ci/shared_data.py ../shared/data

The folder holds other people's data, so it is no part of this project or of its tests.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from factor import judge
from factor.api.files import read_input
from factor.catalog.tasks import load_task

DATA = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data").resolve()
RESTORER = Path(__file__).resolve().parents[1] / "runs" / "gsm8k" / "questions.py"
Claim = tuple[str, object, bool]  # what was to hold, what was found, and whether it does


def factor(*arguments: object) -> str:
    command = [sys.executable, "-m", "factor", *map(str, arguments), "--db", "check.db"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(command)} exited {done.returncode}:\n{done.stderr}")
    return done.stdout


def lines(text: str) -> list[dict]:
    return [json.loads(line) for line in text.splitlines()]


def rows_of(name: str) -> list[dict]:
    return lines((DATA / name).read_text("utf-8"))


def exported(*arguments: object) -> tuple[dict, list[dict]]:
    result = json.loads(factor(*arguments, "--json"))
    return result, lines(factor("export", result["run"]))


def scored(rows: list[dict]) -> list[dict]:
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return exported("score", "rows.jsonl", "--task", "nested")[1]


def equal(subject: str, found: object, wanted: object) -> Claim:
    return f"{subject}: {wanted}", found, found == wanted


def matching(subject: str, found: list, wanted: list) -> Claim:
    same = sum(a == b for a, b in zip(found, wanted, strict=True))
    return equal(f"{subject} that match", same, len(wanted))


def proofs() -> Iterator[Claim]:
    rows, path = rows_of("proofs.jsonl"), DATA / "proofs.jsonl"
    _, infix = exported("score", path)
    found = [(each["answer"], each["depth"], each["exact_match"]) for each in infix]
    wanted = [(row["answer"], row["depth"], True) for row in rows]
    yield matching("Values, depths and reference proofs", found, wanted)
    oracle = ("--model", "sim/oracle", "--agent", "direct", "--problem-field", "polish")
    _, polish = exported("run", "nested-polish", "--input", path, *oracle)
    found = [(each["id"], each["expression"]) for each in polish]
    wanted = [(each["id"], row["polish"]) for each, row in zip(infix, rows, strict=True)]
    yield matching("Polish forms", found, wanted)


def steps() -> Iterator[Claim]:
    rows = rows_of("steps.jsonl")
    attempts = scored([{"expression": row["before"], "steps": [row["after"]]} for row in rows])
    found = [each["steps"][0]["verdict"] for each in attempts]
    yield matching("Verdicts", found, [row["verdict"] for row in rows])


def replies() -> Iterator[Claim]:
    rows = rows_of("replies.jsonl")
    attempts = scored([{"expression": "(1*1)", "reply": row["reply"]} for row in rows])
    found = [(each["predicted"], each["outcome"] == "unparsed") for each in attempts]
    wanted = [(row["predicted"], row["predicted"] is None) for row in rows]
    yield matching("Answers read from replies", found, wanted)


def labels() -> Iterator[Claim]:
    def targets(name: str) -> list[str]:
        examples = json.loads((DATA / name).read_text("utf-8"))["examples"]
        return [{"True": "1", "False": "0"}.get(e["target"], e["target"]) for e in examples]

    listops = (DATA / "listops/test.tsv").read_text("utf-8").splitlines()
    for task, name in (
        ("nested", "bbh/boolean_expressions.json"),
        ("nested-arithmetic", "bbh/multistep_arithmetic_two.json"),
        ("listops", "listops/test.tsv"),
    ):
        wanted = [line.split("\t")[0] for line in listops] if task == "listops" else targets(name)
        oracle = ("--model", "sim/oracle", "--agent", "direct")
        _, attempts = exported("run", task, "--input", DATA / name, *oracle)
        yield matching(f"Labels of {name}", [each["answer"] for each in attempts], wanted)


def codex() -> Iterator[Claim]:
    files = [DATA / f"bbh/boolean_expressions.codex-{kind}.json" for kind in ("cot", "direct")]
    result, attempts = exported("score", *files)
    cot, direct = result["totals"]
    yield equal("Boolean, direct", (direct["correct"], direct["n"]), (221, 250))
    yield equal("Boolean, chain of thought", (cot["correct"], cot["n"]), (232, 250))
    yield equal("Replies that give no answer", cot["outcomes"]["unparsed"], 4)
    pooled = json.loads(factor("compare", result["run"], "--json"))["comparisons"][0]
    found = (pooled["depth"], pooled["only_a"], pooled["only_b"], round(pooled["p"], 3))
    yield equal("Paired (depth, only a, only b, p)", found, (None, 20, 9, 0.061))
    worked = [each for each in attempts if each["agent"] == cot["agent"]]
    lucky = [
        row
        for row, each in enumerate(worked)
        if each["outcome"] == "correct" and each["first_error"] is not None
    ]
    yield (
        "Right answers with a false equality: 23, give or take 3",
        len(lucky),
        20 <= len(lucky) <= 26,
    )
    yield equal("Row 6 is one", 6 in lucky, True)
    result, _ = exported("score", DATA / "bbh/multistep_arithmetic_two.codex-direct.json")
    (total,) = result["totals"]
    yield equal("Arithmetic, direct", (total["correct"], total["n"]), (3, 250))


def mistakes() -> Iterator[Claim]:
    name = "bigbench-mistake/multistep_arithmetic.jsonl"
    _, attempts = exported("score", DATA / name)
    pairs = zip(attempts, rows_of(name), strict=True)
    same = sum(each["first_error"] == row["mistake_index"] for each, row in pairs)
    yield "First errors that the annotators also marked: at least 94", same, same >= 94


def transcripts() -> Iterator[Claim]:
    for name in ("transcripts.jsonl", "story-replies.jsonl"):
        rows, found = rows_of(name), []
        for row in rows:
            judged = judge(row.get("problem") or row["text"], row["reply"], row["task"])
            is_placed = judged.first_error is None
            if (wrong := row["first_wrong"]) is not None:
                at = row["reply"].index(wrong)
                start, end = (0, 0) if is_placed else judged.steps[judged.first_error].span
                is_placed = start < at + len(wrong) and end > at
            found.append((judged.predicted, judged.valid_proof, is_placed))
        wanted = [(row["predicted"], row["valid_proof"], True) for row in rows]
        yield matching(f"Verdicts on {name}", found, wanted)


def modern_scores() -> Iterator[Claim]:
    """The Reasoning Gym files hold scores of their own, which are the ones wanted here."""
    for name, wanted in (
        ("gpt-4.arithmetic.jsonl", (208, 250)),
        ("llama-405b.boolean.jsonl", (247, 250)),
        ("llama-405b.boolean-json.jsonl", (246, 250)),
        ("llama-405b.arithmetic.jsonl", (235, 250)),
        ("sonnet-4.basic_arithmetic.json", (143, 150)),
        ("mistral-small.basic_arithmetic.json", (100, 150)),
        ("sonnet-3.5.chain_sum.json", (50, 50)),
    ):
        (total,) = json.loads(factor("score", DATA / "modern" / name, "--json"))["totals"]
        yield equal(f"Right in {name}", (total["correct"], total["n"]), wanted)


def gsm8k() -> Iterator[Claim]:
    name = "gsm8k/solutions.jsonl"
    for model in ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification"):
        fields = ("--task", "questions", "--reply-field", f"{model}.solution")
        _, attempts = exported("score", DATA / name, *fields)
        found = [each["outcome"] == "correct" for each in attempts]
        wanted = [row[model]["is_correct"] for row in rows_of(name)]
        yield matching(f"GSM8K verdicts on {model} ({sum(found)} right)", found, wanted)


def published_questions() -> Iterator[Claim]:
    dyck = DATA / "bbh/dyck_languages.codex-cot.json"
    (total,) = json.loads(factor("score", dyck, "--task", "questions", "--json"))["totals"]
    yield equal("Closing brackets, as questions", (total["correct"], total["n"]), (142, 250))
    name = "math/qwen2.5-math.jsonl"
    _, attempts = exported("score", DATA / name, "--task", "questions")
    scores = [score for row in rows_of(name) for score in row["score"]]
    pairs = zip(attempts, scores, strict=True)
    differing = [(e["answer"], e["predicted"]) for e, score in pairs if e["correct"] != score]
    # The publisher marks these nine wrong, though each gives its label's very value.
    wanted = [("\\text{4:30 p.m.}", "4:30 \\text{ p.m.}")] * 8 + [("10000", "10000")]
    yield equal(f"MATH verdicts that differ, of {len(scores)}", differing, wanted)


def tatqa() -> Iterator[Claim]:
    _, attempts = exported("score", DATA / "tatqa/codex.jsonl", "--task", "questions")
    marks = [row["is_correct"] for row in rows_of("tatqa/codex.jsonl")]
    verdicts = Counter(zip(marks, (each["correct"] for each in attempts), strict=True))
    credited = verdicts[True, True]
    yield "Codex's 201 right answers to TAT-QA that are credited: 90%", credited, credited >= 181
    # Five leave the scale unsaid, two are lists of percentages, and one has negatives in its list.
    yield equal("Those that only we credit", verdicts[False, True], 8)
    questions, _ = read_input(load_task("questions"), DATA / "tatqa/dev.json", {})
    yield equal("Questions in TAT-QA's own file", len(questions), 1668)


def recorded_gsm8k() -> Iterator[Claim]:
    """The project's own recordings, with the questions put back into them."""
    for name, right in {"gsm8k": [3, 18, 9, 7], "gsm8k-equations": [47, 45]}.items():
        restore = [sys.executable, RESTORER, "restore", DATA / "gsm8k/test.jsonl", f"{name}.bundle"]
        subprocess.run(restore, check=True)
        totals = json.loads(factor("replay", f"{name}.bundle", "--json"))["totals"]
        yield equal(f"Right in the recorded run {name}", [e["correct"] for e in totals], right)


def processbench() -> Iterator[Claim]:
    path = DATA / "processbench/gsm8k.json"
    _, attempts = exported("score", path, "--task", "questions")
    marked = [row["label"] for row in json.loads(path.read_text("utf-8"))]
    pairs = list(zip((each["first_error"] for each in attempts), marked, strict=True))
    accused = sum(found is not None for found, label in pairs if label == -1)
    yield "Sound solutions that are accused: at most 1", accused, accused <= 1
    same = sum(found == label for found, label in pairs)
    errors = sum(label != -1 for label in marked)
    yield f"Marked errors that are found on their step, of {errors}: some", same, same > 0


def main() -> int:
    failures = 0
    formulas = (proofs, steps, replies, transcripts, labels, codex, mistakes, modern_scores)
    for check in (*formulas, gsm8k, published_questions, tatqa, recorded_gsm8k, processbench):
        for claim, found, holds in check():
            print(f"{'ok  ' if holds else 'FAIL'} {claim}. Found {found}.", flush=True)
            failures += not holds
    return int(failures > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        status = main()
    sys.exit(status)
