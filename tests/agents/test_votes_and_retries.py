from itertools import cycle

import pytest

import factor


def test_votes_stop_at_the_margin(model_that):
    replies = iter("101 00000")
    model = model_that(lambda _: next(replies))
    (attempt,) = factor.solve("1*0", agent="recursive-votes:votes=2", model=model).attempts()
    assert (attempt.predicted, attempt.usage.calls) == ("0", 7)  # the blank casts no vote


def test_votes_that_never_settle_end_with_a_reason(model_that):
    replies = cycle("01")
    model = model_that(lambda _: next(replies))
    (attempt,) = factor.solve("1*0", agent="recursive-votes:max_votes=12", model=model).attempts()
    assert attempt.outcome == "unparsed"
    assert "margin of 5 within 12" in attempt.reason
    assert attempt.usage.calls <= 12


def test_votes_are_refused_on_a_greedy_model(model_that):
    with pytest.raises(factor.FactorError, match="temperature above 0"):
        factor.run(agent="recursive:votes=3", model=model_that(lambda _: "1"))


@pytest.mark.slow
def test_votes_follow_the_theory_of_a_random_walk():
    p, margin = 0.7, 2
    result = factor.run(
        "nested", depth=5, n=120, k=0, agent=f"recursive:votes={margin}", model="sim/noisy:0.3"
    )
    row = result.rows[0]
    steps = sum(each["calls"] for each in row.call_errors.values())
    wrong = sum(each["wrong"] for each in row.call_errors.values())
    right = 1 / (1 + ((1 - p) / p) ** margin)
    assert 1 - wrong / steps == pytest.approx(right, abs=0.025)
    assert row.calls / steps == pytest.approx(margin * (2 * right - 1) / (2 * p - 1), rel=0.05)
    assert "assisted" not in row.flags


def test_retries_show_the_rejected_answer_and_are_marked(model_that):
    model = model_that(lambda request: "0" if "answer 1 was checked" in request.question else "1")
    result = factor.run(n=10, agent=["recursive", "recursive-retries"], model=model)
    plain, assisted = result.rows
    assert (plain.accuracy, assisted.accuracy, assisted.coin_accuracy) == (0.5, 1, 1)
    assert (plain.flags, assisted.flags) == ([], ["assisted"])
    assert "assisted" in str(result)
    assert "coin" in str(result)


def test_without_retries_no_prompt_depends_on_the_truth(model_that):
    model = model_that(lambda _: "1")
    factor.run(n=10, agent=["recursive", "stepwise", "direct"], model=model)
    assert not any("wrong" in request.question for request in model_that.requests)


def test_retries_on_a_question_are_set_beside_no_coin_since_no_label_guides_them(model_that):
    questions = [{"question": "What is two and two?", "answer": "4"}]
    model = model_that(lambda _: "The answer is 4.")
    (row,) = factor.run("questions", input=questions, agent="multistep:retries=1", model=model).rows
    assert (row.accuracy, row.coin_accuracy) == (1, None)
