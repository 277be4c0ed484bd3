"""Formats a request as a plain completion prompt or as chat messages."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

from factor.records import Preamble, Request
from factor.records.calls import NO_SYSTEM, PREFILLED, TRIMMED

Message = dict[str, str]


def chat_layout(*, can_prefill: bool, has_system: bool) -> str:
    """Return a name that says how chat prompts are arranged for a model.

    The name is "chat", followed by a marker if the model can continue a prefilled reply, and
    another if it accepts no system message.
    """
    return " ".join(
        filter(None, ("chat", PREFILLED if can_prefill else "", "" if has_system else NO_SYSTEM))
    )


def laid_out(request: Request, layout: str) -> list[Message]:
    """Return the request as the list of messages to send to the model.

    `layout` names the prompt format: plain completion, or chat with or without a prefill and a
    system message. A plain completion is one message with an empty role.
    """
    if TRIMMED in layout:
        last = "prefill" if request.prefill else "question"
        trimmed: dict[str, Any] = {last: getattr(request, last).removesuffix(" ")}
        request = replace(request, **trimmed)
    if not layout.startswith("chat"):
        return [{"role": "", "content": completion_prompt(request)}]
    messages = chat_messages(request, can_prefill=PREFILLED in layout)
    if NO_SYSTEM in layout and messages[0]["role"] == "system":
        system, user, *rest = messages
        return [user | {"content": f"{system['content']}\n\n{user['content']}"}, *rest]
    return messages


def as_text(messages: list[Message]) -> str:
    """Join the messages into one text, with "[role]" before each message that has a role."""
    return "\n".join(
        f"[{each['role']}] {each['content']}" if each["role"] else each["content"]
        for each in messages
    )


@lru_cache(maxsize=256)
def preamble_text(preamble: Preamble) -> str:
    """Return the instruction and few-shot examples as the start of a plain completion prompt."""
    opening = f"{preamble.instruction}\n\n" if preamble.instruction else ""
    return opening + "".join(
        each.question + each.prefill + each.answer + preamble.separator
        for each in preamble.examples
    )


def completion_prompt(request: Request) -> str:
    """Return the whole plain completion prompt: instruction, examples, question and prefill."""
    return preamble_text(request.preamble) + request.question + request.prefill


def chat_messages(request: Request, *, can_prefill: bool) -> list[Message]:
    """Return the request as chat messages.

    With `can_prefill`, a prefill becomes a last assistant turn for the model to continue. Otherwise
    it ends the user's turn, in the examples too.
    """
    messages = [*_preamble_messages(request.preamble, can_prefill)]
    if can_prefill and request.prefill:
        return [*messages, _user(request.question), _assistant(request.prefill.lstrip())]
    return [*messages, _user(request.question + request.prefill)]


@lru_cache(maxsize=256)
def _preamble_messages(preamble: Preamble, can_prefill: bool) -> tuple[Message, ...]:
    """Return the instruction as a system message, and each few-shot example as two turns."""
    messages = [{"role": "system", "content": preamble.instruction}] if preamble.instruction else []
    for each in preamble.examples:
        if can_prefill:
            messages += [_user(each.question), _assistant((each.prefill + each.answer).lstrip())]
        else:
            messages += [_user(each.question + each.prefill), _assistant(each.answer)]
    return tuple(messages)


def _user(text: str) -> Message:
    """Return a user message with this text, without trailing whitespace."""
    return {"role": "user", "content": text.rstrip()}


def _assistant(text: str) -> Message:
    """Return an assistant chat message with this text."""
    return {"role": "assistant", "content": text}
