"""Chooses which solving methods to try on a question, and records their answers in the trace."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from factor.agents import subquestions as sub
from factor.agents.asking import Stop
from factor.agents.bounds import EQUATION_CALLS
from factor.agents.context import Context
from factor.agents.equations.descent import Descent
from factor.agents.equations.worksheets import WorksheetReader
from factor.agents.traits import traits
from factor.checking.answers.question_text import listed_options
from factor.checking.thinking import split_thinking
from factor.lookup.evidence.index import Inquiry
from factor.lookup.evidence.selection import Evidence
from factor.lookup.status import Conclusion, Reading, Try, conclusion_of
from factor.lookup.worksheet.lines import LineChecker
from factor.lookup.worksheet.queries import NotFound
from factor.lookup.worksheet.solving import Unsolved
from factor.lookup.worksheet.stated import numbers_in
from factor.records import Problem
from factor.records.sources import Candidate

_GOAL = re.compile(r"(?P<kind>number|yes or no)\W*:\W*(?P<name>[^\n.]{1,80})", re.IGNORECASE)
_MOST_MENTIONS = 5  # a name in more sentences than this, and in most of them, is too vague
_OTHER_CALLS = 4  # two reserved for the goal, and two for chain of thought


class _Goal(NamedTuple):
    """The quantity that a question asks for. `is_logic` means that its value is yes or no."""

    name: str
    is_logic: bool


class _Readings:
    """Collects the results of several methods of answering one question.

    Each result is kept with the context in which its equations will be added to the trace.
    """

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._tries: list[Try] = []
        self._places: list[Context] = []
        # Each of two worksheets may take a quarter of the calls, and the descent takes the rest.
        self.calls = max(1, ((ctx.agent.max_calls or EQUATION_CALLS) - _OTHER_CALLS) // 4)

    @property
    def conclusion(self) -> Conclusion:
        """Compare the results of the solving methods run so far, and return the conclusion.

        It holds a status, the candidate answers, and the reason for that status.
        """
        return conclusion_of(self._tries)

    @property
    def are_unsettled(self) -> bool:
        """Return whether the answer is still in doubt, because no two solving methods agree.

        It is False if the conclusion is already that the text does not contain the answer.
        """
        status, answers, _ = self.conclusion
        return status != "not_found" and not any(len(each.tries) > 1 for each in answers)

    async def add(self, *ways: Callable[[Context], Awaitable[Sequence[Reading]]]) -> None:
        """Run these solving methods concurrently, and keep the result of each."""
        for place, done in await self._ctx.each(_tried, ways):
            self._places.append(place)
            self._tries.append(done)

    def answer(self) -> str:
        """Record the status and equations in the trace, and return the best-supported answer.

        Raise Stop if no solving method gave an answer.
        """
        status, answers, reason = self.conclusion
        candidates = (Candidate(each.best.answer, each.best.sources) for each in answers)
        self._ctx.conclude(status, tuple(candidates))
        if not answers:
            raise Stop("unparsed", reason or "")
        if reason:
            self._ctx.note(reason)
        shown = [each.best for each in answers]
        for place, done in zip(self._places, self._tries, strict=True):
            if done.readings and done.readings[0].lines:
                place.record(value=done.readings[0].answer)
            for reading in done.readings:
                if any(reading is each for each in shown):
                    for line in reading.lines:
                        place.below().computed(*line)
        return shown[0].reply or shown[0].answer


@traits(
    roles=["split", "equation", "work"],
    builds_tree=True,
    own_prompts=True,
    reads_words=True,
    brief_templates=("goal", "equation", "direction", "condition", "worksheet", "system"),
    reads_evidence=True,
    revision=2,
)
async def equations(problem: Problem, ctx: Context) -> str:
    """Answer by having the model name quantities and write equations between them.

    The numbers are looked up in the text, and the answer is computed by code. For a free-text
    question, the answers of several methods are compared.
    """
    inquiry = await ctx.inquiry()
    if ctx.kind.has_known_parts:
        return await _story(ctx, inquiry)
    evidence = await ctx.evidence(inquiry)
    has_tables = inquiry.index.has_tables and not listed_options(problem.text)[0]
    if problem.files is not None or has_tables:
        return await _about_documents(ctx, problem, inquiry, evidence)
    goal = await _goal(ctx, inquiry)
    readings = _Readings(ctx.below())
    in_prose = partial(_in_prose, evidence)
    if goal is None or goal.is_logic:
        await readings.add(in_prose)
    else:
        await readings.add(
            in_prose, WorksheetReader(inquiry, LineChecker(evidence), 0, readings.calls).read
        )
    if goal is not None and readings.are_unsettled:
        await readings.add(partial(_descent, inquiry, evidence, goal, 2 * readings.calls))
    return readings.answer()


async def _story(ctx: Context, inquiry: Inquiry) -> str:
    """Solve a generated word problem by asking for one equation per call, and return the answer.

    No other method is used, so that each call can be judged.
    """
    if (goal := await _goal(ctx, inquiry)) is None:
        raise Stop("unparsed", "the model named no quantity to be worked out")
    calls = (ctx.agent.max_calls or EQUATION_CALLS) - _OTHER_CALLS
    try:
        first, *others = await _descent(inquiry, None, goal, calls, ctx.below())
    except Unsolved as error:
        raise Stop("unparsed", str(error)) from None
    if others:
        ctx.note("a second call turned the sign of a difference")
    return first.answer


async def _about_documents(
    ctx: Context, problem: Problem, inquiry: Inquiry, evidence: Evidence
) -> str:
    """Answer a question about documents or tables, and return the best-supported answer.

    The model writes one worksheet of equations for each of two sets of few-shot examples. Other
    methods follow if those do not settle the answer. Nothing is answered from the model's memory.
    """
    ctx.heading(inquiry.question)
    readings, checker = _Readings(ctx.below()), LineChecker(evidence)
    await readings.add(*(WorksheetReader(inquiry, checker, n, readings.calls).read for n in (1, 2)))
    if readings.are_unsettled and not (evidence.tables or evidence.has_summaries):
        await readings.add(partial(_goal_and_descent, inquiry, evidence, 2 * readings.calls))
    if problem.files is None and readings.conclusion.status == "failed":
        await readings.add(partial(_in_prose, evidence))  # a question about a table, but not a sum
    return readings.answer()


async def _tried(
    way: Callable[[Context], Awaitable[Sequence[Reading]]], ctx: Context
) -> tuple[Context, Try]:
    """Run one solving method, and return its context with its answers or its reason for failing.

    A failure of the model service is raised instead.
    """
    try:
        return ctx, Try(await way(ctx))
    except (NotFound, Unsolved, Stop) as error:
        if isinstance(error, Stop) and error.outcome == "error":
            raise  # the model service failed, not the solving method
        return ctx, Try(fault=str(error), is_not_found=isinstance(error, NotFound))


async def _goal(ctx: Context, inquiry: Inquiry, vague: str | None = None) -> _Goal | None:
    """Ask the model to name the quantity that the question asks for.

    Return None if the reply names no number or yes/no quantity, as when the answer is text. If most
    sentences contain the name, ask once more, with that name as `vague`.
    """
    reply = await ctx.generate("goal", role="split", question=inquiry.question, vague=vague)
    if (found := _GOAL.search(split_thinking(reply).visible)) is None:
        return None
    goal = _Goal(found["name"].strip(" *`"), found["kind"].lower() != "number")
    if vague is None and found["name"].islower():
        # A common noun may be too vague, as "pens" is if every sentence counts someone's pens.
        mentions = await asyncio.to_thread(inquiry.index.mentioning, found["name"])
        if len(mentions) > max(_MOST_MENTIONS, len(inquiry.index.sentences) / 2):
            return await _goal(ctx.below(), inquiry, found["name"]) or goal
    return goal


async def _goal_and_descent(
    inquiry: Inquiry, evidence: Evidence, calls: int, ctx: Context
) -> list[Reading]:
    """Ask which quantity is wanted, then solve for it with one equation per call.

    Return its candidate values, or an empty list if the model names no quantity.
    """
    if (goal := await _goal(ctx, inquiry)) is None:
        return []
    return await _descent(inquiry, evidence, goal, calls, ctx.below())


async def _descent(
    inquiry: Inquiry, evidence: Evidence | None, goal: _Goal, calls: int, ctx: Context
) -> list[Reading]:
    """Solve for the goal with one equation per model call, and return its candidate values.

    `calls` is the limit on calls. If `evidence` is only part of the text, each value gets a caveat
    that says so.
    """
    descent = await asyncio.to_thread(Descent, inquiry, is_logic=goal.is_logic, calls=calls)
    readings = await descent.readings_of(goal.name, ctx)
    if evidence is None or evidence.is_whole:
        return readings
    return [replace(each, caveats=(evidence.coverage,)) for each in readings]


async def _in_prose(evidence: Evidence, ctx: Context) -> list[Reading]:
    """Ask for a chain of thought, and return its answer and sources as a list of one item.

    If the evidence is the whole text, the reply is the same one that `multistep` gets. Raise
    Unsolved if the reply has a false equation or no answer.
    """
    if evidence.is_whole:
        reply = await ctx.generate("work", role="work")
    else:
        reply = await sub.answer_from(ctx, evidence, "work", evidence.question)
    if false_sum := ctx.false_sum(reply):
        raise Unsolved(false_sum)
    if (answer := ctx.read(reply)) is None:
        raise Unsolved("no answer could be read from the reply")
    used = numbers_in(" ".join(line for line in reply.splitlines() if "=" in line)) - {0, 1}
    sources = tuple(each for each in evidence.sources() if used & numbers_in(each.text))
    return [Reading(answer, sources, reply=reply)]
