"""Reads a server's body into the text, the thinking and the token counts."""

import re
from dataclasses import dataclass
from typing import Any

from factor.checking.thinking import part_thinking
from factor.models.base import estimate_tokens
from factor.models.served.dialect import ApiRequest
from factor.models.served.faults import Fault, Kind, read_fault
from factor.records import Finish

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_FINISH: dict[str, Finish] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "overflow",
    "content_filter": "refused",
    "refusal": "refused",
}


@dataclass(slots=True)
class ApiReply:
    sent: ApiRequest  # what this answers
    text: str
    thinking: str
    finish: Finish
    tokens_in: int
    tokens_out: int
    tokens_thinking: int
    tokens_cached: int  # these two are parts of tokens_in
    tokens_written: int
    thinking_counted: bool
    counted: bool  # by the server; otherwise the counts are estimates
    billed: float | None  # dollars, where the server says
    raw: str


def read_reply(data: Any, raw: str, sent: ApiRequest) -> ApiReply:
    """Raises a `Fault` for a body that holds no reply, whatever its status was."""
    choices = data.get("choices") if isinstance(data, dict) else None
    choice = _mapping(choices[0]) if isinstance(choices, list) and choices else {}
    if choice.get("error"):
        raise read_fault(200, choice, raw, {})
    message, reason = choice.get("message"), str(choice.get("finish_reason"))
    if reason in ("error", "abort"):
        raise Fault(Kind.FLAKY, f"the server broke off the reply ({reason})")
    if not isinstance(message, dict):
        if not isinstance(choice.get("text"), str) and reason not in _FINISH:
            raise Fault(Kind.FLAKY, f"no reply in {read_fault(200, None, raw, {})}")
        message = {"content": choice.get("text")}
    # Without a reasoning parser, thinking stays in the text.
    thinking, text, *_ = part_thinking(_text(message.get("content")))
    thinking = _text(message.get("reasoning") or message.get("reasoning_content")) + thinking
    finish = _FINISH.get(reason, "stop")
    if refusal := _text(message.get("refusal")):
        text, finish = refusal, "refused"

    usage = _mapping(data.get("usage"))
    inputs = _mapping(usage.get("prompt_tokens_details"))
    tokens_in = _count(usage.get("prompt_tokens"))
    tokens_out = _count(usage.get("completion_tokens"))
    hidden = _count(_mapping(usage.get("completion_tokens_details")).get("reasoning_tokens"))
    if hidden > tokens_out or _count(usage.get("total_tokens")) == tokens_in + tokens_out + hidden:
        tokens_out += hidden  # some hosts count thinking apart
    counted = bool(tokens_in) and bool(tokens_out or not (text or thinking))
    tokens_in = tokens_in or estimate_tokens(sent.text)
    tokens_out = tokens_out or estimate_tokens(text + thinking)
    cached = min(tokens_in, _count(inputs.get("cached_tokens")))
    billed = usage.get("cost")
    thinking = thinking.strip()
    return ApiReply(
        sent=sent,
        text=text,
        thinking=thinking,
        finish=finish,
        tokens_in=tokens_in,
        tokens_out=tokens_out,
        tokens_thinking=hidden or (min(tokens_out, estimate_tokens(thinking)) if thinking else 0),
        tokens_cached=cached,
        tokens_written=min(tokens_in - cached, _count(inputs.get("cache_write_tokens"))),
        thinking_counted=bool(hidden or not thinking),
        counted=counted,
        billed=float(billed) if isinstance(billed, int | float) and 0 <= billed < 1e6 else None,
        raw=raw,
    )


def cut_at_stop(received: ApiReply, stops: tuple[str, ...]) -> None:
    """End the text at its first stop string, for servers that were not sent it or ignored it."""
    ends = [end for stop in stops if stop and (end := received.text.find(stop)) >= 0]
    if ends and received.finish in ("stop", "length"):
        received.text, received.finish = received.text[: min(ends)], "stop"


def _text(content: Any) -> str:
    if isinstance(content, list):
        content = "".join(str(_mapping(part).get("text") or "") for part in content)
    return "" if content is None else _UNSTORABLE.sub("\ufffd", str(content))


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _count(value: Any) -> int:
    return int(value) if isinstance(value, int | float) and 0 < value < 2**31 else 0
