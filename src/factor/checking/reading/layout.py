"""Finds the layout of a reply: where it ends, and whether it is one chain of rewritten steps."""

import re
from itertools import zip_longest

from factor.checking.algebra import Algebra
from factor.checking.reading import wording
from factor.checking.reading.claims import Claim
from factor.checking.reading.follow_up_questions import without_follow_up_questions
from factor.checking.reading.formulas import Vocabulary
from factor.checking.reading.markup import FILL, Plain, plain_text
from factor.checking.reading.mentions import find_mentions
from factor.tasks.tree import Expr, Value, postorder

# The paper's form for a proof, `["...", "..."]`, which the prompt may have begun.
_QUOTED_LIST = re.compile(r'[^"{\d]{0,80}?\[\s*(?=")|\s*(?="[^"\n]*"\s*[,\]])')
_ITEM = re.compile(r'"([^"\n]*)"(\s*,\s*)?')
_PLAIN_LIST = re.compile(r"\s*+\[[^\[\]\n]*+\]\s*")
_STEP_LABEL = re.compile(r"\bstep #+", re.IGNORECASE)


def plain_reply(vocabulary: Vocabulary, visible: str, question: Expr | None) -> Plain:
    """Return the reply as plain text, without further questions that the model asked itself."""

    def restates(line: str) -> bool:
        """Return whether the line contains the expression that was asked."""
        return any(each.tree == question for each in find_mentions(vocabulary, line, 0, len(line)))

    visible = without_follow_up_questions(visible, restates)
    if '"' in visible:
        visible = _unquoted(vocabulary, visible)
    elif "," in visible and _is_plain_list(vocabulary, visible):
        visible = visible.replace("[", " ").replace("]", " ").replace(",", "=")
    return plain_text(visible, prefix_notation=vocabulary.is_prefix)


def _is_plain_list(vocabulary: Vocabulary, text: str) -> bool:
    """Return whether the text is a bracketed list of steps without quotes, such as `[~1, 0]`."""
    is_listed = not vocabulary.has_calls and _PLAIN_LIST.fullmatch(text)
    return bool(is_listed) and vocabulary.read_text(text) is None


def _unquoted(vocabulary: Vocabulary, text: str) -> str:
    """Rewrite a quoted list of steps, `["a", "b"]`, as lines `=a` and `=b`, keeping offsets.

    Any other text is returned unchanged.
    """
    opening = _QUOTED_LIST.match(text)
    if opening is None or vocabulary.mentions_value(opening[0]):
        return text
    chain, at = [FILL * opening.end()], opening.end()
    while item := _ITEM.match(text, at):
        chain.append(f"={item[1]}\n".ljust(len(item[0]), FILL))
        at = item.end()
        if not item[2]:
            break
    return "".join(chain) if len(chain) > 1 else text


def chain_of(
    algebra: Algebra, text: str, claims: list[Claim], question: Expr, answer: Value | None
) -> list[Claim] | None:
    """Return the reply's steps if each one rewrites the whole expression; otherwise None.

    Each step of such a chain is compared with the one before it, even if it could pass for a
    subexpression of the problem.
    """
    steps = [each for each in claims if each.end > each.start]
    while steps and not steps[-1].is_alone and steps[-1].tree and not steps[-1].tree.args:
        if steps[-1].link in ("equals", "leads"):
            break
        steps.pop()  # "So the answer is 5."
    while steps and not steps[0].is_alone and steps[0].tree == question:
        if len(steps) > 1 and steps[1].link == "equals":
            break
        del steps[0]  # "Let us work out 1+0."
    chain: list[Claim] = []
    before: Claim | None = None
    for claim, following in zip_longest(steps, steps[1:]):
        gap = text[before.end : claim.start] if before else ""
        if claim.tree is not None and not claim.is_checkable:
            return None
        if not claim.is_alone or (
            len(gap) > 3 and wording.HAS_WORDS.search(_STEP_LABEL.sub("", gap))
        ):
            return None
        if not claim.is_signed:
            last = before.tree if before else question
            is_left_side = (
                following is not None and following.is_signed and following.position != "first"
            )
            if is_left_side and claim.tree == last and before is not None:
                before = claim
                continue
            is_new = before is not None and before.tree is not None and not before.tree.args
            if (is_left_side and before is not None) or (is_new and claim.tree != last):
                return None
        elif (
            chain
            and claim.position != "first"
            and _is_side_working(algebra, question, chain, claim)
        ):
            return None
        chain.append(claim)
        before = claim
    if not chain:
        return None
    first, last = chain[0], chain[-1].tree
    if len(chain) == 2 and _works_a_part(algebra, question, first, chain[1]):
        return None
    # `3 + 2 = 5. The answer is 3.` works on a subexpression, since the answer is another value.
    goes_on = answer is not None and last is not None and last.head != answer
    return None if goes_on and not first.is_signed and first.tree != question else chain


def _works_a_part(algebra: Algebra, question: Expr, first: Claim, second: Claim) -> bool:
    """Return whether a two-formula reply evaluates a subexpression, and not the whole question.

    `7 + 7 = 14` evaluates a subexpression of `(7 + 7) * 3`, and is not a wrong copy of all of it.
    """
    tree = first.tree
    if first.is_signed or tree is None or tree == question or not tree.args:
        return False
    if second.position == "first" and first.form == "notation" and second.form == "notation":
        return False  # as our own prompts lay out a chain
    if tree not in (part for part in postorder(question) if part.size == tree.size):
        return False
    # It may also be the whole with one part worked out, as `1*1` is of `(1*1)*1`.
    pairs = zip(tree.args, question.args, strict=False)
    is_alike = tree.head == question.head and tree.size + 1 == question.size
    return not (is_alike and all(algebra.evaluate(a) == algebra.evaluate(b) for a, b in pairs))


def _is_side_working(algebra: Algebra, question: Expr, chain: list[Claim], claim: Claim) -> bool:
    """Return whether the formulas in `chain` are side calculations, not rewrites of the question.

    That is so if the next formula, `claim`, begins a new calculation after a value, as in `1+0 = 1
    → 1*1 = 1`, or if the first formula has a different value from the question.
    """
    first, last = chain[0].tree, chain[-1].tree
    if chain[0].is_signed or first == question:
        return False
    if last is not None and not last.args and claim.tree is not None and claim.tree.args:
        return True
    if algebra.is_bounded or first is None or len(chain) > 1:
        return False
    return algebra.evaluate(first) != algebra.evaluate(question)
