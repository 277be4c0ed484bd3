"""What a strategy needs out of a reply, or why that cannot be had."""

from collections.abc import Hashable
from typing import NamedTuple

from factor.records import LOOP_STOPPED, UNFINISHED, Outcome, Reply
from factor.tasks.limits import MAX_REPLY_CHARS
from factor.tasks.splits import Split

_WANTED = {"answer": "answer", "work": "answer", "step": "step", "split": "split"}


class Reading(NamedTuple):
    reply: Reply
    text: str | None = None  # the value, step or split, as text
    ballot: Hashable = None  # equal for replies that mean the same
    split: Split | None = None
    fault: tuple[Outcome, str] | None = None
    key: str = ""  # of the call


OVERFLOW = Reading(
    Reply("", "overflow"),
    fault=("overflow", "the reference working would pass the limit of 1 MB on a reply"),
)


def unfinished(reply: Reply) -> Reading | None:
    if LOOP_STOPPED in reply.flags:
        return Reading(reply, fault=("truncated", "the reply began to loop, and was stopped"))
    if reply.finish != "stop":
        return Reading(reply, fault=UNFINISHED[reply.finish])
    if len(reply.text) > MAX_REPLY_CHARS:
        return Reading(reply, fault=("truncated", "the reply passes the limit of 1 MB"))
    return None


def unreadable(reply: Reply, form: str) -> Reading:
    return Reading(reply, fault=("unparsed", f"no {_WANTED[form]} could be read from the reply"))


def as_rejected(reading: Reading) -> str:
    return reading.text or " ".join(reading.reply.text.split())[:80] or "(none)"
