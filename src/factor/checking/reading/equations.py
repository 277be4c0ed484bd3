"""Groups a reply's claims into equations: runs in which each is said to equal the one before."""

from collections.abc import Iterator, Sequence

from factor.checking.reading import wording
from factor.checking.reading.claims import Claim


def equations_in(text: str, claims: Sequence[Claim]) -> Iterator[list[Claim]]:
    """Yield each sequence of claims (formulas) that the reply sets equal, as in `a = b = c`.

    A claim that is equated to no other is yielded in a list by itself.
    """
    run: list[Claim] = []
    for claim in claims:
        if run and not is_equated(text, run[-1], claim):
            yield run
            run = []
        run.append(claim)
    if run:
        yield run


def is_equated(text: str, left: Claim, right: Claim) -> bool:
    """Return whether the reply says that two neighbouring formulas have the same value."""
    if right.link == "none" or right.joint == "guess":
        return False
    if right.link == "equals":
        return True
    if right.link == "result":  # of a longer sum, "the result" may be that of any operation in it
        is_one_operation = left.tree is not None and left.tree.size == 1
        return is_one_operation and left.role != "object" and right.ends_sentence
    if not right.is_signed:
        return right.is_value
    between = wording.bare(text[left.end : right.start])
    is_arrow = right.is_value and not left.is_value and wording.ARROW.fullmatch(between)
    return bool(wording.SIGN.fullmatch(between) or is_arrow)
