"""Parses and answers sub-questions, for the `factored` and `least-to-most` strategies."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from factor.agents.context import Context
from factor.checking.reading.follow_up_questions import squashed
from factor.checking.thinking import split_thinking
from factor.lookup.evidence.selection import Evidence
from factor.tasks.solved import Solved, Subquestion

NO_LIST = "the model wrote no list of sub-questions, so the question was asked whole"
REPEATED = "the model repeated a question as its own sub-question, which was left out"
NO_SUCH_QUESTION = "a sub-question named one that is not above it, and was left out"

_MOST_CITED = 3
_ITEM = re.compile(
    r"\s*(?:\*\*)?(?:[-•]|\*(?= [A-Za-z])|(?:Q|Step )?\d{1,3}[.):])(?:\*\*)?\s+(\S.*)"
)
_NONE = re.compile(r"\W*(?:\d\.\s*)?(?:none|no (?:sub-?)?questions?|nothing)\b", re.IGNORECASE)


def question_key(text: str) -> str:
    """Return a key that is equal for questions differing only in case, spacing or a final ? or ."""
    return squashed(text).rstrip("?.")


def out_of_calls(most: int) -> str:
    """Return the note that sub-questions were left out because of a limit of `most` calls."""
    return f"the sub-questions passed the limit of {most:,} calls, so some were left out"


def read_list(reply: str, ctx: Context) -> list[str]:
    """Parse a reply as a list of sub-questions, and return them without duplicates.

    If the reply is neither a list nor "None", a note is added to the attempt.
    """
    visible = split_thinking(reply).visible
    if _NONE.match(visible):
        return []
    found: dict[str, str] = {}
    for line in visible.splitlines():
        if found and line.startswith(("Problem:", "Question:")):
            break  # the model goes on to a problem of its own
        item = _ITEM.fullmatch(line)
        if item or line.rstrip().endswith("?"):
            text = ctx.kind.reader.listed_question((item[1] if item else line).strip(" `"))
            found.setdefault(question_key(text), text)
    if not found:
        ctx.note(NO_LIST)
    return list(found.values())


async def answer(
    ctx: Context,
    role: str,
    question: str,
    known: Sequence[str],
    examples: Iterable[Mapping[str, Any]],
) -> str:
    """Ask a sub-question and return the raw reply.

    `known` holds earlier sub-questions with their answers, which the prompt shows.
    """
    return await ctx.generate(
        "subanswer", role=role, examples=examples, question=question, steps=known
    )


async def answer_from(
    ctx: Context, evidence: Evidence, role: str, question: str, known: Sequence[str] = ()
) -> str:
    """Ask a question about retrieved passages, and return the raw reply.

    Up to three sources that contain the answer are recorded as citations. `known` holds earlier
    sub-questions with their answers.
    """
    is_closed = any(piece.block.place.file for piece in evidence.index.pieces[:1])
    reply = await ctx.generate(
        "passages",
        role=role,
        question=question,
        passages=[evidence.text],
        steps=known,
        is_closed=is_closed,
        evidence=evidence.text,
    )
    ctx.record(sources=tuple(evidence.holding(ctx.read(reply, question) or "")[:_MOST_CITED]))
    return reply


def passed_on(ctx: Context, question: str, reply: str) -> str:
    """Return the answer parsed from the reply to a sub-question, for use in later prompts.

    If no answer can be parsed, return the whole reply on one line, without the model's thinking.
    """
    return ctx.read(reply, question) or " ".join(split_thinking(reply).visible.split())


def as_known(ctx: Context, question: str, reply: str) -> str:
    """Return a sub-question with the answer from its reply, as later prompts show it."""
    return ctx.kind.poser.known_answer(question, passed_on(ctx, question, reply))


def answer_example(
    ctx: Context, solved: Solved, part: Subquestion, known: Iterable[Subquestion]
) -> dict[str, Any]:
    """Return the template variables for a few-shot example that answers sub-question `part`.

    `known` are the sub-questions whose answers the example shows.
    """
    steps = [ctx.kind.poser.known_answer(each.question, each.value) for each in known]
    return {"text": solved.text, "question": part.question, "steps": steps, "reply": part.reply}


def part_for(solved: Solved, turn: int) -> int:
    """Choose which question of a solved problem to show as few-shot example number `turn`.

    Return its index in `solved.parts`, which lists the sub-questions and then the main question. An
    even `turn` gets the main question, and an odd one a sub-question if there is any.
    """
    last = len(solved.parts) - 1
    return turn // 2 % last if turn % 2 and last else last
