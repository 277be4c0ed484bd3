"""Removes the further questions that a model sets itself after it has answered."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import islice

_ASKS = re.compile(r"^[ \t*#]*+(?:Q|Question|Problem)(?: ?\d{1,3})?\**:\**(\s*+.*)", re.MULTILINE)
# A bare answer, the line that separates few-shot examples, and the heading of another problem.
_ANSWER_AND_RULE = re.compile(
    r"(\s*+[^\s:#]{1,20}+)\s*\n[-=_*#]{3,}+\s*+(?:Context|Passage|Problem|Question|Q|Input|Text):"
)
_ANSWERS = re.compile(r"\d|answer\W{0,4}(?:is\b|:)|\\boxed|####|\b(?:yes|no|true|false)\b", re.I)
_INTRODUCES = re.compile(r"\b(?:question|problem|restat\w+|let|sure|okay|solve|step)\b|:\W*$", re.I)
_ENOUGH_TO_RESTATE = 200  # characters of a question that are compared
_MOST_RESTATED = 20
_MOST_LINES_OF_LEAD_IN = 60


def without_follow_up_questions(reply: str, is_its_own: Callable[[str], bool]) -> str:
    """Return the reply, cut off where the model starts a new question after answering.

    `is_its_own` says whether a line only restates the question that was asked.
    """
    if restart := _ANSWER_AND_RULE.match(reply):
        return restart[1]
    if "Q" not in reply and "Problem" not in reply:
        return reply
    start = 0
    for count, asked in enumerate(_ASKS.finditer(reply)):
        line = asked[1].strip()
        if count < _MOST_RESTATED and is_its_own(line):
            start = asked.end()
        elif _holds_an_answer(reply[start : asked.start()]):
            return reply[: asked.start()].rstrip()
        else:
            break  # its questions come before any answer, so they are its way of working
    return reply


def _holds_an_answer(text: str) -> bool:
    """Return whether the text seems to contain an answer, and is not blank or an introduction."""
    return bool(_ANSWERS.search(text) or (text.strip() and not _INTRODUCES.search(text[-200:])))


def is_cut_before_its_answer(reply: str, question: str) -> bool:
    """Return whether a reply that hit a stop string has only an introduction or the question."""
    if reply.count("\n") > _MOST_LINES_OF_LEAD_IN:
        return False
    lines = [
        line for line in reply.split("\n") if not is_restated(line.rpartition(":")[2], question)
    ]
    is_lead_in = not any(map(str.strip, lines)) or _INTRODUCES.search("\n".join(lines)[-200:])
    is_restatement = len(reply.split()) > 5 or len(lines) == reply.count("\n") + 1
    return bool(is_lead_in and is_restatement) and not _ANSWERS.search("\n".join(lines))


def ended_at_stop(reply: str, stops: Iterable[str], question: str) -> str:
    """Return the reply up to its first stop string.

    A stop string is ignored if the reply restates the question and has not yet begun to answer.
    """
    pattern = "|".join(re.escape(each) for each in stops if each)
    if pattern:
        for stop in islice(re.finditer(pattern, reply), _MOST_RESTATED):
            before = reply[: stop.start()]
            if not (is_cut_before_its_answer(before, question) and restates(reply, question)):
                return before
    return reply


def restates(reply: str, question: str) -> bool:
    """Return whether the reply repeats the question, ignoring spaces and letter case."""
    return squashed(question)[:_ENOUGH_TO_RESTATE].rstrip("?.") in squashed(reply) or any(
        is_restated(asked[1], question) for asked in islice(_ASKS.finditer(reply), _MOST_RESTATED)
    )


def is_restated(line: str, question: str) -> bool:
    """Return whether the line repeats some of the question, ignoring spaces and letter case."""
    said, asked = (
        squashed(line[: 4 * _ENOUGH_TO_RESTATE]).strip("*\"'"),
        _squashed_question(question),
    )
    return len(said) > 3 and said[:_ENOUGH_TO_RESTATE].rstrip("?.") in asked


def squashed(text: str) -> str:
    """Return the text in lower case and without white space, for loose comparison."""
    return "".join(text.casefold().split())


_squashed_question = lru_cache(maxsize=2)(squashed)  # a long one is compared with line after line
