"""Defines the built-in strategies. Those that send their own prompts are in separate files."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal

from factor.agents.asking import Stop
from factor.agents.bounds import most_steps
from factor.agents.context import Context
from factor.agents.equations.strategy import equations
from factor.agents.factored import factored
from factor.agents.least_to_most import least_to_most
from factor.agents.self_critique import self_critique
from factor.agents.traits import traits
from factor.records import Problem

Strategy = Callable[[Problem, Context], Awaitable[str]]

_NO_VALUE = "the steps reached no value in twice the calls needed"


@traits(roles=["answer"], shows_working=False, continues=True)
async def single(problem: Problem, ctx: Context) -> str:
    """Solve the problem with one model call, and return the answer.

    The model is asked for the answer alone or for a step-by-step solution, as the agent specifies.
    """
    return await ctx.ask("answer", problem.asked, ctx.given)


@traits(roles=["step"], continues=True, needs_parser=True)
async def stepwise(problem: Problem, ctx: Context) -> str:
    """Ask for one step per model call until a step is a plain value, and return that answer."""
    whole, steps = ctx.kind.splitter.whole(problem), list(ctx.given)
    for _ in range(most_steps(ctx.kind.loader.steps_needed(problem))):
        steps.append(await ctx.ask("step", whole, steps))
        if (answer := ctx.kind.splitter.answer_in_step(problem, steps[-1])) is not None:
            return answer
    raise Stop("unparsed", _NO_VALUE)


@traits(roles=["split", "answer", "combine"], recurses=True, needs_parser=True)
async def controller(problem: Problem, ctx: Context) -> str:
    """Solve a problem by splitting it into subproblems recursively, and combining their answers.

    Each subproblem is asked in a fresh context. Its answer is used whether it is right or wrong.
    """
    return await _solve(ctx.kind.splitter.whole(problem), ctx)


async def _solve(part: Any, ctx: Context, *, is_shared: bool = False) -> str:
    """Solve a problem or subproblem by splitting it recursively, and return its answer as text.

    A subproblem that occurs in several places is solved only once. `is_shared` is true in the call
    that does so.
    """
    splitter = ctx.kind.splitter
    role: Literal["answer", "combine"] = "answer"
    while not isinstance(part, str):
        if not is_shared and splitter.is_shared(part):
            return await ctx.once(lambda call, ctx: _solve(call, ctx, is_shared=True), part)
        if splitter.is_piece(part, ctx.agent.chunk):
            return await ctx.ask(role, part)
        split = await ctx.ask("split", part)
        ctx = ctx.below()
        part = splitter.filled(part, split, await ctx.each(_solve, splitter.parts(part, split)))
        role, is_shared = "combine", False
    return part


STRATEGIES: dict[str, Strategy] = {
    "single": single,
    "stepwise": stepwise,
    "controller": controller,
    # With a prefix, since a user's plugin may have any other name.
    "factor:subquestions": factored,
    "factor:in-order": least_to_most,
    "factor:critique": self_critique,
    "factor:equations": equations,
}
