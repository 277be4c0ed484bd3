"""A metric is one definition, which rows, exports and tables all follow."""

import csv
import json
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

import pytest

import factor
from factor.results.metrics import METRICS

OLD_BUNDLE = Path(__file__).parents[1] / "data" / "bundle-format-1.bundle"
REPLIES = [  # to (2 + 3) * 4
    {"reply": "= 5 * 4\n= 20", "thinking": "2 + 3 = 5 and 5 * 4 = 20"},
    {"reply": "= 6 * 4\n= 24", "thinking": "2 + 3 = 6"},
    {"reply": "= 6 * 4\n= 20"},
    {"reply": "= 5 *", "finish_reason": "length"},
    {"reply": "20", "finish_reason": "error"},
]


@pytest.fixture
def scored():
    rows = (json.dumps({"question": "(2 + 3) * 4"} | each) for each in REPLIES)
    Path("replies.jsonl").write_text("\n".join(rows))
    return factor.score("replies.jsonl")


def test_known_replies_give_known_values(scored):
    (row,) = scored.rows
    assert (row.n, row.accuracy, row.valid_proofs, row.exact_match) == (4, 0.5, 0.25, 0.25)
    assert (row.right_for_wrong_reason, row.cut, row.mistakes) == (0.25, 0.25, 3 / 6)
    assert (row.thinking_valid_proofs, row.thinking_errors) == (0.5, 0.5)


@pytest.mark.slow
@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_a_metric_is_the_same_everywhere(scored, metric):
    if metric.scale == "probability":
        scored = factor.run(n=4, agent="direct", model="sim/noisy:0.2", logprobs=True)
    elif metric.scale == "rate":  # of one attempt, since a row weights each by its steps
        scored = factor.run("variables", depth=30, n=1, agent="multistep", model="sim/noisy:0.3")
    elif metric.needs_tree is False:
        rows = (
            {"question": "Who?", "answer": "Ada King"} | each
            for each in [*REPLIES, {"reply": "Ada"}]
        )
        Path("replies.jsonl").write_text("\n".join(map(json.dumps, rows)))
        scored = factor.score("replies.jsonl", task="questions")
    value = asdict(scored.rows[0])[metric.name]
    assert factor.load().to_dict()["rows"][0][metric.name] == value
    factor.export(scored, "attempts.jsonl")
    exported = [json.loads(line) for line in Path("attempts.jsonl").read_text().splitlines()]
    known = [each[metric.key] for each in exported if each[metric.key] is not None]
    assert fmean(known) == pytest.approx(value)
    (path,) = factor.write_report(scored, "results.csv")
    (cells,) = csv.DictReader(path.read_text("utf-8").splitlines())
    assert float(cells[metric.title]) == value


def test_a_run_stored_before_a_metric_existed_is_measured_from_its_attempts():
    assert [row.cut for row in factor.load(OLD_BUNDLE).rows] == [0, 0, 11 / 20, 0]
