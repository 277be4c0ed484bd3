"""Replaces each name that a reply defines, such as the A of `Let A = 2 + 3`, by its meaning."""

import re
from dataclasses import replace
from itertools import pairwise

from factor.checking.algebra import Algebra
from factor.checking.reading.claims import Claim
from factor.checking.reading.formulas import NAME_MARK, Vocabulary, has_names, name_of
from factor.tasks.graph import with_values
from factor.tasks.tree import Expr, Value, fold, postorder

_DEFINED = re.compile(r"\b(?:([Ll]et|where) \W?)?([A-Z])\W? ?=")
_AND = re.compile(r"(?<=\S) +and +(?=\S)")
_LONGEST_TO_PART = 400
_X = f"{NAME_MARK}x"
# Two polynomials with coefficients far smaller than this agree on it only if they are the same.
_ANY_NUMBER = 1_000_000_007


def letters_used_as_names(text: str) -> frozenset[str]:
    """Return which of the letters T and F the reply uses as variables, and not as truth values.

    A letter counts if it is defined with "let" or "where", or if the letter before it in the
    alphabet is defined too, as when a reply names things A to F.
    """
    if "F" not in text and "T" not in text:
        return frozenset()
    defined = {match[2]: bool(match[1]) for match in _DEFINED.finditer(text)}
    return frozenset(
        letter
        for letter, earlier in (("F", "E"), ("T", "S"))
        if letter in defined and (defined[letter] or earlier in defined)
    )


def split_at_and(
    algebra: Algebra, vocabulary: Vocabulary, text: str, claims: list[Claim]
) -> list[Claim]:
    """Return the claims (formulas), split in two wherever "and" is English and not an operator.

    For example, `A = 1 and B = 0` is two equations, although the task has an "and" operator.
    """
    if not vocabulary.is_operator("and") or " and " not in text:
        return claims
    parted: list[Claim] = []
    defined: set[Value] = set()
    for claim, following in zip(claims, [*claims[1:], claims[-1]], strict=True):
        is_middle = (
            claim.link != "none" and following.link == "equals" and claim.position != "first"
        )
        halves = None
        if is_middle and claim.end - claim.start < _LONGEST_TO_PART:
            halves = _halves(algebra, vocabulary, text, (parted[-1], claim, following), defined)
        parted += halves or [claim]
        if following.link == "equals" and (name := name_of(parted[-1].tree)):
            defined.add(name)
    return parted


def _halves(
    algebra: Algebra,
    vocabulary: Vocabulary,
    text: str,
    chain: tuple[Claim, Claim, Claim],
    defined: set[Value],
) -> list[Claim] | None:
    """Return the middle formula of `chain` split at an English "and", or None to keep it whole.

    `chain` holds the previous, current and next claims, and `defined` the names defined so far. The
    formula is split if two clauses are the more plausible reading.
    """
    before, claim, after = chain
    for joint in _AND.finditer(text, claim.start, claim.end):
        left = vocabulary.read(vocabulary.atoms(text, claim.start, joint.start()))
        right = vocabulary.read(vocabulary.atoms(text, joint.end(), claim.end))
        if left is None or right is None:
            continue
        if name := name_of(right):
            follows_name = before.link in ("none", "result") and name_of(before.tree)
            is_english = bool(follows_name or name not in defined) and not has_names(left)
        elif left.args or not right.args or has_names(right):
            continue
        else:
            written = text[before.start : joint.start()] + text[joint.end() : claim.end]
            # Among signs, a word is no operator: `1+0 = 1 and 0*1 = 0`.
            among_signs = any(sign in written for sign in "+*~&|!^∧∨¬")
            is_english = among_signs or not (claim.is_signed and after.is_signed)
            as_one = _equal(algebra, before.tree, claim.tree) and _equal(
                algebra, claim.tree, after.tree
            )
            as_two = _equal(algebra, before.tree, left) and _equal(algebra, right, after.tree)
            is_english |= as_two and not as_one
        if is_english:
            second = Claim(joint.end(), claim.end, right)
            return [replace(claim, end=joint.start(), tree=left, stance=before.stance), second]
    return None


def _equal(algebra: Algebra, one: Expr | None, other: Expr | None) -> bool:
    """Return whether both expressions exist, have no variables, and have the same value."""
    if one is None or other is None or has_names(one) or has_names(other):
        return False
    return algebra.evaluate(one) == algebra.evaluate(other)


def resolve_identities(claims: list[Claim]) -> None:
    """Substitute a test number for x in identities such as `f(x) = 3(x + 1) = 3x + 3`.

    The sides can then be compared by value. The formulas are changed in place. Every side must hold
    x: in `f(x) = 33` or `x + 1 = 7`, x stands for one number.
    """
    starts = [at for at, claim in enumerate(claims) if not _is_next_side(claim)]
    for start, end in pairwise(starts):
        sides = claims[start:end]
        trees = [each.tree for each in sides if each.tree is not None and each.tree.args]
        if len(trees) == len(sides) > 1 and all(_names_in(tree) == {_X} for tree in trees):
            for claim, tree in zip(sides, trees, strict=True):
                claim.tree, claim.form = with_values(tree, {_X: _ANY_NUMBER}), "identity"


def _is_next_side(claim: Claim) -> bool:
    """Return whether `=` or an arrow joins this formula to the previous one."""
    return claim.is_signed and claim.link in ("equals", "leads")


def _names_in(tree: Expr) -> set[str]:
    """Return the variable names that appear in the expression."""
    return set(filter(None, map(name_of, postorder(tree))))


def resolve_names(claims: list[Claim], most_operations: int) -> None:
    """Replace each variable in a reply's parsed formulas by its definition, in place.

    A name stands for what it was last said to equal, so that one mistake counts once. A name that
    is used before it is defined, as in `A + B, where A = ...`, takes the later definition.
    `most_operations` limits the total work of expanding names.
    """
    if not any(each.tree and each.form != "notation" and has_names(each.tree) for each in claims):
        return
    meanings = _Meanings(most_operations)
    for claim, following in zip(claims[-2::-1], claims[:0:-1], strict=True):
        if (name := name_of(claim.tree)) and _defines(claim, following) and following.tree:
            meanings.ahead[name] = following.tree
    naming: Value | None = None
    definition: Claim | None = None
    for claim, following in zip(claims, [*claims[1:], claims[-1]], strict=True):
        written, name = claim.tree, name_of(claim.tree)
        if claim.link not in ("equals", "leads") and claim is not definition:
            naming = None
        if name and _defines(claim, following):
            naming = name
            # A small letter is a variable, which takes one value after another.
            is_new = claim.role == "definition" or name.islower() or name not in meanings.now
            claim.tree = None if is_new else meanings.expanded(meanings.now[name])
            if claim.tree is None:
                claim.start = claim.end  # only a label for what follows
                following.link, following.role, definition = "none", "subject", following
                following.form = "prose" if following.is_alone else following.form
            continue
        if written is not None and has_names(written):
            claim.tree = meanings.expanded(written)
            if name and claim.link in ("none", "result"):
                claim.tree, claim.start = None, claim.end
        if naming is not None and written is not None and claim.is_checkable:
            meanings.define(naming, written, claim.tree)


class _Meanings:
    """Holds the definitions of a reply's variables, and expands expressions that use them."""

    def __init__(self, most_operations: int) -> None:
        self.now: dict[Value, Expr] = {}  # as written, so that later values of its names count
        self.ahead: dict[Value, Expr] = {}
        self._allowance = most_operations  # `B = A+A`, `C = B+B`, ... would never end

    def define(self, name: Value, written: Expr, expanded: Expr | None) -> None:
        """Record that `name` stands for the expression `written`.

        If the expression refers to the name itself, as in `A = A + 1`, `expanded` is stored
        instead; if that is None, nothing is stored.
        """
        names_itself = any(node.head == name for node in postorder(written))
        if not names_itself or expanded is not None:
            self.now[name] = expanded if names_itself and expanded is not None else written

    def expanded(self, tree: Expr) -> Expr | None:
        """Return the tree with every variable replaced by its definition.

        Return None if a name is undefined or circular, or if the work budget has run out.
        """
        done: dict[Value, Expr] = {}
        open_names: set[Value] = set()
        pending: list[tuple[Value, Expr]] = [("", tree)]
        while pending and self._allowance > 0:
            name, written = pending[-1]
            self._allowance -= 1 + written.size
            open_names.add(name)
            heads = (node.head for node in postorder(written) if name_of(node))
            missing = next((each for each in heads if each not in done), None)
            if missing is None:
                done[pending.pop()[0]] = fold(
                    written,
                    lambda value: done.get(value) or Expr(value),
                    lambda head, args: Expr(head, tuple(args)),
                )
                continue
            meaning = self.now.get(missing) or self.ahead.get(missing)
            if meaning is None or missing in open_names:
                return None
            pending.append((missing, meaning))
        if "" not in done or done[""].size > self._allowance:
            return None
        self._allowance -= done[""].size
        return done[""]


def _defines(claim: Claim, following: Claim) -> bool:
    """Return whether `claim` and `following` are the left and right sides of a new equation."""
    is_equation = following.link == "equals" and (following.is_signed or claim.role == "definition")
    return is_equation and claim.link in ("none", "result")
