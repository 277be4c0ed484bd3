"""Chooses a token cap that leaves room for a correct answer, and that the server will accept."""

import re

from factor.models.served.dialect import CAP_FIELDS, Dialect
from factor.models.served.faults import OVER_QUOTA, Fault, FaultKind
from factor.models.served.quirks import Quirks
from factor.models.served.replies import ApiReply
from factor.models.thoughts import TOKENS_OF_A_REPLY, TOKENS_TO_CLOSE
from factor.records import Model, Sampling

THINKING_TOKENS = 32_768
TRIAL_TOKENS = 8_192  # to find out whether a reply that was cut off was still thinking
_QUOTA_MARGIN = 256  # so that a somewhat longer prompt fits too

_REPLY_LIMIT = re.compile(
    r"(?:supports at most|less than or equal to|[<≤]=?|\d >|maximum of) `?(\d+)"
)
_TOO_SMALL = re.compile(r"(must|should) be (greater|larger|above|at least)")
_CONTEXT = re.compile(r"(?:context length is|max_model_len=(?:max_total_tokens=)?) ?(\d+)")
_PROMPT = re.compile(r"(\d+) (?:input tokens|in the messages|in your prompt|of text input)")


class Caps:
    """Chooses `max_tokens` for one model, and learns from its replies whether it thinks.

    `--max-cost` must reserve the cost of the whole cap, so the cap stays small until the model is
    seen to think.
    """

    def __init__(self, model: Model, dialect: Dialect, quirks: Quirks) -> None:
        self._model = model
        self._dialect = dialect
        self._quirks = quirks
        self.reply_limit: int | None = None  # the server's limit on output tokens, once known
        # Values of `thinking` under which the model is suspected of thinking unseen.
        self._on_trial: set[bool | None] = set()

    def given(self, sampling: Sampling) -> int | None:
        """Return the token cap that the user set, which is sent unchanged, or None if unset."""
        extra = [self._model.extra.get(field) for field in CAP_FIELDS]
        return next((cap for cap in extra if isinstance(cap, int)), sampling.max_tokens)

    def allowed(self, sampling: Sampling) -> int:
        """Return the `max_tokens` value for a request with these sampling settings.

        It is the user's limit if one was set, and otherwise enough for the reply and any thinking.
        """
        if given := self.given(sampling):
            return given
        if sampling.thinking_budget:
            more = sampling.thinking_budget + TOKENS_TO_CLOSE
        elif self._dialect.thinks(sampling):
            more = max(THINKING_TOKENS, self._dialect.thinking_budget)
        else:
            more = TRIAL_TOKENS if sampling.thinking in self._on_trial else 0
        return self.without_thinking(sampling) + more

    def without_thinking(self, sampling: Sampling) -> int:
        """Return the output token limit for the visible reply, not counting thinking.

        It is the tokens allowed for the answer, plus extra for the text that a chat model puts
        around it.
        """
        return sampling.answer_tokens + (TOKENS_OF_A_REPLY if self._dialect.format == "chat" else 0)

    def learn_from(self, received: ApiReply, sampling: Sampling) -> None:
        """Record what a reply shows about whether the model thinks, which affects later caps."""
        sent, mode = received.sent, sampling.thinking
        is_cut = received.finish == "length" and not received.is_loop
        # A reply that hit its cap with no visible text was thinking, even if the server does not
        # say so.
        if received.tokens_thinking or received.is_mid_thought or (is_cut and not received.text):
            self._quirks.learn(f"thinks {mode}")
        elif "messages" not in sent.body or sent.prefill or f"plain {mode}" in self._quirks:
            return
        elif received.finish == "stop":
            self._quirks.learn(f"plain {mode}")
            self._on_trial.discard(mode)
        elif is_cut and 2 * received.tokens_out >= sent.cap:
            # If the chat template opened the thinking, only a closing tag would reveal it.
            self._on_trial.add(mode)

    def smaller(self, fault: Fault, cap: int, sampling: Sampling) -> int:
        """Return a lower token cap to retry with, or `cap` if the fault is not due to the cap."""
        if quota := OVER_QUOTA.search(fault.message):
            fitting = cap - (int(quota[2]) - int(quota[1]))
            if not self.without_thinking(sampling) <= fitting < cap:
                return cap
            self.reply_limit = max(self.without_thinking(sampling), fitting - _QUOTA_MARGIN)
            return self.reply_limit
        if fault.kind is FaultKind.CAPPED or _TOO_SMALL.search(fault.message):
            return cap
        if fault.kind is FaultKind.OVERFLOW:
            context, prompt = _CONTEXT.search(fault.message), _PROMPT.search(fault.message)
            exact = "at least" not in fault.message
            # If nothing seems left, the server may have taken the cap off its context already.
            if context and prompt and exact and 0 < int(context[1]) - int(prompt[1]) < cap:
                return int(context[1]) - int(prompt[1])
        elif not any(field in f"{fault.param} {fault.message}" for field in CAP_FIELDS):
            return cap
        elif (limit := _REPLY_LIMIT.search(fault.message)) and 0 < int(limit[1]) < cap:
            self.reply_limit = int(limit[1])
            return self.reply_limit
        elif not re.search(r"too (large|big|high)|exceed|above|greater", fault.message):
            return cap
        return min(cap, max(sampling.answer_tokens, cap // 4))
