"""Which of a reply's claims about a story stand. Its words settle that, and no true value."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from factor.checking.english.claims import QuantityClaim
from factor.records import Span


@dataclass(slots=True)
class Line:
    """A statement that holds claims, and so is a step."""

    text: str
    span: Span | None
    claims: list[QuantityClaim]
    doubts: bool = False  # these are said in it, or since the line before
    takes_back: bool = False
    is_regretted: bool = False  # its reply ends by taking it back
    retracted: set[int] = field(default_factory=set)  # places among its claims
    is_contested: bool = False  # a value in it did not stay the only one


def settle(lines: Sequence[Line]) -> None:
    """Mark what is taken back or replaced.

    Another value replaces an earlier one only after words of doubt. Without them, both stand.
    """
    latest: dict[Hashable, list[tuple[int, int]]] = {}  # where each got the value that it has
    contested: set[Hashable] = set()
    doubt, last, regretted = -1, None, None
    for at, line in enumerate(lines):
        doubt = at if line.doubts else doubt
        regretted = last if line.takes_back else regretted
        for place, claim in enumerate(line.claims):
            last = (at, place) if claim.sides else None
            if claim.value is None:
                continue
            subject = claim.name or claim.sides[0]
            earlier = latest.setdefault(subject, [])
            if earlier and lines[earlier[0][0]].claims[earlier[0][1]].value != claim.value:
                lines[earlier[0][0]].is_contested |= subject not in contested
                contested.add(subject)
                for where, index in earlier:
                    if where < doubt:
                        lines[where].retracted.add(index)
                earlier.clear()
                regretted = None  # the regret was about this
            earlier.append((at, place))
        if regretted is not None and any(claim.value is not None for claim in line.claims):
            _withdraw(lines, *regretted)
            regretted = None
        if line.is_regretted and last is not None:
            _withdraw(lines, *last)
    if regretted is not None:
        _withdraw(lines, *regretted)


def _withdraw(lines: Sequence[Line], at: int, place: int) -> None:
    lines[at].retracted.add(place)
    lines[at].is_contested = True
