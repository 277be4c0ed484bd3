"""Finds the subexpression of the problem that a formula is about."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from factor.checking.algebra import negative
from factor.checking.grounding.coverage import (
    is_plainly_next,
    is_within_reach,
)
from factor.checking.grounding.fits import Fit, Given, Used
from factor.checking.grounding.matching import Matcher
from factor.checking.grounding.parts import Part
from factor.checking.grounding.state import State
from factor.tasks.tree import Expr


class Place(NamedTuple):
    """A subexpression that a formula matches, with the values and rewrites that this implies."""

    part: Part
    fit: Fit
    sign: int = 1  # -1 where the formula is the part's negative: `7 * 6` for `-7 * 6`

    @property
    def is_plain(self) -> bool:
        """Return whether the formula matches with no rewriting and no change of sign."""
        return self.sign > 0 and not any(isinstance(each, Used) for each in self.fit)


def locate(
    state: State, tree: Expr, parts: Sequence[Part], *, may_leap: bool, may_skip: bool
) -> Place | None:
    """Find which of the problem's subexpressions (`parts`) a reply's formula refers to, or None.

    A match is better if it skips fewer steps, and if its subexpression is still to be done.
    `may_leap` allows the formula to hold values that are more than one step from what is known.
    Unless `may_skip`, it may hold only values that the reply has derived, or their negations.
    """
    matcher = Matcher(state, tree, is_lenient=state.has_slips)
    if matcher.value is None:
        return None
    best: tuple[tuple[bool, ...], int, Place] | None = None
    for place in _places(state, matcher, tree, parts):
        given = (each for each in place.fit if isinstance(each, Given))
        unsaid = [part for part, value in given if not (part.is_given and part.value == value)]
        if not (may_skip or all(is_within_reach(state, each, levels=0) for each in unsaid)):
            continue
        reaches = is_plainly_next if state.algebra.is_bounded and not may_leap else is_within_reach
        is_leap = not all(reaches(state, each) for each in unsaid)
        faults = (is_leap, place.sign < 0, place.part.basis is not None)
        if (may_leap or not is_leap) and (best is None or (faults, len(unsaid)) < best[:2]):
            best = faults, len(unsaid), place
            if not (unsaid or any(faults)):
                break
    if best is not None:
        return best[2]
    # As a last resort, try algebraic laws. It would take too long to try them on every part.
    small = (each for each in parts if each.expr.size <= 2 * tree.size + 8)
    if may_leap and tree.size > 1:
        for part in (state.whole, *small):
            if state.allowance > 0 and (fit := matcher.fit(part)) is not None:
                return Place(part, fit)
    return None


def _places(state: State, matcher: Matcher, tree: Expr, parts: Sequence[Part]) -> Iterator[Place]:
    """Yield each subexpression, or group of operands, that a reply's formula matches.

    Operands may be reordered or regrouped, but no other algebraic law is applied.
    """
    algebra, value = state.algebra, matcher.value
    opposite = negative(value) if algebra.is_signed and value else None
    state.allowance -= 2 + len(parts) // 4
    alike = [each for each in parts if algebra.is_signed or each.head == tree.head or each.forms]
    alike.sort(key=lambda each: each.basis is not None)
    is_found = False
    for part in alike:
        sign = 1 if part.may_be(value) else -1 if part.may_be(opposite) else 0
        if sign and (fit := matcher.fit(part, sign, laws=False)) is not None:
            is_found = sign > 0 and not algebra.is_bounded
            yield Place(part, fit, sign)
    if tree.head in algebra.run_of and (not is_found):
        for part in alike:
            if part.expr.size > 1 and state.allowance > 0 and (found := matcher.fit_among(part)):
                group, fit = found
                yield Place(group, fit, 1 if group.may_be(value) else -1)
