"""A rewriter's marks, and a real one that is trained briefly."""

import json
from itertools import islice
from pathlib import Path

import pytest

import factor
from factor.catalog.tasks import load_task
from factor.models.local import rewriting
from factor.models.local.trained import rewritten
from factor.paper.training.sweeps import least_window, sweeps
from factor.tasks.generate import problem_stream

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "name", ["nested", "nested-xor", "nested-words", "nested-polish", "nested-kleene"]
)
def test_the_marks_of_each_sweep_make_a_valid_proof(name):
    task = load_task(name)
    for item in islice(problem_stream(task, 4, 0), 10):
        steps = [rewritten(text, marks) for text, marks in sweeps(task, item.expr)]
        assert factor.check(task.show(item.expr), steps, task=name).valid_proof
        assert len(steps) <= 10


def test_a_sweep_does_all_that_can_be_done_and_the_window_just_covers_it():
    task = load_task("nested")
    texts = [text for text, _ in sweeps(task, task.parse("~((1+0)*(~1+~0))"))]
    assert texts == ["~((1+0)*(~1+~0))", "~(1*(0+1))", "~(1*1)", "~1"]
    assert [least_window(load_task(each), 2) for each in ("nested", "nested-words")] == [2, 8]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rewriter")
    return factor.train(folder, kind="rewriter", steps=400, problems=3000, n=0, device="cpu")


def test_it_is_an_ordinary_folder_and_solves_deeper_problems_than_it_saw(trained):
    from transformers import AutoModelForTokenClassification

    model = AutoModelForTokenClassification.from_pretrained(trained.folder)
    assert set(model.config.label2id) == {"keep", "drop", "write 0", "write 1"}
    result = factor.run("nested-strict", model=trained.model, agent="stepwise", depth=4, k=0)
    assert result.rows[0].valid_proofs >= 0.5
    calls = result.to_pandas("calls").query("problem == 1")
    last_lines = [each.split("\n")[-2] for each in calls["prompt"]]
    assert last_lines[1:] == list(calls["reply"])[:-1]  # each call holds the last step alone
    assert factor.replay(result.run).missing == []


def test_pieces_get_the_marks_of_the_whole(trained, monkeypatch):
    def replies(piece):
        monkeypatch.setattr(rewriting, "_PIECE", piece)
        options = {"agent": "stepwise", "depth": 8, "n": 3, "k": 0, "fresh": True}
        return list(factor.run(model=trained.model, **options).to_pandas("calls")["reply"])

    whole = replies(10_000)
    assert replies(7) == whole and max(map(len, whole)) > 50


def test_one_that_changes_nothing_ends_at_once(trained, monkeypatch):
    monkeypatch.setattr(rewriting, "rewritten", lambda text, marks: text)
    (row,) = factor.run(model=trained.model, agent="stepwise", depth=6, n=2, k=0).rows
    assert (row.calls, row.outcomes["unparsed"]) == (2, 2)


def test_older_releases_are_told_that_it_is_newer(trained):
    assert json.loads((trained.folder / "factor.json").read_text())["version"] == 2


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"kind": "rewriter", "task": "nested-arithmetic"}, "task of value tables"),
        ({"kind": "rewriter", "base": "gpt2"}, "Drop --base"),
        ({"kind": "rewriter", "dropout": 1}, "--dropout must be"),
        ({"kind": "rewriter", "window": 0, "positions": "absolute"}, "cannot be 0"),
        ({"window": 2}, "only for --kind rewriter"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, words):
    with pytest.raises(factor.FactorError, match=words):
        factor.train("model", **settings)
    assert not Path("model").exists()
