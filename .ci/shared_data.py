"""Reproduces each result that the README of a folder of reference data states, by the commands.

    python .ci/shared_data.py ../shared/data

The folder holds other people's data, so it is no part of this project or of its tests.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

DATA = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data").resolve()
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
        "Right answers with a false equality: 22, give or take 3",
        len(lucky),
        19 <= len(lucky) <= 25,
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
    yield "First errors that the annotators also marked: at least 90", same, same >= 90


def main() -> int:
    failures = 0
    for check in (proofs, steps, replies, labels, codex, mistakes):
        for claim, found, holds in check():
            print(f"{'ok  ' if holds else 'FAIL'} {claim}. Found {found}.", flush=True)
            failures += not holds
    return int(failures > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        status = main()
    sys.exit(status)
