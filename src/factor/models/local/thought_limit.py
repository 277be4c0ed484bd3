"""Ends a model's thinking at its budget, and begins the reply that follows."""

from dataclasses import dataclass

from factor.checking.thinking import ends_thinking
from factor.models import thoughts
from factor.models.local.prompts import CompletionPrompts
from factor.records import Request

_LOOKBACK = 6  # tokens that a closing mark may take


@dataclass
class ThoughtLimit:
    """Enforces one request's thinking budget by forcing the tokens that close the thinking."""

    request: Request
    prompts: CompletionPrompts
    is_over: bool = False

    def next_tokens(self, tokens: list[int]) -> list[int]:
        """Return the token ids to force into the output to enforce a thinking budget, or [].

        `tokens` is the output so far. Once the budget is spent, the forced tokens are the tag that
        closes the thinking. Any prefill that starts the answer is forced when the thinking ends.
        """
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
