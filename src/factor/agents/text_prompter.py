"""Builds requests for problems in English, and from a strategy's own templates."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from factor.agents.filler import Count, make_filler
from factor.agents.prompter import Prompt, Render, require_steps_shown, sampling, tokens_for
from factor.agents.worked_examples import WorkedExamples
from factor.checking.ideal import ideal_for
from factor.errors import FactorError
from factor.records import PADDING_ESTIMATED, Agent, Example, Preamble, Request, TokenCount
from factor.tasks.families.graphs import StoryTask
from factor.tasks.solved import Solved, solved_story
from factor.tasks.task import Task

Variables = Mapping[str, Any]
Bare = tuple[str, tuple[str, ...], tuple[str, ...]]  # as in `Request`

_FREE_TOKENS = 512  # the least cap on a reply whose length nobody knows
_FILLER_TOKENS = 100  # for a question: about as long as a solution to a school word problem
_MOST_REMEMBERED = 256


class TextPrompter:
    """For one agent, model and set of examples."""

    def __init__(
        self, task: Task, agent: Agent, render: Render, count: Count, examples: WorkedExamples
    ) -> None:
        self._task = task
        self._agent = agent
        self._render = render
        self._count_tokens = count
        self._examples = examples
        self._flags: tuple[str, ...] = ()
        self._shots: dict[tuple[str, str], Example] = {}
        self._preambles: dict[Preamble, Preamble] = {}

    async def prompt(
        self, form: str, text: str, steps: tuple[str, ...], rejected: tuple[str, ...]
    ) -> Prompt:
        if form == "split":
            raise FactorError(
                f"{self._agent.name} asks a model to mark the parts of an expression, but in "
                f"{self._task.name} it sees none. Give `split` to the parser, or use `factored`."
            )
        template = self._agent.templates[form]
        ideal = ideal_for(self._task, form, text, steps) or ""
        solved = self._examples.beside(text, "answer" if form == "answer" else "steps")
        examples = [await self._shot(form, each, turn) for turn, each in enumerate(solved)]
        variables = await self._variables(form, text, steps, rejected)
        tokens = tokens_for(ideal)
        if not self._task.has_tree:
            tokens = 32 if form == "answer" else _FREE_TOKENS
        elif form != "answer":  # a model may well retell the story as it goes
            tokens += len(text) // 2 // 16 * 16 if form == "work" else 32
        request = self._request(form, template, variables, examples, (text, (), steps), tokens)
        return Prompt(request, ideal, self._flags, partial(self._solved, form, text, len(steps)))

    async def _solved(self, form: str, text: str, done: int) -> Example:
        assert isinstance(self._task, StoryTask), "a question has no known solution"
        return await self._worked(form, solved_story(self._task, self._task.read_story(text)), done)

    def own_prompt(
        self,
        form: str,
        template: str,
        variables: Variables,
        examples: Sequence[Variables],
        bare: Bare,
        ideal: str,
    ) -> Prompt:
        shots = [self._example(template, {**variables, **each}) for each in examples]
        tokens = max(_FREE_TOKENS, tokens_for(ideal))
        return Prompt(self._request(form, template, variables, shots, bare, tokens), ideal, ())

    def _request(
        self,
        form: str,
        template: str,
        variables: Variables,
        examples: Sequence[Example],
        bare: Bare,
        tokens: int,
    ) -> Request:
        def render(block: str) -> str:
            return self._render(template, block, {"has_definitions": False, **variables}) or ""

        if variables.get("steps"):
            require_steps_shown(self._render, template, variables)
        separator = render("separator") or "\n\n"
        stop = render("stop") or (separator if examples else "")
        preamble = Preamble(render("instruction").strip(), tuple(examples), separator)
        if len(self._preambles) < _MOST_REMEMBERED:  # so that each is hashed once
            preamble = self._preambles.setdefault(preamble, preamble)
        # A strategy's own call may well be meant to reason, whatever its role is called.
        kind = form if template == self._agent.templates.get(form) else "work"
        settings = sampling(self._agent, kind, tokens, (stop,) if stop else ())
        return Request(form, preamble, render("question"), render("prefill"), settings, *bare)

    async def _shot(self, form: str, solved: Solved, turn: int) -> Example:
        """An example of one step comes from one place further in than the one before."""
        done = turn % len(solved.steps) if form == "step" else 0
        key = (f"{form} {done}", solved.text)
        if key not in self._shots:
            self._shots[key] = await self._worked(form, solved, done)
        return self._shots[key]

    async def _worked(self, form: str, solved: Solved, done: int) -> Example:
        variables = await self._variables(form, solved.text, solved.steps[:done], ())
        variables |= {"value": solved.answer, "proof": solved.steps}
        variables["next_step"] = "".join(solved.steps[done : done + 1])
        return self._example(self._agent.templates[form], variables)

    def _example(self, template: str, variables: Variables) -> Example:
        blocks = ("question", "prefill", "answer")
        question, prefill, answer = (self._render(template, each, variables) for each in blocks)
        if answer is None:
            raise FactorError(
                f"The strategy passes `examples` to the template {template}, which has no answer "
                "block to show them with. Add one, as in subanswer.j2."
            )
        return Example(question or "", prefill or "", answer)

    async def _variables(
        self, form: str, text: str, steps: tuple[str, ...], rejected: tuple[str, ...]
    ) -> dict[str, Any]:
        """`expression` is the text too, so that no template can show a story's hidden tree."""
        filler = ""
        if self._agent.filler is not None and form == "answer":
            tokens = self._agent.filler_tokens
            if tokens is None and self._task.has_tree:
                tokens = (await self._count(ideal_for(self._task, "work", text) or "")).tokens
            tokens = _FILLER_TOKENS if tokens is None else tokens
            filler = await make_filler(self._agent.filler, tokens, text, self._count)
        shown = {"text": text, "expression": text, "definitions": ()}
        return shown | {"steps": steps, "rejected": rejected, "filler": filler}

    async def _count(self, text: str) -> TokenCount:
        counted = await self._count_tokens(text)
        if not counted.exact:
            self._flags = (PADDING_ESTIMATED,)
        return counted
