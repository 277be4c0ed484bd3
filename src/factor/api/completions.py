"""Finds the visible reply in each completion that a trainer hands to a reward function."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from factor.api.problems import as_list
from factor.checking.thinking import closes_unopened, opens_thinking, split_thinking

# Where TRL puts the thinking of a message that it has parsed.
_THINKING_KEYS = ("reasoning_content", "thinking")


def visible_replies(
    completions: Sequence[Any], prompts: Sequence[Any], opened: bool | None
) -> list[str]:
    """Return each completion's text without its thinking.

    A chat template may end the prompt with an opening thinking tag. Everything is then thinking
    until the closing tag. `opened` says whether the template does so. If it is None, this is
    inferred from the prompt where possible. Chat messages do not show their template, so for those
    it is inferred from how many completions have a closing tag without an opening one.
    """
    texts = [_text(completion) for completion in completions]
    known = [
        False if _is_parsed(completion) else _opens(prompt) if opened is None else opened
        for completion, prompt in zip(completions, prompts, strict=True)
    ]
    unknown = [text for text, is_opened in zip(texts, known, strict=True) if is_opened is None]
    half_close = 2 * sum(map(_replies_after_unopened_thinking, unknown)) >= len(unknown)
    return [
        split_thinking(text, opened=half_close if is_opened is None else is_opened).visible
        for text, is_opened in zip(texts, known, strict=True)
    ]


def _opens(prompt: Any) -> bool | None:
    """Return whether a prompt ends with an open thinking tag.

    Return None for chat messages that show no such tag, since their template may still add one.
    """
    if isinstance(prompt, str):
        return opens_thinking(prompt)
    return opens_thinking(_text(as_list(prompt)[-1:])) or None


def _replies_after_unopened_thinking(text: str) -> bool:
    """Return whether a text closes a thinking tag that it never opened, and then has a reply."""
    return closes_unopened(text) and bool(split_thinking(text).visible)


def _is_parsed(completion: Any) -> bool:
    """Return whether a completion's chat messages hold the model's thinking in a separate field.

    If so, the training library has already split the thinking from the visible reply.
    """
    messages = _assistant_messages(completion)
    return any(isinstance(each.get(key), str) for each in messages for key in _THINKING_KEYS)


def _assistant_messages(completion: Any) -> Iterable[Mapping[str, Any]]:
    """Return the assistant's messages in a completion. A message with no role counts as one."""
    messages = (each for each in as_list(completion) if isinstance(each, Mapping))
    return (each for each in messages if each.get("role", "assistant") == "assistant")


def _text(completion: Any) -> str:
    """Return a completion as text: a string unchanged, or else the assistant's messages joined."""
    if isinstance(completion, str):
        return completion
    messages = _assistant_messages(completion)
    parts = (part for message in messages for part in as_list(message.get("content")))
    texts = (part.get("text") if isinstance(part, Mapping) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))
