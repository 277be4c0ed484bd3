"""Implements calls for a dry run, which assumes a correct reply wherever none is cached."""

from factor.agents.prompter import Prompt
from factor.models.layout import as_text, chat_messages, laid_out, preamble_text
from factor.records import Call, PlannedModel, Reply, Request, TokenCount, add_costs
from factor.results.forecast import ForecastRow
from factor.runner.callers.base import Sample
from factor.runner.callers.live import LiveCaller
from factor.runner.session import Session
from factor.runner.tallies import CallTally
from factor.store import calls

_TOKENS_PER_MESSAGE = 4


class DryRunCaller(LiveCaller):
    """Counts the tokens and cost of calls, without opening a back end or writing to the store."""

    def __init__(
        self,
        planned: PlannedModel,
        session: Session,
        rows: dict[tuple[str, str, int], ForecastRow],
    ) -> None:
        super().__init__(planned, session)
        self._rows = rows
        self.prompts: dict[tuple[str, str], str] = {}  # the first of each agent and role
        self.largest: dict[str, tuple[int, int]] = {}  # by agent: the most tokens in, and cap
        self.supposed: dict[str, Call] = {}
        self._preambles: set[str] = set()  # the ids of those that have been sent

    async def call(self, prompt: Prompt, repeat: int, sample: Sample, tally: CallTally) -> Call:
        """Return the cached reply to a prompt or a made-up correct one, without calling a model.

        The first prompt of each agent and kind of call is kept, to be shown to the user.
        """
        if (tally.agent, prompt.request.role) not in self.prompts:
            self.prompts[tally.agent, prompt.request.role] = self._laid_out(prompt.request)
        return await super().call(prompt, repeat, sample, tally)

    def cached(self, key: str) -> Call | None:
        """Return the model call that is cached under this key, or None if there is none.

        It may be a real call from the database, or one that this dry run made up earlier.
        """
        return self.supposed.get(key) or super().cached(key)

    async def obtain(self, prompt: Prompt, key: str, tally: CallTally) -> Reply:
        """Add a prompt's tokens and cost to the dry run's estimate, without calling the model.

        Return a made-up reply that holds the correct response.
        """
        request, backend = prompt.request, self.backend
        shared = await self.count_tokens(preamble_text(request.preamble))
        own = await backend.count_tokens(request.question + request.prefill)
        written = await backend.count_tokens((*request.candidates, prompt.ideal)[0])
        tokens_in = shared.tokens + own.tokens
        if backend.format == "chat":
            tokens_in += _TOKENS_PER_MESSAGE * len(chat_messages(request, can_prefill=False))
        cap = backend.token_cap(request)
        tokens_out = min(written.tokens, cap)
        row = self._rows[tally.model, tally.agent, tally.depth]
        most_in, most_out = self.largest.get(tally.agent, (0, 0))
        self.largest[tally.agent] = max(most_in, tokens_in), max(most_out, cap)
        row.calls_to_send += 1
        row.tokens_in += tokens_in
        row.prefix_tokens += shared.tokens if request.preamble.id in self._preambles else 0
        self._preambles.add(request.preamble.id)
        row.tokens_out += tokens_out
        row.tokens_estimated |= not (shared.exact and own.exact and written.exact)
        row.cost = add_costs((row.cost, backend.cost(tokens_in, tokens_out)))
        row.worst_cost = add_costs((row.worst_cost, backend.cost(tokens_in, cap, worst=True)))
        return Reply(prompt.ideal, tokens_in=tokens_in, tokens_out=tokens_out)

    def commit(self, key: str, stored_as: str, prompt: Prompt, reply: Reply | None) -> Call:
        """Cache a dry run's made-up reply in memory, and return it as a `Call` record.

        The record has a negative id, and nothing is written to the database.
        """
        self.supposed[key] = Call(-len(self.supposed) - 1, key, reply or Reply(""), 0.0)
        return self.supposed[key]

    async def context(self) -> int | None:
        """Return the stored or user-given context length in tokens, or None if there is neither."""
        stored = calls.token_count(self._store, self.context_key)
        return (stored.tokens if stored else self.backend.model.context) or None

    async def _count(self, key: str, text: str) -> TokenCount:
        """Return the token count stored under `key`, or else count the text without storing it."""
        return calls.token_count(self._store, key) or await self.backend.count_tokens(text)

    def _laid_out(self, request: Request) -> str:
        """Return the request as readable text in the model's prompt format, for display."""
        if self.backend.format == "trained":
            return "\n".join((request.expression, *request.steps))
        return as_text(laid_out(request, self.backend.format))
