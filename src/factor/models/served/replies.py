"""Parses a server's response body into the reply text, the thinking and the token counts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from factor.checking.thinking import ends_thinking, split_thinking
from factor.models.base import estimate_tokens
from factor.models.scoring import Place
from factor.models.served.dialect import ApiRequest
from factor.models.served.faults import Fault, FaultKind, printable, read_fault
from factor.models.served.wires import incoming, mapping
from factor.records import Finish

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_FINISH: dict[str, Finish] = {
    "length": "length",
    "max_tokens": "length",
    "repetition": "length",
    "model_length": "overflow",
    "model_context_window_exceeded": "overflow",
    **dict.fromkeys(("content_filter", "refusal", "recitation", "safety"), "refused"),
    **dict.fromkeys(("blocklist", "prohibited_content", "spii", "sensitive"), "refused"),
}
_BROKEN_OFF = ("error", "abort", "aborted", "insufficient_system_resource", "network_error")
# The most tokens that a server may count for hidden special tokens: in general, and for Claude.
_TOKENS_ROUND_A_REPLY, _TOKENS_ROUND_CLAUDES_REPLY = 16, 8
_SHORTEST_TOKENS = re.compile(rb" ?[A-Za-z]{1,2}|.", re.DOTALL)


@dataclass(slots=True)
class ApiReply:
    """A server's parsed response to one request."""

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
    tier: str | None = None  # the service tier, which affects the price
    speed: str | None = None  # this affects the price too
    host: str = ""  # the upstream host that a router passed the request to
    refused_as: str = ""  # the service's category, if it refused and named one
    is_mid_thought: bool = False  # it ends within its thinking
    is_loop: bool = False  # the server ended it for repeating itself, so a larger cap is no use
    is_batched: bool = False
    server: str = ""
    top_tokens: Sequence[Place] = ()


def read_reply(data: Any, raw: str, sent: ApiRequest) -> ApiReply:
    """Parse a response body into an `ApiReply`, estimating any token counts that it lacks.

    `data` is the parsed JSON, and `raw` is its text. Raises `Fault` for a body that holds no reply,
    whatever its HTTP status was.
    """
    data = incoming(sent.path, data)
    message, reason = _message(data, raw)
    finish = _FINISH.get(reason, "stop")
    content = _text(message.get("content"))
    apart = _text(message.get("reasoning") or message.get("reasoning_content"))
    if sent.prefill and not content:  # a reasoning parser takes a continued reply for thinking
        content, apart = apart, ""
    # Without such a parser, thinking stays in the text.
    thinking, text, *_ = split_thinking(content)
    is_mid_thought = bool(content.strip()) and not text and not ends_thinking(content)
    thinking = (apart + thinking).strip()
    if refusal := _text(message.get("refusal")):
        text, finish = refusal, "refused"

    usage = mapping(data.get("usage"))
    inputs = mapping(usage.get("prompt_tokens_details"))
    tokens_in = _count(usage.get("prompt_tokens"))
    tokens_out, hidden = _output_tokens(usage, tokens_in)
    counted = bool(tokens_in) and bool(tokens_out or not (text or thinking))
    tokens_in = tokens_in or estimate_tokens(sent.text)
    tokens_out = tokens_out or estimate_tokens(text + thinking)
    guessed = min(tokens_out, estimate_tokens(thinking)) if thinking else 0
    if not thinking and tokens_out > _most_tokens(content or text, sent):
        guessed = tokens_out - estimate_tokens(text)
    cached = min(tokens_in, _count(inputs.get("cached_tokens")))
    tier = data.get("service_tier")
    return ApiReply(
        sent=sent,
        text=text,
        thinking=thinking,
        finish=finish,
        tokens_in=tokens_in,
        tokens_out=tokens_out,
        tokens_thinking=hidden or guessed,
        tokens_cached=cached,
        tokens_written=min(tokens_in - cached, _count(inputs.get("cache_write_tokens"))),
        thinking_counted=bool(hidden or not guessed),
        counted=counted,
        billed=_billed(usage),
        raw=raw,
        tier=tier if isinstance(tier, str) else None,
        speed=_text(usage.get("speed")) or None,
        host=printable(_text(data.get("provider")))[:100],
        refused_as=printable(_text(message.get("refused_as")))[:100],
        is_mid_thought=is_mid_thought,
        is_loop=reason == "repetition",
        top_tokens=_top_tokens(data["choices"][0].get("logprobs"))
        if "logprobs" in sent.body
        else (),
    )


def _top_tokens(logprobs: Any) -> list[Place]:
    """Return each generated token with its top-k logprobs, or [] if the shape is unknown.

    Both the chat shape and the plain completion shape are read.
    """
    try:
        if content := logprobs.get("content"):
            written = [place["token"] for place in content]
            tops = [
                [(each["token"], each["logprob"]) for each in place["top_logprobs"]]
                for place in content
            ]
        else:
            written = logprobs["tokens"]
            tops = [list(top.items()) for top in logprobs["top_logprobs"]]
        return [
            (str(token), [(str(text), float(value)) for text, value in top if value is not None])
            for token, top in zip(written, tops, strict=True)
        ]
    except (AttributeError, KeyError, TypeError, ValueError):
        return []


def capped_reply(fault: Fault, sent: ApiRequest) -> ApiReply:
    """Turn a server's error about reaching the output token limit into an empty reply.

    The reply's finish reason is "length". The error gives no token counts, so the whole limit is
    counted as thinking tokens.
    """
    usage = {"completion_tokens_details": {"reasoning_tokens": sent.cap}}
    choice = {"message": {}, "finish_reason": "length"}
    return read_reply({"choices": [choice], "usage": usage}, fault.raw, sent)


def _most_tokens(shown: str, sent: ApiRequest) -> int:
    """Return the greatest number of output tokens that the visible reply `shown` could have taken.

    If the server counts more than this, the model used hidden thinking tokens.
    """
    if sent.hides_thinking:
        return len(_SHORTEST_TOKENS.findall(shown.encode())) + _TOKENS_ROUND_CLAUDES_REPLY
    return len(shown.encode()) + _TOKENS_ROUND_A_REPLY  # no token is shorter than a byte


def _message(data: Any, raw: str) -> tuple[dict[str, Any], str]:
    """Return the first choice's message and finish reason, or raise `Fault` if it has none."""
    choices = data.get("choices") if isinstance(data, dict) else None
    choice = mapping(choices[0]) if isinstance(choices, list) and choices else {}
    if choice.get("error"):
        raise read_fault(200, choice, raw, {})
    # Gemini adds why: `content_filter: RECITATION`.
    reason = str(choice.get("finish_reason")).partition(":")[0].lower()
    if reason in _BROKEN_OFF:
        raise Fault(
            FaultKind.FLAKY, f"the server broke off the reply ({reason})", may_be_billed=True
        )
    if not isinstance(message := choice.get("message"), dict):
        if not isinstance(choice.get("text"), str) and reason not in _FINISH:
            text = f"no reply in {read_fault(200, None, raw, {})}"
            raise Fault(FaultKind.FLAKY, text, may_be_billed=True)
        message = {"content": choice.get("text")}
    return message, reason


def _output_tokens(usage: dict[str, Any], tokens_in: int) -> tuple[int, int]:
    """Return the number of all output tokens, and how many of those are thinking tokens.

    Some hosts count thinking separately, or only in `total_tokens`.
    """
    written = _count(usage.get("completion_tokens"))
    hidden = _count(mapping(usage.get("completion_tokens_details")).get("reasoning_tokens"))
    unexplained = _count(usage.get("total_tokens")) - tokens_in - written
    if tokens_in and unexplained > 0:
        return written + unexplained, max(hidden, unexplained)
    return written + hidden if hidden > written else written, hidden


def _billed(usage: dict[str, Any]) -> float | None:
    """Return the cost in dollars that the response states, or None if it states no valid one.

    With the user's own upstream key, OpenRouter's `cost` is only its fee, so the upstream cost is
    added.
    """
    amounts = [usage.get("cost")]
    if usage.get("is_byok"):
        amounts.append(mapping(usage.get("cost_details")).get("upstream_inference_cost"))
    known = [each for each in amounts if isinstance(each, int | float) and 0 <= each < 1e6]
    return float(sum(known)) if len(known) == len(amounts) else None


def cut_at_stop(received: ApiReply, stops: tuple[str, ...]) -> None:
    """End the text at its first stop string, for servers that were not sent it or ignored it."""
    ends = [end for stop in stops if stop and (end := received.text.find(stop)) >= 0]
    if ends and received.finish in ("stop", "length"):
        received.text, received.finish = received.text[: min(ends)], "stop"


def _text(content: Any) -> str:
    """Return a message's content as one string, with NUL and surrogate characters replaced."""
    if isinstance(content, list):
        content = "".join(str(mapping(part).get("text") or "") for part in content)
    return "" if content is None else _UNSTORABLE.sub("\ufffd", str(content))


def _count(value: Any) -> int:
    """Return a reported token count as an int, or 0 if it is missing or out of range."""
    return int(value) if isinstance(value, int | float) and 0 < value < 2**31 else 0
