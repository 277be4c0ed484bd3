"""Finds the visible reply in each completion that a trainer hands to a reward function."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from factor.api.problems import as_list
from factor.checking.thinking import closes_unopened, opens_thinking, part_thinking

# Where TRL puts the thinking of a message that it has parsed.
_THINKING_KEYS = ("reasoning_content", "thinking")


def visible_replies(
    completions: Sequence[Any], prompts: Sequence[Any], opened: bool | None
) -> list[str]:
    """Return each completion's text without its thinking.

    A chat template may open the thinking, and then all is thinking until a closing mark. `opened`
    says whether it did. With None, that is told from the prompt if it can be. Chat messages do not
    show their template, so for those it is told from how many completions close their thinking.
    """
    texts = [_text(completion) for completion in completions]
    known = [
        False if _is_parsed(completion) else _opens(prompt) if opened is None else opened
        for completion, prompt in zip(completions, prompts, strict=True)
    ]
    unknown = [text for text, is_opened in zip(texts, known, strict=True) if is_opened is None]
    half_close = 2 * sum(map(_replies_after_unopened_thinking, unknown)) >= len(unknown)
    return [
        part_thinking(text, opened=half_close if is_opened is None else is_opened).visible
        for text, is_opened in zip(texts, known, strict=True)
    ]


def _opens(prompt: Any) -> bool | None:
    """Return whether a prompt opens the thinking, or None if it does not show that."""
    if isinstance(prompt, str):
        return opens_thinking(prompt)
    return opens_thinking(_text(as_list(prompt)[-1:])) or None


def _replies_after_unopened_thinking(text: str) -> bool:
    return closes_unopened(text) and bool(part_thinking(text).visible)


def _is_parsed(completion: Any) -> bool:
    messages = _assistant_messages(completion)
    return any(isinstance(each.get(key), str) for each in messages for key in _THINKING_KEYS)


def _assistant_messages(completion: Any) -> Iterable[Mapping[str, Any]]:
    messages = (each for each in as_list(completion) if isinstance(each, Mapping))
    return (each for each in messages if each.get("role", "assistant") == "assistant")


def _text(completion: Any) -> str:
    """Return a string as it is, or else the text of the assistant's messages."""
    if isinstance(completion, str):
        return completion
    messages = _assistant_messages(completion)
    parts = (part for message in messages for part in as_list(message.get("content")))
    texts = (part.get("text") if isinstance(part, Mapping) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))
