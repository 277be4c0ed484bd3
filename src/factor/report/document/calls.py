"""Collects prompts and replies for the page's script, without storing any of them twice."""

from collections.abc import Sequence
from typing import Any

from factor.models.layout import Message
from factor.records import SOUND, Node, Step
from factor.report.document.highlights import shortened
from factor.report.exchanges import Exchanges

MOST_TEXT = 20_000  # characters of a problem or a reply; `factor show` and `export` have the rest
_MOST_PROMPT = 200_000


class CallList:
    """Collects the calls of a batch of attempts.

    The opening of a prompt, which is its instruction and examples, is kept once for all batches.
    """

    def __init__(self) -> None:
        self.openings: list[list[tuple[str, str]]] = []
        self._opening_places: dict[str, int] = {}
        self._calls: list[dict[str, Any]] = []
        self._places: dict[tuple[Exchanges, str], int] = {}

    def add(self, node: Node, steps: Sequence[Step], exchanges: Exchanges) -> list[list[Any]]:
        """Store the node's calls. Return each one's index in the batch and its reply's marks."""
        found = []
        for each in exchanges.of_node(node):
            opening = self._opening_places.setdefault(each.shared, len(self.openings))
            if opening == len(self.openings):
                self.openings.append(_turns(each.opening))
            # Under --fresh, two runs have different replies for one key.
            place = self._places.setdefault((exchanges, each.key), len(self._calls))
            if place == len(self._calls):
                reply = each.reply
                call = {
                    "opening": opening,
                    "question": _turns(each.question),
                    "thinking": shortened(reply.thinking, MOST_TEXT),
                    "reply": shortened(reply.text, MOST_TEXT),
                    "finish": reply.finish,
                    "caveat": each.caveat,
                }
                self._calls.append(call)
            found.append([place, marks(node.reply, steps) if each.reply.text == node.reply else []])
        return found

    def take(self) -> list[dict[str, Any]]:
        """Return the calls of the current batch, and start an empty batch."""
        calls, self._calls, self._places = self._calls, [], {}
        return calls


def shown_verdict(step: Step) -> str:
    """Return the step's verdict, or "leap" if it is right but skips the working."""
    return "leap" if step.leap and step.verdict in SOUND else step.verdict


def marks(reply: str, steps: Sequence[Step]) -> list[tuple[int, int, str]]:
    """Return the (start, end, verdict) of each step in the reply, in order and without overlaps.

    Offsets count code points. Steps past the point where a long reply is cut are left out.
    """
    shown = len(reply) if shortened(reply, MOST_TEXT) == reply else MOST_TEXT // 2
    found: list[tuple[int, int, str]] = []
    for start, end, verdict in sorted((*s.span, shown_verdict(s)) for s in steps if s.span):
        start = max(start, found[-1][1] if found else 0)
        if start < end <= shown:
            found.append((start, end, verdict))
    return found


def _turns(messages: Sequence[Message]) -> list[tuple[str, str]]:
    """Return the messages as (role, text) pairs, with very long texts shortened."""
    return [(each["role"], shortened(each["content"], _MOST_PROMPT)) for each in messages]
