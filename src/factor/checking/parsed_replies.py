"""Holds what a strategy needs from a reply, or the reason why the reply is unusable."""

from collections.abc import Hashable
from typing import NamedTuple

from factor.records import LOOP_STOPPED, UNFINISHED, Outcome, Reply
from factor.tasks.limits import MAX_REPLY_CHARS
from factor.tasks.splits import Split

_WANTED = {"answer": "answer", "work": "answer", "step": "step", "split": "split"}


class ParsedReply(NamedTuple):
    """A reply with the answer, step or split that was parsed from it, or else with a fault."""

    reply: Reply
    text: str | None = None  # the value, step or split, as text
    ballot: Hashable = None  # for voting: equal for replies that mean the same
    split: Split | None = None
    fault: tuple[Outcome, str] | None = None
    key: str = ""  # the cache key of the call


OVERFLOW = ParsedReply(
    Reply("", "overflow"),
    fault=("overflow", "the reference working would pass the limit of 1 MB on a reply"),
)


def unfinished(reply: Reply) -> ParsedReply | None:
    """Return a failed result if the reply looped, ended abnormally or is too long; else None."""
    if LOOP_STOPPED in reply.flags:
        return ParsedReply(reply, fault=("truncated", "the reply began to loop, and was stopped"))
    if reply.finish != "stop":
        return ParsedReply(reply, fault=UNFINISHED[reply.finish])
    if len(reply.text) > MAX_REPLY_CHARS:
        return ParsedReply(reply, fault=("truncated", "the reply passes the limit of 1 MB"))
    return None


def unreadable(reply: Reply, form: str) -> ParsedReply:
    """Return a parse failure, saying that the reply lacks what was asked for.

    `form` names what that was, such as an answer, a next step or a split into subproblems.
    """
    return ParsedReply(
        reply, fault=("unparsed", f"no {_WANTED[form]} could be read from the reply")
    )


def as_rejected(reading: ParsedReply) -> str:
    """Return a short text that shows a rejected reply: what was parsed from it, or its start."""
    return reading.text or " ".join(reading.reply.text.split())[:80] or "(none)"
