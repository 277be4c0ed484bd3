"""Describes, as data, how each provider's API differs from the others."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from factor.models.served.anthropic_wire import MESSAGES

OPENAI_URL = "https://api.openai.com/v1"

# Qwen and most other templates read the first key; DeepSeek and Granite read the second.
_TEMPLATE_OFF = {"chat_template_kwargs": {"enable_thinking": False, "thinking": False}}
_TEMPLATE_ON = {"chat_template_kwargs": {"enable_thinking": True, "thinking": True}}
Budget = Callable[[int], dict[str, Any]]  # the fields that allow so many tokens of thinking
_NO_PENALTIES = {"presence_penalty": 0.0, "frequency_penalty": 0.0}


@dataclass(frozen=True, slots=True)
class Provider:
    """The defaults, request fields and known behaviour of one provider's API."""

    url: str | None  # the default; None means that we start the server
    concurrency: int  # the default, for each replica
    url_env: str | None = None
    key_env: str | None = None  # read for the provider's own URL only
    # Sent with every request, since the server would fill in something else.
    always: dict[str, Any] = field(default_factory=dict)
    thinking_off: dict[str, Any] = field(default_factory=dict)
    thinking_on: dict[str, Any] = field(default_factory=dict)
    thinking_budget: Budget | None = None
    least_budget: int = 1
    zero_budget: int | None = None  # sent for a budget of 0, since not every model has a switch
    takes_effort: bool = True
    effort_switches_thinking: bool = True
    gives_logprobs: bool = False
    prefill: dict[str, Any] | None = None  # the fields that enable prefill; None if unsupported
    echoes_prefill: bool = False
    truncates_prompts: bool = False  # answers an overlong prompt after dropping its start
    sdk: str = "openai"  # the package that a hosted service is reached through
    chat_path: str = "/chat/completions"
    plain_text_path: str = "/completions"
    ignores: tuple[str, ...] = ()  # parameters that it accepts but silently ignores
    thinks_by_default: bool = False
    ignores_while_thinking: tuple[str, ...] = ()
    hides_thinking: bool = False  # may return neither the thinking nor its token count
    summarises_thinking: bool = False
    needs_cache_breakpoint: bool = False  # without one, it caches whole prompts, never reused
    seller: str | None = None  # its name in the price list, if it sells only its own list
    states_cost: bool = False  # each reply states its cost in dollars


PROVIDERS = {
    "openai": Provider(
        OPENAI_URL,
        concurrency=32,
        url_env="OPENAI_BASE_URL",
        key_env="OPENAI_API_KEY",
        gives_logprobs=True,
        thinking_off={"reasoning_effort": "none"},
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        concurrency=16,
        key_env="OPENROUTER_API_KEY",
        # Otherwise a host that ignores our sampling may serve the call, or its middle be cut out.
        always={
            "provider": {"require_parameters": True},
            "plugins": [{"id": "context-compression", "enabled": False}],
        },
        thinking_off={"reasoning": {"effort": "none"}},
        thinking_budget=lambda tokens: {"reasoning": {"max_tokens": tokens}},
        gives_logprobs=True,
        seller="openrouter",
        states_cost=True,
    ),
    "anthropic": Provider(
        "https://api.anthropic.com/v1",
        concurrency=16,
        url_env="ANTHROPIC_BASE_URL",
        key_env="ANTHROPIC_API_KEY",
        sdk="anthropic",
        chat_path=MESSAGES,
        ignores=("presence_penalty",),
        thinking_on={"thinking": {"type": "enabled", "budget_tokens": 16_000}},
        thinking_budget=lambda tokens: {"thinking": {"type": "enabled", "budget_tokens": tokens}},
        least_budget=1024,
        effort_switches_thinking=False,
        summarises_thinking=True,
        seller="anthropic",
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        concurrency=16,
        key_env="GEMINI_API_KEY",
        thinking_off={"reasoning_effort": "none"},
        seller="google",
    ),
    "deepseek": Provider(
        "https://api.deepseek.com/v1",
        concurrency=32,
        key_env="DEEPSEEK_API_KEY",
        thinking_off={"thinking": {"type": "disabled"}},
        thinking_on={"thinking": {"type": "enabled"}},
        thinks_by_default=True,
        ignores_while_thinking=("temperature", "top_p", "presence_penalty"),
        seller="deepseek",
    ),
    "vllm": Provider(
        None,
        concurrency=128,
        # What is not sent comes from the model's generation_config.json.
        always={"top_p": 1.0, "top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0} | _NO_PENALTIES,
        thinking_off=_TEMPLATE_OFF,
        thinking_on=_TEMPLATE_ON,
        thinking_budget=lambda tokens: {"thinking_token_budget": tokens},
        zero_budget=0,
        gives_logprobs=True,
        prefill={"continue_final_message": True, "add_generation_prompt": False},
    ),
    "llamacpp": Provider(
        "http://127.0.0.1:8080/v1",
        concurrency=4,
        # Its prompt cache can change the logits from one run to the next.
        always={
            "top_p": 1.0,
            "top_k": 0,
            "min_p": 0.0,
            "repeat_penalty": 1.0,
            "cache_prompt": False,
            **_NO_PENALTIES,
        },
        thinking_off=_TEMPLATE_OFF,
        thinking_on=_TEMPLATE_ON,
        # Builds differ in which of the two they read.
        thinking_budget=lambda n: {"reasoning_budget_tokens": n, "thinking_budget_tokens": n},
        zero_budget=1,  # it takes 0 for no limit
        gives_logprobs=True,
        prefill={},
        echoes_prefill=True,
    ),
    "ollama": Provider(
        "http://127.0.0.1:11434/v1",
        concurrency=2,  # it serves one at a time, and time in its queue counts against ours
        always=_NO_PENALTIES,  # or else they come from the model's own file
        thinking_off={"reasoning_effort": "none"},
        truncates_prompts=True,
        gives_logprobs=True,
        plain_text_path="/api/generate",  # its /v1/completions applies the chat template
    ),
}
