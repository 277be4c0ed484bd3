"""One question, with the votes and retries that its agent wraps round it."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from factor.agents.prompter import Prompt, Prompter
from factor.agents.reading import Reading, objection, read
from factor.checking.pieces import shows_working
from factor.checking.thinking import thinking_flags
from factor.errors import ServiceError
from factor.records import (
    WORKING_SHOWN,
    Agent,
    Call,
    Form,
    Node,
    Outcome,
    Reply,
    Role,
    Usage,
)
from factor.tasks.ideal import ideal_reply, latest_step
from factor.tasks.splits import parser_split
from factor.tasks.task import Item, Task
from factor.tasks.tree import Expr

_TOO_LONG = "the reference working would pass the limit of 1 MB on a reply"


class Stop(Exception):
    """The attempt ends here, without an answer. The run goes on."""

    def __init__(self, outcome: Outcome, reason: str) -> None:
        super().__init__(reason)
        self.outcome = outcome
        self.reason = reason


class Send(Protocol):
    def __call__(self, prompt: Prompt, sample: tuple[Hashable, ...]) -> Awaitable[Call]:
        """`sample` tells this call from equal ones, should the model be stochastic."""


class RoleModel(NamedTuple):
    """The model that plays a role."""

    label: str
    prompter: Prompter
    send: Send


@dataclass(slots=True)
class Asker:
    """Asks the questions of one attempt, and keeps its accounts."""

    task: Task
    definitions: tuple[str, ...]
    agent: Agent
    role_models: Mapping[Role, RoleModel | str]  # or PARSER, or ORACLE
    usage: Usage = field(default_factory=Usage)
    flags: set[str] = field(default_factory=set)

    async def answer(self, node: Node, expr: Expr, steps: tuple[str, ...], path: str) -> Reading:
        """Fill the node in. Raise Stop if there is nothing to go on with."""
        form = self.agent.form_of(node.role)
        role_model = self.role_models[node.role]
        node.worked = form == "work"
        node.source = role_model if isinstance(role_model, str) else role_model.label
        try:
            if isinstance(role_model, str):
                reading = self._without_a_model(form, expr, steps)
            else:
                reading = await self._with_retries(role_model, node, form, expr, steps, path)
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

    def _without_a_model(self, form: Form, expr: Expr, steps: tuple[str, ...]) -> Reading:
        if form == "split":
            return Reading(_NO_REPLY, split=parser_split(self.task, expr, self.agent.chunk))
        text = ideal_reply(self.task, form, latest_step(self.task, expr, steps))
        if text is None:
            return _OVERFLOW
        return read(self.task, form, expr, steps, Reply(text))

    async def _with_retries(
        self,
        role_model: RoleModel,
        node: Node,
        form: Form,
        expr: Expr,
        steps: tuple[str, ...],
        path: str,
    ) -> Reading:
        while True:
            item = Item(expr, self.definitions)
            prompt = await role_model.prompter.prompt(form, item, steps, node.rejected)
            if prompt is None:
                return _OVERFLOW
            self.flags.update(prompt.flags)
            retry = len(node.rejected)

            async def sample(vote: int, prompt: Prompt = prompt, retry: int = retry) -> Reading:
                call = await role_model.send(prompt, (path, retry, vote))
                self._account(call, form, expr)
                return read(self.task, form, expr, steps, call.reply)._replace(key=call.key)

            if self.agent.votes:
                reading = await self._vote(node, sample)
            else:
                reading = await sample(0)
                node.calls += (reading.key,)
            if retry == self.agent.retries or reading.reply.finish == "overflow":
                return reading
            if (wrong := objection(self.task, form, expr, steps, reading)) is None:
                return reading
            node.rejected += (wrong,)

    async def _vote(self, node: Node, sample: Callable[[int], Awaitable[Reading]]) -> Reading:
        """Sample until one reply leads by the margin. Unreadable replies cast no vote."""
        margin = self.agent.votes
        most = self.agent.max_votes or max(30, 10 * margin)
        readings: list[Reading] = []
        lead = 0
        while lead < margin and len(readings) + margin - lead <= most:
            # No fewer could settle it, so asking these at once wastes none.
            wave = range(len(readings), len(readings) + margin - lead)
            results = await asyncio.gather(*map(sample, wave), return_exceptions=True)
            arrived = [each for each in results if isinstance(each, Reading)]
            node.calls += tuple(each.key for each in arrived)
            for each in results:
                if isinstance(each, BaseException):
                    raise each
            readings += arrived
            if readings[-1].reply.finish == "overflow":
                return readings[-1]
            ranks = Counter(each.ballot for each in readings if not each.fault).most_common(2)
            lead = sum(sign * votes for sign, (_, votes) in zip((1, -1), ranks, strict=False))
        if not ranks:
            return readings[0]
        leader = next(each for each in readings if not each.fault and each.ballot == ranks[0][0])
        if lead < margin:
            reason = f"the votes could not reach a margin of {margin} within {most} samples"
            return Reading(leader.reply, fault=("unparsed", reason))
        return leader

    def _account(self, call: Call, form: Form, expr: Expr) -> None:
        reply = call.reply
        if call.made:
            self.usage.add(
                Usage(1, reply.tokens_in, reply.tokens_out, reply.tokens_thinking, reply.cost)
            )
        self.flags.update(reply.flags, thinking_flags(reply))
        if form == "answer" and expr.size > 1 and shows_working(self.task, expr, reply.text):
            self.flags.add(WORKING_SHOWN)


_NO_REPLY = Reply("")
_OVERFLOW = Reading(Reply("", "overflow"), fault=("overflow", _TOO_LONG))
