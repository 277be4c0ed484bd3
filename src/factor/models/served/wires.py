"""Converts between the OpenAI chat format and the Responses, Ollama and Anthropic APIs.

Other modules write requests and read replies in the chat format. They are converted, and given
cache breakpoints, only as they are sent and received.
"""

from typing import Any

from factor.models.served.anthropic_wire import MESSAGES, from_message, to_messages
from factor.models.served.faults import Fault

RESPONSES, OLLAMA_GENERATE = "/responses", "/api/generate"
CAP_FIELDS = ("max_completion_tokens", "max_tokens")
EXPLICIT_CACHE = {"mode": "explicit"}

_RESPONSE_ENDS = {"max_output_tokens": "length", "content_filter": "content_filter"}
_OLLAMA_TOP_LEVEL = ("model", "prompt", "keep_alive", "think", "format", "logprobs", "top_logprobs")


def outgoing(path: str, body: dict[str, Any]) -> dict[str, Any]:
    """Convert an OpenAI-style request body to the format that the endpoint `path` expects."""
    if "prompt_cache_key" in body and "prompt_cache_options" in body and "messages" in body:
        kind = "input_text" if path == RESPONSES else "text"
        body = body | {"messages": _with_breakpoint(body["messages"], kind)}
    if path == MESSAGES:
        return to_messages(body)
    if path not in (RESPONSES, OLLAMA_GENERATE):
        return body
    rest = dict(body)
    caps = [rest.pop(field) for field in CAP_FIELDS if field in rest]
    effort = rest.pop("reasoning_effort", None)
    if path == OLLAMA_GENERATE:
        top = {field: rest.pop(field) for field in _OLLAMA_TOP_LEVEL if field in rest}
        own = rest.pop("options", {})
        # Unlike its /v1, this fills in what the model's own file says.
        neutral = {"top_p": 1.0, "top_k": 0, "min_p": 0.0, "repeat_penalty": 1.0}
        options = neutral | rest | ({"num_predict": caps[0]} if caps else {}) | own
        return top | {"raw": True, "stream": False, "options": options}
    rest["input"] = rest.pop("messages")
    if rest.pop("logprobs", None):
        rest["include"] = ["message.output_text.logprobs"]
    if caps:
        rest["max_output_tokens"] = caps[0]
    if effort is not None:
        rest["reasoning"] = {"effort": effort} | rest.get("reasoning", {})
    return {"store": False} | rest  # by default OpenAI keeps the exchange


def incoming(path: str, data: Any) -> Any:
    """Convert a response body from the endpoint `path` to the OpenAI chat completion format.

    A body with an unexpected shape is returned unchanged, for `read_reply` to reject.
    """
    if path == OLLAMA_GENERATE and isinstance(data, dict) and "response" in data:
        ended = data.get("done_reason") if data.get("done", True) else "abort"
        message = {"content": data["response"], "reasoning": data.get("thinking")}
        usage = {"prompt_tokens": data.get("prompt_eval_count")}
        usage["completion_tokens"] = data.get("eval_count")
        logprobs = {"content": data.get("logprobs")}
        choice = {"message": message, "finish_reason": ended, "logprobs": logprobs}
        return {"choices": [choice], "usage": usage}
    if path == MESSAGES and isinstance(data, dict) and isinstance(data.get("content"), list):
        return from_message(data)
    if path == RESPONSES and isinstance(data, dict) and isinstance(data.get("output"), list):
        return _from_response(data)
    return data


def with_chat_parameter_names(path: str, fault: Fault, body: dict[str, Any]) -> Fault:
    """Rename the parameters in a fault from the endpoint's names to the chat API's names.

    The fault is changed in place and returned, so that a refused parameter can be found in `body`.
    """
    cap = next((field for field in CAP_FIELDS if field in body), CAP_FIELDS[0])
    renamed = {
        RESPONSES: {"max_output_tokens": cap, "reasoning.effort": "reasoning_effort"},
        MESSAGES: {"output_config.effort": "reasoning_effort"},
    }
    for theirs, ours in renamed.get(path, {}).items():
        fault.param, fault.message = (t.replace(theirs, ours) for t in (fault.param, fault.message))
    return fault


def _with_breakpoint(messages: list[dict[str, Any]], kind: str) -> list[dict[str, Any]]:
    """Return the messages with a prompt cache breakpoint before the final question.

    It goes on the last earlier turn that is not the assistant's, since those cannot take one.
    `kind` is the API's type name for a text part.
    """
    inputs = [at for at, message in enumerate(messages) if message["role"] != "assistant"]
    if len(inputs) < 2:
        return messages
    marked, at = list(messages), inputs[-2]
    part = {"type": kind, "text": marked[at]["content"], "prompt_cache_breakpoint": EXPLICIT_CACHE}
    marked[at] = marked[at] | {"content": [part]}
    return marked


def _texts(items: list[dict[str, Any]], kind: str, key: str = "text") -> list[str]:
    """Return the text of each output item in an OpenAI Responses API reply.

    An item's text joins the field `key` of its content parts of type `kind`. Empty texts are
    dropped, and so are duplicates, since models sometimes repeat a message.
    """
    contents = [item["content"] for item in items if isinstance(item.get("content"), list)]
    texts = (
        "".join(
            str(part.get(key) or "") for part in map(mapping, parts) if part.get("type") == kind
        )
        for parts in contents
    )
    return list(dict.fromkeys(filter(None, texts)))


def _from_response(data: dict[str, Any]) -> dict[str, Any]:
    """Convert a Responses API body to the OpenAI chat completion format."""
    items = [item for item in data["output"] if isinstance(item, dict)]
    final = [item for item in items if item.get("phase") == "final_answer"]
    answer = _texts(final or items, "output_text")
    # What else the model wrote on the way to its answer is thinking. A summary of it is not.
    commentary = [text for text in _texts(items, "output_text") if text not in answer]
    message = {
        "content": "\n\n".join(answer),
        "refusal": "\n\n".join(_texts(items, "refusal", "refusal")),
        "reasoning": "\n\n".join(_texts(items, "reasoning_text") + commentary),
    }
    reason = str(mapping(data.get("incomplete_details")).get("reason"))
    ended = "stop" if data.get("status") == "completed" else _RESPONSE_ENDS.get(reason, "abort")
    usage = mapping(data.get("usage"))
    parts = (mapping(part) for item in final or items for part in item.get("content") or ())
    logprobs = {"content": next(filter(None, (part.get("logprobs") for part in parts)), None)}
    return {
        "choices": [{"message": message, "finish_reason": ended, "logprobs": logprobs}],
        "service_tier": data.get("service_tier"),
        "usage": {
            "prompt_tokens": usage.get("input_tokens"),
            "completion_tokens": usage.get("output_tokens"),
            "prompt_tokens_details": usage.get("input_tokens_details"),
            "completion_tokens_details": usage.get("output_tokens_details"),
        },
    }


def mapping(value: Any) -> dict[str, Any]:
    """Return the value if it is a dict, or else an empty dict."""
    return value if isinstance(value, dict) else {}
