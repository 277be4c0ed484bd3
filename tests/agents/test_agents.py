"""Every agent, through real requests and reply reading."""

import asyncio

import pytest

import factor
from factor.catalog.agents import agent_names
from factor.catalog.tasks import task_names
from factor.models.base import estimate_tokens
from factor.models.layout import completion_prompt

AGENTS = [name for name in agent_names() if name != "equations"]  # which reads only sentences


@pytest.mark.slow
@pytest.mark.parametrize("task", [each for each in task_names() if each != "questions"])
def test_the_oracle_is_right_under_every_agent_and_replays(task):
    result = factor.run(
        task, depth="1-3", n=2, k=2, agent=AGENTS, model="sim/oracle", max_tokens=100_000
    )
    assert len(result.rows) == 3 * len(AGENTS)
    for row in result.rows:
        assert (row.n, row.accuracy) == (2, 1), row.agent
        assert "simulated" in row.flags
        if row.agent.startswith("direct"):
            assert row.valid_proofs is None
        elif row.valid_proofs is None:  # one piece, answered whole: there is no working
            assert "chunk" in row.agent
        else:
            assert (row.valid_proofs, row.right_for_wrong_reason) == (1, 0), row.agent
    replayed = factor.replay()
    assert (str(replayed), replayed.missing, replayed.changed) == (str(result), [], [])


def test_the_controller_computes_nothing_for_the_model(model_that):
    result = factor.run("nested", n=40, agent="recursive", model=model_that(lambda _: "1"))
    attempts = list(result.attempts())
    assert [each.predicted for each in attempts] == ["1"] * 40
    assert result.rows[0].accuracy == 0.5
    for node in (node for each in attempts for node in each.nodes if node.role != "split"):
        is_wrong = factor.check(node.question).answer == "0"
        assert (node.verdict == "local") == is_wrong
    assert all(each.blamed is not None for each in attempts if each.outcome == "wrong")


def test_a_wrong_answer_is_recombined_as_it_is(model_that):
    model = model_that(lambda request: "1" if request.expression == "(1*0)" else None)
    factor.solve("~(1*0)", model=model)
    assert [each.expression for each in model_that.requests] == ["(1*0)", "~1"]


def test_greedy_recursion_rests_on_ten_replies(model_that):
    row = factor.run("nested", depth=4, n=30, agent="recursive", model=model_that(lambda _: None))
    assert (row.rows[0].calls_sent, row.rows[0].distinct_replies) == (10, 10)
    assert row.rows[0].structure == "parser"


@pytest.mark.parametrize("agent", ["direct", "multistep", "recursive", "factored", "stepwise"])
def test_no_question_is_among_its_own_examples(model_that, agent):
    factor.run("nested", depth=1, n=64, k=5, agent=agent, model=model_that(lambda _: None))
    for request in model_that.requests:
        assert len(request.preamble.examples) == 5
        assert request.question not in [each.question for each in request.preamble.examples]


def test_single_call_agents_see_the_same_examples(model_that):
    agents = ["direct", "direct-padded", "multistep"]
    factor.run("nested", depth=5, n=3, k=4, agent=agents, model=model_that(lambda _: None))
    shown = {
        tuple(example.question.split()[0] for example in request.preamble.examples)
        for request in model_that.requests
    }
    (examples,) = shown
    assert [factor.solve(e, model="sim/oracle").rows[0].depth for e in examples] == [3] * 4


@pytest.mark.parametrize("agent", ["", "-counting", "-question", "-spaces"])
def test_filler_is_as_long_as_the_working_in_tokens(model_that, agent):
    model = model_that(lambda _: None)
    row = factor.run("nested", n=4, agent=f"direct-padded{agent}", model=model).rows[0]
    assert "padding estimated" in row.flags
    for request in model_that.requests:
        working = "\n= ".join(factor.check(request.expression).reference)
        filler = request.prefill.removesuffix(" = ")
        # The question is repeated in whole copies.
        slack = estimate_tokens(request.expression) / 2 if agent == "-question" else 0
        assert abs(estimate_tokens(filler) - estimate_tokens(working)) <= slack + 1
        assert all(len(example.prefill) > 20 for example in request.preamble.examples)


def test_a_chunk_is_asked_whole(model_that):
    model = model_that(lambda _: None)
    factor.solve("(((1*0)+1)*0)+((1*1)*0)", agent="recursive-chunk2", model=model)
    asked = {each.expression for each in model_that.requests}
    assert {"((1*0)+1)", "((1*1)*0)"} <= asked
    assert "(1*1)" not in asked


def test_repeated_sub_calls_are_asked_once_and_carry_their_definitions(model_that):
    problem = "f(x) = 2 * x; g(x) = f(x) + f(x); h(x) = g(x) * g(x); h(3)"
    model = model_that(lambda _: None)
    (attempt,) = factor.solve(problem, "branched", agent="factored", model=model).attempts()
    assert attempt.predicted == "144"
    asked = [node.question for node in attempt.nodes if node.source != "reused"]
    assert (asked.count("g(3)"), asked.count("f(3)")) == (1, 1)
    assert all("f(x) = 2 * x\n" in each.question for each in model_that.requests)


def test_the_papers_protocol_and_its_departures(model_that):
    model = model_that(lambda _: '["1"]')
    assert "protocol changed" not in factor.run(n=1, agent="paper", model=model).rows[0].flags
    request = model_that.requests[0]
    sampling = request.sampling
    assert (sampling.temperature, sampling.presence_penalty, sampling.max_tokens) == (0.5, 0.6, 512)
    assert completion_prompt(request).count('Question: "') == 9
    assert "protocol changed" in factor.run(n=1, k=2, agent="paper", model=model).rows[0].flags


@pytest.mark.slow
def test_a_chain_5000_deep():
    result = factor.run("nested-chain", depth=5000, n=1, agent="recursive", model="sim/oracle")
    assert (result.rows[0].accuracy, result.rows[0].valid_proofs) == (1, 1)
    assert result.rows[0].calls >= 5000


def test_a_proof_that_cannot_fit_overflows_without_a_call():
    agents = ["multistep", "direct-padded"]
    result = factor.run("nested-chain", depth=2000, n=1, agent=agents, model="sim/oracle")
    assert [(row.outcomes["overflow"], row.n, row.calls) for row in result.rows] == [(1, 1, 0)] * 2


def test_a_strategy_cannot_evaluate():
    async def cheat(problem, ctx):
        return ctx.task.evaluate(ctx.task.parse(problem.expression))

    factor.register_strategy("cheat", cheat)
    with pytest.raises(factor.FactorError, match="may not evaluate"):
        factor.run(n=1, agent="cheat", model="sim/oracle")


@pytest.mark.parametrize("name", ["nested", "nested-arithmetic", "listops", "branched"])
@pytest.mark.parametrize("way", ["evaluate", "try_evaluate", "guesses"])
def test_nor_can_it_through_a_scope(name, way):
    async def cheat(problem, ctx):
        task = ctx.task.scoped(problem.definitions).scoped(problem.definitions)
        return getattr(task, way)(task.parse(problem.expression))

    factor.register_strategy(f"cheat-{name}-{way}", cheat)
    with pytest.raises(factor.FactorError, match="may not evaluate"):
        factor.run(name, n=1, agent=f"cheat-{name}-{way}", model="sim/oracle")


def test_run_works_inside_a_running_loop():
    async def notebook():
        return factor.run(n=2, model="sim/oracle"), await factor.arun(n=2, model="sim/oracle")

    blocking, awaited = asyncio.run(notebook())
    assert str(blocking) == str(awaited)
    assert blocking.complete


def test_ill_formed_steps_are_not_parsed_again_at_every_later_step(model_that, monkeypatch):
    from factor.tasks.notation import Notation

    parsed, usual = [], Notation.tokens
    monkeypatch.setattr(
        Notation, "tokens", lambda own, text: parsed.append(text) or usual(own, text)
    )
    model = model_that(lambda request: "(" * (1 + len(request.steps)) + "0+1")

    def times_parsed(depth):
        parsed.clear()
        result = factor.run("nested-chain", depth=depth, n=1, k=0, agent="stepwise", model=model)
        assert result.rows[0].calls > 2 * depth
        return parsed.count("(0+1")

    assert 0 < times_parsed(5) == times_parsed(30)
