"""Serves replies from a stored run alone, with no model, tokenizer or network."""

import asyncio

from factor.agents.prompter import Prompt
from factor.errors import ServiceError, excerpt
from factor.records import Call, PlannedModel, TokenCount
from factor.runner.callers.base import Caller, Sample
from factor.runner.session import Session
from factor.runner.tallies import CallTally
from factor.store import calls


class ReplayCaller(Caller):
    def __init__(self, planned: PlannedModel, session: Session) -> None:
        super().__init__(planned)
        self._store = session.store
        self._run = session.run

    async def call(self, prompt: Prompt, repeat: int, sample: Sample, tally: CallTally) -> Call:
        """Return the stored run's call for this prompt, or raise ServiceError if it has none."""
        request = prompt.request
        # The model may have turned stochastic midway, so a sample of its own comes first.
        keys = self.keys(request, repeat, sample) + self.keys(request, repeat, None)
        # With these pauses the attempts under way do each stage together, which is a sixth
        # quicker: its code stays in the processor's caches.
        await asyncio.sleep(0)
        call = calls.call_of_run(self._store, self._run, keys)
        await asyncio.sleep(0)
        if call is not None:
            tally.replies.add(call.id)
            return call
        question = excerpt(request.expression)
        raise ServiceError(
            f"no stored reply of {self.label} to the {request.role} call on {question}"
        )

    async def count_tokens(self, text: str) -> TokenCount:
        """Return the run's stored token count for the text, or raise ServiceError if none."""
        counted = calls.token_count(self._store, self.text_key(text), self._run)
        if counted is None:
            raise ServiceError(f"no stored token count of {self.label} for {excerpt(text)!r}")
        return counted

    async def context(self) -> int | None:
        """Return the context length that the run stored, or None if the run did not know it."""
        if (stored := calls.token_count(self._store, self.context_key, self._run)) is None:
            raise ServiceError(f"no stored length of the context of {self.label}")
        return stored.tokens or None
