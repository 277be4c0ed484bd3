"""Writes the tags that open and close a model's thinking, in prompts that we template."""

from factor.checking.thinking import opens_thinking
from factor.records import Request

CLOSING_MARK = "</think>"
NO_MARK = f"its thinking does not end in {CLOSING_MARK}, if it thinks at all"
_OPENING, _CLOSING = "<think>\n", f"\n{CLOSING_MARK}\n\n"
_LEAD = "The answer is **"  # in bold, so that it ends in no space, and no colon can follow
TOKENS_TO_CLOSE = 16
TOKENS_OF_A_REPLY = 512  # for the words that a chat model puts round its answer


def is_steered(request: Request) -> bool:
    """Return whether the request sets a thinking budget, or gives thinking text to continue."""
    return request.thought is not None or request.sampling.thinking_budget is not None


def is_closed_at_once(request: Request) -> bool:
    """Return whether the thinking block must be closed immediately, since its budget is 0."""
    return request.sampling.thinking_budget == 0


def opened(templated: str, request: Request) -> str:
    """Return the text to append to a chat prompt so that the model starts or continues thinking.

    This is `<think>`, unless the chat template has already written it at the end of `templated`,
    followed by any thinking text that the request gives.
    """
    opening = "" if opens_thinking(templated) else _OPENING
    return opening + (request.thought or "")


def lead(request: Request) -> str:
    """Return the prefill "The answer is **", which makes a model answer right after thinking.

    Return "" instead unless `request.is_led` asks for it.
    """
    return _LEAD if request.is_led else ""


def closing(request: Request) -> str:
    """Return the `</think>` text that ends a model's thinking, and any prefill for its answer."""
    return _CLOSING + lead(request)
