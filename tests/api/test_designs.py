"""Examples for each problem, the position of the needed sentences, and groups on any task."""

import json
from collections import defaultdict
from pathlib import Path

import pytest

import factor
from factor.catalog.tasks import load_task

QUESTIONS = [{"question": f"What is {n} and 2 more?", "answer": n + 2} for n in range(8)]


@pytest.mark.parametrize("task", ["nested-arithmetic", "variables", "questions"])
def test_every_problem_draws_its_own_examples_whoever_is_asked(task, model_that, cli):
    model = model_that(lambda request: "7")
    problems = {"input": QUESTIONS} if task == "questions" else {"n": 8}
    agents = ["direct", "direct:temperature=0.5"]
    result = factor.run(task, shot_seed="each", k=3, agent=agents, model=model, **problems)
    shown = defaultdict(set)
    for request in model_that.requests:
        shown[request.question].add(request.preamble.examples)
    assert len(model_that.requests) == 16 and {len(sets) for sets in shown.values()} == {1}
    assert len(set.union(*shown.values())) == 8
    assert {row.methods["interval"] for row in result.rows} == {"Wilson"}
    assert (result.comparisons[0].test_method, result.comparisons[0].seeds) == ("exact McNemar", 1)
    replayed = factor.replay(result.run)
    assert (replayed.missing, replayed.changed) == ([], [])
    assert cli("export", "latest", "--format", "config", "-o", "again.toml").code == 0
    assert cli("run", "--config", "again.toml").code == 0 and len(model_that.requests) == 16


def test_a_dry_run_says_what_lost_prefixes_cost(cli):
    words = (
        "run",
        "nested",
        "--agent",
        "recursive",
        "--model",
        "sim/oracle",
        "--shot-seed",
        "each",
    )
    forecast = cli(*words, "--dry-run", "--json").json
    shared = forecast["with_one_set"]
    assert forecast["new_tokens_in"] > 5 * shared["new_tokens_in"] > 0
    assert forecast["calls_to_send"] > 5 * shared["calls_to_send"]
    said = f"With one set it would read {shared['new_tokens_in']:,}"
    assert said in cli(*words, "--dry-run").words


def test_a_slow_dry_run_shows_no_score_of_the_replies_that_it_supposes(cli, monkeypatch):
    monkeypatch.setattr("factor.report.terminal.progress._QUICK_RUN_SECONDS", 0)
    words = ("run", "nested", "--model", "sim/oracle", "--n", 2)
    assert "2/2 right" in cli(*words).err
    assert "2/2 right" not in cli(*words, "--dry-run").err


def test_each_is_refused_for_an_agent_with_no_examples_but_not_for_a_sweep_from_none():
    options = {"shot_seed": "each", "model": "sim/oracle", "n": 2}
    with pytest.raises(factor.FactorError, match=r"--shot-seed each .* but direct:k=0 shows none"):
        factor.run(agent=["multistep", "direct:k=0"], **options)
    assert factor.run(agent="direct", k="0,2", **options).complete


@pytest.mark.parametrize(
    "name", ["variables", "story-variables", "story-arithmetic", "story-logic"]
)
def test_a_position_moves_the_needed_sentences_and_changes_nothing_else(name):
    task = load_task(name)
    plain = list(factor.generate(name, depth=2, n=5))
    spread = list(factor.generate(name, depth=2, n=5, distractors=10))
    assert spread == list(factor.generate(name, depth=2, n=5, distractors=10, position="spread"))
    for position, first in (("start", 0), ("middle", 5), ("end", 10)):
        rows = factor.generate(name, depth=2, n=5, distractors=10, position=position)
        for row, bare, other in zip(rows, plain, spread, strict=True):
            assert (row["id"], row["answer"]) == (bare["id"], bare["answer"])
            story = task.read_story(row["text"])
            needed = set(story.below(story.goal))
            places = [at for at, each in enumerate(story.formulas) if each in needed]
            assert places == list(range(first, first + len(needed)))
            assert dict(story.sentences) == dict(task.read_story(other["text"]).sentences)
            assert factor.judge(row, "\n".join(row["proof"]), name).valid_proof


def test_a_sweep_of_positions_finds_a_model_that_reads_only_the_start(model_that):
    task = load_task("variables")

    def script(request):
        story = task.read_story(request.expression)
        return None if story.goal in list(story.formulas)[:8] else "0"

    sweep = {"position": ["start", "end"], "distractors": [0, 12]}
    result = factor.run("variables", depth=2, agent="direct", model=model_that(script), sweep=sweep)
    scores = {tuple(row.sweep.values()): row.accuracy for row in result.rows}
    assert scores == {("start", 0): 1, ("start", 12): 1, ("end", 0): 1, ("end", 12): 0}
    assert len({request.preamble for request in model_that.requests}) == 2  # by distractors alone
    assert factor.replay(result.run).missing == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run variables --position end", "among distractors, and there are none"),
        ("run variables --sweep position=start,end", "among distractors, and there are none"),
        ("generate story-logic --position end", "among distractors, and there are none"),
        ("run variables --distractors 3 --position top", "'start', 'middle', 'end' or 'spread'"),
        ("run nested --position end", "`position` is not a setting"),
    ],
)
def test_a_position_that_would_do_nothing_is_refused(cli, words, message):
    refused = cli(*words.split(), *["--model", "sim/oracle"] * words.startswith("run"))
    assert refused.code == 2 and message in refused.words


@pytest.mark.parametrize("task", ["nested-arithmetic", "story-arithmetic"])
def test_any_file_of_problems_can_be_grouped(task, cli, model_that):
    rows = [
        row | {"source": "old" if at % 3 else "new", "reply": row["answer"] if at % 3 else "0.5"}
        for at, row in enumerate(factor.generate(task, depth="2-4", n=3, proof=False))
    ]
    Path("mine.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run = ("run", task, "--input", "mine.jsonl", "--agent", "multistep")
    run += ("--model", model_that(lambda request: None))
    assert cli(*run).code == 0
    found = cli(*run, "--by", "source", "--json").json
    assert [(row["group"], row["n"], row["valid_proofs"]) for row in found["rows"]] == [
        ("new", 3, 1),
        ("old", 6, 1),
    ]
    assert len(model_that.requests) == 9  # grouping changed no prompt
    assert found["totals"][0]["horizon_interval"] is None
    assert (
        "source new" in cli("show", "latest").out
        and cli("report", "latest", "-o", "all/").code == 0
    )
    assert cli("export", "latest", "--format", "config", "-o", "again.toml").code == 0
    again = cli("run", "--config", "again.toml", "--json").json
    assert [row["group"] for row in again["rows"]] == ["new", "old"]
    scored = cli("score", "mine.jsonl", "--task", task, "--by", "source", "--json").json
    assert [(row["group"], row["accuracy"]) for row in scored["rows"]] == [("new", 0), ("old", 1)]
    assert "no field 'topic'" in cli(*run, "--by", "topic").words
