"""The two things that a strategy may ask: a question in a standard form, or its own prompt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from factor.agents.prompter import Prompt, Prompter
from factor.checking.answers.matching import ballot_of
from factor.checking.parsed_replies import OVERFLOW, ParsedReply, as_rejected, unfinished
from factor.kinds import Kind
from factor.kinds.interfaces import Posed
from factor.records import Problem, Reply

Steps = tuple[str, ...]


class Question(Protocol):
    form: str
    takes_votes: bool

    async def prompt(self, prompter: Prompter, rejected: Steps) -> Prompt | None:
        """None where a right reply would pass the limit on a reply."""

    def read(self, reply: Reply) -> ParsedReply: ...

    def without_a_model(self) -> ParsedReply:
        """For the parser and the oracle."""

    def objection(self, reading: ParsedReply) -> str | None:
        """What the checker rejects in a reply, if anything. Only `retries` may act on this."""

    def reasons_first(self, reply: str) -> bool:
        """Return whether a reply works before it answers."""

    @property
    def is_held_to_the_truth(self) -> bool:
        """Whether an objection is a step that the true values refute. Else it is a message."""


@dataclass(slots=True)
class StandardQuestion:
    kind: Kind
    form: str
    asked: Posed
    chunk: int
    takes_votes: bool = True

    async def prompt(self, prompter: Prompter, rejected: Steps) -> Prompt | None:
        return await prompter.prompt(self.form, self.asked, rejected)

    def read(self, reply: Reply) -> ParsedReply:
        return unfinished(reply) or self.kind.reader.read(self.form, self.asked, reply)

    def without_a_model(self) -> ParsedReply:
        if self.form == "split":
            return ParsedReply(
                Reply(""), split=self.kind.splitter.parser_split(self.asked, self.chunk)
            )
        text = self.kind.solver.ideal_for(self.form, self.asked)
        return OVERFLOW if text is None else self.read(Reply(text))

    def objection(self, reading: ParsedReply) -> str | None:
        if not self.is_held_to_the_truth:
            return self.kind.checker.false_sum(self.asked.text, reading.reply.text)
        if reading.fault is not None:
            return as_rejected(reading)
        true_answer = partial(self.kind.solver.ideal_for, "answer", self.asked)
        return self.kind.checker.objection(self.form, self.asked, reading, true_answer)

    def reasons_first(self, reply: str) -> bool:
        return self.kind.checker.reasons_first(self.asked, reply)

    @property
    def is_held_to_the_truth(self) -> bool:
        return self.kind.has_known_parts


@dataclass(slots=True)
class OwnPrompt:
    """Any reply that is finished will do. Its answer is read, if it is to have one."""

    kind: Kind
    form: str
    problem: Problem
    template: str
    variables: Mapping[str, Any]
    examples: Sequence[Mapping[str, Any]]
    subquestion: str | None
    takes_votes: bool
    standard: Question | None = None  # the prompt is the one that this would send
    evidence: str | None = None  # the part of the documents that it shows, which is stored once

    async def prompt(self, prompter: Prompter, rejected: Steps) -> Prompt | None:
        if self.standard is not None:
            return await self.standard.prompt(prompter, ())
        if (ideal := self._ideal()) is None:
            return None
        # A cache key holds all of the problem, unless the prompt holds all that matters of it.
        is_whole = self.problem.files is not None and self.evidence is None
        bare = self.problem.whole_text if is_whole else self._bare()
        asked = Posed(bare, self._steps(), self.problem.definitions)
        prompt = prompter.own_prompt(
            self.form, self.template, self.variables, self.examples, asked, ideal
        )
        return prompt._replace(evidence=self.evidence)

    def read(self, reply: Reply) -> ParsedReply:
        if (failed := unfinished(reply)) or not self.takes_votes:
            return failed or ParsedReply(reply)
        value = self.kind.reader.answer_to_part(self.problem, self.subquestion, reply.text)
        if value is None:
            return ParsedReply(reply)
        return ParsedReply(reply, value, ballot_of(self._bare(), value))

    def without_a_model(self) -> ParsedReply:
        text = self._ideal()
        return OVERFLOW if text is None else self.read(Reply(text))

    def objection(self, reading: ParsedReply) -> str | None:
        is_working = self.takes_votes  # a critique may well quote a false sum
        return (
            self.kind.checker.false_sum(self.problem.asked, reading.reply.text)
            if is_working
            else None
        )

    def reasons_first(self, reply: str) -> bool:
        return False

    @property
    def is_held_to_the_truth(self) -> bool:
        return False

    def _bare(self) -> str:
        return self.kind.loader.as_problem(self.problem, self.subquestion) or self.problem.asked

    def _steps(self) -> Steps:
        steps = self.variables.get("steps") or ()
        return (steps,) if isinstance(steps, str) else tuple(map(str, steps))

    def _ideal(self) -> str | None:
        return self.kind.solver.ideal_for_part(
            self.form, self.problem, self.subquestion, self._steps()
        )
