"""Parses replies that give something other than an answer: one step, or a split of a problem."""

import re
from collections.abc import Iterator

from factor.checking.answers.marks import ANSWER_LABEL
from factor.checking.pipeline import read_answer, read_formula
from factor.checking.reading.formulas import vocabulary_of
from factor.checking.reading.layout import plain_reply
from factor.checking.reading.markup import FILL
from factor.checking.reading.reader import read_claims
from factor.checking.thinking import split_thinking
from factor.tasks.splits import Split, parse_split
from factor.tasks.task import Task
from factor.tasks.tree import Expr

_SIGN = re.compile(r"(?<![!<>])=+>?|(?<!-)-+>|[→⇒⟹⟶≡]")
_EDGES = " \t\x1e`\"'"
_LONGEST_SCANNED = 20_000


def read_next_step(task: Task, before: Expr, reply: str) -> str | None:
    """Return the step that a reply gives after the expression `before`, which it may repeat first.

    If the reply has no formula, return its answer, or None if it has no answer either.
    """
    pieces = [each for each in _pieces(task, before, reply) if _is_formula(task, each)]
    if len(pieces) > 1 and read_formula(task, pieces[0]) == before:
        del pieces[0]
    if pieces:
        tree = None if task.try_parse(pieces[0]) else read_formula(task, pieces[0])
        return pieces[0] if tree is None else task.show(tree)
    answer = read_answer(task, reply)
    return None if answer is None else task.show_value(answer)


def read_split(task: Task, reply: str) -> Split | None:
    """Return the first split into subexpressions that the reply gives, or None if it has none."""
    pieces = list(_pieces(task, None, reply))
    splits = (parse_split(task, each) for each in [p for p in pieces if "{" in p] or pieces)
    return next((split for split in splits if split is not None), None)


def shows_working(task: Task, question: Expr, reply: str) -> bool:
    """Return whether the reply, apart from its thinking, shows steps and not only an answer."""
    if len(reply) < 4:
        return False
    vocabulary = vocabulary_of(task.notation)
    visible = split_thinking(reply).visible[:_LONGEST_SCANNED]
    text = plain_reply(vocabulary, visible, question).text
    claims = [each for each in read_claims(vocabulary, text).claims if each.tree != question]
    has_operation = any(each.tree.args if each.tree else each.is_alone for each in claims)
    return has_operation or len({each.tree for each in claims}) > 2 or len(claims) > 3


def _pieces(task: Task, question: Expr | None, reply: str) -> Iterator[str]:
    """Yield the text between the equals signs and arrows of each line, after any label."""
    plain = plain_reply(vocabulary_of(task.notation), split_thinking(reply).visible, question)
    for line in plain.text.replace(FILL, "").split("\n"):
        line = ANSWER_LABEL.split(line.rpartition(":")[2])[-1]
        for piece in _SIGN.split(line):
            if piece := piece.strip(_EDGES).rstrip(".,;!").strip(_EDGES):
                yield piece


def _is_formula(task: Task, piece: str) -> bool:
    """Return whether the text is meant as an expression, even a malformed one.

    It must contain a value, and no words other than the task's values and operators.
    """
    notation = task.notation
    tokens = notation.tokens(piece)
    words = [each for each in tokens if each[0].isalpha()]
    is_known = all(notation.is_value(word) or notation.is_operator(word) for word in words)
    return is_known and any(notation.is_value(each) or each.isdigit() for each in tokens)
