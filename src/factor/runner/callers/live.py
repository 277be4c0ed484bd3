"""Makes live calls to a model.

A call tries the cache, and then an identical call in flight. Failing those, it reserves budget,
asks the back end, and stores the reply.
"""

import asyncio
import sqlite3
from dataclasses import replace
from functools import partial

from factor.agents.prompter import Prompt
from factor.checking.reading.follow_up_questions import ended_at_stop
from factor.errors import AskAgain, FactorError, ServiceError
from factor.kinds import kind_of
from factor.models.layout import completion_prompt, preamble_text
from factor.records import (
    Call,
    ModelInfo,
    PlannedModel,
    Reply,
    Request,
    TokenCount,
    add_costs,
    digest,
)
from factor.runner.callers.base import Caller, Sample
from factor.runner.callers.reservations import BudgetReservation
from factor.runner.session import Flight, Session
from factor.runner.tallies import CallTally
from factor.store import calls

_TOKENS_PER_TURN = 12  # the most that a chat template adds to a message
_TOKENS_OF_TEMPLATE = 64
_TURNS_TO_SEND = 3  # event loop iterations from a free slot until a request is sent


class LiveCaller(Caller):
    """Gets one model's replies from the cache or its back end, within the run's budget."""

    def __init__(self, planned: PlannedModel, session: Session) -> None:
        super().__init__(planned)
        self._channel = session.channels[planned.label]
        self.backend = backend = self._channel.backend
        self.window = backend.window
        self.reused = 0  # replies from before this invocation
        self.oldest = float("inf")
        self._session = session
        self._store = session.store
        self._used: dict[str, int] = {}  # within a run, a key always means the same reply
        self._flights = self._channel.flights
        self._counts: dict[str, TokenCount | asyncio.Future[TokenCount]] = {}
        self._context: TokenCount | None = None
        self._preambles: set[str] = set()
        self._priced: set[bool | None] = set()  # settings of `thinking` whose worst cost is known
        self._excess = 0.0  # the most by which a call has passed its worst cost
        self._alone = asyncio.Lock()
        if not session.shares_backends:
            session.budget.on_fault.append(backend.halt)

    @property
    def info(self) -> ModelInfo | None:
        """Return the model's context length and details, or None until its back end is open."""
        return self._channel.info

    @property
    def _fresh_since(self) -> int:
        """Return the id of the newest cached call to ignore for this model, or 0 to ignore none.

        The `--fresh` option bypasses the cache by ignoring all calls up to this id.
        """
        session = self._session
        return (session.fresh_since or 0) if self.label in session.fresh_models else 0

    async def call(self, prompt: Prompt, repeat: int, sample: Sample, tally: CallTally) -> Call:
        """Get the model's reply to a prompt, and return it as a `Call` record.

        A cached reply is used if there is one. If an identical request is in progress, this waits
        for it. Otherwise the model is called.
        """
        while True:
            key, *others = self.keys(prompt.request, repeat, self._sample(prompt.request, sample))
            call = self.cached(key) or next(filter(None, map(self.cached, others)), None)
            call = call or self._reuse_greedy_reply(prompt.request, repeat, key)
            if call is None and (flight := self._flights.get(key)) is not None:
                await flight.landed.wait()
                if flight.error is not None:
                    raise ServiceError(flight.error)
                continue
            if call is None:
                call = await self._lead(prompt, key, repeat, sample, tally)
                # The reply is safe. Let the call that took its slot go out before it is judged.
                for _ in range(_TURNS_TO_SEND):
                    await asyncio.sleep(0)
            if call is not None:
                tally.replies.add(call.id)
                if self.label not in self._session.fresh_models:
                    tally.has_old_replies |= call.id <= self._session.last_old_call
                return call

    def cached(self, key: str) -> Call | None:
        """Return the cached model call with this key, or None, and record that this run uses it.

        An earlier run's call is ignored if it overflowed the context, or if `--fresh` bypasses it.
        """
        if key in self._used:
            return calls.call_by_id(self._store, self._used[key])
        call = calls.newest_call(self._store, key, self._fresh_since)
        # An old overflow is asked again, since the server may have a longer context by now.
        if call is None or call.reply.finish == "overflow" or not self._claim(call):
            return None
        if call.id <= self._session.last_old_call:
            self.reused += 1
            self.oldest = min(self.oldest, call.created)
        return self._note(call)

    def _reuse_greedy_reply(self, request: Request, repeat: int, key: str) -> Call | None:
        """Return a reply that was cached while the model was wrongly thought to be deterministic.

        Such a reply is really one sample, so only one sample's `key` may use it. Return None if
        there is no such reply, or another sample has taken it.
        """
        if request.sampling.temperature > 0 or not self.backend.is_stochastic(request.sampling):
            return None
        memory = self.backend.host.memory
        for shared in self.keys(request, repeat, None):
            if memory.get(f"sample {shared}") in (None, key) and (call := self.cached(shared)):
                memory.set(f"sample {shared}", key)
                return call
        return None

    async def count_tokens(self, text: str) -> TokenCount:
        """Return the text's token count, which is computed once and then cached."""
        key = self.text_key(text)
        counted = self._counts.get(key) or asyncio.ensure_future(self._count(key, text))
        if not isinstance(counted, TokenCount):
            self._counts[key] = counted  # others that need it wait for it
            counted = self._counts[key] = await counted
        return counted

    async def context(self) -> int | None:
        """Return the context length in tokens, from the store or back end, or None if unknown."""
        if self._context is None:
            stored = None if self._fresh_since else calls.token_count(self._store, self.context_key)
            self._context = stored or TokenCount((await self._open()).context or 0, exact=True)
            calls.add_token_count(self._store, self.context_key, self._session.run, self._context)
        return self._context.tokens or None

    async def _count(self, key: str, text: str) -> TokenCount:
        """Return the text's token count, from the database under `key` or else by counting.

        The count is also saved as belonging to this run.
        """
        counted = calls.token_count(self._store, key)
        # Reuse even an estimate: a new count could change the prompt, and so miss its cached reply.
        if counted is None or (self._fresh_since and not counted.exact):
            await self._open()
            counted = await self.backend.count_tokens(text)
        calls.add_token_count(self._store, key, self._session.run, counted)
        return counted

    def _sample(self, request: Request, sample: Sample) -> Sample | None:
        """Return `sample` if replies to this request are random, or None if deterministic.

        The result goes into the cache key, so that all samples of a deterministic request share one
        reply.
        """
        return sample if self.backend.is_stochastic(request.sampling) else None

    async def _lead(
        self, prompt: Prompt, key: str, repeat: int, sample: Sample, tally: CallTally
    ) -> Call | None:
        """Call the model for a prompt that is not cached, store the reply, and return the call.

        Identical requests wait for this one in the meantime. Return None if the call must start
        again, since its token limit or cache key has changed.
        """
        request = prompt.request
        was_stochastic = self.backend.is_stochastic(request.sampling)
        flight = self._flights[key] = Flight()
        try:
            reply = await self.obtain(prompt, key, tally)
            if reply is not None and self._was_stopped_early(request, reply):
                reply = await self._past_its_stop(prompt, key, tally, reply)
            stored_as, replica = key, reply.replica if reply else ""
            if replica or self.backend.is_stochastic(request.sampling) != was_stochastic:
                stored_as = self.key(request, repeat, self._sample(request, sample), replica)
            return self.commit(key, stored_as, prompt, reply)
        except AskAgain:
            return None
        except ServiceError as error:
            # Another session that waits for this call has a budget of its own.
            is_ours_alone = self._session.budget.is_reached or self._session.budget.fault
            flight.error = None if is_ours_alone and self._session.shares_backends else str(error)
            raise
        except (FactorError, sqlite3.DatabaseError) as error:
            self._channel.has_failed = True
            self._session.budget.fail(error)  # before an equal call wakes, and asks again
            raise
        finally:
            del self._flights[key]
            flight.landed.set()

    def _was_stopped_early(self, request: Request, reply: Reply) -> bool:
        """Return whether a stop string cut off a plain completion before its answer.

        The stop string `Question:` ends a reply even where the model only restates the question.
        """
        layout = reply.layout or self.backend.format
        has_stop = request.sampling.stop and layout.startswith("completion")
        if not has_stop or request.candidates or reply.finish != "stop":
            return False
        return kind_of(self._session.task).reader.was_stopped_early(reply.text, request.expression)

    async def _past_its_stop(self, prompt: Prompt, key: str, tally: CallTally, cut: Reply) -> Reply:
        """Ask again with no stop string, and return the new reply, trimmed where it really ends.

        `cut` is the reply that stopped too early. The result carries the tokens and cost of both
        calls.
        """
        request, own_key = prompt.request, digest(key, "no stop")
        unstopped = replace(request, sampling=replace(request.sampling, stop=()))
        whole = await self.obtain(prompt._replace(request=unstopped), own_key, tally) or cut
        self.backend.committed(own_key)
        text = ended_at_stop(whole.text, request.sampling.stop, request.expression)
        return replace(
            whole,
            text=text,
            finish=whole.finish if text == whole.text else "stop",
            flags=whole.flags if text == whole.text else cut.flags,
            tokens_in=cut.tokens_in + whole.tokens_in,
            tokens_out=cut.tokens_out + whole.tokens_out,
            cost=add_costs((cut.cost, whole.cost)),
        )

    async def obtain(self, prompt: Prompt, key: str, tally: CallTally) -> Reply | None:
        """Open the back end if necessary, and return its reply to the prompt, within the budget.

        Return None, with no call made, if the prompt and a correct reply cannot fit in the context.
        """
        request, budget = prompt.request, self._session.budget
        budget.require_running()
        was_stochastic = self.backend.is_stochastic(request.sampling)
        info = self.info or await self._open()
        if info.context and not await self._fits(prompt, info.context):
            return None
        if budget.limit is not None and self.backend.may_overspend:
            # Only a reply shows whether the model thinks unseen, and so what a call can cost.
            mode = request.sampling.thinking
            if mode not in self._priced:
                async with self._alone:
                    if mode not in self._priced:
                        return await self._send(request, key, tally, was_stochastic)
        return await self._send(request, key, tally, was_stochastic)

    async def _send(
        self, request: Request, key: str, tally: CallTally, was_stochastic: bool
    ) -> Reply:
        """Reserve budget, get the back end's reply, and charge its cost.

        Raises AskAgain if the worst-case cost rose during the wait, or if `was_stochastic` no
        longer holds.
        """
        budget, reservations = self._session.budget, self.backend.host.reservations
        reservation = reservations[key] = BudgetReservation(
            budget, tally, partial(self._worst_cost, request)
        )
        cost: float | None = 0.0
        try:
            await reservation.reserve()
            # While this call waited, others may have shown that the model thinks, or samples.
            costs_more = (
                reservation.held is not None and (self._worst_cost(request) or 0) > reservation.held
            )
            if costs_more or self.backend.is_stochastic(request.sampling) != was_stochastic:
                raise AskAgain
            reply = await self.backend.complete(request, key)
            self._charge(request, tally, cost := reply.cost)
            return reply
        except AskAgain as again:
            if again.sent:
                self._charge(request, tally, cost := again.cost)
            raise
        finally:
            del reservations[key]
            reservation.settle(cost)

    def _charge(self, request: Request, tally: CallTally, cost: float | None) -> None:
        """Add a request's cost to the tally, and check the cost against its predicted worst case.

        Under `--max-cost`, once a model bills more than predicted, its calls go one at a time.
        """
        tally.charge(cost)
        if self._session.budget.limit is None or not self.backend.may_overspend:
            return
        if (excess := (cost or 0) - (self._worst_cost(request) or 0)) > 0:
            self._excess += excess
            self._priced.clear()
            self._session.notices.add(
                f"{self.label} bills more than its token cap allows for, so under --max-cost its "
                "calls go one at a time."
            )
        elif not self._excess:
            self._priced.add(request.sampling.thinking)

    def commit(self, key: str, stored_as: str, prompt: Prompt, reply: Reply | None) -> Call:
        """Store the reply under the cache key `stored_as`, and return the stored call.

        `key` is the key that the back end was given. A `reply` of None is stored as a context
        overflow.
        """
        request = prompt.request
        stored = _storable(reply or Reply("", "overflow", cost=0.0))
        layout = stored.layout or self.backend.format
        stored = stored if stored.layout else replace(stored, layout=layout)
        with self._store.transaction():  # so that no `delete` comes between these
            if request.preamble.id not in self._preambles:
                calls.add_preamble(self._store, request.preamble)
            call = calls.add_call(
                self._store,
                stored_as,
                self.label,
                request,
                layout,
                stored,
                bool(reply),
                prompt.documents,
            )
            self._claim(call)
        self._preambles.add(request.preamble.id)
        self.backend.committed(key)
        return self._note(call)

    def _worst_cost(self, request: Request) -> float | None:
        """Return the most that this request could cost in dollars, or None if the price is unknown.

        Under `--max-cost`, an unknown price raises FactorError.
        """
        # No token is shorter than a byte.
        tokens_in = len(completion_prompt(request).encode()) + _TOKENS_OF_TEMPLATE
        tokens_in += 2 * _TOKENS_PER_TURN * (len(request.preamble.examples) + 1)
        worst = self.backend.cost(tokens_in, self.backend.token_cap(request), worst=True)
        if worst is None and self._session.budget.limit is not None:
            scope = "" if self.label in self._session.plan.tested else f"{self.label}="
            raise FactorError(
                f"--max-cost needs the price of {self.label}, which is not known. Give it as "
                f"--price {scope}IN,OUT, in dollars per million tokens."
            )
        return None if worst is None else worst + self._excess

    def _claim(self, call: Call) -> bool:
        """Record that this run uses a cached call, and return whether the call still exists.

        A run that is not being saved records nothing, and gets True.
        """
        session = self._session
        return not session.is_recorded or calls.claim_call(self._store, session.run, call.id)

    def _note(self, call: Call) -> Call:
        """Return the call, and remember it so that its key gives the same reply in this run."""
        self._used[call.key] = call.id
        return call

    async def _open(self) -> ModelInfo:
        """Open the back end if it is not open yet, and return its info. A failure stops the run."""
        async with self._channel.opening:
            self._session.budget.require_running()
            try:
                info = self._channel.info = self.info or await self.backend.open()
            except FactorError as error:
                self._channel.has_failed = True
                self._session.budget.fail(error)
                raise
        return info

    async def _fits(self, prompt: Prompt, context: int) -> bool:
        """Return whether the prompt and a correct reply may fit in `context` tokens.

        Only requests for reasoning steps, or with a prefill, are checked; others give True. If the
        token count is only an estimate, it is accepted up to twice `context`.
        """
        request = prompt.request
        is_long = request.role in ("work", "step") or request.prefill
        if not is_long or self.backend.format == "trained":
            return True  # the back end knows best whether a prompt alone fits
        shared = preamble_text(request.preamble)
        rest = request.question + request.prefill + ("" if request.candidates else prompt.ideal)
        if len(shared) + len(rest) <= context:
            return True
        counts = [await self.count_tokens(shared), await self.backend.count_tokens(rest)]
        tolerance = 1 if all(each.exact for each in counts) else 2
        return sum(each.tokens for each in counts) <= tolerance * context


def live_callers(session: Session) -> dict[str, LiveCaller]:
    """Return, by model label, the objects that make real, cached model calls for a run.

    Models that have no back end, as when their replies were imported, are left out.
    """
    asked = (each for each in session.plan.models if each.label in session.channels)
    return {each.label: LiveCaller(each, session) for each in asked}


def _storable(reply: Reply) -> Reply:
    """Return the reply with any lone surrogate characters replaced.

    SQLite refuses them, and a paid reply must not be lost to that.
    """
    if reply.text.isascii() and reply.thinking.isascii() and reply.raw.isascii():
        return reply
    text, thinking, raw = (
        each.encode(errors="replace").decode() for each in (reply.text, reply.thinking, reply.raw)
    )
    return replace(reply, text=text, thinking=thinking, raw=raw)
