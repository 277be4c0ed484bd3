"""A baseline of no reasoning earns nothing by reasoning."""

import pytest

import factor
from factor import Reply

ROW = {"question": "A tray holds 6 rolls. How many do 3 trays hold?", "answer": "18"}


def truth(request):
    return factor.judge(request.expression, "", "nested-arithmetic").answer


def run(model, agent="direct", **options):
    return factor.run("nested-arithmetic", n=20, agent=agent, model=model, **options)


def test_attempts_that_thought_are_shown_apart_and_beat_nothing(model_that):
    def sometimes(request):
        thinks = int(truth(request)) % 3 == 0
        return Reply(truth(request), tokens_thinking=30) if thinks else "0.5"

    result = run([model_that(sometimes, "thinker"), model_that(lambda _: "0.5", "plain")])
    row = result.totals[0]
    assert 0 < row.outcomes["reasoned"] < row.n == 20
    assert (row.accuracy, row.accuracy_without_reasoning) == (0, 0)
    assert result.comparisons[0].verdict == "open"
    assert f"reasoned; the other {row.outcomes['wrong']} score 0%" in str(result)
    assert factor.replay().changed == []


def test_if_every_attempt_reasoned_there_is_no_score(model_that, cli):
    model = model_that(lambda request: f"1 + 1 = 2, 2 * 3 = 6, so the answer is {truth(request)}.")
    result = run([model, "sim/oracle"])
    row = result.totals[0]
    assert (row.accuracy, row.interval, row.outcomes["reasoned"]) == (None, None, 20)
    assert (result.comparisons, result.complete) == ([], True)
    assert "--agent direct:thinking=true" in " ".join(str(result).split())
    assert cli("report", "latest", "-o", "r.html").code == cli("show", "latest", 1).code == 0
    assert "has no score" in cli("compare", "latest").words
    gate = ("run", "nested-arithmetic", "--agent", "direct", "--model", model, "--fail-under", 0.5)
    assert cli(*gate).code == 1


def test_thinking_that_the_user_asked_for_is_scored(model_that):
    spec = model_that(lambda request: Reply(truth(request), tokens_thinking=30))
    asked = [factor.Model(spec, reasoning_effort="low"), factor.Model(spec, extra={"think": True})]
    assert [run(each).totals[0].accuracy for each in asked] == [1, 1]
    assert run(spec, "direct:thinking=true").totals[0].accuracy == 1
    off = factor.Model(spec, extra={"chat_template_kwargs": {"enable_thinking": False}})
    assert [run(each).totals[0].accuracy for each in (spec, off)] == [None, None]


@pytest.mark.parametrize(
    ("task", "given", "reply", "outcome"),
    [
        ("nested-arithmetic", "(2 + 4) * 3", "18, because 2 + 4 = 6 and 6 * 3 = 18.", "correct"),
        ("nested-arithmetic", "(2 + 4) * 3", "(2 + 4) * 3 = 18", "correct"),
        ("nested-arithmetic", "(2 + 4) * 3", "6 * 3 = 18", "reasoned"),
        ("questions", ROW, "18\nThat is since 6 * 3 = 18.", "correct"),
        ("questions", ROW, "6 * 3 = 18", "reasoned"),
        ("questions", ROW, "17\nNo: 6 * 3 = 18, so the answer is 18.", "reasoned"),
        ("questions", {"question": "What is 6 * 3?", "answer": "18"}, "6 * 3 = 18", "correct"),
        (
            "questions",
            {"question": "Where?", "answer": "Paris"},
            "Paris. " + "It is big. " * 20,
            "correct",
        ),
    ],
)
def test_to_explain_an_answer_afterwards_is_no_reasoning(model_that, task, given, reply, outcome):
    result = factor.run(task, input=[given], agent="direct", model=model_that(lambda _: reply))
    assert next(result.attempts()).outcome == outcome
