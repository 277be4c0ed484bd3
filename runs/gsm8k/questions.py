"""Puts GSM8K's questions back into a run that is recorded here, or takes them out of one.

    python runs/gsm8k/questions.py restore test.jsonl gsm8k.bundle
    factor replay gsm8k.bundle

The bundle's name says which run. The questions are other people's (Cobbe et al.), so a recording
holds a mark in place of each of their sentences. `test.jsonl` is from openai/grade-school-math.
"""

import gzip
import json
import re
import sys
from pathlib import Path

_MARK = re.compile(r"⟦(\d+)\.(\d+)\.(\d)⟧")  # a question, its sentence, and which spelling
_SHORTEST = 20  # characters; a shorter sentence could be anyone's


def recording(bundle: str) -> Path:
    return Path(__file__).with_name(f"{Path(bundle).stem}.gz")


def sentences(questions: str) -> list[list[str]]:
    rows = Path(questions).read_text("utf-8").splitlines()
    return [re.split(r"[.?!](?:\s+|$)", json.loads(row)["question"].strip()) for row in rows]


def spellings(sentence: str) -> list[str]:
    """A bundle's rows are JSON, and some of their fields hold JSON, in ASCII or not."""
    inner = [json.dumps(sentence, ensure_ascii=is_ascii)[1:-1] for is_ascii in (True, False)]
    return [json.dumps(each)[1:-1] for each in (sentence, *inner, " ".join(sentence.split()))]


def remove(questions: str, bundle: str) -> None:
    text = gzip.decompress(Path(bundle).read_bytes()).decode()
    for number, each in enumerate(sentences(questions)):
        for place, sentence in enumerate(each):
            for kind, spelled in enumerate(spellings(sentence)):
                if len(sentence) >= _SHORTEST:
                    text = text.replace(spelled, f"⟦{number}.{place}.{kind}⟧")
    recording(bundle).write_bytes(gzip.compress(text.encode(), mtime=0))


def restore(questions: str, bundle: str) -> None:
    known = sentences(questions)
    text = gzip.decompress(recording(bundle).read_bytes()).decode()
    text = _MARK.sub(lambda mark: spellings(known[int(mark[1])][int(mark[2])])[int(mark[3])], text)
    Path(bundle).write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in ("remove", "restore"):
        sys.exit(__doc__)
    {"remove": remove, "restore": restore}[sys.argv[1]](*sys.argv[2:])
