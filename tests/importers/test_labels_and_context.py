"""No label is guessed, and no context is dropped."""

import json
import re
from pathlib import Path

import pytest

import factor

FILES = Path(__file__).parents[1] / "data" / "questions"
QUESTION = {"question": "How many vans are left?", "answer": "47"}
BEFORE, AFTER = "The depot began the year with 40 vans.", "It then bought 12, and sold 5 of them."


def saved(*rows, name="rows.jsonl"):
    Path(name).write_text("\n".join(map(json.dumps, rows)))
    return name


def problems(given, **options):
    result = factor.run("questions", input=given, agent="direct", model="script/m", **options)
    return [each.problem for each in result.attempts()]


def refusal(given, **options):
    with pytest.raises(factor.FactorError) as refused:
        problems(given, **options)
    return str(refused.value)


@pytest.fixture(autouse=True)
def any_model(model_that):
    model_that(lambda _: "47")


@pytest.mark.parametrize(
    ("name", "label", "other", "right"),
    [
        ("original-answer-beside-answer.jsonl", "answer", "original_answer", 1),
        ("mark-beside-label.jsonl", "gold_answer", "label", 1),
    ],
)
def test_two_fields_that_could_be_the_label_are_both_named(name, label, other, right):
    with pytest.raises(factor.FactorError, match="could be the label") as refused:
        factor.score(FILES / name, task="questions")
    assert repr(label) in str(refused.value) and repr(other) in str(refused.value)
    for options in ({"label_field": label}, {"ignore_field": other}):
        assert factor.score(FILES / name, task="questions", **options).totals[0].correct == right


def test_two_fields_that_agree_are_one_label():
    assert problems([QUESTION | {"target": "47.0"}])[0].label == "47.0"
    rows = [
        {"question": f"{n}?", "options": ["cod", "ant"], "answer": "AB"[n], "answer_index": n}
        for n in (0, 1)
    ]
    assert [each.label for each in problems(rows)] == ["A", "B"]


def test_all_unsent_fields_are_named_at_once_and_the_check_goes_on():
    name = saved(*[QUESTION] * 300, QUESTION | {"opening": BEFORE, "closing": AFTER})
    (advice,) = re.findall(r"--context-field ([\w,]+\w)", refusal(name))
    assert problems(name, context_field=advice)[-1].text.startswith(f"{BEFORE}\n{AFTER}\n")
    assert "--context-field opening,closing" in refusal(name, context_field="opening")
    assert AFTER not in problems(name, context_field="opening", ignore_field="closing")[-1].text
    assert "no field 'shut' for --ignore-field" in refusal(name, ignore_field="shut")


def test_a_field_that_holds_the_answer_is_never_offered():
    worked = "They had 40, and 40 + 12 - 5 = 47. So the answer is 47."
    message = refusal([QUESTION | {"opening": BEFORE, "scratch": worked}])
    assert "--context-field opening," in message and "--ignore-field scratch" in message
    assert "opening,scratch" not in message
    for name in ("worked_solution", "justification", "original_question"):
        assert worked not in problems([QUESTION | {name: worked}])[0].text


def test_text_before_and_after_a_table_is_sent_in_its_order():
    name = FILES / "text-before-and-after-a-table.jsonl"
    assert re.search(r"40 vans.*\nyear \| bought\n2021 \| 12\nIt sold 5", problems(name)[0].text)
    assert "pre_text,table,post_text" in refusal(name, context_field="pre_text")


def test_a_tables_own_columns_are_sent_whatever_their_names():
    (problem,) = problems([QUESTION | {"table": [{"rank": 1, "team": "Osk", "score": 88}]}])
    assert "rank: 1" in problem.text and "score: 88" in problem.text


def test_questions_that_are_listed_under_their_passage():
    (drop,) = problems(FILES / "questions-under-a-passage.json")
    assert (drop.text.split()[:2], drop.label) == (["The", "home"], "4")
    (tatqa,) = problems(FILES / "questions-under-a-table.json")
    assert tatqa.text.startswith("The depot leases all its vans.\n | 2021 | 2020\nVans | 47 | 40\n")
    answers = [{"text": "40", "answer_start": 30}, {"text": "40 vans", "answer_start": 30}]
    paragraphs = [
        {"context": BEFORE, "qas": [{"id": "a", "question": "How many?", "answers": answers}]},
        {"context": AFTER, "qas": [{"id": "b", "question": "Why?", "answers": []}]},
    ]
    first, second = problems(saved({"data": [{"title": "Vans", "paragraphs": paragraphs}]}))
    assert (first.text, first.label, first.reference.aliases) == (
        *(f"{BEFORE}\nHow many?", "40"),
        ("40 vans",),
    )
    assert (second.text, second.label) == (f"{AFTER}\nWhy?", None)
    for key in ("questions", "examples"):
        assert problems(saved({"passage": BEFORE, key: [QUESTION]}))[0].text.startswith(BEFORE)
    race = {"article": BEFORE, "questions": ["One?", "Two?"], "answers": ["B", "A"]}
    race["options"] = [["cod", "ant"], ["elk", "owl"]]
    assert [(e.text[-3:], e.label) for e in problems(saved(race))] == [("ant", "B"), ("owl", "A")]


@pytest.mark.parametrize("label", [float("nan"), "NaN", "n/a", "#DIV/0!", "#N/A"])
def test_a_missing_value_is_a_bad_row(label):
    name = saved(QUESTION, {"question": "Why?", "answer": label})
    assert re.search(r"line 2: the label .* missing value", refusal(name))
    assert len(problems(name, skip_bad=True)) == 1
    with pytest.raises(factor.FactorError, match="missing value"):
        factor.score(saved({"expression": "1+1", "label": label, "reply": "1"}))
    assert problems([QUESTION | {"answer": "#### NaN"}])[0].label == "NaN"


def test_a_list_is_alternatives_or_parts_as_the_user_says(cli):
    row = {"question": "Which closed?", "answer": ["Northgate", "Millbrook"]}
    name = saved(row | {"reply": "Northgate"}, row | {"reply": "Millbrook and Northgate"})
    for labels, wanted in (("any", [True, False]), ("all", [False, True])):
        result = factor.score(name, task="questions", labels=labels)
        assert [each.outcome == "correct" for each in result.attempts()] == wanted
    for form in ("jsonl", "csv"):
        Path(f"again.{form}").write_text(cli("export", result.run, "--format", form).out)
        again = factor.score(f"again.{form}", task="questions").attempts()
        assert [each.outcome for each in again] == ["wrong", "correct"]
    assert [each.outcome for each in factor.replay(result.run).attempts()] == ["wrong", "correct"]
    assert "--labels" in refusal([row], labels="both")


def test_a_list_of_choices_is_not_guessed_to_be_either():
    rows = [{"question": "Which?", "choices": ["iron", "neon", "zinc"], "answer": ["A", "C"]}]
    assert "--labels all" in refusal(rows)
    assert problems(rows, labels="all")[0].label == "A, C"
    assert problems(rows, labels="any")[0].reference.aliases == ("C",)
