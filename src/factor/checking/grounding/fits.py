"""Matches a written expression to a subexpression of the same shape, node for node.

The result is a `Fit`: the values (`Given`) and rewrites (`Used`) that the expression implies.
"""

from typing import NamedTuple

from factor.checking.algebra import negative
from factor.checking.grounding.coverage import (
    give,
)
from factor.checking.grounding.parts import Part, Rewrite
from factor.checking.grounding.state import State
from factor.tasks.tree import Expr, Value


class Given(NamedTuple):
    """Records that the written expression has a value in place of this subexpression."""

    part: Part
    value: Value


class Used(NamedTuple):
    """Records that this subexpression is written in a rewritten form, or (None) as it first was."""

    part: Part
    form: Rewrite | None


class Mismatch(NamedTuple):
    """A place where the written expression differs from the problem's subexpression."""

    written: Expr
    part: Part
    sign: int


Fit = list[Given | Used]


def follows_plainly(state: State, tree: Expr, before: Expr, top: Part) -> Fit | None:
    """Detect a step that only evaluates subexpressions, as from `(2 + 3) * 4` to `5 * 4`.

    Return those subexpressions with their values, or None if the step from `before` to `tree` does
    anything else. `top` is the subexpression of the problem that both stand for.
    """
    fit: Fit = []
    pending = [(tree, before, top)]
    for written, old, part in pending:  # it grows as it goes
        if written.args:
            if part.forms and part.forms[0].debt:
                part = part.forms[0].part  # the reply goes on from its own miscopy
            if not written.head == old.head == part.head:
                return None
            new, olds, parts = written.args, old.args, part.args
            if not len(new) == len(olds) == len(parts):
                return None
            if len(new) == 2:  # most are, and this is much quicker than `zip`
                pending += (new[0], olds[0], parts[0]), (new[1], olds[1], parts[1])
            else:
                pending += zip(new, olds, parts, strict=True)
        elif written.head != part.value:
            return None
        elif old.args:
            if state.algebra.evaluate(old) != written.head:
                return None
            fit.append(Given(part, written.head))
        elif written.head != old.head:
            return None
    return fit or None


def align(
    state: State, tree: Expr, top: Part, sign: int = 1, most: int = 0
) -> tuple[Fit, list[Mismatch]] | None:
    """Compare a written expression with the subexpression `top`, node for node.

    Return the values that it gives to subexpressions, and the places where it differs; or None if
    there are more than `most` such places. With a `sign` of -1, compare with the negative of `top`.
    """
    is_signed = state.algebra.is_signed
    fit: Fit = []
    mismatches: list[Mismatch] = []
    pending = [(tree, top, sign)]
    while pending:
        written, part, sign = pending.pop()
        if not written.args:
            value = written.head if sign > 0 else negative(written.head)
            if value == part.value and value is not None:
                if part.basis is None or not part.is_given:
                    fit.append(Given(part, value))
                continue
        else:
            shown = part.forms[0].part if part.forms and part.forms[0].debt else part
            args = shown.args
            if sign > 0 and written.head == shown.head and len(written.args) == len(args):
                pending += zip(written.args[::-1], args[::-1], [1] * len(args), strict=True)
                continue
            if is_signed and written.head in ("+", "-") and shown.head in ("+", "-") and args:
                last = sign if written.head == shown.head else -sign
                pending += [(written.args[1], args[1], last), (written.args[0], args[0], sign)]
                continue
        if len(mismatches) == most:
            return None
        mismatches.append(Mismatch(written, part, sign))
    return fit, mismatches


def enact(state: State, fit: Fit) -> bool:
    """Record in `state` the subexpression values and rewrites that a reply's formula implies.

    `fit` lists them. Return whether any of the values skips too many reasoning steps.
    """
    is_leap = False
    for effect in fit:
        if isinstance(effect, Given):
            is_leap |= give(state, *effect)
        elif effect.form is None:
            state.return_to(effect.part)
        else:
            state.rewrite(effect.part, effect.form)
    return is_leap
