"""Factored cognition in English: the model names sub-questions, each solved in a fresh context."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from factor.agents import subquestions as sub
from factor.agents.bounds import FACTORED_CALLS
from factor.agents.context import Context
from factor.agents.traits import traits
from factor.records import Problem
from factor.tasks.solved import Solved, Subquestion, numbered


@dataclass(eq=False)
class _Question:
    text: str
    ctx: Context
    parts: list["_Question"] = field(default_factory=list)
    reply: str | None = None

    def needs(self, other: "_Question") -> bool:
        found = [self]
        for each in found:
            found += [part for part in each.parts if part not in found]
        return other in found


@traits(roles=["split", "answer", "combine"], builds_tree=True, own_prompts=True)
async def factored(problem: Problem, ctx: Context) -> str:
    """Split a level at a time, so that neither the bounds nor what is shared depend on timing."""
    questions = await _split(_Question(ctx.kind.main_question(problem), ctx))
    examples = list(_answer_examples(ctx))

    async def solve(question: _Question, _: Context) -> None:
        known = [sub.as_known(ctx, each.text, each.reply or "") for each in question.parts]
        role = "combine" if known else "answer"
        question.reply = await sub.answer(question.ctx, role, question.text, known, examples)

    while (reply := questions[0].reply) is None:
        waiting = [each for each in questions if each.reply is None]
        await ctx.each(solve, [q for q in waiting if not any(p in waiting for p in q.parts)])
    return reply


async def _split(root: _Question) -> list[_Question]:
    """Every different question, the root first."""
    ctx, agent = root.ctx, root.ctx.agent
    max_depth, max_calls = agent.max_depth or 3, agent.max_calls or FACTORED_CALLS
    shown: dict[str, Any] = {"examples": list(_split_examples(ctx)), "chunk": agent.chunk}

    async def parts_of(question: _Question, _: Context) -> list[str]:
        reply = await question.ctx.generate(
            "subquestions", role="split", question=question.text, **shown
        )
        question.ctx = question.ctx.below()
        return sub.read_list(reply, ctx)

    questions, level = {sub.same_question(root.text): root}, [root]
    calls = 1  # with one kept back for each question's answer
    for _ in range(max_depth):
        asked, level = level[: max_calls - calls], []
        calls += len(asked)
        for question, texts in zip(asked, await ctx.each(parts_of, asked), strict=True):
            for text in texts:
                part = questions.get(key := sub.same_question(text))
                if part is not None and part.needs(question):
                    ctx.note(sub.REPEATED)
                elif part is None and calls == max_calls:
                    ctx.note(sub.out_of_calls(max_calls))
                else:
                    place = question.ctx.shared(part.text if part else text, len(question.parts))
                    if part is None:
                        part = questions[key] = _Question(text, place)
                        level.append(part)
                        calls += 1
                    question.parts.append(part)
        if len(level) > max_calls - calls:
            ctx.note(sub.out_of_calls(max_calls))
    if level:
        ctx.note(f"the sub-questions reached the limit of {max_depth} deep, and were asked whole")
    return list(questions.values())


def _split_examples(ctx: Context) -> Iterator[dict[str, Any]]:
    for turn, solved in enumerate(ctx.examples("parts")):
        part = solved.parts[sub.part_for(solved, turn)]
        needs = part.needs if _depth(solved, part) > ctx.agent.chunk else ()
        reply = numbered(solved.parts[at].question for at in needs)
        yield {"text": solved.text, "question": part.question, "reply": reply}


def _answer_examples(ctx: Context) -> Iterator[dict[str, Any]]:
    for turn, solved in enumerate(ctx.examples("parts")):
        part = solved.parts[sub.part_for(solved, turn)]
        yield sub.answer_example(ctx, solved, part, (solved.parts[at] for at in part.needs))


def _depth(solved: Solved, part: Subquestion) -> int:
    depths: list[int] = []
    for each in solved.parts:
        depths.append(1 + max((depths[at] for at in each.needs), default=0))
    return depths[solved.parts.index(part)]
