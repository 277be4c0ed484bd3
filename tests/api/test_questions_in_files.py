"""The task `questions`, on files as people have them."""

import json
from pathlib import Path

import pytest

import factor

SUMS = [
    {"question": f"What is {n} and 1, added?", "answer": f"{n} + 1\n#### {n + 1}", "kind": kind}
    for n, kind in enumerate(["easy", "hard"] * 5)
]


def saved(rows, name="rows.jsonl"):
    Path(name).write_text("\n".join(map(json.dumps, rows)))
    return name


@pytest.fixture
def run(model_that):
    """On a model that gets only the even sums right."""

    def adds(request):
        n = next((int(each) for each in request.expression.split() if each.isdigit()), 0)
        return "None." if request.role in ("plan", "subquestions") else f"{n} + 1 = {n + 1 + n % 2}"

    model = model_that(adds)
    return lambda given, **options: factor.run("questions", input=given, model=model, **options)


def asked(result):
    return [each.problem.text for each in result.attempts()]


def test_default_agents_score_and_say_what_was_not_checked(run):
    result = run(saved(SUMS))
    assert [row.agent for row in result.rows] == [
        "direct",
        "multistep",
        "least-to-most",
        "factored",
    ]
    direct, *others = result.rows
    assert (direct.accuracy, direct.outcomes["reasoned"]) == (None, 10)  # it shows its working
    assert {(row.n, row.accuracy, row.valid_proofs) for row in others} == {(10, 0.5, None)}
    assert [row.false_sums for row in result.rows] == [None, 0.5, 0.5, 0.5]
    assert "reasoning itself was not" in " ".join(str(result).split())
    assert (str(factor.replay()), factor.replay().changed) == (str(result), [])


def test_by_groups_results_as_depth_does(run, cli):
    plain = run(saved(SUMS), agent="multistep")
    result = run(saved(SUMS), agent=["factored", "multistep"], by="kind")
    assert {(row.group, row.accuracy) for row in result.rows} == {("easy", 1), ("hard", 0)}
    assert "kind hard" in str(result)
    assert [each.n for each in factor.compare([plain, result]).comparisons] == [10]
    assert "hard" in cli("compare", result.run).out
    (page,) = factor.write_report(result, "report.html")
    assert "By group" in page.read_text("utf-8")


def test_n_samples_by_seed(run):
    first, again, more, other = (
        asked(run(saved(SUMS), agent="direct", n=n, seed=seed))
        for n, seed in ((3, 0), (3, 0), (5, 0), (3, 1))
    )
    assert first == again != other
    assert set(first) < set(more)


def test_unlabelled_questions_are_unscored_and_count_in_no_share(run, cli):
    result = run(saved([*SUMS[:2], {"question": "What is 7?"}]), agent="multistep")
    (row,) = result.rows
    assert (row.n, row.accuracy, row.outcomes["unscored"], result.complete) == (2, 0.5, 1, True)
    assert (row.worst_case, row.best_case) == (0.5, 0.5)
    none = run(["What is 7?"])
    assert none.complete
    for words in (["show"], ["report", "latest", "-o", "r.html"], ["replay", "latest"]):
        assert cli(*words).code == 0


def test_votes_work_on_questions(run):
    (row,) = run(saved(SUMS), agent="multistep-votes").rows
    assert (row.calls, row.accuracy) == (30, 0.5)


def test_examples_come_from_a_file_and_never_hold_the_question(run, model_that):
    run(saved(SUMS[:1]), agent="multistep", examples=saved(SUMS[:3], "shots.jsonl"))
    shots = model_that.requests[0].preamble.examples
    assert sorted(each.answer for each in shots) == [
        "1 + 1\nThe answer is 2.",
        "2 + 1\nThe answer is 3.",
    ]


def test_an_export_scores_as_its_run_did(run):
    for name in ("out.jsonl", "out.csv"):
        factor.export(run(saved(SUMS), agent="multistep"), name)
        assert factor.score(name, task="questions").rows[0].accuracy == 0.5
        story = factor.run("story-logic", n=10, agent="multistep", model="sim/noisy:0.2")
        factor.export(story, name)
        (row,) = factor.score(name).rows
        assert (row.task, row.valid_proofs) == ("story-logic", story.rows[0].valid_proofs)


def test_the_index_of_a_wrong_step_is_not_taken_for_an_answer():
    rows = [{"problem": "Why?", "steps": ["So.", "1 + 1 = 3"], "label": at} for at in (1, -1)]
    attempts = list(factor.score(saved(rows), task="questions").attempts())
    assert [(each.outcome, each.working.first_error) for each in attempts] == [("unscored", 1)] * 2


@pytest.mark.parametrize(
    ("name", "text", "labels"),
    [
        ("a.txt", "If x = 1, what is x?\nName a prime.\nWhy?\n", [None] * 3),
        ("a.csv", 'Is it red or blue?,A\n"Well, is it so?",TRUE\n', ["A", "yes"]),
        (
            "a.csv",
            'question;answer\nHow far?;14,5\nHow many?;1,200\nWho?;"Ada"',
            ["14.5", "1.2", "Ada"],
        ),
        ("a.txt", "Q: How many?\nA: 3\n\nQ: Who?\nA: Ada\n", ["3", "Ada"]),
        ("a.csv", "question,A,B,answer\nWhich?,red,blue,B\nWhich now?,up,down,up", ["B", "A"]),
        ("a.json", '[{"question": "Which?", "choices": ["x", "y"], "answer": 0}]', ["A"]),
    ],
)
def test_labels_as_people_write_them(run, name, text, labels):
    Path(name).write_text(text)
    assert [each.problem.label for each in run(name, agent="direct").attempts()] == labels


def test_a_passage_and_choices_are_part_of_the_question(run):
    row = {"passage": "It rains.", "question": "So?", "choices": ["wet", "dry"], "answer": "wet"}
    assert asked(run(saved([row]), agent="direct")) == ["It rains.\nSo?\n(A) wet\n(B) dry"]


@pytest.mark.parametrize(
    ("name", "text", "options", "words"),
    [
        ("a.csv", "If I have 2, what is left?\nIf 3, then what?", {}, "second column"),
        ("a.txt", "Ann has 2 apples and\nBo has 3. How many?\n", {}, "one line"),
        ("a.csv", "foo,bar,answer\na,b,1", {}, "--problem-field"),
        ("a.txt", "Why? " * 30_000, {}, "100 KB"),
        ("a.json", '[{"question": "Q?", "choices": ["x", "y"], "answer": 1}]', {}, "its letter"),
        ("a.json", '[{"question": "Q?", "answer": "First this.\\nThen 3."}]', {}, "####"),
        ("a.txt", "Why?", {"by": "kind"}, "no field 'kind' for --by"),
        ("a.txt", "Why?", {"depth": 3}, "no depth"),
        ("a.txt", "Why?", {"k": 9}, "--examples"),
        ("a.txt", "Why?", {"agent": "recursive"}, "needs a problem's tree"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_what_would_be_misread_is_refused(run, name, text, options, words):
    Path(name).write_text(text)
    with pytest.raises(factor.FactorError, match=words):
        run(name, **options)


def test_english_given_to_another_task_points_here(cli):
    question = "Ann has three apples. How many are left?"
    file = saved([{"question": question, "reply": "2"}])
    for words in (
        ["solve", question],
        ["check", question],
        ["run", "nested", "--input", file],
        ["score", file],
    ):
        ran = cli(*words)
        assert (ran.code, "factor ask" in ran.words) == (2, True)
    assert "--input" in cli("run", "questions").words
