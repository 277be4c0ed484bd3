"""Completes steps that leave out the previous result, as in `5-1=4. *8=32. Subtract 2: 30.`"""

import re

from factor.checking.reading.claims import Claim
from factor.checking.reading.formulas import Vocabulary
from factor.tasks.numbers import Number
from factor.tasks.tree import Expr

_OPERATORS = {"plus": "+", "minus": "-", "times": "*", "over": "/"}
_GOES_ON = re.compile(
    r"[\s.,;:→\x1e\x1f]++(?:(?:and|then|now|next|finally),? ){0,2}"
    r"(?:(?P<plus>\+|plus|add(?:ing)?)|(?P<minus>-|minus|subtract(?:ing)?)"
    r"|(?P<times>[*×·x]|times|multipl(?:y|ied|ying) by)|(?P<over>[/÷]|divid(?:ed?|ing) by))"
    r" *(?P<negative>\(?-)?\(?(?=\d)",
    re.IGNORECASE,
)
_GIVES = re.compile(
    r"[ \x1f]*(?:[=→:]|[-=]>|,? ?(?:is|gives(?: us)?|to get|we get|makes|giving|leaves))[ \x1f]*"
)
_RULED_OFF = re.compile(r" *\n\x1f{3,}\n *")  # the line under a sum in a column


def carry_on(vocabulary: Vocabulary, text: str, claims: list[Claim]) -> None:
    """Insert the previous result as the first operand of each step that leaves it out.

    After `5-1=4`, the step `*8=32` becomes `4*8=32`. The claims are changed in place.
    """
    if not vocabulary.has_numbers:
        return
    for at, (before, claim, after) in enumerate(zip(claims, claims[1:], claims[2:], strict=False)):
        first, operand, result = _number(before), _number(claim), _number(after)
        if first is None or operand is None or result is None:
            continue
        lead = _GOES_ON.match(text, before.end, claim.end)
        if lead is None:
            continue
        word = next(word for word in _OPERATORS if lead[word])
        # A column of more than two numbers, or of partial products, is not read.
        is_top = (
            not at or before.link == "equals" or text[claims[at - 1].end : before.start].strip()
        )
        is_column = is_top and word in ("plus", "minus")
        gap = (text, claim.end, after.start)
        if not (_GIVES.fullmatch(*gap) or (is_column and _RULED_OFF.fullmatch(*gap))):
            continue
        size = operand if operand > 0 else -operand
        if word in ("plus", "minus") and result in (size, -size):
            continue  # "- -5 = +5" only tidies a sign
        claim.tree = Expr(
            _OPERATORS[word], (Expr(first), Expr(-size if lead["negative"] else size))
        )
        claim.start, claim.link, claim.stance = lead.start(word), "none", after.stance
        after.link, after.joint = "equals", after.joint if after.is_signed else "words"


def _number(claim: Claim) -> Number | None:
    """Return the number that a parsed formula consists of, or None if it is anything else."""
    head = None if claim.tree is None or claim.tree.args else claim.tree.head
    return None if isinstance(head, str) else head
