"""Prompts a model made by `factor train` in the format that it was trained on."""

import json
from typing import Any

from factor.errors import FactorError
from factor.models.local.prompts import CompletionPrompts, TokenizedPrompt
from factor.models.local.trained import SEPARATOR, Card, TokenLayout, question_text
from factor.records import Request


class TrainedPrompts(CompletionPrompts):
    def __init__(self, tokenizer: Any, card: Card) -> None:
        super().__init__(tokenizer, continues=card.kind == "causal")
        self._card = card
        self._layout = TokenLayout(tokenizer, card.kind)

    def prompt(self, request: Request) -> TokenizedPrompt:
        """Return the tokenized prompt for a model made by `factor train`.

        It holds the expression and the solution steps so far, with no instruction or examples.
        """
        if request.role == "split":
            raise FactorError(
                "A model from `factor train` was never taught to split a problem. Use "
                "--agent recursive, where the parser splits it."
            )
        expression, steps = request.expression, request.steps
        self._require_known(question_text(expression, request.definitions))
        if steps and not (self._card.stepwise or self._continues):
            expression, steps = steps[-1], ()  # it has only ever read one expression
        tokens = self._layout.prompt(question_text(expression, request.definitions), steps)
        return TokenizedPrompt(tokens, stop=(SEPARATOR,) if request.role == "step" else ())

    def reply(self, request: Request, prompt: TokenizedPrompt, text: str) -> tuple[str, str]:
        """Convert a trained model's output to (reply text, ""); the "" stands for no thinking.

        If the output has several steps, or steps were requested, the reply is a JSON list of them.
        """
        steps = [step.strip() for step in text.split(SEPARATOR)]
        if len(steps) == 1 and request.role != "work":
            return steps[0], ""
        # The paper's form for a proof. In it even a garbled step is read as a step, not as prose.
        return json.dumps(steps, ensure_ascii=False), ""

    def _require_known(self, question: str) -> None:
        """Raise FactorError if the question has a character that the tokenizer cannot represent.

        The tokenizer would drop or alter that character, and the model would be blamed.
        """
        for sign in sorted(set(question)):
            if self._card.alphabet is not None:
                known = sign in self._card.alphabet
            else:
                tokens = self.tokenizer.encode(sign, add_special_tokens=False)
                known = sign.isspace() or sign in self.decode(tokens)
            if not known:
                raise FactorError(
                    f"This model was trained on {self._card.task}, and has no token for {sign!r}. "
                    "Run it on that task, or train one on this task with `factor train --task`."
                )
