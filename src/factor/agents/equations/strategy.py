"""The strategy. Where no checker knows the problem, it also looks for a second reading."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Hashable
from functools import partial
from typing import NamedTuple

from factor.agents import subquestions as sub
from factor.agents.asking import Stop
from factor.agents.bounds import EQUATION_CALLS
from factor.agents.context import Context
from factor.agents.equations.descent import Descent
from factor.agents.equations.formulas import (
    Equation,
    Unsound,
    key_of,
    numbers_in,
    read_equation,
    require_stated,
)
from factor.agents.equations.solving import Unsolved, solve
from factor.agents.search import Index, words_of
from factor.agents.traits import traits
from factor.checking.answers.labels import label_quantity
from factor.checking.answers.matching import ballot_of
from factor.checking.thinking import part_thinking
from factor.errors import excerpt
from factor.records import Problem
from factor.records.sources import Source

_GOAL = re.compile(r"(?P<kind>number|yes or no)\W*:\W*(?P<name>[^\n.]{1,80})", re.IGNORECASE)
_FEW_SENTENCES = 5  # a word problem, whose sentences lean on each other
_MOST_AT_ONCE = 9  # sentences; past that, a small model's system of equations is never right
_OTHER_CALLS = 6  # twice each: for the goal, for chain of thought and for all the equations at once


class Reading(NamedTuple):
    answer: str
    reply: str | None = None  # if the answer is read from prose, and not computed


@traits(roles=["split", "equation", "work"], builds_tree=True, own_prompts=True, reads_words=True)
async def equations(problem: Problem, ctx: Context) -> str:
    """The model writes an equation for each quantity, and the answer is computed."""
    index = await asyncio.to_thread(Index, problem.asked)
    goal = await _goal(ctx, index)
    if goal is not None and _is_vague(goal["name"], index):
        goal = await _goal(ctx.below(), index, vague=goal["name"]) or goal
    ctx = ctx.below()
    if not ctx.kind.has_known_parts:
        return await _with_a_second_reading(ctx, index, goal)
    if goal is None:
        raise Stop("unparsed", "the model named no quantity to be worked out")
    try:
        return (await _from_the_goal_down(ctx, index, goal)).answer
    except Unsolved as error:
        raise Stop("unparsed", str(error)) from None


async def _goal(ctx: Context, index: Index, vague: str | None = None) -> re.Match[str] | None:
    reply = await ctx.generate("goal", role="split", question=index.question, vague=vague)
    return _GOAL.search(part_thinking(reply).visible)


def _is_vague(name: str, index: Index) -> bool:
    """As "pens" is, where each sentence tells how many pens someone has."""
    is_common = len(index.mentioning(name)) > max(_FEW_SENTENCES + 1, len(index.sentences) / 2)
    return is_common and name.islower()


async def _with_a_second_reading(ctx: Context, index: Index, goal: re.Match[str] | None) -> str:
    """Read it in one way after another, until two agree. If none do, the likeliest answers."""
    ways: list[Callable[[], Awaitable[Reading]]] = [partial(_in_prose, ctx, index)]
    is_a_number = goal is not None and goal["kind"].lower() == "number"
    if is_a_number and index.is_short and len(index.sentences) <= _MOST_AT_ONCE:
        ways.append(partial(_all_at_once, ctx, index))
    if goal is not None and (len(index.sentences) > _FEW_SENTENCES or len(ways) == 1):
        ways.insert(0, partial(_from_the_goal_down, ctx, index, goal))
    readings: dict[Hashable, Reading] = {}
    faults: list[str] = []
    for way in ways:
        try:
            reading = await way()
        except (Unsolved, Stop) as error:
            if isinstance(error, Stop) and error.outcome == "error":
                raise  # the service failed, and not the reading
            faults.append(str(error))
            continue
        first = readings.setdefault(_value_in(reading.answer), reading)
        if first is not reading:
            ctx.conclude("checked")
            return (reading if first.reply else first).answer
    if not readings:
        raise Stop("unparsed", "; ".join(faults))
    likeliest, *others = readings.values()
    if others:
        ctx.note(f"the readings differ: {', '.join(excerpt(e.answer) for e in readings.values())}")
    elif faults and is_a_number:
        ctx.note(faults[0])
    # A question that is not about quantities has no equations to fail.
    ctx.conclude("failed" if is_a_number and likeliest.reply and not others else "unchecked")
    return likeliest.reply or likeliest.answer


def _value_in(answer: str) -> Hashable:
    """Equal for "18" and "$18.00"."""
    quantity = label_quantity(answer)
    return quantity.value if quantity else ballot_of("", answer)


async def _from_the_goal_down(ctx: Context, index: Index, goal: re.Match[str]) -> Reading:
    calls = (ctx.agent.max_calls or EQUATION_CALLS) - _OTHER_CALLS
    is_logic = goal["kind"].lower() != "number"
    descent = await asyncio.to_thread(Descent, index, is_logic=is_logic, calls=calls)
    return Reading(await descent.value_of(goal["name"].strip(" *`"), ctx))


async def _all_at_once(ctx: Context, index: Index) -> Reading:
    """One call writes all of a word problem's equations. The last is for its answer."""
    fault, text = None, " ".join(sentence.text for sentence in index.sentences)
    for _ in range(2):
        reply = await ctx.generate("system", role="equation", text=text, fault=fault)
        visible = part_thinking(reply).visible.strip()
        try:
            system = _read_system(visible, text)
            values = solve(system)
        except (Unsound, Unsolved) as error:
            ctx.record(rejected=(str(error).rstrip("."),))
            fault, failure = f"{visible[:1_000]}\nThat is wrong: {error}", str(error).rstrip(".")
            continue
        answer = values[list(system)[-1]]
        ctx.record(value=answer)
        for key, equation in system.items():
            ctx.below().computed(
                equation.name, equation.text, values[key], _sources(equation, index)
            )
        return Reading(answer)
    raise Unsolved(f"no equations passed the checks: {failure}")


def _read_system(reply: str, text: str) -> dict[str, Equation]:
    system: dict[str, Equation] = {}
    for name, _, formula in (line.partition("=") for line in reply.splitlines() if "=" in line):
        equation = read_equation(name.strip(" -*`").replace("_", " "), formula, is_logic=False)
        if system.setdefault(key_of(name), equation).formula != equation.formula:
            raise Unsolved(f"two equations for {equation.name} contradict each other")
    if not system:
        raise Unsound("Write one equation on each line.")
    for equation in system.values():
        require_stated(equation, text, known=set(system))
    return system


def _sources(equation: Equation, index: Index) -> tuple[Source, ...]:
    """The sentence that holds most of its numbers, and then most of its words."""

    def likeness(source: Source) -> tuple[int, int]:
        numbers = sum(number in numbers_in(source.text) for number in equation.numbers)
        return numbers, len({*words_of(equation.text)} & {*words_of(source.text)})

    return (max(index.sentences, key=likeness),)


async def _in_prose(ctx: Context, index: Index) -> Reading:
    """Chain of thought. On a short text, that is the very reply that `multistep` gets."""
    if index.is_short and index.sentences[0].file is None:
        reply = await ctx.generate("work", role="work")
    else:
        reply = await sub.answer_from(ctx, index, "work", index.question)
    if false_sum := ctx.false_sum(reply):
        raise Unsolved(false_sum)
    if (answer := ctx.read(reply)) is None:
        raise Unsolved("no answer could be read from the reply")
    return Reading(answer, reply)
