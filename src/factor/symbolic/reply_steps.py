"""Reads the working out of a reply: a chain of steps, one step, or a split."""

import re
from collections.abc import Sequence
from itertools import pairwise

from factor.symbolic.dressing import unboxed, undress, visible_text
from factor.symbolic.replies import ANSWER_LABEL, ARROW, mentions_value, quoted_list, read_answer
from factor.symbolic.splits import Split, parse_split
from factor.symbolic.task import Task
from factor.symbolic.tree import Expr

_ARROW = re.compile(ARROW)
_SENTENCE_BREAK = re.compile(r"[.,;] ")
_NUMBERING = re.compile(r"(?:[-•]\s+)?(?:(?:\*\*|#+ )?step \d+\b[*:.) ]*|\d+[.)]\s+(?=\S))?", re.I)


def read_steps(task: Task, question: Expr, reply: str) -> list[str] | None:
    """The steps of a reply that rewrites the whole expression again and again.

    None if the reply is prose, or works on parts at the side (`1*0 = 0`): taken for steps, those
    would all look miscopied. Such a reply is checked equality by equality instead.
    """
    text = unboxed(visible_text(reply))
    steps = quoted_list(text)
    if steps is None:
        steps = _chain(task, question, text)
    if steps is None:
        return None
    if steps and task.try_parse(steps[0]) == question:
        del steps[0]
    answer = read_answer(task, reply)
    if answer is not None and (not steps or task.try_parse(steps[-1]) != Expr(answer)):
        steps.append(task.show_value(answer))
    return steps


def listed_chain(task: Task, texts: Sequence[str]) -> list[str] | None:
    """Steps that a record lists, each as its one expression, well formed or not. None for prose."""
    steps = []
    for text in map(visible_text, texts):
        label = ANSWER_LABEL.search(text)
        is_answer = label is not None and not mentions_value(task, text[: label.start()])
        pieces = _pieces(task, unboxed(text[label.end() :] if label and is_answer else text))
        if len(pieces) != 1 or not _is_formal(task, pieces[0]):
            return None
        steps += pieces
    return steps


def continued(reply: str, steps: Sequence[str]) -> str:
    """A reply that goes on with a list of steps begun in the prompt, as a list of its own."""
    return f"[{reply}" if steps and reply.lstrip().startswith('"') else reply


def read_next_step(task: Task, before: Expr, reply: str) -> str | None:
    """The one step that a reply offers after `before`, which it may first repeat."""
    pieces = [
        piece
        for line in unboxed(visible_text(reply)).splitlines()
        for piece in _pieces(task, line.rpartition(":")[2])
        if _is_formal(task, piece)
    ]
    if len(pieces) > 1 and task.try_parse(pieces[0]) == before:
        return pieces[1]
    if pieces:
        return pieces[0]
    answer = read_answer(task, reply)
    return None if answer is None else task.show_value(answer)


def read_split(task: Task, reply: str) -> Split | None:
    text = visible_text(reply).replace("\\{", "{").replace("\\}", "}")
    pieces = [
        piece for line in text.splitlines() for piece in _pieces(task, line.rpartition(":")[2])
    ]
    candidates = [piece for piece in pieces if "{" in piece] or pieces
    splits = (parse_split(task, piece) for piece in candidates)
    return next((split for split in splits if split is not None), None)


def shows_working(task: Task, question: Expr, reply: str) -> bool:
    """Whether a reply that was to be the answer alone works on the problem before it answers."""
    if len(reply) < 4:
        return False
    steps = read_steps(task, question, reply)
    if steps is not None:
        return len(steps) > 1
    text = visible_text(reply).replace(task.show(question), " ")
    return sum(map(task.notation.is_value, task.notation.tokens(text))) > 2


def _chain(task: Task, question: Expr, text: str) -> list[str] | None:
    steps: list[str] = []
    for line in text.splitlines():
        label = ANSWER_LABEL.search(line)
        if label is not None and not _holds_operation(task, line[: label.start()]):
            line = line[label.end() :]
        pieces = _pieces(task, line)
        if not all(_is_formal(task, piece) for piece in pieces):
            if _holds_operation(task, line.replace(task.show(question), " ")):
                return None
            continue
        if any(_SENTENCE_BREAK.search(each) and not task.try_parse(each) for each in pieces[1:-1]):
            return None  # `1+0 = 1, 1*1 = 1`
        if len(pieces) > 1 and not _ARROW.match(line.strip()):
            if task.try_parse(pieces[0]) == (task.try_parse(steps[-1]) if steps else question):
                del pieces[0]
            elif steps:
                return None
        steps += pieces
    return steps


def _pieces(task: Task, line: str) -> list[str]:
    line = line.strip()
    if task.try_parse(line) is not None and not line.startswith("- "):
        return [line]
    numbering = _NUMBERING.match(line)
    line = undress(line[numbering.end() if numbering else 0 :].removeprefix("* "))
    if line.startswith("[") and line.endswith("]") and "," in line and not task.try_parse(line):
        line = line[1:-1].replace(",", "=")
    return [piece for piece in map(undress, _ARROW.split(line)) if piece]


def _is_formal(task: Task, piece: str) -> bool:
    """Whether a piece is meant as an expression, well formed or not: values, and no other words."""
    notation = task.notation
    words = [token for token in notation.tokens(piece) if token[0].isalpha()]
    known = all(notation.is_value(word) or notation.is_operator(word) for word in words)
    return known and (mentions_value(task, piece) or any(map(str.isdigit, piece)))


def _holds_operation(task: Task, line: str) -> bool:
    """Whether a line of words has an operator right beside a value or a bracket."""
    notation = task.notation
    tokens = notation.tokens(line.replace("**", " "))
    return any(
        notation.is_operator(token) and (notation.is_value(following) or following == "(")
        for token, following in pairwise(tokens)
    )
