"""Provides simulated baseline models, which see only the request, as a real model does."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from math import log
from random import Random
from typing import Any

from factor.errors import FactorError, unknown
from factor.kinds import kind_of
from factor.models.base import Backend, Host, estimate_tokens
from factor.models.layout import preamble_text
from factor.models.scoring import NEVER
from factor.models.spec import Address
from factor.records import SIMULATED, Model, Reply, Request, Sampling, TokenCount
from factor.records.logprobs import Logprobs
from factor.tasks.ideal import ideal_reply, latest_step
from factor.tasks.task import Task
from factor.tasks.tree import Expr, Value, deepest_path

_DRAWS = 100


class SimulatedBackend(Backend):
    """A simulated model that solves problems in code, with a chosen rate of errors.

    `oracle` is always right. `noisy:P` gets each operation wrong with probability P, and miscopies
    a split as often. `random` guesses the result of every operation.

    Given a thinking budget, each thinks through as many steps as fit in it. If it is then asked for
    the answer alone, any but `oracle` guesses the operations that are left.
    """

    simulated = True
    is_pinned = True

    def __init__(self, address: Address, model: Model, host: Host) -> None:
        super().__init__(address, model, host)
        self._kind, _, rate = address.name.partition(":")
        if self._kind != "noisy" and address.name not in ("oracle", "random"):
            raise unknown("simulated model", address.name, ("oracle", "random", "noisy:0.02"))
        if not kind_of(host.task).has_known_parts:
            raise FactorError(
                f"{address.label} needs an expression tree, which free-text questions do not have. "
                "Name a real model with --model, or try it on the task story-arithmetic."
            )
        self._error_rate = _read_rate(rate) if self._kind == "noisy" else 0.0
        self._preamble_tokens: dict[str, int] = {}

    def identity(self) -> dict[str, Any]:
        """Return the values that go into cache keys: the model's name and the task's operators."""
        # A real model learns the operators from the prompt; this one from the task.
        task = self.host.task
        code = {"code": task.settings.family_code} if task.settings.family_code else {}
        return super().identity() | {"operators": task.meaning} | code

    def is_stochastic(self, sampling: Sampling) -> bool:
        """Return whether the same request may get a different reply next time.

        This is False only for the always-correct simulated model, `oracle`, at temperature 0.
        """
        return self._kind != "oracle" or super().is_stochastic(sampling)

    def lacks(self, ability: str, sampling: Sampling) -> str | None:
        """Return why this model does not support `ability`, such as "thought", or None."""
        return (
            None if ability in ("logprobs", "thinking_budget") else super().lacks(ability, sampling)
        )

    async def count_tokens(self, text: str) -> TokenCount:
        return TokenCount(estimate_tokens(text), exact=True)  # the estimate defines its tokens

    def cost(self, tokens_in: int, tokens_out: int, *, worst: bool = False) -> float | None:
        """Return a call's cost in dollars at the user's price, or 0 if no price was given."""
        return super().cost(tokens_in, tokens_out) or 0.0

    async def complete(self, request: Request, key: str) -> Reply:
        """Return a simulated reply, cut at the token cap. `key` seeds its random errors."""
        if request.candidates:
            return Reply(self._scores(request, key), cost=0.0, flags=(SIMULATED,))
        thought, text = self._think_and_write(request, key)
        thinking = "\n".join(thought)
        tokens_thinking = estimate_tokens(thinking) if thought else 0
        preamble = request.preamble
        if preamble.id not in self._preamble_tokens:
            self._preamble_tokens[preamble.id] = estimate_tokens(preamble_text(preamble))
        tokens_in = self._preamble_tokens[preamble.id]
        tokens_in += estimate_tokens(request.question + request.prefill)
        wanted = estimate_tokens(text or "")
        tokens_out = min(wanted, self.token_cap(request))
        is_cut = text is None or tokens_out < wanted
        return Reply(
            text=(text or "")[: len(text or "") * tokens_out // max(1, wanted)],
            finish="length" if is_cut else "stop",
            tokens_in=tokens_in,
            tokens_out=tokens_out + tokens_thinking,
            tokens_thinking=tokens_thinking,
            thinking=thinking,
            cost=self.cost(tokens_in, tokens_out + tokens_thinking),
            flags=(SIMULATED,),
        )

    def _scores(self, request: Request, key: str) -> str:
        """Return each candidate's log-probability as JSON, estimated from 100 simulated replies."""
        said = Counter(self._think_and_write(request, f"{key} {draw}")[1] for draw in range(_DRAWS))
        counts = (said[candidate.strip()] for candidate in request.candidates)
        values = [log(count / _DRAWS) if count else NEVER for count in counts]
        return Logprobs(values).text(request.candidates)

    def _think_and_write(self, request: Request, key: str) -> tuple[list[str], str | None]:
        """Simulate a model that may think first, and return (thinking lines, reply text).

        The lines are the solution steps that fit in the thinking budget, or [] with no budget. The
        reply is None if this kind of request cannot be answered in code.
        """
        budget, rng = request.sampling.thinking_budget, Random(f"{key} thinking")
        if budget is None:
            return [], self._write(request, key)
        kind, asked = kind_of(self.host.task, request.definitions), request.expression
        working = kind.solver.ideal("work", asked, request.steps, self._fallible(kind.task, rng))
        steps = (working or "").split(kind.step_separator)
        lines = [kind.step_separator.lstrip("\n") + step for step in steps]
        used = accumulate(estimate_tokens(f"{line}\n") for line in lines)
        count = sum(tokens <= budget for tokens in used)
        if request.role not in ("answer", "combine") or self._kind == "oracle":
            return lines[:count], self._write(request, key)
        done = (*request.steps, *steps[:count])
        return lines[:count], kind.solver.ideal("answer", asked, done, _guessing(kind.task, rng))

    def _write(self, request: Request, key: str) -> str | None:
        """Return the simulated model's reply text, computed in code with its rate of errors.

        Thinking is not simulated here. Return None if this kind of request cannot be answered in
        code.
        """
        kind = kind_of(self.host.task, request.definitions)
        task = kind.task
        form = "answer" if request.role == "combine" else request.role
        if self._kind == "oracle":
            return kind.solver.ideal(form, request.expression, request.steps)
        rng = Random(key)
        if form == "split" and form in kind.forms and rng.random() < self._error_rate:
            expr = latest_step(task, task.parse(request.expression), request.steps)
            return ideal_reply(self._fallible(task, rng), form, _miscopied(task, expr, rng))
        return kind.solver.ideal(form, request.expression, request.steps, self._fallible(task, rng))

    def _fallible(self, task: Task, rng: Random) -> Task:
        """Return a copy of the task whose operators give wrong results at this model's rate.

        For the model `random`, every result is a random guess.
        """

        def apply(operator: str, values: Sequence[Value]) -> Value:
            """Apply the operator, but return a wrong value with the model's error rate."""
            value = task.apply(operator, values)
            return task.wrong_value(value, rng) if rng.random() < self._error_rate else value

        return _guessing(task, rng) if self._kind == "random" else task.calculating_with(apply)


def _guessing(task: Task, rng: Random) -> Task:
    """Return a copy of the task in which each operator returns a random value.

    A simulated model uses it to guess results instead of computing them.
    """
    return task.calculating_with(lambda *_: rng.choice(task.values or range(-9, 100)))


def _miscopied(task: Task, expr: Expr, rng: Random) -> Expr:
    """Return the expression with one operand at its deepest level replaced by a wrong value."""
    path = deepest_path(expr)
    changed = Expr(task.wrong_value(path[-1][0].args[path[-1][1]].head, rng))
    for node, index in reversed(path):
        changed = node.with_arg(index, changed)
    return changed


def _read_rate(text: str) -> float:
    """Parse an error rate, and raise FactorError unless it is a number from 0 to 1."""
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise FactorError("sim/noisy needs an error rate from 0 to 1, as in sim/noisy:0.02.")
