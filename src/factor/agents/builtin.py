"""The three strategies behind factor's own agents."""

from collections.abc import Awaitable, Callable
from typing import Literal

from factor.agents.asking import Stop
from factor.agents.context import Context
from factor.agents.traits import traits
from factor.records import Problem
from factor.tasks.splits import fill, is_piece
from factor.tasks.tree import Expr

Strategy = Callable[[Problem, Context], Awaitable[str]]


@traits(roles=["answer"], shows_working=False, continues=True)
async def single(problem: Problem, ctx: Context) -> str:
    """One call, for the answer or for the whole working."""
    return await ctx.ask("answer", problem.expression, ctx.given)


@traits(roles=["step"], continues=True)
async def stepwise(problem: Problem, ctx: Context) -> str:
    """One step a call, until a step is a value."""
    expr = ctx.task.parse(problem.expression)
    steps = list(ctx.given)
    for _ in range(2 * ctx.task.operations(expr) + 2):
        steps.append(await ctx.ask("step", expr, steps))
        step = ctx.task.try_parse(steps[-1])
        if step is not None and not step.args:
            return ctx.task.show(step)
    raise Stop("unparsed", "the steps reached no value in twice the calls needed")


@traits(roles=["split", "answer", "combine"], recurses=True)
async def controller(problem: Problem, ctx: Context) -> str:
    """Split, solve the parts in fresh contexts, and recombine the answers, right or wrong."""
    return await _solve(ctx.task.parse(problem.expression), ctx)


async def _solve(expr: Expr, ctx: Context, *, is_shared: bool = False) -> str:
    task = ctx.task
    role: Literal["answer", "combine"] = "answer"
    while expr.args:
        if not is_shared and expr.size == 1 and task.expansion(expr) is not None:
            return await ctx.once(lambda call, ctx: _solve(call, ctx, is_shared=True), expr)
        if is_piece(task, expr, ctx.agent.chunk):
            return await ctx.ask(role, expr)
        frame, parts = await ctx.ask("split", expr)
        ctx = ctx.below()
        expr = fill(task, frame, await ctx.each(_solve, parts))
        role, is_shared = "combine", False
    return task.show(expr)


STRATEGIES: dict[str, Strategy] = {"single": single, "stepwise": stepwise, "controller": controller}
