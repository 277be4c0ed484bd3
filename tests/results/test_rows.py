import pytest

import factor
from factor import Reply


def test_each_outcome_is_counted_apart(model_that):
    said = {
        "(1*1)": "1",
        "(1*0)": "1",
        "(0*1)": "Who can say?",
        "(0*0)": Reply("0", "length"),
        "(1+1)": Reply("", "refused"),
        "(1+0)": Reply("", "overflow"),
    }

    def script(request):
        if request.expression not in said:
            raise factor.ServiceError("The server fell over.")
        return said[request.expression]

    options = {"input": [*said, "(0+0)"], "agent": "direct", "model": model_that(script)}
    result = factor.run(**options)
    (row,) = result.rows
    assert row.outcomes == dict.fromkeys(row.outcomes, 1) | {"unscored": 0, "reasoned": 0}
    assert (row.n, row.planned, row.accuracy) == (6, 7, 1 / 6)
    assert (row.worst_case, row.best_case, row.flags) == (1 / 7, 2 / 7, ["incomplete"])
    assert not result.complete

    said["(0+0)"] = "0"
    again = factor.run(**options)
    assert again.complete
    assert (again.rows[0].correct, again.rows[0].n) == (2, 7)


def test_a_cut_reply_is_truncated_and_its_last_step_no_mistake():
    result = factor.run(depth=4, n=5, agent="multistep", model="sim/oracle", max_tokens=20)
    assert result.rows[0].outcomes["truncated"] == 5
    assert all(attempt.working.first_error is None for attempt in result.attempts())
    assert result.rows[0].truncated_astray == 0


@pytest.mark.parametrize("text", ["(1+1)\n= (1", "(0+1)\n= (0+1)\n= (0"])
def test_a_reply_that_went_astray_before_the_cap_is_counted_apart(model_that, text):
    model = model_that(lambda _: Reply(text, "length"))
    shown = " ".join(str(factor.solve("(1*0)+1", agent="multistep", model=model)).split())
    assert "1 truncated (cut off before the end, but 1 had already made an error" in shown


@pytest.mark.parametrize(
    ("reply", "flag"),
    [
        (Reply("1", thinking="Hmm.", tokens_thinking=2), "thinking used"),
        (Reply("<think>Let me see.</think>1"), "thinking used"),
        (Reply("(0+1)\n= 1"), "working shown"),
    ],
)
def test_a_direct_reply_that_reasons_is_not_scored(model_that, reply, flag):
    (row,) = factor.solve("(1*0)+1", agent="direct", model=model_that(lambda _: reply)).rows
    assert (row.correct, row.outcomes["reasoned"], row.flags) == (0, 1, [flag])


def test_the_metrics_of_a_row(model_that):
    said = {
        "((1*0)+1)": "(0+1)\n= 1",
        "((1*1)+1)": "(0+1)\n= 1",  # right, for the wrong reason
        "((0*0)+0)": "(0+0)\n= 1",
        "((0*1)+0)": "0",  # malformed
    }
    model = model_that(lambda request: said[request.expression])
    (row,) = factor.run(input=list(said), agent="multistep", model=model).rows
    assert (row.accuracy, row.exact_match, row.valid_proofs) == (0.75, 0.25, 0.25)
    assert (row.right_for_wrong_reason, row.malformed, row.mistakes) == (0.25, 0.25, 2 / 6)
    assert row.matching_steps == (1 + 0.5 + 0.5 + 0.5) / 4
    assert row.cost is None


def test_agents_are_compared_in_pairs(model_that):
    model = model_that(lambda request: None if request.role == "work" else "1")
    result = factor.run(n=20, agent=["direct", "multistep"], model=model)
    pooled = next(each for each in result.comparisons if each.depth is None)
    assert (pooled.a, pooled.only_a, pooled.only_b) == ("direct", 0, 10)
    assert (abs(pooled.difference), pooled.p) == (0.5, pytest.approx(2 / 2**10))
