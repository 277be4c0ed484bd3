"""Makes a self-hosted model continue from given thinking, through plain completion requests."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from factor.models import thoughts
from factor.records import Reply, Request, add_costs

Write = Callable[[str, int, list[str]], Awaitable[Reply]]  # a prompt, a token cap and stop strings


async def continue_thinking(request: Request, templated: str, cap: int, write: Write) -> Reply:
    """Let the model finish the request's thinking within its budget, and return its reply.

    `templated` is the prompt after the chat template. `write` sends one plain completion: one for
    the rest of the thinking, unless the budget is 0, and one for the answer.
    """
    prompt, budget = (
        templated + thoughts.opened(templated, request),
        request.sampling.thinking_budget,
    )
    thought = Reply("", cost=0.0)
    if not thoughts.is_closed_at_once(request):
        thought = await write(prompt, budget or cap, [thoughts.CLOSING_MARK])
        if thought.finish != "stop" and (thought.finish != "length" or budget is None):
            return replace(thought, text="", thinking=thought.text)
    prompt = (prompt + thought.text).rstrip("\n") + thoughts.closing(request)
    room = request.sampling.answer_tokens + (0 if request.is_led else thoughts.TOKENS_OF_A_REPLY)
    reply = await write(prompt, min(cap, room), ["\n"] if request.is_led else [])
    return replace(
        reply,
        text=thoughts.lead(request) + reply.text,
        thinking=thought.text.strip(),
        tokens_in=thought.tokens_in + reply.tokens_in,
        tokens_out=thought.tokens_out + reply.tokens_out,
        tokens_thinking=thought.tokens_out,
        cost=add_costs((thought.cost, reply.cost)),
    )
