from pathlib import Path

import pytest
from tasks.story_reader import solve

import factor
from factor.catalog.tasks import load_task
from factor.tasks.tree import postorder

TWINS = {"story-arithmetic": "story-arithmetic-symbols", "story-logic": "nested-strict"}


@pytest.mark.slow
@pytest.mark.parametrize("distractors", [0, 3])
@pytest.mark.parametrize("task", TWINS)
def test_an_independent_reader_solves_each_story_from_its_text(task, distractors):
    for row in factor.generate(task, depth="1-7", n=30, distractors=distractors):
        answer, values = solve(row["text"])
        assert answer == row["answer"] == row["quantities"][-1]["value"]
        if task == "story-arithmetic":
            assert all(isinstance(each, int) and each > 1 for each in values.values())
            assert all(str(values[each["name"]]) == each["value"] for each in row["quantities"])


@pytest.mark.parametrize(("task", "twin"), TWINS.items())
def test_a_twin_has_the_same_problems(task, twin):
    told, bare = (list(factor.generate(each, depth="1-5", seed=3)) for each in (task, twin))
    assert [(e["id"], e["expression"]) for e in told] == [(e["id"], e["expression"]) for e in bare]
    factor.run(twin, n=4, agent="multistep", model="sim/oracle", db="a.db")
    factor.run(task, n=4, agent="multistep", model="sim/random", db="a.db")
    runs = [each.id for each in factor.list_runs(db="a.db")]
    assert {each.n for each in factor.compare(runs, db="a.db").comparisons} == {4}


def test_arithmetic_stories_branch():
    task = load_task("story-arithmetic")
    for row in factor.generate("story-arithmetic", depth="3-6"):
        nodes = postorder(task.parse(row["expression"]))
        assert any(node.args and all(arg.args for arg in node.args) for node in nodes)


def test_distractors_leave_the_rest_of_a_story_as_it_was():
    plain, noisy = (factor.generate("story-arithmetic", distractors=n) for n in (0, 2))
    for before, after in zip(plain, noisy, strict=True):
        old, new = (each["text"].split(". ") for each in (before, after))
        assert [each for each in new if each in old] == old
        assert (len(new), after["quantities"]) == (len(old) + 2, before["quantities"])


def test_stories_never_change_since_prompts_are_cache_keys():
    (row,) = factor.generate("story-arithmetic", depth=2, n=1)
    assert row["text"] == (
        "The number of points Zoe scored is the number Ivan scored minus the number Mateo scored. "
        "Ivan scored twice as many points as Vera. Mateo scored 8 points. Vera scored 7 points. "
        "How many points did Zoe score?"
    )


def own_task(wording):
    Path("own.toml").write_text(f'extends = "story-arithmetic"\n[sentences]\n{wording}')
    return "own.toml"


def test_an_edited_wording_is_told_checked_and_replayed_without_its_file():
    task = own_task('more = ["{a} is {n} {things} behind {x}."]')
    result = factor.run(task, n=10, agent=["multistep", "recursive"], model="sim/oracle")
    assert any(" behind " in each.problem.text for each in result.attempts())
    assert [row.valid_proofs for row in result.rows] == [1, 1]
    Path(task).unlink()
    assert factor.replay().changed == []


@pytest.mark.parametrize(
    ("wording", "words"),
    [
        ('more = ["{x} has more than {a}."]', "must show {n}"),
        ('more = ["{x} has {n} {colour} more than {a}."]', "may not contain {colour}"),
        ('more = ["{x} is rich. {x} has {n} more than {a}."]', "one sentence"),
        ('more = ["{x} {has} {n} fewer {things} than {a}."]', "two readings"),
        ('less = ["{x}."]', "no kind of sentence"),
    ],
)
def test_a_bad_wording_is_refused(wording, words):
    with pytest.raises(factor.FactorError, match=words):
        list(factor.generate(own_task(wording)))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Ann has 2 more marbles than Bo. How many marbles does Ann have?", "needs Bo"),
        ("Ann has 2 marbles. Ann has 3 marbles. How many marbles does Ann have?", "twice"),
        ("Ann has 2 more marbles than Ann. How many marbles does Ann have?", "circle"),
        ("Ann lost some. How many marbles does Ann have?", "factor ask"),
        ("(1 + 2) * (3 + 4)", "No sentence can tell"),
    ],
)
def test_what_is_no_story_is_refused(text, words):
    with pytest.raises(factor.FactorError, match=words):
        factor.judge(text, "3", "story-arithmetic")


def test_a_story_too_large_for_its_names_is_refused():
    with pytest.raises(factor.FactorError, match="90 names"):
        next(factor.generate("story-arithmetic", depth=200))


def test_the_commonest_answer_stays_a_baseline_though_one_depth_has_none():
    result = factor.run("story-arithmetic", depth="2,4,6", agent="direct", model="sim/oracle")
    assert [row.baselines.get("commonest answer") for row in result.rows] == [0.1, 0.1, None]
    assert result.totals[0].baselines["commonest answer"] == pytest.approx(4 / 60)
