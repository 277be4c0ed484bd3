"""Implements self-critique: the model writes a draft, criticises it, and revises it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from factor.agents.bounds import CRITIQUE_ROUNDS
from factor.agents.context import Context
from factor.agents.traits import traits
from factor.checking.thinking import split_thinking
from factor.records import Problem
from factor.tasks.solved import NO_MISTAKES, Solved

_APPROVES = re.compile(
    r"(?:^|\n|\. )\W*(?:(?:there (?:are|is)|I (?:see|find|found)) )?no (?:mistakes?|errors?)"
    r"(?: (?:found|here|in (?:it|th(?:e|is) solution)))?\W*(?:\.|\n|$)"
    r"|\A\W*(?:(?:the|this) solution is )?correct\W*\Z",
    re.IGNORECASE,
)


@traits(roles=["work", "critique", "revise"], own_prompts=True, revision=2)
async def self_critique(problem: Problem, ctx: Context) -> str:
    """Draft a solution, then criticise and revise it in rounds, and return the last draft.

    It stops early when the critique approves and the draft has no false equation. The first draft
    is the same reply that `multistep` gets.
    """
    draft = await ctx.generate("work", role="work")
    rounds = ctx.agent.rounds or CRITIQUE_ROUNDS
    for _ in range(rounds):
        steps = split_thinking(draft).visible.strip().splitlines()
        found = ctx.false_sum(draft)
        critique = await ctx.generate(
            "critique", role="critique", examples=_critiques(ctx), steps=steps, found=found
        )
        critique = split_thinking(critique).visible.strip()
        is_approved = _APPROVES.search(critique)
        if is_approved and not found:
            return draft
        if found:
            critique = f"{found}." if is_approved else f"{found}. {critique}"
        draft = await ctx.generate(
            "revise",
            role="revise",
            about=problem.asked,
            examples=_revisions(ctx),
            steps=steps,
            critique=critique,
        )
    ctx.note(f"the critique still found fault in the last of its {rounds} rounds")
    return draft


def _critiques(ctx: Context) -> Iterator[dict[str, Any]]:
    """Yield the template variables of the few-shot examples for the critique prompt.

    Correct and wrong drafts alternate, so that the examples favour neither verdict.
    """
    for turn, solved in enumerate(ctx.examples()):
        if turn % 2 and solved.wrong_steps:
            yield _faulty(ctx, solved) | {"reply": _critique(solved), "found": None}
        else:
            steps = _lines(ctx, solved.steps)
            yield {"text": solved.text, "steps": steps, "reply": NO_MISTAKES, "found": None}


def _revisions(ctx: Context) -> Iterator[dict[str, Any]]:
    """Yield the template variables of few-shot examples that correct a wrong draft."""
    for solved in ctx.examples():
        if solved.wrong_steps:
            reply = ctx.kind.step_separator.join(solved.steps)
            yield _faulty(ctx, solved) | {"critique": _critique(solved), "reply": reply}


def _faulty(ctx: Context, solved: Solved) -> dict[str, Any]:
    """Return the template variables for an example problem with a deliberately wrong solution."""
    return {"text": solved.text, "steps": _lines(ctx, solved.wrong_steps)}


def _lines(ctx: Context, steps: Sequence[str]) -> list[str]:
    """Join solution steps with the task's step separator, and split the result into lines."""
    return ctx.kind.step_separator.join(steps).splitlines()


def _critique(solved: Solved) -> str:
    """Return a critique that quotes the example's first wrong step and gives the correct one."""
    wrong, right = next(
        e for e in zip(solved.wrong_steps, solved.steps, strict=True) if e[0] != e[1]
    )
    return f'The step "{wrong}" is wrong. It should be "{right}"'
