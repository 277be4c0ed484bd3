"""Parses an operation that is described in a sentence, with its operands among the words.

"Applying OR to the result of step 4 (False) and the last operand, True, gives True" is `0+1 = 1`.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from factor.checking.reading.formulas import Vocabulary, name_of
from factor.checking.reading.mentions import Mention
from factor.checking.reading.phrases import operators_named
from factor.tasks.tree import Expr

_LONGEST = 300  # characters
_HEADING = 60  # before the sentence, where "Step 4: the AND operation" may name its operator
_GIVES = re.compile(
    r"(?:, (?:the (?:result|resulting truth value) is|resulting in|making it|we get)"
    r"| (?:is(?: still)?|results in|gives(?: us)?|yields))(?: the (?:truth )?value)?:? [\"'`\x1f]*$"
)
_ENDS_CLAUSE = re.compile(r"[\"'`\x1f]*(?:[.\n]|$|,? (?:since|because)\b)")
_APPLIES = re.compile(
    r"\b(?:appl(?:y|ied|ying)|combining|evaluating|between|operation on|negates)\b", re.I
)
# "The result of the NOT operation" describes an operand, unless the sentence begins with it.
_AN_EARLIER_RESULT = re.compile(
    r"(?<=[a-z,] )(?:the|this) results? (?:of|from) the (?:\S+ ){1,2}op"
)
_BEGINS = re.compile(r".*(?:[.!?] |: ?\")", re.DOTALL)


def narrated(
    vocabulary: Vocabulary, text: str, start: int, mentions: list[Mention]
) -> list[Mention]:
    """Return a line's formulas, merging operands that a sentence describes into one operation.

    "Applying OR to False and the last operand, True, gives True" becomes the formula `False OR
    True` and its result. `start` is the line's offset. Tasks with numbers are left unchanged.
    """
    if vocabulary.has_numbers or len(mentions) < 2:
        return mentions
    told: list[Mention] = []
    for begins, own in _by_sentence(text, start, mentions):
        told += _operation(vocabulary, text, begins, own) or own
    return told


def _by_sentence(
    text: str, start: int, mentions: list[Mention]
) -> Iterator[tuple[int, list[Mention]]]:
    """Group the formulas by sentence, and yield each sentence's offset with its formulas."""
    beginnings, begins = [], start
    for mention in mentions:
        if ended := _BEGINS.match(text, start, mention.start):
            begins = ended.end()
        beginnings.append(begins)
        start = mention.end
    for begins, group in groupby(zip(beginnings, mentions, strict=True), lambda pair: pair[0]):
        yield begins, [mention for _, mention in group]


def _operation(vocabulary: Vocabulary, text: str, begins: int, own: list[Mention]) -> list[Mention]:
    """Return a sentence's formulas with its operands merged into the operation that it names.

    `begins` is the sentence's offset, and `own` its formulas. Return an empty list if the sentence
    does not describe exactly one operation and its result.
    """
    operands: list[Expr] = []
    for at, mention in enumerate(own[:3]):
        if mention.tree is None or mention.tree.args or name_of(mention.tree):
            break
        gives = at and _GIVES.search(text, own[at - 1].end, mention.start)
        if not gives or not _ENDS_CLAUSE.match(text, mention.end):
            operands.append(mention.tree)
            continue
        words = text[begins : gives.start()]
        if len(words) > _LONGEST:
            break
        named = set(operators_named(vocabulary, _AN_EARLIER_RESULT.sub("", words)))
        heading = text[max(0, begins - _HEADING) : begins]
        named = named or set(operators_named(vocabulary, heading.rpartition(".")[2]))
        if len(named) != 1 or not _APPLIES.search(words):
            break
        operator = vocabulary.notation.operators[named.pop()]
        if operator.arity == len(operands):
            tree = Expr(operator.name, tuple(operands))
            return [Mention(begins, gives.start(), tree, is_phrase=True), *own[at:]]
    return []
