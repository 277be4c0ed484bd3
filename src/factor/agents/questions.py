"""The three things that a strategy may ask: a formula, a problem in English, or its own prompt."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from factor.agents.examples import Shot
from factor.agents.prompter import Prompt, Prompter
from factor.agents.reading import (
    OVERFLOW,
    Reading,
    as_rejected,
    objection,
    read,
    unfinished,
    unreadable,
)
from factor.agents.text_prompter import TextPrompter
from factor.checking.answers.matching import answers_at_once, ballot_of
from factor.checking.ideal import ideal_for
from factor.checking.pieces import shows_working
from factor.checking.pipeline import read_answer
from factor.checking.replies import (
    answer_in,
    answer_to_part,
    as_problem,
    check_reply,
    shows_working_in_english,
)
from factor.checking.thinking import part_thinking
from factor.records import ERRORS, Problem, Reply
from factor.tasks.families.graphs import StoryTask
from factor.tasks.ideal import ideal_reply
from factor.tasks.splits import parser_split, story_split
from factor.tasks.task import Item, Task
from factor.tasks.tree import Expr

Steps = tuple[str, ...]


class Question(Protocol):
    form: str
    takes_votes: bool

    async def prompt(
        self, formulas: Prompter, texts: TextPrompter, rejected: Steps
    ) -> Prompt | None:
        """None where a right reply would pass the limit on a reply."""

    def read(self, reply: Reply) -> Reading: ...

    def without_a_model(self) -> Reading:
        """For the parser and the oracle."""

    def objection(self, reading: Reading) -> str | None:
        """What the checker rejects in a reply, if anything. Only `retries` may act on this."""

    def is_worked_in(self, reply: str) -> bool:
        """Whether it works before it answers. To explain an answer afterwards is no working."""


@dataclass(slots=True)
class FormulaQuestion:
    task: Task
    form: str
    item: Item
    printed: str  # its expression; empty if that is large, and only the parser is asked
    steps: Steps
    latest: Expr  # where those steps have got to
    chunk: int
    takes_votes: bool = True

    async def prompt(
        self, formulas: Prompter, texts: TextPrompter, rejected: Steps
    ) -> Prompt | None:
        shot = Shot(self.item, self.steps)
        return await formulas.prompt(self.form, shot, self.printed, self.latest, rejected)

    def read(self, reply: Reply) -> Reading:
        return read(self.task, self.form, self.item.expr, self.latest, reply)

    def without_a_model(self) -> Reading:
        task, expr = self.task, self.item.expr
        if self.form == "split":
            return Reading(Reply(""), split=parser_split(task, expr, self.chunk))
        text = ideal_reply(task, self.form, self.latest)
        return OVERFLOW if text is None else self.read(Reply(text))

    def objection(self, reading: Reading) -> str | None:
        return objection(self.task, self.form, self.item.expr, self.latest, reading)

    def is_worked_in(self, reply: str) -> bool:
        task, expr = self.task, self.item.expr
        if expr.size < 2 or not shows_working(task, expr, reply):
            return False
        opening = _opening(reply)
        answer = None if shows_working(task, expr, opening) else read_answer(task, opening)
        return answer is None or answer != read_answer(task, reply, expr)


@dataclass(slots=True)
class EnglishQuestion:
    task: Task
    form: str
    text: str
    steps: Steps
    takes_votes: bool = True

    async def prompt(
        self, formulas: Prompter, texts: TextPrompter, rejected: Steps
    ) -> Prompt | None:
        return await texts.prompt(self.form, self.text, self.steps, rejected)

    def read(self, reply: Reply) -> Reading:
        if failed := unfinished(reply):
            return failed
        if self.form == "step":
            text = " ".join(part_thinking(reply.text).visible.split()) or None
        else:
            text = answer_in(self.task, self.text, reply.text)
        return (
            unreadable(reply, self.form) if text is None else _with_ballot(reply, text, self.text)
        )

    def without_a_model(self) -> Reading:
        if self.form == "split" and isinstance(self.task, StoryTask):
            return Reading(Reply(""), split=story_split(self.task, self.task.read_story(self.text)))
        return self.read(Reply(ideal_for(self.task, self.form, self.text, self.steps) or ""))

    def objection(self, reading: Reading) -> str | None:
        if reading.fault is not None:
            return as_rejected(reading)
        visible = part_thinking(reading.reply.text).visible
        steps = check_reply(self.task, self.text, visible, given=self.steps).working.steps
        wrong = next((each.text for each in steps if each.verdict in ERRORS and each.span), None)
        if self.form == "step" or (wrong and self.form == "work"):
            return wrong
        is_right = reading.text == ideal_for(self.task, "answer", self.text, self.steps)
        return None if is_right else reading.text

    def is_worked_in(self, reply: str) -> bool:
        is_one_step = (
            isinstance(self.task, StoryTask) and self.task.read_story(self.text).expr.depth < 2
        )
        task, text, opening = self.task, self.text, _opening(reply)
        if is_one_step or not shows_working_in_english(task, text, reply):
            return False
        if not task.has_tree:
            return not answers_at_once(text, part_thinking(reply).visible, opening)
        answer = None if "=" in opening else answer_in(task, text, opening)
        return answer is None or answer != answer_in(task, text, reply)


@dataclass(slots=True)
class OwnPrompt:
    """Any reply that is finished will do. Its answer is read, if it is to have one."""

    task: Task
    form: str
    problem: Problem
    template: str
    variables: Mapping[str, Any]
    examples: Sequence[Mapping[str, Any]]
    subquestion: str | None
    takes_votes: bool
    standard: Question | None = None  # the prompt is the one that this would send

    async def prompt(
        self, formulas: Prompter, texts: TextPrompter, rejected: Steps
    ) -> Prompt | None:
        if self.standard is not None:
            return await self.standard.prompt(formulas, texts, ())
        if (ideal := self._ideal()) is None:
            return None
        bare = (self._bare(), self.problem.definitions, self._steps())
        return texts.own_prompt(
            self.form, self.template, self.variables, self.examples, bare, ideal
        )

    def read(self, reply: Reply) -> Reading:
        if (failed := unfinished(reply)) or not self.takes_votes:
            return failed or Reading(reply)
        value = answer_to_part(self.task, self.problem, self.subquestion, reply.text)
        return Reading(reply) if value is None else _with_ballot(reply, value, self._bare())

    def without_a_model(self) -> Reading:
        text = self._ideal()
        return OVERFLOW if text is None else self.read(Reply(text))

    def objection(self, reading: Reading) -> str | None:
        return None

    def is_worked_in(self, reply: str) -> bool:
        return False

    def _bare(self) -> str:
        return as_problem(self.task, self.problem, self.subquestion) or self.problem.asked

    def _steps(self) -> Steps:
        steps = self.variables.get("steps") or ()
        return (steps,) if isinstance(steps, str) else tuple(map(str, steps))

    def _ideal(self) -> str | None:
        is_part = self.subquestion is not None and self.subquestion not in self.problem.asked
        if self.form == "subquestions" and is_part and not self.task.has_tree:
            return "None."
        return ideal_for(self.task, self.form, self._bare(), self._steps())


def _opening(reply: str) -> str:
    visible = part_thinking(reply).visible.strip()[:200]
    return re.split(r"\n|\. |,? (?:because|since)\b| \(", visible)[0]


def _with_ballot(reply: Reply, text: str, question: str) -> Reading:
    return Reading(reply, text, ballot_of(question, text))
