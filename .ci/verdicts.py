"""Shows what a change to the checker does to its verdicts, on every reply that is at hand.

    python .ci/verdicts.py record before.json      # with the old checker
    python .ci/verdicts.py compare before.json     # with the new one

The replies are those of ../shared/data and of the recorded runs. A third argument keeps only the
sources whose names hold it. The record is of other people's data, so keep it out of the project.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import factor
from factor.records import ERRORS

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared/data"
SOLVERS = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")


class Reply(NamedTuple):
    source: str
    task: str
    problem: str
    text: str


def rows_of(name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (DATA / name).read_text("utf-8").splitlines()]


def scored(path: Path, **options: Any) -> Iterator[Reply]:
    with TemporaryDirectory() as folder:
        result = factor.score(path, db=Path(folder, "factor.db"), **options)
        task = result.record.plan.task
        for each in result.attempts():
            yield Reply(path.name, task, each.problem.statement, each.nodes[0].reply)


def replies() -> Iterator[Reply]:
    for name in ("transcripts", "story-replies", "free-replies", "answers"):
        for row in rows_of(f"{name}.jsonl"):
            yield Reply(name, row["task"], row.get("problem") or row["text"], row["reply"])
    for row in rows_of("gsm8k/solutions.jsonl"):
        yield from (
            Reply("gsm8k", "questions", row["question"], row[e]["solution"]) for e in SOLVERS
        )
    for name in ("processbench/gsm8k.json", "math/qwen2.5-math.jsonl", "tatqa/codex.jsonl"):
        yield from (e._replace(source=name) for e in scored(DATA / name, task="questions"))
    for pattern in ("modern/*.json*", "bigbench-mistake/*.jsonl", "bbh/boolean*cot.json"):
        for path in sorted(DATA.glob(pattern)):
            yield from scored(path)
    for path in sorted(ROOT.glob("runs/recorded/*.bundle")):
        result = factor.load(path)
        for each in result.attempts():
            if each.method == "proof" and len(each.problem.statement) < 5_000:
                task = result.record.plan.task
                yield Reply(path.stem, task, each.problem.statement, each.nodes[-1].reply)


def verdict_on(reply: Reply) -> dict[str, Any]:
    judged = factor.judge(reply.problem, reply.text, reply.task)
    wrong = [step for step in judged.steps if step.verdict in ERRORS]
    return {
        "answer": judged.predicted,
        "proof": judged.valid_proof,
        "first error's line": reply.text.count("\n", 0, wrong[0].span[1] - 1) if wrong else None,
        "steps": [f"{step.verdict}: {step.text} {step.note or ''}" for step in judged.steps],
    }


def compare(record: list[Any], wanted: str) -> None:
    changed, judged = Counter(), Counter()
    for fields, before in record:
        if wanted not in (reply := Reply(*fields)).source + reply.task:
            continue
        after = verdict_on(reply)
        keys = [key for key in before if key != "steps" and before[key] != after[key]]
        judged[reply.source] += 1
        changed[reply.source] += bool(keys)
        if keys:
            print(f"\n{reply.source}:", *(f"{k} {before[k]} to {after[k]};" for k in keys))
            for sign, own, other in (("-", before, after), ("+", after, before)):
                steps = [each for each in own["steps"] if each not in other["steps"]]
                steps.sort(key=lambda each: not each.startswith(tuple(ERRORS)))
                print(*(f"  {sign} {each[:250]}" for each in steps[:3]), sep="\n")
    print(f"\n{changed.total():,} of {judged.total():,} verdicts changed:", dict(+changed))


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in ("record", "compare"):
        sys.exit(__doc__)
    if sys.argv[1] == "record":
        Path(sys.argv[2]).write_text(json.dumps([(e, verdict_on(e)) for e in replies()]))
    else:
        compare(json.loads(Path(sys.argv[2]).read_text()), "".join(sys.argv[3:]))
