"""Implements factored cognition: the model lists sub-questions, and each is asked separately."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from factor.agents import subquestions as sub
from factor.agents.asking import Stop
from factor.agents.bounds import FACTORED_CALLS
from factor.agents.context import Context
from factor.agents.traits import traits
from factor.checking.answers.labels import label_quantity
from factor.lookup.evidence.index import Inquiry
from factor.records import Problem
from factor.tasks.solved import Solved, Subquestion, numbered

_SHORT = 2_000  # characters; a problem up to this long is shown whole, like the few-shot examples
_EARLIER = re.compile(r"#(\d{1,3})\b")
_ASKS_A_NUMBER = re.compile(r"\bhow (?:many|much)\b|\b(?:calculate|compute|total)\b", re.IGNORECASE)


@dataclass(eq=False)
class _Question:
    """The main question or a sub-question, with the questions that it depends on."""

    text: str
    ctx: Context
    parts: list["_Question"] = field(default_factory=list)
    earlier: dict[str, "_Question"] = field(
        default_factory=dict
    )  # questions it refers to, as in #1
    reply: str | None = None

    @property
    def waits_for(self) -> list["_Question"]:
        """Return the questions that must be answered directly before this one."""
        return [*self.parts, *self.earlier.values()]

    def needs(self, other: "_Question") -> bool:
        """Return whether `other` is this question, or one that it depends on at any depth."""
        found = [self]
        for each in found:
            found += [part for part in each.waits_for if part not in found]
        return other in found


@traits(
    roles=["split", "answer", "combine"],
    builds_tree=True,
    own_prompts=True,
    reads_evidence=True,
    revision=3,
)
async def factored(problem: Problem, ctx: Context) -> str:
    """Split the question into sub-questions recursively, and answer them from the bottom up.

    Return the reply to the main question. Splitting goes one level at a time, so that neither the
    limits nor the sharing of repeated questions depend on timing.
    """
    inquiry = await ctx.inquiry()
    root = _Question(ctx.kind.loader.main_question(problem), ctx)
    is_short = problem.files is None and len(problem.asked) <= _SHORT
    is_about_text = _is_about_text(problem, root, is_short=is_short)
    shown = None if is_short or is_about_text else inquiry
    questions = await _split(root, problem, shown, is_about_text=is_about_text)
    examples = [] if is_about_text else list(_answer_examples(ctx))

    async def solve(question: _Question, _: Context) -> None:
        """Ask one question, given the answers that it depends on, and store the reply on it."""
        answers = {
            n: sub.passed_on(ctx, q.text, q.reply or "") for n, q in question.earlier.items()
        }
        question.text = _EARLIER.sub(lambda mark: answers.get(mark[1], mark[0]), question.text)
        known = [sub.as_known(ctx, each.text, each.reply or "") for each in question.parts]
        role = "combine" if known else "answer"
        if is_about_text or not is_short:
            evidence = await ctx.evidence(inquiry, " ".join([question.text, *known]))
            reply = await sub.answer_from(question.ctx, evidence, role, question.text, known)
        else:
            reply = await sub.answer(question.ctx, role, question.text, known, examples)
        question.reply = reply

    while (reply := root.reply) is None:
        waiting = [each for each in questions if each.reply is None]
        await ctx.each(solve, [q for q in waiting if not any(p in waiting for p in q.waits_for)])
    if problem.files is not None:
        _require_a_source(ctx, ctx.read(reply) or "", root.ctx.has_sources)
    return reply


def _require_a_source(ctx: Context, answer: str, is_cited: bool) -> None:
    """End the attempt as `not_found` unless the documents support the answer.

    An answer needs a citation, except for a number, a yes or a no, which may have been computed,
    and an empty answer. An answer that says "not found" always ends the attempt.
    """
    is_worked_out = answer in ("", "yes", "no") or label_quantity(answer) is not None
    if "not found" in answer.lower() or not (is_cited or is_worked_out):
        ctx.conclude("not_found")
        raise Stop("unparsed", "the model gave no answer that is in the text")


def _is_about_text(problem: Problem, root: _Question, *, is_short: bool) -> bool:
    """Return whether to treat the problem as reading comprehension, not as arithmetic.

    Such a problem is asked without the built-in few-shot examples, which are all arithmetic. Return
    False if the examples are the user's own, which are shown whatever their subject.
    """
    ours = {question for question, *_ in root.ctx.kind.poser.own_examples() or ()}
    if not ours or any(solved.text not in ours for solved in root.ctx.examples("parts")):
        return False
    is_a_sum = is_short and len(re.findall(r"\b\d{1,3}\b", problem.asked)) > 1
    return not (is_a_sum or _ASKS_A_NUMBER.search(root.text))


async def _split(
    root: _Question, problem: Problem, inquiry: Inquiry | None, *, is_about_text: bool
) -> list[_Question]:
    """Ask the model to split `root` into sub-questions, level by level, within the limits.

    Return every distinct question, the root first. If `inquiry` is given, each prompt shows the
    passages retrieved from it instead of the problem's text.
    """
    ctx, agent = root.ctx, root.ctx.agent
    max_depth, max_calls = agent.max_depth or 3, agent.max_calls or FACTORED_CALLS
    shown: dict[str, Any] = {"chunk": agent.chunk}
    if not is_about_text:
        shown["examples"] = list(_split_examples(ctx))

    async def parts_of(question: _Question, _: Context) -> list[str]:
        """Ask the model for the sub-questions of one question, and return their texts."""
        own: dict[str, Any] = {}
        if inquiry is not None:
            own["text"] = own["evidence"] = (await ctx.evidence(inquiry, question.text)).text
        template = "hops" if is_about_text else "subquestions"
        reply = await question.ctx.generate(
            template, role="split", question=question.text, **shown, **own
        )
        question.ctx = question.ctx.below()
        return sub.read_list(reply, ctx)

    questions: dict[object, _Question] = {sub.question_key(root.text): root}
    level, calls = [root], 1  # one call is reserved for each question's answer
    for _ in range(max_depth):
        asked, level = level[: max_calls - calls], []
        calls += len(asked)
        for question, texts in zip(asked, await ctx.each(parts_of, asked), strict=True):
            listed: dict[str, _Question] = {}
            for number, text in enumerate(texts, 1):
                named = _EARLIER.findall(text)
                earlier = {n: listed[n] for n in named if n in listed}
                # "Who founded #1?" means something else in each list.
                key = (text, question) if earlier else sub.question_key(text)
                part = questions.get(key)
                if part is not None and part.needs(question):
                    ctx.note(sub.REPEATED)
                elif part is None and calls == max_calls:
                    ctx.note(sub.out_of_calls(max_calls))
                elif len(earlier) < len(set(named)) and not _are_in(problem, named):
                    ctx.note(sub.NO_SUCH_QUESTION)
                else:
                    name = f"{text} ({calls})" if earlier else part.text if part else text
                    place = question.ctx.shared(name, len(question.parts))
                    if part is None:
                        part = questions[key] = _Question(text, place, earlier=earlier)
                        level += [] if earlier else [part]
                        calls += 1
                    question.parts.append(part)
                    listed[str(number)] = part
        if len(level) > max_calls - calls:
            ctx.note(sub.out_of_calls(max_calls))
    if level:
        ctx.note(f"the sub-questions reached the limit of {max_depth} deep, and were asked whole")
    return list(questions.values())


def _are_in(problem: Problem, numbers: list[str]) -> bool:
    """Return whether the problem's text has each of these numbers after a #, as in "issue #12"."""
    return set(numbers) <= set(re.findall(r"#(\d+)", problem.whole_text))


def _split_examples(ctx: Context) -> Iterator[dict[str, Any]]:
    """Yield the template variables of few-shot examples that list a question's sub-questions.

    A question no deeper than the agent's `chunk` is shown with no sub-questions.
    """
    for turn, solved in enumerate(ctx.examples("parts")):
        part = solved.parts[sub.part_for(solved, turn)]
        needs = part.needs if _depth(solved, part) > ctx.agent.chunk else ()
        reply = numbered(solved.parts[at].question for at in needs)
        yield {"text": solved.text, "question": part.question, "reply": reply}


def _answer_examples(ctx: Context) -> Iterator[dict[str, Any]]:
    """Yield the template variables of few-shot examples that answer one question each.

    Each example shows the answers to the sub-questions that its question depends on.
    """
    for turn, solved in enumerate(ctx.examples("parts")):
        part = solved.parts[sub.part_for(solved, turn)]
        yield sub.answer_example(ctx, solved, part, (solved.parts[at] for at in part.needs))


def _depth(solved: Solved, part: Subquestion) -> int:
    """Return the depth of a sub-question's dependency tree, which is 1 if it depends on none."""
    depths: list[int] = []
    for each in solved.parts:
        depths.append(1 + max((depths[at] for at in each.needs), default=0))
    return depths[solved.parts.index(part)]
