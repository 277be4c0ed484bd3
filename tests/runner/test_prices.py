"""What an attempt is said to cost, before a run and after it."""

import itertools

import pytest

import factor
from factor import Reply
from factor.report.columns import cost_of_thousand, tokens_per_attempt

ROWS = [{"question": f"How many are {n}?"} | ({"answer": n} if n < 2 else {}) for n in range(10)]


def test_unlabelled_questions_count_in_the_cost_of_an_attempt(model_that):
    model = model_that(lambda _: Reply("1", tokens_in=90, tokens_out=10, cost=0.001))
    (row,) = factor.run("questions", input=ROWS, agent="direct", model=model).rows
    assert (row.n, tokens_per_attempt(row), cost_of_thousand(row)) == (2, 100, pytest.approx(1))


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["factored", "least-to-most", "self-critique", "multistep-votes"])
def test_no_run_costs_more_than_its_dry_run_said_at_worst(agent):
    numbers = itertools.count()

    class Wordy(factor.Backend):
        """It splits for ever, never agrees with itself, and writes up to its cap."""

        async def complete(self, request, key):
            text = "\n".join(f"{n}. What of {next(numbers)}?" for n in range(1, 99))
            if request.role not in ("plan", "subquestions"):
                text = f"It is thing {next(numbers)}" + " and so on" * 160
            read = factor.models.layout.completion_prompt(request)
            tokens = (await self.count_tokens(read)).tokens, self.token_cap(request)
            return Reply(text, "stop", *tokens, cost=self.cost(*tokens))

    factor.register_model("wordy", Wordy)
    options = {"input": ROWS[:1], "agent": agent, "model": factor.Model("wordy/m", price=(1, 5))}
    forecast = factor.dry_run("questions", **options)
    spent = factor.run("questions", **options).totals[0].cost
    assert 2 * forecast.cost < spent <= forecast.worst_cost < 20 * spent
    assert factor.dry_run("questions", **options).worst_cost == 0


def test_a_strategy_of_ones_own_has_no_known_worst_case():
    async def mine(problem, ctx):
        return await ctx.ask("answer", problem.expression)

    forecast = factor.dry_run(agent=mine, model=factor.Model("sim/oracle", price=(1, 5)))
    assert forecast.worst_cost is None
