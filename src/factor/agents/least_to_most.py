"""Implements least-to-most prompting (Zhou et al., 2022): answer sub-questions in order."""

from collections.abc import Iterator
from typing import Any

from factor.agents import subquestions as sub
from factor.agents.bounds import LEAST_TO_MOST_CALLS
from factor.agents.context import Context
from factor.agents.traits import traits
from factor.records import Problem
from factor.tasks.solved import numbered


@traits(roles=["split", "answer", "combine"], builds_tree=True, own_prompts=True)
async def least_to_most(problem: Problem, ctx: Context) -> str:
    """Ask for a list of sub-questions, answer them in order, then answer the main question.

    Each call sees the problem and the answers so far. Return the reply to the main question.
    """
    whole, max_calls = (
        ctx.kind.loader.main_question(problem),
        ctx.agent.max_calls or LEAST_TO_MOST_CALLS,
    )
    reply = await ctx.generate("plan", role="split", examples=_plan_examples(ctx), question=whole)
    listed = sub.read_list(reply, ctx)
    # A list may well end in the question itself, which is asked last in any case.
    questions = [each for each in listed if sub.question_key(each) != sub.question_key(whole)]
    if listed and not questions:
        ctx.note(sub.REPEATED)
    if len(questions) > max_calls - 2:
        ctx.note(sub.out_of_calls(max_calls))
    ctx, examples = ctx.below(), list(_answer_examples(ctx))
    known: list[str] = []
    for number, question in enumerate(questions[: max_calls - 2]):
        reply = await sub.answer(ctx.shared(question, number), "answer", question, known, examples)
        known = [*known, sub.as_known(ctx, question, reply)]
    return await sub.answer(ctx, "combine", whole, known, examples)


def _plan_examples(ctx: Context) -> Iterator[dict[str, Any]]:
    """Yield the template variables of few-shot examples that list a problem's sub-questions."""
    for solved in ctx.examples("parts"):
        *earlier, whole = (each.question for each in solved.parts)
        yield {"text": solved.text, "question": whole, "reply": numbered(earlier)}


def _answer_examples(ctx: Context) -> Iterator[dict[str, Any]]:
    """Yield the template variables of few-shot examples that answer one sub-question each.

    Each example shows the answers to all earlier sub-questions.
    """
    for turn, solved in enumerate(ctx.examples("parts")):
        at = sub.part_for(solved, turn)
        yield sub.answer_example(ctx, solved, solved.parts[at], solved.parts[:at])
