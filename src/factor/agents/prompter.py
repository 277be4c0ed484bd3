"""Builds requests from an agent's templates and examples."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from factor.agents.examples import Shot, choose_shots
from factor.agents.filler import Count, make_filler
from factor.errors import FactorError
from factor.records import (
    PADDING_ESTIMATED,
    Agent,
    Example,
    Preamble,
    Request,
    Sampling,
    TokenCount,
)
from factor.tasks.ideal import STEP_SEPARATOR, ideal_reply, latest_step
from factor.tasks.proof import proof_too_long
from factor.tasks.task import Item, Task
from factor.tasks.tree import Expr

Render = Callable[[str, str, Mapping[str, Any]], str | None]  # template, block, variables

FORMS = ("answer", "work", "step", "split")
_MOST_REMEMBERED = 4096


class Prompt(NamedTuple):
    request: Request
    ideal: str  # a right reply: it sizes the token cap and a dry run, and is never sent
    flags: tuple[str, ...]
    as_example: Callable[[], Awaitable[Example]] | None = None  # with the template's own answer
    documents: tuple[str, ...] = ()  # of its problem


def tokens_for(ideal: str) -> int:
    """No token is shorter than a character, and the rest allows for steps in another order.

    Rounding keeps the length of a short answer out of the request.
    """
    length = len(ideal) + 2 * ideal.count(STEP_SEPARATOR)
    return 32 + length * 5 // 4 // 16 * 16


def sampling(agent: Agent, form: str, answer_tokens: int, stop: tuple[str, ...]) -> Sampling:
    thinking = False if agent.thinking is None and form == "answer" else agent.thinking
    return Sampling(
        agent.temperature,
        agent.top_p,
        agent.presence_penalty,
        agent.max_tokens,
        answer_tokens,
        stop,
        thinking,
    )


def require_steps_shown(render: Render, template: str, variables: Mapping[str, Any]) -> None:
    blocks = ("question", "prefill", "instruction")
    with_steps = {"has_definitions": False, **variables}
    without = with_steps | {"steps": ()}
    if all(render(template, b, with_steps) == render(template, b, without) for b in blocks):
        raise FactorError(
            f"The strategy passes `steps` to the template {template}, which never shows them, so "
            "the model would not see them. Add them to it, as in multistep.j2."
        )


class Prompter:
    """For one agent, model and set of examples."""

    def __init__(
        self,
        task: Task,
        agent: Agent,
        render: Render,
        count_tokens: Count,
        examples: Callable[[str], Sequence[Item]],
        *,
        last_step_only: bool = False,
    ) -> None:
        self._last_step_only = last_step_only
        self._task = task
        self._agent = agent
        self._render = render
        self._count_tokens = count_tokens
        self._flags: tuple[str, ...] = ()
        forms = [] if task.is_english else [each for each in agent.templates if each in FORMS]
        self._shots = {form: choose_shots(task, agent, form, examples(form)) for form in forms}
        self._places = {
            (form, shot.item): index
            for form, shots in self._shots.items()
            for index, shot in enumerate(shots[: agent.k])
        }
        self._preambles: dict[tuple[str, int | None], tuple[Preamble, tuple[str, ...]]] = {}
        self._building = asyncio.Lock()
        self._remembered: dict[tuple[str, Item], Prompt] = {}

    async def prompt(
        self, form: str, asked: Shot, printed: str, latest: Expr, rejected: tuple[str, ...]
    ) -> Prompt | None:
        """None where the working, or filler as long, would pass the limit on a reply."""
        item, steps = asked
        is_common = item.expr.size <= 2 and not steps and not rejected
        if is_common and (form, item) in self._remembered:
            return self._remembered[form, item]
        task = self._task.scoped(item.definitions)
        ideal = ideal_reply(task, form, latest, self._agent.chunk)
        if self._last_step_only and steps:  # all the steps in every call would grow as a cube
            printed, steps = steps[-1], ()
            asked = Shot(item)
        variables = await self._variables(form, asked, printed, rejected)
        if ideal is None or variables is None:
            return None
        # An example that is the question itself is replaced by the extra one.
        key = (form, self._places.get((form, item)))
        preamble, stop = self._preambles.get(key) or await self._preamble(*key)
        template = self._agent.templates[form]
        if steps:
            require_steps_shown(self._render, template, variables)
        request = Request(
            role=form,
            preamble=preamble,
            question=self._render(template, "question", variables) or "",
            prefill=self._render(template, "prefill", variables) or "",
            sampling=sampling(self._agent, form, tokens_for(ideal), stop),
            expression=variables["expression"],
            definitions=item.definitions,
            steps=steps,
        )
        prompt = Prompt(request, ideal, self._flags, partial(self._example, form, asked))
        if is_common and len(self._remembered) < _MOST_REMEMBERED:
            self._remembered[form, item] = prompt
        return prompt

    async def _variables(
        self, form: str, shot: Shot, expression: str, rejected: tuple[str, ...] = ()
    ) -> dict[str, Any] | None:
        """What the question and prefill may use. No true value is among it."""
        expr, definitions = shot.item
        task = self._task.scoped(definitions)
        filler = ""
        if self._agent.filler is not None and form == "answer":
            tokens = self._agent.filler_tokens
            if tokens is None:
                if (working := ideal_reply(task, "work", expr)) is None:
                    return None
                tokens = (await self._count(working)).tokens
            filler = await make_filler(self._agent.filler, tokens, expression, self._count)
        return {
            "expression": expression,
            "text": expression,
            "definitions": definitions,
            "steps": shot.steps,
            "rejected": rejected,
            "filler": filler,
        }

    async def _count(self, text: str) -> TokenCount:
        counted = await self._count_tokens(text)
        if not counted.exact:
            self._flags = (PADDING_ESTIMATED,)
        return counted

    async def _preamble(self, form: str, left_out: int | None) -> tuple[Preamble, tuple[str, ...]]:
        async with self._building:
            if (form, left_out) not in self._preambles:
                shots = list(self._shots[form])
                if left_out is not None:
                    shots[left_out : left_out + 1] = shots[self._agent.k :]
                examples = [await self._example(form, shot) for shot in shots[: self._agent.k]]
                has_definitions = any(shot.item.definitions for shot in self._shots[form])
                render = partial(self._render, self._agent.templates[form])
                instruction = render("instruction", {"has_definitions": has_definitions}) or ""
                separator = render("separator", {}) or "\n\n"
                preamble = Preamble(instruction.strip(), tuple(examples), separator)
                self._preambles[form, left_out] = preamble, (render("stop", {}) or separator,)
        return self._preambles[form, left_out]

    async def _example(self, form: str, shot: Shot) -> Example:
        task = self._task.scoped(shot.item.definitions)
        expr = latest_step(task, shot.item.expr, shot.steps)
        ideal = ideal_reply(task, form, expr, self._agent.chunk)
        variables = await self._variables(form, shot, task.show(shot.item.expr))
        if ideal is None or variables is None:
            raise proof_too_long("an example", "Use a smaller --shot-depth.")
        solution = {
            "answer": {},
            "work": {"proof": ideal.split(STEP_SEPARATOR)},
            "step": {"next_step": ideal},
            "split": {"split": ideal},
        }[form]
        value = task.show_value(task.evaluate(expr))
        render = partial(self._render, self._agent.templates[form])
        return Example(
            question=render("question", variables) or "",
            prefill=render("prefill", variables) or "",
            answer=render("answer", {**variables, **solution, "value": value}) or "",  # type: ignore[dict-item]
        )
