"""What `factored` and `least-to-most` share: reading a list of sub-questions, and answering one."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from factor.agents.context import Context
from factor.checking.reading.follow_up_questions import squashed
from factor.checking.thinking import part_thinking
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


def same_question(text: str) -> str:
    """Equal for two that differ only in letter case, spacing or the last mark."""
    return squashed(text).rstrip("?.")


def out_of_calls(most: int) -> str:
    return f"the sub-questions passed the limit of {most:,} calls, so some were left out"


def read_list(reply: str, ctx: Context) -> list[str]:
    """Each different sub-question. A reply that is neither a list nor "None" is noted."""
    visible = part_thinking(reply).visible
    if _NONE.match(visible):
        return []
    found: dict[str, str] = {}
    for line in visible.splitlines():
        if found and line.startswith(("Problem:", "Question:")):
            break  # the model goes on to a problem of its own
        item = _ITEM.fullmatch(line)
        if item or line.rstrip().endswith("?"):
            text = ctx.kind.reader.listed_question((item[1] if item else line).strip(" `"))
            found.setdefault(same_question(text), text)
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
    """The raw reply to a question, given the answers that are `known`."""
    return await ctx.generate(
        "subanswer", role=role, examples=examples, question=question, steps=known
    )


async def answer_from(
    ctx: Context, evidence: Evidence, role: str, question: str, known: Sequence[str] = ()
) -> str:
    """Return the raw reply to a question about the evidence, and cite what holds its answer."""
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
    """Only the answer is passed on, unless none can be read."""
    return ctx.read(reply, question) or " ".join(part_thinking(reply).visible.split())


def as_known(ctx: Context, question: str, reply: str) -> str:
    return ctx.kind.poser.known_answer(question, passed_on(ctx, question, reply))


def answer_example(
    ctx: Context, solved: Solved, part: Subquestion, known: Iterable[Subquestion]
) -> dict[str, Any]:
    steps = [ctx.kind.poser.known_answer(each.question, each.value) for each in known]
    return {"text": solved.text, "question": part.question, "steps": steps, "reply": part.reply}


def part_for(solved: Solved, turn: int) -> int:
    """Examples take turns: one shows its whole problem, and the next one of its parts."""
    last = len(solved.parts) - 1
    return turn // 2 % last if turn % 2 and last else last
