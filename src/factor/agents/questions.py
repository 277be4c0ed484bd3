"""Defines the two kinds of question that a strategy can ask: standard, and with its own prompt."""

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
    """One question to a model: how to build its prompt, and how to parse and check the reply."""

    form: str
    takes_votes: bool

    async def prompt(self, prompter: Prompter, rejected: Steps) -> Prompt | None:
        """Build the prompt, or return None if a correct reply would exceed the size limit.

        `rejected` holds earlier tries that the checker rejected.
        """

    def read(self, reply: Reply) -> ParsedReply:
        """Parse a model's reply to this question."""

    def without_a_model(self) -> ParsedReply:
        """Compute the correct reply by code, without calling a model, and return it parsed."""

    def objection(self, reading: ParsedReply) -> str | None:
        """Check a parsed reply, and return what is wrong in it, or None if nothing is found.

        The result may be used only to ask again, as the agent's `retries` setting allows.
        """

    def reasons_first(self, reply: str) -> bool:
        """Return whether a reply shows reasoning steps before it gives its answer."""

    @property
    def checks_true_values(self) -> bool:
        """Return whether replies are checked against the true values.

        If so, `objection` returns the wrong step. Otherwise it returns an error message.
        """


@dataclass(slots=True)
class StandardQuestion:
    """A question that is asked with the agent's template for a standard form of reply."""

    kind: Kind
    form: str
    asked: Posed
    chunk: int
    takes_votes: bool = True

    async def prompt(self, prompter: Prompter, rejected: Steps) -> Prompt | None:
        """Build the prompt, or return None if a correct reply would exceed the size limit."""
        return await prompter.prompt(self.form, self.asked, rejected)

    def read(self, reply: Reply) -> ParsedReply:
        """Parse a model's reply into an answer, a next step, or a split into subproblems.

        If the reply did not finish normally, the result records that failure instead.
        """
        return unfinished(reply) or self.kind.reader.read(self.form, self.asked, reply)

    def without_a_model(self) -> ParsedReply:
        """Compute the correct reply by code, without calling a model, and return it parsed.

        If the question asks for subproblems, the expression is split at its outermost operator.
        """
        if self.form == "split":
            return ParsedReply(
                Reply(""), split=self.kind.splitter.parser_split(self.asked, self.chunk)
            )
        text = self.kind.solver.ideal_for(self.form, self.asked)
        return OVERFLOW if text is None else self.read(Reply(text))

    def objection(self, reading: ParsedReply) -> str | None:
        """Check a parsed reply, and return what is wrong in it, or None if nothing is found.

        Where true values are known, that is the rejected step or answer. Otherwise it is a message
        about the reply's first false equation.
        """
        if not self.checks_true_values:
            return self.kind.checker.false_sum(self.asked.text, reading.reply.text)
        if reading.fault is not None:
            return as_rejected(reading)
        true_answer = partial(self.kind.solver.ideal_for, "answer", self.asked)
        return self.kind.checker.objection(self.form, self.asked, reading, true_answer)

    def reasons_first(self, reply: str) -> bool:
        """Return whether a reply shows reasoning steps before it gives its answer."""
        return self.kind.checker.reasons_first(self.asked, reply)

    @property
    def checks_true_values(self) -> bool:
        """Return whether this kind of problem has true values to check replies against."""
        return self.kind.has_known_parts


@dataclass(slots=True)
class OwnPrompt:
    """A question that is asked with a strategy's own template, through `Context.generate`.

    Any finished reply is accepted. An answer is parsed from it only if `takes_votes` is true.
    """

    kind: Kind
    form: str
    problem: Problem
    template: str
    variables: Mapping[str, Any]
    examples: Sequence[Mapping[str, Any]]
    subquestion: str | None
    takes_votes: bool
    standard: Question | None = None  # if set, its prompt is sent instead
    evidence: str | None = None  # the excerpt of the documents in the prompt; it is stored once

    async def prompt(self, prompter: Prompter, rejected: Steps) -> Prompt | None:
        """Build the prompt, or return None if a correct reply would exceed the size limit.

        `rejected` is ignored.
        """
        if self.standard is not None:
            return await self.standard.prompt(prompter, ())
        if (ideal := self._ideal()) is None:
            return None
        # The cache key includes the whole documents, unless the prompt holds the relevant excerpt.
        is_whole = self.problem.files is not None and self.evidence is None
        bare = self.problem.whole_text if is_whole else self._bare()
        asked = Posed(bare, self._steps(), self.problem.definitions)
        prompt = prompter.own_prompt(
            self.form, self.template, self.variables, self.examples, asked, ideal
        )
        return prompt._replace(evidence=self.evidence)

    def read(self, reply: Reply) -> ParsedReply:
        """Parse a model's reply to a strategy's custom prompt, and extract its answer.

        No answer is extracted if the reply did not finish, or if the prompt asks for something
        else, such as a critique.
        """
        if (failed := unfinished(reply)) or not self.takes_votes:
            return failed or ParsedReply(reply)
        value = self.kind.reader.answer_to_part(self.problem, self.subquestion, reply.text)
        if value is None:
            return ParsedReply(reply)
        return ParsedReply(reply, value, ballot_of(self._bare(), value))

    def without_a_model(self) -> ParsedReply:
        """Compute the correct reply by code, without calling a model, and return it parsed."""
        text = self._ideal()
        return OVERFLOW if text is None else self.read(Reply(text))

    def objection(self, reading: ParsedReply) -> str | None:
        """Return a message about the first false equation in a reply, or None if none is found.

        Only replies to free-text questions are checked, and only if they should give an answer. A
        critique, for example, may well quote a false equation.
        """
        is_working = self.takes_votes  # a critique may well quote a false sum
        return (
            self.kind.checker.false_sum(self.problem.asked, reading.reply.text)
            if is_working
            else None
        )

    def reasons_first(self, reply: str) -> bool:
        """Return False, so that a reply is never flagged for reasoning before it answers.

        A strategy's custom prompt is allowed to ask for reasoning steps.
        """
        return False

    @property
    def checks_true_values(self) -> bool:
        """Return False, since these replies are never retried against the true values."""
        return False

    def _bare(self) -> str:
        """Return the sub-question as a standalone problem if possible, else the whole problem."""
        return self.kind.loader.as_problem(self.problem, self.subquestion) or self.problem.asked

    def _steps(self) -> Steps:
        """Return the template variable `steps` as a tuple of strings."""
        steps = self.variables.get("steps") or ()
        return (steps,) if isinstance(steps, str) else tuple(map(str, steps))

    def _ideal(self) -> str | None:
        """Return a correct reply, or None if it would exceed the size limit on a reply."""
        return self.kind.solver.ideal_for_part(
            self.form, self.problem, self.subquestion, self._steps()
        )
