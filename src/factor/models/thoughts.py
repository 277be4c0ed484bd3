"""Opens and closes a model's thinking in the text of its prompt, where we write that ourselves."""

from factor.checking.thinking import opens_thinking
from factor.records import Request

CLOSING_MARK = "</think>"
NO_MARK = f"its thinking does not end in {CLOSING_MARK}, if it thinks at all"
_OPENING, _CLOSING = "<think>\n", f"\n{CLOSING_MARK}\n\n"
_LEAD = "The answer is **"  # in bold, so that it ends in no space, and no colon can follow
TOKENS_TO_CLOSE = 16
TOKENS_OF_A_REPLY = 512  # for the words that a chat model puts round its answer


def is_steered(request: Request) -> bool:
    return request.thought is not None or request.sampling.thinking_budget is not None


def is_closed_at_once(request: Request) -> bool:
    return request.sampling.thinking_budget == 0


def opened(templated: str, request: Request) -> str:
    """What follows a prompt in its chat template, up to where the model is to go on."""
    opening = "" if opens_thinking(templated) else _OPENING
    return opening + (request.thought or "")


def lead(request: Request) -> str:
    return _LEAD if request.is_led else ""


def closing(request: Request) -> str:
    return _CLOSING + lead(request)
