"""A strategy's own call is judged against what it is about, or not at all."""

from pathlib import Path

import pytest

import factor

STORY = (
    "Anna has 3 marbles. Ben has 4 more marbles than Anna. Leo has twice as many marbles as Ben. "
    "How many marbles does Leo have?"
)


@pytest.fixture
def run(model_that):
    Path("prompts").mkdir()
    Path("prompts/count.j2").write_text("{{ text }} Only say how many {{ person }} has.")

    def run(strategy, **replies):
        model = model_that(lambda request: replies[request.question.split()[-2]])
        result = factor.run("story-arithmetic", input=[STORY], agent=strategy, model=model)
        return result.rows[0], next(result.attempts())

    return run


@pytest.mark.parametrize("reply", ["7", "Ben has 7 marbles.", "9"])
def test_a_call_that_does_not_say_is_not_judged(run, reply):
    async def doubles(problem, ctx):
        count = await ctx.generate("count.j2", person="Ben")
        return str(2 * int(next(filter(str.isdigit, count.split()))))

    row, attempt = run(doubles, Ben=reply)
    assert (row.accuracy, row.valid_proofs, row.right_for_wrong_reason) == (
        "7" in reply,
        None,
        None,
    )
    assert (attempt.nodes[0].verdict, attempt.nodes[0].steps) == (None, ())


@pytest.mark.parametrize("about", ["{}", "How many marbles does {} have?"])
def test_a_call_is_held_to_its_own_part(run, about):
    async def each_in_turn(problem, ctx):
        for person in ("Ben", "Leo"):
            reply = await ctx.generate("count.j2", person=person, about=about.format(person))
        return reply

    row, attempt = run(each_in_turn, Ben="7", Leo="14")
    assert (row.accuracy, row.valid_proofs, row.right_for_wrong_reason) == (1, 1, 0)
    Path("runs/factor.db").unlink()
    row, attempt = run(each_in_turn, Ben="8", Leo="16")
    assert [node.verdict for node in attempt.nodes] == ["local", "inherited"]
    assert (row.valid_proofs, attempt.blamed) == (0, 0)


def test_the_reply_that_is_returned_is_about_the_problem(run):
    async def twice(problem, ctx):
        await ctx.generate("count.j2", person="Ben")
        return await ctx.generate("count.j2", person="Leo")

    row, _ = run(twice, Ben="No idea.", Leo="Ben has 3 + 4 = 8.\nLeo has 8 * 2 = 14.")
    assert (row.accuracy, row.valid_proofs, row.right_for_wrong_reason) == (1, 0, 1)
