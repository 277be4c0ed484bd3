"""Parses working that is written as labelled fields, such as "Part 2: 7" or "Output: 1"."""

import re

from factor.checking.reading.claims import Claim
from factor.checking.reading.formulas import Vocabulary
from factor.checking.reading.phrases import operators_named
from factor.tasks.tree import Expr

_PART = re.compile(
    r"(?:^|\n)[^\w\n]*+((?:sub-?)?(?:part|operation|component|expression|term) \d+)"
    r"(?: result| (?:truth )?value)?[\"*]*:[\"* ]*\Z",
    re.IGNORECASE,
)
_INPUT = re.compile(r"\b(?:input|operand)(?: \d)?[\"*]*:[\"* ]*\Z", re.IGNORECASE)
_OUTPUT = re.compile(r"\b(?:output|result|truth value)[\"*]*:[\"* ]*\Z", re.IGNORECASE)
_ENDS_FIELD = re.compile(r"[\"*,. ]*(?:\n|\Z)")
_LONGEST_LABEL = 60


def with_fields(vocabulary: Vocabulary, written: str, claims: list[Claim]) -> list[Claim]:
    """Return the claims (formulas), with a left-hand side inserted before each labelled value.

    For "Part 2: 7", that is the formula labelled "Part 2" earlier. For "Output: 1", it is the
    operation on the "Input" fields above. `written` is the original reply, since the plain text has
    lost the labels' numbers.
    """
    if written.count(":") < 2:
        return claims
    parts: dict[str, Expr] = {}
    inputs: list[Claim] = []
    filled: list[Claim] = []
    for claim in claims:
        tree, left = claim.tree, None
        is_field = (
            claim.position == "first"
            and claim.is_checkable
            and _ENDS_FIELD.match(written, claim.end)
        )
        label = (written, max(0, claim.start - _LONGEST_LABEL), claim.start)
        if tree is None or not is_field:
            inputs = []
        elif part := _PART.search(*label):
            if tree.args:
                parts[part[1].lower()] = tree
            elif part[1].lower() in parts:
                left = Claim(*part.span(1), parts[part[1].lower()])
        elif _INPUT.search(*label) and not tree.args:
            inputs.append(claim)
        else:
            if inputs and not tree.args and (output := _OUTPUT.search(*label)):
                since = filled[-len(inputs) - 1].end if len(filled) > len(inputs) else 0
                words = written[max(since, inputs[0].start - 2 * _LONGEST_LABEL) : output.start()]
                operation = _operation(vocabulary, words, inputs)
                left = None if operation is None else Claim(*output.span(), operation)
            inputs = []
        if left:
            filled.append(left)
            claim.link, claim.joint = "equals", claim.joint if claim.is_signed else "words"
        filled.append(claim)
    return filled


def _operation(vocabulary: Vocabulary, words: str, inputs: list[Claim]) -> Expr | None:
    """Return the expression that applies the operator named in `words` to the input values.

    Return None unless exactly one operator is named, and it takes that many operands.
    """
    named = set(operators_named(vocabulary, words))
    operator = vocabulary.notation.operators.get(named.pop()) if len(named) == 1 else None
    if operator is None or operator.arity != len(inputs):
        return None
    return Expr(operator.name, tuple(claim.tree for claim in inputs if claim.tree is not None))
