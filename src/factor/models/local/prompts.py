"""Turns a request into tokens, and the model's tokens back into text."""

import re
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, lru_cache
from os.path import commonprefix
from typing import Any

from jinja2 import TemplateError

from factor.checking.thinking import opens_thinking, split_thinking
from factor.errors import FactorError, excerpt
from factor.models import thoughts
from factor.models.layout import chat_layout, chat_messages, completion_prompt, preamble_text
from factor.records import Preamble, Request, Sampling

THINKING_TOKENS = 4096  # tokens added to the default cap of a model that may think
# Some chat templates write the date, and so would ask something else tomorrow.
TEMPLATE_DATE = date(2026, 1, 1)
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")


@dataclass(frozen=True)
class TokenizedPrompt:
    """A prompt's token ids, with what is needed to decode and stop its reply."""

    tokens: list[int]
    shared: int = 0  # how many of the first tokens belong to the preamble
    stop: tuple[str, ...] = ()
    space: int | None = None  # a last token, a lone space, that was taken off
    in_thought: bool = False  # the chat template has opened a thought


class CompletionPrompts:
    """Tokenizes requests as plain completion prompts, and decodes the model's output."""

    def __init__(self, tokenizer: Any, *, continues: bool) -> None:
        self.tokenizer = tokenizer
        self._continues = continues  # false for an encoder-decoder, whose reply starts afresh
        self._preamble_tokens = lru_cache(maxsize=64)(self._encode_preamble)

    def prompt(self, request: Request) -> TokenizedPrompt:
        """Return the request as a tokenized plain completion prompt."""
        return self._prompt(completion_prompt(request), request, request.sampling.stop)

    def with_candidates(self, request: Request) -> list[list[int]]:
        """Return, for each candidate reply, the token ids of the prompt followed by that reply."""
        return [self.encode(completion_prompt(request) + each) for each in request.candidates]

    @property
    def can_steer_thoughts(self) -> bool:
        """Return whether the model's thinking can be prefilled or cut off at a budget."""
        return False

    @property
    def details(self) -> dict[str, str]:
        """Return prompt format details to record with the run; a plain completion has none."""
        return {}

    def thinking_tokens(self, request: Request) -> int:
        """Return how many extra output tokens to allow for thinking: 0 for a plain completion."""
        return 0

    def layout(self, request: Request) -> str:
        """Return "", since a plain completion prompt has only one possible arrangement.

        The chat subclass returns a name that says how its messages are arranged.
        """
        return ""

    def reply(self, request: Request, prompt: TokenizedPrompt, text: str) -> tuple[str, str]:
        """Split the generated text, and return the visible reply and the thinking."""
        parted = split_thinking(text, opened=prompt.in_thought)
        return parted.visible, parted.thinking

    def text(self, prompt: TokenizedPrompt, tokens: list[int]) -> str:
        """Decode generated tokens to the text that they add to the prompt.

        They are decoded after the prompt's last tokens, since alone their first space could be
        lost.
        """
        before = prompt.tokens[-4:] if self._continues else []
        known, whole = self.decode(before), self.decode(before + tokens)
        text = whole[len(known) :] if whole.startswith(known) else self.decode(tokens)
        return text if prompt.space is None else text.removeprefix(" ")

    def decode(self, tokens: list[int]) -> str:
        return str(
            self.tokenizer.decode(
                tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
        )

    def openers(self, space: int) -> list[int]:
        """Return the ids of all tokens that begin with a space, given the space token's id."""
        mark = self.tokenizer.convert_ids_to_tokens(space)
        return [id for piece, id in self.tokenizer.get_vocab().items() if piece.startswith(mark)]

    def encode(self, text: str) -> list[int]:
        """Return the text's token ids, without a final EOS if the model is to continue the text."""
        tokens: list[int] = self.tokenizer.encode(text)
        # A tokenizer may close a text with its end token, but this text is to be continued.
        if self._continues and len(tokens) > 1 and tokens[-1] == self.tokenizer.eos_token_id:
            tokens.pop()
        return tokens

    def _encode_preamble(self, preamble: Preamble, thinking: bool | None) -> list[int]:
        """Return the token ids of the instruction and few-shot examples."""
        return self.encode(preamble_text(preamble))

    def _prompt(self, text: str, request: Request, stop: tuple[str, ...]) -> TokenizedPrompt:
        """Tokenize a prompt, and return it with the length of its shared few-shot prefix.

        If the model is to continue the text, a final space token is removed (token healing).
        """
        tokens = self.encode(text) or [self.tokenizer.bos_token_id or self.tokenizer.eos_token_id]
        if not self._continues:
            return TokenizedPrompt(tokens, stop=stop)
        # Tokenizers merge a space with what follows: GPT-2 always, SmolLM2 with all but digits. So
        # a trailing space is removed, and the reply must begin with a space, merged or not.
        space = None
        if text.endswith(" ") and len(tokens) > 1 and self._is_space(tokens[-1]):
            space = tokens.pop()
        # The preamble's last token may merge with the question, so it is never shared.
        preamble = self._preamble_tokens(request.preamble, request.sampling.thinking)
        shared = len(commonprefix([tokens[:-1], preamble[:-1]]))  # noqa: RUF071
        return TokenizedPrompt(tokens, shared, stop, space)

    def _is_space(self, token: int) -> bool:
        """Return whether the token is a single space."""
        return self.tokenizer.convert_ids_to_tokens(token) in (" ", "Ġ", "▁")


class ChatPrompts(CompletionPrompts):
    """Tokenizes requests through the model's chat template."""

    _has_system = True  # until the chat template refuses such a turn

    def layout(self, request: Request) -> str:
        """Return the chat format's name, which says if a prefill and a system message are used."""
        return chat_layout(can_prefill=not self._may_think(request), has_system=self._has_system)

    def prompt(self, request: Request) -> TokenizedPrompt:
        """Return the request as a tokenized prompt in the model's chat template.

        If the request has a thinking budget or thinking to continue, the prompt opens a `<think>`
        block. With a budget of 0, it also closes the block.
        """
        if not thoughts.is_steered(request):
            text = self._render(request)
            return replace(self._prompt(text, request, stop=()), in_thought=opens_thinking(text))
        request = replace(request, sampling=replace(request.sampling, thinking=True))
        text, is_closed = self._render(request), thoughts.is_closed_at_once(request)
        text += thoughts.opened(text, request)
        text = text.rstrip("\n") + thoughts.closing(request) if is_closed else text
        prompt = self._prompt(text, request, stop=("\n",) if request.is_led else ())
        return replace(prompt, in_thought=not is_closed)

    def with_candidates(self, request: Request) -> list[list[int]]:
        """Return, for each candidate reply, the token ids of the chat prompt and that reply."""
        text, is_begun = self._render(request), bool(request.prefill)
        if opens_thinking(text):
            raise FactorError(
                "--logprobs needs a reply with no thinking, and this model must think."
            )
        return [self.encode(text + (e if is_begun else e.lstrip())) for e in request.candidates]

    def reply(self, request: Request, prompt: TokenizedPrompt, text: str) -> tuple[str, str]:
        """Split the generated text, and return (visible reply, thinking text).

        If the prompt ended with a prefill that forces an answer, the visible reply starts with it.
        """
        lead = thoughts.lead(request) if thoughts.is_closed_at_once(request) else ""
        return super().reply(request, prompt, lead + text)

    def thinking_tokens(self, request: Request) -> int:
        """Return how many extra output tokens to allow for the model's thinking.

        With a thinking budget, this is the budget plus the tokens needed to close the thinking and
        reply. Otherwise it is a fixed number, or 0 if the model will not think.
        """
        if (budget := request.sampling.thinking_budget) is None:
            return THINKING_TOKENS if self._may_think(request) else 0
        return (
            budget
            + thoughts.TOKENS_TO_CLOSE
            + (0 if request.is_led else thoughts.TOKENS_OF_A_REPLY)
        )

    @property
    def can_steer_thoughts(self) -> bool:
        """Return whether the chat template uses `</think>`, so that we can end the thinking."""
        return thoughts.CLOSING_MARK in self._template

    @property
    def details(self) -> dict[str, str]:
        """Return the fixed date given to the chat template, or {} if the template uses no date."""
        return {"date": TEMPLATE_DATE.isoformat()} if _TODAY.search(self._template) else {}

    def encode(self, text: str) -> list[int]:
        """Return the text's token ids, without adding special tokens."""
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    @cached_property
    def _template(self) -> str:
        """Return the source text of the tokenizer's chat template."""
        return str(self.tokenizer.chat_template)

    @cached_property
    def _dated_template(self) -> str:
        """Return the chat template with a fixed date in place of today's, for stable prompts."""
        template = self.tokenizer.get_chat_template()
        return _TODAY.sub(lambda call: repr(TEMPLATE_DATE.strftime(call[2])), template)

    def _may_think(self, request: Request) -> bool:
        """Return whether the chat template supports thinking, and the request leaves it on."""
        switchable = "thinking" in self._template
        if switchable and request.sampling.thinking is False and not thoughts.is_steered(request):
            return False
        return switchable or "<think>" in self._template

    def _encode_preamble(self, preamble: Preamble, thinking: bool | None) -> list[int]:
        """Return the token ids that start every chat prompt with this instruction and examples."""
        first, second = (
            self._render(Request("answer", preamble, question, "", Sampling(thinking=thinking)))
            for question in "ab"
        )
        return self.encode(commonprefix([first, second]))  # noqa: RUF071

    def _render(self, request: Request) -> str:
        """Return the request as text in the model's chat template.

        If the template refuses a system turn, the instruction moves into the first user turn.
        """
        # A prefill would come where the thought belongs.
        messages = chat_messages(request, can_prefill=not self._may_think(request))
        try:
            return self._apply(messages, request.sampling.thinking)
        except (TemplateError, ValueError) as error:
            if messages[0]["role"] != "system":
                raise FactorError(
                    f"The model's chat template refuses this prompt: {excerpt(str(error), 120)}. "
                    "Use the completion format."
                ) from None
        # Some templates have no system turn: the instruction then opens the first question.
        self._has_system = False
        opening, examples = f"{request.preamble.instruction}\n\n", request.preamble.examples
        if examples:
            first = replace(examples[0], question=opening + examples[0].question)
            return self._render(replace(request, preamble=Preamble("", (first, *examples[1:]))))
        question = opening + request.question
        return self._render(replace(request, preamble=Preamble(""), question=question))

    def _apply(self, messages: list[dict[str, str]], thinking: bool | None) -> str:
        """Apply the chat template to the messages, treating a last assistant turn as a prefill.

        A `thinking` of None leaves the template's own default.
        """
        switches = {} if thinking is None else {"enable_thinking": thinking, "thinking": thinking}
        last = messages[-1]
        prefilled = last["role"] == "assistant" and bool(last["content"].strip())
        trailing = ""
        if prefilled:  # many templates trim a turn, and the prefill's last space matters
            kept = last["content"].rstrip()
            trailing = last["content"][len(kept) :]
            messages = [*messages[:-1], {**last, "content": kept}]
        elif last["role"] == "assistant":
            messages = messages[:-1]
        text = self.tokenizer.apply_chat_template(
            messages,
            tokenize=False,
            add_generation_prompt=not prefilled,
            continue_final_message=prefilled,
            chat_template=self._dated_template,
            **switches,
        )
        return f"{text}{trailing}"
