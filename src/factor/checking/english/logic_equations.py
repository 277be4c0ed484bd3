"""Reads equations between states, in signs or as code: `S = ¬C ∧ R = False ∧ True = False`."""

import re
from collections.abc import Iterator, Sequence

from factor.checking.english.logic_signs import Token
from factor.tasks.stories.conditions import NO, YES
from factor.tasks.tree import Expr

_OPERAND = r"[!(]*+[NLV](?:\(V\)|K)?\)*+"
_SIDE = rf"{_OPERAND}(?:[&|]{_OPERAND})*+"
# Matched against a shape. A rule in words may come first: `Bell: sail and torch = T ∧ T = T`.
EQUATION = re.compile(
    rf"(?<![&|!])[NL](?::{_SIDE})?(?:={_SIDE})++(?:>{_SIDE}(?:=V)?(?<=V)(?![&|]))*"
)
_COMMENT_VALUE = re.compile(
    r"(?:^|->|[→=:]|\bso\b) ?(true|false)\W*$|^ ?(true|false)\b(?! and| or)", re.IGNORECASE
)
_OPERATORS = {"&": "and", "|": "or"}
_DEEPEST = 50


def with_comment_as_value(line: str) -> str:
    """Return a line of code with a truth value in its comment written as one more side.

    `safe = not dryer  # True` becomes `safe = not dryer = True`. Any other comment on an assignment
    becomes a separate clause.
    """
    code, _, comment = line.partition(" # ")
    if not comment or "=" not in code:
        return line
    value = _COMMENT_VALUE.search(comment)
    return f"{code} = {value[1] or value[2]}" if value else f"{code}; {comment}"


def equations(tokens: Sequence[Token]) -> Iterator[tuple[str, list[Expr]] | None]:
    """Yield (name, sides) for each subject of a tokenized equation such as `A = B = True`.

    Yield None if a side cannot be parsed.
    """
    pieces: list[list[Token]] = [[]]
    for token in tokens:
        if token.kind in ":=>":
            pieces.append([])
        else:
            pieces[-1].append(token)
    subjects = [pieces.pop(0)[0]]
    # `A = B = True` has two subjects, and `Let A = pump running` only one.
    while pieces and len(pieces[0]) == 1 and pieces[0][0].kind in "NL":
        if len(pieces) == 1 and pieces[0][0].text != subjects[0].text:
            break
        subjects.append(pieces.pop(0)[0])
    sides = [side for piece in pieces if (side := parse(piece))]
    if len(sides) < len(pieces):
        yield None
    elif sides:
        for name, holds in {subject.text: subject.holds for subject in subjects}.items():
            yield name, sides if holds else [negated(side) for side in sides]


def truth(holds: bool) -> Expr:
    """Return the leaf expression for true or false."""
    return Expr(YES if holds else NO)


def negated(expr: Expr) -> Expr:
    """Return the logical negation of the expression. A constant is flipped directly."""
    return truth(expr.head == NO) if expr.head in (YES, NO) else Expr("not", (expr,))


def parse(tokens: list[Token]) -> Expr | None:
    """Parse tokens into a Boolean expression, or return None if they are malformed or too long."""
    shape = "".join(token.kind for token in tokens)
    for remark in reversed(list(re.finditer(r"(?<=[NL])(?:\(V\)|K)", shape))):
        del tokens[slice(*remark.span())]
    while tokens and shape.count(")") > shape.count("(") and tokens[-1].kind == ")":
        tokens, shape = tokens[:-1], shape[:-1]
    if shape.count("(") + shape.count("!") > _DEEPEST or len(tokens) > 10 * _DEEPEST:
        return None
    pending = tokens[::-1]
    expr = _joined(pending, "|")
    return None if pending else expr


def _joined(pending: list[Token], sign: str) -> Expr | None:
    """Parse operands joined by `sign` (`&` or `|`), or return None if they are malformed.

    Tokens are popped from the end of `pending`. "And" binds more tightly than "or".
    """
    left = None
    while right := _joined(pending, "&") if sign == "|" else _operand(pending):
        left = right if left is None else Expr(_OPERATORS[sign], (left, right))
        if not pending or pending[-1].kind != sign:
            return left
        pending.pop()
    return None


def _operand(pending: list[Token]) -> Expr | None:
    """Pop and parse one name, value, negation or bracketed expression; or return None."""
    token = pending.pop() if pending else Token("")
    if token.kind == "!":
        inner = _operand(pending)
        return inner and Expr("not", (inner,))
    if token.kind == "(":
        inner = _joined(pending, "|")
        return inner if pending and pending.pop().kind == ")" else None
    if token.kind in ("N", "L"):
        return Expr(token.text) if token.holds else negated(Expr(token.text))
    return truth(token.holds) if token.kind in ("V", "K") else None
