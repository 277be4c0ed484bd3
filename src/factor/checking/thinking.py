"""Separates a model's thinking from its visible reply, for back ends, importers and the judge."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from factor.records import THINKING_USED, WORKING_HIDDEN, Node, Reply

_BEGINS = re.compile(
    r"<(?:seed:)?(?:think(?:ing)?|thought)>|\[THINK\]|◁think▷"
    r"|<\|(?:begin_of_thought|START_THINKING)\|>|<\|channel>thought"
    r"|<\|channel\|>analysis(?:<\|message\|>)?",
    re.IGNORECASE,
)
_ENDS = re.compile(
    r"</(?:seed:)?(?:think(?:ing)?|thought)>|\[/THINK\]|◁/think▷"
    r"|<\|(?:end_of_thought|END_THINKING)\|>|<channel\|>"
    r"|(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>|assistantfinal",
    re.IGNORECASE,
)
# gpt-oss, where the server has dropped its special tokens: `analysis...assistantfinal...`.
_BARE_ANALYSIS = re.compile(r"\s*analysis(?=[^\sa-z:,.])")


class SplitOutput(NamedTuple):
    """A model's output, divided into its thinking and its visible reply."""

    thinking: str  # empty if there is none
    visible: str
    thinking_start: int = 0  # where each begins in the text
    visible_start: int = 0


def split_thinking(text: str, *, opened: bool = False) -> SplitOutput:
    """Split a model's output into its thinking and its visible reply.

    Everything before the last closing tag, such as `</think>`, is thinking. Thinking that is never
    closed runs to the end. The opening tag may be missing, since a chat template can write it:
    `opened` says that it did.
    """
    bare = _BARE_ANALYSIS.match(text)
    if not (opened or bare or _may_be_marked(text)):
        return SplitOutput("", text)
    ends = list(_ENDS.finditer(text))
    first = _BEGINS.search(text) or bare
    start = first.end() if first and not text[: first.start()].strip() else 0
    if ends:
        visible_start = len(text) - len(text[ends[-1].end() :].lstrip())
        again = _BEGINS.search(text, visible_start)
        visible = text[visible_start : again.start() if again else None]
        return _parted(text, start, ends[-1].start(), visible, visible_start)
    if first is None and not opened:
        return SplitOutput("", text)
    if first is None or opened:
        return _parted(text, start, len(text), "", len(text))
    return _parted(text, first.end(), len(text), text[: first.start()].rstrip(), 0)


def _may_be_marked(text: str) -> bool:
    """Return whether the text might contain a thinking tag (a quick filter for the regexes)."""
    return "<" in text or "◁" in text or "assistantfinal" in text or "k]" in text or "K]" in text


def ends_thinking(text: str) -> bool:
    """Return whether the text contains a tag that closes thinking, such as `</think>`."""
    return _ENDS.search(text) is not None


def closes_unopened(text: str) -> bool:
    """Return whether the text has a tag such as `</think>` with no opening tag before it.

    This happens when the chat template wrote the opening tag.
    """
    end = _ENDS.search(text) if _may_be_marked(text) else None
    return bool(end) and not (
        _BEGINS.search(text, 0, end.start() if end else 0) or _BARE_ANALYSIS.match(text)
    )


def opens_thinking(prompt: str) -> bool:
    """Return whether a prompt ends in a tag such as `<think>`, as some chat templates do."""
    ending = prompt.rstrip()[-40:]
    return any(mark.end() == len(ending) for mark in _BEGINS.finditer(ending))


def _parted(text: str, start: int, end: int, visible: str, visible_start: int) -> SplitOutput:
    """Return a `SplitOutput` whose thinking is `text[start:end]` without the spaces round it."""
    thinking = text[start:end]
    start += len(thinking) - len(thinking.lstrip())
    return SplitOutput(thinking.strip(), visible, start, visible_start)


def thinking_of(reply: str, apart: str) -> str:
    """Return all of a call's thinking: `apart`, which came separately, and any inside `reply`."""
    apart, within = apart.strip(), split_thinking(reply).thinking
    return f"{apart}\n{within}" if apart and within and apart != within else apart or within


def thinking_of_calls(nodes: Iterable[Node]) -> str:
    """Return the thinking of all these calls, joined by blank lines."""
    return "\n\n".join(filter(None, (thinking_of(each.reply, each.thinking) for each in nodes)))


def thinking_flags(reply: Reply) -> tuple[str, ...]:
    """Return flags that say whether the model used thinking, and whether that text was hidden."""
    if thinking_of(reply.text, reply.thinking):
        return (THINKING_USED,)
    return (THINKING_USED, WORKING_HIDDEN) if reply.tokens_thinking else ()
