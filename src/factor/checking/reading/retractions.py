"""Decides which of a reply's claims it retracts, using only the reply's words."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from factor.checking.reading.claims import Claim
from factor.checking.reading.linking import LONGEST_GAP
from factor.checking.reading.stance import TAKES_BACK


class Assertion(NamedTuple):
    """A statement that a quantity or an expression has some value."""

    subject: Hashable  # a quantity's name, or a sum. None if it could not be read
    value: Hashable  # None if it gives the subject none


@dataclass(slots=True)
class AssertedLine:
    """Assertions that were made together, with any signs of correction around them."""

    assertions: Sequence[Assertion]
    signals_revision: bool = False  # a cue such as "wait" is in this line, or since the line before
    takes_back: bool = False  # likewise for a retraction such as "that's wrong"
    is_retracted_at_end: bool = False  # the reply ends by retracting this line
    retracted: set[int] = field(default_factory=set)  # indices into `assertions`
    is_contested: bool = False  # one of its values was later retracted or contradicted


def settle(lines: Sequence[AssertedLine]) -> None:
    """Mark, in place, the assertions that the reply retracts or replaces.

    Words such as "that's wrong" retract the last assertion, unless the reply goes on to redo an
    earlier one. A new value replaces an earlier one only after a cue such as "wait". Without a cue,
    both values stand.
    """
    latest: dict[Hashable, list[tuple[int, int]]] = {}  # where each got the value that it has
    contested: set[Hashable] = set()
    revision_cue, last, regretted = -1, None, None
    for at, line in enumerate(lines):
        revision_cue = at if line.signals_revision else revision_cue
        if line.takes_back:
            _withdraw(lines, regretted)
            regretted = last
        for place, (subject, value) in enumerate(line.assertions):
            last = None if subject is None else (at, place)
            if value is None:
                continue
            earlier = latest.setdefault(subject, [])
            if earlier and lines[earlier[0][0]].assertions[earlier[0][1]].value != value:
                lines[earlier[0][0]].is_contested |= subject not in contested
                contested.add(subject)
                for where, index in earlier:
                    if where < revision_cue:
                        lines[where].retracted.add(index)
                earlier.clear()
                regretted = None  # the retraction referred to this earlier value
            earlier.append((at, place))
        if any(each.value is not None for each in line.assertions):
            _withdraw(lines, regretted)
            regretted = None
        if line.is_retracted_at_end:
            _withdraw(lines, last)
    _withdraw(lines, regretted)


def _withdraw(lines: Sequence[AssertedLine], place: tuple[int, int] | None) -> None:
    """Mark the assertion at `place` (line index, assertion index) as retracted, if there is one."""
    if place is not None:
        lines[place[0]].retracted.add(place[1])
        lines[place[0]].is_contested = True


def mark_withdrawn(text: str, claims: Sequence[Claim], *, are_numbers: bool) -> None:
    """Set the stance "withdrawn" on each claim (formula) that the reply retracts or corrects.

    A retracted value takes its left-hand side with it. With `are_numbers`, a bare value such as
    "Actually, it is 12." corrects the previous calculation.
    """
    if not claims:
        return
    ends_in_regret = TAKES_BACK.search(text[claims[-1].end :][:LONGEST_GAP]) is not None
    if not (ends_in_regret or any(each.signals_revision for each in claims)):
        return
    lines: list[AssertedLine] = []
    for at, claim in enumerate(claims):
        left = claims[at - 1] if at else None
        gap = text[left.end : claim.start][:LONGEST_GAP] if left and claim.signals_revision else ""
        assertion = Assertion(at, None)
        if left is not None and claim.tree is not None and claim.is_value and claim.is_checkable:
            if claim.link in ("equals", "leads") and not left.is_value:
                assertion = Assertion(left.tree or at, claim.tree.head)
            elif (
                are_numbers and claim.signals_revision and claim.ends_sentence
            ):  # "Actually, it is 12."
                assertion = Assertion(lines[-1].assertions[0].subject, claim.tree.head)
        lines.append(
            AssertedLine([assertion], claim.signals_revision, TAKES_BACK.search(gap) is not None)
        )
    lines[-1].is_retracted_at_end = ends_in_regret
    settle(lines)
    for at in (at for at, line in enumerate(lines) if line.retracted):
        has_left_side = at and claims[at].link != "none" and claims[at - 1].link == "none"
        for claim in claims[at - 1 if has_left_side else at : at + 1]:
            claim.stance = "withdrawn" if claim.is_checkable else claim.stance
