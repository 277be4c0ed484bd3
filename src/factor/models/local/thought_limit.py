"""Ends a thought at its budget, and begins the reply that follows it."""

from dataclasses import dataclass

from factor.checking.thinking import ends_thinking
from factor.models import thoughts
from factor.models.local.prompts import CompletionPrompts
from factor.records import Request

_LOOKBACK = 6  # tokens that a closing mark may take


@dataclass
class ThoughtLimit:
    request: Request
    prompts: CompletionPrompts
    is_over: bool = False

    def next_tokens(self, tokens: list[int]) -> list[int]:
        """Those that must follow what has been written. Mostly there are none."""
        if self.is_over:
            return []
        budget, lead = self.request.sampling.thinking_budget, thoughts.lead(self.request)
        if ends_thinking(self.prompts.decode(tokens[-_LOOKBACK:])):
            text = lead and f"\n\n{lead}"
        elif budget is not None and len(tokens) >= budget:
            text = thoughts.closing(self.request)
        else:
            return []
        self.is_over = True
        return self.prompts.encode(text)
