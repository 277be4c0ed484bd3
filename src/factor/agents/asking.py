"""Asks a model one question, with the voting and retries that the agent's settings call for."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from factor.agents.bounds import most_votes
from factor.agents.prompter import Prompt, Prompter
from factor.agents.questions import Question
from factor.checking.parsed_replies import OVERFLOW, ParsedReply
from factor.checking.thinking import thinking_flags
from factor.errors import FactorError, ServiceError
from factor.records import (
    ASSISTED,
    FILLER_PLACES,
    OVER_BUDGET,
    STEPS_IN_USER_TURN,
    WORKING_SHOWN,
    Agent,
    Call,
    Node,
    Outcome,
    Request,
    TokenCount,
    Usage,
)
from factor.records.calls import place_of_prefill

_TOKENS_OF_AN_EMPTY_THOUGHT = 8  # the thinking tags and line breaks


class Stop(Exception):
    """Raise this to end an attempt without an answer. The run continues."""

    def __init__(self, outcome: Outcome, reason: str) -> None:
        super().__init__(reason)
        self.outcome = outcome
        self.reason = reason


class Send(Protocol):
    """A function that sends a prompt to a model."""

    def __call__(self, prompt: Prompt, sample: tuple[Hashable, ...]) -> Awaitable[Call]:
        """Send a prompt, and return the completed call.

        `sample` distinguishes this call from identical ones, so that a stochastic model gives each
        its own reply.
        """


class RoleModel(NamedTuple):
    """The model that plays a role."""

    label: str
    prompter: Prompter
    send: Send
    count_tokens: Callable[[str], Awaitable[TokenCount]]
    context: Callable[[], Awaitable[int | None]]  # the context length in tokens, if it is known


@dataclass(slots=True)
class Asker:
    """Asks the questions of one attempt, and totals their token usage, cost and flags."""

    agent: Agent
    model_of: Callable[[str], RoleModel | str]  # maps a role to its model, PARSER or ORACLE
    usage: Usage = field(default_factory=Usage)
    flags: set[str] = field(default_factory=set)
    messages: list[str] = field(default_factory=list)  # from the user's check, on earlier tries
    is_probed: bool = False  # the attempt continues from working that `probe` gave it
    first_prompt: Prompt | None = None

    def source_of(self, role: str) -> str:
        """Return the name of whatever answers calls of the kind `role`, such as "split".

        It is a model's label, or PARSER or ORACLE if code gives the correct reply instead of a
        model.
        """
        role_model = self.model_of(role)
        return role_model if isinstance(role_model, str) else role_model.label

    async def answer(self, node: Node, question: Question, path: str) -> ParsedReply:
        """Ask a question, record the result in the trace node, and return the parsed reply.

        `path` identifies the node's place in the call tree, so that equal questions are sampled
        separately. Raise Stop if the call fails or the reply is unusable.
        """
        role_model = self.model_of(node.role)
        node.worked = question.form == "work"
        try:
            if isinstance(role_model, str):
                reading = question.without_a_model()
            else:
                reading = await self._with_retries(role_model, node, question, path)
        except ServiceError as error:
            node.finish, node.failure = None, str(error)
            raise Stop("error", str(error)) from None
        node.reply, node.finish = reading.reply.text, reading.reply.finish
        node.thinking = reading.reply.thinking
        if reading.fault is not None:
            node.failure = reading.fault[1]
            raise Stop(*reading.fault)
        if reading.split is not None:
            node.frame = reading.split.frame
        else:
            node.value = reading.text
        return reading

    async def _with_retries(
        self, role_model: RoleModel, node: Node, question: Question, path: str
    ) -> ParsedReply:
        """Ask a question, and ask again while the checker rejects the reply and retries remain.

        Return the last parsed reply. Each rejection is added to `node.rejected`.
        """
        while True:
            steps = node.rejected if question.checks_true_values else ()
            if (prompt := await question.prompt(role_model.prompter, steps)) is None:
                return OVERFLOW
            prompt = _with_messages(prompt, (*self.messages, *node.rejected[len(steps) :]))
            if self.agent.retries and question.checks_true_values:
                self.flags.add(ASSISTED)
            if node.template is not None:
                node.text = prompt.request.question + prompt.request.prefill
                if prompt.evidence:  # the stored call already holds the evidence
                    node.text = node.text.replace(prompt.evidence, "[the evidence]", 1)
            self.flags.update(prompt.flags)
            self.first_prompt = self.first_prompt or prompt
            retry = len(node.rejected)

            async def sample(vote: int, prompt: Prompt = prompt, retry: int = retry) -> ParsedReply:
                """Make one model call, record its usage and flags, and return the parsed reply."""
                call = await role_model.send(prompt, (path, retry, vote))
                self._account(call, question, prompt.request)
                return question.read(call.reply)._replace(key=call.key)

            if self.agent.votes and question.takes_votes:
                reading = await self._vote(node, sample)
            else:
                reading = await sample(0)
                node.calls += (reading.key,)
            if retry == self.agent.retries or reading.reply.finish == "overflow":
                return reading
            if (wrong := question.objection(reading)) is None:
                return reading
            node.rejected += (wrong,)

    async def _vote(
        self, node: Node, sample: Callable[[int], Awaitable[ParsedReply]]
    ) -> ParsedReply:
        """Sample replies until one answer leads by `agent.votes` votes, and return its reply.

        Replies that cannot be parsed cast no vote. If no answer has that lead within the limit on
        samples, the leading reply is returned with a fault.
        """
        margin = self.agent.votes
        most = most_votes(self.agent)
        readings: list[ParsedReply] = []
        lead = 0
        while lead < margin and len(readings) + margin - lead <= most:
            # Fewer samples could not decide the vote, so drawing these at once wastes none.
            wave = range(len(readings), len(readings) + margin - lead)
            results = await asyncio.gather(*map(sample, wave), return_exceptions=True)
            arrived = [each for each in results if isinstance(each, ParsedReply)]
            node.calls += tuple(each.key for each in arrived)
            for each in results:
                if isinstance(each, BaseException):
                    raise each
            readings += arrived
            if readings[-1].reply.finish == "overflow":
                return readings[-1]
            cast = [each for each in readings if not each.fault and each.ballot is not None]
            ranks = Counter(each.ballot for each in cast).most_common(2)
            first, second, *_ = [votes for _, votes in ranks] + [0, 0]
            lead = first - second
        if not ranks:
            return readings[0]
        leader = next(each for each in cast if each.ballot == ranks[0][0])
        if lead < margin:
            reason = f"the votes could not reach a margin of {margin} within {most} samples"
            return ParsedReply(leader.reply, fault=("unparsed", reason))
        return leader

    def charge(self, call: Call) -> None:
        """Add a call's tokens and cost to the attempt's usage, if the call was made."""
        reply = call.reply
        if call.made:
            self.usage.add(
                Usage(1, reply.tokens_in, reply.tokens_out, reply.tokens_thinking, reply.cost)
            )

    def _account(self, call: Call, question: Question, request: Request) -> None:
        """Add a call's tokens and cost to the attempt, and set warning flags about its reply.

        One such flag says that the model thought for longer than its budget. Raise FactorError if
        the agent must put filler tokens at the start of the reply, and the model allows no prefill.
        """
        reply, agent = call.reply, self.agent
        self.charge(call)
        self.flags.update(reply.flags, thinking_flags(reply))
        if question.form == "answer" and question.reasons_first(reply.text):
            self.flags.add(WORKING_SHOWN)
        budget = agent.thinking_budget
        if budget is not None and reply.tokens_thinking > _over(budget):
            self.flags.add(OVER_BUDGET)
        if not call.made or reply.finish == "overflow":
            return
        if self.is_probed and place_of_prefill(request, reply.layout) == "user":
            self.flags.add(STEPS_IN_USER_TURN)
        if agent.filler and question.form == "answer":
            place = place_of_prefill(request, reply.layout)
            if place and agent.filler_in not in (None, place):
                raise FactorError(
                    f"{agent.name} wants its filler in the reply, but the model lets no reply be "
                    "begun for it (it takes no prefill). Set filler_in=user."
                )
            self.flags.update([FILLER_PLACES[place]] if place else ())


def _over(budget: int) -> float:
    """Return the number of thinking tokens above which a reply counts as over `budget`.

    There is some tolerance, because services stop a little after a budget, and some token counts
    are estimates.
    """
    return 1.5 * budget + 64 if budget else _TOKENS_OF_AN_EMPTY_THOUGHT


def _with_messages(prompt: Prompt, messages: tuple[str, ...]) -> Prompt:
    """Return the prompt with messages about earlier failed checks put before its question.

    They go before the question so that no template needs a place for them.
    """
    if not messages:
        return prompt
    notes = "".join(f"An earlier try failed a check: {each.rstrip('.')}.\n" for each in messages)
    return prompt._replace(
        request=replace(prompt.request, question=notes + prompt.request.question)
    )
