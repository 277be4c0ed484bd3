"""The strategies behind factor's own agents. Those that send their own prompts have a file each."""

from collections.abc import Awaitable, Callable
from typing import Literal

from factor.agents.asking import Stop
from factor.agents.bounds import most_steps
from factor.agents.context import Context
from factor.agents.factored import factored
from factor.agents.least_to_most import least_to_most
from factor.agents.self_critique import self_critique
from factor.agents.traits import traits
from factor.records import Problem
from factor.tasks.families.graphs import StoryTask
from factor.tasks.graph import Values
from factor.tasks.splits import fill, is_piece
from factor.tasks.stories.story import Story
from factor.tasks.tree import Expr

Strategy = Callable[[Problem, Context], Awaitable[str]]

_NO_VALUE = "the steps reached no value in twice the calls needed"


@traits(roles=["answer"], shows_working=False, continues=True)
async def single(problem: Problem, ctx: Context) -> str:
    """One call, for the answer or for the whole working."""
    return await ctx.ask("answer", problem.asked, ctx.given)


@traits(roles=["step"], continues=True, needs_parser=True)
async def stepwise(problem: Problem, ctx: Context) -> str:
    """One step a call, until a step is a value."""
    if isinstance(ctx.task, StoryTask):
        return await _step_through(ctx.task.read_story(problem.text), problem.text, ctx)
    expr = ctx.task.parse(problem.expression)
    steps = list(ctx.given)
    for _ in range(most_steps(ctx.task.operations(expr))):
        steps.append(await ctx.ask("step", expr, steps))
        step = ctx.task.try_parse(steps[-1])
        if step is not None and not step.args:
            return ctx.task.show(step)
    raise Stop("unparsed", _NO_VALUE)


async def _step_through(story: Story, text: str, ctx: Context) -> str:
    steps = list(ctx.given)
    for _ in range(most_steps(len(story.order))):
        steps.append(await ctx.ask("step", text, steps))
        is_bare_sum = "=" in steps[-1] and story.goal not in steps[-1]
        if not is_bare_sum and (answer := ctx.read(steps[-1])) is not None:
            return answer
    raise Stop("unparsed", _NO_VALUE)


@traits(roles=["split", "answer", "combine"], recurses=True, needs_parser=True)
async def controller(problem: Problem, ctx: Context) -> str:
    """Split, solve the parts in fresh contexts, and recombine the answers, right or wrong."""
    if isinstance(ctx.task, StoryTask):
        return await _solve_story(ctx.task.read_story(problem.text), ctx)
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


async def _solve_story(story: Story, ctx: Context) -> str:
    """Each piece is asked in the story's own sentences. The smallest is one of them."""
    if story.expr.depth <= max(1, ctx.agent.chunk):
        return await ctx.ask("answer", story.text)
    await ctx.ask("split", story.text)
    ctx, parts = ctx.below(), story.parts(story.goal)
    answers = await ctx.each(_solve_story, [story.about(each) for each in parts])
    known: Values = {name: ctx.task.parse(v).head for name, v in zip(parts, answers, strict=True)}
    return await ctx.ask("combine", story.about(story.goal, known).text)


STRATEGIES: dict[str, Strategy] = {
    "single": single,
    "stepwise": stepwise,
    "controller": controller,
    # With a prefix, since a user's plugin may have any other name.
    "factor:subquestions": factored,
    "factor:in-order": least_to_most,
    "factor:critique": self_critique,
}
