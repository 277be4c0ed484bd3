"""Converts between the OpenAI chat format and Anthropic's Messages API."""

from typing import Any

MESSAGES = "/messages"
_CACHED = {"cache_control": {"type": "ephemeral"}}


def to_messages(body: dict[str, Any]) -> dict[str, Any]:
    """Convert an OpenAI-style chat request body to an Anthropic Messages request body."""
    sent = dict(body)
    turns = [dict(turn) for turn in sent.pop("messages")]
    if len(turns) > 1:  # a top-level cache breakpoint would include the question, which varies
        turns[-2]["content"] = [{"type": "text", "text": turns[-2]["content"], **_CACHED}]
    if turns[0]["role"] == "system":
        sent["system"] = turns.pop(0)["content"]
    if "max_completion_tokens" in sent:
        sent["max_tokens"] = sent.pop("max_completion_tokens")
    if (effort := sent.pop("reasoning_effort", None)) not in (None, "none"):
        sent["output_config"] = {"effort": effort} | sent.get("output_config", {})
    sent.pop("presence_penalty", None)
    thinking = sent.get("thinking")
    if isinstance(thinking, dict) and thinking.get("type") not in ("adaptive", "enabled"):
        sent["thinking"] = {key: value for key, value in thinking.items() if key != "display"}
    return sent | {"messages": turns}


def from_message(data: dict[str, Any]) -> dict[str, Any]:
    """Convert an Anthropic Messages response to an OpenAI-style chat completion response."""
    blocks = [block for block in data["content"] if isinstance(block, dict)]

    def joined(kind: str) -> str:
        """Return the concatenated text of all content blocks of this type."""
        return "".join(str(block.get(kind) or "") for block in blocks if block.get("type") == kind)

    usage = data.get("usage") or {}
    read, written = (usage.get(f"cache_{how}_input_tokens") or 0 for how in ("read", "creation"))
    has_thought = any("thinking" in str(block.get("type")) for block in blocks)
    thought = (usage.get("output_tokens_details") or {}).get("thinking_tokens")
    if has_thought and not thought:  # count as thinking all that the text does not explain
        thought = max(1, (usage.get("output_tokens") or 0) - len(joined("text")) // 4)
    message = {"content": joined("text"), "reasoning": joined("thinking")}
    if isinstance(details := data.get("stop_details"), dict) and details.get("type") == "refusal":
        why = (details.get("explanation"), details.get("category") and f"({details['category']})")
        message["refusal"] = " ".join(map(str, filter(None, why)))
        message["refused_as"] = str(details.get("category") or "")
    return {
        "choices": [{"message": message, "finish_reason": data.get("stop_reason")}],
        "usage": {
            "prompt_tokens": (usage.get("input_tokens") or 0) + read + written,
            "completion_tokens": usage.get("output_tokens"),
            "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
            "completion_tokens_details": {"reasoning_tokens": thought},
            "speed": usage.get("speed"),
        },
    }
