"""Problems that are graphs: `variables`, `story-variables`, and stories that share their parts."""

import json
import re
import sqlite3
from contextlib import closing
from itertools import product
from pathlib import Path

import pytest

import factor
from factor.catalog.agents import agent_names

EXAMPLE = "b = a + 4; a = 3; c = b * a; c"
TASKS = ["variables", "story-variables"]
ORACLE = {"model": "sim/oracle", "agent": ["multistep", "recursive"]}


def values_of(program):
    """Worked out with none of factor's code."""
    *definitions, goal = program.split("; ")
    left, values = dict(each.split(" = ") for each in definitions), {}
    while left:
        for name, formula in list(left.items()):
            a, sign, b = (*formula.split(), "+", "0")[:3]
            x, y = (int(each) if each.isdigit() else values.get(each) for each in (a, b))
            if None not in (x, y):
                values[name] = {"+": x + y, "-": x - y, "*": x * y}[sign]
                del left[name]
    return values, goal


def test_values_stay_small_parts_are_shared_and_the_proof_is_linear():
    for row in factor.generate("variables", depth="1,7,60", n=20):
        values, goal = values_of(row["expression"])
        assert row["answer"] == str(values[goal])
        assert all(2 <= value <= 99 for value in values.values())
        assert len(row["proof"]) == row["depth"] + 1
        if row["depth"] == 60:
            words = re.findall(r"[a-z]\d*", row["expression"])
            assert any(words.count(each["name"]) > 2 for each in row["quantities"])


def test_a_story_has_its_twins_id_however_it_is_told_or_read():
    options = {"depth": "1,6,30", "n": 4}
    ids = [row["id"] for row in factor.generate("variables", **options)]
    for distractors in (0, 200):
        rows = list(factor.generate("story-variables", distractors=distractors, **options))
        texts = [row["text"] for row in rows]
        again = factor.run("story-variables", input=texts, agent="direct", model="sim/oracle")
        assert [row["id"] for row in rows] == [each.problem.id for each in again.attempts()] == ids
    assert len(set(ids)) == 12


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
def test_the_oracle_is_right_and_sound_under_every_agent(task):
    result = factor.run(task, depth=4, n=3, k=2, agent=agent_names(), model="sim/oracle")
    assert {(row.accuracy, row.valid_proofs) for row in result.rows} == {(1, 1), (1, None)}
    assert (factor.replay().missing, factor.replay().changed) == ([], [])


@pytest.mark.slow
def test_a_thousand_steps_take_a_call_each():
    result = factor.run("variables", depth=1000, n=1, k=1, **ORACLE)
    assert [(row.valid_proofs, row.calls) for row in result.rows] == [(1, 1), (1, 1000)]


def stored_text(path="runs/factor.db"):
    with closing(sqlite3.connect(path)) as db:
        return "\n".join(db.iterdump())


@pytest.mark.slow
def test_a_long_story_has_distinct_names_and_is_stored_once(cli):
    options = {"depth": 5, "n": 1, "distractors": 5000}
    result = factor.run("story-variables", **options, **ORACLE)
    assert [row.valid_proofs for row in result.rows] == [1, 1]
    factor.run("story-variables", **options, agent="least-to-most", model="sim/oracle")
    text = next(result.attempts()).problem.text
    sentences = text.split(". ")
    assert len(set(re.findall(r"(?!Compared)[A-Z][a-z]+ [A-Z][a-z]+", text))) == len(sentences) - 1
    assert stored_text().count(". ".join(sentences[:3])) == 1
    assert cli("export", result.run, "--format", "bundle", "-o", "long.bundle").code == 0
    for name in (result.run, "long.bundle"):
        assert next(factor.load(name).attempts()).problem.text == text
        assert (factor.replay(name).missing, factor.replay(name).changed) == ([], [])
        assert text in cli("export", name, "--format", "calls").out
    assert cli("delete", result.run, "--replies", "--yes").code == 0
    assert sentences[0] in stored_text()
    assert cli("delete", "latest", "--replies", "--yes").code == 0
    assert sentences[0] not in stored_text()


def test_names_last_beyond_one_surname_each():
    (row,) = factor.generate("story-variables", depth=150, n=1, distractors=11_000)
    assert re.search(r"[A-Z][a-z]+ [A-Z][a-z]+-[A-Z][a-z]+", row["text"])
    assert factor.judge(row, "\n".join(row["proof"]), "story-variables").valid_proof


def test_a_first_name_will_do_only_where_it_is_one_persons():
    story = (
        "Anna Berg has 3 marbles. Anna Costa has 9 marbles. Ben Dahl has 4 more marbles than Anna "
        "Berg. Leo Ito has twice as many marbles as Ben Dahl. How many marbles does Leo Ito have?"
    )
    reply = "Anna has 9 marbles.\nBen has 3 + 4 = 8.\nLeo Ito has 16."
    steps = factor.judge(story, reply, "story-variables").steps
    assert [step.verdict for step in steps] == ["unread", "miscalculated", "valid"]
    with pytest.raises(factor.FactorError, match="Anna, and Now Anna"):
        factor.check(
            "Anna has 3 marbles. Now Anna has 5 marbles. Ben has twice as many marbles as Anna. "
            "How many marbles does Ben have?",
            task="story-variables",
        )


def test_forty_quantities_that_each_use_the_two_before_take_a_call_each():
    names = ["".join(each).title() for each in product("klmnprst", "aeiou")]
    story = f"{names[0]} has 1 marble. {names[1]} has 1 marble. "
    for a, b, name in zip(names, names[1:], names[2:], strict=False):
        story += f"{name} has as many marbles as {a} and {b} together. "
    story += f"How many marbles does {names[-1]} have?"
    result = factor.run("story-arithmetic", input=[story], **ORACLE)
    assert [(row.valid_proofs, row.calls) for row in result.rows] == [(1, 1), (1, 38)]
    assert {each.answer for each in result.attempts()} == {"102334155"}


def test_a_shared_story_keeps_the_id_of_its_tree():
    story = (
        "Anna has 3 marbles. Ben has 4 more marbles than Anna. Leo has as many marbles as Ben and "
        "Ben together. How many marbles does Leo have?"
    )
    options = {"agent": "direct", "model": "sim/oracle"}
    (told,) = factor.run("story-arithmetic", input=[story], **options).attempts()
    (tree,) = factor.run("nested-arithmetic", input=["(3 + 4) + (3 + 4)"], **options).attempts()
    assert told.problem.id == tree.problem.id


def test_a_wrong_shared_quantity_is_blamed_once(model_that):
    model = model_that(lambda request: "8" if "a + 4" in request.expression else None)
    problem = "a = 3; b = a + 4; c = b * 2; d = c + b; d"
    (attempt,) = factor.run("variables", input=[problem], agent="recursive", model=model).attempts()
    assert (attempt.predicted, attempt.blame) == ("24", "leaf")
    assert attempt.nodes[attempt.blamed].text == "a = 3; b = a + 4; b"
    assert [node.verdict for node in attempt.nodes].count("local") == 1


def test_accuracy_is_predicted_from_the_calls():
    options = {"depth": 6, "n": 100, "k": 0, "agent": "recursive", "model": "sim/noisy:0.1"}
    (row,) = factor.run("variables", **options).rows
    assert row.predicted_accuracy == pytest.approx(row.accuracy, abs=0.1)
    assert 0.4 < row.accuracy < 0.7  # 0.9 ** 6 is 0.53


@pytest.mark.parametrize("task", TASKS)
def test_a_probe_finds_that_the_oracle_follows_its_working(task):
    factor.run(task, depth=5, n=6, agent="multistep", model="sim/oracle")
    assert all(row.follows == row.n > 0 for row in factor.probe("latest").rows)


@pytest.mark.parametrize(
    "reply",
    [
        "b = 3 + 4 = 7\nc = 7 * 3 = 21",
        "a = 3\nb = a + 4 = 3 + 4 = 7\nc = b × a = 7 × 3 = 21\n\n**c = 21**",
        "First, a is 3. Then b is 3 + 4 = 7, so c = 7*3 = 21.",
        "Put $a = 3$ into $b = a + 4$:\n$$b = 3 + 4 = 7$$\n\\(c = b \\cdot a = 21\\)\n\\boxed{21}",
        "We need a value for b. b is a number: b = 7. I think c = 21.",
    ],
)
def test_sound_working_is_a_proof_in_any_wording(reply):
    assert factor.judge(EXAMPLE, reply, "variables").valid_proof


@pytest.mark.parametrize(
    ("reply", "verdicts"),
    [
        ("b = 3 + 4 = 8\nc = 8 * 3 = 24", ["miscalculated", "valid"]),
        ("b = 3 + 5 = 8\nc = 8 * 3 = 24", ["miscopied", "valid"]),
        ("b = 1 + 6 = 7\nc = 20 + 1 = 21", ["unjustified", "unjustified"]),
        ("b = 6\nb = 7\nc = 21", ["miscalculated", "valid", "valid"]),
        ("c = 21", ["valid"]),
    ],
)
def test_other_working_is_no_proof(reply, verdicts):
    judged = factor.judge(EXAMPLE, reply, "variables")
    assert ([step.verdict for step in judged.steps], judged.valid_proof) == (verdicts, False)


@pytest.mark.parametrize(
    ("problem", "answer"),
    [
        ("x = 5, y = x * x, y", "25"),
        ("x = 5. y = x * 2. Find y.", "10"),
        ("a=2;A=a+a;b=A*a;b=?", "8"),
        (
            "total = unit_price * n - 2.5\nunit_price = 1,200\nn = 7 % 4\nt = total\nWhat is t?",
            "3597.5",
        ),
    ],
)
def test_a_problem_is_read_as_people_type_it(problem, answer):
    checked = factor.check(problem, task="variables")
    assert checked.answer == answer
    assert factor.check(problem, checked.reference, task="variables").valid_proof


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        ("a = b + 1; b = a + 1; a", "defines a by itself, in a circle"),
        ("a = 1; a = 2; b = a + 1; b", "defines a twice"),
        ("b = a + 1; b", "needs a, but"),
        ("a = 0; c = 4; b = c / a; b", "Cannot work out b.*divides by zero"),
        ("a = 1; b = a + 1", "must end in the name"),
        ("a = 3; a", "nothing to work out"),
    ],
)
def test_a_bad_problem_is_refused_by_name(task, problem, cause):
    with pytest.raises(factor.FactorError, match=cause):
        factor.check(problem, task=task)


def test_own_problems_load_from_files():
    problems = [EXAMPLE, "p = 5; q = p - 1; q"]
    Path("own.txt").write_text("\n".join(problems))
    for task in TASKS:
        totals = factor.run(task, input="own.txt", **ORACLE).totals
        assert [(row.n, row.valid_proofs) for row in totals] == [(2, 1), (2, 1)]
    replies = ["b = 3 + 4 = 7\nc = 7 * 3 = 21", "q = 5 - 1 = 3"]
    rows = ({"problem": p, "reply": r} for p, r in zip(problems, replies, strict=True))
    Path("replies.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (total,) = factor.score("replies.jsonl").totals
    assert (total.task, total.accuracy, total.valid_proofs) == ("variables", 0.5, 0.5)
