"""Decides whether a formula that matches no subexpression is a wrong copy of one."""

from collections.abc import Iterable

from factor.checking.grounding.fits import Mismatch, align
from factor.checking.grounding.history import History, Thread
from factor.checking.grounding.parts import Part
from factor.checking.grounding.state import State
from factor.checking.reading.claims import Claim
from factor.tasks.tree import Expr


def part_miscopied(
    history: History, claim: Claim, last: Thread | None, *, is_followed: bool
) -> Part | None:
    """Return the subexpression that the formula is a wrong copy of, or None if it may be unrelated.

    `last` is the previous chain of equal formulas. `is_followed` says that the next formula is said
    to equal this one.
    """
    state, algebra, tree = history.state, history.algebra, claim.tree
    if tree is None or not claim.is_checkable or claim.form == "phrase" or state.allowance <= 0:
        return None
    if algebra.uses_outside_arithmetic(tree) or algebra.evaluate(tree) is None:
        return None
    parts = state.parts()[::-1]
    state.allowance -= len(parts) // 4
    stands_alone = claim.is_alone and not (is_followed or algebra.is_bounded)
    if tree.size < (4 if algebra.is_bounded else 2 if claim.is_alone else 3):
        # A short formula resembles many a part. It must stand alone, and use what was worked.
        above = last.part if last is not None and claim.link == "leads" else None
        worked = [each for each in parts if any(arg.args and arg.is_given for arg in each.args)]
        likely = [*filter(None, [above]), *worked, state.whole]
        near = resembled(state, tree, likely) if stands_alone else None
    else:
        near = resembled(state, tree, parts)
    if near:
        return near
    if claim.role == "restatement":
        return state.whole
    if stands_alone and last is not None and _is_under_way(history, last):
        return last.part if last is history.whole or claim.link == "leads" else None
    return None


def _is_under_way(history: History, thread: Thread) -> bool:
    """Return whether the reply is partway through rewriting a subexpression, one step to a line."""
    if not thread.entries or thread.value is not None or thread.is_aside:
        return False
    claim = thread.entries[-1].claim
    return claim.is_alone and claim.tree != history.question


def resembled(state: State, tree: Expr, parts: Iterable[Part]) -> Part | None:
    """Return the first subexpression that differs from `tree` in one value or operator, or None."""
    for part in parts:
        if state.allowance > 0 and part.expr.size >= tree.size:
            state.allowance -= 1 + tree.size // 2
            _, mismatches = align(state, tree, part, most=1) or ([], [])
            if mismatches and _is_small(mismatches[0]):
                return part
    return None


def _is_small(mismatch: Mismatch) -> bool:
    """Return whether the mismatch is only a wrong value, or a wrong operator on right values."""
    written, part, _ = mismatch
    operands = [None if each.args else each.head for each in written.args]
    return not operands or operands == [each.value for each in part.args]


def note_lookalikes(history: History, thread: Thread, tree: Expr) -> None:
    """Record a useless calculation as a possible miscopy of each subexpression that it resembles.

    Such a subexpression is ready to be evaluated, and differs in one operand or in its operator.
    """
    state, written = history.state, [each.head for each in tree.args]
    if tree.size > 1 or state.allowance <= 0:
        return
    parts = state.parts()
    state.allowance -= len(parts) // 4
    for part in parts:
        if part.is_given or len(part.args) != len(written) or part in history.lookalikes:
            continue
        if all(arg.is_given for arg in part.args):
            unmatched = list(written)
            for arg in part.args:
                if arg.value in unmatched:
                    unmatched.remove(arg.value)
            if len(unmatched) + (part.head != tree.head) == 1:
                history.lookalikes[part] = thread
