import pytest

import factor

PROBLEM = "~((1*0)+(0*0))*(1+0)"  # 1; a slip in any call changes that


def solved(model_that, slips, agent="factored", problem=PROBLEM):
    model = model_that(lambda request: slips.get((request.role, request.expression)))
    result = factor.solve(problem, agent=agent, model=model)
    return result.rows[0], next(result.attempts())


@pytest.mark.parametrize(
    ("role", "question", "reply", "blame"),
    [
        ("answer", "(0*0)", "1", "leaf"),
        ("answer", "(0+0)", "1", "recombination"),
        ("answer", "(1*1)", "0", "recombination"),
        ("split", "((1*0)+(0*0))", "({(1*1)}+{(0*0)})", "split"),
        ("split", "((1*0)+(0*0))", "I would rather not", "split"),
    ],
)
def test_a_planted_error_is_blamed_on_its_node(model_that, role, question, reply, blame):
    row, attempt = solved(model_that, {(role, question): reply})
    assert attempt.outcome != "correct"
    assert (attempt.blame, attempt.nodes[attempt.blamed].question) == (blame, question)
    assert [node.question for node in attempt.nodes if node.verdict == "local"] == [question]
    assert row.blame == {"split": 0, "leaf": 0, "recombination": 0} | {blame: 1}


def test_calls_above_an_error_inherit_it(model_that):
    _, attempt = solved(model_that, {("answer", "(0*0)"): "1"}, "recursive")
    verdicts = {node.question: node.verdict for node in attempt.nodes if node.role != "split"}
    assert verdicts == {
        "(1*0)": "right",
        "(0*0)": "local",
        "(0+1)": "inherited",
        "~1": "inherited",
        "(1+0)": "right",
        "(0*1)": "inherited",
    }


def test_a_masked_error_is_not_to_blame(model_that):
    slips = {("answer", "(1+1)"): "0", ("answer", "~1"): "1"}
    _, attempt = solved(model_that, slips, "recursive", "((1+1)*0)+~1")
    assert attempt.nodes[attempt.blamed].question == "~1"


def test_a_masked_error_makes_it_right_for_the_wrong_reason(model_that):
    row, _ = solved(model_that, {("answer", "(1+1)"): "0"}, "recursive", "(1+1)*0")
    assert (row.accuracy, row.valid_proofs, row.right_for_wrong_reason) == (1, 0, 1)


@pytest.mark.parametrize(
    ("split", "reason"),
    [
        (lambda text: "{" + text + "}", "its own question again"),
        (lambda text: "{" + text + "}*{" + text + "}", "larger than its question"),
        (lambda text: "{(1*}", "no split could be read"),
        (lambda text: "1", "names no sub-problem"),
    ],
)
def test_a_split_that_would_never_end_ends_its_attempt(model_that, split, reason):
    model = model_that(lambda each: split(each.expression) if each.role == "split" else None)
    result = factor.run(n=3, agent="factored", model=model)
    assert result.complete
    assert (result.rows[0].outcomes["unparsed"], result.rows[0].calls) == (3, 3)
    assert all(reason in attempt.reason for attempt in result.attempts())


def test_steps_that_never_reach_a_value_are_bounded(model_that):
    model = model_that(lambda request: request.expression)
    (attempt,) = factor.solve("(1*0)+1", agent="stepwise", model=model).attempts()
    assert (attempt.outcome, attempt.usage.calls) == ("unparsed", 6)


def test_a_role_can_go_to_the_oracle_or_a_second_model(model_that):
    model = model_that(lambda request: "?" if request.role == "split" else None)
    agents = ["factored", "factored-oracle-split", "factored:split=sim/oracle"]
    alone, helped, shared = factor.run(n=4, agent=agents, model=model).rows
    assert (alone.accuracy, helped.accuracy, shared.accuracy) == (0, 1, 1)
    assert "assisted" in helped.flags
    assert "simulated" in shared.flags


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "agent"),
    [
        ("nested", "recursive"),
        ("nested-xor", "recursive"),
        ("nested-strict", "factored"),
        ("nested-arithmetic", "factored"),
        ("listops", "recursive-chunk2"),
        ("branched", "recursive"),
    ],
)
def test_the_noisy_model_scores_what_its_error_rates_predict(task, agent):
    depth = 1 if task == "branched" else 3
    row = factor.run(task, depth=depth, n=300, k=0, agent=agent, model="sim/noisy:0.05").rows[0]
    assert row.interval[0] < row.predicted_accuracy < row.interval[1] < 1


def test_the_prediction_agrees_with_the_parity_formula():
    """Under exclusive or, an answer is right if an even number of calls were wrong."""
    result = factor.run("nested-xor", n=200, k=0, agent="recursive", model="sim/noisy:0.05")
    errors = result.rows[0].call_errors
    rate = {role: each["wrong"] / each["calls"] for role, each in errors.items()}
    chances = []
    for attempt in result.attempts():
        bias = 1.0
        for node in attempt.nodes:
            bias *= 1 - 2 * rate.get(node.role, 0)
        chances.append((1 + bias) / 2)
    assert result.rows[0].predicted_accuracy == pytest.approx(sum(chances) / 200, abs=0.025)


def test_the_prediction_over_all_depths_is_that_of_each_depth_together():
    result = factor.load("branched")  # its splits are mostly right at depth 1, and not deeper
    rows = [row for row in result.rows if row.agent == "factored"]
    mean = sum(row.predicted_accuracy for row in rows) / 3
    assert result.totals[0].predicted_accuracy == pytest.approx(mean)
