"""Splits a statement about counts into chains: a name, and the formulas said to equal it.

The shared reader has found the formulas. Beside a name, a story also takes looser links than an
equation does, such as the colon of `Faye: 14 + 4` and the "so" of "twice Gus, so 14".
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from factor.checking.reading import wording
from factor.checking.reading.claims import Claim
from factor.checking.reading.equations import is_equated
from factor.checking.reading.formulas import KEY, has_names, name_of, vocabulary_of
from factor.checking.reading.reader import read_claims
from factor.tasks.families.arithmetic import ArithmeticTask

# How a side is joined to the one before: by "=" or "is", by "which is", or more loosely.
Sign = Literal["is", "which is", "loose"]

_NEAR = 60  # characters
_LONGEST_CONTEXT = 200  # characters of the statement before


class Side(NamedTuple):
    """One formula of a chain, with how it is joined to the one before."""

    sign: Sign | None  # None for the first of a chain, unless that goes on from the line above
    claim: Claim


class Chain(NamedTuple):
    """Formulas that are linked in one statement, as in `Faye: 14 + 4 = 18`, with their context."""

    sides: list[Side]
    before: str  # the words since the chain before
    lead: str  # the last words before it, which may be of that chain
    after: str  # all that follows in the statement
    written: str


def chains_in(resolved: str, previous: str) -> list[Chain]:
    """Return the chains of linked formulas, such as `Faye = 14 + 4 = 18`, in a statement.

    `resolved` is the statement with placeholders for names. `previous` is the statement before,
    which it may continue.
    """
    context = previous if len(previous) <= _LONGEST_CONTEXT else ""
    vocabulary, start = vocabulary_of(ArithmeticTask.notation), len(context) + 1
    text, claims = read_claims(vocabulary, f"{context}\n{resolved}", settles=False)
    chains, end = [], start
    for sides in _runs(text, claims, start):
        first, last = sides[0].claim.start, sides[-1].claim.end
        chains.append(
            Chain(
                sides,
                text[end:first],
                text[max(start, first - _NEAR) : first],
                text[last:],
                text[first:last],
            )
        )
        end = last
    return chains


def _runs(text: str, claims: Sequence[Claim], start: int) -> Iterator[list[Side]]:
    """Group the formulas from offset `start` onwards, and yield each list of linked ones."""
    run: list[Side] = []
    for at, claim in enumerate(claims):
        if claim.start < start:
            continue
        left = claims[at - 1] if at else None
        if not run:
            goes_on = claim.is_signed or (left is not None and is_equated(text, left, claim))
            run = [Side("is" if goes_on else None, claim)]
            continue
        assert left is not None
        is_named = any(each.claim.tree and has_names(each.claim.tree) for each in run)
        sign = _sign(text, left, claim, is_named=is_named)
        if sign is None:
            yield run
            run = []
        run.append(Side(sign, claim))
    if run:
        yield run


def _sign(text: str, left: Claim, right: Claim, *, is_named: bool) -> Sign | None:
    """Classify the link between two adjacent formulas, or return None if they are not linked.

    The result is "is" for `=` or a verb such as "is", "which is" for such a verb after a pronoun,
    and "loose" for vaguer words. `is_named` says that the formulas so far include a quantity's
    name, which allows vaguer links.
    """
    between = wording.bare(text[left.end : right.start])
    says = wording.SAYS.fullmatch(between)
    is_linked = is_equated(text, left, right) or right.joint == "rough"
    if wording.SIGN.fullmatch(between) or between == "≈":
        return "is"
    if name_of(right.tree) and not (says and name_of(left.tree)):
        return None  # "12 → Jade" turns to another subject
    if says and between[0] == "," and not says["pronoun"] and name_of(left.tree):
        return None  # "Sofia, 2 behind Ines, is 3"
    if says and (is_linked or is_named):
        is_verb = says["equals"] or re.search(r"\bis\b", between)
        return "loose" if not is_verb else "which is" if says["pronoun"] else "is"
    if is_linked or (is_named and wording.LEADS_ON.fullmatch(between)):
        return "loose"
    return None


def key_of(claim: Claim) -> str | None:
    """Return the token of the name or pronoun that is the claim's whole formula, or else None."""
    name = name_of(claim.tree)
    return name[1:] if name and name[1] == KEY else None
