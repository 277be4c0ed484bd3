"""Builds model requests from an agent's templates and few-shot examples."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from factor.agents.examples import Examples
from factor.agents.filler import Count, make_filler
from factor.errors import FactorError
from factor.kinds import kind_of
from factor.kinds.interfaces import Posed
from factor.kinds.interfaces.poser import FREE_TOKENS, Shot, tokens_for
from factor.records import (
    PADDING_ESTIMATED,
    Agent,
    Example,
    Preamble,
    Request,
    Sampling,
    TokenCount,
)
from factor.tasks.proof import proof_too_long
from factor.tasks.task import Task

Variables = Mapping[str, Any]
Render = Callable[[str, str, Variables], str | None]  # template, block, variables

_MOST_REMEMBERED = 4096
_LONGEST_REMEMBERED = 24  # characters; questions this short recur, so their prompts are cached


class Prompt(NamedTuple):
    """A request to a model, with related data that is not sent."""

    request: Request
    ideal: str  # a correct reply, never sent; it sets the token cap and a dry run's estimate
    flags: tuple[str, ...]
    # Renders this question as a few-shot example, with the template's own answer block.
    as_example: Callable[[], Awaitable[Example]] | None = None
    documents: tuple[str, ...] = ()  # the long texts of the problem
    evidence: str | None = None  # the excerpt of the documents that the prompt shows


class _Frame(NamedTuple):
    """The instruction and few-shot examples before a question, and the reply's stop sequence."""

    preamble: Preamble
    stop: str


def sampling_of(
    agent: Agent, answer_tokens: int = 16, stop: tuple[str, ...] = (), is_direct: bool = False
) -> Sampling:
    """Return the sampling parameters for one of the agent's requests.

    `answer_tokens` is the token budget for a correct reply. `is_direct` means that only the answer
    is asked for, which turns thinking off unless the agent has its own setting for thinking.
    """
    thinking = agent.thinking if agent.thinking_budget is None else agent.asks_for_thinking
    return Sampling(
        agent.temperature,
        agent.top_p,
        agent.presence_penalty,
        agent.max_tokens,
        answer_tokens,
        stop,
        thinking=False if is_direct and thinking is None else thinking,
        thinking_budget=agent.thinking_budget,
    )


class Prompter:
    """Builds the prompts for one agent, one model and one set of few-shot examples.

    A prompt's `form` is the kind of reply that it asks for, such as "answer", "work", "step" or
    "split". With `last_step_only`, a prompt shows only the latest step of the working so far.
    """

    def __init__(
        self,
        task: Task,
        agent: Agent,
        render: Render,
        count_tokens: Count,
        examples: Examples,
        *,
        last_step_only: bool = False,
    ) -> None:
        self._task = task
        self._agent = agent
        self._render = render
        self._count_tokens = count_tokens
        self._examples = examples
        self._last_step_only = last_step_only
        self._flags: tuple[str, ...] = ()
        self._shown: dict[str, set[Hashable]] = {}  # the identities of each form's examples
        self._frames: dict[tuple[str, Hashable], _Frame] = {}
        self._building = asyncio.Lock()
        self._remembered: dict[Hashable, Prompt] = {}
        self._preambles: dict[Preamble, Preamble] = {}

    async def prompt(self, form: str, asked: Posed, rejected: tuple[str, ...]) -> Prompt | None:
        """Build the few-shot prompt for the question `asked`, from the agent's template.

        `form` is the kind of reply wanted, such as "answer" or "step", and selects the template.
        `rejected` holds earlier replies that the checker rejected. Return None if a correct
        solution, or filler of the same length, would exceed the size limit on a reply.
        """
        is_common = len(asked.text) <= _LONGEST_REMEMBERED and not asked.steps and not rejected
        key = (form, asked.text, asked.definitions)
        if is_common and key in self._remembered:
            return self._remembered[key]
        kind = kind_of(self._task, asked.definitions)
        ideal = kind.solver.ideal_for(form, asked, self._agent.chunk)
        # With every step in every call, the total length of the prompts would grow cubically.
        if self._last_step_only and asked.steps:
            asked = asked._replace(text=asked.steps[-1], steps=())
        variables = await self._variables(form, asked, rejected)
        if ideal is None or variables is None:
            return None
        frame = await self._standard_frame(form, kind.poser.identity(asked))
        tokens = kind.poser.answer_tokens(form, asked, ideal)
        request = self._request(form, self._agent.templates[form], variables, frame, asked, tokens)
        prompt = Prompt(request, ideal, self._flags, partial(self._shot, form, Shot(asked)))
        if is_common and len(self._remembered) < _MOST_REMEMBERED:
            self._remembered[key] = prompt
        return prompt

    def own_prompt(
        self,
        form: str,
        template: str,
        variables: Variables,
        examples: Sequence[Variables],
        asked: Posed,
        ideal: str,
    ) -> Prompt:
        """Build a prompt from a strategy's own template, variables and few-shot examples.

        `ideal` is a correct reply, which sets the token budget.
        """
        shots = [self._example(template, {**variables, **example}) for example in examples]
        frame = self._frame(template, {"has_definitions": False, **variables}, shots)
        if shots and not frame.stop:
            frame = frame._replace(stop=frame.preamble.separator)
        tokens = max(FREE_TOKENS, tokens_for(ideal))
        return Prompt(self._request(form, template, variables, frame, asked, tokens), ideal, ())

    def _request(
        self,
        form: str,
        template: str,
        variables: Variables,
        frame: _Frame,
        asked: Posed,
        tokens: int,
    ) -> Request:
        """Render the question and prefill, and return the full request with its sampling.

        `tokens` is the token budget for a correct reply.
        """
        agent, variables = self._agent, {"has_definitions": False, **variables}
        if variables.get("steps"):
            self._require_steps_shown(template, variables)
        # A strategy's own call may well be meant to reason, whatever its role is called.
        is_direct = form == "answer" and template == agent.templates.get(form)
        sampling = sampling_of(agent, tokens, (frame.stop,) if frame.stop else (), is_direct)
        if is_brief := sampling.thinking is None and form in agent.traits.brief_templates:
            sampling = replace(sampling, thinking=False)
        question, prefill = self._question_and_prefill(template, variables)
        return Request(
            role=form,
            preamble=frame.preamble,
            question=question,
            prefill=prefill,
            sampling=sampling,
            expression=asked.text,
            definitions=asked.definitions,
            steps=asked.steps,
            is_led=is_direct and agent.thinking_budget is not None,
            is_brief=is_brief,
        )

    def _question_and_prefill(self, template: str, variables: Variables) -> tuple[str, str]:
        """Render a template's question and prefill.

        If the agent puts its filler in the user turn, the prefill is appended to the question, and
        the returned prefill is empty.
        """
        question = self._render(template, "question", variables) or ""
        prefill = self._render(template, "prefill", variables) or ""
        return (question + prefill, "") if self._agent.filler_in == "user" else (question, prefill)

    def answer_text(self, value: str) -> str:
        """Return a value formatted as the few-shot examples format their answers."""
        variables = {"value": value, "proof": [value], "next_step": value, "has_definitions": False}
        return self._render(self._agent.templates["answer"], "answer", variables) or value

    def _frame(self, template: str, variables: Variables, examples: Sequence[Example]) -> _Frame:
        """Render a template's instruction, separator and stop sequence, and add the examples."""
        instruction, separator, stop = (
            self._render(template, block, variables) or ""
            for block in ("instruction", "separator", "stop")
        )
        preamble = Preamble(instruction.strip(), tuple(examples), separator or "\n\n")
        if len(self._preambles) < _MOST_REMEMBERED // 16:  # so that each is hashed once
            preamble = self._preambles.setdefault(preamble, preamble)
        return _Frame(preamble, stop)

    async def _standard_frame(self, form: str, identity: Hashable) -> _Frame:
        """Return the fixed parts of a prompt: instruction, few-shot examples and stop sequence.

        They are cached for each `form`, the kind of reply wanted. `identity` identifies the
        question to be asked, which is never among the examples.
        """
        if form not in self._shown:
            shots = self._examples.shots(form)[: self._agent.k]
            self._shown[form] = {kind_of(self._task).poser.identity(shot.asked) for shot in shots}
        key = (form, identity if identity in self._shown[form] else None)
        if key not in self._frames:
            async with self._building:
                self._frames[key] = self._frames.get(key) or await self._build_frame(*key)
        return self._frames[key]

    async def _build_frame(self, form: str, without: Hashable) -> _Frame:
        """Render the fixed parts of a prompt: instruction, few-shot examples and stop sequence.

        `form` is the kind of reply wanted, such as "answer". `without` is the identity of a
        question to leave out of the examples, or None.
        """
        shots = self._examples.shots(form, without)
        examples = [await self._shot(form, shot) for shot in shots[: self._agent.k]]
        variables = {"has_definitions": any(shot.asked.definitions for shot in shots)}
        preamble, stop = self._frame(self._agent.templates[form], variables, examples)
        default = kind_of(self._task).poser.default_stop(
            preamble.separator, has_examples=bool(examples)
        )
        return _Frame(preamble, stop or default)

    async def _shot(self, form: str, shot: Shot) -> Example:
        """Render one few-shot example, with its correct reply of the kind `form`, like "step"."""
        if (variables := await self._variables(form, shot.asked)) is None:
            raise proof_too_long("an example", "Use a smaller --shot-depth.")
        kind = kind_of(self._task, shot.asked.definitions)
        variables |= kind.poser.solution(form, shot, self._agent.chunk)
        return self._example(self._agent.templates[form], variables)

    def _example(self, template: str, variables: Variables) -> Example:
        """Render the question, prefill and answer blocks of a template as a few-shot example."""
        if (answer := self._render(template, "answer", variables)) is None:
            raise FactorError(
                f"The strategy passes `examples` to the template {template}, which has no answer "
                "block to show them with. Add one, as in subanswer.j2."
            )
        return Example(*self._question_and_prefill(template, variables), answer)

    async def _variables(
        self, form: str, asked: Posed, rejected: tuple[str, ...] = ()
    ) -> dict[str, Any] | None:
        """Return the variables for rendering a question's prompt template, such as its text.

        They never reveal the correct answer, or the expression behind a word problem. Return None
        if the filler (meaningless padding tokens) would exceed the size limit on a reply.
        """
        filler = ""
        if self._agent.filler is not None and form == "answer":
            if (tokens := await self._filler_tokens(asked)) is None:
                return None
            filler = await make_filler(self._agent.filler, tokens, asked.text, self._count)
        return {
            "expression": asked.text,
            "text": asked.text,
            "definitions": asked.definitions,
            "steps": asked.steps,
            "rejected": rejected,
            "filler": filler,
        }

    async def _filler_tokens(self, asked: Posed) -> int | None:
        """Return how many filler tokens (meaningless padding) to put before the answer.

        This is a fixed number if one is set, or else the length of a correct step-by-step solution.
        Return None if that solution would exceed the size limit on a reply.
        """
        kind = kind_of(self._task, asked.definitions)
        for fixed in (self._agent.filler_tokens, kind.filler_tokens):
            if fixed is not None:
                return fixed
        working = kind.solver.ideal_for("work", asked._replace(steps=(), latest=asked.part))
        return None if working is None else (await self._count(working)).tokens

    async def _count(self, text: str) -> TokenCount:
        """Count the tokens in a text. If that is only an estimate, flag later prompts as such."""
        counted = await self._count_tokens(text)
        if not counted.exact:
            self._flags = (PADDING_ESTIMATED,)
        return counted

    def _require_steps_shown(self, template: str, variables: Variables) -> None:
        """Raise FactorError if the template renders the same with and without `steps`."""
        without = {**variables, "steps": ()}
        for block in ("question", "prefill", "instruction"):
            if self._render(template, block, variables) != self._render(template, block, without):
                return
        raise FactorError(
            f"The strategy passes `steps` to the template {template}, which never shows them, so "
            "the model would not see them. Add them to it, as in multistep.j2."
        )
