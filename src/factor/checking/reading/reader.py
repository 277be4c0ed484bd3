"""Parses a reply's working by running each stage in turn. No stage sees a true value."""

import re
from typing import NamedTuple

from factor.checking.reading.amounts import with_bare_numbers
from factor.checking.reading.carrying import carry_on
from factor.checking.reading.claims import Claim
from factor.checking.reading.comparisons import with_comparisons_as_sums
from factor.checking.reading.formulas import Vocabulary
from factor.checking.reading.linking import find_claims
from factor.checking.reading.mentions import LONGEST_FORMULA
from factor.checking.reading.retractions import mark_withdrawn
from factor.checking.reading.wholeness import mark_partial

_NOT_OF_A_BARE_SUM = re.compile(r"[^-+*/()=0-9 \n]")


class Read(NamedTuple):
    """The claims parsed from a reply, with the rewritten text that they were found in."""

    text: str  # as long as the plain text, with amounts and comparisons written as sums
    claims: list[Claim]


def read_claims(
    vocabulary: Vocabulary,
    plain: str,
    *,
    names: frozenset[str] = frozenset(),
    longest: int = LONGEST_FORMULA,
    settles: bool = True,
) -> Read:
    """Parse plain text into claims: its formulas, and how each is linked to the one before.

    `names` are letters to treat as variables, although they usually spell values, such as F. A
    formula of over `longest` characters is left unparsed. If `settles` is false, nothing is marked
    as retracted: the word problem checker does that once it knows which quantity each calculation
    is about.
    """
    text = plain
    has_amounts = vocabulary.is_arithmetic and _NOT_OF_A_BARE_SUM.search(plain) is not None
    if has_amounts:
        text = with_comparisons_as_sums(with_bare_numbers(plain))
    claims = find_claims(vocabulary, text, names, longest)
    if has_amounts:
        for claim in claims:
            if text[claim.start] == "(" != plain[claim.start]:
                claim.form, claim.role, claim.has_brackets = "phrase", "subject", False
    carry_on(vocabulary, text, claims)
    if settles:
        mark_withdrawn(text, claims, are_numbers=vocabulary.is_arithmetic)
    if vocabulary.is_arithmetic:
        mark_partial(plain, text, claims)
    return Read(text, claims)
